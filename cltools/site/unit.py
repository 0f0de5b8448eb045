"""Read one kernel file in all its variants. This is the part of a build that workers share."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from cltools.api.results import VariantResult
from cltools.preprocess.surface import spelt_kernels
from cltools.preprocess.tokens import Source
from cltools.site.comments import Block, comment_above
from cltools.site.paths import Paths
from cltools.site.views import Reader, Views


class Order(Struct, frozen=True):
    """A kernel file's checked variants, and the macros that its host may pass."""

    name: str
    results: tuple[VariantResult, ...]
    options: frozenset[str]


class Kernel(Struct, frozen=True):
    # Its number in the views. None if no variant compiles it.
    number: int | None
    name: str
    file: str
    line: int
    last_line: int
    comment: list[Block]


class Unit(Struct, frozen=True):
    # The text of each file that the preprocessor read, by name. The site reads no other.
    texts: dict[str, str]
    # The names that the tables' file numbers stand for.
    files: list[str]
    tables: bytes
    replay_tables: bytes
    # Each variant's view.
    views: list[int]
    distinct_expansions: int
    kernels: list[Kernel]
    symbols: list[tuple[str, str, str, int]]
    # Why it shows no variant, if reading them broke down.
    failure: str = ""


def read_units(paths: Paths, orders: Sequence[Order]) -> list[Unit]:
    reader = Reader(paths)
    return [_read(reader, order) for order in orders]


def lost_unit(paths: Paths, order: Order, reason: str) -> Unit:
    unread = tuple(replace(result, broke_down=True) for result in order.results)
    return replace(_read(Reader(paths), replace(order, results=unread)), failure=reason)


def _read(reader: Reader, order: Order) -> Unit:
    views = Views(reader, order.options)
    numbers = [
        views.add_unread() if result.broke_down else views.add(result.variant)
        for result in order.results
    ]
    kernels = [
        Kernel(
            number,
            name,
            file,
            line,
            views.last_lines[number],
            comment_above(views.sources[file], line),
        )
        for (file, line, name), number in views.kernels.items()
    ]
    if order.name in views.sources:
        kernels += _uncompiled(views.sources[order.name], order.name, kernels)
    tables = views.tables()
    return Unit(
        {order.name: ""} | {name: source.text for name, source in views.sources.items()},
        list(views.files),
        tables,
        views.replay_tables(),
        numbers,
        views.distinct_expansions,
        sorted(kernels, key=lambda kernel: (kernel.file, kernel.line, kernel.name)),
        sorted(views.symbols),
    )


def _uncompiled(source: Source, file: str, compiled: list[Kernel]) -> Iterator[Kernel]:
    names = {kernel.name for kernel in compiled}
    for name, offset in spelt_kernels(source).items():
        line = source.position(source.code.rindex("kernel", 0, offset))[0]
        # What looks like a name may be a macro that makes one.
        if name not in names and not any((file, line) == (k.file, k.line) for k in compiled):
            yield Kernel(None, name, file, line, line, comment_above(source, line))
