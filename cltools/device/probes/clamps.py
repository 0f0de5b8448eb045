"""Inputs that are large enough to reach a clamp, such as the 6 of ReLU6.

The reference is called on inputs 256 and 512 times the usual ones. A value that many elements have
in both answers, and none in the usual one, is a level that it clamps at. The inputs are then
doubled until enough elements lie on that level, and only those are compared.
"""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from cltools.device.arrays.contents import Array, Inputs
from cltools.device.arrays.tolerance import typical_size
from cltools.device.probes.probe import NEEDS_RANGE, Probe, listed, probe_of
from cltools.device.reference.function import OutputFunction

_DOUBLINGS = 8
_MOST_LEVELS = 2
# A curve such as `tanh` comes closer than this to its limit before float64 puts it there. A clamp
# is reached in one step.
_CREEP = 1e-6


def magnified(function: OutputFunction, inputs: Inputs, factor: int) -> Iterator[Probe]:
    """The floats that have no `range`, times a power of two."""
    if names := function.unranged("f"):
        larger = {**inputs, **{name: inputs[name] * factor for name in names}}
        description = f"{listed(names)} in [-{factor}, {factor}]"
        yield from probe_of(function, larger, description, NEEDS_RANGE)


def clamps(function: OutputFunction, inputs: Inputs, expected: Array) -> Iterator[Probe]:
    """Levels at which the answer stays as inputs grow, and which the usual ones do not reach."""
    for far in magnified(function, inputs, 2**_DOUBLINGS):
        values, counts = np.unique(far.expected[far.compared], return_counts=True)
        commonest = np.argsort(-counts)[:_MOST_LEVELS]
        levels = [values[i] for i in commonest if counts[i] > 1 or expected.size < 8]
        levels = [level for level in levels if not (expected == level).any()]
        for farther in magnified(function, inputs, 2 ** (_DOUBLINGS + 1)) if levels else ():
            for level in levels:
                if (stays := (far.expected == level) & (farther.expected == level)).any():
                    yield from _on_level(function, inputs, expected, float(level), stays)


def _on_level(
    function: OutputFunction, inputs: Inputs, expected: Array, level: float, stays: Array
) -> Iterator[Probe]:
    """The smallest inputs that put a good share of the elements in `stays` on the level."""
    near, last = _CREEP * max(abs(level), typical_size(expected)), expected
    for doublings in range(1, _DOUBLINGS + 1):
        gaps = np.abs(last.astype(np.float64) - level)
        if ((gaps > 0) & (gaps < near))[stays].sum() > stays.sum() / 64:
            return
        for probe in magnified(function, inputs, 2**doublings):
            settled = stays & (last == level) & (probe.expected == level)
            if settled.sum() >= stays.sum() / 8:
                yield replace(probe, compared=settled)
                return
            last = probe.expected
