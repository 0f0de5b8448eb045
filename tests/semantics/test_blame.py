import pytest

from tests.support import findings

HELPERS = """
#define CAT_(a, b) a##b
#define CAT(a, b) CAT_(a, b)
#define VEC(type, size) CAT(type, size)
"""


def body(code):
    return f'#include "helpers.h"\nkernel void k(global float *x) {{\n{code}\n}}'


def blamed(folder, source, options="", launches=()):
    found = findings(folder, source, options, launches, helpers=HELPERS)
    return [(each.rule, each.line, each.symbols) for each in found]


def test_an_injected_macro_is_named_once_with_the_flag_that_defines_it(tmp_path):
    source = body("x[gSize] = 1;\n#if gSize > 2\n#endif\nx[0] = gSize;")
    [found] = findings(tmp_path, source, helpers=HELPERS)
    assert (found.rule, found.line, found.column) == ("undefined-symbol", 3, 3)
    assert "-DgSize=" in found.help
    assert found.notes == ("also used at line 6",)


def test_a_pasted_name_is_traced_to_the_macro_that_was_left_out(tmp_path):
    source = body("VEC(T, WIDTH) v = CAT(vload, WIDTH)(0, x);\nx[0] = v.s0;")
    [found] = findings(tmp_path, source, "-DT=float", helpers=HELPERS)
    assert (found.message, found.line, found.column) == ("WIDTH is not defined", 3, 8)
    assert found.label == "pasted into `floatWIDTH`"
    assert [frame.macro for frame in found.expansion] == ["VEC", "CAT", "CAT_"]
    assert "-DWIDTH=<2|3|4|8|16>" in found.help


def test_a_pasted_name_that_does_not_exist_names_the_options_behind_it(tmp_path):
    found = blamed(tmp_path, body("VEC(float, N) v = 0;"), "-DN=5")
    assert found == [("undefined-symbol", 3, ("float5", "N"))]


@pytest.mark.parametrize(
    "code",
    [
        "T a = 0; x[0] = a;",
        "T *a = x; x[0] = *a;",
        "x[0] = *(global T *)x;",
        "x[0] = (T)1 + sizeof(T);",
        "x[0] = T(x[0], float4);",
        "x[0] = T(relu, x[0]);",
        "T float a = 0; x[0] = a;",
        "float a[T]; x[0] = a[0];",
    ],
)
def test_an_undefined_macro_has_no_echoes_wherever_it_stands(tmp_path, code):
    assert blamed(tmp_path, body(code)) == [("undefined-symbol", 3, ("T",))]


@pytest.mark.parametrize("before", ["", "uint", "__attribute__((always_inline))"])
def test_a_function_named_by_an_undefined_macro_keeps_its_parameters(tmp_path, before):
    source = f"{before} NAME(copy)(global int *to, int n) {{ to[0] = n; }}"
    assert blamed(tmp_path, source) == [("undefined-symbol", 1, ("NAME",))]


def test_a_variable_declared_behind_a_guard_names_the_guard(tmp_path):
    source = body("#ifdef HAS_BIAS\nfloat bias = 1;\n#endif\nx[0] = bias;")
    assert blamed(tmp_path, source) == [("undefined-symbol", 6, ("bias", "HAS_BIAS"))]


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("float total = 0; x[0] = totall;", "did you mean total?"),
        ("flaot a = 0;", "did you mean float?"),
        ("x[get_globl_id(0)] = 0;", "did you mean get_global_id?"),
        ("x[0] = conver_float(1);", "did you mean convert_float?"),
        ("barrier(CLK_LOCAL_MEM_FENSE);", "did you mean CLK_LOCAL_MEM_FENCE?"),
        ("struct { int width; } s; s.widht = 1;", "did you mean width?"),
        ("goto don; done:;", "did you mean done?"),
        ("later(); } void later() {", "add a prototype"),
        ("x[0] = abs(x[1]);", "use fabs"),
        ("{ float inner = 0; }\nx[0] = inner;", "declared at line 3 is not in scope"),
        ("x[0] = bias;\n#ifdef HAS_BIAS\nfloat bias = 1;\n#endif", "declare it before this use"),
    ],
)
def test_a_slip_is_not_taken_for_a_missing_option(tmp_path, code, advice):
    [found] = findings(tmp_path, body(code), helpers=HELPERS)
    assert advice in found.help


