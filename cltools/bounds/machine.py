"""Symbolic memory: loads and stores, each recorded with the conditions under which it happens."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Literal, NamedTuple

from cltools.bounds.loads import Loads
from cltools.bounds.queries import Queries
from cltools.bounds.state import (
    Address,
    Atom,
    Cell,
    Region,
    State,
    Value,
    as_cells,
    integer_parts,
    overwritten,
    unknown,
)
from cltools.bounds.terms import Term, Terms, high, low, needs_input
from cltools.semantics import typed
from cltools.semantics.types import (
    Array,
    Record,
    Type,
    Vector,
)
from cltools.spec.call import Memory

Kind = Literal["read", "write"]

MOST_STEPS = 400_000
_MOST_PARTS_LOADED = 64


class Unsupported(Exception):
    """The kernel cannot be followed past the token at `index`."""

    def __init__(self, index: int, reason: str) -> None:
        super().__init__(reason)
        self.index = index


class TooManySteps(Unsupported):
    pass


class Access(NamedTuple):
    # Token indices: of each call that led here, and last of the access itself.
    site: tuple[int, ...]
    kind: Kind
    address: Address
    size: int
    path: tuple[Term, ...]
    counters: tuple[tuple[str, Term], ...]
    # Why its extent is not known, if it is not.
    doubt: str = ""


class Machine:
    """The first layer of the symbolic evaluator."""

    def __init__(self) -> None:
        self.terms = Terms()
        self.state = State({}, ())
        self.accesses: list[Access] = []
        # Buffers that the launch never writes, so that a load depends on its address alone.
        self.inputs: dict[Region, Memory] = {}
        self.base = 0
        self.calls: tuple[int, ...] = ()
        self.counters: tuple[tuple[str, Term], ...] = ()
        # How often a private array's known values were given up for an index that varies.
        self.losses = 0
        self._regions: dict[typed.Variable, Region] = {}
        self._steps = 0
        self._loads = Loads(self.terms)
        self.queries = Queries()

    def step(self, at: int) -> None:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise TooManySteps(self.base + at, f"it takes more than {MOST_STEPS:,} steps to follow")

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Evaluate to learn something, and keep neither the state nor the accesses."""
        state, recorded = self.state, len(self.accesses)
        self.state = state.copy()
        yield
        self.state = state
        del self.accesses[recorded:]

    def region(self, variable: typed.Variable) -> Region:
        if variable not in self._regions:
            tracked = variable.space in ("private", "constant")
            size = variable.type.size if _is_sized(variable.type) else None
            self._regions[variable] = Region(
                variable.name, variable.space, size, tracked, variable.address_taken
            )
        return self._regions[variable]

    def initialise(self, variable: typed.Variable, value: Value | None) -> None:
        region = self.region(variable)
        if region.tracked:
            self.state.memory[region] = {} if value is None else as_cells(value, variable.type)

    def moved(self, address: Address, distance: Term) -> Address:
        offset = self.terms.add(address.offset, distance)
        return Address(address.region, self.terms.wrap(offset, 64, signed=True))

    def record(self, at: int, kind: Kind, address: Address, size: int, doubt: str = "") -> None:
        if self.state.live:
            site = (*self.calls, self.base + at)
            path = self.state.path
            self.accesses.append(Access(site, kind, address, size, path, self.counters, doubt))

    def load(self, address: Address, type: Type) -> Value:
        if isinstance(type, Vector):
            lanes = (self.moved(address, n * type.element.size) for n in range(type.lanes))
            return [self.load_atom(lane, type.element) for lane in lanes]
        if not isinstance(type, Record | Array):
            return self.load_atom(address, type)
        start = address.offset
        if address.region is None or not (address.region.tracked and isinstance(start, int)):
            parts = islice(integer_parts(type), _MOST_PARTS_LOADED)
            return {
                at: Cell(part, self.load_atom(self.moved(address, at), part)) for at, part in parts
            }
        cells = self.state.memory.get(address.region, {})
        last = start + type.size
        return {at - start: c for at, c in cells.items() if start <= at <= last - c.type.size}

    def load_atom(self, address: Address, type: Type) -> Atom:
        region, offset = address
        if region in self.inputs:
            return self._loads.from_input(region, self.inputs[region], offset, type)
        if region is None or not region.tracked:
            source = f"`{region.name}`, which this launch writes" if region else "memory"
            return unknown(self.terms, type, f"a value loaded from {source}")
        return self._loads.from_cells(region, self.state.memory.get(region, {}), offset, type)

    def store(self, address: Address, type: Type, value: Value) -> None:
        region, offset = address
        if region and region.tracked and isinstance(offset, int):
            cells = self.state.memory.get(region, {})
            self.state.memory[region] = overwritten(cells, offset, type.size, as_cells(value, type))
        elif region is None or region.tracked:
            held = self.state.memory.get(region, {}) if region else {}
            self.losses += any(
                map(_is_informative, [*as_cells(value, type).values(), *held.values()])
            )
            self.forget(region)

    def forget(self, region: Region | None) -> None:
        """Something unknown was written somewhere in `region`, or, for None, anywhere."""
        for each in [region] if region else list(self.state.memory):
            if each.space == "private" and each.reachable:
                self.state.memory[each] = {}


def _is_informative(cell: Cell) -> bool:
    """Whether an address could be proved with it. A sum of loaded data is of no such use."""
    value = cell.value
    if isinstance(value, Term):
        return not needs_input(value) or high(value) - low(value) < 1 << cell.type.size * 8 - 1
    return isinstance(value, Address)


def _is_sized(type: Type) -> bool:
    if isinstance(type, Array):
        return type.length is not None and _is_sized(type.element)
    if isinstance(type, Record):
        return type.fields is not None and all(_is_sized(field.type) for field in type.fields)
    return True
