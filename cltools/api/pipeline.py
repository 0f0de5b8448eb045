"""One variant through every static stage."""

from msgspec.structs import replace

from cltools.api.frontend import Frontend
from cltools.api.launches import check_launches
from cltools.api.results import Place, VariantResult
from cltools.errors import UsageError
from cltools.preprocess.expansion import Expansion
from cltools.preprocess.origins import position, unexpanded_pieces, written
from cltools.preprocess.rules.unused_define import unused_defines
from cltools.preprocess.surface import spelt_kernels, template_placeholder
from cltools.semantics import typed
from cltools.semantics.analysis import findings
from cltools.semantics.rules.missing_kernel import missing_kernels
from cltools.spec.variant import Variant


class Pipeline:
    """Holds what variants share: the files as first read, and the statements already parsed."""

    def __init__(self, bounds: bool, use_cache: bool) -> None:
        self._bounds = bounds
        self._frontend = Frontend(use_cache)
        self._spelt: dict[str, frozenset[str]] = {}

    def check(self, variant: Variant) -> VariantResult:
        try:
            result = self._check(variant)
        except UsageError:
            raise
        except Exception as error:
            # One variant's failure must not cost the others their results.
            too_deep = isinstance(error, RecursionError)
            reason = "its code nests too deeply" if too_deep else f"internal error: {error!r}"
            return VariantResult(variant=variant, not_checked=reason, broke_down=True)
        source = self._frontend.files.source(variant.file)
        if result.has_errors and (placeholder := template_placeholder(source)):
            reason = f"it is a text template (`{placeholder}`): check the file that it renders to"
            return VariantResult(variant=variant, not_checked=reason)
        if variant.file not in self._spelt:
            self._spelt[variant.file] = spelt_kernels(source)
        return replace(result, dropped=self._spelt[variant.file].difference(result.kernels))

    def _check(self, variant: Variant) -> VariantResult:
        options, expansion = self._frontend.expand(variant)
        read = dict.fromkeys([*(source.path for source in expansion.sources), *expansion.probed])
        result = VariantResult(
            variant=variant,
            diagnostics=expansion.diagnostics,
            includes=tuple(path for path in read if path != variant.file),
            absent=expansion.absent,
        )
        if not expansion.complete:
            return result
        program = self._frontend.program(expansion)
        undeclared = (
            cause
            for use in program.undeclared
            for token in [expansion.tokens[use.index]]
            for cause in unexpanded_pieces(token, expansion.macros) or [token]
        )
        result = replace(
            result,
            kernels={name: _place(kernel, expansion) for name, kernel in program.kernels.items()},
            diagnostics=(
                *findings(program, expansion),
                *unused_defines(options, expansion, undeclared),
            ),
        )
        builds = not result.has_errors
        launched = (launch.kernel for launch in variant.launches)
        missing = missing_kernels(launched, variant.file, program, expansion)
        result = replace(result, diagnostics=(*result.diagnostics, *missing))
        if not builds:
            return result
        return check_launches(result, options, program, expansion, self._frontend, self._bounds)


def _place(kernel: typed.Function, expansion: Expansion) -> Place:
    name = written(expansion.tokens[kernel.name_index])
    return name.source.path, *position(name)
