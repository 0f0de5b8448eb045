"""Judge one access: proved, violated with a witness, or unproved with the reason.

Unknown leaves only add possibilities. So if nothing can go wrong with them, the access is proved;
and if something can, it is a violation only when no unknown had a hand in it.
"""

from collections import Counter
from typing import NamedTuple

from cltools.bounds.machine import Access
from cltools.bounds.queries import Conditions, Queries, split
from cltools.bounds.terms import (
    Leaf,
    Term,
    Terms,
    TooHard,
    high,
    is_exact,
    leaves,
    linear,
    low,
)


class Violated(NamedTuple):
    bytes_before: int
    bytes_past: int
    witness: dict[str, int]
    # Whether it takes particular buffer contents to get there.
    needs_input: bool
    # Whether the same access was left unproved in other iterations, which may reach further.
    is_partial: bool = False


class Unproved(NamedTuple):
    reason: str
    # Whether knowing a buffer's contents would help.
    needs_input: bool = False


# None is a proof.
Verdict = Violated | Unproved | None


class Judge:
    def __init__(self, terms: Terms, queries: Queries, global_ids: tuple[Term, ...]) -> None:
        self._terms = terms
        self._queries = queries
        self._ids = [(f"global_id({n})", term) for n, term in enumerate(global_ids)]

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
        solver = self._queries.solver
        related, others = split(offset, access.path)
        # Unrolled accesses differ by a constant, and so share one query.
        constant = linear(offset)[0]
        varying = self._terms.add(offset, -constant)
        ends = solver.extremes(varying, related)
        if ends is None or (ends[0] + constant >= 0 and ends[1] + constant <= last):
            return None
        if others and solver.extremes(0, others) is None:
            return None
        if doubts := _doubts(offset, related, others):
            return Unproved(f"it depends on {doubts[0].name}", doubts[0].role == "input")
        least, most = (end + constant for end in ends)
        before, past = max(0, -least), max(0, most - last)
        worst = most if past >= before else least
        named = dict([*self._ids, *(pair for pair in access.counters if is_exact(pair[1]))])
        values = solver.example(
            (*related, *others, self._terms.equal(offset, worst)), [*named.values()]
        )
        witness = dict(zip(named, values, strict=True)) | {"byte_offset": worst}
        return Violated(before, past, witness, not all(map(is_exact, others)))


def _sorted(term: Term) -> list[Leaf]:
    return sorted(leaves(term), key=lambda leaf: leaf.serial)


def _doubts(offset: Term, related: Conditions, others: Conditions) -> list[Leaf]:
    """The leaves that stand between a possible overrun and a certain one."""
    bearing = [leaf for term in (offset, *related) for leaf in _sorted(term)]
    aside = list(dict.fromkeys(leaf for term in others for leaf in _sorted(term)))
    # A branch on one input can go either way. Two loads may be of one element, and so agree.
    inputs = Counter(leaf.name for leaf in aside if leaf.role == "input")
    return [
        *(leaf for leaf in bearing if leaf.role != "index"),
        *(leaf for leaf in aside if leaf.role == "unknown" or inputs[leaf.name] > 1),
    ]
