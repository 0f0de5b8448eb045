"""The findings that a project already has, so that only new ones fail.

A finding is known by its rule, its file, its subject and the text of its line, never by the line's
number. It is recorded once for each kernel file that it occurs in, and a record excuses one
finding, so a copy of a faulty line is new. The lines around it tell the copy from the original.
"""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cltools.api.results import Report
from cltools.api.writing import overwrite
from cltools.diagnostic import Diagnostic
from cltools.errors import UsageError
from cltools.source import read_source
from cltools.spec.documents import convert, read_versioned, reading
from cltools.spec.record import Record

VERSION = 1

Key = TypeVar("Key")

_PLACE = re.compile(r"\bline \d+|[^\s`]+\.\w+:\d+")
# Which sides of the context must agree: both, either, and then neither.
_BEST_MATCH_FIRST = slice(0, 2), slice(0, 1), slice(1, 2), slice(0, 0)


class Entry(Record, frozen=True, order=True):
    """Paths start from the baseline's folder. `message` is only there to be read."""

    kernel_file: str
    file: str
    rule: str
    message: str
    fingerprint: str
    # The lines before it, and those after it.
    context: tuple[str, str]


class _Document(Record, frozen=True):
    version: int
    findings: tuple[Entry, ...]


class Comparison(Struct, frozen=True):
    # The report with its new findings alone.
    new: Report
    known: int
    # What the report would record, and the entries that no finding matched.
    current: tuple[Entry, ...]
    unmatched: tuple[Entry, ...]


class Outcome(Struct, frozen=True):
    # With its new findings alone. After an update there are none.
    report: Report
    known: int
    new: int
    # Entries whose findings are no longer there.
    gone: int


class Baseline:
    def __init__(self, path: str, update: bool) -> None:
        """It is read at once, so that a bad one is refused before any checking."""
        if not (update or os.path.exists(path)):
            raise UsageError(f"no such baseline: {path}; --update-baseline creates it")
        self._path = path
        self._update = update
        self._entries = read_baseline(path) if os.path.exists(path) else ()

    def apply(self, report: Report, whole: bool) -> Outcome:
        """A report that is not `whole`, in its rules or a file's variants, shows nothing gone."""
        folder = os.path.dirname(self._path)
        comparison = compare(report, self._entries, folder)
        gone = settled(comparison, folder) if whole and comparison.unmatched else []
        shown = comparison.new
        if self._update:
            kept = Counter(comparison.unmatched) - Counter(gone)
            write_baseline(self._path, [*comparison.current, *kept.elements()])
            shown = replace(report, diagnostics=())
        return Outcome(shown, comparison.known, len(comparison.new.diagnostics), len(gone))


def read_baseline(path: str) -> tuple[Entry, ...]:
    with reading(path):
        return convert(read_versioned(path, VERSION), _Document).findings


def write_baseline(path: str, entries: Iterable[Entry]) -> None:
    """Sorted, with one entry on each line, so that a review shows what was excused."""
    lines = ",\n".join(json.dumps(msgspec.to_builtins(entry)) for entry in sorted(entries))
    overwrite(path, f'{{"version": {VERSION}, "findings": [\n{lines}\n]}}\n')


def compare(report: Report, entries: Iterable[Entry], folder: str) -> Comparison:
    files = {result.variant.id: result.variant.file for result in report.variants}
    current = dict(_entries(report.diagnostics, files, folder))
    new, unmatched = current, dict(enumerate(entries))
    for sides in _BEST_MATCH_FIRST:
        key = partial(_identity, sides)
        new, unmatched = (
            _without(new, unmatched.values(), key),
            _without(unmatched, new.values(), key),
        )
    diagnostics = [
        replace(found, variants=variants)
        for index, found in enumerate(report.diagnostics)
        if (variants := tuple(name for name in found.variants if (index, files[name]) in new))
    ]
    return Comparison(
        replace(report, diagnostics=tuple(diagnostics)),
        len(report.diagnostics) - len(diagnostics),
        tuple(current.values()),
        tuple(unmatched.values()),
    )


def settled(comparison: Comparison, folder: str) -> list[Entry]:
    """The unmatched entries that are gone for good, given that no variant of a file was left out.

    An entry stays while its file went unchecked, and a rule of `run` while its file did not run.
    """
    from cltools.api.rules import all_rules

    on_device = {rule.name for rule in all_rules().values() if rule.stage == "device"}
    checked: dict[str, bool] = {}
    ran: dict[str, bool] = {}
    for result in comparison.new.variants:
        file = _relative(result.variant.file, folder)
        checked[file] = checked.get(file, True) and not result.not_checked
        ran[file] = ran.get(file, True) and bool(result.runs) and result.status != "skipped"
    return [
        entry
        for entry in comparison.unmatched
        if (ran if entry.rule in on_device else checked).get(entry.kernel_file)
        or not os.path.exists(os.path.join(folder, entry.kernel_file))
    ]


def _identity(sides: slice, entry: Entry) -> tuple[str, ...]:
    return entry.kernel_file, entry.file, entry.rule, entry.fingerprint, *entry.context[sides]


def _without(
    entries: dict[Key, Entry], others: Iterable[Entry], key: Callable[[Entry], object]
) -> dict[Key, Entry]:
    """Each of `others` takes away the first of `entries` that has the same key."""
    waiting = Counter(map(key, others))
    left = {}
    for name, entry in entries.items():
        waiting[key(entry)] -= 1
        if waiting[key(entry)] < 0:
            left[name] = entry
    return left


def _entries(
    diagnostics: Iterable[Diagnostic], files: dict[str, str], folder: str
) -> Iterator[tuple[tuple[int, str], Entry]]:
    """An entry for each finding, by its index, in each kernel file."""
    lines_of = cache(_squeezed_lines)
    for index, found in enumerate(diagnostics):
        lines = lines_of(found.file) if found.line else []
        message = _PLACE.sub("…", found.message)
        subject = f"{found.access} {found.buffer}" if found.buffer else message
        fingerprint = _digest(subject, *lines[found.line - 1 : found.line])
        before, after = reversed(lines[: max(found.line - 1, 0)]), lines[found.line :]
        context = _neighbours(before), _neighbours(after)
        written = _relative(found.file, folder) if os.path.exists(found.file) else found.file
        for file in dict.fromkeys(files[name] for name in found.variants):
            entry = Entry(
                _relative(file, folder), written, found.rule, message, fingerprint, context
            )
            yield (index, file), entry


def _neighbours(lines: Iterable[str]) -> str:
    return _digest(*islice(filter(None, lines), 2))[:8]


def _squeezed_lines(file: str) -> list[str]:
    """With no spaces or trailing comments, which change when code is merely formatted."""
    return ["".join(line.partition("//")[0].split()) for line in read_source(file).split("\n")]


def _digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:16]


def _relative(path: str, folder: str) -> str:
    return Path(os.path.relpath(os.path.realpath(path), os.path.realpath(folder))).as_posix()
