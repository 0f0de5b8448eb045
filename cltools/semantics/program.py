"""What typing one variant yields. Every `index` is into that variant's tokens."""

from typing import Literal

from msgspec import Struct

from cltools.semantics import typed

# What a name stood for. A "constant" must be an integer constant, as an array's size must. The
# role is "unknown" in code that does not parse with the name left as it is.
Role = Literal["type", "value", "constant", "function", "member", "unknown"]


class UndeclaredUse(Struct, frozen=True):
    index: int
    name: str
    # Names in scope there that are spelt nearly the same.
    similar: tuple[str, ...]
    role: Role = "unknown"


class Fault(Struct, frozen=True):
    index: int
    rule: str
    message: str
    # The tokens of the offending expression or declaration: `tokens[start:end]`.
    start: int = 0
    end: int = 0
    # The variables, functions and typedefs that it names. `Program.declared` has their places.
    names: tuple[str, ...] = ()
    help: str = ""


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
