"""Lower limits on sums of products of sizes, such as `H * W - (y * W + x)`.

The sum is divided by the size that most of its products share: `Q * W + R`. Sizes are not negative,
so it is at least `least(Q) * W + R`, and both of those have one factor less. What is left at the
end is quasi-affine.
"""

from collections import Counter
from collections.abc import Callable
from math import gcd

from cltools.bounds.nodes import Leaf, Node, Term, factors, is_size, linear, low
from cltools.bounds.terms import Terms

_MOST_QUESTIONS = 400


class Factoring:
    """`least` gives a safe lower limit that takes each product as a value of its own."""

    def __init__(self, terms: Terms, least: Callable[[Term], int]) -> None:
        self._terms = terms
        self._affine_least = least
        self._known: dict[Term, int] = {}

    def holds(self, term: Term, allowed: int) -> bool:
        return self._least(self._terms.subtract(allowed, term)) >= 0

    def _least(self, term: Term) -> int:
        constant, parts = linear(term)
        if not parts:
            return constant
        scale = gcd(*parts.values())
        unit = self._terms.sum(0, ((node, c // scale) for node, c in parts.items()))
        if unit not in self._known:
            self._known[unit] = low(unit)
            if len(self._known) <= _MOST_QUESTIONS:
                self._known[unit] = self._factored(unit)
        return constant + scale * self._known[unit]

    def _factored(self, term: Term) -> int:
        terms, parts = self._terms, linear(term)[1]
        opened = terms.sum(0, ((self._unwrapped(node), c) for node, c in parts.items()))
        if opened != term:
            return self._least(opened)
        best = self._affine_least(term)
        shared = Counter(
            factor
            for node in parts
            for factor in dict.fromkeys(factors(node))
            if factor is not node and is_size(factor) and factor.low >= 0
        )
        if shared:
            [(size, _)] = shared.most_common(1)
            held = {node: c for node, c in parts.items() if size in factors(node)}
            quotient = terms.sum(0, ((self._without(node, size), c) for node, c in held.items()))
            rest = terms.subtract(term, terms.sum(0, held.items()))
            return max(best, self._least(terms.add(rest, size, self._least(quotient))))
        for node, c in parts.items():
            if isinstance(node, Leaf) and node.function == "/" and c == -1:
                # If `rest * divisor > dividend`, the quotient is less than `rest`.
                (dividend, divisor), rest = node.operands, terms.add(term, node)
                if self._least(terms.subtract(terms.multiply(rest, divisor), dividend)) > 0:
                    best = max(best, 1)
        return best

    def _without(self, product: Node, size: Node) -> Term:
        others: list[Term] = [*factors(product)]
        others.remove(size)
        return self._terms.product(others)

    def _unwrapped(self, node: Node) -> Term:
        """The value inside a wrap, if the guards keep it from wrapping."""
        if node.op != "wrap":
            return node
        inner: Term = node.operands[0]
        fits = self._least(inner) >= node.low and self.holds(inner, node.high)
        return inner if fits else node
