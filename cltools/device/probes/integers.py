"""Integer inputs beyond the default range, which show a cast through a type that is too narrow.

Types of 8 and 16 bits are drawn from their whole range. Wider ones cannot be, since a right kernel
would overflow in its sums and products. So one element at a time is made large: first 40,000, which
no `short` holds but whose square an `int` does. Where the reference is linear in that element, and
so has no cause to overflow or round, it then gets a value that no `float` or `double` holds. A
reference that only moves bits about cannot overflow at all, and gets the whole range.
"""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from cltools.device.arrays.contents import Array, Inputs, Scalar, scalar_type
from cltools.device.arrays.tolerance import default_rtol
from cltools.device.probes.probe import NEEDS_RANGE, Probe, listed, probe_of
from cltools.device.reference.function import OutputFunction

_BEYOND_SHORT = 40_000
# By the size of the type: just beyond a significand, so that a factor of 100 still fits.
_BEYOND_FLOAT = {4: 2**24 + 12_345, 8: 2**53 + 12_345}
# A reference that goes through float64 loses the low bits of this.
_HUGE = 2**60 + 12_345
# How many elements are tried, from each end, in search of one that the answer depends on.
_TRIES = 4


def whole_types(function: OutputFunction) -> Iterator[Probe]:
    octets = _of_size(function, 1)
    # One at a time, since sums of products of whole shorts overflow the `int` that holds them.
    for names in filter(None, [octets, *([name] for name in _of_size(function, 2))]):
        limits = {name: np.iinfo(scalar_type(function.tensors[name])) for name in names}
        whole = {k: replace(function.tensors[k], range=(v.min, v.max)) for k, v in limits.items()}
        description = f"{listed(names)} over the whole range of the type"
        for probe in probe_of(function, function.draw(0, whole), description, NEEDS_RANGE):
            is_exact = _does_not_wrap(function, probe.inputs, probe.expected)
            yield replace(probe, compared=probe.compared & is_exact)


def wider_draws(function: OutputFunction) -> Iterator[Probe]:
    """All wide inputs in 16 bits, and then in 32, for an answer that small ones leave at zero."""
    names = _of_size(function, 4, 8)
    for limit in (2**15 - 1, 2**31 - 1) if names else ():
        tensors = {name: function.tensors[name] for name in names}
        wider = {
            name: replace(tensor, range=(-limit * (scalar_type(tensor).kind == "i"), limit))
            for name, tensor in tensors.items()
        }
        description = f"{listed(names)} as large as {limit}"
        for probe in probe_of(function, function.draw(0, wider), description, NEEDS_RANGE):
            is_exact = _does_not_wrap(function, probe.inputs, probe.expected)
            yield replace(probe, compared=probe.compared & is_exact)


def all_bits(function: OutputFunction, inputs: Inputs, expected: Array) -> Iterator[Probe]:
    """For shifts, masks and exclusive ors, as in unpacking a pixel or swapping bytes."""
    random = np.random.default_rng(0)
    for name in _of_size(function, 4, 8) if expected.dtype.kind in "iub" else ():
        usual = inputs[name]
        limits = np.iinfo(usual.dtype)
        a, b = random.integers(
            limits.min, limits.max, (2, *usual.shape), usual.dtype, endpoint=True
        )
        # Small numbers come first, since a reference may loop as often as an element says.
        if all(_moves_bits(function, inputs, name, *pair) for pair in ((a & 63, b & 63), (a, b))):
            description = f"`{name}` over the whole range of the type"
            probes = probe_of(function, {**inputs, name: a}, description, NEEDS_RANGE)
            yield from (probe for probe in probes if (probe.expected != expected).any())


def _moves_bits(function: OutputFunction, inputs: Inputs, name: str, a: Array, b: Array) -> bool:
    """If so, flipping some bits of the input flips the same ones of the answer, whatever it was."""
    flipped = np.zeros((), np.int64)
    for each in (a, a ^ b, np.zeros_like(a), b):
        if (answer := function.answer({**inputs, name: each})) is None:
            return False
        flipped = flipped ^ answer.astype(np.int64)
    return not flipped.any()


