"""C's integer arithmetic, shared by `#if`, constant expressions and the bounds pass."""

import operator
from collections.abc import Callable

PRECEDENCE = {
    symbol: level
    for level, symbols in enumerate(
        ["||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"], start=1
    )
    for symbol in symbols.split()
}
COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
SHIFTS = ("<<", ">>")


def wrap(value: int, bits: int, signed: bool) -> int:
    lowest = -(1 << bits - 1) if signed else 0
    return (value - lowest) % (1 << bits) + lowest


def quotient(left: int, right: int) -> int:
    """Division that rounds towards zero."""
    magnitude = abs(left) // abs(right)
    return magnitude if (left < 0) == (right < 0) else -magnitude


_BINARY: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": quotient,
    "%": lambda left, right: left - right * quotient(left, right),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&&": lambda left, right: bool(left and right),
    "||": lambda left, right: bool(left or right),
    **COMPARISONS,
}
_UNARY: dict[str, Callable[[int], int]] = {
    "+": operator.pos,
    "-": operator.neg,
    "~": operator.invert,
    "!": operator.not_,
}


def fold_binary(symbol: str, left: int, right: int, bits: int, signed: bool) -> int | None:
    """The result for operands already in the given type, or None for a division by zero."""
    if symbol in SHIFTS:
        right %= bits  # OpenCL reads only the low bits of a shift count
    elif symbol in ("/", "%") and right == 0:
        return None
    return wrap(_BINARY[symbol](left, right), bits, signed)


def fold_unary(symbol: str, value: int, bits: int, signed: bool) -> int:
    return wrap(_UNARY[symbol](value), bits, signed)
