"""The flags that say how to report, and printing a report by them."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from cltools.cli.arguments import compiler_flags
from cltools.errors import UsageError
from cltools.report.text import counted, printable

if TYPE_CHECKING:
    from cltools.api.baseline import Entry
    from cltools.api.results import Report


def add_reporting(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reporting")
    group.add_argument(
        "--format",
        choices=("text", "json", "sarif", "github"),
        default="text",
        help="default: %(default)s",
    )
    group.add_argument("--strict", action="store_true", help="make warnings fail")
    group.add_argument("--baseline", metavar="FILE", help="report only findings that are not in it")
    group.add_argument(
        "--update-baseline", action="store_true", help="record the present findings in that file"
    )


def known_findings(given: Namespace) -> tuple["Entry", ...]:
    """The entries of `--baseline`."""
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


def print_findings(report: "Report", given: Namespace, stderr: bool = False) -> None:
    from cltools.report.console import make_console
    from cltools.report.terminal import Findings

    console = make_console(stderr)
    for finding in Findings(report, compiler_flags(given)):
        console.print(finding)


def finish(
    report: "Report",
    given: Namespace,
    *summaries: Callable[["Report"], Iterable[str]],
    whole: bool = True,
    on_quiet: Callable[[list[str]], None] = lambda lines: None,
) -> int:
    """Print the report, and return the exit status.

    The report is not `whole` if it leaves out some rules, or some variants of a file. It then
    cannot show that a finding of the baseline is gone. `on_quiet` gets the output if it is text
    with no finding in it.
    """
    from cltools.report.summary import gaps

    caveats = list(gaps(report))
    counts = [line for summary in summaries for line in summary(report)]
    if given.baseline is not None:
        report, outcome = _against_baseline(report, given, whole)
        counts.append(outcome)
    closing = [*caveats, *counts]
    if given.format == "json":
        from cltools.report.json_report import json_report

        print(json_report(report))
        print_lines(caveats, stderr=True)
    elif given.format == "sarif":
        from cltools.report.sarif import sarif_report

        print(sarif_report(report, compiler_flags(given), closing))
        print_lines(closing, stderr=True)
    elif given.format == "github":
        from cltools.report.github import workflow_commands

        print_lines(workflow_commands(report, compiler_flags(given), closing))
    else:
        if report.diagnostics:
            print_findings(report, given)
        else:
            on_quiet(closing)
        print_lines(closing)
    return report.exit_status(given.strict)


def print_lines(lines: Iterable[str], stderr: bool = False) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr if stderr else sys.stdout)


def _against_baseline(report: "Report", given: Namespace, whole: bool) -> tuple["Report", str]:
    """The report with only its new findings, and the closing line that accounts for the others."""
    from cltools.api.baseline import compare, settled, write_baseline

    folder = os.path.dirname(given.baseline)
    comparison = compare(report, known_findings(given), folder)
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
