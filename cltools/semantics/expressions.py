"""Type expressions."""

from abc import ABC, abstractmethod
from itertools import accumulate

from msgspec.structs import replace

from cltools.grammar import tree
from cltools.language import constants
from cltools.language.literals import float_literal, integer_literal
from cltools.semantics import operators, typed, types
from cltools.semantics.calls import Calls
from cltools.semantics.conversions import (
    Mismatch,
    address_of,
    as_value,
    convert,
    has_error,
    integer_value,
)
from cltools.semantics.overloads import is_builtin
from cltools.semantics.swizzles import selected_lanes
from cltools.semantics.typed import Constant, Expression, Invalid
from cltools.semantics.types import (
    BOOL,
    ERROR,
    INT,
    SCALARS,
    ULONG,
    VOID,
    Array,
    Pointer,
    Record,
    Type,
    Vector,
)

_CHAR = SCALARS["char"]
_PREDECLARED: dict[str, tuple[Type, int | None]] = {
    "true": (BOOL, 1),
    "false": (BOOL, 0),
    "__func__": (Pointer(_CHAR, "constant"), None),
    constants.NULL: (Pointer(VOID, "private"), 0),
    **{name: (SCALARS[type], None) for name, type in constants.FLOAT_CONSTANTS.items()},
    **{name: (SCALARS[type], value) for name, (type, value) in constants.INTEGER_CONSTANTS.items()},
}
_POSTFIX = (tree.Member, tree.Index)


class Expressions(Calls, ABC):
    @abstractmethod
    def block(self, node: tree.Block) -> typed.Block: ...

    def value(self, node: tree.Node) -> Expression:
        return as_value(self.expression(node))

    def expression(self, node: tree.Node) -> Expression:
        try:
            return self._typed(node)
        except Mismatch as mismatch:
            return self.scopes.fault(mismatch.at or node.at, str(mismatch))

    def _typed(self, node: tree.Node) -> Expression:
        at = node.at
        match node:
            case tree.Name():
                return self._name(node)
            case tree.Number():
                return self._number(node)
            case tree.Parenthesised():
                return self.expression(node.inner)
            case tree.Binary():
                left, right = self.value(node.left), self.value(node.right)
                return operators.binary(at, node.operator, left, right)
            case tree.Member():
                return self._member(node)
            case tree.Assign():
                return _assign(
                    at, node.operator, self.expression(node.target), self.value(node.value)
                )
            case tree.Cast():
                return self._cast(node)
            case tree.Call():
                return self.call(node)
            case tree.Index():
                return self._index(at, self.value(node.base), self.value(node.index))
            case tree.Prefix(operator="++" | "--") | tree.PostStep():
                step = _assign(
                    at, node.operator[0], self.expression(node.operand), Constant(at, INT, 1)
                )
                is_postfix = isinstance(step, typed.Assign) and isinstance(node, tree.PostStep)
                return replace(step, yields_previous=True) if is_postfix else step
            case tree.Prefix(operator="*"):
                return _dereference(at, self.value(node.operand))
            case tree.Prefix(operator="&"):
                return _address(at, self.expression(node.operand))
            case tree.Prefix():
                return operators.unary(at, node.operator, self.value(node.operand))
            case tree.Conditional():
                return operators.conditional(
                    at, *map(self.value, (node.test, node.then, node.otherwise))
                )
            case tree.Measure():
                return _measure(at, node.operator, self.type_of(node.operand))
            case tree.Comma():
                items = tuple(map(self.value, node.items))
                return typed.Sequence(at, items[-1].type, items)
            case tree.String():
                return _temporary(self.initial_value(node, Array(_CHAR, None)), "constant")
            case tree.CompoundLiteral():
                return _temporary(self.initial_value(node.value, self.type_name(node.type).type))
            case tree.StatementExpression():
                block = self.block(node.block)
                last = block.items[-1][1] if block.items else None
                result = last.expression if isinstance(last, typed.Evaluate) else None
                return typed.StatementExpression(at, result.type if result else VOID, block)
        raise Mismatch("a value is needed here")

    def is_known(self, name: str) -> bool:
        return self.scopes.lookup(name) is not None or name in _PREDECLARED or is_builtin(name)

    def _name(self, node: tree.Name) -> Expression:
        at, name = node.at, node.text
        match self.scopes.lookup(name):
            case typed.Variable() as variable:
                return typed.Named(at, variable.type, variable.space, variable)
            case Constant() as enumerator:
                return replace(enumerator, at=at)
            case None if name in _PREDECLARED:
                return Constant(at, *_PREDECLARED[name])
            case None if self.scopes.standard >= 200 and name in constants.MEMORY_MODEL_CONSTANTS:
                return Constant(at, INT, None)
            case None if not is_builtin(name):
                return self.scopes.missing(at, name)
            case types.Qualified():
                raise Mismatch(f"{name} is a type, not a value")
        raise Mismatch(f"{name} is a function, and can only be called")

    def _number(self, node: tree.Number) -> Expression:
        literal = integer_literal(node.text) or float_literal(node.text)
        if literal is None:
            return self.scopes.fault(node.at, f"`{node.text}` is not a number", "syntax-error")
        return Constant(node.at, SCALARS[literal[1]], literal[0])

    def _member(self, node: tree.Member) -> Expression:
        at = node.at
        base = _dereference(at, self.value(node.base)) if node.arrow else self.expression(node.base)
        type = base.type
        if has_error(type):
            return Invalid(at, ERROR)
        if isinstance(type, Vector) and (lanes := selected_lanes(node.name, type.lanes)):
            return typed.Lanes(at, types.with_lanes(type.element, len(lanes)), base, lanes)
        if isinstance(type, Record) and (field := type.field(node.name)):
            place = base if isinstance(base, typed.Place) else _temporary(base)
            return typed.Member(at, field.type, place.space, place, field.offset)
        raise Mismatch(f"`{type}` has no part named `{node.name}`")

    def _index(self, at: int, base: Expression, index: Expression) -> Expression:
        if isinstance(vector := base.type, Vector):
            lane = integer_value(index)
            if lane is not None and 0 <= lane < vector.lanes:
                return typed.Lanes(at, vector.element, base, (lane,))
            if isinstance(base, typed.Lanes):
                self.scopes.doubt(at, "a varying index into a swizzle is not followed")
            place = base if isinstance(base, typed.Place) else _temporary(base)
            base = address_of(at, place, vector.element)
        return _dereference(at, operators.binary(at, "+", base, index))

    def _cast(self, node: tree.Cast) -> Expression:
        target = self.type_name(node.type).type
        operand = node.operand
        if isinstance(target, Vector) or target is ERROR:
            if isinstance(operand, _POSTFIX) and isinstance(_root(operand), tree.Parenthesised):
                # In `(int2)(a, b).x` the literal comes first, and the swizzle applies to it.
                return self.expression(replace(operand, base=replace(node, operand=operand.base)))
            inner = operand.inner if isinstance(operand, tree.Parenthesised) else None
            if isinstance(inner, tree.Comma):
                return _vector_literal(node.at, target, tuple(map(self.value, inner.items)))
            if inner:
                return operators.widened(self.value(inner), target, explicit=True)
        return convert(self.value(operand), target, explicit=True)


