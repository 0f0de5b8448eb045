"""Loops get a closed form or are unrolled.

The body is rehearsed with a fresh leaf in every cell that it changes, until no more cells change. A
cell that ends as its leaf plus a fixed step is an induction, worth `start + step * k` in iteration
k. Any other changed cell becomes unknown. A limit on k is guessed from the test, and then checked
by evaluating the test there, so soundness does not rest on the guess. The body then runs once for
all k. Where that would give up known values (a halving stride, an array filled in), and the loop
is short, it is unrolled instead.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

from cltools.bounds.arithmetic import limits, narrowed
from cltools.bounds.expressions import Expressions
from cltools.bounds.state import Address, Cell, Region, State, merge, number_type
from cltools.bounds.terms import Node, Term, conjuncts, high, is_exact, linear, needs_input, newest
from cltools.semantics import typed
from cltools.spec.variant import Launch

MOST_UNROLLED = 70

Key = tuple[Region, int]


class Exits:
    """The states that left early, by the keyword that they left with."""

    def __init__(self) -> None:
        self.breaks: list[State] = []
        self.continues: list[State] = []
        self.returns: list[State] = []


class Summary(NamedTuple):
    # Every cell that the loop changes, with its step if it is an induction.
    steps: dict[Key, Term | None]
    # Pointers that may move to another allocation.
    strays: set[Key]
    # No work-item begins more iterations than this.
    limit: int | None
    leaves_early: bool
    loses_values: bool


class Loops(Expressions, ABC):
    def __init__(self, launch: Launch, may_unroll: bool) -> None:
        super().__init__(launch)
        self.exits = Exits()
        self._may_unroll = may_unroll
        # By the loop's identity: what it changed last time, which saves a rehearsal.
        self._changed: dict[int, dict[Key, None]] = {}
        self._endless: set[int] = set()

    @abstractmethod
    def execute(self, node: typed.Statement) -> None: ...

    def loop(self, node: typed.Loop) -> None:
        entry, outer = self.state.assuming(1), self.exits
        self.exits = Exits()
        if not node.tests_first:
            self._body(node)
        if self.state.live:
            self._repeat(node)
        ends, returns = [self.state, *self.exits.breaks], self.exits.returns
        self.exits = outer
        outer.returns += returns
        if returns:
            self.state = merge(self.terms, ends)
        else:
            self.rejoin(entry, ends)

    def _repeat(self, node: typed.Loop) -> None:
        with self.rehearsal():
            never_entered = self._test(node) == 0
        if never_entered:
            self._test(node)
            return
        summary = self._summarise(node)
        is_short = (summary.limit or 0) <= MOST_UNROLLED and id(node) not in self._endless
        is_coarse = summary.loses_values or summary.leaves_early or summary.limit is None
        if not (self._may_unroll and is_short and is_coarse and self._unroll(node, summary)):
            self._run_once_for_all(node, summary)

    def _test(self, node: typed.Loop) -> Term:
        self.step(node.at)
        return self.test(node.test) if node.test else 1

    def _body(self, node: typed.Loop) -> None:
        """One pass through the body and the step."""
        exits, entry = self.exits, self.state.assuming(1)
        left = len(exits.breaks) + len(exits.returns)
        self.execute(node.body)
        ends, exits.continues = [self.state, *exits.continues], []
        if left == len(exits.breaks) + len(exits.returns):
            self.rejoin(entry, ends)
        else:
            self.state = merge(self.terms, ends)
        if node.step and self.state.live:
            self.value(node.step)

    def _cell(self, key: Key) -> Cell | None:
        return self.state.memory.get(key[0], {}).get(key[1])

    def _set(self, key: Key, cell: Cell | None, number: Term | None) -> None:
        """Give the cell a new number, or forget it."""
        cells = dict(self.state.memory.get(key[0], {}))
        cells.pop(key[1], None)
        if cell and number is not None:
            pointer = cell.value if isinstance(cell.value, Address) else None
            cells[key[1]] = Cell(cell.type, Address(pointer.region, number) if pointer else number)
        self.state.memory[key[0]] = cells

    def _blur(self, key: Key, is_stray: bool) -> Term | None:
        cell = self._cell(key)
        number = None
        if cell and not is_stray and _number(cell) is not None:
            reason = f"`{key[0].name}`, which a loop changes in a way that is not followed"
            number = self.terms.leaf("unknown", reason, *limits(number_type(cell)))
        self._set(key, cell, number)
        return number

    def _summarise(self, node: typed.Loop) -> Summary:
        changed = self._changed.setdefault(id(node), {})
        strays: set[Key] = set()
        outer = self.exits
        while True:
            self.exits, losses, began = Exits(), self.losses, self.terms.now()
            with self.rehearsal():
                blurred = {
                    key: self._blur(key, key in strays) for key in changed if self._cell(key)
                }
                head = self.state.assuming(1)
                test = self._test(node)
                self.state = self.state.assuming(test)
                if self.state.live:
                    self._body(node)
                end = self.state if self.state.live else head
            found = _differences(head, end)
            astray = {
                key for key, (before, after) in found.items() if not _same_kind(before, after)
            }
            if found.keys() <= blurred.keys() and astray <= strays:
                break
            changed |= dict.fromkeys(found)
            strays |= astray
        leaves_early, self.exits = bool(self.exits.breaks or self.exits.returns), outer
        steps: dict[Key, Term | None] = dict.fromkeys(blurred)
        loses_values = self.losses > losses
        for key, leaf in blurred.items():
            after = end.memory.get(key[0], {}).get(key[1])
            if leaf is not None and after and (number := _number(after)) is not None:
                step = self.terms.subtract(
                    self.terms.unwrapped(number, number_type(after).bits), leaf
                )
                if newest(step) < began:
                    steps[key] = step
                else:
                    loses_values |= not needs_input(number)
        guess = self._guess_limit(test, blurred, steps)
        summary = Summary(steps, strays, guess, leaves_early, loses_values)
        return summary if self._stops_by(node, summary) else summary._replace(limit=None)

    def _guess_limit(
        self, test: Term, blurred: dict[Key, Term | None], steps: dict[Key, Term | None]
    ) -> int | None:
        inductions = {blurred[key]: key for key, step in steps.items() if isinstance(step, int)}
        guesses = []
        for condition in conjuncts(test):
            if isinstance(condition, Node) and condition.op == "not":
                condition = condition.operands[0]
            if not isinstance(condition, Node) or condition.op not in ("nonnegative", "zero"):
                continue
            margin = self.terms.unwrapped(condition.operands[0], 0)
            slope = 0
            for leaf, coefficient in linear(margin)[1].items():
                if (key := inductions.get(leaf)) and (cell := self._cell(key)):
                    start, step = _number(cell), steps[key]
                    assert start is not None and isinstance(step, int)
                    margin = self.terms.add(margin, self.terms.subtract(start, leaf), coefficient)
                    slope += coefficient * step
            if condition.op == "nonnegative" and slope < 0:
                guesses.append(max(0, high(margin) // -slope + 1))
            elif condition.op == "zero" and slope and isinstance(margin, int):
                guesses.append(abs(margin // slope))
        return min(guesses, default=None)

    def _stops_by(self, node: typed.Loop, summary: Summary) -> bool:
        if summary.limit is None:
            return False
        with self.rehearsal():
            self._enter(summary, summary.limit)
            return self._test(node) == 0

    def _enter(self, summary: Summary, iteration: Term | None) -> None:
        """From the state before the loop to the state at the head of an iteration."""
        for key, step in summary.steps.items():
            cell = self._cell(key)
            start = _number(cell) if cell else None
            if (
                cell
                and start is not None
                and step is not None
                and (iteration is not None or not step)
            ):
                number = self.terms.add(start, self.terms.multiply(step, iteration or 0))
                self._set(key, cell, narrowed(self.terms, number, number_type(cell)))
            else:
                self._blur(key, key in summary.strays)

    def _counted(self, node: typed.Loop, summary: Summary) -> None:
        """Run the body, with the loop's variables noted for witnesses."""
        outer = self.counters
        for key in summary.steps:
            cell = self._cell(key)
            if cell and isinstance(cell.value, Term) and cell.type.size == key[0].size:
                self.counters += ((key[0].name, cell.value),)
        self._body(node)
        self.counters = outer

    def _unroll(self, node: typed.Loop, summary: Summary) -> bool:
        entry, recorded, exits = self.state.assuming(1), len(self.accesses), self.exits
        breaks, returns = len(exits.breaks), len(exits.returns)
        for _ in range(MOST_UNROLLED + 1):
            test = self._test(node)
            if summary.limit is None and not is_exact(test):
                break
            exits.breaks.append(self.state.assuming(self.terms.negate(test)))
            self.state = self.state.assuming(test)
            if self.state.live:
                self._counted(node, summary)
            if not self.state.live:
                # Joined from the last exit to the first, their conditions pair off.
                exits.breaks.reverse()
                return True
        self._endless.add(id(node))
        self.state = entry
        del self.accesses[recorded:], exits.breaks[breaks:], exits.returns[returns:]
        return False

    def _run_once_for_all(self, node: typed.Loop, summary: Summary) -> None:
        terms, entry, limit = self.terms, self.state, summary.limit
        reason = "how long a loop runs, which is not followed exactly"
        iteration = count = None
        reached: Term = 0
        if limit:
            began = terms.now()
            iteration = terms.leaf("index", "an iteration", 0, limit - 1)
            with self.rehearsal():
                self._enter(summary, iteration)
                reached = self._test(node)
            count = self._trip_count(reached, iteration, began, limit)
        if limit == 0:
            count = 0
        # Without an exact count, one unknown decides both whether a work-item gets to this
        # iteration and whether it leaves from there, and so keeps those states apart.
        is_inside: Term = 0
        if count is None or summary.leaves_early:
            reached = is_inside = terms.nonzero(terms.leaf("unknown", reason, 0, 1))
        if count is None and limit:
            count = terms.leaf("unknown", reason, 0, limit)
        self.state = entry.assuming(reached)
        if self.state.live:
            self._enter(summary, iteration)
            test = self._test(node)
            self.state = self.state.assuming(test)
        if self.state.live:
            self._counted(node, summary)
        self.state = entry.assuming(terms.negate(is_inside))
        self._enter(summary, count)
        test = self._test(node)
        if is_inside != 0:
            self.state = self.state.assuming(terms.negate(test))

    def _trip_count(self, test: Term, iteration: Term, began: int, limit: int) -> Term | None:
        """How many iterations pass `test`, if failing it once means failing it ever after."""
        terms = self.terms
        count: Term = limit
        for condition in conjuncts(test):
            if newest(condition) < began:
                count = terms.select(condition, count, 0)
                continue
            assert isinstance(condition, Node)
            if condition.op != "nonnegative" or not isinstance(iteration, Node):
                return None
            slope = linear(condition.operands[0])[1].get(iteration, 0)
            margin = terms.add(condition.operands[0], iteration, -slope)
            if slope >= 0 or newest(margin) >= began:
                return None
            passes = terms.add(terms.floor_divide(margin, -slope), 1)
            count = terms.minimum(count, terms.maximum(passes, 0))
        return count


def _number(cell: Cell) -> Term | None:
    value = cell.value.offset if isinstance(cell.value, Address) else cell.value
    return value if isinstance(value, Term) else None


def _differences(head: State, end: State) -> dict[Key, tuple[Cell, Cell | None]]:
    found: dict[Key, tuple[Cell, Cell | None]] = {}
    for region, cells in head.memory.items():
        later = end.memory.get(region, {})
        if later is not cells:
            found |= {
                (region, at): (c, later.get(at)) for at, c in cells.items() if later.get(at) != c
            }
    return found


def _same_kind(before: Cell, after: Cell | None) -> bool:
    if after is None or after.type != before.type:
        return False
    first, second = before.value, after.value
    return (
        not (isinstance(first, Address) and isinstance(second, Address))
        or first.region is second.region
    )
