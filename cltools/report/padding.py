"""Needed padding beside declared padding, with a picture of each footprint over its tensor."""

import json
from collections.abc import Iterator
from itertools import groupby, pairwise

from cltools.api.padding import PaddingReport, Pairs, TensorPadding
from cltools.report.json_report import json_report
from cltools.report.text import counted, json_text

# What lies at a place, by whether the footprint covers it.
_MARKS = {
    ("tensor", True): "#",
    ("tensor", False): "o",
    ("padding", True): "+",
    ("padding", False): ".",
    ("outside", True): "!",
    ("outside", False): " ",
}
LEGEND = "# touched   o untouched   + padding used   . surplus padding   ! missing padding"
# A longer stretch of equal columns or rows is cut short, with a gap in the middle.
_MOST_COLUMNS, _MOST_ROWS = 12, 4
GAP = ("gap", False)

Place = tuple[str, bool]


def padding_json(report: PaddingReport) -> str:
    whole = json.loads(json_report(report.checked))
    for variant in whole["variants"]:
        del variant["accesses"], variant["kernels"]
        variant["tensors"] = report.tensors[variant["id"]]
    return json_text(whole)


def padding_text(report: PaddingReport) -> Iterator[str]:
    """Variants whose tensors all come out the same are shown once."""
    alike: dict[tuple[tuple[str, TensorPadding], ...], list[str]] = {}
    for name, tensors in report.tensors.items():
        if tensors:
            alike.setdefault(tuple(tensors.items()), []).append(name)
    for pairs, (first, *others) in alike.items():
        yield first + (f", and {counted(len(others), 'variant')} more" if others else "")
        width = max(len(name) for name, _ in pairs)
        for name, tensor in pairs:
            yield f"  {name:{width}}  {_headline(tensor)}"
            yield from (f"  {'':{width}}  {line}".rstrip() for line in _details(tensor))
        yield ""
    every = [tensor for tensors in report.tensors.values() for tensor in tensors.values()]
    if any(map(_has_picture, every)):
        yield LEGEND
    counts = {
        "short of padding": sum(tensor.is_short for tensor in every),
        "with surplus": sum(tensor.has_surplus for tensor in every),
        "not worked out": sum(tensor.needs is None for tensor in every),
    }
    measured = sum(map(len, alike.values()))
    outcome = ", ".join(f"{number} {what}" for what, number in counts.items())
    yield f"{counted(len(every), 'tensor')} in {counted(measured, 'variant')}: {outcome}."
    if left := len(report.tensors) - measured:
        yield f"Not measured: {counted(left, 'variant')} with no tensor in a launch that builds."


def _headline(tensor: TensorPadding) -> str:
    title = f"{tensor.dtype}{list(tensor.shape)}"
    if tensor.needs is None:
        return f"{title}: not worked out"
    states = ["short"] * tensor.is_short + ["surplus"] * tensor.has_surplus
    if not states and not _has_picture(tensor):
        return f"{title}: needs no padding, and has none"
    return f"{title}: {' and '.join(states) or 'exact'}"


def _details(tensor: TensorPadding) -> Iterator[str]:
    if _has_picture(tensor) and tensor.needs:
        yield f"needs {_listed(tensor.needs)}" + " at most" * (not tensor.is_exact)
        yield f"has   {_listed(tensor.has)}"
        yield from picture(tensor)
        for run in tensor.folded:
            yield f"axes {', '.join(map(str, run))} are walked as one, and must stay dense"
    if tensor.remark:
        yield tensor.remark


def _listed(pairs: Pairs) -> str:
    return str([list(pair) for pair in pairs])


def _has_picture(tensor: TensorPadding) -> bool:
    return any(map(any, (*tensor.has, *(tensor.needs or ()))))


def picture(tensor: TensorPadding) -> Iterator[str]:
    """The last two axes."""
    rank = len(tensor.shape)
    columns = places_along(tensor, rank - 1, _MOST_COLUMNS)
    rows = places_along(tensor, rank - 2, _MOST_ROWS) if rank > 1 else [("tensor", True)]
    for row in rows:
        yield " ".join(mark_of(row, column) for column in columns)


def mark_of(row: Place, column: Place) -> str:
    if GAP in (row, column):
        return "~" if row != GAP else ":" if column != GAP else " "
    furthest = max(row[0], column[0], key=["tensor", "padding", "outside"].index)
    return _MARKS[furthest, row[1] and column[1]]


def places_along(tensor: TensorPadding, axis: int, most: int) -> list[Place]:
    size, (before, after) = tensor.shape[axis], tensor.has[axis]
    first, last = tensor.touched[axis] if tensor.touched else (0, -1)

    def place(index: int) -> Place:
        within = "padding" if -before <= index < size + after else "outside"
        return "tensor" if 0 <= index < size else within, first <= index <= last

    edges = sorted({-before, 0, size, size + after, first, last + 1})
    places: list[Place] = []
    for kind, pairs in groupby(pairwise(edges), key=lambda pair: place(pair[0])):
        length = sum(end - start for start, end in pairs)
        shortened = [kind] * (most // 2 - 1)
        places += [kind] * length if length <= most else [*shortened, GAP, *shortened]
    return places
