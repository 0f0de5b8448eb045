"""Print the report of `check`, `run` or `hook` in the chosen format, against any baseline."""

import os
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from cltools.api.results import Report
from cltools.cli.arguments import compiler_flags
from cltools.cli.output import print_data, print_findings, print_lines
from cltools.errors import UsageError
from cltools.report.summary import gaps
from cltools.report.text import counted

if TYPE_CHECKING:
    from cltools.api.baseline import Entry


class Reporter:
    """Make it before the work starts, so that a bad baseline is refused at once."""

    def __init__(self, given: Namespace) -> None:
        self._given = given
        self._known = _known_findings(given)

    def finish(
        self,
        report: Report,
        summary: Iterable[str],
        *,
        hints: Iterable[str] = (),
        whole: bool = True,
        on_quiet: Callable[[list[str]], None] | None = None,
    ) -> int:
        """Print the findings and the closing lines, and return the exit status.

        The report is not `whole` if it leaves out some rules, or some variants of a file. It then
        cannot show that a finding of the baseline is gone. `on_quiet` gets the output if it is
        text with no finding in it.
        """
        given = self._given
        remarks = [*hints, *(f"note: {note}" for note in report.notes), *gaps(report.variants)]
        outcome = []
        if given.baseline is not None:
            report, line = _against_baseline(report, self._known, given, whole)
            outcome = [line]
        closing = [*remarks, *summary, *outcome]
        match given.format:
            case "json":
                from cltools.report.json_report import json_report

                print_data(json_report(report))
                print_lines([*remarks, *outcome], stderr=True)
            case "sarif":
                from cltools.report.sarif import sarif_report

                print_data(sarif_report(report, compiler_flags(given), closing))
                print_lines(closing, stderr=True)
            case "github":
                from cltools.report.github import workflow_commands

                print_data("\n".join(workflow_commands(report, compiler_flags(given), closing)))
            case _:
                if report.diagnostics:
                    print_findings(report, compiler_flags(given))
                elif on_quiet:
                    on_quiet(closing)
                print_lines(closing)
        return report.exit_status(given.strict)


def _known_findings(given: Namespace) -> tuple["Entry", ...]:
    if given.baseline is None:
        if given.update_baseline:
            raise UsageError("--update-baseline needs --baseline FILE")
        return ()
    if os.path.exists(given.baseline):
        from cltools.api.baseline import read_baseline

        return read_baseline(given.baseline)
    if not given.update_baseline:
        raise UsageError(f"no such baseline: {given.baseline}; --update-baseline creates it")
    return ()


def _against_baseline(
    report: Report, known: tuple["Entry", ...], given: Namespace, whole: bool
) -> tuple[Report, str]:
    """The report with only its new findings, and the closing line that accounts for the others."""
    from cltools.api.baseline import compare, settled, write_baseline

    folder = os.path.dirname(given.baseline)
    comparison = compare(report, known, folder)
    gone = settled(comparison, folder) if whole and comparison.unmatched else []
    new = len(comparison.new.diagnostics)
    if given.update_baseline:
        kept = Counter(comparison.unmatched) - Counter(gone)
        write_baseline(given.baseline, [*comparison.current, *kept.elements()])
        outcome = f"Updated {given.baseline}: {counted(new, 'finding')} added, {len(gone)} removed."
        return compare(report, comparison.current, folder).new, outcome
    outcome = f"Baseline: {counted(comparison.known, 'known finding')} not shown, {new} new"
    if gone:
        outcome += f", {len(gone)} no longer found (--update-baseline removes those)"
    return comparison.new, f"{outcome}."
