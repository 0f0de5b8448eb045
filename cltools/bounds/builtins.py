"""Built-in functions: those that touch memory, and the integer ones that addresses are made of."""

import re
from collections.abc import Callable

from cltools.bounds.arithmetic import clamped, limits, narrowed
from cltools.bounds.machine import Kind, Machine
from cltools.bounds.state import NOWHERE, NULL, Address, Atom, Untracked, Value, choose, unknown
from cltools.bounds.terms import Term, Terms, high, low
from cltools.bounds.work_items import DIMENSIONS, work_item_functions
from cltools.semantics import overloads, typed
from cltools.semantics.types import (
    Opaque,
    Pointer,
    Scalar,
    Type,
    Vector,
    element_of,
    is_integer,
    lanes_of,
)
from cltools.spec.launch import Launch


def _absolute(terms: Terms, value: Term) -> Term:
    return terms.maximum(value, terms.subtract(0, value))


# Exact over all the integers. The result then saturates if the name says so, and else wraps.
_INTEGER_FUNCTIONS: dict[str, Callable[..., Term]] = {
    "min": Terms.minimum,
    "max": Terms.maximum,
    "clamp": clamped,
    "abs": _absolute,
    "abs_diff": lambda terms, a, b: _absolute(terms, terms.subtract(a, b)),
    "add_sat": Terms.add,
    "sub_sat": Terms.subtract,
    "hadd": lambda terms, a, b: terms.floor_divide(terms.add(a, b), 2),
    "rhadd": lambda terms, a, b: terms.floor_divide(terms.sum(1, [(a, 1), (b, 1)]), 2),
    "mul24": Terms.multiply,
    "mad24": lambda terms, a, b, c: terms.add(terms.multiply(a, b), c),
    "mad_sat": lambda terms, a, b, c: terms.add(terms.multiply(a, b), c),
    "__builtin_expect": lambda terms, value, _likely: value,
}
# They take pointers, but read or write nothing that a launch could get wrong.
_HARMLESS = ("printf", "prefetch", "wait_group_events")


def lanes(value: Value) -> list[Atom]:
    assert not isinstance(value, dict)
    return value if isinstance(value, list) else [value]  # type: ignore[list-item]


def from_lanes(atoms: list[Atom], type: Type) -> Value:
    return atoms if isinstance(type, Vector) else atoms[0]


