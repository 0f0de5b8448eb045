"""What a compiler defines before the first line: the default profile follows clang's spir64."""

from collections.abc import Collection

_EXTENSIONS = """
    cl_khr_3d_image_writes cl_khr_byte_addressable_store cl_khr_depth_images cl_khr_fp16
    cl_khr_fp64 cl_khr_gl_msaa_sharing cl_khr_global_int32_base_atomics
    cl_khr_global_int32_extended_atomics cl_khr_int64_base_atomics cl_khr_int64_extended_atomics
    cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics cles_khr_int64
    cl_amd_media_ops cl_amd_media_ops2 cl_intel_subgroups cl_intel_subgroups_short
    cl_arm_integer_dot_product_int8 cl_arm_integer_dot_product_accumulate_int8
    cl_arm_integer_dot_product_accumulate_int16 cl_arm_integer_dot_product_accumulate_saturate_int8
    __ENDIAN_LITTLE__ __IMAGE_SUPPORT__ __SPIR__ __SPIR64__ __STDC__ __opencl_c_int64
"""
_EXTENSIONS_SINCE_2_0 = """
    cl_khr_subgroups cl_khr_mipmap_image cl_khr_mipmap_image_writes cl_khr_srgb_image_writes
"""


def predefined_macros(standard: int, flags: Collection[str]) -> dict[str, str]:
    switches = _EXTENSIONS.split()
    if standard >= 200:
        switches += _EXTENSIONS_SINCE_2_0.split()
    if "-cl-fast-relaxed-math" in flags:
        switches.append("__FAST_RELAXED_MATH__")
    versions = (100, 110, 120, 200, 300)
    return {
        **dict.fromkeys(switches, "1"),
        **{f"CL_VERSION_{number // 100}_{number // 10 % 10}": str(number) for number in versions},
        "__OPENCL_C_VERSION__": str(standard),
        # Every device defines this one, though clang alone does not.
        "__OPENCL_VERSION__": str(max(standard, 120)),
        "__STDC_VERSION__": "199901L",
    }
