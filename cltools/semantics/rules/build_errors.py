"""syntax-error and type-error: code that no compiler would accept.

When the offending token comes from a macro, the finding stands at the macro's use and lists the
definitions that it came through. When it comes from a `-D` value, the finding names that option.

    float4 wide = (float2)(0, 1);

Fix: correct the code, or the value of the macro that produced it.
"""

from collections.abc import Iterator

from cltools.diagnostic import Diagnostic
from cltools.preprocess.expansion import Expansion
from cltools.preprocess.origins import finding, options_behind, written
from cltools.preprocess.tokens import FAILED_EXPANSION, Source, Token
from cltools.semantics.program import Program


def build_errors(program: Program, expansion: Expansion) -> Iterator[Diagnostic]:
    # One macro call can go wrong many times over, for one reason.
    blamed = {_site(expansion.tokens[use.index]) for use in program.undeclared}
    for fault in program.faults:
        token = expansion.tokens[fault.index]
        if token.text != FAILED_EXPANSION and _site(token) not in blamed:
            blamed.add(_site(token))
            options = tuple(dict.fromkeys(options_behind(token)))
            advice = f"check the value of -D{options[0]}" if options else ""
            yield finding(token, fault.rule, fault.message, symbols=options, help=advice)


def _site(token: Token) -> tuple[Source, int]:
    site = written(token)
    return site.source, site.offset
