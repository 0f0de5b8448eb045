"""What a device lacks is refused, with the name of what it would need."""

import pytest
from msgspec.structs import replace

from cltools.semantics.analysis import Analyser, findings
from tests.support import expansion_of

HALF = '_Pragma("OPENCL EXTENSION cl_khr_fp16 : enable")'
SUB_GROUPS = "cl_khr_subgroups cl_intel_subgroups __opencl_c_subgroups"
# the standard, the features taken away, and code that needs the first of them
NEEDS = [
    ("1.2", "cl_khr_fp64", "void f() { double x; double4 y; double z; }"),
    ("1.2", "cl_khr_fp64", "void f(float x) { convert_double(x); }"),
    ("1.2", "cl_khr_fp64", "void f() { DBL_MAX; }"),
    ("1.2", "cl_khr_fp16", f"{HALF} void f() {{ half x; x = 1; }}"),
    ("1.2", "cl_khr_fp16", "void f() { half4 x = 0; }"),
    ("1.2", SUB_GROUPS, "void f() { sub_group_reduce_add(1); }"),
    ("1.2", "cl_khr_int64_base_atomics", "void f(global long *x) { atom_cmpxchg(x, 1L, 2L); }"),
    ("1.2", "cl_khr_3d_image_writes", "void f(write_only image3d_t image) {}"),
    ("1.2", "__IMAGE_SUPPORT__", "void f(image2d_t image) {}"),
    ("1.2", "cl_khr_depth_images", "void f(image2d_depth_t image) {}"),
    ("1.2", "cl_arm_integer_dot_product_int8", "int f(char4 a) { return arm_dot(a, a); }"),
    ("1.2", "cl_intel_subgroups", "uint4 f(global uint *x) { return intel_sub_group_block_read4(x); }"),
    ("1.2", "cl_intel_subgroups", "float8 f(float8 x) { return intel_sub_group_shuffle(x, 1); }"),
    ("1.2", "cl_amd_media_ops2", "uint2 f(uint2 x) { return amd_bfe(x, 0u, 8u); }"),
    ("2.0", "cl_khr_subgroup_ballot", "uint4 f() { return sub_group_ballot(1); }"),
    ("3.0", "__opencl_c_generic_address_space", "void f(generic int *p) {}"),
    ("3.0", "__opencl_c_pipes", "void f(pipe int p) {}"),
    ("3.0", "__opencl_c_device_enqueue", "void f() { ^{}; }"),
    ("3.0", "__opencl_c_read_write_images", "void f(read_write image2d_t image) {}"),
    ("3.0", "__opencl_c_atomic_order_seq_cst", "int f(global atomic_int *a) { return atomic_load(a); }"),
    ("3.0", "__opencl_c_work_group_collective_functions", "int f() { return work_group_any(1); }"),
]  # fmt: skip
UNFOLLOWED = [
    "^{ x[9] = 0; }();",
    "*to_global(x + 9) = 0;",
    "switch (*x) { case 1 ... 3: x[9] = 0; }",
    "x[*x ?: 9] = 0;",
    "int at[4] = {[0 ... 3] = 9}; x[at[1]] = 0;",
    '__asm__("" :: "r"(x));',
    "x[sizeof(long long)] = 0;",
]


def found_without(folder, source, standard, features):
    expansion = expansion_of(folder, source, f"-cl-std=CL{standard}")
    dialect = replace(
        expansion.dialect, features=expansion.dialect.features - set(features.split())
    )
    expansion = replace(expansion, dialect=dialect)
    return findings(Analyser(use_cache=False).program(expansion), expansion)


@pytest.mark.parametrize(("standard", "features", "source"), NEEDS)
def test_a_missing_feature_is_named_once(tmp_path, standard, features, source):
    assert found_without(tmp_path, source, standard, "") == []
    [found] = found_without(tmp_path, source, standard, features)
    assert found.message.endswith(f"needs a device with {features.split()[0]}")


def test_a_device_with_no_fp64_reads_literals_as_floats(tmp_path):
    source = "kernel void k(global float4 *x) { x->x = pow(x->y, 0.5) * M_PI; *x *= 0.5; }"
    assert found_without(tmp_path, source, "1.2", "cl_khr_fp64") == []


def test_a_3_0_device_without_the_generic_space_or_globals_has_the_rules_of_1_2(tmp_path):
    source = "int count; void f(global int *x) { int *p = x; }"
    features = "__opencl_c_generic_address_space __opencl_c_program_scope_global_variables"
    assert found_without(tmp_path, source, "3.0", "") == []
    assert [found.message for found in found_without(tmp_path, source, "3.0", features)] == [
        "a variable at program scope must be `constant`",
        "cannot convert `global int *` to `private int *`",
    ]


@pytest.mark.parametrize("code", UNFOLLOWED)
def test_what_the_typed_tree_does_not_hold_leaves_a_doubt(tmp_path, code):
    expansion = expansion_of(
        tmp_path, f"kernel void k(global int *x) {{ {code} }}", "-cl-std=CL2.0"
    )
    analyser = Analyser(use_cache=False)
    for _ in range(2):
        program = analyser.program(expansion)
        assert (program.faults, bool(program.doubts)) == ((), True)
