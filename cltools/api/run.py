"""Check, then build, launch and compare."""

from collections.abc import Callable, Sequence
from contextlib import closing

from msgspec.structs import replace

from cltools.api.check import check
from cltools.api.results import Report, VariantResult, report_of
from cltools.device.devices import pick_device
from cltools.device.job import Job, Outcome
from cltools.device.runner import run_jobs
from cltools.diagnostic import Diagnostic
from cltools.spec.variant import Variant

# With these there is nothing that could be launched, checked or not.
_UNLAUNCHABLE = ("bad-option", "bad-launch", "missing-kernel")


def run(
    variants: Sequence[Variant],
    *,
    device: str | None = None,
    timeout: float,
    static: bool = True,
    processes: int = 1,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    """A variant with a static error fails unlaunched, unless `static` is off."""
    checked = check(variants, bounds=static, processes=processes).variants
    results = {each.variant.id: _before_launch(each, static) for each in checked}
    jobs = [Job(each.variant, each.calls) for each in results.values() if each.status is None]
    if not jobs:
        return report_of(results.values())
    chosen = pick_device(device)
    on_progress(0, len(jobs))
    with closing(run_jobs(jobs, chosen, timeout)) as outcomes:
        for done, outcome in enumerate(outcomes, start=1):
            results[outcome.id] = _after_launch(results[outcome.id], outcome)
            on_progress(done, len(jobs))
    return report_of(results.values(), chosen.name)


def _before_launch(result: VariantResult, static: bool) -> VariantResult:
    if not static:
        kept = tuple(found for found in result.diagnostics if found.rule in _UNLAUNCHABLE)
        result = replace(result, diagnostics=kept)
    if result.not_checked:
        return replace(result, status="skipped", reason=result.not_checked)
    return replace(result, status="failed") if result.has_errors else result


def _after_launch(result: VariantResult, outcome: Outcome) -> VariantResult:
    def at_its_kernel(found: Diagnostic) -> Diagnostic:
        place = result.kernels.get(found.symbols[0]) if found.symbols and not found.line else None
        if place is None:
            return found
        file, line, column = place
        return replace(found, file=file, line=line, column=column, length=len(found.symbols[0]))

    diagnostics = (*result.diagnostics, *map(at_its_kernel, outcome.diagnostics))
    return replace(result, diagnostics=diagnostics, status=outcome.status, reason=outcome.reason)
