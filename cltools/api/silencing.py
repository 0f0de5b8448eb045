"""A comment that names a rule silences it on its line, or on the next if it stands alone."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from msgspec.structs import replace

from cltools.api.results import VariantResult
from cltools.diagnostic import Diagnostic
from cltools.errors import UsageError
from cltools.source import read_source

_COMMENT = re.compile(r"^(.*?)/[/*].*?\bcltools:\s*ignore\[\s*([\w-]+)\s*\]")


def without_silenced(results: Sequence[VariantResult]) -> list[VariantResult]:
    silenced_in = cache(_silenced)

    def is_silenced(found: Diagnostic) -> bool:
        return found.line > 0 and (found.line, found.rule) in silenced_in(found.file)

    def quieter(result: VariantResult) -> VariantResult:
        silenced = tuple(filter(is_silenced, result.diagnostics))
        kept = tuple(found for found in result.diagnostics if found not in silenced)
        return replace(result, diagnostics=kept, silenced=silenced)

    return [quieter(each) if each.diagnostics else each for each in results]


def _silenced(file: str) -> set[tuple[int, str]]:
    with suppress(UsageError):
        return {
            (number + (not comment[1].strip()), comment[2])
            for number, line in enumerate(read_source(file).split("\n"), start=1)
            if "cltools:" in line and (comment := _COMMENT.match(line))
        }
    return set()
