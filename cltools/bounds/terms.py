"""The expression form: integers as functions of work-item ids and loop counters.

A term is a Python int or a `Node`. Arithmetic is over all the integers, and C's wraparound is a
node of its own. A condition is a term that is 0 or 1. Every node carries an interval that holds all
its values, which settles most accesses and removes most wraps before any solver sees them. Equal
nodes are one object, so comparing them is cheap and sums cancel.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from itertools import count
from typing import Any, Literal

from cltools.language import integers

# What a leaf stands for:
#   index    a work-item id or a loop counter, which takes every value that the guards allow
#   input    buffer contents that the host is free to choose
#   unknown  a definite value that is not tracked, so that it may prove but never convict
Role = Literal["index", "input", "unknown"]


class TooHard(Exception):
    """A solver ran past its budget."""


class Node:
    __slots__ = ("high", "leaves", "low", "newest", "op", "operands", "serial")

    def __init__(
        self, op: str, operands: tuple[Any, ...], low: int, high: int, serial: int
    ) -> None:
        self.op = op
        self.operands = operands
        self.low = low
        self.high = high
        self.serial = serial
        self.leaves: frozenset[Leaf] = frozenset()
        # The serial of the latest free leaf that this depends on: anything that was fixed before
        # a loop began is older than that loop's own leaves.
        self.newest = 0


class Leaf(Node):
    """A value that the solver knows only by its interval."""

    __slots__ = ("name", "role")
    name: str
    role: Role


Term = int | Node


def low(term: Term) -> int:
    return term if isinstance(term, int) else term.low


def high(term: Term) -> int:
    return term if isinstance(term, int) else term.high


def leaves(term: Term) -> frozenset[Leaf]:
    return frozenset() if isinstance(term, int) else term.leaves


def newest(term: Term) -> int:
    return 0 if isinstance(term, int) else term.newest


def is_exact(term: Term) -> bool:
    return all(leaf.role == "index" for leaf in leaves(term))


def needs_input(term: Term) -> bool:
    return any(leaf.role == "input" for leaf in leaves(term))


def linear(term: Term) -> tuple[int, dict[Node, int]]:
    """The constant, and each other part with its coefficient."""
    if isinstance(term, int):
        return term, {}
    return (term.operands[0], dict(term.operands[1])) if term.op == "sum" else (0, {term: 1})


def conjuncts(condition: Term) -> Iterator[Term]:
    if isinstance(condition, Node) and condition.op == "and":
        yield from condition.operands
    elif condition != 1:
        yield condition


class Terms:
    """Makes terms, simplified. Those of two instances must not be mixed."""

    def __init__(self) -> None:
        self._nodes: dict[Hashable, Node] = {}
        self._serials = count(1)

    def now(self) -> int:
        """A serial later than every leaf made so far."""
        return next(self._serials)

    def leaf(self, role: Role, name: str, least: int, most: int) -> Term:
        """A new leaf. For an unknown, `name` completes "it depends on"."""
        if least == most:
            return least
        leaf = Leaf("leaf", (), least, most, self.now())
        leaf.role, leaf.name, leaf.leaves, leaf.newest = role, name, frozenset([leaf]), leaf.serial
        return leaf

    def applied(self, role: Role, name: str, key: tuple[Any, ...], least: int, most: int) -> Term:
        """A leaf for a function that the solver cannot express. Equal keys give the same leaf."""
        known = self._nodes.get((name, key, least, most))
        leaf = known or self.leaf(role, name, least, most)
        if not known and isinstance(leaf, Node):
            leaf.operands = key
            leaf.newest = max((part.newest for part in key if isinstance(part, Node)), default=0)
            self._nodes[name, key, least, most] = leaf
        return leaf

    def _node(
        self, op: str, operands: tuple[Any, ...], least: int, most: int, parts: Iterable[Term] = ()
    ) -> Term:
        if least == most:
            return least
        node = self._nodes.get((op, operands))
        if node is None:
            node = self._nodes[op, operands] = Node(op, operands, least, most, self.now())
            inner = [part for part in parts or operands if isinstance(part, Node)]
            node.leaves = frozenset().union(*(part.leaves for part in inner))
            node.newest = max(part.newest for part in inner)
        return node

    def sum(self, constant: int, parts: Iterable[tuple[Term, int]]) -> Term:
        total: dict[Node, int] = {}
        for term, factor in parts:
            offset, coefficients = linear(term)
            constant += offset * factor
            for node, coefficient in coefficients.items():
                total[node] = total.get(node, 0) + coefficient * factor
        kept = sorted((pair for pair in total.items() if pair[1]), key=lambda pair: pair[0].serial)
        if len(kept) == 1 and kept[0][1] == 1 and not constant:
            return kept[0][0]
        least = constant + sum(c * (node.low if c > 0 else node.high) for node, c in kept)
        most = constant + sum(c * (node.high if c > 0 else node.low) for node, c in kept)
        return self._node("sum", (constant, tuple(kept)), least, most, total.keys() & dict(kept))

    def add(self, left: Term, right: Term, factor: int = 1) -> Term:
        """`left + factor * right`."""
        if isinstance(left, int) and isinstance(right, int):
            return left + factor * right
        return left if right == 0 else self.sum(0, [(left, 1), (right, factor)])

    def subtract(self, left: Term, right: Term) -> Term:
        return self.add(left, right, -1)

    def multiply(self, left: Term, right: Term) -> Term:
        for one, other in ((left, right), (right, left)):
            if isinstance(one, int):
                return self.add(0, other, one)
        for one, other in ((left, right), (right, left)):
            if high(one) - low(one) == 1:
                larger, smaller = (self.add(0, other, end) for end in (high(one), low(one)))
                return self.select(self.at_least(one, high(one)), larger, smaller)
        corners = [a * b for a in (low(left), high(left)) for b in (low(right), high(right))]
        reason = "a product of two values that both vary"
        return self.applied("unknown", reason, (left, right), min(corners), max(corners))

    def floor_divide(self, term: Term, divisor: int) -> Term:
        constant, coefficients = linear(term)
        if all(coefficient % divisor == 0 for coefficient in coefficients.values()):
            return self.sum(
                constant // divisor, ((n, c // divisor) for n, c in coefficients.items())
            )
        return self._node(
            "div", (term, divisor), low(term) // divisor, high(term) // divisor, [term]
        )

    def modulo(self, term: Term, modulus: int) -> Term:
        constant, coefficients = linear(term)
        term = self.sum(constant, ((n, c) for n, c in coefficients.items() if c % modulus))
        if (period := low(term) // modulus) == high(term) // modulus:
            return self.add(term, -period * modulus)
        return self._node("mod", (term, modulus), 0, modulus - 1, [term])

    def unwrapped(self, term: Term, bits: int, since: int = 0) -> Term:
        """`term` without the wraps that make no difference modulo 2**bits, and are not older."""
        constant, coefficients = linear(term)
        idle = {
            node: self.unwrapped(node.operands[0], bits, since)
            for node in coefficients
            if node.op == "wrap" and node.operands[1] >= bits and node.newest >= since
        }
        return (
            self.sum(constant, ((idle.get(n, n), c) for n, c in coefficients.items()))
            if idle
            else term
        )

    def wrap(self, term: Term, bits: int, signed: bool) -> Term:
        if isinstance(term, int):
            return integers.wrap(term, bits, signed)
        least = -(1 << bits - 1) if signed else 0
        most = least + (1 << bits) - 1
        if least <= term.low and term.high <= most:
            return term
        term = self.unwrapped(term, bits)
        if (period := (low(term) - least) >> bits) == (high(term) - least) >> bits:
            return self.add(term, -period << bits)
        return self._node("wrap", (term, bits, least), least, most, [term])

    def minimum(self, left: Term, right: Term) -> Term:
        gap = self.subtract(left, right)
        if high(gap) <= 0 or low(gap) >= 0:
            return left if high(gap) <= 0 else right
        least, most = min(low(left), low(right)), min(high(left), high(right))
        return self._node("min", (left, right), least, most)

    def maximum(self, left: Term, right: Term) -> Term:
        return self.subtract(0, self.minimum(self.subtract(0, left), self.subtract(0, right)))

    def select(self, condition: Term, then: Term, otherwise: Term) -> Term:
        if isinstance(condition, int) or then == otherwise:
            return then if condition else otherwise
        if isinstance(gap := self.subtract(then, otherwise), int):
            return self.add(otherwise, condition, gap)
        least, most = min(low(then), low(otherwise)), max(high(then), high(otherwise))
        return self._node("select", (condition, then, otherwise), least, most)

    def at_least(self, left: Term, right: Term) -> Term:
        gap = self.subtract(left, right)
        if low(gap) >= 0 or high(gap) < 0:
            return int(low(gap) >= 0)
        constant, coefficients = linear(gap)
        if len(coefficients) == 1:
            [(node, coefficient)] = coefficients.items()
            if (node.low, node.high) == (0, 1) and node.op in ("nonnegative", "zero", "and", "not"):
                return node if constant + coefficient >= 0 else self.negate(node)
        return self._node("nonnegative", (gap,), 0, 1)

    def equal(self, left: Term, right: Term) -> Term:
        gap = self.subtract(left, right)
        if low(gap) >= 0:
            return self.at_least(0, gap)
        return self.at_least(gap, 0) if high(gap) <= 0 else self._node("zero", (gap,), 0, 1)

    def nonzero(self, term: Term) -> Term:
        return self.negate(self.equal(term, 0))

    def negate(self, condition: Term) -> Term:
        if isinstance(condition, int):
            return int(not condition)
        if condition.op == "not":
            inner: Term = condition.operands[0]
            return inner
        if condition.op == "nonnegative":
            return self.at_least(-1, condition.operands[0])
        return self._node("not", (condition,), 0, 1)

    def all(self, conditions: Iterable[Term]) -> Term:
        parts = {part for condition in conditions for part in conjuncts(condition)}
        nodes = sorted((part for part in parts if isinstance(part, Node)), key=lambda n: n.serial)
        if 0 in parts or any(self.negate(node) in parts for node in nodes):
            return 0
        if len(nodes) < 2:
            return nodes[0] if nodes else 1
        return self._node("and", tuple(nodes), 0, 1)

    def any(self, conditions: Iterable[Term]) -> Term:
        return self.negate(self.all(map(self.negate, conditions)))
