"""Judge one access: proved, violated with a witness, or unproved with the reason.

Unknown leaves only add possibilities. So if nothing can go wrong with them, the access is proved;
and if something can, it is a violation only when no unknown had a hand in it.
"""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from cltools.bounds.machine import Access
from cltools.bounds.terms import (
    Leaf,
    Term,
    Terms,
    TooHard,
    conjuncts,
    high,
    is_exact,
    leaves,
    linear,
    low,
)

if TYPE_CHECKING:
    from cltools.bounds.solver import Solver


class Violated(NamedTuple):
    bytes_before: int
    bytes_past: int
    witness: dict[str, int]
    # Whether it takes particular buffer contents to get there.
    needs_input: bool


class Unproved(NamedTuple):
    reason: str
    # Whether knowing a buffer's contents would help.
    needs_input: bool = False


# None is a proof.
Verdict = Violated | Unproved | None


class Judge:
    def __init__(self, terms: Terms, global_ids: tuple[Term, ...]) -> None:
        self._terms = terms
        self._ids = [(f"global_id({n})", term) for n, term in enumerate(global_ids)]

    @cached_property
    def _solver(self) -> "Solver":
        # Importing isl takes longer than most checks, and intervals often settle everything.
        from cltools.bounds.solver import Solver

        return Solver()

    def verdict(self, access: Access) -> Verdict:
        region, offset = access.address
        if access.doubt:
            return Unproved(access.doubt)
        if region is None:
            return Unproved("it is not known what the pointer points into")
        if region.size is None:
            return Unproved(f"the size of `{region.name}` is not known")
        last = region.size - access.size
        if low(offset) >= 0 and high(offset) <= last:
            return None
        try:
            return self._solve(access, last)
        except TooHard:
            return Unproved("the proof is too large")

    def _solve(self, access: Access, last: int) -> Verdict:
        offset = access.address.offset
        every = tuple(dict.fromkeys(part for step in access.path for part in conjuncts(step)))
        related = _related(offset, every)
        # Unrolled accesses differ by a constant, and so share one query.
        constant = linear(offset)[0]
        varying = self._terms.add(offset, -constant)
        ends = self._solver.extremes(varying, related)
        if ends is None or (ends[0] + constant >= 0 and ends[1] + constant <= last):
            return None
        others = tuple(condition for condition in every if condition not in related)
        if others and self._solver.extremes(0, others) is None:
            return None
        doubts = [
            leaf for term in (offset, *related) for leaf in _sorted(term) if leaf.role != "index"
        ]
        doubts += [leaf for term in others for leaf in _sorted(term) if leaf.role == "unknown"]
        if doubts:
            return Unproved(f"it depends on {doubts[0].name}", doubts[0].role == "input")
        least, most = (end + constant for end in ends)
        before, past = max(0, -least), max(0, most - last)
        worst = most if past >= before else least
        named = dict([*self._ids, *(pair for pair in access.counters if is_exact(pair[1]))])
        values = self._solver.example((*every, self._terms.equal(offset, worst)), [*named.values()])
        witness = dict(zip(named, values, strict=True)) | {"byte_offset": worst}
        return Violated(before, past, witness, not all(map(is_exact, others)))


def _sorted(term: Term) -> list[Leaf]:
    return sorted(leaves(term), key=lambda leaf: leaf.serial)


def _related(term: Term, conditions: tuple[Term, ...]) -> tuple[Term, ...]:
    """The conditions that share a leaf with `term`, directly or through one another."""
    reached = leaves(term)
    while True:
        related = tuple(each for each in conditions if not reached.isdisjoint(leaves(each)))
        grown = reached.union(*map(leaves, related))
        if grown == reached:
            return related
        reached = grown
