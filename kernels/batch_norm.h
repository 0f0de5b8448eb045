// Batch normalisation at inference, whatever the layout.
//
//   DATA_TYPE    float or half
//   VEC_SIZE     elements for each work-item: 1, 2, 3, 4, 8 or 16
//   FUSED_RELU   if defined, negative results become zero
#ifndef BATCH_NORM_H
#define BATCH_NORM_H

#include "helpers.h"

#define LANES VECTOR(DATA_TYPE, VEC_SIZE)

#ifdef FUSED_RELU
#define ACTIVATE(x) fmax(x, (DATA_TYPE)0)
#else
#define ACTIVATE(x) (x)
#endif

// A macro, so that each operand can be a scalar or a vector.
#define NORMALIZE(x, mean, variance, gamma, beta, epsilon)                                       \
    ACTIVATE(((x) - (mean)) * rsqrt((variance) + (DATA_TYPE)(epsilon)) * (gamma) + (beta))

#endif
