"""Few rows in which every two values of different axes meet, since most faults need at most two.

Both functions are greedy and deterministic. Neither promises the fewest rows.
"""

import heapq
import itertools
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

Axis = TypeVar("Axis", bound=Hashable)
Value = TypeVar("Value")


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
