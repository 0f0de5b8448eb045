"""The report as one JSON object."""

from typing import Any

import msgspec

from cltools.api.results import Report, VariantResult
from cltools.diagnostic import Diagnostic

VERSION = 1


def json_report(report: Report) -> str:
    whole = {
        "version": VERSION,
        "diagnostics": [_diagnostic(found) for found in report.diagnostics],
        "variants": [_variant(result) for result in report.variants],
    }
    extras = _present(device=report.device, notes=report.notes, coverage=report.coverage)
    return msgspec.json.encode(whole | extras).decode()


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def _diagnostic(found: Diagnostic) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(found)
    return fields | {"symbols": found.symbols, "expansion": found.expansion}


def _variant(result: VariantResult) -> dict[str, Any]:
    variant = result.variant
    return {
        "id": variant.id,
        "file": variant.file,
        "options": variant.options,
        "accesses": result.accesses,
        "kernels": {name: {"bounds_checked": name in result.bounded} for name in result.kernels},
        **_present(status=result.status, reason=result.reason, not_checked=result.not_checked),
    }
