"""Expand a statement once for all the variants that agree on the macros it reads.

A result is found by the `-D` macros that it read, since those are what tell variants apart, and is
then held against every other name that it looked up. Variants share their `Macro` objects, so a
reused token has the same origin that a fresh one would have.
"""

from collections.abc import Hashable, Mapping
from typing import Any

from msgspec import Struct

from cltools.diagnostic import COMMAND_LINE
from cltools.language.names import is_identifier
from cltools.preprocess.expander import Computed
from cltools.preprocess.macros import Macro

# All is forgotten at once when this many tokens were read or made, which holds about 100 MB.
_MOST_TOKENS = 2_000_000
_TOKENS_PER_ENTRY = 10

Table = Mapping[str, Macro | Computed]


class Entry(Struct, frozen=True, gc=False):
    result: Any
    # What making it took from the limit on expansion.
    cost: int
    defined: dict[str, Macro | Computed]
    undefined: frozenset[str]


class Memo:
    def __init__(self) -> None:
        self._entries: dict[Hashable, dict[tuple[str, ...], dict[Hashable, Entry]]] = {}
        self._size = 0

    def find(self, key: Hashable, macros: Table) -> Entry | None:
        for options, entries in self._entries.get(key, {}).items():
            entry = entries.get(tuple(map(macros.get, options)))
            if (
                entry
                and entry.defined.items() <= macros.items()
                and macros.keys().isdisjoint(entry.undefined)
            ):
                return entry
        return None

    def keep(self, key: Hashable, macros: Table, read: set[str], result: Any, cost: int) -> None:
        """`read` is every name that was looked up in `macros` on the way to `result`."""
        defined = {name: macros[name] for name in read & macros.keys()}
        options = []
        for name, macro in defined.items():
            if not isinstance(macro, Macro):
                return  # `__COUNTER__` and `__LINE__` are not the same twice
            if macro.name.source.path == COMMAND_LINE:
                options.append(name)
        self._size += cost + _TOKENS_PER_ENTRY
        if self._size > _MOST_TOKENS:
            self._entries, self._size = {}, 0
        options.sort()
        entries = self._entries.setdefault(key, {}).setdefault(tuple(options), {})
        undefined = frozenset(filter(is_identifier, read - defined.keys()))
        entries[tuple(map(macros.get, options))] = Entry(result, cost, defined, undefined)
