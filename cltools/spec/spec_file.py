"""Expand a spec, `NAME.cl.toml`, into variants: one for each row of its matrix.

A variant is one build, so kernels that bring `defines` of their own get variants of their own.
"""

import os
from collections.abc import Iterator
from typing import Any

from msgspec import field, json
from msgspec.structs import replace

from cltools.spec.conventions import tensor_macros
from cltools.spec.defines import define_options, join_options
from cltools.spec.documents import BadKey, convert, read_toml, reading
from cltools.spec.launch import Launch, flat_arguments
from cltools.spec.matrix import Entries, Row, entries, rows
from cltools.spec.paths import resolve_paths
from cltools.spec.ranges import Point, first_point
from cltools.spec.record import Record
from cltools.spec.templates import Scope, as_text, unbraced
from cltools.spec.tensor import Tensor
from cltools.spec.variant import RANGED_IN_LAUNCH, RANGED_IN_TENSOR, Bound, Ranges, Variant

MOST_CHARACTERS_IN_ALL = 300_000_000
_PROJECT_WIDE = {"exclude", "extensions", "host", "profile"}
# A tensor with one of these has a size that is fixed before the launch.
_FIXING = {"macros", "values"}
_NOT_AT_RUN_TIME = "it is fixed before the launch, so it cannot read a size out of `[ranges]`"


class _Kernel(Record, frozen=True, rename={"global_size": "global"}):
    """Templates can stand for any value, so types are checked once they are filled in."""

    where: str | None = None
    defines: dict[str, Any] = field(default_factory=dict)
    kernel: Any = None
    global_size: Any = None
    local: Any = None
    offset: Any = None
    args: Any = None
    bind: Any = None
    after: Any = None
    reference: Any = None
    tolerance: Any = None


class _Spec(Record, frozen=True):
    file: str | None = None
    include: tuple[str, ...] = ()
    prepend: tuple[str, ...] = ()
    options: str = ""
    where: str | None = None
    matrix: dict[str, Any] = field(default_factory=dict)
    ranges: dict[str, tuple[Bound, Bound]] = field(default_factory=dict)
    defines: dict[str, Any] = field(default_factory=dict)
    let: dict[str, Any] = field(default_factory=dict)
    tensors: dict[str, dict[str, Any]] = field(default_factory=dict)
    kernels: dict[str, _Kernel] = field(default_factory=dict)


def read_spec(
    path: str, name: str, pairwise: bool = False, text: str | None = None
) -> list[Variant]:
    """Each id is `name`, followed by the values that tell its row from the others.

    With `pairwise`, a matrix that is too large to list is sampled instead of refused.
    """
    with reading(path):
        document = read_toml(path, text)
        if misplaced := document.keys() & _PROJECT_WIDE:
            raise BadKey(min(misplaced), "this is set for a whole project, in cltools.toml")
        spec = convert(document, _Spec)
        variants: dict[str, Variant] = {}
        size = 0
        for variant in _variants(spec, path, name, pairwise):
            size += len(variant.options) + len(json.encode((variant.names, variant.tensors)))
            if size > MOST_CHARACTERS_IN_ALL:
                problem = f"its rows hold more than {MOST_CHARACTERS_IN_ALL:,} characters in all"
                raise BadKey("matrix", problem)
            if variants.setdefault(variant.id, variant) != variant:
                raise BadKey("matrix", f"two rows that differ are both called `{variant.id}`")
        launched = {launch.name for variant in variants.values() for launch in variant.launches}
        if not variants and spec.where is not None:
            raise BadKey("where", f"`{spec.where}` keeps no row of the matrix")
        for label, kernel in spec.kernels.items():
            if label not in launched:
                raise BadKey(f"kernels.{label}.where", f"`{kernel.where}` keeps no row")
        return list(variants.values())


