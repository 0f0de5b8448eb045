"""Questions for the solver, cut down to the conditions that can matter."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from cltools.bounds.terms import Term, TooHard, conjuncts, leaves

if TYPE_CHECKING:
    from cltools.bounds.solver import Solver

Conditions = tuple[Term, ...]


class Queries:
    @cached_property
    def solver(self) -> "Solver":
        # Importing isl takes longer than most checks, and intervals often settle everything.
        from cltools.bounds.solver import Solver

        return Solver()

    def never(self, condition: Term, path: Iterable[Term]) -> bool:
        """Whether `condition` is shown to be false wherever `path` holds."""
        if isinstance(condition, int):
            return not condition
        try:
            return self.solver.extremes(0, (condition, *split(condition, path)[0])) is None
        except TooHard:
            return False


def split(term: Term, path: Iterable[Term]) -> tuple[Conditions, Conditions]:
    """The conditions that share a leaf with `term`, directly or through others; and the rest."""
    every = dict.fromkeys(part for step in path for part in conjuncts(step))
    reached = leaves(term)
    while True:
        related = tuple(each for each in every if not reached.isdisjoint(leaves(each)))
        grown = reached.union(*map(leaves, related))
        if grown == reached:
            return related, tuple(each for each in every if each not in related)
        reached = grown
