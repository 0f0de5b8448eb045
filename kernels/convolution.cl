// Forward convolution of square images, with one work-item for each output element.
//
//   DATA_TYPE                  float or half
//   gInputPlanes, gInputSize   the input is [batch][gInputPlanes][gInputSize][gInputSize]
//   gNumFilters, gFilterSize   the filters are [gNumFilters][gInputPlanes][gFilterSize][gFilterSize]
//   gOutputSize                the output is [batch][gNumFilters][gOutputSize][gOutputSize]
//   gStride                    pixels from one position of a filter to the next
//   gPadZeros                  1 to read the input as if gFilterSize / 2 zeros surrounded it, or 0
//   gBiased                    if defined, each filter has a bias
#include "helpers.h"

#if gPadZeros == 1
#define MARGIN (gFilterSize / 2)
#else
#define MARGIN 0
#endif

// One plane of a filter, laid on one plane of an image with its corner at (top, left).
static inline float correlate(global const DATA_TYPE *plane, global const DATA_TYPE *taps, int top,
                              int left)
{
    float sum = 0.0f;
    for (int v = 0; v < gFilterSize; v++) {
        for (int u = 0; u < gFilterSize; u++) {
            const int y = top + v;
            const int x = left + u;
#if gPadZeros == 1
            if (y < 0 || y >= gInputSize || x < 0 || x >= gInputSize) {
                continue;
            }
#endif
            sum += (float)plane[y * gInputSize + x] * (float)taps[v * gFilterSize + u];
        }
    }
    return sum;
}

kernel void convolve(const int batch_size, global const DATA_TYPE *images,
                     global const DATA_TYPE *filters,
#ifdef gBiased
                     global const DATA_TYPE *biases,
#endif
                     global DATA_TYPE *output)
{
    // The launch is rounded up to whole work-groups, so the last work-items have nothing to do.
    const int id = get_global_id(0);
    if (id >= batch_size * gNumFilters * gOutputSize * gOutputSize) {
        return;
    }
    const int column = id % gOutputSize;
    const int row = id / gOutputSize % gOutputSize;
    const int filter = id / (gOutputSize * gOutputSize) % gNumFilters;
    const int image = id / (gOutputSize * gOutputSize * gNumFilters);

    // The sum is a float even for half data, whose rounding errors would grow with its length.
    float sum = 0.0f;
    for (int plane = 0; plane < gInputPlanes; plane++) {
        sum += correlate(images + (image * gInputPlanes + plane) * gInputSize * gInputSize,
                         filters + (filter * gInputPlanes + plane) * gFilterSize * gFilterSize,
                         row * gStride - MARGIN, column * gStride - MARGIN);
    }
#ifdef gBiased
    sum += (float)biases[filter];
#endif
    output[id] = (DATA_TYPE)sum;
}
