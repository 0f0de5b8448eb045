"""Check a whole program, typing only the items that no earlier variant has shown to be sound.

An item's typing depends on its tokens, on what its names mean, and on a little about the function
around it. Under that key the memo holds what a sound item declares. Typed trees from the memo mix
the variables of many functions and variants, so none is handed out: when a later stage asks for a
function's body, it is typed afresh, from the meanings that its names had. That body is shared by
the variants in which the function, and all that it may call, are the same and in the same place.
"""

from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property, lru_cache, partial

from msgspec import Struct
from msgspec.structs import replace

from cltools.grammar import tree
from cltools.grammar.items import Texts
from cltools.semantics import typed
from cltools.semantics.declarations import VariableMaker
from cltools.semantics.functions import Definition, Functions
from cltools.semantics.links import Links
from cltools.semantics.pragmas import Pragmas
from cltools.semantics.predeclared import Predeclared
from cltools.semantics.program import Fault, Program, UndeclaredUse, Widening
from cltools.semantics.scopes import Doubt, Prototype, Scopes, Symbol
from cltools.semantics.types import Type

_REMEMBERED_ITEMS = 50_000
_REMEMBERED_FUNCTIONS = 500

Items = tuple[tree.Item, ...]
Meanings = tuple[Symbol | None, ...]
_Found = tuple[Prototype, tree.Item, Meanings]


class _Sound(Struct, frozen=True):
    # Held so that its `id`, which is in the key, stays its own.
    node: tree.Node
    declared: dict[str, Symbol | None]
    statement: typed.Statement


class Memo:
    """What the variants of one dialect share."""

    def __init__(self) -> None:
        self.items: dict[tuple[object, ...], _Sound] = {}
        self.functions: dict[tuple[object, ...], typed.Function] = {}
        # Equal declarations make one object, so that the items after them have equal keys.
        self.variable: VariableMaker = lru_cache(_REMEMBERED_ITEMS)(typed.Variable)


class _Definitions:
    """A variant's functions, each made when it is first wanted."""

    def __init__(
        self, predeclared: Predeclared, shared: dict[tuple[object, ...], typed.Function]
    ) -> None:
        self._predeclared = predeclared
        self._shared = shared
        self.found: dict[tuple[str, tuple[Type, ...]], _Found] = {}
        self._made: dict[tuple[str, tuple[Type, ...]], typed.Function] = {}

    def function(self, prototype: Prototype) -> typed.Function:
        key = prototype.name, prototype.type.parameters
        if key not in self._made:
            self._made[key] = (
                self._defined(*self.found[key]) if key in self.found else _bare(prototype)
            )
        return self._made[key]

    def _defined(self, known: Prototype, item: tree.Item, meanings: Meanings) -> typed.Function:
        # The function holds `self`, and so the nodes whose `id`s are in its key.
        reached = self.reached([(known, item, meanings)])
        key = tuple([(what, id(x.node), x.offset, names) for what, x, names in reached])
        if key not in self._shared:
            if len(self._shared) >= _REMEMBERED_FUNCTIONS:
                self._shared.clear()
            sizes = known.work_group_size, known.sub_group_size
            places = item.offset, item.offset + item.node.at
            typing = partial(self._typed, item, meanings)
            self._shared[key] = typed.Function(
                known.name, known.type, known.is_kernel, *sizes, *places, typing
            )
        return self._shared[key]

    @cached_property
    def _by_name(self) -> dict[str, list[_Found]]:
        named: dict[str, list[_Found]] = {}
        for each in self.found.values():
            named.setdefault(each[0].name, []).append(each)
        return named

    def reached(self, first: list[_Found]) -> list[_Found]:
        """These, and then every definition that they name, directly or through others."""
        found, unreached = [*first], dict(self._by_name)
        for _, item, _ in found:
            for name in sorted(unreached.keys() & item.names):
                found += unreached.pop(name)
        return found

    def _typed(
        self, item: tree.Item, meanings: Meanings
    ) -> tuple[tuple[typed.Variable, ...], typed.Block]:
        scopes = Scopes(self._predeclared)
        scopes.names.update(zip(item.names, meanings, strict=True))
        definition = _Typer(scopes, typed.Variable, self.function).item(item, item.offset)
        assert isinstance(definition, Definition)
        return definition.parameters, definition.body


def _bare(prototype: Prototype) -> typed.Function:
    return typed.Function(prototype.name, prototype.type)


