"""The closing lines of a run."""

from collections import Counter
from collections.abc import Iterator

from cltools.api.results import Report


def run_summary(report: Report) -> Iterator[str]:
    statuses = Counter(result.status for result in report.variants)
    counts = ", ".join(f"{statuses[status]} {status}" for status in ("passed", "failed", "skipped"))
    yield f"Ran on {report.device}: {counts}." if report.device else f"Nothing ran: {counts}."
