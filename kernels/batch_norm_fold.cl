/** @file batch_norm_fold.cl
 * @brief Folds a batch normalisation into the convolution before it, so that it costs nothing.
 *
 * @note -DIN_PLACE drops `folded_weights` and `folded_biases`: the results replace their sources.
 */
#include "batch_norm.h"
#include "leftover.h"

/** @brief Scales each filter by gamma / sqrt(variance + epsilon) of its output channel.
 *
 * Weights are seen as a matrix, and a work-item takes VEC_SIZE of a row.
 *
 * @note -DCHANNELS_LAST says that a column is a channel, as in depthwise NHWC weights. Without it a
 *       row is a filter, as in OIHW weights.
 * @note -DVEC_SIZE_LEFTOVER is `columns`, modulo VEC_SIZE.
 *
 * @param[in]  weights        [filter][tap], or [tap][channel]
 * @param[out] folded_weights the shape of `weights`
 * @param[in]  columns        the length of a row
 * @param[in]  mean           [channel], not read
 * @param[in]  variance       [channel]
 * @param[in]  gamma          [channel], the scale
 * @param[in]  beta           [channel], not read
 * @param[in]  epsilon        added to the variance
 */
kernel void fold_weights(global DATA_TYPE *weights,
#ifndef IN_PLACE
                         global DATA_TYPE *folded_weights,
#endif
                         int columns, STATISTICS_PARAMETERS)
{
#ifdef IN_PLACE
    global DATA_TYPE *folded_weights = weights;
#endif
    const int first = get_global_id(0) * VEC_SIZE;
    const int row = get_global_id(1);
    const int count = lanes_within(first, columns);
    const int index = row * columns + first;

#ifdef CHANNELS_LAST
#define OF_WEIGHTS(name) load_partial(STATISTIC(name, first), count, 1.0f)
#else
#define OF_WEIGHTS(name) ((float)*STATISTIC(name, row))
#endif
    const Lanes folded = load_partial(weights + index, count, 0.0f) * SCALE(OF_WEIGHTS);
    store_partial(folded, folded_weights + index, count);
}

/** @brief Normalises each bias as if it were the convolution's output. One work-item for each.
 *
 * @note -DHAS_BIAS adds `biases`. A convolution with none gains some, in `folded_biases`, even with
 *       -DIN_PLACE.
 *
 * @param[in]  biases        [channel]
 * @param[out] folded_biases [channel]
 * @param[in]  mean          [channel]
 * @param[in]  variance      [channel]
 * @param[in]  gamma         [channel], the scale
 * @param[in]  beta          [channel], the shift
 * @param[in]  epsilon       added to the variance
 */
kernel void fold_biases(
#ifdef HAS_BIAS
    global DATA_TYPE *biases,
#endif
#if !defined(IN_PLACE) || !defined(HAS_BIAS)
    global DATA_TYPE *folded_biases,
#endif
    STATISTICS_PARAMETERS)
{
#if defined(IN_PLACE) && defined(HAS_BIAS)
    global DATA_TYPE *folded_biases = biases;
#endif
    const int channel = get_global_id(0);
#ifdef HAS_BIAS
    const float bias = (float)biases[channel];
#else
    const float bias = 0.0f;
#endif

#define OF_BIAS(name) ((float)*STATISTIC(name, channel))
    folded_biases[channel] = (DATA_TYPE)NORMALIZE(bias, OF_BIAS);
}
