"""Findings as a person reads them: what is wrong, where, in which variants, and what to do."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from rich.cells import cell_len
from rich.text import Text

from cltools.api.results import Report
from cltools.diagnostic import Diagnostic
from cltools.errors import UsageError
from cltools.report.console import styled
from cltools.report.text import printable
from cltools.report.triggers import expand_command, which_variants
from cltools.source import read_source
from cltools.spec.variant import Variant

_COLOURS = {"error": "bold red", "warning": "bold yellow"}
_FRAME = "blue"
_WIDEST_EXCERPT = 160
_MOST_FRAMES = 4
# Findings that reading the expanded code helps with, even where no macro is involved.
_ABOUT_EXPANSION = ("missing-kernel", "syntax-error", "type-error")


class Findings:
    def __init__(self, report: Report, flags: Sequence[str] = ()) -> None:
        self._report = report
        self._flags = flags
        self._variants = {result.variant.id: result.variant for result in report.variants}
        self._lines = cache(_source_lines)

    def __iter__(self) -> Iterator[Text]:
        for found in self._report.diagnostics:
            yield Text("\n").join([*self._render(found), Text()])

    def _render(self, found: Diagnostic) -> Iterator[Text]:
        colour, margin = _COLOURS[found.severity], " " * len(str(found.line))
        yield styled((f"{found.severity}[{found.rule}]", colour), (f": {found.message}", "bold"))
        place = ":".join(map(str, filter(None, (found.file, found.line, found.column))))
        yield styled((f"{margin}┌─ ", _FRAME), place)
        notes = list(self.notes(found))
        lines = self._lines(found.file) if found.line else []
        if 0 < found.line <= len(lines):
            text, indent, width = _excerpt(lines[found.line - 1], found.column, found.length)
            yield styled((f"{found.line}│ ", _FRAME), text)
            marks = f"{' ' * indent}{'^' * width} {found.label}".rstrip()
            yield styled((f"{margin}│ ", _FRAME), (marks, colour))
        elif found.label:
            notes.insert(0, found.label)
        for note in notes:
            yield styled((f"{margin}= ", _FRAME), note.replace("\n", f"\n{margin}  "))

    def notes(self, found: Diagnostic) -> Iterator[str]:
        frames = [
            f"through {frame.macro}, {frame.file}" + (f":{frame.line}" if frame.line else "")
            for frame in found.expansion
        ]
        if len(frames) > _MOST_FRAMES:
            frames[2:-1] = [f"through {len(frames) - 3} more macros"]
        yield from frames
        yield from found.notes
        affected = [self._variants[name] for name in found.variants]
        is_derived = bool(affected) and not affected[0].origin and bool(affected[0].axes)
        files = {variant.file for variant in affected}
        siblings = [variant for variant in self._variants.values() if variant.file in files]
        if len(siblings) > 1:
            yield which_variants(affected, siblings)
        if found.buffer and len(affected) > 1:
            yield f"shown for {affected[0].id}"
        if found.help:
            yield f"help: {found.help}"
        if affected and (is_derived or found.expansion or found.rule in _ABOUT_EXPANSION):
            shown = min(affected, key=_complexity) if is_derived else affected[0]
            yield f"see it: {expand_command(shown, self._flags)}"


def _complexity(variant: Variant) -> int:
    return len(variant.options)


def _source_lines(file: str) -> list[str]:
    with suppress(UsageError):
        return read_source(file).split("\n")
    return []


def _excerpt(line: str, column: int, length: int) -> tuple[str, int, int]:
    """The part of the line to show, and where the marks under it start and how many there are."""
    start = max(column - 1, 0)
    before, after = line[:start], line[start:]
    if len(before) > _WIDEST_EXCERPT // 2 and len(line) > _WIDEST_EXCERPT:
        before = "..." + before[-_WIDEST_EXCERPT // 2 :]
    if len(before) + len(after) > _WIDEST_EXCERPT:
        after = after[: _WIDEST_EXCERPT - len(before)] + "..."
    before, after = (printable(part.replace("\t", "    ")) for part in (before, after))
    return (before + after).rstrip(), cell_len(before), max(cell_len(after[:length]), 1)
