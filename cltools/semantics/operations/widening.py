"""Notice a `double` literal that drags an operation on narrower floats into double precision."""

import struct

from cltools.language.integers import COMPARISONS
from cltools.semantics import typed
from cltools.semantics.operations.constness import is_folded
from cltools.semantics.types import DOUBLE, FLOAT, HALF

_ARITHMETIC = ("+", "-", "*", "/")
# How far into an expression to look for a literal. A sum of any length must cost linearly.
_DEEPEST_LITERAL = 8


def widening_literal(symbol: str, wide: typed.Expression, narrow: typed.Expression) -> int | None:
    """Where the literal is that makes `wide` a `double`, unless an optimiser undoes the harm."""
    if narrow.type not in (FLOAT, HALF) or not (symbol in _ARITHMETIC or symbol in COMPARISONS):
        return None
    literal = wide.operand if isinstance(wide, typed.Unary) else wide
    value = literal.value if isinstance(literal, typed.Constant) else None
    if value is not None and (
        _is_single(value) if symbol in COMPARISONS else (symbol, value) == ("*", 1)
    ):
        return None
    at = _double_literal(wide)
    return None if at is None or is_folded(narrow) else at


def _is_single(value: float) -> bool:
    return abs(value) < 1e38 and struct.unpack("f", struct.pack("f", value)) == (value,)


def _double_literal(value: typed.Expression, depth: int = _DEEPEST_LITERAL) -> int | None:
    """Where the literal is that alone makes `value` a `double`, if there is one."""
    if value.type is not DOUBLE or not depth:
        return None
    operands: tuple[typed.Expression, ...]
    match value:
        case typed.Constant():
            return value.at
        case typed.Unary():
            operands = (value.operand,)
        case typed.Binary():
            operands = value.left, value.right
        case typed.BuiltinCall() if not value.name.startswith(("convert_", "as_")):
            operands = value.arguments
        case _:
            return None
    doubles = (
        each for each in operands if each.type is DOUBLE and not isinstance(each, typed.Convert)
    )
    places = [_double_literal(each, depth - 1) for each in doubles]
    return None if None in places else next(iter(places), None)
