"""Make conversions explicit. Integer constants are converted on the spot."""

from cltools.language.integers import wrap
from cltools.semantics import typed
from cltools.semantics.types import (
    BOOL,
    ERROR,
    INT,
    VOID,
    Array,
    Opaque,
    Pointer,
    Scalar,
    Type,
    Vector,
    is_integer,
)


class Mismatch(Exception):
    """The types do not fit. The message says how, and `at` where, if not at the whole node."""

    def __init__(self, message: str, at: int | None = None) -> None:
        super().__init__(message)
        self.at = at


def integer_value(expression: typed.Expression) -> int | None:
    if isinstance(expression, typed.Constant) and isinstance(expression.value, int):
        return expression.value
    return None


def address_of(at: int, place: typed.Place, target: Type) -> typed.Expression:
    root = place
    while isinstance(root, typed.Member):
        root = root.base
    if isinstance(root, typed.Named | typed.Temporary):
        root.variable.address_taken = True
    return typed.AddressOf(at, Pointer(target, place.space), place)


def as_value(expression: typed.Expression) -> typed.Expression:
    """An operand as operators see it: an array is its address, a `const` integer its value."""
    if isinstance(expression, typed.Place):
        at, type = expression.at, expression.type
        if isinstance(type, Array):
            return address_of(at, expression, type.element)
        if isinstance(expression, typed.Named) and expression.variable.constant is not None:
            return typed.Constant(at, type, expression.variable.constant)
    return expression


def has_error(type: Type) -> bool:
    if isinstance(type, Pointer):
        return has_error(type.target)
    return has_error(type.element) if isinstance(type, Array) else type is ERROR


def convert(value: typed.Expression, target: Type, explicit: bool = False) -> typed.Expression:
    source = value.type
    if source == target:
        return value
    if has_error(source) or has_error(target):
        return typed.Invalid(value.at, ERROR)
    match source, target:
        case Scalar(), Scalar():
            return _convert_scalar(value, target)
        case Scalar(), Vector():
            if source is BOOL:
                value = typed.Unary(value.at, INT, "-", convert(value, INT))  # true sets every bit
            return typed.Convert(value.at, target, convert(value, target.element))
        case Pointer(), Pointer():
            allowed = _spaces_fit(source.space, target.space, explicit) or _is_null(value)
        case (Pointer(), Scalar()) | (Scalar(), Pointer() | Opaque("sampler_t" | "event_t")):
            allowed = is_integer(source) or is_integer(target)
        case _:
            allowed = explicit and target is VOID
    if not allowed:
        raise Mismatch(f"cannot convert `{source}` to `{target}`")
    return typed.Convert(value.at, target, value)


def _convert_scalar(value: typed.Expression, target: Scalar) -> typed.Expression:
    number = value.value if isinstance(value, typed.Constant) else None
    if number is None or target.kind == "float":
        return typed.Convert(value.at, target, value)
    if isinstance(number, float) and not _is_exact(number, target):
        return typed.Convert(value.at, target, value)
    number = int(bool(number)) if target is BOOL else wrap(int(number), target.bits, target.signed)
    return typed.Constant(value.at, target, number)


def _is_exact(number: float, target: Scalar) -> bool:
    """Whether every float type holds the literal exactly, and `target` its whole part."""
    return (
        0 <= number <= min(2048, (1 << target.bits - 1) - 1)
        and number.as_integer_ratio()[0] <= 2048
    )


def _spaces_fit(source: str, target: str, explicit: bool) -> bool:
    if "constant" in (source, target):
        return source == target
    return target in (source, "generic") or (explicit and source == "generic")


def _is_null(value: typed.Expression) -> bool:
    return integer_value(value.operand if isinstance(value, typed.Convert) else value) == 0
