"""Find the `#if` that hid a name's declaration, and say what would bring it back."""

import re
from typing import NamedTuple

from cltools.preprocess.expansion import Decision, Expansion
from cltools.preprocess.origins import place
from cltools.preprocess.tokens import Source, Token

_NOT_TYPES = "return|else|case|goto|do|defined|(el)?if(n?def)?|undef"
# A word, an attribute's `)`, `T *`, or `const T*`. With one word alone, `a*b` would be a product.
_BEFORE_A_DECLARED_NAME = (
    r"(?:([\w$]+)\s+|\)\s+|[\w$]\s+\*+\s*"
    r"|\b(?:__)?(?:global|local|constant|private|const)\s+[\w$]+\*+\s*)\Z"
)
_MACRO_NAMED_KERNEL = r"kernel\s+void\s+(\w+)\s*\([^;{}*]*?\)\s*\("
_HALF_PRAGMA = r"EXTENSION\s+(cl_khr_fp16)\s*:\s*enable"


class Hidden(NamedTuple):
    declaration: Token
    decision: Decision
    is_macro: bool

    def condition(self, beside: Token) -> str:
        decision = self.decision
        outcome = "true, which drops the arms after it" if decision.taken else "false"
        return f"`{decision}` at {place(decision.directive.anchor, beside)} is {outcome}"

    def note(self, beside: Token) -> str:
        name, verb = self.declaration, "defined" if self.is_macro else "declared"
        return f"{name.text} is {verb} at {place(name, beside)}, but {self.condition(beside)}"


def _unanimous(expansion: Expansion) -> list[Decision]:
    """An include guard drops its header the second time, which hides nothing."""
    outcomes = {(each.directive, each.taken) for each in expansion.decisions}
    return [
        each for each in expansion.decisions if (each.directive, not each.taken) not in outcomes
    ]


def hidden_declarations(name: str, expansion: Expansion) -> list[Hidden]:
    """Dropped code is not parsed, so a declaration is recognised by what comes before the name."""
    found = []
    use = re.compile(rf"{re.escape(name)}(?![\w$])")
    for decision in _unanimous(expansion):
        source = decision.directive.source
        start, end = decision.hidden
        for match in use.finditer(source.code, start, end):
            before = source.code[max(start, match.start() - 80) : match.start()]
            ending = re.search(_BEFORE_A_DECLARED_NAME, before)
            if ending and not re.fullmatch(_NOT_TYPES, ending[1] or ""):
                token = _token(name, source, match.start())
                found.append(Hidden(token, decision, ending[1] == "define"))
                break
    return found


def hidden_macro_named_kernels(expansion: Expansion) -> list[Hidden]:
    """Dropped kernels whose name a macro makes, as in `kernel void NAME(OP)(...)`."""
    return _hidden_matches(_MACRO_NAMED_KERNEL, expansion)


def hidden_half_pragma(expansion: Expansion) -> Hidden | None:
    return next(iter(_hidden_matches(_HALF_PRAGMA, expansion)), None)


def _hidden_matches(pattern: str, expansion: Expansion) -> list[Hidden]:
    return [
        Hidden(_token(match[1], source, match.start(1)), decision, is_macro=False)
        for decision in _unanimous(expansion)
        for source in [decision.directive.source]
        if (match := re.compile(pattern).search(source.code, *decision.hidden))
    ]


def _token(text: str, source: Source, offset: int) -> Token:
    """Dropped code was never cut into tokens, and a finding needs one to stand at."""
    return Token(text, True, source, offset)


def guard_advice(causes: tuple[str, ...], expansion: Expansion) -> str:
    absent = [name for name in causes if name not in expansion.macros]
    if absent:
        return "pass " + " ".join(f"-D{name}" for name in absent)
    return f"look at the value of {', '.join(causes)}" if causes else ""
