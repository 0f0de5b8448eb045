"""What typing one variant yields. Every `index` is into that variant's tokens."""

from msgspec import Struct

from cltools.semantics import typed


class UndeclaredUse(Struct, frozen=True):
    index: int
    name: str
    # Names in scope there that are spelt nearly the same.
    similar: tuple[str, ...]


class Fault(Struct, frozen=True):
    index: int
    rule: str
    message: str


class Program(Struct, frozen=True):
    kernels: dict[str, typed.Function]
    # Program-scope declarations in order, each with the index of its first token.
    globals: tuple[tuple[int, typed.Declare], ...]
    undeclared: tuple[UndeclaredUse, ...]
    faults: tuple[Fault, ...]
    # Where the typed tree may differ from a compiler's, and why. Nothing is proved from it then.
    doubts: tuple[tuple[int, str], ...]
    # Where each name was declared, in any scope.
    declared: dict[str, list[int]]
    # Names in program-scope items that did not parse. A kernel may be among them.
    unparsed_names: frozenset[str]
