"""Expand a spec, `NAME.cl.toml`, into variants: one for each row of its matrix.

A variant is one build, so kernels that bring `defines` of their own get variants of their own.
"""

import os
from collections.abc import Iterator
from typing import Any

from msgspec import field

from cltools.spec.conventions import tensor_macros
from cltools.spec.defines import define_options, join_options
from cltools.spec.documents import BadKey, convert, read_toml, reading, refuse_unsupported
from cltools.spec.launch import Launch
from cltools.spec.matrix import Entries, Row, entries, rows
from cltools.spec.paths import resolve_paths
from cltools.spec.templates import Scope, as_text
from cltools.spec.tensor import Record, Tensor
from cltools.spec.variant import Variant


class _Kernel(Record, frozen=True, rename={"global_size": "global"}):
    """Templates can stand for any value, so types are checked once they are filled in."""

    where: str | None = None
    defines: dict[str, Any] = field(default_factory=dict)
    kernel: Any = None
    global_size: Any = None
    local: Any = None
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
    defines: dict[str, Any] = field(default_factory=dict)
    let: dict[str, Any] = field(default_factory=dict)
    tensors: dict[str, dict[str, Any]] = field(default_factory=dict)
    kernels: dict[str, _Kernel] = field(default_factory=dict)


def read_spec(path: str, name: str) -> list[Variant]:
    """Each id is `name`, followed by the values that tell its row from the others."""
    with reading(path):
        document = read_toml(path)
        refuse_unsupported(document, ("ranges", "extensions", "host", "profile"))
        spec = convert(document, _Spec)
        variants: dict[str, Variant] = {}
        for variant in _variants(spec, path, name):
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


def _variants(spec: _Spec, path: str, name: str) -> Iterator[Variant]:
    matrix, let = entries(spec.matrix, "matrix"), entries(spec.let, "let")
    for extra, kernels in _builds(spec):
        for row in rows(matrix, entries(spec.defines, "defines") | extra, let):
            if not row.scope.holds(spec.where, "where"):
                continue
            launches = tuple(
                _launch(label, kernel, row.scope)
                for label, kernel in kernels.items()
                if row.scope.holds(kernel.where, f"kernels.{label}.where")
            )
            # A row of the spec's own matrix is worth building even if it launches nothing.
            if launches or not extra:
                axes = [*row.axes, *(define for define in row.defines if define in extra)]
                yield _variant(spec, path, name, row, axes, launches)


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


def _launch(label: str, kernel: _Kernel, scope: Scope) -> Launch:
    written = {
        "kernel": kernel.kernel or label,
        "global": kernel.global_size,
        "local": kernel.local,
        "args": kernel.args,
        "bind": kernel.bind,
        "after": kernel.after,
        "reference": kernel.reference,
        "tolerance": kernel.tolerance,
    }
    key = f"kernels.{label}"
    filled = scope.fill({name: value for name, value in written.items() if value is not None}, key)
    if filled["kernel"] != label:
        filled["label"] = label
    return convert(filled, Launch, key)
