"""Operators that look at types: `sizeof`, `_Generic`, `__builtin_astype` and their kin."""

from abc import ABC

from cltools.grammar import tree
from cltools.semantics import typed, types
from cltools.semantics.operations.conversions import Mismatch
from cltools.semantics.operations.special_calls import reinterpreted
from cltools.semantics.typed import BuiltinCall, Constant, Expression, Invalid
from cltools.semantics.typer.calls import Calls
from cltools.semantics.types import ERROR, INT, ULONG, VOID, Array, Record, Scalar, Type, Vector


class Intrinsics(Calls, ABC):
    def measure(self, node: tree.Measure) -> Expression:
        type = self.type_of(node.operand)
        if type is ERROR:
            return Invalid(node.at, ERROR)
        if node.operator == "vec_step":
            if not isinstance(type, Scalar | Vector) and type is not VOID:
                raise Mismatch(f"vec_step takes a scalar or a vector, not a `{type}`")
            number = type.size // type.element.size if isinstance(type, Vector) else 1
        elif not types.is_complete(type):
            raise Mismatch(f"`{type}` has no known size")
        else:
            number = type.size if node.operator == "sizeof" else types.alignment(type)
        return Constant(node.at, ULONG, number)

    def selection(self, node: tree.Selection) -> Expression:
        given = self.value(node.value).type
        fitting, otherwise = [], []
        for name, choice in node.choices:
            value = self.expression(choice)
            if name is None:
                otherwise.append(value)
            elif types.compatible(self.type_name(name).type, given):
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
                    texts = (part for each in message for part in getattr(each, "parts", ()))
                    raise Mismatch(f"this static assertion fails: {' '.join(texts) or 'it is 0'}")
                return typed.Convert(at, VOID, Constant(at, INT, 0))
            case "types_compatible_p", (first, second):
                is_same = types.compatible(self.type_of(first), self.type_of(second))
                return Constant(at, INT, int(is_same))
            case "choose_expr", (test, then, otherwise):
                known = self.constant(test, "the test of __builtin_choose_expr")
                choices = self.expression(otherwise), self.expression(then)
                return Invalid(at, ERROR) if known is None else choices[bool(known)]
            case "offsetof", (tree.TypeName() as whole, path):
                type, offset = self._part(self.type_of(whole), path)
                return Invalid(at, ERROR) if type is ERROR else Constant(at, ULONG, offset)
            case ("astype" | "convertvector") as verb, (operand, tree.TypeName() as wanted):
                return _retyped(at, verb, self.value(operand), self.type_of(wanted))
            case "shufflevector", (first, second, *lanes) if lanes:
                sources = self.value(first), self.value(second)
                for lane in lanes:
                    self.constant(lane, "a lane")
                if isinstance(type := sources[0].type, Vector) and sources[1].type == type:
                    return BuiltinCall(
                        at, types.with_lanes(type.element, len(lanes)), name, sources
                    )
                if ERROR in (type, sources[1].type):
                    return Invalid(at, ERROR)
        raise Mismatch(f"{name} cannot take these operands")

    def _part(self, whole: Type, path: tree.Node) -> tuple[Type, int]:
        """The type and the offset of what a path such as `a.b[2]` leads to."""
        outer, offset = whole, 0
        if isinstance(path, tree.Member | tree.Index):
            outer, offset = self._part(whole, path.base)
        name = path.name if isinstance(path, tree.Member) else getattr(path, "text", "")
        if isinstance(outer, Record) and (field := outer.field(name)):
            return field.type, offset + field.offset
        if isinstance(outer, Array) and isinstance(path, tree.Index):
            index = self.constant(path.index, "an index")
            return ERROR if index is None else outer.element, offset + (
                index or 0
            ) * outer.element.size
        if outer is ERROR:
            return ERROR, 0
        raise Mismatch(f"this names no part of `{outer}`", path.at)


def _retyped(at: int, verb: str, value: Expression, target: Type) -> Expression:
    if ERROR in (value.type, target):
        return Invalid(at, ERROR)
    if verb == "astype":
        return BuiltinCall(at, reinterpreted(value.type, target), f"as_{target}", (value,))
    if not isinstance(target, Vector) or types.lanes_of(value.type) != target.lanes:
        raise Mismatch(f"cannot convert `{value.type}` to `{target}`")
    return BuiltinCall(at, target, f"convert_{target}", (value,))
