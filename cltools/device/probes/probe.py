"""Inputs for what the usual random ones never reach: a type's top, a clamp, a maximum at an end.

Each costs a launch, so it is made only where the reference shows that it has something to find.
"""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from cltools.device.arrays.contents import Array, scalar_type
from cltools.device.arrays.tolerance import typical_size
from cltools.device.reference.function import OutputFunction
from cltools.device.reference.sensitivity import Inputs

# Clamps are looked for with inputs of up to this many times the default range.
_DOUBLINGS = 8
_MOST_LEVELS = 2
# A curve such as `tanh` is closer than this to its limit, before float64 puts it there.
_CREEP = 1e-6
_NEEDS_RANGE = "if the kernel is not meant for such inputs, give them a `range`"


class Probe(Struct, frozen=True):
    """Only the elements in `counts` are compared. `story` follows "this is with"."""

    inputs: Inputs
    expected: Array
    counts: Array
    story: str
    advice: str = ""


def probes(function: OutputFunction, inputs: Inputs, expected: Array) -> list[Probe]:
    return [
        *whole_types(function),
        *_clamps(function, inputs, expected),
        *_extremes(function, inputs, expected),
    ]


def probe_of(
    function: OutputFunction, inputs: Inputs, story: str, advice: str = ""
) -> Iterator[Probe]:
    """None, if the reference refuses these inputs."""
    if (expected := function.answer(inputs)) is not None:
        kind = function.scalar
        limits = np.finfo(kind) if kind.kind == "f" else np.iinfo(kind)
        fits = (expected >= float(limits.min)) & (expected <= float(limits.max))
        yield Probe(inputs, expected, fits, story, advice)


def magnified(function: OutputFunction, inputs: Inputs, factor: int) -> Iterator[Probe]:
    """The floats that have no `range`, times a power of two."""
    if names := function.unranged("f"):
        larger = {**inputs, **{name: inputs[name] * factor for name in names}}
        story = f"{_listed(names)} in [-{factor}, {factor}]"
        yield from probe_of(function, larger, story, _NEEDS_RANGE)


def whole_types(function: OutputFunction) -> Iterator[Probe]:
    """Small integers with no `range`, over all of their type. A reference refuses a bad index."""
    types = {name: scalar_type(function.tensors[name]) for name in function.unranged("iu")}
    octets = [name for name, kind in types.items() if kind.itemsize == 1]
    # One at a time, since sums of products of whole shorts overflow the `int` that holds them.
    shorts = [[name] for name, kind in types.items() if kind.itemsize == 2]
    for names in filter(None, [octets, *shorts]):
        limits = {name: np.iinfo(types[name]) for name in names}
        whole = {k: replace(function.tensors[k], range=(v.min, v.max)) for k, v in limits.items()}
        inputs = function.draw(0, whole)
        story = f"{_listed(names)} over the whole range of the type"
        for probe in probe_of(function, inputs, story, _NEEDS_RANGE):
            # Where NumPy itself wraps, the reference may not mean to.
            roomy = function.answer(inputs | {key: inputs[key].astype(np.int64) for key in types})
            if roomy is None:
                yield probe
            else:
                yield replace(probe, counts=probe.counts & np.isclose(roomy, probe.expected, 1e-9))


def _clamps(function: OutputFunction, inputs: Inputs, expected: Array) -> Iterator[Probe]:
    """Levels at which the answer stays as inputs grow, and which the usual ones do not reach."""
    for far in magnified(function, inputs, 2**_DOUBLINGS):
        values, counts = np.unique(far.expected[far.counts], return_counts=True)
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
    """The smallest inputs that put a good share of the elements that `stay` well onto it."""
    near, last = _CREEP * max(abs(level), typical_size(expected)), expected
    for doublings in range(1, _DOUBLINGS + 1):
        gaps = np.abs(last.astype(np.float64) - level)
        if ((gaps > 0) & (gaps < near))[stays].sum() > stays.sum() / 64:
            return
        for probe in magnified(function, inputs, 2**doublings):
            settled = stays & (last == level) & (probe.expected == level)
            if settled.sum() >= stays.sum() / 8:
                yield replace(probe, counts=settled)
                return
            last = probe.expected


def _extremes(function: OutputFunction, inputs: Inputs, expected: Array) -> Iterator[Probe]:
    """A maximum shows one element of many, which is seldom at an end, and never negative."""
    for name, (low, high) in function.random.items():
        usual = inputs[name]
        if usual.dtype.kind == "c" or not _selects(function, inputs, expected, name):
            continue
        share = (usual.astype(np.float64) - low) / (high - low)
        slope = _slope(share)
        stories = {
            "its extremes at the ends of each axis": low + (high - low) * slope,
            "its extremes at the other ends of each axis": high - (high - low) * slope,
        }
        if low < 0 < high:
            stories["only negative elements"] = low * (1 - share * 7 / 8)
            stories["only positive elements"] = high * (1 + share * 7) / 8
        for story, array in stories.items():
            changed = {**inputs, name: function.storable(name, np.clip(array, low, high))}
            yield from probe_of(function, changed, f"`{name}` having {story}")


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


def _slope(share: Array) -> Array:
    """From 0 to 1: a step down at the start of each axis, one up at its end, and a little noise."""
    axes = [axis for axis, length in enumerate(share.shape) if length > 1]
    steps = share / 2
    for axis in axes:
        along = np.moveaxis(steps, axis, 0)
        along[0] -= 1
        along[-1] += 1
    return (steps + len(axes)) / (2 * len(axes) + 0.5)


def _listed(names: list[str]) -> str:
    return " and ".join(f"`{name}`" for name in names)
