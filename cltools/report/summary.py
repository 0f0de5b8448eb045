"""The closing lines: what was checked, what failed and what could not be checked, separately."""

from collections import Counter
from collections.abc import Iterator

from cltools.api.results import Report
from cltools.report.text import counted


def gaps(report: Report) -> Iterator[str]:
    """A line for each file that was not checked, and for each reason to skip a variant."""
    results = report.variants
    for file, reason in dict.fromkeys((r.variant.file, r.not_checked) for r in results):
        if reason:
            yield f"{file} was not checked: {reason}"
    skips = Counter(r.reason for r in results if r.status == "skipped" and not r.not_checked)
    for reason, number in skips.items():
        yield f"skipped {counted(number, 'variant')}: {reason}"


def check_line(report: Report) -> str:
    checked = [result for result in report.variants if not result.not_checked]
    kernels = {(r.variant.file, name) for r in checked for name in r.kernels}
    files = {result.variant.file for result in checked}
    severities = Counter(found.severity for found in report.diagnostics)
    failed = sum(result.has_errors for result in checked)
    line = (
        f"Checked {counted(len(checked), 'variant')} of {counted(len(kernels), 'kernel')}"
        f" in {counted(len(files), 'file')}: {counted(severities['error'], 'error')}"
        + (f" in {counted(failed, 'variant')}" if failed else "")
        + f", {counted(severities['warning'], 'warning')}."
    )
    if any(result.bounded for result in checked):
        proved, violated, unproved = (
            sum(getattr(result.accesses, verdict) for result in checked)
            for verdict in ("proved", "violated", "unproved")
        )
        line += f" Accesses: {proved} proved, {violated} violated, {unproved} unproved."
    unbounded = Counter(
        (r.variant.file, name) for r in checked for name in r.kernels.keys() - r.bounded
    )
    bounded = {(r.variant.file, name) for r in checked for name in r.bounded}
    dropped = {(r.variant.file, name) for r in checked for name in r.dropped} - kernels
    stopped = sum(result.has_errors and not result.bounded for result in checked)
    left = {
        f"bounds of {counted(len(unbounded.keys() - bounded), 'kernel')}": unbounded.keys()
        - bounded,
        f"bounds in {counted(stopped, 'failed variant')}": stopped and bounded,
        f"{counted(len(dropped), 'kernel')} that no variant compiles": dropped,
        counted(len(report.variants) - len(checked), "variant"): len(report.variants)
        - len(checked),
    }
    missing = "; ".join(text for text, applies in left.items() if applies)
    return f"{line} Not checked: {missing}." if missing else line


def run_line(report: Report) -> str:
    statuses = Counter(result.status for result in report.variants)
    counts = ", ".join(f"{statuses[status]} {status}" for status in ("passed", "failed", "skipped"))
    return f"Ran on {report.device}: {counts}." if report.device else f"Nothing ran: {counts}."
