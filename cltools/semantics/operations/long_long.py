"""Arithmetic on literals such as `1ULL`, which have 128 bits in clang and may have 64 elsewhere.

A result that could depend on the width is a call that later stages know nothing about.
`conversions.low_bits` recovers it where only its low 64 bits are used.
"""

from cltools.language.integers import COMPARISONS, SHIFTS, fold_binary, wrap
from cltools.semantics import typed
from cltools.semantics.operations.conversions import LONG_LONG_OPERATION, integer_value
from cltools.semantics.typed import Expression
from cltools.semantics.types import INT, LONG_LONG, LONG_LONGS, ULONG_LONG, Scalar, Vector


def stays_small(symbol: str, left: Expression, right: Expression) -> bool:
    """Whether it is like `i * 4LL`, whose operands are too small for 64 bits to overflow."""
    literal, other = (left, right) if left.type in LONG_LONGS else (right, left)
    number = integer_value(literal)
    if number is None or not 0 <= number < 1 << 31 or other.type.size > 4 or symbol in SHIFTS:
        return False
    is_unsigned = isinstance(other.type, Scalar) and not other.type.signed
    return literal.type is LONG_LONG or (is_unsigned and symbol != "-")


def operation(
    at: int, symbol: str, type: Scalar | Vector, left: Expression, right: Expression
) -> Expression:
    """Its value is known only if 64 bits and 128 bits both give it."""
    assert isinstance(type, Scalar)
    result = INT if symbol in COMPARISONS else type
    first, second = integer_value(left), integer_value(right)
    if first is not None and second is not None:
        # At 128 bits a `long long` holds every `ulong`, and so stays signed.
        is_wide_signed = ULONG_LONG not in (left.type, right.type) or (
            symbol in SHIFTS and type.signed
        )
        narrow, wide = (
            fold_binary(symbol, wrap(first, bits, signed), wrap(second, bits, signed), bits, signed)
            for bits, signed in ((64, type.signed), (128, is_wide_signed))
        )
        return typed.Constant(at, result, narrow if narrow == wide else None)
    return typed.BuiltinCall(at, result, LONG_LONG_OPERATION + symbol, (left, right))
