"""Where in its tensor each access lies: its position along each run of axes that is kept apart.

A vector that runs into the next row stays inside the allocation. To see it, the launch is evaluated
once more with larger strides, and `coordinates.py` compares the offsets. Axes whose stride the
kernel does not receive, or that it walks as one, are one run.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import starmap
from math import gcd, prod
from typing import NamedTuple

from cltools.bounds.accesses import Access, Limit, Unsupported
from cltools.bounds.coordinates import Mismatch, Reader, Shapes
from cltools.bounds.estimates import divisor_of
from cltools.bounds.evaluation import Evaluation, evaluate_like
from cltools.bounds.layouts import (
    Spaced,
    memory_order,
    redefinitions,
    restated,
    spacings,
    strided_axes,
)
from cltools.bounds.nodes import Node, Term, high, linear
from cltools.bounds.sizes import term_of
from cltools.bounds.state import Region
from cltools.bounds.subject import Subject
from cltools.preprocess.expansion import Expansion
from cltools.semantics.program import Program
from cltools.spec.options import Options
from cltools.spec.tensor import Tensor

Sites = dict[object, list[Access]]
Positions = dict[Access, list[Term]]


class Build(NamedTuple):
    program: Program
    expansion: Expansion
    options: Options
    # The program with more options, or None if it does not build.
    rebuilt: Callable[[str], Program | None]


class Footprint(NamedTuple):
    name: str
    tensor: Tensor
    # From the innermost, and so are the axes in each.
    runs: list[list[int]]
    # Along each run, from the start of the padding: bytes along the first, and else steps. An
    # access whose position could not be told is missing.
    positions: Positions

    def unit(self, run: int) -> int:
        return 1 if run else self.tensor.element.size

    def limits(self, access: Access) -> Iterator[Limit]:
        """Each is named by the number of its run."""
        for n, (run, position) in enumerate(zip(self.runs, self.positions[access], strict=True)):
            room = term_of(self.unit(n) * prod(self.tensor.extents[axis] for axis in run))
            yield Limit(str(n), position, 1 if n else access.size, room)


class _Probe(NamedTuple):
    layout: Spaced
    sites: Sites


def footprints(
    subject: Subject, build: Build, evaluation: Evaluation, tensors: Mapping[str, Tensor]
) -> dict[Region, Footprint]:
    """For each pointer to a tensor."""
    names = {r: m.tensor for r, m in evaluation.buffers.items() if m.tensor and not m.image}
    strided = {r: strided_axes(tensors[name], r.name, subject.call) for r, name in names.items()}
    grown: dict[str, set[int]] = defaultdict(set)
    for region, name in names.items():
        grown[name].update(strided[region])
    # What is loaded from stated contents changes with their strides, so they are probed apart.
    stated = {m.tensor for m in evaluation.buffers.values() if m.values is not None}
    batches: dict[object, dict[str, Spaced]] = defaultdict(dict)
    for name, axes in grown.items():
        for turn, layout in enumerate(spacings(tensors[name], axes)):
            batches[turn, name in stated and name][name] = layout
    probes: dict[str, list[_Probe]] = defaultdict(list)
    for batch in batches.values():
        sites = _by_key(_probe(subject, build, evaluation, tensors, batch))
        for name, layout in batch.items():
            probes[name].append(_Probe(layout, sites))
    own, shapes = _by_key(evaluation.accesses), Shapes()
    found = {}
    for region, name in names.items():
        positions = {x: [x.offset] for site in own.values() for x in site if x.region is region}
        for layout, sites in probes[name]:
            if moved := [axis for axis in strided[region] if layout.growth[axis]]:
                reader = _reader(subject, shapes, tensors[name], layout, moved)
                positions = _joined(subject, positions, _read(reader, region, own, sites))
        if high(region.size or 0) < 1 << 31:
            # A `uint` offset that has gone below 0 is meant as negative.
            for at in positions.values():
                at[0] = subject.terms.plain(subject.terms.wrap(at[0], 32, signed=True))
        runs = _runs(tensors[name], strided[region])
        found[region] = _folded(
            subject, _carried(subject, Footprint(name, tensors[name], runs, positions))
        )
    return found


def _probe(
    subject: Subject,
    build: Build,
    evaluation: Evaluation,
    tensors: Mapping[str, Tensor],
    layouts: Mapping[str, Tensor],
) -> list[Access]:
    options = redefinitions(tensors, layouts, build.options)
    program = build.rebuilt(options) if options else build.program
    call = restated(subject.call, subject.call.launch, {**tensors, **layouts})
    with suppress(Unsupported):
        return evaluate_like(evaluation, subject, program, call) if program else []
    return []


def _by_key(accesses: list[Access]) -> Sites:
    sites: Sites = defaultdict(list)
    for access in accesses:
        sites[access.key].append(access)
    return sites


def _reader(
    subject: Subject, shapes: Shapes, tensor: Tensor, layout: Spaced, axes: list[int]
) -> Reader:
    item, pitches = tensor.element.size, tensor.pitches
    strides = [term_of(pitches[axis] * item) for axis in axes]
    return Reader(subject.terms, shapes, strides, [layout.growth[axis] * item for axis in axes])


def _read(reader: Reader, region: Region, own: Sites, probed: Sites) -> Positions:
    positions = {}
    for key, accesses in own.items():
        if accesses[0].region is region and len(accesses) == len(probed[key]):
            for real, other in zip(accesses, probed[key], strict=True):
                with suppress(Mismatch, RecursionError):
                    positions[real] = reader.coordinates(real.offset, other.offset)
    return positions


def _joined(subject: Subject, known: Positions, more: Positions) -> Positions:
    """Each side has taken its own strides out of the offset."""
    return {
        access: [subject.terms.sum(0, [(at[0], 1), (rest, 1), (access.offset, -1)]), *at[1:], *new]
        for access, (rest, *new) in more.items()
        if (at := known.get(access))
    }


def _runs(tensor: Tensor, strided: list[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for axis in memory_order(tensor):
        if axis in strided or not runs:
            runs.append([])
        runs[-1].append(axis)
    return runs


def _carried(subject: Subject, footprint: Footprint) -> Footprint:
    """If every access starts beyond its row, the host has passed an offset of whole rows."""
    terms, positions = subject.terms, footprint.positions
    for n in range(len(footprint.runs) - 1 if positions else 0):
        room = [*footprint.limits(next(iter(positions)))][n].room
        if not isinstance(room, int) or any(high(at[n]) < room for at in positions.values()):
            break
        negated = ((terms.subtract(0, at[n]), each.path) for each, at in positions.items())
        whole = -max(starmap(subject.queries.estimate, negated)) // room
        if whole <= 0:
            break
        for at in positions.values():
            at[n : n + 2] = terms.add(at[n], -whole * room), terms.add(at[n + 1], whole)
    return footprint


def _folded(subject: Subject, footprint: Footprint) -> Footprint:
    """Join the runs that the kernel walks as one, as a launch with collapsed dimensions does."""
    n = 0
    while n < len(footprint.runs) - 1 and footprint.positions:
        if not _walks_on(subject, footprint, n):
            n += 1
            continue
        runs, access = footprint.runs, next(iter(footprint.positions))
        room = [*footprint.limits(access)][n].room
        positions = {
            each: [
                *at[:n],
                subject.terms.add(at[n], subject.terms.multiply(at[n + 1], room)),
                *at[n + 2 :],
            ]
            for each, at in footprint.positions.items()
        }
        joined = [*runs[:n], runs[n] + runs[n + 1], *runs[n + 2 :]]
        footprint = footprint._replace(runs=joined, positions=positions)
    return footprint


def _walks_on(subject: Subject, footprint: Footprint, n: int) -> bool:
    """Whether the kernel goes far past the end of a run, in place of stepping along the next."""
    extents = footprint.tensor.extents
    outer = ((m, run) for m, run in enumerate(footprint.runs) if m > n)
    beyond = next((m for m, run in outer if any(high(term_of(extents[a])) > 1 for a in run)), None)
    if beyond is None:
        return False
    steps = [at[beyond] for at in footprint.positions.values()]
    first, known = linear(steps[0])[0], dict[Node, int]()
    spacing = gcd(*(divisor_of(subject.terms.add(step, -first), known) for step in steps))
    if spacing == 1 or (spacing and not n):
        return False
    limits = [(each, [*footprint.limits(each)][n]) for each in footprint.positions]
    room = high(limits[0][1].room)
    reach = max(subject.queries.estimate(at.position, each.path) + at.size for each, at in limits)
    if spacing:
        # The next run is stepped along too, but several steps at a time.
        return (2 * spacing - 1) * room < 2 * reach <= 2 * spacing * room
    return 2 * reach >= 3 * room
