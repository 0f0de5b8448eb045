/** @file leftover.h
 * @brief An axis with no padding, whose last vector may be partial.
 *
 * @note -DVEC_SIZE_LEFTOVER is the size of the axis, modulo VEC_SIZE. As a constant, it lets the
 *       compiler unroll the partial loads and stores, or drop them if it is 0.
 */
#ifndef LEFTOVER_H
#define LEFTOVER_H

#include "lanes.h"

#if VEC_SIZE_LEFTOVER >= VEC_SIZE
#error "VEC_SIZE_LEFTOVER must be less than VEC_SIZE"
#endif

/** How many lanes of the vector that begins at `first` lie within an axis of `size` elements. */
static inline int lanes_within(int first, int size)
{
#if VEC_SIZE_LEFTOVER > 0
    return first + VEC_SIZE <= size ? VEC_SIZE : VEC_SIZE_LEFTOVER;
#else
    return VEC_SIZE;
#endif
}

#endif
