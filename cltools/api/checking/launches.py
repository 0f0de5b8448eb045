"""Bind a variant's launches to its kernels, and judge their accesses."""

from msgspec.structs import replace

from cltools.api.checking.frontend import Frontend
from cltools.api.results import VariantResult
from cltools.diagnostic import Diagnostic
from cltools.preprocess.expansion import Expansion
from cltools.semantics.program import Program
from cltools.semantics.rules.bad_launch import bind_launch
from cltools.spec.binding.call import Call
from cltools.spec.options import Options


def check_launches(
    result: VariantResult,
    options: Options,
    program: Program,
    expansion: Expansion,
    frontend: Frontend,
    bounds: bool,
) -> VariantResult:
    """`result`, which builds, with its calls and, if `bounds` is set, their verdicts."""
    variant = result.variant
    bound = [
        bind_launch(variant, launch, options, program.kernels[launch.kernel], expansion)
        for launch in variant.launches
        if launch.global_size is not None and launch.kernel in program.kernels
    ]
    calls = tuple(each for each in bound if isinstance(each, Call))
    refused = (each for each in bound if isinstance(each, Diagnostic))
    result = replace(result, diagnostics=(*result.diagnostics, *refused), calls=calls)
    if not (calls and bounds):
        return result
    # A file with no launch need not load the bounds pass.
    from cltools.api.checking.accesses import build_of, check_accesses

    build = build_of(variant, options, program, expansion, frontend)
    found, counts = check_accesses(variant, build, calls)
    return replace(
        result,
        diagnostics=(*result.diagnostics, *found),
        bounded=frozenset(call.launch.kernel for call in calls),
        accesses=counts,
    )
