"""Positions beyond a row that are no overrun: a host's offset, and axes that are walked as one.

Each is assumed only on clear signs. Where an overrun would look much the same, the access loses
its position, and so is unproved.
"""

from collections.abc import Iterator, Set
from itertools import starmap
from math import gcd, prod
from typing import NamedTuple

from cltools.bounds.evaluator.accesses import Access, Limit
from cltools.bounds.solving.estimates import divisor_of
from cltools.bounds.solving.queries import Unproved
from cltools.bounds.subject import Subject
from cltools.bounds.terms.nodes import Node, Term, high, linear, roots
from cltools.bounds.terms.sizes import term_of
from cltools.spec.tensor import Tensor

Positions = dict[Access, list[Term]]

_MOST_TAPS = 32
_UNPLACED = Unproved(
    "its row and column cannot be told, since it does not follow the strides", "layout"
)
_DOUBTFUL = Unproved("it goes past its row or plane, which may be an overrun or be meant", "fold")


class Footprint(NamedTuple):
    name: str
    tensor: Tensor
    # From the innermost, and so are the axes in each.
    runs: list[list[int]]
    # Along each run, from the start of the padding: bytes along the first, and else steps. An
    # access whose position could not be told is missing.
    positions: Positions
    # Those whose position was told, and then given up.
    doubtful: frozenset[Access] = frozenset()

    def doubt(self, access: Access) -> Unproved | None:
        if access in self.positions:
            return None
        return _DOUBTFUL if access in self.doubtful else _UNPLACED

    def without(self, accesses: Set[Access]) -> "Footprint":
        if not accesses:
            return self
        positions = {x: at for x, at in self.positions.items() if x not in accesses}
        return self._replace(positions=positions, doubtful=self.doubtful.union(accesses))

    def unit(self, run: int) -> int:
        return 1 if run else self.tensor.element.size

    def room(self, run: int) -> Term:
        return term_of(self.unit(run) * prod(self.tensor.extents[axis] for axis in self.runs[run]))

    def limits(self, access: Access) -> Iterator[Limit]:
        """Each is named by the number of its run."""
        for n, (_, position) in enumerate(zip(self.runs, self.positions[access], strict=True)):
            yield Limit(str(n), position, 1 if n else access.size, self.room(n))


def carried(subject: Subject, footprint: Footprint, has_offset: bool) -> Footprint:
    """If every access starts beyond its row, the host has passed an offset of whole rows."""
    terms, positions = subject.terms, footprint.positions
    for n in range(len(footprint.runs) - 1 if positions else 0):
        room = footprint.room(n)
        if not isinstance(room, int) or any(high(at[n]) < room for at in positions.values()):
            break
        negated = ((terms.subtract(0, at[n]), each.path) for each, at in positions.items())
        whole = -max(starmap(subject.queries.estimate, negated)) // room
        if whole <= 0:
            break
        if has_offset and not n and whole == 1:
            # It may as well be `row[width]`.
            return footprint.without(positions.keys())
        for at in positions.values():
            at[n : n + 2] = terms.add(at[n], -whole * room), terms.add(at[n + 1], whole)
    return footprint


def folded(subject: Subject, footprint: Footprint) -> Footprint:
    """Join the runs that the kernel walks as one, as a launch with collapsed dimensions does."""
    terms, n = subject.terms, 0
    while n < len(footprint.runs) - 1 and footprint.positions:
        walks_on, doubtful = _walk(subject, footprint, n)
        if not walks_on:
            footprint, n = footprint.without(doubtful), n + 1
            continue
        runs, room = footprint.runs, footprint.room(n)
        positions = {
            each: [*at[:n], terms.add(at[n], terms.multiply(at[n + 1], room)), *at[n + 2 :]]
            for each, at in footprint.positions.items()
        }
        joined = [*runs[:n], runs[n] + runs[n + 1], *runs[n + 2 :]]
        footprint = footprint._replace(runs=joined, positions=positions)
    return footprint


def _walk(subject: Subject, footprint: Footprint, n: int) -> tuple[bool, set[Access]]:
    """Whether it goes on from a run in place of stepping along the next. If not, those that may."""
    tensor, runs, positions = footprint.tensor, footprint.runs, footprint.positions
    room = high(footprint.room(n))
    sizes = {each: 1 if n else each.size for each in positions}
    starts = {
        each: subject.queries.estimate(at[n], each.path)
        for each, at in positions.items()
        if high(at[n]) + sizes[each] > room
    }
    reach = max((start + sizes[each] for each, start in starts.items()), default=0)
    if 2 * reach < 3 * room:
        return False, set()
    beyond = next((m for m in range(n + 1, len(runs)) if high(footprint.room(m)) > 1), None)
    if beyond is None:
        return False, set()
    # One that starts in its row, and is only too wide for it, is an overrun.
    outside = {each for each, start in starts.items() if start >= room}
    if outside:
        outside = {each for each, start in starts.items() if start + sizes[each] > room}
    elements = prod(high(term_of(tensor.shape[a])) for run in runs[n : beyond + 1] for a in run)
    covers_all = reach >= footprint.unit(n) * elements
    spacing = _spacing(subject, [at[beyond] for at in positions.values()])
    if not spacing:
        # Rows are collapsed by a launch. Taps or a tile that run past a plane are an overrun.
        is_launched = not n or any(_by_ids(subject, positions[x][n]) >= room for x in starts)
        return covers_all and is_launched, outside
    if n and spacing > 1 and (2 * spacing - 1) * room < 2 * reach <= 2 * spacing * room:
        # The next run is stepped along several steps at a time: by tiles, or by a stride.
        return False, outside
    stays = all(isinstance(positions[each][beyond], int) for each in outside)
    return False, outside if covers_all and stays else set()


def _by_ids(subject: Subject, position: Term) -> int:
    """How far it moves with no help from a loop, or from a constant as small as a tap's."""
    ids, (constant, parts) = roots(*subject.work_items.ids), linear(position)
    return constant * (constant > _MOST_TAPS) + sum(
        abs(c) * (node.high - node.low)
        for node, c in parts.items()
        if all(leaf in ids or leaf.role != "index" for leaf in roots(node))
    )


def _spacing(subject: Subject, steps: list[Term]) -> int:
    """A number that divides the distance between any two of their values."""
    first, known = linear(steps[0])[0], dict[Node, int]()
    return gcd(*(divisor_of(subject.terms.add(step, -first), known) for step in steps))
