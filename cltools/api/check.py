"""Every static rule, on every variant."""

import os
from collections.abc import Sequence
from functools import partial

from cltools.api.pipeline import Pipeline
from cltools.api.processes import in_chunks
from cltools.api.results import Report, VariantResult, report_of
from cltools.spec.bind import refuse_unbound_tensors
from cltools.spec.variant import Variant


def check(
    variants: Sequence[Variant], *, bounds: bool = True, use_cache: bool = True, processes: int = 1
) -> Report:
    results = list(in_chunks(partial(_check_all, bounds, use_cache), variants, processes))
    _refuse_unbound(results)
    return report_of(_without_headers(results))


def _check_all(bounds: bool, use_cache: bool, variants: Sequence[Variant]) -> list[VariantResult]:
    return list(map(Pipeline(bounds, use_cache).check, variants))


def _refuse_unbound(results: list[VariantResult]) -> None:
    """Only a spec whose every launch was bound shows that a tensor is never used."""
    doubtful = {
        result.variant.origin
        for result in results
        if len(result.calls) < sum(each.global_size is not None for each in result.variant.launches)
    }
    sound = (result for result in results if result.variant.origin not in doubtful)
    refuse_unbound_tensors([(result.variant, result.calls) for result in sound])


def _without_headers(results: list[VariantResult]) -> list[VariantResult]:
    """A file with no spec and no kernel, which others include, was checked as part of them."""
    included = set(map(os.path.realpath, {path for each in results for path in each.includes}))
    return [
        result
        for result in results
        if result.variant.origin
        or result.kernels
        or result.dropped
        or os.path.realpath(result.variant.file) not in included
    ]
