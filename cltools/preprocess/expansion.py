"""What preprocessing one variant yields."""

from msgspec import Struct

from cltools.diagnostic import Diagnostic
from cltools.language.dialect import Dialect
from cltools.preprocess.lexing import Piece
from cltools.preprocess.tokens import Source, Token


class Decision(Struct, frozen=True):
    """How one `#if` or `#elif` came out, and the macros that made it so."""

    directive: Piece
    taken: bool
    causes: tuple[str, ...]

    @property
    def hidden(self) -> tuple[int, int]:
        """The code that this decision dropped: its own arm, or all the arms after it."""
        piece = self.directive
        return (piece.arm_end, piece.group_end) if self.taken else (piece.end, piece.arm_end)

    def __str__(self) -> str:
        return f"#{self.directive.name} {self.directive.text}"


class Expansion(Struct, frozen=True):
    tokens: tuple[Token, ...]
    # Each `#pragma` line, by the index of the token that follows it.
    pragmas: tuple[tuple[int, str], ...]
    decisions: tuple[Decision, ...]
    # Every file read, the kernel file among them.
    sources: tuple[Source, ...]
    # The macros defined at the end, `-D` options among them.
    macros: frozenset[str]
    diagnostics: tuple[Diagnostic, ...]
    # False if a fault stopped preprocessing, so that `tokens` is not the program.
    complete: bool
    dialect: Dialect = Dialect()