class _Typer(Functions):
    """Types every item that it is given."""

    def __init__(
        self,
        scopes: Scopes,
        variable: VariableMaker,
        function: Callable[[Prototype], typed.Function],
    ) -> None:
        super().__init__(scopes, variable)
        self._function = function

    def function(self, prototype: Prototype) -> typed.Function:
        return self._function(prototype)

    def check_unroll_count(self, loop: tree.Loop) -> None:
        """It has no bearing on the typed tree."""

    def item(self, item: tree.Item, start: int) -> typed.Statement:
        self.scopes.base = start
        return self.statement(item.node) if self.scopes.depth else self._outermost(item.node)

    def _outermost(self, node: tree.Node) -> typed.Statement:
        scopes = self.scopes
        match node:
            case tree.Function() if definition := self.definition(node):
                return definition
            case tree.Declaration():
                return self.declaration(node)
            case tree.Function() | tree.Evaluate(expression=None):
                pass
            case tree.Unparsed() | tree.Evaluate(expression=tree.Intrinsic(name="_Static_assert")):
                self.statement(node)
            case tree.Evaluate(expression=tree.Call(base=tree.Name() as name)) if self.may_be_macro(
                name
            ):
                scopes.missing(name.at, name.text, "unknown")
            case _ if any(isinstance(note, Fault | UndeclaredUse) for note in scopes.notes):
                scopes.never_reuse()  # an echo of that, most likely
            case _:
                message = "a statement outside any function: is there a `}` too many above?"
                scopes.fault(0, message, rule="syntax-error")
        return typed.Evaluate(node.at, None)


class Checker(_Typer):
    def __init__(
        self,
        predeclared: Predeclared,
        pragmas: Pragmas,
        parse: Callable[[Texts], Items],
        memo: Memo | None,
    ) -> None:
        """With no memo, it records what each name stands for."""
        scopes = Scopes(predeclared, None if memo else Links())
        super().__init__(scopes, memo.variable if memo else typed.Variable, _bare)
        self._pragmas = pragmas
        self._parse = parse
        self._sound = memo.items if memo else None
        self._functions = memo.functions if memo else {}

    def program(self, items: Items) -> Program:
        scopes = self.scopes
        definitions = _Definitions(scopes.predeclared, self._functions)
        variables = []
        unparsed: set[str] = set()
        for item in items:
            meanings = tuple(map(scopes.names.get, item.names))
            statement = self.item(item, item.offset)
            if type(statement) is Definition:
                known = statement.prototype
                definitions.found[known.name, known.type.parameters] = known, item, meanings
            elif type(statement) is typed.Declare:
                variables.append((item.offset, statement))
            elif isinstance(item.node, tree.Unparsed):
                unparsed |= item.node.names
        kernels = [known for known, _, _ in definitions.found.values() if known.is_kernel]
        return Program(
            {known.name: definitions.function(known) for known in kernels},
            tuple(variables),
            tuple(scopes.take(UndeclaredUse)),
            (*scopes.take(Fault), *self._pragmas.faults),
            tuple((doubt.index, doubt.reason) for doubt in scopes.take(Doubt)),
            _reachable(scopes.take(Widening), definitions),
            frozenset(unparsed),
            items,
            scopes.links.resolved() if scopes.links else {},
        )

    def item(self, item: tree.Item, start: int) -> typed.Statement:
        scopes, pragmas, memo = self.scopes, self._pragmas, self._sound
        passed = bisect_right(pragmas.marks, start)
        self.is_half_enabled = pragmas.is_half_enabled[passed]
        if memo is None or pragmas.marks[passed] < start + item.length:
            return super().item(item, start)
        names, depth = scopes.names, scopes.depth
        context = id(item.node), depth > 0, depth > 1, self.result, self.in_kernel
        key = context, self.is_half_enabled, *map(names.get, item.names)
        known = memo.get(key)
        if known and not (depth and known.declared and not scopes.here.isdisjoint(known.declared)):
            for name, symbol in known.declared.items():
                scopes.bind(name, symbol)
            return known.statement
        noted, logged = len(scopes.notes), len(scopes.log)
        statement = super().item(item, start)
        if len(scopes.notes) == noted:
            if len(memo) >= _REMEMBERED_ITEMS:
                memo.clear()
            declared = {name: names[name] for name, _ in scopes.log[logged:]}
            memo[key] = _Sound(item.node, declared, statement)
        return statement

    def check_unroll_count(self, loop: tree.Loop) -> None:
        scopes = self.scopes
        index = scopes.base + loop.at
        if index not in self._pragmas.counts:
            return
        noted = len(scopes.notes)
        match self._parse((*self._pragmas.counts[index], ";")):
            case (tree.Item(node=tree.Evaluate(expression=tree.Node() as count)),):
                self.positive(count, "the count of `#pragma unroll`")
        # Its tokens are not among the variant's, so what is said of them is said at the loop.
        faults, uses = scopes.take(Fault, noted), scopes.take(UndeclaredUse, noted)
        del scopes.notes[noted:]
        scopes.notes += [
            replace(each, index=index, start=index, end=index + 1, kind="unroll-count")
            for each in faults
        ]
        scopes.notes += [replace(each, index=index) for each in uses]


def _reachable(widenings: list[Widening], definitions: _Definitions) -> tuple[Widening, ...]:
    """Those in a kernel, or in a function that one names. With no kernel, all of them."""
    if not widenings:
        return ()
    kernels = [each for each in definitions.found.values() if each[0].is_kernel]
    if not kernels:
        return tuple(widenings)
    reached = definitions.reached(kernels)
    spans = sorted((item.offset, item.offset + item.length) for _, item, _ in reached)
    starts = [start for start, _ in spans]
    return tuple(
        each
        for each in widenings
        if (passed := bisect_right(starts, each.index)) and each.index < spans[passed - 1][1]
    )
