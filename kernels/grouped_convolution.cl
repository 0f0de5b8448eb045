/** @file grouped_convolution.cl
 * @brief Grouped convolution of tensors that macros describe, so that one source serves any layout.
 *
 * The host defines INPUT0_TYPE, INPUT0_SIZE_X, INPUT0_X_PITCH, INPUT0_OFFSET and so on for each of
 * INPUT0, FILTER and OUTPUT. They count elements, and a pitch includes any padding.
 */
#include "activation.h"
#include "helpers.h"

#define DATA_INDEX(tensor, b, f, y, x)                                                           \
    (tensor##_OFFSET + (b) * tensor##_BATCH_PITCH + (f) * tensor##_FEATURE_PITCH +               \
     (y) * tensor##_Y_PITCH + (x) * tensor##_X_PITCH)

#define FILTER_INDEX(g, o, i, v, u)                                                              \
    (FILTER_OFFSET + (g) * FILTER_GROUPS_PITCH + (o) * FILTER_OFM_PITCH +                        \
     (i) * FILTER_IFM_PITCH + (v) * FILTER_Y_PITCH + (u) * FILTER_X_PITCH)

/** @brief Convolves each group of input features with filters of its own.
 *
 * There is one work-item for each output element. Dimension 2 of the launch runs over the features
 * that `weights` makes, for all images.
 *
 * @note With groups, `weights` holds the filters of all of them, and one launch does everything.
 *       With -DSPLIT, each part has buffers and a launch of its own, and `split_idx` says which.
 * @note -DSTRIDE_SIZE_X, -DDILATION_SIZE_X and -DPADDING_SIZE_X, and the same for Y, are the
 *       distance between positions of a filter, that between its taps, and the zeros around a plane.
 * @note -DZERO_BORDER says that those zeros are in memory, so that no coordinate is tested.
 * @note -DBIAS_TERM is 1 to add `biases`, or else 0.
 * @note -DACTIVATION=leaky_relu fuses a ReLU, whose slope below zero is -DNEGATIVE_SLOPE.
 *
 * @param[in]  input     batch, feature, y and x, in any layout
 * @param[out] output    the same axes, in any layout
 * @param[in]  weights   group, output feature, input feature, y and x, in any layout
 * @param[in]  biases    [group][output feature]
 * @param[in]  split_idx the part of the features that this launch reads and writes
 */
kernel void grouped_convolution(global const INPUT0_TYPE *input, global OUTPUT_TYPE *output,
#if BIAS_TERM == 1
                                global const OUTPUT_TYPE *biases,
#endif
#ifdef SPLIT
                                int split_idx,
#endif
                                global const FILTER_TYPE *weights)
{
#ifndef SPLIT
    const int split_idx = 0;
#endif
    const int features = FILTER_GROUPS_NUM * FILTER_OFM_NUM;
    const int column = get_global_id(0);
    const int row = get_global_id(1);
    const int feature = get_global_id(2) % features;
    const int image = get_global_id(2) / features;
    const int group = feature / FILTER_OFM_NUM;
    const int filter = feature % FILTER_OFM_NUM;
    const int first_input = (split_idx * FILTER_GROUPS_NUM + group) * FILTER_IFM_NUM;

    float sum = 0.0f;
    for (int v = 0; v < FILTER_SIZE_Y; v++) {
        for (int u = 0; u < FILTER_SIZE_X; u++) {
            const int y = row * STRIDE_SIZE_Y - PADDING_SIZE_Y + v * DILATION_SIZE_Y;
            const int x = column * STRIDE_SIZE_X - PADDING_SIZE_X + u * DILATION_SIZE_X;
#ifndef ZERO_BORDER
            if (y < 0 || y >= INPUT0_SIZE_Y || x < 0 || x >= INPUT0_SIZE_X) {
                continue;
            }
#endif
            for (int i = 0; i < FILTER_IFM_NUM; i++) {
                sum += (float)input[DATA_INDEX(INPUT0, image, first_input + i, y, x)] *
                       (float)weights[FILTER_INDEX(group, filter, i, v, u)];
            }
        }
    }
#if BIAS_TERM == 1
    sum += (float)biases[feature];
#endif
    output[DATA_INDEX(OUTPUT, image, split_idx * features + feature, row, column)] =
        (OUTPUT_TYPE)ACTIVATE(sum);
}
