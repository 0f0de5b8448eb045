"""Read coordinates out of an offset, by comparing it with the same offset under larger strides.

Each stride has grown by a number of its own, so the growth of a coefficient spells out how many of
each stride it holds. The coordinates are made of the first offset's own parts, and what is left
over is the position in the row. They therefore always add up to the real offset: the second offset
only says which way of adding up the kernel meant.
"""

from collections.abc import Hashable, Sequence

from cltools.bounds.terms.factory import Terms
from cltools.bounds.terms.nodes import Leaf, Node, Term, factors, linear, low
from cltools.language.integers import wrap

Parts = dict[Node, int]


class Mismatch(Exception):
    """The two offsets differ by more than their strides."""


class Shapes:
    """Numbers terms by their structure, since each evaluation makes leaves of its own."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._shapes: dict[Node, int] = {}

    def of(self, node: Node) -> int:
        if node not in self._shapes:
            key: Hashable
            if node.op == "sum":
                key = node.operands[0], *sorted((self.of(n), c) for n, c in node.operands[1])
            else:
                inner = [(self.of(x),) if isinstance(x, Node) else x for x in node.operands]
                is_unordered = node.op == "and" or factors(node) != (node,)
                name = (node.name, node.function) if isinstance(node, Leaf) else node.op
                key = name, node.low, node.high, *(sorted(inner) if is_unordered else inner)
            self._shapes[node] = self._numbers.setdefault(key, len(self._numbers))
        return self._shapes[node]


class Reader:
    """`strides` and their `growth` are in bytes, from the smallest."""

    def __init__(
        self, terms: Terms, shapes: Shapes, strides: Sequence[Term], growth: Sequence[int]
    ) -> None:
        self._terms = terms
        self._shapes = shapes
        self._strides = strides
        self._growth = growth
        self._read: dict[tuple[Term, Term, int], list[Term]] = {}

    def coordinates(self, real: Term, probed: Term, scale: int = 1) -> list[Term]:
        """The bytes that no stride accounts for, and then how many of each stride there are."""
        if (real, probed, scale) not in self._read:
            self._read[real, probed, scale] = self._coordinates(real, probed, scale)
        return self._read[real, probed, scale]

    def _coordinates(self, real: Term, probed: Term, scale: int) -> list[Term]:
        terms = self._terms
        growths, ours, theirs = self._matched(real, probed)
        counts = [
            terms.sum(0, zip(growths, column, strict=True))
            for column in zip(*(self._digits(n * scale) for n in growths.values()), strict=True)
        ]
        taken = (terms.multiply(*pair) for pair in zip(counts, self._strides, strict=True))
        result = [terms.sum(0, [(real, scale), *((each, -1) for each in taken)]), *counts]
        if len(ours) != len(theirs):
            raise Mismatch
        for (one, c), (other, d) in zip(ours.items(), theirs.items(), strict=True):
            if c != d or one.op != other.op:
                raise Mismatch
            inner = self._chosen(one, other, c * scale)
            inner[0] = terms.add(inner[0], one, -c * scale)
            result = [terms.add(*pair) for pair in zip(result, inner, strict=True)]
        return [terms.plain(each) for each in result]

    def _matched(self, real: Term, probed: Term) -> tuple[dict[Term, int], Parts, Parts]:
        """How the coefficient of 1 and of each common part grows; and the other parts."""
        while True:
            (first, ours), (second, theirs) = linear(real), linear(probed)
            growths: dict[Term, int] = {1: second - first}
            for node in [*ours]:
                if (twin := self._twin(node, theirs)) and node.op != "lost":
                    growths[node] = theirs.pop(twin) - ours.pop(node)
            if not any(node.op in ("wrap", "lost") for node in (*ours, *theirs)):
                break
            real, probed = self._opened(real, ours), self._opened(probed, theirs)
        # Where a stride is itself a term, a coordinate is alone only in the probed offset.
        known = {factor: 0 for node in linear(real)[1] for factor in factors(node)}
        for node in [*theirs]:
            twins = [self._twin(factor, known) for factor in factors(node)]
            if all(twins):
                same = self._terms.product(filter(None, twins))
                growths[same] = growths.get(same, 0) + theirs.pop(node)
        # Or only in the real one, if its growth happens to cancel it.
        known = {factor: 0 for node in linear(probed)[1] for factor in factors(node)}
        for node in [*ours]:
            if all(self._twin(factor, known) for factor in factors(node)):
                growths[node] = growths.get(node, 0) - ours.pop(node)
        return growths, ours, theirs

    def _twin(self, node: Node, among: Parts) -> Node | None:
        shape = self._shapes.of(node)
        return (
            node if node in among else next((n for n in among if self._shapes.of(n) == shape), None)
        )

    def _opened(self, term: Term, unmatched: Parts) -> Term:
        """A wrap that depends on the strides is read as if it had not happened."""
        wraps = [(n, c) for n, c in unmatched.items() if n.op in ("wrap", "lost")]
        changes = (pair for n, c in wraps for pair in ((n, -c), (n.operands[0], c)))
        return self._terms.sum(0, [(term, 1), *changes])

    def _chosen(self, real: Node, probed: Node, scale: int) -> list[Term]:
        """For a choice between two offsets: the coordinates of the one that is chosen."""
        if real.op not in ("select", "min"):
            raise Mismatch
        arms = real.operands[-2:]
        condition = real.operands[0] if real.op == "select" else self._terms.at_least(*arms[::-1])
        then, otherwise = (
            self.coordinates(*pair, scale) for pair in zip(arms, probed.operands[-2:], strict=True)
        )
        for rest, *counts in (then, otherwise):
            # A bare number of rows, such as a limit that the host works out from the layout.
            if isinstance(rest, int) and not any(counts) and abs(rest) >= low(self._strides[0]):
                raise Mismatch
        return [self._terms.select(condition, *pair) for pair in zip(then, otherwise, strict=True)]

    def _digits(self, growth: int) -> list[int]:
        # A host passes a negative offset as a large `uint`, and no real growth is that large.
        rest, digits = wrap(growth, 32, signed=True), []
        for unit in reversed(self._growth):
            digits.append((rest + unit // 2) // unit)
            rest -= digits[-1] * unit
        if rest:
            raise Mismatch
        return digits[::-1]
