/** @file batch_norm_nchw.cl
 * @brief Batch normalisation of planes whose rows are padded to whole vectors.
 */
#include "activation.h"
#include "batch_norm.h"
#include "lanes.h"

/** @brief Normalises each plane with the statistics of its channel.
 *
 * A work-item takes VEC_SIZE pixels of a row. Dimension 2 of the launch runs over the planes of all
 * images.
 *
 * @note -DCHANNELS is the number of planes in an image.
 * @note -DIN_PLACE drops `dst`, and the result replaces `src`.
 * @note -DUSE_DEFAULT_GAMMA drops `gamma`, and -DUSE_DEFAULT_BETA drops `beta`.
 * @note -DACTIVATION fuses an activation.
 * @note The host pads each row to a multiple of VEC_SIZE.
 *
 * @param[in]  src      [image][CHANNELS][y][x]
 * @param[out] dst      the shape of `src`
 * @param[in]  mean     [CHANNELS]
 * @param[in]  variance [CHANNELS]
 * @param[in]  gamma    [CHANNELS], the scale
 * @param[in]  beta     [CHANNELS], the shift
 * @param[in]  epsilon  added to the variance
 */
kernel void batch_norm_nchw(TENSOR3D_PARAMETERS(src),
#ifndef IN_PLACE
                            TENSOR3D_PARAMETERS(dst),
#endif
                            STATISTICS_PARAMETERS)
{
    const Window src = WINDOW3D(src);
#ifdef IN_PLACE
    const Window dst = src;
#else
    const Window dst = WINDOW3D(dst);
#endif
    const uint channel = get_global_id(2) % CHANNELS;

#define OF_CHANNEL(name) ((float)*STATISTIC(name, channel))
    const Lanes y = NORMALIZE(load_lanes(AT(DATA_TYPE, src, 0, 0, 0)), OF_CHANNEL);
    store_lanes(ACTIVATE(y), AT(DATA_TYPE, dst, 0, 0, 0));
}
