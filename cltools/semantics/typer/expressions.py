"""Type expressions."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate

from msgspec.structs import replace

from cltools.grammar import tree
from cltools.language.literals import float_literal, integer_literal
from cltools.language.names import looks_like_macro
from cltools.semantics import typed, types
from cltools.semantics.environment.scopes import nearest
from cltools.semantics.operations import operators, places
from cltools.semantics.operations.conversions import (
    Mismatch,
    address_of,
    as_value,
    convert,
    integer_value,
)
from cltools.semantics.operations.swizzles import selected_lanes
from cltools.semantics.operations.widening import widening_literal
from cltools.semantics.program import Widening
from cltools.semantics.typed import Constant, Expression, Invalid
from cltools.semantics.typer.initializers import character_type
from cltools.semantics.typer.intrinsics import Intrinsics
from cltools.semantics.types import (
    DOUBLE,
    ERROR,
    HALF,
    LONG_LONG,
    SCALARS,
    ULONG_LONG,
    VOID,
    Array,
    Pointer,
    Qualified,
    Record,
    Type,
    Vector,
)

_POSTFIX = (tree.Member, tree.Index)
_LIKE_A_SWIZZLE = re.compile("[sS][0-9a-fA-F]+")


class Expressions(Intrinsics, ABC):
    @abstractmethod
    def block(self, node: tree.Block) -> typed.Block: ...

    @abstractmethod
    def block_literal(self, node: tree.BlockLiteral) -> Expression: ...

    def expression(self, node: tree.Node) -> Expression:
        try:
            return _TYPERS[type(node)](self, node)
        except Mismatch as mismatch:
            return self.scopes.mismatch(mismatch, node)

    def value(self, node: tree.Node) -> Expression:
        expression = self.expression(node)
        if expression.type is HALF and isinstance(expression, typed.Place | typed.Lanes):
            self.check_half(node.at, HALF, "reading a", node)
        return as_value(expression)

    def _name(self, node: tree.Name) -> Expression:
        at, name, scopes = node.at, node.text, self.scopes
        symbol = scopes.names.get(name)
        if type(symbol) is typed.Variable:
            if scopes.links:
                scopes.link(at, symbol)
            return typed.Named(at, symbol.type, symbol.space, symbol)
        if isinstance(symbol, Constant):
            scopes.link(at, symbol)
            return replace(symbol, at=at)
        built_in = scopes.predeclared
        if symbol is None and name in built_in.constants:
            constant = Constant(at, *built_in.constants[name])
            self.check_half(at, constant.type, f"the constant {name} of type")
            return constant
        if isinstance(symbol or built_in.types.get(name), Qualified):
            raise Mismatch(f"{name} is a type, not a value")
        if symbol or built_in.has_function(name):
            raise Mismatch(f"{name} is a function, and can only be called")
        return scopes.missing(at, name, self.role)

    def _number(self, node: tree.Number) -> Expression:
        literal = _literal(node.text)
        if literal is None:
            message = f"`{node.text}` is not a number"
            return self.scopes.fault(node.at, message, rule="syntax-error")
        number, type = literal
        if type is HALF:
            self.check_half(node.at, HALF, "a literal of type")
        elif type is DOUBLE and node.text[-1] in "lL":
            self.doubt_size(node.at, "long double")
        return Constant(
            node.at, self.scopes.predeclared.unsuffixed if type is DOUBLE else type, number
        )

    def _string(self, node: tree.String) -> Expression:
        value = self.initial_value(node, Array(character_type(node), None))
        return value if value.type is ERROR else places.temporary(value, "constant")

    def _parenthesised(self, node: tree.Parenthesised) -> Expression:
        return self.expression(node.inner)

    def _binary(self, node: tree.Binary) -> Expression:
        # Down the left side by a loop, since generated code has sums of any length.
        spine = [node]
        while type(first := spine[-1].left) is tree.Binary:
            spine.append(first)
        left = self.value(first)
        for step in reversed(spine):
            right = self.value(step.right)
            if left.type is DOUBLE or right.type is DOUBLE:
                self._note_widening(step.operator, left, right)
            try:
                left = operators.binary(step.at, step.operator, left, right)
            except Mismatch as mismatch:
                left = self.scopes.mismatch(mismatch, step)
        return left

    def _note_widening(self, symbol: str, left: Expression, right: Expression) -> None:
        wide, narrow = (left, right) if left.type is DOUBLE else (right, left)
        if (at := widening_literal(symbol, wide, narrow)) is not None:
            self.scopes.notes.append(Widening(self.scopes.base + at, str(narrow.type)))

    def _assign(self, node: tree.Assign) -> Expression:
        target, value = self.expression(node.target), self.value(node.value)
        if target.type is HALF:
            self.check_half(node.at, HALF, "assigning to a", node.target)
        if node.operator and value.type is DOUBLE:
            self._note_widening(node.operator, target, value)
        return places.assignment(node.at, node.operator, target, value, node.target)

    def _prefix(self, node: tree.Prefix) -> Expression:
        at, symbol, operand = node.at, node.operator, node.operand
        if symbol == "*":
            return places.dereference(at, self.value(operand))
        if symbol == "&":
            return places.address(at, self.expression(operand), operand)
        if symbol in ("++", "--"):
            return places.step(at, symbol, self.expression(operand), operand)
        return operators.unary(at, symbol, self.value(operand))

    def _post_step(self, node: tree.PostStep) -> Expression:
        step = places.step(node.at, node.operator, self.expression(node.operand), node.operand)
        return replace(step, yields_previous=True) if isinstance(step, typed.Assign) else step

    def _conditional(self, node: tree.Node) -> Expression:
        # Along the chain by a loop, since a table of any length may be written as one.
        arms = []
        while isinstance(node, tree.Conditional):
            test = self.value(node.test)
            if node.then is None:
                self.scopes.doubt(node.at, "`?:` with nothing between is not followed")
            arms.append((node, test, self.value(node.then) if node.then else test))
            node = node.otherwise
        result = self.value(node)
        for arm, test, then in reversed(arms):
            try:
                result = operators.conditional(arm.at, test, then, result)
            except Mismatch as mismatch:
                result = self.scopes.mismatch(mismatch, arm)
        return result

    def _comma(self, node: tree.Comma) -> Expression:
        items = tuple([self.value(item) for item in node.items])
        return typed.Sequence(node.at, items[-1].type, items)

    def _compound_literal(self, node: tree.CompoundLiteral) -> Expression:
        declared = self.type_name(node.type)
        self._check_literal_space(declared)
        space = "private" if self.scopes.depth else declared.space or "private"
        return places.temporary(self.initial_value(node.value, declared.type), space)

    def _check_literal_space(self, declared: Qualified) -> None:
        if self.scopes.depth and declared.space not in (None, "private"):
            raise Mismatch(f"a literal in a function cannot be `{declared.space}`")

    def _statement_expression(self, node: tree.StatementExpression) -> Expression:
        if not self.scopes.depth:
            raise Mismatch("`({ ... })` can only be inside a function")
        block = self.block(node.block)
        # Its value is that of the last statement other than a lone `;`.
        items = block.items
        while items and isinstance(end := items[-1][1], typed.Evaluate) and not end.expression:
            items = items[:-1]
        last = items[-1][1] if items else None
        while isinstance(last, typed.Labelled):
            self.scopes.doubt(node.at, "a label on the value of `({ ... })` is not followed")
            last = last.statement
        result = last.expression if isinstance(last, typed.Evaluate) else None
        block = typed.Block(block.at, items)
        return typed.StatementExpression(node.at, result.type if result else VOID, block)

    def _member(self, node: tree.Member) -> Expression:
        at, name = node.at, node.name
        try:
            base = (
                places.dereference(at, self.value(node.base))
                if node.arrow
                else self.expression(node.base)
            )
        except Mismatch as mismatch:
            return self.scopes.fault(at, str(mismatch), node, kind="bad-member", member=name)
        type = base.type
        if isinstance(type, Vector) and (lanes := selected_lanes(name, type.lanes)):
            return typed.Lanes(at, types.with_lanes(type.element, len(lanes)), base, lanes)
        if isinstance(type, Record) and (field := type.field(name)):
            if self.scopes.links:
                self.scopes.link(at, (type.owner_of(name), name))
            place = base if isinstance(base, typed.Place) else places.temporary(base)
            return typed.Member(at, field.type, place.space, place, field.offset, field.const)
        return Invalid(at, ERROR) if type is ERROR else self._no_member(node, type)

    def _no_member(self, node: tree.Member, type: Type) -> Expression:
        name, advice = node.name, ""
        similar = nearest(name, type.field_names()) if isinstance(type, Record) else ()
        is_macro = looks_like_macro(name) and not _LIKE_A_SWIZZLE.fullmatch(name)
        if is_macro and not similar and isinstance(type, Record | Vector):
            return self.scopes.missing(node.at, name, "member", known=())
        if similar:
            advice = f"did you mean {similar[0]}?"
        elif isinstance(type, Vector):
            advice = f"its lanes are s0 to s{type.lanes - 1:x}, taken 1, 2, 3, 4, 8 or 16 at a time"
        elif isinstance(type, Pointer):
            advice = "it is a pointer: use `->`"
        message = f"`{type}` has no part named `{name}`"
        return self.scopes.fault(
            node.at, message, node, help=advice, kind="bad-member", member=name
        )

    def _index(self, node: tree.Index) -> Expression:
        at, base, index = node.at, self.value(node.base), self.value(node.index)
        if base.type is ERROR or index.type is ERROR:
            return Invalid(at, ERROR)
        if not isinstance(base.type, Pointer | Vector) and not isinstance(index.type, Pointer):
            raise Mismatch(f"`{base.type}` is not a pointer or an array")
        if not types.is_integer(index.type) and not types.is_integer(base.type):
            raise Mismatch(f"an index must be an integer, not a `{index.type}`", node.index.at)
        if isinstance(vector := base.type, Vector):
            lane = integer_value(index)
            if lane is not None and 0 <= lane < vector.lanes:
                return typed.Lanes(at, vector.element, base, (lane,))
            if isinstance(base, typed.Lanes):
                self.scopes.doubt(at, "a varying index into a swizzle is not followed")
            place = base if isinstance(base, typed.Place) else places.temporary(base)
            base = address_of(at, place, vector.element)
        return places.dereference(at, operators.binary(at, "+", base, index))

    def _cast(self, node: tree.Cast) -> Expression:
        declared, operand = self.type_name(node.type), node.operand
        target = declared.type
        if isinstance(target, Vector) or target is ERROR:
            if isinstance(operand, _POSTFIX) and isinstance(_root(operand), tree.Parenthesised):
                # In `(int2)(a, b).x` the literal comes first, and the swizzle applies to it.
                return self.expression(replace(operand, base=replace(node, operand=operand.base)))
            inner = operand.inner if isinstance(operand, tree.Parenthesised) else None
            if isinstance(inner, tree.Comma):
                self._check_literal_space(declared)
                parts = tuple([self.value(item) for item in inner.items])
                return _vector_literal(node.at, target, parts)
            if inner:
                return operators.widened(self.value(inner), target, explicit=True)
        if target is HALF:
            self.check_half(node.at, HALF, "a cast to", node.type)
        return convert(self.value(operand), target, explicit=True)


def _no_value(_typer: Expressions, _node: tree.Node) -> Expression:
    raise Mismatch("a value is needed here")


_TYPERS: dict[type, Callable[..., Expression]] = {
    tree.Name: Expressions._name,
    tree.Number: Expressions._number,
    tree.String: Expressions._string,
    tree.Parenthesised: Expressions._parenthesised,
    tree.Binary: Expressions._binary,
    tree.Assign: Expressions._assign,
    tree.Prefix: Expressions._prefix,
    tree.PostStep: Expressions._post_step,
    tree.Conditional: Expressions._conditional,
    tree.Comma: Expressions._comma,
    tree.CompoundLiteral: Expressions._compound_literal,
    tree.StatementExpression: Expressions._statement_expression,
    tree.Member: Expressions._member,
    tree.Index: Expressions._index,
    tree.Cast: Expressions._cast,
    tree.Call: Expressions.call,
    tree.Measure: Expressions.measure,
    tree.Selection: Expressions.selection,
    tree.Intrinsic: Expressions.intrinsic,
    # The grammar lets a type stand among the operands of an attribute or an intrinsic.
    tree.TypeName: _no_value,
    tree.BlockLiteral: lambda typer, node: typer.block_literal(node),
}


@lru_cache(10_000)
def _literal(text: str) -> tuple[int | float, Type] | None:
    if integer := integer_literal(text):
        number, type = integer[0], SCALARS[integer[1]]
        # A decimal that outgrows `long` is a `long long` too.
        if type.size == 8 and ("ll" in text.lower() or (not type.signed and _is_decimal(text))):
            return number, LONG_LONG if type.signed else ULONG_LONG
        return number, type
    literal = float_literal(text)
    return (literal[0], SCALARS[literal[1]]) if literal else None


def _is_decimal(text: str) -> bool:
    return text[0] != "0" and "u" not in text.lower()


def _root(node: tree.Node) -> tree.Node:
    return _root(node.base) if isinstance(node, _POSTFIX) else node


def _vector_literal(at: int, type: Type, parts: tuple[Expression, ...]) -> Expression:
    if not isinstance(type, Vector) or any(part.type is ERROR for part in parts):
        return Invalid(at, ERROR)
    widths = [types.lanes_of(part.type) for part in parts]
    if sum(widths) != type.lanes:
        ends = zip(parts, accumulate(widths), strict=True)
        surplus = next((part.at for part, end in ends if end > type.lanes), None)
        raise Mismatch(f"`{type}` has {type.lanes} lanes, but is given {sum(widths)}", surplus)
    wanted = (types.with_lanes(type.element, width) for width in widths)
    return typed.VectorLiteral(at, type, tuple(map(convert, parts, wanted)))