def large_elements(function: OutputFunction, inputs: Inputs, expected: Array) -> Iterator[Probe]:
    names = _of_size(function, 4, 8)
    # A reference that wraps on the usual inputs, as a hash does, means to.
    may_wrap = bool(names) and not _does_not_wrap(function, inputs, expected).all()
    for name in names:
        size, is_signed = inputs[name].size, inputs[name].dtype.kind == "i"
        steps = sorted({size * number // _TRIES for number in range(_TRIES)})
        ends = (steps, 1), ([size - 1 - step for step in steps], -1 if is_signed else 1)
        for indices, sign in ends:
            elements = (_Element(function, inputs, name, index, sign) for index in indices)
            yield from next(filter(None, (list(each.probes(may_wrap)) for each in elements)), ())


class _Element(Struct, frozen=True):
    """One element of the input `name`, by its flat index. Every size is multiplied by `sign`."""

    function: OutputFunction
    inputs: Inputs
    name: str
    index: int
    sign: int

    def probes(self, may_wrap: bool) -> Iterator[Probe]:
        is_signed = self.inputs[self.name].dtype.kind == "i"
        for probe in self._probe(_BEYOND_SHORT):
            cut = self._answer(_BEYOND_SHORT - (2**16 if is_signed else 2**15))
            after = self._answer(_BEYOND_SHORT + 1)
            if cut is None or after is None:
                return
            # A length that the reference clips makes no difference here, and is not launched.
            compared = probe.compared & (probe.expected != cut)
            if not may_wrap:
                compared &= _does_not_wrap(self.function, probe.inputs, probe.expected)
            if compared.any():
                slack = _rounding_of_input(self.function.scalar, probe.expected, after)
                yield replace(probe, compared=compared, slack=slack)
                yield from self._beyond_float(probe.expected, after)

    def _beyond_float(self, near: Array, after: Array) -> Iterator[Probe]:
        """`near` is the answer for 40,000, and `after` that for 40,001."""
        scalar = self.function.scalar
        if scalar.kind == "f" or near.dtype.kind not in "iu":
            return
        slope = after.astype(np.int64) - near.astype(np.int64)

        def on_line(size: int) -> Array:
            line: Array = near.astype(np.int64) + slope * (size - _BEYOND_SHORT)
            return line

        is_linear = slope != 0
        # The smaller comes first, since a reference may loop as often as the element says.
        for size in (_BEYOND_SHORT + 4099, _HUGE):
            answer = self.function.answer(_roomy(self.function, self.inputs) | self._with(size, 8))
            if answer is None:
                return
            is_linear &= answer.astype(scalar) == on_line(size).astype(scalar)
            if not is_linear.any():
                return
        size = _BEYOND_FLOAT[self.inputs[self.name].itemsize]
        for probe in self._probe(size):
            is_linear &= probe.expected.astype(np.int64) == on_line(size)
            yield replace(probe, compared=probe.compared & is_linear)

    def _probe(self, size: int) -> Iterator[Probe]:
        place = [int(each) for each in np.unravel_index(self.index, self.inputs[self.name].shape)]
        description = f"{self.name}{place} = {self.sign * size}"
        return probe_of(
            self.function, {**self.inputs, **self._with(size)}, description, NEEDS_RANGE
        )

    def _answer(self, size: int) -> Array | None:
        return self.function.answer({**self.inputs, **self._with(size)})

    def _with(self, size: int, least_bytes: int = 0) -> dict[str, Array]:
        usual = self.inputs[self.name]
        changed = usual.astype(np.int64 if usual.itemsize < least_bytes else usual.dtype)
        changed.flat[self.index] = self.sign * size
        return {self.name: changed}


def _of_size(function: OutputFunction, *sizes: int) -> list[str]:
    names = function.unranged("iu")
    return [name for name in names if scalar_type(function.tensors[name]).itemsize in sizes]


def _roomy(function: OutputFunction, inputs: Inputs) -> dict[str, Array]:
    """The same numbers in 64 bits."""
    names = _of_size(function, 1, 2, 4)
    return {**inputs, **{name: inputs[name].astype(np.int64) for name in names}}


def _does_not_wrap(function: OutputFunction, inputs: Inputs, expected: Array) -> Array:
    """Where NumPy's own arithmetic wraps, the reference may not mean to."""
    roomy = function.answer(_roomy(function, inputs))
    return np.isclose(expected if roomy is None else roomy, expected, rtol=1e-9)


def _rounding_of_input(scalar: Scalar, answer: Array, after: Array) -> Array:
    """A kernel may scale the large element as a float, and keep the error of that product."""
    sizes = np.abs(answer.astype(np.float64))
    if scalar.kind != "f":
        return np.where(sizes < 256, 0, 1 + sizes * 2.0**-20)
    slope = np.nan_to_num(np.abs(after.astype(np.float64) - answer))
    rounding: Array = default_rtol(scalar) * _BEYOND_SHORT * slope
    return rounding
