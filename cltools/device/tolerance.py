"""Decide which elements of a result are wrong.

A float may be off by some rounding errors of its own size, and as many of its tensor's typical
size: an element near zero is usually the difference of larger terms, and keeps their error.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cltools.device.memory import Array
from cltools.spec.launch import Tolerance

# The default `rtol`, in units of the type's epsilon, by its size in bytes.
_EPSILONS = {2: 8, 4: 128, 8: 1024}
_NUDGE = 2.0**-30
_PROBES = 4


def typical_size(expected: Array) -> float:
    """A median, so that a few huge elements do not excuse errors in the small ones."""
    sizes = np.abs(expected[np.isfinite(expected) & (expected != 0)].astype(np.float64))
    return float(np.quantile(sizes, 0.5, method="lower")) if sizes.size else 0.0


def size_of_terms(
    name: str,
    inputs: Mapping[str, Array],
    expected: Array,
    reference: Callable[[Mapping[str, Array]], Mapping[str, Array]],
) -> float:
    """How large the terms of an output typically are, seen by nudging the reference's inputs.

    A lone sum that cancels to nearly zero has no neighbours to show how large its terms were.
    """
    floats = {key: array for key, array in inputs.items() if array.dtype.kind in "fc"}
    random = np.random.default_rng(0)
    slopes = np.zeros(expected.shape)
    for _ in range(_PROBES if floats else 0):
        nudged = {k: v * (1 + _NUDGE * random.uniform(-1, 1, v.shape)) for k, v in floats.items()}
        moved = reference({**inputs, **nudged}).get(name, expected)
        slopes = np.fmax(slopes, np.abs(moved.astype(np.float64) - expected) / _NUDGE)
    # A steeper slope than the inputs could explain is a step, as in `floor`, and not rounding.
    steepest = 8 * sum(float(np.linalg.norm(v[np.isfinite(v)])) for v in floats.values())
    return float(np.median(np.where(slopes <= steepest, slopes, 0)))


def allowed_error(
    expected: Array, scalar: np.dtype[Any], typical: float, given: Tolerance | None
) -> Array:
    rtol = atol = 0.0
    if scalar.kind == "f":
        limits = np.finfo(scalar)
        rtol = _EPSILONS[scalar.itemsize] * float(limits.eps)
        atol = rtol * typical + float(limits.smallest_subnormal)
    if given is not None:
        rtol = rtol if given.rtol is None else given.rtol
        atol = atol if given.atol is None else given.atol
    sizes = np.abs(expected.astype(np.float64))
    return atol + rtol * np.where(np.isfinite(sizes), sizes, 0)


def error_of(got: Array, expected: Array) -> Array:
    """Zero where a NaN or an infinity is in its right place, and infinite where it is not."""
    error = np.abs(got.astype(np.float64) - expected.astype(np.float64))
    if got.dtype.kind == "f":
        # Rounding what is expected makes an overflow the right answer for a result too large.
        same = (got == expected.astype(got.dtype)) | (np.isnan(got) & np.isnan(expected))
    else:
        same = got == expected
        error = np.where(error == 0, 1, error)  # float64 cannot tell large integers apart
    return np.where(same, 0, np.where(np.isnan(error), np.inf, error))
