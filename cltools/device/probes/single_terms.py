"""A test for lost terms where zeros do not make a sum short, as in `log(sum(exp(x)))`.

One end of an input swings from the bottom of its range to the top. However a kernel rounds, its
result cannot stay the same where the reference's moves by several roundings.
"""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from cltools.device.arrays.contents import Array
from cltools.device.arrays.tolerance import typical_size
from cltools.device.reference.function import OutputFunction
from cltools.device.reference.sensitivity import Inputs, Sensitivity
from cltools.spec.tensor import Range

_EPSILONS = 4
Index = tuple[int | slice, ...]


class Swing(Struct, frozen=True):
    """`expected` is the answer at the top of the `span`."""

    usual: Inputs
    tensor: str
    index: Index
    span: Range
    expected: Array
    must_move: Array

    @property
    def place(self) -> str:
        parts = (":" if isinstance(part, slice) else str(part) for part in self.index)
        return f"{self.tensor}[{', '.join(parts)}]"

    def inputs(self, value: float) -> Inputs:
        changed = self.usual[self.tensor].copy()
        changed[self.index] = value
        return {**self.usual, self.tensor: changed}


def swings(function: OutputFunction, sensitivity: Sensitivity) -> Iterator[Swing]:
    limits, unknown = np.finfo(function.scalar), np.empty(0)
    for name, span in function.random.items():
        for index in _ends(sensitivity.inputs[name].shape):
            swing = Swing(sensitivity.inputs, name, index, span, unknown, unknown)
            low, high = (
                sensitivity.output({**inputs, name: function.storable(name, inputs[name])})
                for inputs in map(swing.inputs, span)
            )
            size = np.maximum(np.abs(low), np.abs(high))
            rounding = float(limits.eps) * np.maximum(size, typical_size(high))
            rounding += float(limits.smallest_normal)
            must_move = (np.abs(high - low) > _EPSILONS * rounding) & (size < float(limits.max))
            if must_move.any():
                yield replace(swing, expected=high, must_move=must_move)


def _ends(shape: tuple[int, ...]) -> Iterator[Index]:
    """The first and the last element, and the first and the last slice along each axis."""
    yield from ((0,) * len(shape), tuple(n - 1 for n in shape))
    axes = [axis for axis, length in enumerate(shape) if length > 1]
    for axis in axes if len(axes) > 1 else ():
        for end in (0, shape[axis] - 1):
            yield tuple(end if each == axis else slice(None) for each in range(len(shape)))
