import numpy as np
import pytest

from cltools.device.arrays.tolerance import allowed_error, error_of, typical_size
from cltools.device.reference.sensitivity import Sensitivity


def accepts(got, expected, typical=0):
    allowed = allowed_error(expected, got.dtype, max(typical, typical_size(expected)), None)
    return bool((error_of(got, expected) <= allowed).all())


def serial_sum(terms):
    return np.cumsum(terms, axis=-1, dtype=terms.dtype)[..., -1]


@pytest.mark.parametrize(
    ("dtype", "length"), [("float16", 25), ("float32", 4000), ("float64", 4000)]
)
@pytest.mark.parametrize("scale", [0.01, 1, 1000])
def test_rounding_passes_and_a_dropped_term_fails_at_any_scale(dtype, length, scale):
    terms = (np.random.default_rng(0).uniform(-1, 1, (200, length)) * scale).astype(dtype)
    expected = terms.astype(np.float64).sum(axis=-1)
    assert accepts(serial_sum(terms), expected)
    assert not accepts(serial_sum(terms[:, 1:]), expected)


def test_one_huge_element_does_not_excuse_the_small_ones():
    expected = np.array([1e30, 1, 1, 1])
    assert not accepts(np.float32([1e30, 1, 1, 1.01]), expected)


def test_a_lone_sum_that_cancels_is_judged_by_its_terms():
    inputs = {"x": np.array([100, 0.001, -100])}

    expected, got = inputs["x"].sum(keepdims=True), serial_sum(np.float32([inputs["x"]]))
    terms = Sensitivity(inputs, expected, lambda tensors: tensors["x"].sum(keepdims=True)).size
    assert not accepts(got, expected)
    assert accepts(got, expected, terms)
    assert not accepts(got + 0.1, expected, terms)


def test_a_step_in_the_reference_does_not_widen_the_tolerance():
    x = np.arange(1.0, 100)
    assert Sensitivity({"x": x}, x, lambda tensors: np.floor(tensors["x"])).size == 0


@pytest.mark.parametrize("rows", [1, 50])
@pytest.mark.parametrize("length", [1, 30, 1000])
def test_the_terms_of_a_sum_are_counted_to_within_a_factor_of_three(rows, length):
    x = np.random.default_rng(1).uniform(-1, 1, (rows, length))
    count = Sensitivity({"x": x}, x.sum(axis=1), lambda tensors: tensors["x"].sum(axis=1)).count
    assert length / 3 <= count <= length * 3


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("got", "expected", "is_right"),
    [
        (np.nan, np.nan, True),
        (np.inf, np.inf, True),
        (np.inf, 1e6, True),
        (np.nan, 1, False),
        (1, np.nan, False),
        (-np.inf, np.inf, False),
        (65504, np.inf, False),
        (np.inf, 65400, True),
        (np.inf, 60000, False),
        (-np.inf, 65400, False),
    ],
)
def test_nan_and_infinity_compare_by_position(got, expected, is_right):
    assert accepts(np.float16([got]), np.float64([expected])) == is_right