def _builds(spec: _Spec) -> Iterator[tuple[Entries, dict[str, _Kernel]]]:
    """Each distinct set of extra defines, with the kernels that ask for it."""
    waiting = dict(spec.kernels)
    if not waiting:
        yield {}, {}
    while waiting:
        label, first = next(iter(waiting.items()))
        alike = {
            name: kernel for name, kernel in waiting.items() if kernel.defines == first.defines
        }
        waiting = {name: kernel for name, kernel in waiting.items() if name not in alike}
        for name, kernel in alike.items():
            if str(kernel.after) in spec.kernels.keys() - alike.keys():
                raise BadKey(f"kernels.{name}.after", "chained kernels need the same `defines`")
        yield entries(first.defines, f"kernels.{label}.defines"), alike


def _variants(spec: _Spec, path: str, name: str, pairwise: bool) -> Iterator[Variant]:
    matrix, let = entries(spec.matrix, "matrix"), entries(spec.let, "let")
    for size, (least, most) in spec.ranges.items():
        if least > most:
            raise BadKey(f"ranges.{size}", "it must be [lowest, highest]")
        if size in let:
            raise BadKey(f"ranges.{size}", f"`{size}` is already given by let.{size}")
        let[size] = f"ranges.{size}", least

    def keeps(row: Row) -> bool:
        return _first_row(spec, row, {"where": spec.where}) is not None

    for extra, kernels in _builds(spec):
        defines = entries(spec.defines, "defines") | extra
        for row in rows(matrix, defines, let, keeps if pairwise else None):
            axes = [*row.axes, *(define for define in row.defines if define in extra)]
            for condition, alike in _by_condition(spec, row, kernels).items():
                conditions = {
                    "where": spec.where,
                    f"kernels.{min(alike, default='')}.where": condition,
                }
                if (first := _first_row(spec, row, conditions)) is None:
                    continue
                launched = {
                    label: kernel
                    for label, kernel in alike.items()
                    if first.scope.holds(kernel.where, f"kernels.{label}.where")
                }
                # A row of the spec's own matrix is worth building even if it launches nothing.
                if launched or not extra:
                    launches = tuple(_launch(*pair, first.scope) for pair in launched.items())
                    variant = _variant(spec, path, name, first, axes, launches)
                    yield _with_ranges(variant, spec, first, launched, condition)


def _moving(spec: _Spec, scope: Scope) -> set[str]:
    """The run-time sizes, and the names that depend on them."""
    return {*spec.ranges, *scope.templates_that_read(set(spec.ranges))} if spec.ranges else set()


def _by_condition(
    spec: _Spec, row: Row, kernels: dict[str, _Kernel]
) -> dict[str | None, dict[str, _Kernel]]:
    """Kernels that are launched only for some run-time sizes get a variant of their own."""
    moving = _moving(spec, row.scope)
    groups: dict[str | None, dict[str, _Kernel]] = {} if kernels else {None: {}}
    for label, kernel in kernels.items():
        template = kernel.where and f"{{{unbraced(kernel.where)}}}"
        depends = moving and row.scope.reads(template, f"kernels.{label}.where", moving)
        groups.setdefault(kernel.where if depends else None, {})[label] = kernel
    return groups


def _first_row(spec: _Spec, row: Row, conditions: dict[str, str | None]) -> Row | None:
    """The row at its first run-time sizes that the conditions keep, if they keep any."""
    moving = _moving(spec, row.scope)
    varying = {
        key: text
        for key, text in conditions.items()
        if text and moving and row.scope.reads(f"{{{unbraced(text)}}}", key, moving)
    }
    if not all(
        row.scope.holds(text, key) for key, text in conditions.items() if key not in varying
    ):
        return None
    if not varying:
        return row

    def tried(point: Point) -> tuple[bool, set[str]]:
        scope = row.scope.knowing(point)
        return all(scope.holds(text, key) for key, text in varying.items()), scope.read

    point = first_point(spec.ranges, tried)
    return replace(row, scope=row.scope.knowing(point)) if point else None