@pytest.mark.parametrize(
    ("source", "options", "symbols"),
    [
        ("#if defined(A) && defined(B) && !defined(C)\nkernel void k_add() {}\n#endif", "-DA", ("B",)),
        ("#if N > 4\n#else\nkernel void k_add() {}\n#endif", "-DN=8", ("N",)),
        ("#ifdef A\nkernel void CAT(k_, OP)(int n) {}\n#endif", "-DOP=add", ("A",)),
        ("kernel void CAT(k_, OP)(int n) {}", "", ("OP",)),
        ("void k_add() {}", "", ("k_add",)),
        ("kernel void k_sub() {}", "", ("k_add",)),
    ],
)  # fmt: skip
def test_a_missing_kernel_names_its_cause(tmp_path, source, options, symbols):
    [(rule, _, named)] = blamed(tmp_path, HELPERS + source, options, [{"kernel": "k_add"}])
    assert (rule, named) == ("missing-kernel", symbols)


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        (body("int a = INT_MAX\nint b = 2;\nx[a] = b;"), 4, "expected `;` before `int`"),
        (body("if ((x[0] > 0) { x[0] = 1; }"), 3, "expected `)` before `{`"),
        (body("x[0] = 1 @ 2;"), 3, "expected `;` before `@`"),
        (
            body("struct S { int a b; };\nstruct S s = {1}; x[0] = s.a;"),
            3,
            "expected `;` before `b`",
        ),
        (body("int a b;"), 3, "expected `;` before `b`"),
        (body("int local = 1;"), 3, "`local` is a keyword, and cannot be a name"),
        (body("x[0] = 09;"), 3, "`09` is not a number"),
        ("kernel void k(global float *x,) { x[0] = 1; }", 1, "unexpected `)`"),
        ("kernel void k(global float *x) {\nif (x) {\n}", 1, "this `{` is never closed"),
        ("kernel void k() { }\n}", 2, "unexpected `}`"),
    ],
)
def test_a_syntax_error_is_reported_alone(tmp_path, source, line, message):
    [found] = findings(tmp_path, source, launches=[{"kernel": "k"}], helpers=HELPERS)
    assert (found.rule, found.line, found.message) == ("syntax-error", line, message)


@pytest.mark.parametrize(
    ("code", "options", "rule", "symbols"),
    [
        ("T a = 0;\nx[N] = a % 2;", "-DT=float -DN=1", "type-error", ("T",)),
        ("typedef T real; real a = 0;\na <<= 1;", "-DT=float", "type-error", ("T",)),
        ("VEC(float, N) a = 0;\na = vload4(0, x);", "-DN=2", "type-error", ("N",)),
        ("float4 a = 0;\na *= GAIN;", "-DGAIN=0.5", "type-error", ("GAIN",)),
        ("\nx[0] = max(x[1], LEAST);", "-DLEAST=0", "type-error", ("LEAST",)),
        ("\nint a[N - 4];", "-DN=2", "type-error", ("N",)),
        ("\nx[N] = x % 2.0f;", "-DN=2", "type-error", ()),
        ('\n_Pragma("unroll N") for (;;);', "-DN=0", "type-error", ("N",)),
        ("\nint WIDTH = 4;", "-DWIDTH=8", "syntax-error", ("WIDTH",)),
        ("\nT a = 4;", "-DT", "syntax-error", ("T",)),
        ("\nx[0] = 2 * N;", "-DN=", "syntax-error", ("N",)),
        ("float4 a = 0;\nx[0] = a.CAT(s, LANE);", "", "undefined-symbol", ("LANE", "sLANE")),
        ("\n#pragma unroll N\nfor (;;);", "", "undefined-symbol", ("N",)),
    ],
)
def test_a_fault_names_the_macro_behind_it(tmp_path, code, options, rule, symbols):
    assert blamed(tmp_path, body(code), options) == [(rule, 4, symbols)]


def test_half_names_the_guard_that_dropped_its_pragma(tmp_path):
    source = (
        "#ifdef FP16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif\nT f(T a) { return a; }"
    )
    assert blamed(tmp_path, source, "-DT=half") == [("type-error", 4, ("FP16", "T"))]


def test_a_pasted_name_names_the_switch_that_selects_another_definition(tmp_path):
    macros = (
        "#ifndef LOOP\n#define REPEAT_(n) repeat_##n()\n#else\n#define REPEAT_(n) for (;n;)\n#endif"
    )
    source = macros + "\n#define REPEAT(n) REPEAT_(n)\nvoid f() { REPEAT(N); }"
    assert blamed(tmp_path, source, "-DN=9") == [("undefined-symbol", 7, ("repeat_9", "N", "LOOP"))]


def test_an_include_guard_is_not_blamed(tmp_path):
    header = "#ifndef ONCE\n#define ONCE\nint twice(int count) { return 2 * count; }\n#endif"
    source = '#include "once.h"\n#include "once.h"\nint f() { return count; }'
    [found] = findings(tmp_path, source, once=header)
    assert found.symbols == ("count",)


def test_a_failed_macro_call_has_no_echoes(tmp_path):
    source = body("VEC(float) v = 0;\nx[0] = v;")
    assert blamed(tmp_path, source) == [("preprocess-error", 3, ("VEC",))]


@pytest.mark.parametrize(
    "declared", ["global int* bias", "__global const int*bias", "global int *bias"]
)
def test_a_dropped_pointer_parameter_is_traced_to_its_condition(tmp_path, declared):
    source = (
        f"kernel void k(global int *x\n#ifdef BIASED\n, {declared}\n#endif\n) {{ *x = *bias; }}"
    )
    [found] = findings(tmp_path, source)
    assert "BIASED" in found.symbols
