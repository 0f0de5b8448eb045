/** @file momentum.cl
 * @brief A step of stochastic gradient descent with momentum.
 */
#include "lanes.h"

/** What a training schedule changes from one step to the next. */
typedef struct {
    float rate;     // the learning rate
    float momentum; // the share of the velocity that is kept
    float decay;    // the share of a weight that is added to its gradient
} Settings;

/** @brief Moves each weight along its velocity, after turning that towards the new gradient.
 *
 * A work-item takes VEC_SIZE weights. Their number arrives at run time, so one build serves every
 * layer of a network.
 *
 * @note -DNESTEROV looks ahead: the weight moves as if the same gradient had come once more.
 * @note The launch may be rounded up to whole work-groups.
 *
 * @param[in,out] weights    [count]
 * @param[in,out] velocities [count]
 * @param[in]     gradients  [count]
 * @param[in]     count      the number of weights
 * @param[in]     settings   the learning rate, the momentum and the weight decay
 */
kernel void momentum_update(global DATA_TYPE *weights, global DATA_TYPE *velocities,
                            global const DATA_TYPE *gradients, int count, Settings settings)
{
    const int first = get_global_id(0) * VEC_SIZE;
    // Negative for the spare work-items of the last group, which then touch nothing.
    const int lanes = min(count - first, VEC_SIZE);

    const Lanes weight = load_partial(weights + first, lanes, 0.0f);
    const Lanes gradient = load_partial(gradients + first, lanes, 0.0f) + settings.decay * weight;
    const Lanes push = settings.rate * gradient;
    const Lanes velocity = settings.momentum * load_partial(velocities + first, lanes, 0.0f) - push;
    store_partial(velocity, velocities + first, lanes);
#ifdef NESTEROV
    store_partial(weight + settings.momentum * velocity - push, weights + first, lanes);
#else
    store_partial(weight + velocity, weights + first, lanes);
#endif
}
