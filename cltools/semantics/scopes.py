"""Nested scopes, and the faults noticed while walking through them."""

from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from cltools.language.keywords import built_in_type_names
from cltools.semantics import typed
from cltools.semantics.program import Fault, UndeclaredUse
from cltools.semantics.types import ERROR, NAMED_TYPES, Qualified, Record

# A variable, a function's overloads, a typedef, an enumerator, or a tag's record.
Symbol = typed.Variable | list[typed.Function] | Qualified | typed.Constant | Record

_MOST_SUGGESTIONS = 50


class Scopes:
    def __init__(self, standard: int) -> None:
        self.standard = standard
        # The index of the first token of the item being typed.
        self.base = 0
        self.faults: list[Fault] = []
        self.undeclared: list[UndeclaredUse] = []
        self.doubts: list[tuple[int, str]] = []
        self.declared: dict[str, list[int]] = {}
        built_in = {name: Qualified(NAMED_TYPES[name]) for name in built_in_type_names(standard)}
        self._stack: list[dict[str, Symbol]] = [{**built_in}, {}]
        self._similar: dict[str, tuple[str, ...]] = {}

    @property
    def at_program_scope(self) -> bool:
        return len(self._stack) == 2

    @property
    def innermost(self) -> dict[str, Symbol]:
        return self._stack[-1]

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._stack.append({})
        yield
        self._stack.pop()

    def lookup(self, name: str) -> Symbol | None:
        for scope in reversed(self._stack):
            if name in scope:
                return scope[name]
        return None

    def declare(self, at: int, name: str, symbol: Symbol) -> None:
        earlier = self.innermost.get(name)
        is_sound = isinstance(earlier, typed.Variable) and earlier.type is not ERROR
        if is_sound and not self.at_program_scope:
            self.fault(at, f"{name} is already declared in this scope")
        self.innermost[name] = symbol
        self.declared.setdefault(name, []).append(self.base + at)

    def excuse(self, names: frozenset[str]) -> None:
        """Say no more about names that an unparsed item may have declared."""
        for name in names:
            if self.lookup(name) is None:
                self.innermost[name] = typed.Variable(name, ERROR, "private")

    def fault(self, at: int, message: str, rule: str = "type-error") -> typed.Invalid:
        self.faults.append(Fault(self.base + at, rule, message))
        return typed.Invalid(at, ERROR)

    def doubt(self, at: int, reason: str) -> None:
        self.doubts.append((self.base + at, reason))

    def missing(self, at: int, name: str) -> typed.Invalid:
        if name not in self._similar and len(self._similar) < _MOST_SUGGESTIONS:
            visible = [known for scope in self._stack[1:] for known in scope]
            self._similar[name] = tuple(get_close_matches(name, visible, n=1, cutoff=0.85))
        self.undeclared.append(UndeclaredUse(self.base + at, name, self._similar.get(name, ())))
        return typed.Invalid(at, ERROR)
