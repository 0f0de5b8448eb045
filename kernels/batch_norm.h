/** @file batch_norm.h
 * @brief Batch normalisation at inference, whatever the layout.
 *
 * @note -DUSE_DEFAULT_GAMMA drops the parameters of `gamma`, and takes it to be 1.
 * @note -DUSE_DEFAULT_BETA drops the parameters of `beta`, and takes it to be 0.
 */
#ifndef BATCH_NORM_H
#define BATCH_NORM_H

#include "helpers.h"

// `read` is the kernel's own macro, which takes a tensor's name and gives floats of any width.
#ifdef USE_DEFAULT_GAMMA
#define GAMMA_PARAMETERS
#define GAMMA(read) 1.0f
#else
#define GAMMA_PARAMETERS TENSOR1D_PARAMETERS(gamma),
#define GAMMA(read) read(gamma)
#endif

#ifdef USE_DEFAULT_BETA
#define BETA_PARAMETERS
#define BETA(read) 0.0f
#else
#define BETA_PARAMETERS TENSOR1D_PARAMETERS(beta),
#define BETA(read) read(beta)
#endif

/** What training has learnt: one number of each tensor for each channel. */
#define STATISTICS_PARAMETERS                                                                    \
    TENSOR1D_PARAMETERS(mean), TENSOR1D_PARAMETERS(variance),                                    \
        GAMMA_PARAMETERS BETA_PARAMETERS float epsilon

/** A pointer to the number that such a tensor has for a channel. */
#define STATISTIC(name, channel)                                                                 \
    ((global const DATA_TYPE *)(name##_ptr + name##_offset_first_element_in_bytes +              \
                                (channel) * name##_stride_x))

#define SCALE(read) (GAMMA(read) * rsqrt(read(variance) + epsilon))
#define NORMALIZE(x, read) (((x) - read(mean)) * SCALE(read) + BETA(read))

#endif
