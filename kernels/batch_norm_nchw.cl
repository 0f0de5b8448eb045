// Batch normalisation of planes. A work-item takes VEC_SIZE pixels of a row, and always whole
// vectors, so the host must pad each row to a multiple of VEC_SIZE.
//
//   CHANNELS   planes in an image; dimension 2 of the launch runs over the planes of all images
//   IN_PLACE   if defined, there is no `dst`, and the result replaces `src`
#include "batch_norm.h"

kernel void batch_norm_nchw(TENSOR3D_PARAMETERS(src),
#ifndef IN_PLACE
                            TENSOR3D_PARAMETERS(dst),
#endif
                            TENSOR1D_PARAMETERS(mean), TENSOR1D_PARAMETERS(variance),
                            TENSOR1D_PARAMETERS(gamma), TENSOR1D_PARAMETERS(beta), float epsilon)
{
    const Window src = WINDOW3D(src);
#ifdef IN_PLACE
    const Window dst = src;
#else
    const Window dst = WINDOW3D(dst);
#endif
    const Window mean = WINDOW1D(mean);
    const Window variance = WINDOW1D(variance);
    const Window gamma = WINDOW1D(gamma);
    const Window beta = WINDOW1D(beta);

    const uint channel = get_global_id(2) % CHANNELS;
#define OF_CHANNEL(window) (*AT(DATA_TYPE, window, channel, 0, 0))
    const LANES x = LOAD(VEC_SIZE, AT(DATA_TYPE, src, 0, 0, 0));
    const LANES y = NORMALIZE(x, OF_CHANNEL(mean), OF_CHANNEL(variance), OF_CHANNEL(gamma),
                              OF_CHANNEL(beta), epsilon);
    STORE(VEC_SIZE, y, AT(DATA_TYPE, dst, 0, 0, 0));
}
