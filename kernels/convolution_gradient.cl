/** @file convolution_gradient.cl
 * @brief The gradient of a loss with respect to the filters and biases of convolution.cl.
 */
#include "convolution.h"

/** The work-group copies `count` elements together. */
static inline void stage(local float *to, global const DATA_TYPE *from, int count)
{
    for (int index = get_local_id(0); index < count; index += get_local_size(0)) {
        to[index] = (float)from[index];
    }
}

/** What one image adds to the gradient of the tap at (v, u). */
static inline float tap_gradient(local const float *plane, local const float *errors, int v, int u)
{
    float sum = 0.0f;
    for (int row = 0; row < gOutputSize; row++) {
        for (int column = 0; column < gOutputSize; column++) {
            const int y = row * gStride - MARGIN + v;
            const int x = column * gStride - MARGIN + u;
            if (is_margin(y, x)) {
                continue;
            }
            sum += plane[y * gInputSize + x] * errors[row * gOutputSize + column];
        }
    }
    return sum;
}

/** @brief Sums, over the batch, each output's gradient times the pixel that a weight met there.
 *
 * A work-group takes one plane of one filter, and a work-item one tap of it. All taps read the same
 * two planes of each image, so the group first copies those into local memory.
 *
 * @note The launch is [group size][gInputPlanes][gNumFilters]. A group has at least as many
 *       work-items as a filter's plane has taps, and the spare ones only help to copy.
 *
 * @param[in]  batch_size   the number of images
 * @param[in]  images       [image][gInputPlanes][gInputSize][gInputSize]
 * @param[in]  output_grads [image][gNumFilters][gOutputSize][gOutputSize]
 * @param[out] filter_grads [gNumFilters][gInputPlanes][gFilterSize][gFilterSize]
 * @param[in]  pixels       room for gInputSize * gInputSize floats
 * @param[in]  errors       room for gOutputSize * gOutputSize floats
 */
kernel void filter_gradient(const int batch_size, global const DATA_TYPE *images,
                            global const DATA_TYPE *output_grads, global DATA_TYPE *filter_grads,
                            local float *pixels, local float *errors)
{
    const int tap = get_local_id(0);
    const int plane = get_global_id(1);
    const int filter = get_global_id(2);

    float sum = 0.0f;
    for (int image = 0; image < batch_size; image++) {
        stage(pixels, images + (image * gInputPlanes + plane) * INPUT_AREA, INPUT_AREA);
        stage(errors, output_grads + (image * gNumFilters + filter) * OUTPUT_AREA, OUTPUT_AREA);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (tap < FILTER_AREA) {
            sum += tap_gradient(pixels, errors, tap / gFilterSize, tap % gFilterSize);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (tap < FILTER_AREA) {
        filter_grads[(filter * gInputPlanes + plane) * FILTER_AREA + tap] = (DATA_TYPE)sum;
    }
}

#ifdef gBiased
/** @brief Sums the gradients of all the outputs of a filter. One work-item for each filter.
 *
 * @note This kernel exists only with -DgBiased.
 *
 * @param[in]  batch_size   the number of images
 * @param[in]  output_grads [image][gNumFilters][gOutputSize][gOutputSize]
 * @param[out] bias_grads   [gNumFilters]
 */
kernel void bias_gradient(const int batch_size, global const DATA_TYPE *output_grads,
                          global DATA_TYPE *bias_grads)
{
    const int filter = get_global_id(0);
    float sum = 0.0f;
    for (int image = 0; image < batch_size; image++) {
        for (int index = 0; index < OUTPUT_AREA; index++) {
            sum += (float)output_grads[(image * gNumFilters + filter) * OUTPUT_AREA + index];
        }
    }
    bias_grads[filter] = (DATA_TYPE)sum;
}
#endif
