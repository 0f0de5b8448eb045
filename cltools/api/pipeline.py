"""One variant through every static stage."""

from functools import cached_property

from msgspec.structs import replace

from cltools.api.expand import expand
from cltools.api.results import Place, VariantResult
from cltools.diagnostic import Diagnostic
from cltools.errors import UsageError
from cltools.grammar.parser import Parser
from cltools.preprocess.expansion import Expansion
from cltools.preprocess.files import Files
from cltools.preprocess.origins import position, written
from cltools.preprocess.surface import spelt_kernels, template_placeholder
from cltools.semantics import typed
from cltools.semantics.program import Program
from cltools.semantics.rules.bad_launch import bind_launch
from cltools.semantics.rules.build_errors import build_errors
from cltools.semantics.rules.missing_kernel import missing_kernels
from cltools.semantics.rules.undefined_symbol import undefined_symbols
from cltools.semantics.statements import type_program
from cltools.spec.call import Call
from cltools.spec.options import Options
from cltools.spec.variant import Variant


class Pipeline:
    """Holds what variants share: the files as first read, and the statements already parsed."""

    def __init__(self, bounds: bool, use_cache: bool) -> None:
        self._bounds = bounds
        self._use_cache = use_cache
        self._files = Files()
        self._spelt: dict[str, frozenset[str]] = {}

    @cached_property
    def _parser(self) -> Parser:
        return Parser(self._use_cache)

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
        source = self._files.source(variant.file)
        if result.has_errors and (placeholder := template_placeholder(source)):
            reason = f"it is a text template (`{placeholder}`): check the file that it renders to"
            return VariantResult(variant=variant, not_checked=reason)
        if variant.file not in self._spelt:
            self._spelt[variant.file] = spelt_kernels(source)
        return replace(result, dropped=self._spelt[variant.file].difference(result.kernels))

    def _check(self, variant: Variant) -> VariantResult:
        options, expansion = expand(variant, self._files)
        result = VariantResult(
            variant=variant,
            diagnostics=expansion.diagnostics,
            includes=tuple(each.path for each in expansion.sources if each.path != variant.file),
        )
        if not expansion.complete:
            return result
        texts = tuple([token.text for token in expansion.tokens])
        program = type_program(self._parser.parse(texts, options.standard), options.standard)
        undefined = list(undefined_symbols(program, expansion))
        # A macro that is missing from both code and a condition is one cause.
        named = {found.symbols[0] for found in undefined}
        earlier = (
            d for d in result.diagnostics if d.severity == "error" or d.symbols[0] not in named
        )
        result = replace(
            result,
            kernels={name: _place(kernel, expansion) for name, kernel in program.kernels.items()},
            diagnostics=(*earlier, *undefined, *build_errors(program, expansion)),
        )
        builds = not result.has_errors
        launched = (launch.kernel for launch in variant.launches)
        missing = missing_kernels(launched, variant.file, program, expansion)
        result = replace(result, diagnostics=(*result.diagnostics, *missing))
        return self._launch(result, options, program, expansion) if builds else result

    def _launch(
        self, result: VariantResult, options: Options, program: Program, expansion: Expansion
    ) -> VariantResult:
        variant = result.variant
        bound = [
            bind_launch(variant, launch, options, program.kernels[launch.kernel], expansion)
            for launch in variant.launches
            if launch.global_size is not None and launch.kernel in program.kernels
        ]
        calls = tuple(each for each in bound if isinstance(each, Call))
        refused = (each for each in bound if isinstance(each, Diagnostic))
        result = replace(result, diagnostics=(*result.diagnostics, *refused), calls=calls)
        if not (calls and self._bounds):
            return result
        from cltools.api.accesses import check_accesses  # a file with no launch need not load it

        found, counts = check_accesses(program, expansion, calls)
        return replace(
            result,
            diagnostics=(*result.diagnostics, *found),
            bounded=frozenset(call.launch.kernel for call in calls),
            accesses=counts,
        )


def _place(kernel: typed.Function, expansion: Expansion) -> Place:
    name = written(expansion.tokens[kernel.name_index])
    return name.source.path, *position(name)
