"""Take pragmas out of the tokens: they can stand anywhere, and the grammar has no use for them."""

import re

from cltools.preprocess.tokens import Token


def separate_pragmas(tokens: list[Token]) -> tuple[tuple[Token, ...], tuple[tuple[int, str], ...]]:
    """The other tokens, and each `#pragma` or `_Pragma` with the index of the token after it."""
    kept: list[Token] = []
    pragmas = []
    done = 0
    for at in [n for n, token in enumerate(tokens) if "ragma" in token.text]:
        text, *operand = (token.text for token in tokens[at : at + 4])
        if text.startswith("#pragma"):
            length = 1
        elif text == "_Pragma" and operand[::2] == ["(", ")"] and operand[1][0] == '"':
            length, text = 4, "#pragma " + re.sub(r'\\(["\\])', r"\1", operand[1][1:-1])
        else:
            continue
        kept += tokens[done:at]
        pragmas.append((len(kept), text))
        done = at + length
    return (*kept, *tokens[done:]), tuple(pragmas)
