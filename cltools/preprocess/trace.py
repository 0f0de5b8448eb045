"""What the preprocessor did, step by step. It is recorded only for a caller that passes a Trace."""

from __future__ import annotations

from msgspec import Struct

from cltools.preprocess.lexing import Piece
from cltools.preprocess.macros import Macro
from cltools.preprocess.tokens import Source, Token


class Step(Struct, frozen=True, gc=False):
    """One macro call, replaced by its body. Earlier steps have already changed the text."""

    name: Token
    # None for a macro that the preprocessor computes, such as `__LINE__`.
    macro: Macro | None
    # The call's place in the text being expanded, and how many tokens it has.
    at: int
    length: int
    replacement: list[Token]
    arguments: list[list[Token]] = []
    # By argument: the steps that expanded it first. Their places count from its first token.
    inner: dict[int, list[Step]] = {}


class Trace(Struct, frozen=True):
    # Each stretch of text, and each directive's operands, with the steps that expanded it.
    runs: list[tuple[list[Token], list[Step]]] = []
    # Each conditional or `#undef` that was reached, with the macros in force among its words.
    directives: list[tuple[Piece, dict[str, Macro]]] = []
    # The options, and then each run of `#define` lines that was reached.
    definitions: list[dict[str, Macro]] = []
    includes: list[tuple[Piece, Source]] = []

    def run(self, tokens: list[Token]) -> list[Step]:
        """Starts a run, and gives the list for its steps."""
        self.runs.append((tokens, []))
        return self.runs[-1][1]
