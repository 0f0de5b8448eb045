"""A launch matched to a kernel's signature: what the bounds pass and the device both consume."""

from typing import Literal

from msgspec import Struct

from cltools.spec.launch import Launch
from cltools.spec.tensor import Range, Values


class Parameter(Struct, frozen=True):
    """A kernel parameter, as much as binding needs of it.

    `scalar` is the OpenCL name of the value's (or the pointee's) element type, or None for a
    struct, `void` or an opaque type. `size` is the bytes of one value or pointee, 0 if unknown.
    """

    name: str
    kind: Literal["buffer", "local", "value", "image", "other"]
    scalar: str | None = None
    lanes: int = 1
    size: int = 0


class Memory(Struct, frozen=True):
    """The allocation behind a `global`, `constant` or `local` pointer.

    `values` and `range` are set only where they describe every byte of it, as scalars of type
    `scalar` in memory order: so not for a tensor with padding.
    """

    size: int
    tensor: str | None = None
    scalar: str | None = None
    values: Values | None = None
    range: Range | None = None


class Number(Struct, frozen=True):
    """A scalar or vector passed by value, one entry per lane."""

    lanes: tuple[int | float, ...]


class Call(Struct, frozen=True):
    """A launch that has a `global_size`, with one argument per parameter."""

    launch: Launch
    parameters: tuple[Parameter, ...]
    arguments: tuple[Memory | Number, ...]
