"""Limits for the cells that a long loop changes with no fixed step: a best index, a ring's head.

Limits hold if they cover the cell's first value, and an iteration that starts inside them ends
inside them. They are guessed by taking in what an iteration gives, and then by opening the side
that still grows. That costs several rehearsals, so it is done only where an address needs it.
"""

from abc import ABC

from cltools.bounds.evaluator.inductions import Key, cell_at, number_in
from cltools.bounds.evaluator.loops import Ends, Exits, Loops, Summary
from cltools.bounds.evaluator.state import number_type
from cltools.bounds.terms.arithmetic import limits
from cltools.bounds.terms.nodes import Term
from cltools.semantics import typed

# An open side stops short of the type's end, so that adding to it does not wrap.
_OPEN = 1 << 30
_ROUNDS_BEFORE_OPENING = 2


class Invariants(Loops, ABC):
    def run_once_for_all(self, node: typed.Loop, summary: Summary) -> None:
        if self.method.finds_invariants:
            summary = summary._replace(ends=self._invariants(node, summary))
        super().run_once_for_all(node, summary)

    def _invariants(self, node: typed.Loop, summary: Summary) -> Ends:
        loose = (key for key, induction in summary.inductions.items() if induction is None)
        first = self._present([key for key in loose if key not in summary.strays])
        guess, rounds = first, 0
        while guess:
            after = self._after(node, summary._replace(ends=guess))
            reached = {key: _hull(first[key], ends) for key, ends in after.items()}
            growing = {
                key
                for key in guess
                if key not in reached or _hull(guess[key], reached[key]) != guess[key]
            }
            if not growing:
                return reached
            rounds += 1
            guess = {
                key: self._wider(key, ends, reached[key], rounds) if key in growing else ends
                for key, ends in guess.items()
                if key not in growing or (key in reached and rounds <= _ROUNDS_BEFORE_OPENING + 1)
            }
        return {}

    def _wider(
        self, key: Key, old: tuple[int, int], new: tuple[int, int], rounds: int
    ) -> tuple[int, int]:
        cell = cell_at(self.state, key)
        assert cell is not None
        if rounds >= _ROUNDS_BEFORE_OPENING:
            new = _hull(
                new, (-_OPEN if new[0] < old[0] else old[0], _OPEN if new[1] > old[1] else old[1])
            )
        (least, most), (lowest, highest) = _hull(old, new), limits(number_type(cell))
        return max(least, lowest), min(most, highest)

    def _after(self, node: typed.Loop, summary: Summary) -> Ends:
        """The limits at the end of an iteration."""
        outer, self.exits = self.exits, Exits()
        with self.rehearsal():
            iteration: Term | None = None
            if summary.trips is not None and not summary.pace:
                iteration, reached = self.iteration(node, summary.trips)
                self.state = self.state.assuming(reached)
            if self.state.live:
                self.one_pass(node, summary, iteration)
            found = self._present([*summary.ends]) if self.state.live else dict(summary.ends)
        self.exits = outer
        return found

    def _present(self, keys: list[Key]) -> Ends:
        numbers = {key: number_in(cell_at(self.state, key)) for key in keys}
        span, path = self.queries.span, self.state.path
        return {key: span(number, path) for key, number in numbers.items() if number is not None}


def _hull(one: tuple[int, int], other: tuple[int, int]) -> tuple[int, int]:
    return min(one[0], other[0]), max(one[1], other[1])
