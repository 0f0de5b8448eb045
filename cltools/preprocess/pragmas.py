"""Take pragmas out of the tokens: they can stand anywhere, and the grammar has no use for them."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from cltools.preprocess.tokens import TOKEN, Token


def separate_pragmas(tokens: list[Token]) -> Iterator[tuple[list[Token], Token | None]]:
    """Each stretch of code, and the `#pragma` or `_Pragma` after it as one `#pragma` token."""
    done = 0
    for at in [n for n, token in enumerate(tokens) if "ragma" in token.text]:
        text, *operand = (token.text for token in tokens[at : at + 4])
        if text.startswith("#pragma"):
            length = 1
        elif text == "_Pragma" and operand[::2] == ["(", ")"] and operand[1][0] == '"':
            length, text = 4, "#pragma " + re.sub(r'\\(["\\])', r"\1", operand[1][1:-1])
        else:
            continue
        yield tokens[done:at], replace(tokens[at], text=text)
        done = at + length
    yield tokens[done:] if done else tokens, None


def unroll_operand(pragma: Token) -> list[Token]:
    """A compiler expands these tokens, though it prints them as they are."""
    if len(pragma.text) <= len("#pragma unroll"):
        return []
    _, _, name, *operand = [*TOKEN.findall(pragma.text), ""]
    return [replace(pragma, text=text) for text in operand[:-1]] if name == "unroll" else []
