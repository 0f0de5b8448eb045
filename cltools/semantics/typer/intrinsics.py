"""Operators that look at types: `sizeof`, `_Generic`, `__builtin_astype` and their kin."""

from abc import ABC

from cltools.grammar import tree
from cltools.semantics import typed, types
from cltools.semantics.environment.predeclared import FUNCTION_NAMES
from cltools.semantics.operations.conversions import Mismatch
from cltools.semantics.operations.special_calls import reinterpreted
from cltools.semantics.typed import BuiltinCall, Constant, Expression, Invalid
from cltools.semantics.typer.calls import Calls
from cltools.semantics.types import (
    CHAR,
    ERROR,
    INT,
    ULONG,
    VOID,
    Array,
    Pointer,
    Qualified,
    Record,
    Scalar,
    Type,
    Vector,
)

_TEXT = Pointer(CHAR, "constant")


class Intrinsics(Calls, ABC):
    def measure(self, node: tree.Measure) -> Expression:
        declared = self.type_of(node.operand)
        type = declared.type
        if type is ERROR:
            return Invalid(node.at, ERROR)
        if node.operator == "vec_step":
            if not isinstance(type, Scalar | Vector) and type is not VOID:
                raise Mismatch(f"vec_step takes a scalar or a vector, not a `{type}`")
            number = type.size // type.element.size if isinstance(type, Vector) else 1
        elif not types.is_complete(type):
            raise Mismatch(f"`{type}` has no known size")
        elif node.operator == "sizeof":
            number = type.size
            if type == _TEXT and _is_function_name(node.operand):
                self.scopes.doubt(node.at, "the size of a function's name is not computed")
        else:
            number = declared.alignment
            if not isinstance(node.operand, tree.TypeName):
                self.scopes.doubt(node.at, "the alignment of an expression is not followed")
        return Constant(node.at, ULONG, number)

    def selection(self, node: tree.Selection) -> Expression:
        given = self.value(node.value).type
        fitting, otherwise = [], []
        for name, choice in node.choices:
            value = self.expression(choice)
            if name is None:
                otherwise.append(value)
            elif self._is_same(node.at, wanted := self.type_name(name), given) and not (
                wanted.const or wanted.volatile
            ):
                fitting.append(value)
        if given is ERROR:
            return Invalid(node.at, ERROR)
        if not fitting + otherwise:
            raise Mismatch(f"this _Generic has no choice for `{given}`")
        return (fitting + otherwise)[0]

    def intrinsic(self, node: tree.Intrinsic) -> Expression:
        at, name = node.at, node.name
        match name.removeprefix("__builtin_"), node.operands:
            case "_Static_assert", (test, *message):
                if self.constant(test, "a static assertion") == 0:
                    strings = (each for each in message if isinstance(each, tree.String))
                    texts = (part for each in strings for part in each.parts)
                    raise Mismatch(f"this static assertion fails: {' '.join(texts) or 'it is 0'}")
                return typed.Convert(at, VOID, Constant(at, INT, 0))
            case "types_compatible_p", (first, second):
                is_same = self._is_same(at, self.type_of(first), self.type_of(second).type)
                return Constant(at, INT, int(is_same))
            case "choose_expr", (test, then, otherwise):
                known = self.constant(test, "the test of __builtin_choose_expr")
                choices = self.expression(otherwise), self.expression(then)
                return Invalid(at, ERROR) if known is None else choices[bool(known)]
            case "offsetof", (tree.TypeName() as whole, path):
                type, offset = self._part(self.type_of(whole).type, path)
                return Invalid(at, ERROR) if type is ERROR else Constant(at, ULONG, offset)
            case ("astype" | "convertvector") as verb, (operand, tree.TypeName() as wanted):
                return _retyped(at, verb, self.value(operand), self.type_of(wanted).type)
            case "shufflevector", (first, second, *lanes) if lanes:
                return self._shuffled(node, (self.value(first), self.value(second)), lanes)
        raise _refusal(node)

    def _is_same(self, at: int, declared: Qualified, other: Type) -> bool:
        """`char` and `signed char` are one type here, and an address drops `volatile`."""
        if declared.type is CHAR or isinstance(declared.type, Pointer):
            self.scopes.doubt(at, f"a test for the type `{declared.type}` is not followed")
        return types.compatible(declared.type, other)

    def _shuffled(
        self, node: tree.Intrinsic, sources: tuple[Expression, Expression], lanes: list[tree.Node]
    ) -> Expression:
        for lane in lanes:
            self.constant(lane, "a lane")
        first, second = (each.type for each in sources)
        if ERROR in (first, second):
            return Invalid(node.at, ERROR)
        if not isinstance(first, Vector) or first != second:
            raise _refusal(node)
        return BuiltinCall(node.at, types.with_lanes(first.element, len(lanes)), node.name, sources)

    def _part(self, whole: Type, path: tree.Node) -> tuple[Type, int]:
        """The type and the offset of what a path such as `a.b[2]` leads to."""
        outer, offset = whole, 0
        if isinstance(path, tree.Member | tree.Index):
            outer, offset = self._part(whole, path.base)
        match outer, path:
            case Record(), tree.Member(name=name) | tree.Name(text=name) if field := outer.field(
                name
            ):
                return field.type, offset + field.offset
            case Array(element), tree.Index(index=position):
                index = self.constant(position, "an index")
                return (ERROR, 0) if index is None else (element, offset + index * element.size)
        if outer is ERROR:
            return ERROR, 0
        raise Mismatch(f"this names no part of `{outer}`", path.at)


def _refusal(node: tree.Intrinsic) -> Mismatch:
    return Mismatch(f"{node.name} cannot take these operands")


def _is_function_name(node: tree.Node) -> bool:
    """`__func__` is an array to a compiler, and a pointer here."""
    return any(
        isinstance(each, tree.Name) and each.text in FUNCTION_NAMES for each in tree.walk(node)
    )


def _retyped(at: int, verb: str, value: Expression, target: Type) -> Expression:
    if ERROR in (value.type, target):
        return Invalid(at, ERROR)
    if verb == "astype":
        return BuiltinCall(at, reinterpreted(value.type, target), f"as_{target}", (value,))
    if not isinstance(target, Vector) or types.lanes_of(value.type) != target.lanes:
        raise Mismatch(f"cannot convert `{value.type}` to `{target}`")
    return BuiltinCall(at, target, f"convert_{target}", (value,))
