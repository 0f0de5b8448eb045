"""Images, samplers, structs and offsets reach the kernel, and are judged like anything else."""

import pytest

RUN = 'kernels.k.reference = "k.py:k"\n'


def test_an_image_is_read_through_a_sampler_and_written(run, verdicts):
    source = """
        kernel void k(read_only image2d_t src, sampler_t edge, write_only image2d_t dst, int last)
        {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            if (at.x <= last) write_imagef(dst, at, read_imagef(src, edge, at + (int2)(1, 0)));
        }
    """
    spec = """
        matrix.case = [
            { T = "float4", mode = "CLAMP_TO_EDGE", last = 4 },
            { T = "half4", mode = "CLAMP_TO_EDGE", last = 4 },
            { T = "float", mode = "CLAMP_TO_EDGE", last = 4 },
            { T = "float4", mode = "CLAMP", last = 4 },
            { T = "float4", mode = "CLAMP_TO_EDGE", last = 3 },
        ]
        tensors.src = { dtype = "{T}", shape = [3, 5] }
        tensors.dst = { dtype = "{T}", shape = [3, 5] }
        kernels.k.global = [5, 3]
        kernels.k.args = { edge = "CLK_ADDRESS_{mode} | CLK_FILTER_NEAREST", last = "{last}" }
    """
    outcomes = run(source, RUN + spec, "def k(src): return {'dst': src[:, [1, 2, 3, 4, 4]]}")
    assert verdicts(outcomes) == ["passed"] * 3 + ["wrong-result", "unwritten-output"]
    assert all("only in the last column" in each.diagnostics[0].notes for each in outcomes[3:])


@pytest.mark.parametrize(
    ("type", "place"),
    [
        ("image1d_t", "i"),
        ("image1d_buffer_t", "i"),
        ("image1d_array_t", "(int2)(i % 4, i / 4)"),
        ("image2d_array_t", "(int4)(i % 4, i / 4 % 3, i / 12, 0)"),
        ("image3d_t", "(int4)(i % 4, i / 4 % 3, i / 12, 0)"),
    ],
)
def test_each_kind_of_image_holds_the_tensor_in_order(run, verdicts, type, place):
    source = f"""
        kernel void k(read_only {type} src, global float4 *dst)
        {{ int i = get_global_id(0); dst[i] = read_imagef(src, {place}); }}
    """
    spec = """
        tensors.src = { dtype = "uchar4", shape = [2, 3, 4], normalized = true }
        tensors.dst = { dtype = "float4", shape = [2, 3, 4] }
        kernels.k.global = [24]
    """
    assert verdicts(run(source, RUN + spec, "def k(src): return {'dst': src / 255}")) == ["passed"]


def test_a_view_shares_its_bytes_with_the_pointer_and_the_next_launch(run, verdicts):
    source = """
        #define AT (int2)(get_global_id(0), get_global_id(1))
        kernel void first(read_only image2d_t a_img, global uchar *a_ptr, uint a_stride_y,
                          write_only image2d_t b_img)
        {
            float4 again = vload4(AT.x, (global float *)(a_ptr + AT.y * a_stride_y));
            write_imagef(b_img, AT, read_imagef(a_img, AT) + again);
        }
        kernel void k(global const float *b, global float *c) { c[AT.x] = b[AT.x] + 1; }
    """
    spec = """
        tensors.a = { dtype = "float", shape = [2, 3, 8], padding = [[0, 0], [0, 0], [0, 3]] }
        tensors.b = { dtype = "float", shape = [2, 3, 8] }
        tensors.c = { dtype = "float", shape = [2, 3, 8] }
        kernels.first.global = [2, 6]
        kernels.k.global = [48]
        kernels.k.after = "first"
    """
    assert verdicts(run(source, spec + RUN, "def k(a): return {'c': 2 * a + 1}")) == ["passed"]


