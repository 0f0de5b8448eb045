/** @file helpers.h
 * @brief What the kernels share: vector types made from -D options, and strided tensors.
 */
#ifndef HELPERS_H
#define HELPERS_H

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

// `##` does not expand its operands, so it takes a second macro to paste the value of a -D.
// `vload` and `vstore` must stay unexpanded, because PoCL defines them as macros.
#define VECTOR_OF(type, lanes) type##lanes
#define CONVERT_OF(type, lanes, value) convert_##type##lanes(value)
#define LOAD_OF(lanes, pointer) vload##lanes(0, pointer)
#define STORE_OF(lanes, value, pointer) vstore##lanes(value, 0, pointer)

#define VECTOR(type, lanes) VECTOR_OF(type, lanes)
#define CONVERT(type, lanes, value) CONVERT_OF(type, lanes, value)
#define LOAD(lanes, pointer) LOAD_OF(lanes, pointer)
#define STORE(lanes, value, pointer) STORE_OF(lanes, value, pointer)

// OpenCL has no vectors of one lane. These let a kernel treat 1 like any other width.
#define half1 half
#define float1 float
#define convert_half1(value) ((half)(value))
#define convert_float1(value) ((float)(value))
#define vload1(index, pointer) ((pointer)[index])
#define vstore1(value, index, pointer) ((pointer)[index] = (value))

// The parameters that describe a tensor. All of them count bytes. A stride leads to the next
// element along an axis, and a step to the first element of the next work-item.
#define AXIS_PARAMETERS(name, axis) uint name##_stride_##axis, uint name##_step_##axis

#define TENSOR1D_PARAMETERS(name)                                                                \
    global uchar *name##_ptr, AXIS_PARAMETERS(name, x), uint name##_offset_first_element_in_bytes

#define TENSOR3D_PARAMETERS(name)                                                                \
    global uchar *name##_ptr, AXIS_PARAMETERS(name, x), AXIS_PARAMETERS(name, y),                \
        AXIS_PARAMETERS(name, z), uint name##_offset_first_element_in_bytes

/** A tensor as one work-item sees it: `origin` is the first element of that work-item's share. */
typedef struct {
    global uchar *origin;
    uint stride_x;
    uint stride_y;
    uint stride_z;
} Window;

static inline Window open_window(global uchar *buffer, uint offset, uint stride_x, uint step_x,
                                 uint stride_y, uint step_y, uint stride_z, uint step_z)
{
    Window window;
    window.origin = buffer + offset + get_global_id(0) * step_x + get_global_id(1) * step_y +
                    get_global_id(2) * step_z;
    window.stride_x = stride_x;
    window.stride_y = stride_y;
    window.stride_z = stride_z;
    return window;
}

static inline global uchar *window_address(const Window *window, uint x, uint y, uint z)
{
    return window->origin + x * window->stride_x + y * window->stride_y + z * window->stride_z;
}

#define WINDOW1D(name)                                                                           \
    open_window(name##_ptr, name##_offset_first_element_in_bytes, name##_stride_x,               \
                name##_step_x, 0, 0, 0, 0)

#define WINDOW3D(name)                                                                           \
    open_window(name##_ptr, name##_offset_first_element_in_bytes, name##_stride_x,               \
                name##_step_x, name##_stride_y, name##_step_y, name##_stride_z, name##_step_z)

/** A pointer to the element that lies (x, y, z) from a window's origin. */
#define AT(type, window, x, y, z) ((global type *)window_address(&(window), x, y, z))

/** A tensor whose sizes arrive at run time, in place of steps. Its channels are adjacent. */
#define NHWC_PARAMETERS(name)                                                                    \
    global uchar *name##_ptr, uint name##_stride_y, uint name##_stride_z, uint name##_stride_w,  \
        int name##_c, int name##_w, int name##_h, int name##_n,                                  \
        uint name##_offset_first_element_in_bytes

/** A pointer to the first channel of a pixel of such a tensor. */
#define PIXEL(type, name, image, y, x)                                                           \
    ((global type *)(name##_ptr + name##_offset_first_element_in_bytes +                         \
                     (image) * name##_stride_w + (y) * name##_stride_z + (x) * name##_stride_y))

#endif
