"""Few rows in which every two values of different axes meet, since most faults need at most two.

The functions are greedy and deterministic. None promises the fewest rows.
"""

import heapq
import itertools
import random
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

Axis = TypeVar("Axis", bound=Hashable)
Value = TypeVar("Value")

_GUESSES = 300


def covering_subset(rows: Sequence[Mapping[Axis, Hashable]]) -> list[int]:
    """The ascending indices of some rows that hold every value, and every pair, that any does."""
    numbers: dict[tuple[Axis, Hashable], int] = {}
    cells = [sorted(numbers.setdefault(cell, len(numbers)) for cell in row.items()) for row in rows]
    covered: set[tuple[int, int]] = set()

    def news(index: int) -> set[tuple[int, int]]:
        # A value is paired with itself too, and -1 stands for the row: it may have no axis at all.
        return {(-1, -1), *itertools.combinations_with_replacement(cells[index], 2)} - covered

    # A row's gain only falls, so one that still has its last known gain is the best.
    waiting = [(-len(news(index)), index) for index in range(len(rows))]
    heapq.heapify(waiting)
    chosen = []
    while waiting:
        loss, index = heapq.heappop(waiting)
        if len(pairs := news(index)) == -loss:
            chosen.append(index)
            covered |= pairs
        elif pairs:
            heapq.heappush(waiting, (-len(pairs), index))
    return sorted(chosen)


def covering_rows(axes: Mapping[Axis, Sequence[Value]]) -> list[dict[Axis, Value]]:
    """Rows made without listing the product. The first has each axis's first value.

    Axes are added one at a time, longest first: each row so far takes the value that meets the
    most new partners, and the pairs still missing fill free cells or start new rows.
    """
    if not all(axes.values()):
        return []
    order = sorted(axes, key=lambda axis: -len(axes[axis]))
    rows: list[dict[int, int]] = [dict.fromkeys(range(len(order)), 0)]
    for column, axis in enumerate(order):
        values = range(len(axes[axis]))
        if column == 0:
            rows += [{0: value} for value in values[1:]]
        missing = [
            {(other, each) for other in range(column) for each in range(len(axes[order[other]]))}
            for _ in values
        ]
        for row in rows:
            gains = [len(partners & row.items()) for partners in missing]
            if column in row or any(gains):
                missing[row.setdefault(column, gains.index(max(gains)))] -= row.items()
        for value, partners in enumerate(missing):
            for partner in sorted(partners):
                _place(rows, dict([partner, (column, value)]))
    columns = {axis: column for column, axis in enumerate(order)}
    return [{axis: axes[axis][row.get(columns[axis], 0)] for axis in axes} for row in rows]


def _place(rows: list[dict[int, int]], pair: dict[int, int]) -> None:
    for row in rows:
        if all(row.get(column, value) == value for column, value in pair.items()):
            row |= pair
            return
    rows.append(pair)


def covering_rows_where(
    axes: Mapping[Axis, Sequence[Value]], keeps: Callable[[dict[Axis, Value]], bool]
) -> list[dict[Axis, Value]]:
    """Rows that `keeps` allows, for a product too large to list.

    A pair that the plain covering loses to `keeps` is tried in seeded random rows, so one that
    only a very rare row allows can be missed.
    """
    indices = {axis: range(len(values)) for axis, values in axes.items()}
    dice = random.Random(0)

    def filled(row: dict[Axis, int]) -> dict[Axis, Value]:
        return {axis: axes[axis][index] for axis, index in row.items()}

    def pairs(row: dict[Axis, int]) -> Iterable[tuple[tuple[Axis, int], ...]]:
        return itertools.combinations_with_replacement(row.items(), 2)

    def guess(near: dict[Axis, int]) -> dict[Axis, int]:
        """A few changes to a row that is allowed are more likely to be than a new row is."""
        share = dice.random()
        return {a: dice.choice(indices[a]) if dice.random() < share else near[a] for a in near}

    plain = covering_rows(indices)
    rows = [row for row in plain if keeps(filled(row))]
    covered = {pair for row in rows for pair in pairs(row)}
    for pair in dict.fromkeys(pair for row in plain for pair in pairs(row)):
        if pair not in covered:
            guesses = (guess(dice.choice(rows or plain)) | dict(pair) for _ in range(_GUESSES))
            if found := next((row for row in guesses if keeps(filled(row))), None):
                rows.append(found)
                covered.update(pairs(found))
    return [filled(rows[index]) for index in covering_subset(rows)]
