"""Where a service that shows the repository should pin a finding."""

import os
from pathlib import Path

from msgspec.structs import replace

from cltools.api.results import Report
from cltools.diagnostic import BUILT_IN, COMMAND_LINE, Diagnostic


def repository_root() -> Path:
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)


def from_root(file: str, root: Path) -> Path:
    """Absolute only if the file is outside `root`."""
    path = Path(os.path.realpath(file))
    return path.relative_to(root) if path.is_relative_to(root) else path


def pinned(report: Report) -> list[Diagnostic]:
    """The findings, each on a line of a file. One about a `-D` goes to its spec."""
    variants = {result.variant.id: result.variant for result in report.variants}

    def pin(found: Diagnostic) -> Diagnostic:
        if found.file in (COMMAND_LINE, BUILT_IN):
            variant = variants[found.variants[0]]
            found = replace(found, file=variant.origin or variant.file)
        return found if found.line else replace(found, line=1, column=0, length=0)

    return list(map(pin, report.diagnostics))
