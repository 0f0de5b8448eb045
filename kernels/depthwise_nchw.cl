/** @file depthwise_nchw.cl
 * @brief Depthwise 3x3 convolution of planes that the host has given a border.
 */
#include "activation.h"
#include "lanes.h"

// A vector with twice the lanes, where OpenCL has one.
#if VEC_SIZE == 1
#define WIDE_SIZE 2
#elif VEC_SIZE == 2
#define WIDE_SIZE 4
#elif VEC_SIZE == 4
#define WIDE_SIZE 8
#elif VEC_SIZE == 8
#define WIDE_SIZE 16
#endif

/** One row of a filter, at VEC_SIZE positions. Reads (VEC_SIZE - 1) * STRIDE_X + 3 pixels. */
static inline Lanes correlate_row(global const DATA_TYPE *pixels, float3 taps)
{
#if STRIDE_X == 1
    const Lanes left = load_lanes(pixels);
    const Lanes middle = load_lanes(pixels + 1);
    const Lanes right = load_lanes(pixels + 2);
#elif STRIDE_X == 2 && defined(WIDE_SIZE)
    const VECTOR(float, WIDE_SIZE) pairs = CONVERT(float, WIDE_SIZE, LOAD(WIDE_SIZE, pixels));
    const Lanes left = pairs.even;
    const Lanes middle = pairs.odd;
    // The even lanes from `pixels + 2` are the same, but that load would need one more pixel.
    const Lanes right = CONVERT(float, WIDE_SIZE, LOAD(WIDE_SIZE, pixels + 1)).odd;
#else
    float under[3][VEC_SIZE];
    for (int lane = 0; lane < VEC_SIZE; lane++) {
        for (int u = 0; u < 3; u++) {
            under[u][lane] = (float)pixels[lane * STRIDE_X + u];
        }
    }
    const Lanes left = LOAD(VEC_SIZE, under[0]);
    const Lanes middle = LOAD(VEC_SIZE, under[1]);
    const Lanes right = LOAD(VEC_SIZE, under[2]);
#endif
    return left * taps.x + middle * taps.y + right * taps.z;
}

/** @brief Filters each plane with DEPTH_MULTIPLIER 3x3 filters of its own.
 *
 * A work-item makes VEC_SIZE pixels of one row, and tests no coordinate. Dimension 2 of the launch
 * runs over the output planes of all images.
 *
 * @note -DSTRIDE_X is the distance between positions of a filter. The vertical stride is in the
 *       step of `src`.
 * @note -DDEPTH_MULTIPLIER is the number of output planes for each input plane, and -DDST_CHANNELS
 *       the number of output planes in an image.
 * @note -DHAS_BIAS adds `biases`, and -DACTIVATION fuses an activation.
 * @note The host fills a border of `src` with zeros, and pads the rows of both tensors so that the
 *       last vector is whole.
 *
 * @param[in]  src     [image][channel][y][x]. Its window begins in the border, and stays on plane 0
 * @param[in]  weights [DST_CHANNELS][3][3]
 * @param[in]  biases  [DST_CHANNELS]
 * @param[out] dst     [image][DST_CHANNELS][y][x]
 */
kernel void depthwise_nchw(TENSOR3D_PARAMETERS(src), TENSOR3D_PARAMETERS(weights),
#ifdef HAS_BIAS
                           TENSOR1D_PARAMETERS(biases),
#endif
                           TENSOR3D_PARAMETERS(dst))
{
    const Window src = WINDOW3D(src);
    const Window weights = WINDOW3D(weights);
    const Window dst = WINDOW3D(dst);
    const uint plane = get_global_id(2) / DEPTH_MULTIPLIER;
    const uint channel = get_global_id(2) % DST_CHANNELS;

    Lanes sum = 0.0f;
    for (uint v = 0; v < 3; v++) {
        const float3 taps = convert_float3(vload3(0, AT(DATA_TYPE, weights, 0, v, channel)));
        sum += correlate_row(AT(DATA_TYPE, src, 0, v, plane), taps);
    }
#ifdef HAS_BIAS
    const Window biases = WINDOW1D(biases);
    sum += (float)*AT(DATA_TYPE, biases, channel, 0, 0);
#endif
    store_lanes(ACTIVATE(sum), AT(DATA_TYPE, dst, 0, 0, 0));
}
