"""Find a kernel that turns small numbers into zero, which the absolute tolerance would excuse.

Right kernels lose small results too: `exp(x) - 1` is zero for a tiny `x`. But rounding wears the
results down by degrees, while a threshold leaves those just above it exact. So a zero is a fault
only beside such a sharp edge, or where the reference merely scales with its inputs and so has no
constant to round against.
"""

import numpy as np
from msgspec import Struct

from cltools.device.arrays.contents import Array, Inputs, scalar_type
from cltools.device.arrays.tolerance import default_rtol, typical_size
from cltools.device.probes.probe import Probe, listed, probe_of
from cltools.device.reference.function import OutputFunction

# The inputs shrink by up to this many halvings, to about 1e-12.
_HALVINGS = 40
# The results up to this many times the largest lost one show whether the edge is sharp.
_WINDOW = 1024
# How many of them it takes, if all are above the lost ones, and if the two are mingled.
_ENOUGH_ABOVE, _ENOUGH_MINGLED = 4, 12
ADVICE = "if such small values may be lost, give the launch a `tolerance`"


class TinyInputs(Struct, frozen=True):
    """If the reference `scales`, the answer is the usual one times a power of two."""

    probe: Probe
    scales: bool

    def lost(self, function: OutputFunction, got: Array) -> Array:
        expected = self.probe.expected
        if not self.scales:
            # Results of all sizes are here, so any that rounding wears down would show.
            errors = np.abs(got - expected)[got != 0]
            is_exact = errors <= default_rtol(got.dtype) * np.abs(expected[got != 0])
            return lost_at_an_edge(got, expected) if is_exact.all() else np.zeros(got.shape, bool)
        lost: Array = _zeroed(got, expected) & (np.abs(expected) >= typical_size(expected))
        if lost.any():
            # A high power underflows on the way, and then does so in the reference too.
            narrow = {
                name: each.astype(scalar_type(function.tensors[name]))
                for name, each in self.probe.inputs.items()
                if each.dtype.kind == "f"
            }
            if (answer := function.answer({**self.probe.inputs, **narrow})) is not None:
                lost &= np.isclose(answer, expected, rtol=0.01, atol=0)
        return lost


def tiny_inputs(function: OutputFunction, inputs: Inputs, expected: Array) -> TinyInputs | None:
    """`half` has too few exponents for this."""
    types = {name: scalar_type(function.tensors[name]) for name in function.random}
    names = [
        name
        for name, (low, high) in function.random.items()
        if low <= 0 <= high and types[name].kind == "f"
    ]
    if not names or min(function.scalar.itemsize, *(types[name].itemsize for name in names)) < 4:
        return None

    def shrunk(factors: Array, description: str) -> Probe | None:
        tiny = {name: inputs[name] * np.resize(factors, inputs[name].shape) for name in names}
        changed = {**inputs, **{name: function.storable(name, tiny[name]) for name in names}}
        return next(probe_of(function, changed, f"{listed(names)} {description}", ADVICE), None)

    factor = 2.0**-_HALVINGS
    probe = shrunk(np.array(factor), f"multiplied by {factor:.0e}")
    if probe is None or not 0 < np.abs(probe.expected).max() < np.abs(expected).max() / _WINDOW:
        return None
    for degree in (1, 2):
        if np.allclose(probe.expected / factor**degree, expected, rtol=1e-9, atol=0):
            return TinyInputs(probe, scales=True)
    if any(inputs[name].size != expected.size for name in names):
        return None
    factors = 2.0 ** -np.random.default_rng(0).integers(_HALVINGS // 8, _HALVINGS, expected.size)
    probe = shrunk(factors, f"of all sizes down to {factor:.0e}")
    return TinyInputs(probe, scales=False) if probe else None


def lost_at_an_edge(got: Array, expected: Array) -> Array:
    """The elements that are wrongly zero, if the results of about their size are exact."""
    zeroed = _zeroed(got, expected)
    lost = np.zeros_like(zeroed)
    # Each sign by itself, since a kernel may compute the two in different ways.
    for sign in (1, -1) if zeroed.any() else ():
        sizes = sign * expected.astype(np.float64)
        if not (own := zeroed & (sizes > 0)).any():
            continue
        edge = sizes[own].max()
        near = (got != 0) & (sizes > edge / _WINDOW) & (sizes < edge * _WINDOW)
        errors = np.abs(sign * got[near] - sizes[near])
        is_exact = errors <= np.minimum(default_rtol(got.dtype) * sizes[near], edge / 64)
        is_mingled = ((got != 0) & (sizes > 0) & (sizes <= edge)).any()
        enough = _ENOUGH_MINGLED if is_mingled else _ENOUGH_ABOVE
        if is_exact.all() and np.unique(sizes[near]).size >= enough:
            lost |= own
    return lost


def _zeroed(got: Array, expected: Array) -> Array:
    """Near the bottom of a type, a step on the way may underflow, or its reciprocal overflow."""
    limits = np.finfo(got.dtype)
    zeroed: Array = (got == 0) & (np.abs(expected) > float(limits.smallest_normal / limits.eps))
    return zeroed
