"""Inputs for a reference that picks among elements, as a maximum does.

Of random elements, the largest is seldom at the end of a row and is never negative. So a loop that
stops early, or a maximum that starts from zero, would go unseen.
"""

from collections.abc import Iterator

import numpy as np

from cltools.device.arrays.contents import Array, Inputs
from cltools.device.probes.probe import Probe, probe_of
from cltools.device.reference.function import OutputFunction


def extremes(function: OutputFunction, inputs: Inputs, expected: Array) -> Iterator[Probe]:
    for name, (low, high) in function.random.items():
        usual = inputs[name]
        if usual.dtype.kind == "c" or not _selects(function, inputs, expected, name):
            continue
        share = (usual.astype(np.float64) - low) / (high - low)
        ramp = _ramp(share)
        changes = {
            "its extremes at the ends of each axis": low + (high - low) * ramp,
            "its extremes at the other ends of each axis": high - (high - low) * ramp,
        }
        if low < 0 < high:
            changes["only negative elements"] = low * (1 - share * 7 / 8)
            changes["only positive elements"] = high * (1 + share * 7) / 8
        for description, array in changes.items():
            changed = {**inputs, name: function.storable(name, np.clip(array, low, high))}
            yield from probe_of(function, changed, f"`{name}` having {description}")


def _selects(function: OutputFunction, inputs: Inputs, expected: Array, name: str) -> bool:
    """Whether the answer comes from the largest or the smallest of several elements."""
    usual = inputs[name]
    if usual.size <= expected.size:
        # Windows that overlap, as in a dilation, repeat their winners.
        if usual.size < expected.size or not all(each in usual for each in expected.flat[:8]):
            return False
        return np.unique(expected).size < np.unique(usual).size
    ranked = np.sort(usual, axis=None)
    low, middle, high = (ranked[ranked.size * quarter // 4] for quarter in (1, 2, 3))
    is_inner = (low <= usual) & (usual <= high)

    def levelled(where: Array | bool) -> Array | None:
        return function.answer({**inputs, name: np.where(where, middle, usual)})

    live = expected != 0 if expected.any() else np.ones(expected.shape, bool)
    if (outer_only := levelled(is_inner)) is None:
        return False
    ignores_inner = live & (outer_only == expected)
    if ignores_inner.sum() < live.sum() / 4:
        return False
    # A maximum turns to the inner values once the outer are gone. A short sum never held them.
    return bool((ignores_inner & (levelled(~is_inner) != levelled(True))).any())


def _ramp(share: Array) -> Array:
    """From 0 to 1: a step down at the start of each axis, one up at its end, and a little noise."""
    axes = [axis for axis, length in enumerate(share.shape) if length > 1]
    steps = share / 2
    for axis in axes:
        along = np.moveaxis(steps, axis, 0)
        along[0] -= 1
        along[-1] += 1
    return (steps + len(axes)) / (2 * len(axes) + 0.5)
