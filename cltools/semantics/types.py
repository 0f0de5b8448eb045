"""The types of OpenCL C, with their sizes on a 64-bit device."""

from __future__ import annotations

from typing import Literal, TypeGuard

from msgspec import Struct

from cltools.language import keywords


class Scalar(Struct, frozen=True, cache_hash=True):
    name: str
    size: int
    kind: Literal["bool", "signed", "unsigned", "float"]

    @property
    def bits(self) -> int:
        return 8 * self.size

    @property
    def signed(self) -> bool:
        return self.kind == "signed"

    def __str__(self) -> str:
        return self.name


class Vector(Struct, frozen=True, cache_hash=True):
    element: Scalar
    lanes: int

    @property
    def size(self) -> int:
        return self.element.size * (4 if self.lanes == 3 else self.lanes)

    def __str__(self) -> str:
        return f"{self.element}{self.lanes}"


class Pointer(Struct, frozen=True):
    target: Type
    space: str

    @property
    def size(self) -> int:
        return 8

    def __str__(self) -> str:
        return f"{self.space} {self.target} *"


class Array(Struct, frozen=True):
    element: Type
    length: int | None

    @property
    def size(self) -> int:
        return self.element.size * (self.length or 0)

    def __str__(self) -> str:
        return f"{self.element}[{self.length or ''}]"


class Field(Struct, frozen=True):
    # None for an anonymous struct or union, whose own fields show through.
    name: str | None
    type: Type
    offset: int


class Record:
    """A struct or a union. It is completed in place, since a pointer to it may come first."""

    def __init__(self, tag: str | None, union: bool) -> None:
        self.tag = tag
        self.union = union
        self.fields: tuple[Field, ...] | None = None
        self.size = 0
        self.alignment = 1

    def complete(self, members: list[tuple[str | None, Type, int]], least_alignment: int) -> None:
        """Lay out the members, each given with its alignment."""
        fields = []
        for name, member, aligned in members:
            offset = 0 if self.union else _round_up(self.size, aligned)
            fields.append(Field(name, member, offset))
            self.size = max(self.size, offset + member.size)
        self.fields = tuple(fields)
        self.alignment = max([least_alignment, *(aligned for *_, aligned in members)])
        self.size = _round_up(self.size, self.alignment)

    def field(self, name: str) -> Field | None:
        for field in self.fields or ():
            if field.name == name:
                return field
            anonymous = field.type if field.name is None else None
            if isinstance(anonymous, Record) and (inner := anonymous.field(name)):
                return Field(name, inner.type, field.offset + inner.offset)
        return None

    def __str__(self) -> str:
        return f"{'union' if self.union else 'struct'} {self.tag or '(unnamed)'}"


class Opaque(Struct, frozen=True):
    """A type with no parts that a kernel can reach: an image, a sampler, an event, `void`."""

    name: str
    size: int = 8

    def __str__(self) -> str:
        return self.name


class Signature(Struct, frozen=True):
    result: Type
    parameters: tuple[Type, ...]
    variadic: bool = False
    size: int = 0

    def __str__(self) -> str:
        return f"{self.result} ({', '.join(map(str, self.parameters))})"


Type = Scalar | Vector | Pointer | Array | Record | Opaque | Signature


class Qualified(Struct, frozen=True):
    """A type as declared, with what it says about the object that has it."""

    type: Type
    space: str | None = None
    const: bool = False
    # Set by `__attribute__((aligned(N)))`.
    aligned: int = 0


SCALARS = {
    "bool": Scalar("bool", 1, "bool"),
    **{name: Scalar(name, size, "float") for name, size in keywords.FLOAT_TYPES.items()},
    **{
        name: Scalar(name, size, "unsigned" if name[0] == "u" else "signed")
        for name, size in keywords.INTEGER_TYPES.items()
    },
}
BOOL, INT, LONG, ULONG = (SCALARS[name] for name in ("bool", "int", "long", "ulong"))
VOID = Opaque("void", 1)
# The type of whatever has already been reported. Nothing more is said about it.
ERROR = Opaque("<error>", 1)

NAMED_TYPES: dict[str, Type] = {
    **SCALARS,
    **{
        f"{name}{lanes}": Vector(scalar, lanes)
        for name, scalar in SCALARS.items()
        for lanes in keywords.VECTOR_WIDTHS
        if scalar is not BOOL
    },
    **{
        alias: SCALARS[name]
        for alias, name in (keywords.TYPE_ALIASES | keywords.TYPE_ALIASES_SINCE_2_0).items()
    },
    **{name: Opaque(name) for name in keywords.OPAQUE_TYPES},
    "void": VOID,
}
_INTEGERS = {(scalar.size, scalar.kind): scalar for scalar in SCALARS.values()}


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def alignment(type: Type) -> int:
    if isinstance(type, Array):
        return alignment(type.element)
    return type.alignment if isinstance(type, Record) else max(type.size, 1)


def is_integer(type: Type) -> TypeGuard[Scalar]:
    return isinstance(type, Scalar) and type.kind != "float"


def element_of(type: Scalar | Vector) -> Scalar:
    return type.element if isinstance(type, Vector) else type


def lanes_of(type: Type) -> int:
    return type.lanes if isinstance(type, Vector) else 1


def with_lanes(element: Scalar, lanes: int) -> Scalar | Vector:
    return element if lanes == 1 else Vector(element, lanes)


def integer_of_size(size: int, signed: bool) -> Scalar:
    return _INTEGERS[size, "signed" if signed else "unsigned"]


def truth_type(operand: Type) -> Scalar | Vector:
    """The type of a comparison: `int`, or signed lanes as wide as the operand's."""
    if isinstance(operand, Vector):
        return Vector(integer_of_size(operand.element.size, signed=True), operand.lanes)
    return INT


def promoted(type: Scalar) -> Scalar:
    return INT if type.kind != "float" and type.size < INT.size else type


def common_scalar(left: Scalar, right: Scalar) -> Scalar:
    """C's usual arithmetic conversions."""
    return max(
        promoted(left),
        promoted(right),
        key=lambda scalar: (scalar.kind == "float", scalar.size, scalar.kind == "unsigned"),
    )
