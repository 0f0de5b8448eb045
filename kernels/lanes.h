/** @file lanes.h
 * @brief Whole and partial vectors. Memory holds DATA_TYPE, and arithmetic is done in float.
 *
 * @note -DDATA_TYPE is float or half.
 * @note -DVEC_SIZE is the number of lanes: 1, 2, 3, 4, 8 or 16.
 */
#ifndef LANES_H
#define LANES_H

#include "helpers.h"

typedef VECTOR(float, VEC_SIZE) Lanes;

static inline Lanes load_lanes(global const DATA_TYPE *from)
{
    return CONVERT(float, VEC_SIZE, LOAD(VEC_SIZE, from));
}

static inline void store_lanes(Lanes value, global DATA_TYPE *to)
{
    STORE(VEC_SIZE, CONVERT(DATA_TYPE, VEC_SIZE, value), to);
}

/** Reads only the first `count` lanes. The others hold `fill`. */
static inline Lanes load_partial(global const DATA_TYPE *from, int count, float fill)
{
    if (count == VEC_SIZE) {
        return load_lanes(from);
    }
    float lanes[VEC_SIZE];
    for (int lane = 0; lane < VEC_SIZE; lane++) {
        lanes[lane] = lane < count ? (float)from[lane] : fill;
    }
    return LOAD(VEC_SIZE, lanes);
}

/** Writes only the first `count` lanes. */
static inline void store_partial(Lanes value, global DATA_TYPE *to, int count)
{
    if (count == VEC_SIZE) {
        store_lanes(value, to);
        return;
    }
    float lanes[VEC_SIZE];
    STORE(VEC_SIZE, value, lanes);
    for (int lane = 0; lane < count; lane++) {
        to[lane] = (DATA_TYPE)lanes[lane];
    }
}

#endif
