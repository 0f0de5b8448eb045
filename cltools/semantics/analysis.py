"""From a variant's tokens to its typed program, and to what is wrong with it."""

from cltools.diagnostic import Diagnostic
from cltools.grammar.parser import Parser
from cltools.preprocess.expansion import Expansion
from cltools.semantics.program import Program
from cltools.semantics.rules.build_errors import build_errors
from cltools.semantics.rules.undefined_symbol import undefined_symbols
from cltools.semantics.statements import type_program


class Analyser:
    """Holds what variants share, such as the statements already parsed."""

    def __init__(self, use_cache: bool) -> None:
        self._parser = Parser(use_cache)

    def program(self, expansion: Expansion) -> Program:
        texts = tuple([token.text for token in expansion.tokens])
        standard = expansion.dialect.standard
        return type_program(self._parser.parse(texts, standard), standard)


def findings(program: Program, expansion: Expansion) -> list[Diagnostic]:
    """Those of the preprocessor too, less the ones that share a cause with a later finding."""
    undefined = list(undefined_symbols(program, expansion))
    # A macro that is missing from both code and a condition is one cause.
    named = {found.symbols[0] for found in undefined}
    earlier = (
        found
        for found in expansion.diagnostics
        if found.severity == "error" or found.symbols[0] not in named
    )
    return [*earlier, *undefined, *build_errors(program, expansion)]
