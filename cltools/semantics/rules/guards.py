"""Find the `#if` that hid a name's declaration, and say what would bring it back."""

import re
from typing import NamedTuple

from cltools.preprocess.expansion import Decision, Expansion
from cltools.preprocess.origins import place
from cltools.preprocess.tokens import Token

_NOT_TYPES = (
    "return",
    "else",
    "case",
    "goto",
    "do",
    "defined",
    "ifdef",
    "ifndef",
    "if",
    "elif",
    "undef",
)


class Hidden(NamedTuple):
    declaration: Token
    decision: Decision
    is_macro: bool

    def note(self) -> str:
        decision = self.decision
        verb = "defined" if self.is_macro else "declared"
        outcome = "true, and it is in a later arm" if decision.taken else "false"
        return (
            f"{self.declaration.text} is {verb} at {place(self.declaration)}, but `{decision}`"
            f" at {place(decision.directive.anchor)} is {outcome}"
        )


def hidden_declarations(name: str, expansion: Expansion) -> list[Hidden]:
    """Dropped code is not parsed, so a declaration is recognised by what comes before the name."""
    found = []
    use = re.compile(rf"{re.escape(name)}(?![\w$])")
    for decision in expansion.decisions:
        source = decision.directive.source
        start, end = decision.hidden
        for match in use.finditer(source.code, start, end):
            before = source.code[max(start, match.start() - 80) : match.start()]
            ending = re.search(r"(?:([\w$]+)\s+|(\))\s+|[\w$]\s+\*+\s*)\Z", before)
            if ending and ending[1] not in _NOT_TYPES:
                token = Token(name, True, source, match.start())
                found.append(Hidden(token, decision, ending[1] == "define"))
                break
    return found


def guard_advice(causes: tuple[str, ...], expansion: Expansion) -> str:
    absent = [name for name in causes if name not in expansion.macros]
    if absent:
        return "pass " + " ".join(f"-D{name}" for name in absent)
    return f"look at the value of {', '.join(causes)}" if causes else ""
