"""Symbolic memory: loads and stores, each recorded with the conditions under which it happens."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import gcd
from typing import Literal, NamedTuple

from cltools.bounds.arithmetic import limits, narrowed
from cltools.bounds.state import (
    Address,
    Atom,
    Cell,
    Cells,
    Region,
    State,
    Untracked,
    Value,
    as_cells,
    choose,
    overwritten,
    unknown,
)
from cltools.bounds.terms import Role, Term, Terms, linear, needs_input
from cltools.semantics import typed
from cltools.semantics.types import (
    BOOL,
    SCALARS,
    Array,
    Pointer,
    Record,
    Scalar,
    Type,
    Vector,
    is_integer,
)
from cltools.spec.call import Memory

Kind = Literal["read", "write"]

MOST_STEPS = 400_000
# A table with more entries than this is known only by its least and greatest.
_MOST_ALTERNATIVES = 32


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
        # How often a private array's known integers were given up for an index that varies.
        self.losses = 0
        self._regions: dict[typed.Variable, Region] = {}
        self._steps = 0

    def step(self, at: int) -> None:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise TooManySteps(self.base + at, f"it takes more than {MOST_STEPS:,} steps to follow")

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Evaluate to learn something, and keep neither the state nor the accesses."""
        state, recorded = self.state, len(self.accesses)
        self.state = state.assuming(1)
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
        if address.region is None or not isinstance(start, int):
            return {}
        cells = self.state.memory.get(address.region, {})
        last = start + type.size
        return {at - start: c for at, c in cells.items() if start <= at <= last - c.type.size}

    def load_atom(self, address: Address, type: Type) -> Atom:
        region, offset = address
        if region in self.inputs:
            return self._load_input(region, offset, type)
        if region is None or not region.tracked:
            source = f"`{region.name}`, which this launch writes" if region else "memory"
            return unknown(self.terms, type, f"a value loaded from {source}")
        return self._load_cell(region, self.state.memory.get(region, {}), offset, type)

    def store(self, address: Address, type: Type, value: Value) -> None:
        region, offset = address
        if region and region.tracked and isinstance(offset, int):
            cells = self.state.memory.get(region, {})
            self.state.memory[region] = overwritten(cells, offset, type.size, as_cells(value, type))
        elif region is None or region.tracked:
            stored = [cell.value for cell in as_cells(value, type).values()]
            self.losses += any(isinstance(each, Term) and not needs_input(each) for each in stored)
            self.forget(region)

    def forget(self, region: Region | None) -> None:
        """Something unknown was written somewhere in `region`, or, for None, anywhere."""
        for each in [region] if region else list(self.state.memory):
            if each.space == "private" and each.reachable:
                self.state.memory[each] = {}

    def _load_cell(self, region: Region, cells: Cells, offset: Term, type: Type) -> Atom:
        """Only offsets inside the region are considered: a load outside it is itself reported."""
        offsets = _alternatives(offset, region, type)
        found = (self._reread(cells.get(at), type) for at in offsets)
        known = (
            [value for value in found if value is not None] if len(offsets) <= len(cells) else []
        )
        if not known or len(known) < len(offsets):
            return unknown(self.terms, type, f"a value of `{region.name}` that is not tracked")
        if len(known) <= _MOST_ALTERNATIVES:
            result = known[-1]
            for at, value in zip(offsets, known[:-1], strict=False):
                result = choose(self.terms, self.terms.equal(offset, at), value, result)
            return result
        reason = f"an entry of `{region.name}`, a table too long to follow"
        numbers = [value for value in known if isinstance(value, int)]
        if len(numbers) < len(known):
            return unknown(self.terms, type, reason)
        return self.terms.leaf("unknown", reason, min(numbers), max(numbers))

    def _reread(self, cell: Cell | None, type: Type) -> Atom | None:
        """The cell as `type` sees it, or None if their bytes do not correspond."""
        if cell is None or cell.type.size != type.size:
            return None
        if cell.type == type or (isinstance(cell.type, Pointer) and isinstance(type, Pointer)):
            return cell.value
        if isinstance(cell.value, Term) and is_integer(type) and type is not BOOL:
            return narrowed(self.terms, cell.value, type)
        return None

    def _load_input(self, region: Region, offset: Term, type: Type) -> Atom:
        memory = self.inputs[region]
        reason = f"a value loaded from `{region.name}`"
        is_free = memory.values is None and memory.range is None
        if not is_integer(type):
            is_input = is_free and isinstance(type, Scalar)
            return Untracked.INPUT if is_input else unknown(self.terms, type, reason)
        least, most = limits(type)
        if not is_free and (stored := SCALARS.get(memory.scalar or "")) and is_integer(stored):
            constant, coefficients = linear(offset)
            is_whole = (
                stored.size == type.size and gcd(constant, *coefficients.values()) % type.size == 0
            )
            if is_whole and memory.values is not None:
                size = stored.size
                cells = {
                    n * size: Cell(stored, int(value)) for n, value in enumerate(memory.values)
                }
                return self._load_cell(region, cells, offset, type)
            if is_whole and memory.range and stored == type:
                least, most = map(int, memory.range)
        role: Role = "input" if is_free else "unknown"
        return self.terms.applied(role, reason, (region, offset), least, most)


def _is_sized(type: Type) -> bool:
    if isinstance(type, Array):
        return type.length is not None and _is_sized(type.element)
    if isinstance(type, Record):
        return type.fields is not None and all(_is_sized(field.type) for field in type.fields)
    return True


def _alternatives(offset: Term, region: Region, type: Type) -> range:
    """Every offset inside the region that the term can be."""
    if isinstance(offset, int):
        return range(offset, offset + 1)
    constant, coefficients = linear(offset)
    stride = gcd(*coefficients.values())
    first = max(offset.low, 0)
    last = min(offset.high, (region.size or 0) - type.size)
    return range(first + (constant - first) % stride, last + 1, stride)
