import itertools
import random

import pytest

from cltools.spec.rows.pairwise import covering_rows, covering_rows_where, covering_subset


def pairs(rows):
    return {p for row in rows for p in itertools.combinations_with_replacement(row.items(), 2)}


def product(axes):
    return [dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values())]


@pytest.mark.parametrize("seed", range(30))
def test_every_pair_meets(seed):
    dice = random.Random(seed)
    axes = {name: range(dice.randint(1, 4)) for name in "abcde"[: dice.randint(0, 5)]}
    rows = covering_rows(axes)
    assert pairs(rows) == pairs(product(axes))
    assert rows[0] == dict.fromkeys(axes, 0)
    kept = [row for row in product(axes) if dice.random() < 0.7]
    assert pairs(kept[index] for index in covering_subset(kept)) == pairs(kept)


def test_the_rows_are_few():
    assert len(covering_rows(dict.fromkeys(range(40), "ab"))) <= 16
    assert len(covering_subset(product(dict.fromkeys("abcdef", range(4))))) <= 32


def test_a_row_with_no_axes_is_kept_once():
    assert covering_subset([{}, {}]) == [0]


def test_a_product_too_large_to_list_is_covered_within_its_condition():
    def keeps(row):
        return row["a"] <= row["b"] and row["c"] != row["d"]

    rows = covering_rows_where(dict.fromkeys("abcdefghijkl", range(5)), keeps)
    assert all(map(keeps, rows))
    assert len(rows) < 100
    assert pairs(rows) >= pairs(filter(keeps, product(dict.fromkeys("abcdl", range(5)))))
