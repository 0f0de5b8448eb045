import pytest

from tests.support import findings

# code: the advice
WIDENED = {
    "*x = *x * 0.5;": "write 0.5f",
    "*x += 1e-3;": "write 1e-3f",
    "*x = -2.0 / *x;": "write 2.0f",
    "*x = *x * (2 * M_PI);": "write M_PI_F",
    "*x = sqrt(2.0) * *x;": "write 2.0f",
    "*x = (i + 0.5) * *x * x[1];": "write 0.5f",
    "if (*x > 0.1) *x = 0;": "write 0.1f",
}
HARMLESS = [
    "*x = 0.1;",
    "*x = *x * 0.5f;",
    "*x = *x * (float)0.1;",
    "*x = *x * 1.0;",
    "*x = 2.0f * 0.1 + sqrt(2.0f) * 0.1;",
    "const float scale = 2; *x = scale * 0.1;",
    "if (*x > 0.5 || *x < -0.0) *x = 0;",
    "*x = i ? *x : 0.1;",
    "*x = sizeof(*x * 0.5);",
    "double wide = *x; *x = wide * 0.1 + *x;",
    "*x = (double)*x * 0.1;",
]


def kernel(code):
    return f"kernel void k(global float *x, int i) {{ {code} }}"


@pytest.mark.parametrize("code", WIDENED)
def test_a_double_literal_in_float_arithmetic_is_a_warning(tmp_path, code):
    [found] = findings(tmp_path, kernel(code))
    assert (found.rule, found.severity, found.help) == (
        "double-precision",
        "warning",
        WIDENED[code],
    )
    assert findings(tmp_path, kernel(code), "-cl-single-precision-constant") == ()


@pytest.mark.parametrize("code", HARMLESS)
def test_nothing_is_said_where_no_double_arithmetic_is_left_or_it_is_meant(tmp_path, code):
    assert findings(tmp_path, kernel(code)) == ()


def test_an_option_is_named_once_however_often_it_is_used(tmp_path):
    [found] = findings(tmp_path, kernel("x[0] *= GAIN;\nx[1] *= GAIN;"), "-DGAIN=0.5")
    assert (found.symbols, found.line) == (("GAIN",), 1)


def test_only_functions_that_a_kernel_reaches_count(tmp_path):
    helpers = "float a(float x) { return x * 0.1; }\nfloat b(float x) { return x * 0.2; }\n"
    source = helpers + "float c(float x) { return b(x); }\n" + kernel("*x = c(*x);")
    assert [found.line for found in findings(tmp_path, source)] == [2]