def _root(node: tree.Node) -> tree.Node:
    return _root(node.base) if isinstance(node, _POSTFIX) else node


def _temporary(value: Expression, space: str = "private") -> typed.Place:
    variable = typed.Variable("a temporary", value.type, space)
    return typed.Temporary(value.at, value.type, space, variable, value)


def _vector_literal(at: int, type: Type, parts: tuple[Expression, ...]) -> Expression:
    if not isinstance(type, Vector) or any(has_error(part.type) for part in parts):
        return Invalid(at, ERROR)
    widths = [types.lanes_of(part.type) for part in parts]
    if sum(widths) != type.lanes:
        ends = zip(parts, accumulate(widths), strict=True)
        surplus = next((part.at for part, end in ends if end > type.lanes), None)
        raise Mismatch(f"`{type}` has {type.lanes} lanes, but is given {sum(widths)}", surplus)
    wanted = (types.with_lanes(type.element, width) for width in widths)
    return typed.VectorLiteral(at, type, tuple(map(convert, parts, wanted)))


def _dereference(at: int, pointer: Expression) -> Expression:
    if isinstance(pointer.type, Pointer):
        return typed.Dereference(at, pointer.type.target, pointer.type.space, pointer)
    if has_error(pointer.type):
        return Invalid(at, ERROR)
    raise Mismatch(f"`{pointer.type}` is not a pointer or an array")


def _address(at: int, operand: Expression) -> Expression:
    if isinstance(operand, typed.Place):
        return address_of(at, operand, operand.type)
    if has_error(operand.type):
        return operand
    raise Mismatch("this has no address")


def _assign(at: int, operator: str, target: Expression, value: Expression) -> Expression:
    if has_error(target.type):
        return Invalid(at, ERROR)
    place = target
    while isinstance(place, typed.Lanes):
        place = place.base
    if not isinstance(place, typed.Place):
        raise Mismatch("this cannot be assigned to")
    if not operator:
        return typed.Assign(at, target.type, target, convert(value, target.type))
    operands = typed.Operand(at, target.type, 0), typed.Operand(at, value.type, 1)
    update = convert(operators.binary(at, operator, *operands), target.type)
    return typed.Assign(at, target.type, target, value, update)


def _measure(at: int, operator: str, type: Type) -> Expression:
    if has_error(type):
        return Invalid(at, ERROR)
    if operator == "vec_step":
        return Constant(at, INT, type.size // type.element.size if isinstance(type, Vector) else 1)
    return Constant(
        at, ULONG, (type.size if operator == "sizeof" else types.alignment(type)) or None
    )
