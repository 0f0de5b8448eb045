/** @file convolution.h
 * @brief The geometry of a convolution of square images, all of it known when the kernel is built.
 *
 * @note -DDATA_TYPE is float or half.
 * @note -DgInputPlanes and -DgInputSize: an image is [gInputPlanes][gInputSize][gInputSize].
 * @note -DgNumFilters and -DgFilterSize: a filter is [gInputPlanes][gFilterSize][gFilterSize].
 * @note -DgOutputSize: an output is [gNumFilters][gOutputSize][gOutputSize].
 * @note -DgStride is the distance between positions of a filter.
 * @note -DgPadZeros is 1 to read an image as if gFilterSize / 2 zeros surrounded it, or else 0.
 */
#ifndef CONVOLUTION_H
#define CONVOLUTION_H

#include "helpers.h"

#if gPadZeros == 1
#define MARGIN (gFilterSize / 2)
#else
#define MARGIN 0
#endif

#define INPUT_AREA (gInputSize * gInputSize)
#define FILTER_AREA (gFilterSize * gFilterSize)
#define OUTPUT_AREA (gOutputSize * gOutputSize)

/** Whether a pixel under a filter is one of the zeros around the image. */
static inline bool is_margin(int y, int x)
{
#if gPadZeros == 1
    return y < 0 || y >= gInputSize || x < 0 || x >= gInputSize;
#else
    return false;
#endif
}

#endif
