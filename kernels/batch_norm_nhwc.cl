// Batch normalisation of interleaved channels, with no padding. A work-item takes VEC_SIZE
// channels of a pixel, and the last one takes those that are left over, one at a time.
//
//   VEC_SIZE_LEFTOVER   the number of channels, modulo VEC_SIZE
#include "batch_norm.h"

kernel void batch_norm_nhwc(TENSOR3D_PARAMETERS(src), TENSOR3D_PARAMETERS(dst),
                            TENSOR1D_PARAMETERS(mean), TENSOR1D_PARAMETERS(variance),
                            TENSOR1D_PARAMETERS(gamma), TENSOR1D_PARAMETERS(beta), float epsilon)
{
    const Window src = WINDOW3D(src);
    const Window dst = WINDOW3D(dst);
    const Window mean = WINDOW1D(mean);
    const Window variance = WINDOW1D(variance);
    const Window gamma = WINDOW1D(gamma);
    const Window beta = WINDOW1D(beta);

#if VEC_SIZE_LEFTOVER > 0
    if (get_global_id(0) == get_global_size(0) - 1) {
        for (uint lane = 0; lane < VEC_SIZE_LEFTOVER; lane++) {
#define ONE(window) (*AT(DATA_TYPE, window, lane, 0, 0))
            ONE(dst) = NORMALIZE(ONE(src), ONE(mean), ONE(variance), ONE(gamma), ONE(beta), epsilon);
        }
        return;
    }
#endif

#define ALL(window) LOAD(VEC_SIZE, AT(DATA_TYPE, window, 0, 0, 0))
    const LANES y = NORMALIZE(ALL(src), ALL(mean), ALL(variance), ALL(gamma), ALL(beta), epsilon);
    STORE(VEC_SIZE, y, AT(DATA_TYPE, dst, 0, 0, 0));
}
