"""The report as one JSON object."""

from typing import Any

import msgspec

from cltools.api.results import DeviceRun, Report, VariantResult
from cltools.diagnostic import Diagnostic
from cltools.report.text import json_text
from cltools.spec.timing import Timing

VERSION = 1


def json_report(report: Report) -> str:
    whole = {
        "version": VERSION,
        "diagnostics": [_diagnostic(found) for found in report.diagnostics],
        "variants": [_variant(result) for result in report.variants],
    }
    extras = _present(
        device=report.device,
        devices=report.devices if len(report.devices) > 1 else None,
        notes=report.notes,
        coverage=report.coverage,
        interrupted=report.interrupted,
    )
    return json_text(whole | extras)


def timing_fields(timing: Timing) -> dict[str, Any]:
    return {
        "seconds": timing.seconds,
        "bytes": timing.bytes,
        "bytes_per_second": timing.bytes_per_second,
    }


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def _diagnostic(found: Diagnostic) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(found)
    return fields | {"symbols": found.symbols, "expansion": found.expansion}


def _variant(result: VariantResult) -> dict[str, Any]:
    variant = result.variant
    runs = [{"device": run.device, **_run(run)} for run in result.runs]
    return {
        "id": variant.id,
        "file": variant.file,
        "options": variant.options,
        "accesses": result.accesses,
        "kernels": {name: {"bounds_checked": name in result.bounded} for name in result.kernels},
        **_present(status=result.status, reason=result.reason, not_checked=result.not_checked),
        **(_run(result.runs[0]) if len(result.runs) == 1 else _present(runs=runs)),
    }


def _run(run: DeviceRun) -> dict[str, Any]:
    timings = [{"launch": each.launch, **timing_fields(each)} for each in run.timings]
    return _present(status=run.status, reason=run.reason, timings=timings)
