"""Type the operators, given operands that are already values. Integer constants are folded."""

from cltools.language.integers import COMPARISONS, SHIFTS, fold_binary, fold_unary
from cltools.semantics import typed, types
from cltools.semantics.conversions import Mismatch, convert, has_error, integer_value
from cltools.semantics.typed import Expression
from cltools.semantics.types import BOOL, ERROR, INT, LONG, VOID, Pointer, Scalar, Type, Vector

_INTEGER_ONLY = ("%", "&", "|", "^", "~", *SHIFTS)


def as_test(value: Expression) -> Expression:
    if isinstance(value.type, Vector):
        raise Mismatch(f"a condition cannot be a `{value.type}`: use any() or all()")
    return convert(value, BOOL)


def widened(value: Expression, type: Type, explicit: bool = False) -> Expression:
    """As `convert`, but a scalar becomes an element first, so that `true` is 1 in every lane."""
    if isinstance(type, Vector) and isinstance(value.type, Scalar):
        value = convert(value, type.element)
    return convert(value, type, explicit)


def unary(at: int, symbol: str, operand: Expression) -> Expression:
    if has_error(operand.type):
        return typed.Invalid(at, ERROR)
    if symbol == "!":
        return binary(at, "==", operand, typed.Constant(at, INT, 0))
    type = _arithmetic_type(symbol, operand.type, operand.type)
    operand = convert(operand, type)
    value = integer_value(operand)
    if value is not None and isinstance(type, Scalar):
        return typed.Constant(at, type, fold_unary(symbol, value, type.bits, type.signed))
    return operand if symbol == "+" else typed.Unary(at, type, symbol, operand)


def binary(at: int, symbol: str, left: Expression, right: Expression) -> Expression:
    if has_error(left.type) or has_error(right.type):
        return typed.Invalid(at, ERROR)
    logical = symbol in ("&&", "||")
    if logical and not (isinstance(left.type, Vector) or isinstance(right.type, Vector)):
        return _logical(at, symbol, as_test(left), as_test(right))
    if isinstance(left.type, Pointer) or isinstance(right.type, Pointer):
        return _pointer_operation(at, symbol, left, right)
    type = _arithmetic_type(symbol, left.type, right.type)
    if symbol in SHIFTS and isinstance(right.type, Vector):
        right = typed.BuiltinCall(at, type, f"convert_{type}", (right,))
    left, right = widened(left, type), widened(right, type)
    result = types.truth_type(type) if logical or symbol in COMPARISONS else type
    first, second = integer_value(left), integer_value(right)
    if first is not None and second is not None and isinstance(type, Scalar):
        folded = fold_binary(symbol, first, second, type.bits, type.signed)
        if folded is not None:
            return typed.Constant(at, result, folded)
    return typed.Binary(at, result, symbol, left, right)


def conditional(at: int, test: Expression, then: Expression, otherwise: Expression) -> Expression:
    if any(has_error(operand.type) for operand in (test, then, otherwise)):
        return typed.Invalid(at, ERROR)
    type = _meeting_type(then, otherwise)
    if isinstance(test.type, Vector):
        if isinstance(type, Scalar):
            # Scalar arms meet without promotion, and then take the test's width.
            if then.type == otherwise.type and isinstance(then.type, Scalar):
                type = then.type
            type = Vector(type, test.type.lanes)
        if types.lanes_of(type) != test.type.lanes or test.type.element.kind == "float":
            raise Mismatch(f"a `{test.type}` cannot choose between `{type}` values")
    else:
        test = as_test(test)
    then, otherwise = (widened(arm, type, explicit=type is VOID) for arm in (then, otherwise))
    known = integer_value(test)
    if known is not None and integer_value(chosen := then if known else otherwise) is not None:
        return chosen
    return typed.Conditional(at, type, test, then, otherwise)


def _meeting_type(then: Expression, otherwise: Expression) -> Type:
    first, second = then.type, otherwise.type
    if isinstance(first, Scalar | Vector) and isinstance(second, Scalar | Vector):
        return _arithmetic_type("?:", first, second)
    if VOID in (first, second):
        return VOID
    prefers_second = isinstance(second, Pointer) and (
        not isinstance(first, Pointer) or first.target is VOID or second.space == "generic"
    )
    return second if prefers_second else first


def _arithmetic_type(symbol: str, left: Type, right: Type) -> Scalar | Vector:
    if isinstance(left, Scalar | Vector) and isinstance(right, Scalar | Vector):
        has_float = "float" in (types.element_of(left).kind, types.element_of(right).kind)
        if has_float and symbol in _INTEGER_ONLY:
            pass
        elif symbol in SHIFTS:
            if types.lanes_of(right) in (1, types.lanes_of(left)):
                return left if isinstance(left, Vector) else types.promoted(left)
        elif isinstance(left, Scalar):
            return types.common_scalar(left, right) if isinstance(right, Scalar) else right
        elif isinstance(right, Scalar) or left == right:
            return left
    operands = f"`{left}`" if left == right else f"`{left}` and `{right}`"
    raise Mismatch(f"`{symbol}` cannot take {operands}")


def _logical(at: int, symbol: str, left: Expression, right: Expression) -> Expression:
    first, second = integer_value(left), integer_value(right)
    if first is not None and bool(first) == (symbol == "||"):
        return typed.Constant(at, INT, first)
    if first is not None and second is not None:
        return typed.Constant(at, INT, second)
    return typed.Logical(at, INT, symbol, left, right)


def _pointer_operation(at: int, symbol: str, left: Expression, right: Expression) -> Expression:
    if symbol in COMPARISONS:
        type = left.type if isinstance(left.type, Pointer) else right.type
        left, right = (
            side if isinstance(side.type, Pointer) else convert(side, type)
            for side in (left, right)
        )
        return typed.Binary(at, INT, symbol, left, right)
    if symbol == "+" and isinstance(right.type, Pointer):
        left, right = right, left
    if symbol in ("+", "-") and isinstance(left.type, Pointer):
        stride = left.type.target.size
        if types.is_integer(right.type):
            return typed.Advance(at, left.type, left, right, stride if symbol == "+" else -stride)
        if symbol == "-" and isinstance(right.type, Pointer):
            return typed.Distance(at, LONG, left, right, stride)
    raise Mismatch(f"`{symbol}` cannot take `{left.type}` and `{right.type}`")
