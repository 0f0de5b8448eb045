"""What a new spec will say, before it is text."""

import os
from typing import Any

from msgspec import Struct, field

from cltools.discover.defines import Changes, value_of
from cltools.spec.call import Parameter

Value = bool | int | str
# The choices on one axis. Each gives the same macros.
Axis = tuple[Changes, ...]


class Signature(Struct, frozen=True):
    parameters: tuple[Parameter, ...]
    group_size: tuple[int, ...] | None


class Row(Struct, frozen=True):
    """A combination that builds. `picks` has an index into each axis."""

    picks: tuple[int, ...]
    defines: Changes
    signatures: dict[str, Signature]


class Group(Struct, frozen=True):
    """Kernels that take the same macros."""

    kernels: tuple[str, ...]
    fixed: Changes
    axes: tuple[Axis, ...]
    rows: tuple[Row, ...]
    # The combinations that do not build: a condition that holds for them, and why they do not.
    omitted: dict[str, str]
    # By macro, values that the file offers and that no axis has room for.
    spare: dict[str, list[str | None]]
    # By kernel, the words of its code and of what it calls, in the first row.
    code: dict[str, tuple[str, ...]]


class Sketch(Struct, frozen=True):
    """A launch with made-up sizes, as the keys of a spec."""

    keys: dict[str, Any]
    # By the name that their parameters have.
    tensors: dict[str, dict[str, Any]]
    # The buffers that were lengthened or padded, to hold what the kernel touches.
    grown: frozenset[str] = frozenset()
    # What `check` says against it. Only a launch with none is live.
    obstacle: str = ""


class Plan(Struct, frozen=True):
    # `include`, `prepend` and `options`.
    settings: dict[str, Any]
    given: Changes
    groups: tuple[Group, ...]
    # The made-up sizes, by the name that `[let]` gives them.
    sizes: dict[str, int]
    # Tensors that are there for the macros they define.
    described: dict[str, dict[str, Any]]
    launches: dict[str, Sketch] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()


def head_of(name: str, rest: str | None) -> str:
    return name + (rest or "").partition("=")[0]


def spec_value(rest: str | None) -> Value:
    """What a `[defines]` entry says, for the compiler to get `rest` after the macro's name."""
    if not rest:
        return rest is not None
    text = value_of(rest)
    is_number = text.removeprefix("-").isdecimal() and str(int(text)) == text
    return int(text) if is_number and abs(int(text)) < 2**63 else text


def literally(text: str) -> str:
    """A template that gives just this text."""
    return text.replace("{", "{{").replace("}", "}}")


def located(file: str, line: int, message: str) -> str:
    """For a comment, which must not depend on the working folder."""
    return f"{os.path.basename(file)}:{line}: {message}"
