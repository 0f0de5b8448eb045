"""Take pragmas out of the tokens: they can stand anywhere, and the grammar has no use for them."""

import re

from msgspec.structs import replace

from cltools.preprocess.tokens import TOKEN, Token

# Expanded code in parts, each with the pragma that follows it, if any.
Statement = list[tuple[list[Token], Token | None]]


def separate_pragmas(tokens: list[Token]) -> Statement:
    """Each `_Pragma("...")` becomes one token, which is spelt as the directive is."""
    parts: Statement = []
    done = 0
    for at in [n for n, token in enumerate(tokens) if token.text == "_Pragma"]:
        match [token.text for token in tokens[at + 1 : at + 4]]:
            case ["(", string, ")"] if string[-1] == '"':
                words = re.sub(r'\\(["\\])', r"\1", string.removeprefix("L")[1:-1])
                parts.append((tokens[done:at], replace(tokens[at], text=f"#pragma {words}")))
                done = at + 4
    return [*parts, (tokens[done:] if done else tokens, None)]


def unroll_operand(pragma: Token) -> list[Token]:
    """A compiler expands these tokens, though it prints them as they are."""
    if len(pragma.text) <= len("#pragma unroll"):
        return []
    _, _, name, *operand = [*TOKEN.findall(pragma.text), ""]
    return [replace(pragma, text=text) for text in operand[:-1]] if name == "unroll" else []
