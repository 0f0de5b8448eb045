/** @file softmax.cl
 * @brief Softmax and log-softmax of the rows of a matrix, with no padding.
 *
 * The row's maximum is taken from each element first, so that no exponential overflows.
 *
 * @note -DVEC_SIZE_LEFTOVER is the width of a row, modulo VEC_SIZE.
 * @note -DLOG_SOFTMAX gives the logarithm of the result.
 */
#include "leftover.h"

/** The vector at `first`. Lanes past the end change neither a maximum nor a sum of exponentials. */
static inline Lanes load_logits(global const DATA_TYPE *row, int first, int width)
{
    return load_partial(row + first, lanes_within(first, width), -INFINITY);
}

/** The largest element in the vectors at `start`, `start + step` and so on. */
static inline float peak_of(global const DATA_TYPE *row, int start, int step, int width)
{
    Lanes peaks = -INFINITY;
    for (int first = start; first < width; first += step) {
        peaks = fmax(peaks, load_logits(row, first, width));
    }
    float lanes[VEC_SIZE];
    STORE(VEC_SIZE, peaks, lanes);
    float peak = -INFINITY;
    for (int lane = 0; lane < VEC_SIZE; lane++) {
        peak = fmax(peak, lanes[lane]);
    }
    return peak;
}

/** The sum of exp(beta * (x - peak)) over the same vectors. */
static inline float total_of(global const DATA_TYPE *row, int start, int step, int width,
                             float beta, float peak)
{
    Lanes totals = 0.0f;
    for (int first = start; first < width; first += step) {
        totals += exp(beta * (load_logits(row, first, width) - peak));
    }
    float lanes[VEC_SIZE];
    STORE(VEC_SIZE, totals, lanes);
    float total = 0.0f;
    for (int lane = 0; lane < VEC_SIZE; lane++) {
        total += lanes[lane];
    }
    return total;
}

static inline void store_result(global const DATA_TYPE *row, global DATA_TYPE *results, int first,
                                int width, float beta, float peak, float total)
{
    const Lanes shifted = beta * (load_logits(row, first, width) - peak);
#ifdef LOG_SOFTMAX
    const Lanes result = shifted - log(total);
#else
    const Lanes result = exp(shifted) / total;
#endif
    store_partial(result, results + first, lanes_within(first, width));
}

/** @brief The serial form's first pass: one work-item walks each row. For many short rows.
 *
 * @param[in]  src        [row][width]
 * @param[out] statistics [row]: the row's maximum (x), and its sum of exponentials (y)
 * @param[in]  width      the length of a row
 * @param[in]  beta       the inverse of the temperature; positive
 */
kernel void softmax_statistics(global const DATA_TYPE *src, global float2 *statistics, int width,
                               float beta)
{
    const int y = get_global_id(0);
    global const DATA_TYPE *row = src + y * width;
    const float peak = peak_of(row, 0, VEC_SIZE, width);
    statistics[y] = (float2)(peak, total_of(row, 0, VEC_SIZE, width, beta, peak));
}

/** @brief The serial form's second pass: one work-item for each vector of each row.
 *
 * @param[in]  src        [row][width]
 * @param[in]  statistics [row], from softmax_statistics
 * @param[out] dst        [row][width]
 * @param[in]  width      the length of a row
 * @param[in]  beta       as for softmax_statistics
 */
kernel void softmax_normalize(global const DATA_TYPE *src, global const float2 *statistics,
                              global DATA_TYPE *dst, int width, float beta)
{
    const int first = get_global_id(0) * VEC_SIZE;
    const int y = get_global_id(1);
    const float2 of_row = statistics[y];
    store_result(src + y * width, dst + y * width, first, width, beta, of_row.x, of_row.y);
}

/** The maximum, or else the sum, of every work-item's `value`. They all call it, and all get it. */
static inline float reduce_group(local float *scratch, float value, bool is_maximum)
{
    const int id = get_local_id(0);
    scratch[id] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = get_local_size(0) / 2; reach > 0; reach /= 2) {
        if (id < reach) {
            const float other = scratch[id + reach];
            scratch[id] = is_maximum ? fmax(scratch[id], other) : scratch[id] + other;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    const float result = scratch[0];
    // Nobody may reuse `scratch` until everybody has read it.
    barrier(CLK_LOCAL_MEM_FENCE);
    return result;
}

/** @brief The work-group form: one group shares each row, in a single launch. For long rows.
 *
 * Neighbouring work-items read neighbouring vectors, and combine what they find in a tree.
 *
 * @note The size of the work-group is a power of two.
 *
 * @param[in]  src     [row][width]
 * @param[out] dst     [row][width]
 * @param[in]  scratch one float for each work-item of the group
 * @param[in]  width   the length of a row
 * @param[in]  beta    the inverse of the temperature; positive
 */
kernel void softmax_group(global const DATA_TYPE *src, global DATA_TYPE *dst, local float *scratch,
                          int width, float beta)
{
    const int y = get_global_id(1);
    const int start = get_local_id(0) * VEC_SIZE;
    const int step = get_local_size(0) * VEC_SIZE;
    global const DATA_TYPE *row = src + y * width;

    const float peak = reduce_group(scratch, peak_of(row, start, step, width), true);
    const float total = reduce_group(scratch, total_of(row, start, step, width, beta, peak), false);
    for (int first = start; first < width; first += step) {
        store_result(row, dst + y * width, first, width, beta, peak, total);
    }
}
