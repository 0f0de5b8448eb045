"""How large a term gets where a path holds. Every rule comes down to this one question.

The methods are tried from the cheapest: the term's interval, an estimate from the guards, isl, and
last, for what is not quasi-affine, factoring by sizes or enumeration. Unknown leaves only add
possibilities. So if nothing can go wrong with them, that is a proof; and if something can, it is
certain only when no unknown had a hand in it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from cltools.bounds.solving.estimates import Estimate, smoothed
from cltools.bounds.solving.polynomials import Factoring
from cltools.bounds.terms.factory import Terms
from cltools.bounds.terms.nodes import (
    Conditions,
    Leaf,
    Node,
    Term,
    TooHard,
    conjuncts,
    high,
    in_order,
    leaves,
    linear,
    roots,
)

if TYPE_CHECKING:
    from cltools.bounds.solving.enumeration import Enumerator, Survey
    from cltools.bounds.solving.solver import Solver

Point = dict[Leaf, int]

# A grid up to this size is not worth trimming with isl.
_SMALL_GRID = 1 << 16


class Peak(NamedTuple):
    """The greatest value that the term certainly takes, and where."""

    value: int
    point: Point
    # Whether it takes particular buffer contents to get there.
    needs_input: bool = False
    # Whether it may go further, in ways that are not certain.
    is_partial: bool = False


class Unproved(NamedTuple):
    reason: str
    # What would settle it: a key of the advice in `rules/unproved_access.py`.
    cause: str = ""
    # A safe limit on the term.
    most: int | None = None


class Queries:
    """With `only_proves`, which ranges of sizes use, nothing is spent on finding witnesses."""

    def __init__(self, terms: Terms, only_proves: bool = False) -> None:
        self._terms = terms
        self._only_proves = only_proves
        self._splits: dict[tuple[frozenset[Leaf], Conditions], tuple[Conditions, Conditions]] = {}
        self._estimates: dict[Conditions, Estimate] = {}
        self._estimated: dict[tuple[Term, Conditions], int] = {}
        self._surveys: dict[tuple[Term, Conditions], Survey | None] = {}
        self._factorings: dict[Conditions, list[Factoring]] = {}

    @cached_property
    def solver(self) -> "Solver":
        # Importing isl takes longer than most checks, and intervals often settle everything.
        from cltools.bounds.solving.solver import Solver

        return Solver()

    @cached_property
    def enumerator(self) -> "Enumerator":
        from cltools.bounds.solving.enumeration import Enumerator

        return Enumerator()

    @property
    def work(self) -> int:
        """In steps of the evaluator, or what takes about as long."""
        asked = self.solver.asked if "solver" in vars(self) else 0
        elements = self.enumerator.work if "enumerator" in vars(self) else 0
        return 20 * len(self._estimated) + 100 * asked + elements // 2_000

    def estimate(self, term: Term, path: Conditions) -> int:
        """A safe upper limit, found cheaply."""
        constant, varying = self._parted(term)
        related = self._split(varying, path)[0]
        if not related:
            return high(term)
        if (varying, related) not in self._estimated:
            self._estimated[varying, related] = self._estimate(related).most(varying)
        return constant + self._estimated[varying, related]

    def span(self, term: Term, path: Conditions) -> tuple[int, int]:
        """Safe limits on both sides, found cheaply."""
        return -self.estimate(self._terms.subtract(0, term), path), self.estimate(term, path)

    def never(self, condition: Term, path: Conditions) -> bool:
        """Whether `condition` is shown to be false wherever `path` holds."""
        if isinstance(condition, int):
            return not condition
        if self.estimate(condition, path) <= 0:
            return True
        fact = smoothed(condition)
        if fact and self.estimate(self._terms.sum(fact[0], fact[1].items()), path) < 0:
            return True
        try:
            related = self._split(condition, path)[0]
            return self.solver.greatest(0, _with_facts(0, (condition, *related))) is None
        except TooHard:
            return False

    def excess(self, term: Term, path: Conditions) -> Peak | Unproved | None:
        """How far above 0 the term gets. None is a proof that it never does."""
        if high(term) <= 0 or (most := self.estimate(term, path)) <= 0:
            return None
        # Unrolled accesses differ by a constant, and so share their questions.
        constant, varying = self._parted(term)
        related, others = self._split(varying, path)
        found = self._peak(varying, related, -constant, most - constant)
        if found is None:
            return None
        elsewhere = self._somewhere(others)
        if elsewhere is None:
            return None
        if isinstance(found, Unproved):
            return found._replace(most=constant + (found.most or 0))
        if isinstance(elsewhere, Unproved):
            return elsewhere._replace(most=most if found.is_partial else constant + found.value)
        point = found.point | elsewhere.point
        return Peak(constant + found.value, point, elsewhere.needs_input, found.is_partial)

    def overruns(
        self, position: Term, size: int, room: Term, path: Conditions
    ) -> Iterator[Peak | Unproved | None]:
        """How far `size` units at `position` go before 0, and then past `room`."""
        yield self.excess(self._terms.subtract(0, position), path)
        yield self.excess(self._terms.sum(size, [(position, 1), (room, -1)]), path)

    def fits(self, position: Term, size: int, room: Term, path: Conditions) -> bool:
        return not any(self.overruns(position, size, room, path))

    def value_at(self, term: Term, point: Point) -> int | None:
        """An id or a counter that the point leaves open is taken at its first value."""
        point = {leaf: leaf.low for leaf in roots(term) if leaf.role == "index"} | point
        constant, parts = linear(term)
        known = [c * point[n] for n, c in parts.items() if isinstance(n, Leaf) and n in point]
        if len(known) == len(parts):
            return constant + sum(known)
        from cltools.bounds.solving.enumeration import value_at

        return value_at(term, point)

    def _parted(self, term: Term) -> tuple[int, Term]:
        constant = linear(term)[0]
        return constant, self._terms.plain(self._terms.add(term, -constant))

    def _estimate(self, conditions: Conditions) -> Estimate:
        if conditions not in self._estimates:
            self._estimates[conditions] = Estimate(conditions)
        return self._estimates[conditions]

    def _split(self, term: Term, path: Conditions) -> tuple[Conditions, Conditions]:
        key = roots(term), path
        if key not in self._splits:
            self._splits[key] = _split(key[0], path)
        return self._splits[key]

    def _peak(
        self, term: Term, conditions: Conditions, allowed: int, most: int
    ) -> Peak | Unproved | None:
        """None if the term stays within `allowed`. `most` is a limit that is already known."""
        bearing = in_order(frozenset().union(*map(leaves, (term, *conditions))))
        computed = [leaf for leaf in bearing if leaf.function]
        if computed and self._only_proves and self._factors(term, conditions, allowed):
            return None
        # Enumeration knows no more than isl about a function of unknowns.
        may_enumerate = any(
            all(root.role not in ("input", "unknown") for root in leaf.roots) for leaf in computed
        )
        try:
            greatest = self.solver.greatest(term, _with_facts(term, conditions))
            if greatest is None or (most := min(most, greatest)) <= allowed:
                return None
            if all(leaf.role == "index" for leaf in bearing) and not self._only_proves:
                there = self._terms.equal(term, most)
                return Peak(most, self.solver.example((*conditions, there)))
        except TooHard:
            may_enumerate = True
        survey = self._survey(term, conditions) if may_enumerate else None
        if survey:
            if survey.possible is None or (most := min(most, survey.possible)) <= allowed:
                return None
            if survey.certain is not None and survey.certain > allowed:
                return Peak(survey.certain, survey.point, is_partial=survey.certain < most)
        return _doubt([term, *conditions], bearing, survey is not None)._replace(most=most)

    def _somewhere(self, conditions: Conditions) -> Peak | Unproved | None:
        """A point where conditions that have no bearing on the term hold, or None if none does."""
        outcome: Peak | Unproved = Peak(0, {})
        # A branch on one input can go either way. Two loads may be of one element, and so agree.
        inputs = Counter(leaf.source for leaf in roots(*conditions) if leaf.role == "input")
        if 0 in conditions:
            return None
        while conditions:
            first, *others = conditions
            group, conditions = self._split(first, conditions)
            if not group:
                group, conditions = (first,), tuple(others)
            found = self._witnessed(group, inputs)
            if found is None:
                return None
            if isinstance(outcome, Peak) and isinstance(found, Peak):
                outcome = Peak(0, outcome.point | found.point, bool(inputs))
            elif isinstance(found, Unproved):
                outcome = found
        return outcome

    def _witnessed(self, group: Conditions, inputs: Counter[str]) -> Peak | Unproved | None:
        found = frozenset().union(*map(leaves, group))
        free = (x.role == "index" or (x.role == "input" and inputs[x.source] == 1) for x in found)
        if all(free):
            with suppress(TooHard):
                is_reached = self.solver.greatest(0, group) is not None
                return Peak(0, self.solver.example(group)) if is_reached else None
        return self._peak(0, group, -1, 0)

    def _factors(self, term: Term, conditions: Conditions, allowed: int) -> bool:
        def least(term: Term, more: Conditions) -> int:
            negated, path = self._terms.subtract(0, term), (*conditions, *more)
            most = self.estimate(negated, path)
            with suppress(TooHard):
                related = self._split(term, path)[0]
                exact = self.solver.greatest(negated, _with_facts(negated, related))
                most = most if exact is None else min(most, exact)
            return -most

        if conditions not in self._factorings:
            self._factorings[conditions] = [Factoring(self._terms, least, x) for x in (False, True)]
        return any(each.holds(term, allowed) for each in self._factorings[conditions])

    def _survey(self, term: Term, conditions: Conditions) -> "Survey | None":
        key = term, conditions
        if key not in self._surveys:
            try:
                self._surveys[key] = self.enumerator.survey(*key, self._ends(term, conditions))
            except TooHard:
                self._surveys[key] = None
        return self._surveys[key]

    def _ends(self, term: Term, conditions: Conditions) -> dict[Leaf, range]:
        """The values of each id, counter and size that the conditions may allow."""
        estimate = self._estimate(conditions)
        ends = {}
        for leaf in in_order(roots(term, *conditions)):
            if leaf.role in ("index", "size"):
                most = estimate.most(leaf)
                if most - leaf.low > _SMALL_GRID:
                    with suppress(TooHard):
                        exact = self.solver.greatest(leaf, _with_facts(0, conditions))
                        most = leaf.low if exact is None else exact
                ends[leaf] = range(estimate.least(leaf), most + 1)
        return ends


def _split(reached: frozenset[Leaf], path: Iterable[Term]) -> tuple[Conditions, Conditions]:
    """The conditions that share a leaf with these, directly or through others; and the rest."""
    every = {part: roots(part) for step in path for part in conjuncts(step)}
    while True:
        related = {each: under for each, under in every.items() if not reached.isdisjoint(under)}
        grown = reached.union(*related.values())
        if grown == reached:
            return tuple(related), tuple(each for each in every if each not in related)
        reached = grown


def _with_facts(term: Term, conditions: Conditions) -> Conditions:
    found = in_order(leaves(term).union(*map(leaves, conditions)))
    return (*conditions, *(f for leaf in found for f in leaf.facts if isinstance(f, Node)))


def _doubt(terms: list[Term], bearing: list[Leaf], was_surveyed: bool) -> Unproved:
    """What stands between a possible fault and a certain one."""
    for leaf in (leaf for term in terms for leaf in in_order(roots(term))):
        if leaf.role not in ("index", "size"):
            return Unproved(f"it depends on {leaf.name}", leaf.role)
    computed = [leaf for leaf in bearing if leaf.function]
    if was_surveyed:
        return Unproved("it depends on how a device rounds floats", "unknown")
    if computed:
        return Unproved(f"it depends on {computed[0].name}, at too many points to try", "budget")
    return Unproved("the proof is too large", "budget")
