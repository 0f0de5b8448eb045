/** @file depthwise_nhwc.cl
 * @brief Depthwise 3x3 convolution of interleaved channels, with no padding at all.
 */
#include "activation.h"
#include "leftover.h"

#if defined(WEIGHTS_IN_IMAGE) && (VEC_SIZE != 4 || VEC_SIZE_LEFTOVER != 0)
#error "WEIGHTS_IN_IMAGE needs VEC_SIZE=4 and VEC_SIZE_LEFTOVER=0, since a pixel has four channels"
#endif

/** What the output channels from `first` on read of a pixel. `count` of them exist. */
static inline Lanes load_inputs(global const DATA_TYPE *pixel, int first, int count)
{
#if DEPTH_MULTIPLIER == 1
    return load_partial(pixel + first, count, 0.0f);
#else
    float lanes[VEC_SIZE];
    for (int lane = 0; lane < VEC_SIZE; lane++) {
        lanes[lane] = lane < count ? (float)pixel[(first + lane) / DEPTH_MULTIPLIER] : 0.0f;
    }
    return LOAD(VEC_SIZE, lanes);
#endif
}

/** @brief Filters each channel with DEPTH_MULTIPLIER 3x3 filters of its own.
 *
 * A work-item makes VEC_SIZE channels of one pixel, and skips the taps that fall outside the image.
 * Dimension 2 of the launch runs over the output rows of all images. Sizes arrive at run time, so
 * one build serves every image.
 *
 * @note -DVEC_SIZE_LEFTOVER is the number of output channels, modulo VEC_SIZE.
 * @note -DSTRIDE_X and -DSTRIDE_Y are the distances between positions of a filter.
 * @note -DDEPTH_MULTIPLIER is the number of output channels for each input channel.
 * @note -DWEIGHTS_IN_IMAGE reads the weights through the texture cache: `weights_img` has a row for
 *       each tap, and a pixel for every four channels.
 * @note -DHAS_BIAS adds `biases`, and -DACTIVATION fuses an activation.
 *
 * @param[in]  src     [image][y][x][channel]
 * @param[in]  weights [3][3][output channel]
 * @param[in]  biases  [output channel]
 * @param[out] dst     [image][y][x][output channel]
 * @param[in]  margin  the zeros that are imagined to the left of the image (x) and above it (y)
 */
kernel void depthwise_nhwc(NHWC_PARAMETERS(src),
#ifdef WEIGHTS_IN_IMAGE
                           read_only image2d_t weights_img,
#else
                           global const DATA_TYPE *weights,
#endif
#ifdef HAS_BIAS
                           global const DATA_TYPE *biases,
#endif
                           NHWC_PARAMETERS(dst), int2 margin)
{
    const int first = get_global_id(0) * VEC_SIZE;
    const int column = get_global_id(1);
    const int row = get_global_id(2) % dst_h;
    const int image = get_global_id(2) / dst_h;
    const int count = lanes_within(first, dst_c);
    const int2 corner = (int2)(column * STRIDE_X, row * STRIDE_Y) - margin;

    Lanes sum = 0.0f;
    for (int v = 0; v < 3; v++) {
        for (int u = 0; u < 3; u++) {
            const int y = corner.y + v;
            const int x = corner.x + u;
            if (y < 0 || y >= src_h || x < 0 || x >= src_w) {
                continue;
            }
#ifdef WEIGHTS_IN_IMAGE
            const Lanes taps = read_imagef(weights_img, (int2)(first / 4, v * 3 + u));
#else
            const Lanes taps = load_partial(weights + (v * 3 + u) * dst_c + first, count, 0.0f);
#endif
            sum += load_inputs(PIXEL(DATA_TYPE, src, image, y, x), first, count) * taps;
        }
    }
#ifdef HAS_BIAS
    sum += load_partial(biases + first, count, 0.0f);
#endif
    store_partial(ACTIVATE(sum), PIXEL(DATA_TYPE, dst, image, row, column) + first, count);
}
