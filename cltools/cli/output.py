"""Print a report in the format asked for."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable

from cltools.api.results import Report
from cltools.cli.arguments import compiler_flags


def print_findings(report: Report, given: Namespace, stderr: bool = False) -> None:
    from cltools.report.console import make_console
    from cltools.report.terminal import Findings

    console = make_console(stderr)
    for finding in Findings(report, compiler_flags(given)):
        console.print(finding)


def finish(report: Report, given: Namespace, *summaries: Callable[[Report], Iterable[str]]) -> int:
    """Print the report, and return the exit status."""
    from cltools.report.summary import gaps
    from cltools.report.text import printable

    if given.format == "json":
        from cltools.report.json_report import json_report

        print(json_report(report))
        for line in gaps(report):
            print(printable(line), file=sys.stderr)
    else:
        if report.diagnostics:
            print_findings(report, given)
        for summary in (gaps, *summaries):
            for line in summary(report):
                print(printable(line))
    return report.exit_status(given.strict)
