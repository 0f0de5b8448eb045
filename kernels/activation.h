/** @file activation.h
 * @brief Activations that a kernel fuses into its last store. They take floats of any width.
 *
 * @note -DACTIVATION, if given, is relu, relu6, leaky_relu, logistic or hard_swish.
 * @note -DNEGATIVE_SLOPE is the slope of leaky_relu below zero, by default 0.01.
 */
#ifndef ACTIVATION_H
#define ACTIVATION_H

#ifndef NEGATIVE_SLOPE
#define NEGATIVE_SLOPE 0.01f
#endif

#define ACTIVATE_relu(x) fmax(x, 0.0f)
#define ACTIVATE_relu6(x) clamp(x, 0.0f, 6.0f)
#define ACTIVATE_leaky_relu(x) (fmax(x, 0.0f) + NEGATIVE_SLOPE * fmin(x, 0.0f))
#define ACTIVATE_logistic(x) (1.0f / (1.0f + exp(-(x))))
#define ACTIVATE_hard_swish(x) ((x) * ACTIVATE_relu6((x) + 3.0f) / 6.0f)

#define ACTIVATE_OF(name, x) ACTIVATE_##name(x)
#define ACTIVATE_WITH(name, x) ACTIVATE_OF(name, x)

#ifdef ACTIVATION
#define ACTIVATE(x) ACTIVATE_WITH(ACTIVATION, x)
#else
#define ACTIVATE(x) (x)
#endif

#endif
