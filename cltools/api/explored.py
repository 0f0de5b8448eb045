"""Moved to explored_results.py."""

from cltools.api import explored_results
from cltools.api.results import VariantResult
from cltools.diagnostic import Diagnostic
from cltools.discover.explorer import Derived

explored = explored_results.explored_results


def own_findings(derived: Derived[VariantResult]) -> list[Diagnostic]:
    return explored_results.own_findings(derived, derived.seen.diagnostics)
