"""What `cltools macros` prints."""

from collections.abc import Iterator

import msgspec

from cltools.api.macros import FileMacros, MacroReport, MacroUse
from cltools.report.json_report import VERSION
from cltools.report.text import json_text

_MOST_VALUES = 10
_MOST_HOST_LINES = 2
_WIDEST_COLUMN = 44


def macros_json(report: MacroReport) -> str:
    whole = {
        "version": VERSION,
        "diagnostics": [
            msgspec.to_builtins(found) | {"variants": [], "expansion": []}
            for found in report.diagnostics
        ],
        "variants": [],
        "macros": [use for each in report.files for use in each.macros],
        "files": [
            {"file": each.file, "kernels": each.kernels, "caveat": each.caveat}
            for each in report.files
        ],
    }
    return json_text(whole)


def macro_lines(report: MacroReport) -> Iterator[str]:
    for number, each in enumerate(report.files):
        yield from [""] * (number > 0)
        yield each.file
        if each.caveat:
            yield f"  this list may be incomplete: {each.caveat}"
        for kernel in each.kernels or [""] * bool(each.macros):
            yield f"  kernel {kernel}" if kernel else "  no kernel"
            yield from _table(list(_rows(each, kernel))) or ["    needs no macro"]


def _rows(found: FileMacros, kernel: str) -> Iterator[tuple[str, ...]]:
    def is_required(use: MacroUse) -> bool:
        return kernel in use.required_by if kernel else use.required

    uses = [use for use in found.macros if kernel in use.kernels or not kernel]
    for use in sorted(uses, key=lambda use: (not is_required(use), not use.one_of)):
        need = "required" if is_required(use) else "one of" if use.one_of else "optional"
        lines = [f"{each.file}:{each.line}" for each in use.host[:_MOST_HOST_LINES]]
        more = [f"and {len(use.host) - len(lines)} more"] * (len(use.host) > len(lines))
        yield need, use.name + use.parameters, takes(use, need), ", ".join(lines + more)


def takes(use: MacroUse, need: str) -> str:
    values = "|".join(use.values[:_MOST_VALUES]) + "|..." * (len(use.values) > _MOST_VALUES)
    others = ", ".join(name for name in use.one_of if name != use.name)
    parts = (
        values or ("a switch" if use.is_switch else ""),
        f"default {use.default}" if use.default else "",
        f"or else {others}" if need == "one of" else "",
    )
    return "; ".join(filter(None, parts))


def _table(rows: list[tuple[str, ...]]) -> list[str]:
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
    return [
        "    "
        + "  ".join(c.ljust(width) for c, width in zip(row, widths, strict=True) if width).rstrip()
        for row in rows
    ]
