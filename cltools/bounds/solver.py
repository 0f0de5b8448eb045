"""Exact extremes of a term under conditions, from isl. Cost does not depend on the launch size."""

from collections.abc import Iterable, Sequence
from functools import reduce

import islpy as isl

from cltools.bounds.terms import Leaf, Node, Term, TooHard, leaves

MOST_OPERATIONS = 300_000
# After this many queries have run out of operations, the rest of a launch is not attempted.
MOST_FAILURES = 8


class Solver:
    def __init__(self) -> None:
        self._context = isl.Context()
        self._context.set_max_operations(MOST_OPERATIONS)
        self._spaces: dict[frozenset[Leaf], _Space] = {}
        self._extremes: dict[tuple[Term, tuple[Term, ...]], tuple[int, int] | None] = {}
        self._too_hard: set[tuple[Term, tuple[Term, ...]]] = set()

    def extremes(self, term: Term, conditions: tuple[Term, ...]) -> tuple[int, int] | None:
        """The least and greatest value, or None if the conditions never hold together."""
        key = term, conditions
        if key not in self._extremes and key not in self._too_hard:
            if len(self._too_hard) >= MOST_FAILURES:
                raise TooHard
            try:
                space = self._space([term, *conditions])
                values = space.value(term).intersect_domain(space.where(conditions))
                is_empty = values.domain().is_empty()
                ends = (
                    None if is_empty else (_integer(values.min_val()), _integer(values.max_val()))
                )
                self._extremes[key] = ends
            except (isl.Error, RecursionError):
                self._too_hard.add(key)
        if key in self._too_hard:
            raise TooHard
        return self._extremes[key]

    def example(self, conditions: tuple[Term, ...], wanted: Sequence[Term]) -> list[int]:
        """The values of `wanted` at one point where the conditions hold."""
        try:
            space = self._space([*conditions, *wanted])
            point = space.where(conditions).lexmin().sample_point()
            return [_integer(space.value(term).eval(point)) for term in wanted]
        except (isl.Error, RecursionError):
            raise TooHard from None

    def _space(self, terms: Iterable[Term]) -> "_Space":
        self._context.reset_operations()
        used = frozenset().union(*map(leaves, terms))
        if used not in self._spaces:
            self._spaces[used] = _Space(self._context, used)
        return self._spaces[used]


def _integer(value: isl.Val) -> int:
    if not value.is_int():
        raise isl.Error("no value")
    return int(value.to_str())


class _Space:
    """Terms as piecewise quasi-affine functions, with one dimension per leaf."""

    def __init__(self, context: isl.Context, used: frozenset[Leaf]) -> None:
        self._context = context
        ordered = sorted(used, key=lambda leaf: leaf.serial)
        names = ", ".join(f"x{n}" for n in range(len(ordered)))
        ranges = " and ".join(
            f"{leaf.low} <= x{n} <= {leaf.high}" for n, leaf in enumerate(ordered)
        )
        self._box = isl.Set(f"{{ [{names}] : {ranges} }}", context)
        self._local = isl.LocalSpace.from_space(self._box.get_space())
        self._values: dict[Node, isl.PwAff] = {
            leaf: isl.PwAff.var_on_domain(self._local, isl.dim_type.set, n)
            for n, leaf in enumerate(ordered)
        }
        self._sets: dict[Node, isl.Set] = {}

    def where(self, conditions: Iterable[Term]) -> isl.Set:
        return reduce(lambda found, each: found.intersect(self._holds(each)), conditions, self._box)

    def value(self, term: Term) -> isl.PwAff:
        if isinstance(term, int):
            return isl.PwAff.from_aff(isl.Aff.val_on_domain(self._local, self._number(term)))
        if term not in self._values:
            self._values[term] = self._translate(term)
        return self._values[term]

    def _number(self, number: int) -> isl.Val:
        return isl.Val(str(number), self._context)

    def _translate(self, node: Node) -> isl.PwAff:
        match node.op, node.operands:
            case "sum", (constant, parts):
                scaled = (self.value(part).scale_val(self._number(c)) for part, c in parts)
                return reduce(isl.PwAff.add, scaled, self.value(constant))
            case "div", (term, divisor):
                return self.value(term).scale_down_val(self._number(divisor)).floor()
            case "mod", (term, modulus):
                return self.value(term).mod_val(self._number(modulus))
            case "wrap", (term, bits, least):
                raised = self.value(term).sub(self.value(least))
                return raised.mod_val(self._number(1 << bits)).add(self.value(least))
            case "min", (left, right):
                return self.value(left).min(self.value(right)).intersect_domain(self._box)
            case "select", (condition, then, otherwise):
                return self._either(condition, then, otherwise)
        return self._either(node, 1, 0)

    def _either(self, condition: Node, then: Term, otherwise: Term) -> isl.PwAff:
        holds = self._holds(condition)
        first = self.value(then).intersect_domain(holds)
        second = self.value(otherwise).intersect_domain(self._box.subtract(holds))
        return first.union_add(second)

    def _holds(self, condition: Term) -> isl.Set:
        if isinstance(condition, int):
            return self._box if condition else isl.Set.empty(self._box.get_space())
        if condition not in self._sets:
            first = condition.operands[0]
            match condition.op:
                case "nonnegative":
                    found = self.value(first).nonneg_set()
                case "zero":
                    found = self.value(first).zero_set()
                case "not":
                    found = self._box.subtract(self._holds(first))
                case _:
                    found = self.where(condition.operands)
            self._sets[condition] = found.intersect(self._box)
        return self._sets[condition]
