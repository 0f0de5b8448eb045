/** @file convolution.cl
 * @brief Forward convolution of square images, configured by the macros of convolution.h.
 */
#include "convolution.h"

/** One plane of a filter, laid on one plane of an image with its corner at (top, left). */
static inline float correlate(global const DATA_TYPE *plane, global const DATA_TYPE *taps, int top,
                              int left)
{
    float sum = 0.0f;
    for (int v = 0; v < gFilterSize; v++) {
        for (int u = 0; u < gFilterSize; u++) {
            const int y = top + v;
            const int x = left + u;
            if (is_margin(y, x)) {
                continue;
            }
            sum += (float)plane[y * gInputSize + x] * (float)taps[v * gFilterSize + u];
        }
    }
    return sum;
}

/** @brief Lays every filter on every image, with one work-item for each output element.
 *
 * @note -DgBiased adds `biases`.
 * @note The launch may be rounded up to whole work-groups.
 *
 * @param[in]  batch_size the number of images
 * @param[in]  images     [image][gInputPlanes][gInputSize][gInputSize]
 * @param[in]  filters    [gNumFilters][gInputPlanes][gFilterSize][gFilterSize]
 * @param[in]  biases     [gNumFilters]
 * @param[out] output     [image][gNumFilters][gOutputSize][gOutputSize]
 */
kernel void convolve(const int batch_size, global const DATA_TYPE *images,
                     global const DATA_TYPE *filters,
#ifdef gBiased
                     global const DATA_TYPE *biases,
#endif
                     global DATA_TYPE *output)
{
    const int id = get_global_id(0);
    if (id >= batch_size * gNumFilters * OUTPUT_AREA) {
        return;
    }
    const int column = id % gOutputSize;
    const int row = id / gOutputSize % gOutputSize;
    const int filter = id / OUTPUT_AREA % gNumFilters;
    const int image = id / (OUTPUT_AREA * gNumFilters);

    // The sum is a float even for half data, whose rounding errors would grow with its length.
    float sum = 0.0f;
    for (int plane = 0; plane < gInputPlanes; plane++) {
        sum += correlate(images + (image * gInputPlanes + plane) * INPUT_AREA,
                         filters + (filter * gInputPlanes + plane) * FILTER_AREA,
                         row * gStride - MARGIN, column * gStride - MARGIN);
    }
#ifdef gBiased
    sum += (float)biases[filter];
#endif
    output[id] = (DATA_TYPE)sum;
}