def _with_ranges(
    variant: Variant, spec: _Spec, row: Row, kernels: dict[str, _Kernel], condition: str | None
) -> Variant:
    if not spec.ranges:
        return variant
    scope, moving = row.scope, _moving(spec, row.scope)
    let = scope.templates_that_read(set(spec.ranges))
    fixed: dict[str, Any] = {
        key: value for key, value in let.values() if not key.startswith("let.")
    }
    fixed |= {f"defines.{name}": f"{{{name}}}" for name in row.defines if name in moving}
    fixed |= {key: getattr(spec, key) for key in ("file", "include", "prepend", "options")}

    def moved(table: dict[str, Any], key: str, allowed: frozenset[str]) -> dict[str, Any]:
        fixed.update({f"{key}.{name}": table[name] for name in table.keys() - allowed})
        return {name: value for name, value in table.items() if scope.reads(value, key, moving)}

    tensors = {
        name: moved(
            table, f"tensors.{name}", frozenset() if table.keys() & _FIXING else RANGED_IN_TENSOR
        )
        for name, table in spec.tensors.items()
    }
    launches = {
        label: moved(_written(label, kernel), f"kernels.{label}", RANGED_IN_LAUNCH)
        for label, kernel in kernels.items()
    }
    for key, value in sorted(fixed.items()):
        if scope.reads(value, key, moving):
            raise BadKey(key, _NOT_AT_RUN_TIME)
    ranges = Ranges(
        spec.ranges,
        tuple(filter(None, (spec.where, condition))),
        {name: value for name, (_, value) in let.items()},
        {name: table for name, table in tensors.items() if table},
        {label: table for label, table in launches.items() if table},
    )
    if condition is None:
        return replace(variant, ranges=ranges)
    labels = "+".join(kernels)
    name = f"{variant.id}{',' if variant.axes else ':'}kernels={labels}"
    return replace(variant, id=name, axes=variant.axes | {"kernels": labels}, ranges=ranges)


def _variant(
    spec: _Spec, path: str, name: str, row: Row, axes: list[str], launches: tuple[Launch, ...]
) -> Variant:
    scope = row.scope
    names = scope.values()
    tensors = {key: _tensor(table, f"tensors.{key}", scope) for key, table in spec.tensors.items()}
    defines: dict[str, Any] = {}
    for tensor in tensors.values():
        defines |= tensor_macros(tensor)
    defines |= {define: names[define] for define in row.defines}
    texts = {axis: as_text(names[axis]) for axis in axes}
    suffix = ",".join(f"{axis}={text}" for axis, text in texts.items())

    def fill(template: str, key: str) -> str:
        return as_text(scope.fill(template, key))

    try:
        variant = Variant(
            id=f"{name}:{suffix}" if suffix else name,
            file=fill(spec.file, "file") if spec.file else os.path.basename(path)[: -len(".toml")],
            prepend=tuple(fill(file, "prepend") for file in spec.prepend),
            include=tuple(fill(folder, "include") for folder in spec.include),
            options=join_options(define_options(defines), fill(spec.options, "options")),
            launches=launches,
            axes=texts,
            origin=os.path.basename(path),
            tensors=tensors,
            names=names,
        )
    except ValueError as error:
        raise BadKey("kernels", str(error)) from None
    return resolve_paths(variant, os.path.dirname(path))


def _tensor(table: dict[str, Any], key: str, scope: Scope) -> Tensor:
    filled = scope.fill(table, key)
    if isinstance(filled.get("values"), list):
        filled["values"] = list(_flatten(filled["values"]))
    return convert(filled, Tensor, key)


def _flatten(values: list[Any]) -> Iterator[Any]:
    for value in values:
        yield from _flatten(value) if isinstance(value, list) else [value]


def _written(label: str, kernel: _Kernel) -> dict[str, Any]:
    written = {
        "kernel": kernel.kernel or label,
        "global": kernel.global_size,
        "local": kernel.local,
        "offset": kernel.offset,
        "args": kernel.args,
        "bind": kernel.bind,
        "after": kernel.after,
        "reference": kernel.reference,
        "tolerance": kernel.tolerance,
    }
    return {name: value for name, value in written.items() if value is not None}


def _launch(label: str, kernel: _Kernel, scope: Scope) -> Launch:
    key = f"kernels.{label}"
    filled = scope.fill(_written(label, kernel), key)
    if filled["kernel"] != label:
        filled["label"] = label
    if "args" in filled:
        filled["args"] = flat_arguments(filled["args"])
    return convert(filled, Launch, key)
