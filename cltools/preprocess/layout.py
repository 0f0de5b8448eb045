"""An expansion as text again."""

from cltools.preprocess.expansion import Expansion
from cltools.preprocess.tokens import TOKEN

_INDENT = "    "
_DEEPEST_INDENT = 20
# A `}` stays on one line with these.
_AFTER_BRACE = (";", ",", ")", "else")


def expansion_text(expansion: Expansion, raw: bool = False) -> str:
    """A statement per line. `raw` puts one space between all tokens, and does not indent."""
    pragmas: dict[int, list[str]] = {}
    for index, pragma in expansion.pragmas:
        pragmas.setdefault(index, []).append(pragma)
    lines: list[list[str]] = []
    # For each open brace: whether its contents go on lines of their own.
    braces: list[bool] = []
    parentheses = [0]
    previous, ends_line = "", True
    for index, token in enumerate(expansion.tokens):
        text = token.text
        closes_block = text == "}" and braces[-1:] == [True]
        if text == "}" and braces:
            braces.pop()
            parentheses.pop()
        if index in pragmas:
            lines += ([pragma] for pragma in pragmas[index])
            ends_line = True
        elif previous == "}" and text in _AFTER_BRACE:
            ends_line = False
        if ends_line or closes_block:
            if ends_line and previous == "}" and not braces and not closes_block and not raw:
                lines.append([])
            lines.append([] if raw else [_INDENT * min(len(braces), _DEEPEST_INDENT)])
        elif raw or token.spaced or _would_join(previous, text):
            lines[-1].append(" ")
        lines[-1].append(text)
        parentheses[-1] += (text == "(") - (text == ")")
        if text == "{":
            braces.append(previous != "=" and braces[-1:] != [False])
            parentheses.append(0)
        ends_line = (
            closes_block or (text == "{" and braces[-1]) or (text == ";" and parentheses[-1] < 1)
        )
        previous = text
    lines += ([pragma] for pragma in pragmas.get(len(expansion.tokens), []))
    return "".join(f"{''.join(line)}\n" for line in lines)


def _would_join(left: str, right: str) -> bool:
    first = TOKEN.match(left + right)
    return not first or first[0] != left or left + right[0] in ("//", "/*", "..")
