/** @file batch_norm_nhwc.cl
 * @brief Batch normalisation of interleaved channels, with no padding.
 */
#include "activation.h"
#include "batch_norm.h"
#include "leftover.h"

/** @brief Normalises each channel of each pixel with the statistics of that channel.
 *
 * A work-item takes VEC_SIZE channels of a pixel, and the last one those that are left over.
 * Dimension 2 of the launch runs over the rows of all images.
 *
 * @note -DVEC_SIZE_LEFTOVER is the number of channels, modulo VEC_SIZE.
 * @note -DIN_PLACE drops `dst`, and the result replaces `src`.
 * @note -DUSE_DEFAULT_GAMMA drops `gamma`, and -DUSE_DEFAULT_BETA drops `beta`.
 * @note -DACTIVATION fuses an activation.
 *
 * @param[in]  src      [image][y][x][channel]
 * @param[out] dst      the shape of `src`
 * @param[in]  channels the number of channels
 * @param[in]  mean     [channel]
 * @param[in]  variance [channel]
 * @param[in]  gamma    [channel], the scale
 * @param[in]  beta     [channel], the shift
 * @param[in]  epsilon  added to the variance
 */
kernel void batch_norm_nhwc(TENSOR3D_PARAMETERS(src),
#ifndef IN_PLACE
                            TENSOR3D_PARAMETERS(dst),
#endif
                            int channels, STATISTICS_PARAMETERS)
{
    const Window src = WINDOW3D(src);
#ifdef IN_PLACE
    const Window dst = src;
#else
    const Window dst = WINDOW3D(dst);
#endif
    const int first = get_global_id(0) * VEC_SIZE;
    const int count = lanes_within(first, channels);

#define OF_CHANNELS(name) load_partial(STATISTIC(name, first), count, 1.0f)
    const Lanes y = NORMALIZE(load_partial(AT(DATA_TYPE, src, 0, 0, 0), count, 0.0f), OF_CHANNELS);
    store_partial(ACTIVATE(y), AT(DATA_TYPE, dst, 0, 0, 0), count);
}