class Builtins(Machine):
    def __init__(self, launch: Launch) -> None:
        super().__init__()
        self.work_items = work_item_functions(self.terms, launch)

    def convert_atom(self, value: Atom, target: Type, saturate: bool = False) -> Atom:
        if isinstance(target, Pointer):
            return value if isinstance(value, Address) else NULL if value == 0 else NOWHERE
        if not is_integer(target):
            return value if isinstance(value, Untracked) else Untracked.OTHER
        if isinstance(value, Term):
            if saturate:
                return clamped(self.terms, value, *limits(target))
            return narrowed(self.terms, value, target)
        if isinstance(value, Address):
            if target.kind == "bool" and value.region is not None:
                return int(value != NULL)
            return unknown(self.terms, target, "an address used as a number")
        if target.kind == "bool":
            return self.float_test(is_free=value is Untracked.INPUT)
        return unknown(self.terms, target, "floating-point arithmetic")

    def float_test(self, is_free: bool) -> Term:
        outcome = self.terms.leaf("input" if is_free else "unknown", "a comparison of floats", 0, 1)
        return self.terms.nonzero(outcome)

    def lane_test(self, value: Atom, type: Type) -> Term:
        """Whether `select` takes its second operand: a vector's lanes go by their top bit."""
        assert isinstance(value, Term)
        if not isinstance(type, Vector):
            return self.terms.nonzero(value)
        return self.terms.at_least(-1, self.terms.wrap(value, type.element.bits, signed=True))

    def builtin(self, node: typed.BuiltinCall, values: list[Value]) -> Value:
        name = node.name
        if name in self.work_items:
            return self._work_item(node, values)
        if match := overloads.VECTOR_ACCESS.fullmatch(name):
            return self._vector_access(node, match, values)
        if any(isinstance(argument.type, Pointer | Opaque) for argument in node.arguments):
            self.pass_pointers(node.at, name, node.arguments, values)
        elif isinstance(node.type, Scalar | Vector) and values:
            result = self._computed(node, element_of(node.type), [lanes(value) for value in values])
            if result is not None:
                return from_lanes(result, node.type)
        return self.unknown_value(node.type, f"the result of {name}")

    def unknown_value(self, type: Type, reason: str) -> Value:
        if isinstance(type, Vector):
            return [unknown(self.terms, type.element, reason) for _ in range(type.lanes)]
        return (
            unknown(self.terms, type, reason) if isinstance(type, Scalar | Pointer | Opaque) else {}
        )

    def pass_pointers(
        self, at: int, name: str, arguments: tuple[typed.Expression, ...], values: list[Value]
    ) -> None:
        if name in _HARMLESS or name.startswith("get_image_"):
            return
        for argument, value in zip(arguments, values, strict=True):
            if isinstance(argument.type, Pointer) and isinstance(value, Address):
                doubt = "" if overloads.touches_one_element(name) else f"{name} is not modelled"
                kind: Kind = "read" if "_read" in name or "_load" in name else "write"
                self.record(at, kind, value, argument.type.target.size, doubt)
                self.forget(value.region)
            elif isinstance(argument.type, Opaque) and argument.type.name.startswith("image"):
                self.record(at, "read", NOWHERE, 0, "image coordinates are not checked")

    def _work_item(self, node: typed.BuiltinCall, values: list[Value]) -> Value:
        dimension = values[0] if values else 0
        assert isinstance(dimension, Term)
        if high(dimension) >= DIMENSIONS:
            return self.unknown_value(node.type, f"a dimension beyond the third in {node.name}")
        by_dimension = self.work_items[node.name]
        result = by_dimension[high(dimension)]
        for n in range(low(dimension), high(dimension)):
            result = self.terms.select(self.terms.equal(dimension, n), by_dimension[n], result)
        return result

    def _vector_access(
        self, node: typed.BuiltinCall, form: re.Match[str], values: list[Value]
    ) -> Value:
        *data, index, start = values
        pointer = node.arguments[-1].type
        assert (
            isinstance(pointer, Pointer) and isinstance(start, Address) and isinstance(index, Term)
        )
        element, count = pointer.target, int(form["lanes"] or 1)
        stride = element.size * (4 if form["aligned"] and count == 3 else count)
        address = self.moved(start, self.terms.multiply(index, stride))
        self.record(node.at, "write" if data else "read", address, count * element.size)
        places = [self.moved(address, n * element.size) for n in range(count)]
        if not data:
            return from_lanes([self.load_atom(place, element) for place in places], node.type)
        for place, lane in zip(places, lanes(data[0]), strict=True):
            self.store(place, element, lane)
        return Untracked.OTHER

    def _computed(
        self, node: typed.BuiltinCall, result: Scalar, operands: list[list[Atom]]
    ) -> list[Atom] | None:
        name, last = node.name, node.arguments[-1].type
        if name == "select":
            return [
                choose(self.terms, self.lane_test(test, last), then, otherwise)
                for otherwise, then, test in zip(*operands, strict=True)
            ]
        if name in ("any", "all") and isinstance(last, Scalar | Vector):
            tests = [self.lane_test(lane, Vector(element_of(last), 2)) for lane in operands[0]]
            return [self.terms.any(tests) if name == "any" else self.terms.all(tests)]
        if match := overloads.CONVERT.fullmatch(name):
            return [
                self.convert_atom(lane, result, bool(match["saturate"])) for lane in operands[0]
            ]
        flat = [lane for operand in operands for lane in operand]
        if not is_integer(result):
            return [Untracked.OTHER] * lanes_of(node.type)
        if not all(isinstance(lane, Term) for lane in flat):
            return None
        if overloads.REINTERPRET.fullmatch(name) and lanes_of(last) == lanes_of(node.type):
            return [self.convert_atom(lane, result) for lane in operands[0]]
        if name in _INTEGER_FUNCTIONS:
            return [self._integer(name, result, *row) for row in zip(*operands, strict=True)]
        return None

    def _integer(self, name: str, type: Scalar, *operands: Term) -> Atom:
        terms = self.terms
        exact = _INTEGER_FUNCTIONS[name](terms, *operands)
        result = self.convert_atom(exact, type, saturate=name.endswith("_sat"))
        # Outside these conditions the specification leaves the result to the device.
        if name.endswith("24"):
            defined = terms.all(
                terms.equal(n, terms.wrap(n, 24, type.signed)) for n in operands[:2]
            )
        else:
            defined = terms.at_least(operands[2], operands[1]) if name == "clamp" else 1
        if defined == 1:
            return result
        return choose(terms, defined, result, unknown(terms, type, f"{name} outside its domain"))
