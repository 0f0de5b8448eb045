"""A device, as a compiler's predefined macros show it. The default follows clang's spir64."""

from collections.abc import Collection

from msgspec import Struct, field

from cltools.language.dialect import CORE_SINCE_3_1, VERSIONS

# Of a profile's file.
VERSION = 1
# The values of `-cl-std`.
STANDARDS = {f"CL{version}": number for version, number in VERSIONS.items()}

_EXTENSIONS = """
    cl_khr_3d_image_writes cl_khr_byte_addressable_store cl_khr_depth_images cl_khr_fp16
    cl_khr_fp64 cl_khr_gl_msaa_sharing cl_khr_global_int32_base_atomics
    cl_khr_global_int32_extended_atomics cl_khr_int64_base_atomics cl_khr_int64_extended_atomics
    cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics cles_khr_int64
    cl_amd_media_ops cl_amd_media_ops2 cl_intel_subgroups cl_intel_subgroups_short
    cl_arm_integer_dot_product_int8 cl_arm_integer_dot_product_accumulate_int8
    cl_arm_integer_dot_product_accumulate_int16 cl_arm_integer_dot_product_accumulate_saturate_int8
    __ENDIAN_LITTLE__ __IMAGE_SUPPORT__ __SPIR__ __SPIR64__ __opencl_c_int64
"""
_EXTENSIONS_SINCE_2_0 = """
    cl_khr_subgroups cl_khr_mipmap_image cl_khr_mipmap_image_writes cl_khr_srgb_image_writes
"""
_FEATURES_SINCE_3_0 = """
    3d_image_writes atomic_order_acq_rel atomic_order_seq_cst device_enqueue fp64
    generic_address_space images pipes program_scope_global_variables read_write_images subgroups
"""
# From 2.0 on clang has these too, but names them only in its header, and so not in an expansion.
UNNAMED_FEATURES = frozenset(
    """
    cl_khr_extended_bit_ops cl_khr_integer_dot_product cl_khr_subgroup_ballot
    cl_khr_subgroup_clustered_reduce cl_khr_subgroup_extended_types
    cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_rotate
    cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative cl_ext_float_atomics
    __opencl_c_atomic_scope_all_devices __opencl_c_atomic_scope_device
    __opencl_c_work_group_collective_functions __opencl_c_integer_dot_product_input_4x8bit
    __opencl_c_integer_dot_product_input_4x8bit_packed
    """.split()  # noqa: SIM905
)
_C_COMPILER_MACROS = {
    "__CHAR_BIT__": "8",
    "__SCHAR_MAX__": "127",
    "__SHRT_MAX__": "32767",
    "__INT_MAX__": "2147483647",
    "__LONG_MAX__": "9223372036854775807L",
    "__FLT_EPSILON__": "1.19209290e-7F",
    "__FLT_MAX__": "3.40282347e+38F",
    "__FLT_MIN__": "1.17549435e-38F",
    "__DBL_EPSILON__": "2.2204460492503131e-16",
    "__DBL_MAX__": "1.7976931348623157e+308",
    "__DBL_MIN__": "2.2250738585072014e-308",
    "__ORDER_LITTLE_ENDIAN__": "1234",
    "__ORDER_BIG_ENDIAN__": "4321",
    "__STDC_HOSTED__": "1",
}


class Profile(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    version: int = VERSION
    name: str
    # For each `-cl-std` that the device takes, the macros that it defines and their values.
    standards: dict[str, dict[str, int]] = field(default_factory=dict)

    def macros(self, standard: int) -> dict[str, int] | None:
        """None if the device does not take the standard. One that takes 1.2 takes those before."""
        known = {STANDARDS[name]: macros for name, macros in self.standards.items()}
        return known.get(standard, known.get(120) if standard < 120 else None)

    def __post_init__(self) -> None:
        if self.version != VERSION:
            raise ValueError(f"only version {VERSION} can be read")
        if unknown := self.standards.keys() - STANDARDS.keys():
            raise ValueError(f"`{min(unknown)}` is not one of {', '.join(STANDARDS)}")
        for name in (name for macros in self.standards.values() for name in macros):
            if not name.isidentifier():
                raise ValueError(f"`{name}` is not a macro name")


def default_profile() -> Profile:
    first = _EXTENSIONS.split()
    second = first + _EXTENSIONS_SINCE_2_0.split()
    third = second + [f"__opencl_c_{name}" for name in _FEATURES_SINCE_3_0.split()]
    switches = {"CL1.2": first, "CL2.0": second, "CL3.0": third}
    switches["CL3.1"] = third + sorted(CORE_SINCE_3_1)
    standards = {name: dict.fromkeys(names, 1) for name, names in switches.items()}
    return Profile(name="the default profile", standards=standards)


def predefined_macros(
    device: dict[str, int], standard: int, flags: Collection[str], extensions: Collection[str]
) -> dict[str, str]:
    """An extension that starts with `-` is taken away from the device."""
    macros = {
        # clang 15 defines those up to 3.0 under any standard.
        **{
            f"CL_VERSION_{version.replace('.', '_')}": number
            for version, number in VERSIONS.items()
            if number <= max(standard, 300)
        },
        # Every device defines this one, though clang alone does not.
        "__OPENCL_VERSION__": max(standard, 120),
        **device,
        **dict.fromkeys((name for name in extensions if name[0] != "-"), 1),
        "__OPENCL_C_VERSION__": standard,
        "__STDC__": 1,
    }
    if "-cl-fast-relaxed-math" in flags:
        macros["__FAST_RELAXED_MATH__"] = 1
    kept = {name: str(value) for name, value in macros.items() if f"-{name}" not in extensions}
    return kept | {"__STDC_VERSION__": "199901L"}


def compiler_macros(device: Collection[str], flags: Collection[str]) -> dict[str, str]:
    """Those that OpenCL C does not promise, but that C compilers define and kernels do use."""
    order = "LITTLE" if "__ENDIAN_LITTLE__" in device else "BIG"
    is_finite = "-cl-finite-math-only" in flags or "-cl-fast-relaxed-math" in flags
    return {
        **_C_COMPILER_MACROS,
        "__BYTE_ORDER__": f"__ORDER_{order}_ENDIAN__",
        f"__{order}_ENDIAN__": "1",
        "__FINITE_MATH_ONLY__": str(int(is_finite)),
    }
