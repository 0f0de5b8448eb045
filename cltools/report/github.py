"""The report as workflow commands, which GitHub Actions shows beside the code.

Every line is one command. The runner looks for commands inside any other line, so text from a
source must never be printed bare.
"""

from collections.abc import Iterable, Iterator, Sequence

from cltools.api.results import Report
from cltools.report.places import from_root, pinned, repository_root
from cltools.report.terminal import Findings
from cltools.report.text import printable

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def workflow_commands(
    report: Report, flags: Sequence[str], closing_lines: Iterable[str]
) -> Iterator[str]:
    root = repository_root()
    for found, shown in zip(pinned(report), Findings(report, flags), strict=True):
        place = {"file": from_root(found.file, root).as_posix(), "line": found.line}
        if found.column:
            place |= {"col": found.column, "endColumn": found.column + max(found.length - 1, 0)}
        yield _command(found.severity, shown.plain.rstrip(), title=found.rule, **place)
    yield _command("notice", "\n".join(closing_lines), title="cltools")


def _command(name: str, message: str, **properties: object) -> str:
    pairs = (f"{key}={str(value).translate(_IN_PROPERTY)}" for key, value in properties.items())
    return printable(f"::{name} {','.join(pairs)}::{message.translate(_IN_MESSAGE)}")