@pytest.mark.parametrize(
    ("declared", "used"), [("Plan plan", "plan"), ("constant Plan *plan", "(*plan)")]
)
def test_a_struct_is_laid_out_as_the_compiler_does(run, verdicts, declared, used):
    source = f"""
        typedef struct {{ short low; float3 gains; }} Box;
        typedef struct {{ char tag; Box box[2]; union {{ int whole; float part; }}; uchar taps[3]; }} Plan;
        #define P {used}
        kernel void k(global float *out, {declared})
        {{ *out = P.tag + P.box[0].low * P.box[1].gains.z + P.part * P.taps[2]; }}
    """
    spec = """
        tensors.out = { dtype = "float", shape = [1] }
        kernels.k.global = [1]
        [kernels.k.args.plan]
        tag = -3
        box = [{ low = 100, gains = 0 }, { low = 7, gains = [1, 2, 4] }]
        part = 0.5
        taps = [9, 8, 6]
    """
    reference = """
        def k(plan):
            assert (plan.tag, plan.box[1].gains[2], list(plan.taps)) == (-3, 4, [9, 8, 6])
            return {"out": 400}
    """
    assert verdicts(run(source, RUN + spec, reference)) == ["passed"]


def test_a_launch_can_start_from_an_offset(run, verdicts):
    source = "kernel void k(global int *out) { out[get_global_id(0) - 5] = get_global_id(0); }"
    spec = 'tensors.out = { dtype = "int", shape = [2] }\nkernels.k.global = [2]\nkernels.k.offset = [5]'
    assert verdicts(run(source, RUN + spec, "def k(): return {'out': [5, 6]}")) == ["passed"]


def test_half_that_is_only_stored_runs_on_any_device(run, verdicts):
    source = "kernel void k(global half *x) { vstore_half(2 * vload_half(0, x), 0, x); }"
    spec = 'tensors.x = { dtype = "half", shape = [1] }\nkernels.k.global = [1]'
    assert verdicts(run(source, RUN + spec, "def k(x): return {'x': 2 * x}")) == ["passed"]


def test_a_vendors_function_is_a_skip_on_another_vendors_device(run):
    source = "kernel void k(global int *x) { *x = arm_dot((char4)1, (char4)2); }"
    spec = 'tensors.x = { dtype = "int", shape = [1] }\nkernels.k.global = [1]'
    [outcome] = run(source, RUN + spec, "def k(): return {'x': 8}")
    assert outcome.reason == "the device has no cl_arm_integer_dot_product_int8"


def test_a_tensors_macros_describe_its_type_and_list_its_axes_from_the_innermost(run, verdicts):
    source = """
        kernel void k(global int *out)
        {
            size_t each[] = {
                X_SIZES[0], X_SIZES[2], X_SIZES[7], X_PITCHES[2], X_PAD_BEFORE[1], X_PAD_AFTER[1],
                X_SIZE_Z, X_BATCH_PITCH, X_TYPE_SIZE, X_IS_FP, TO_X_TYPE_SAT(1 << 20),
                X_MAX_FUNC(X_VAL_MIN, X_VAL_ONE + 0), X_VAL_MAX,
            };
            out[get_global_id(0)] = each[get_global_id(0)];
        }
    """
    spec = """
        tensors.out = { dtype = "int", shape = [13] }
        kernels.k.global = [13]
        [tensors.x]
        dtype = "short"
        shape = [3, 4, 5]
        padding = [[0, 0], [0, 0], [1, 2]]
        layout = "yxf"
        macros = "X"
    """
    reference = "def k(): return {'out': [3, 4, 1, 24, 1, 2, 1, 1, 2, 0, 32767, 1, 32767]}"
    assert verdicts(run(source, RUN + spec, reference)) == ["passed"]


def test_a_table_in_let_stays_a_dict_and_an_atomic_is_its_scalar(run, verdicts):
    source = "kernel void k(global atomic_int *n) { atomic_fetch_add(n, 1); }"
    spec = """
        options = "-cl-std=CL3.0"
        let.table = { step = 4 }
        kernels.k.global = [4]
        kernels.k.args.n = { bytes = 4, values = [300] }
    """
    assert verdicts(
        run(source, RUN + spec, "def k(n, table): return {'n': n + table['step']}")
    ) == ["passed"]
