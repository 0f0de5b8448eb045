"""Make calls that nest deeply in each other's arguments cost no more than their length.

In `F(F(F(x)))`, C reads each argument to find its end, and reads its expansion again to look for
more macros. Each level would so read all the levels inside it. A bundle is one token that stands
for many, which are its `parts`, and that is passed over in one step:

- A *folded* bundle is one argument of a call that has not been reached yet. It is opened when that
  argument is expanded.
- A *sealed* bundle is an expansion that reading again cannot change: it names no macro, its
  parentheses pair up, and it has no comma outside them.
"""

from collections.abc import Callable, Container

from msgspec.structs import replace

from cltools.preprocess.tokens import Token

_FOLDED = "<folded>"
_SEALED = "<sealed>"


def folded(argument: list[Token], is_callable: Callable[[Token], bool]) -> list[Token]:
    """The argument, opened if it is folded, with each argument of a call in it as one bundle."""
    tokens: list[Token] = []
    # For each open `(`: where its current argument starts, or None if it is not a macro's.
    starts: list[int | None] = []
    for token in argument:
        text = token.text
        if text == _FOLDED and not starts:
            tokens += token.parts
            continue
        if text == "(":
            starts.append(len(tokens) + 1 if tokens and is_callable(tokens[-1]) else None)
        elif text in (",", ")") and starts:
            if (start := starts[-1]) is not None:
                if start < len(tokens) and tokens[start].text != _FOLDED:
                    tokens[start:] = [_bundle(_FOLDED, tokens[start:])]
                starts[-1] = len(tokens) + 1
            if text == ")":
                starts.pop()
        tokens.append(token)
    return tokens


def sealed(tokens: list[Token], macros: Container[str]) -> list[Token]:
    """An expanded argument as one bundle, or as one between each two of its outermost commas.

    It is left as it is if reading it again could change it.
    """
    kept: list[Token] = []
    start = depth = 0
    for token in tokens:
        text = token.text
        depth += (text == "(") - (text == ")")
        if depth < 0 or (text in macros and not token.painted):
            return tokens
        if text == "," and not depth:
            _seal(kept, start)
            start = len(kept) + 1
        kept.append(token)
    _seal(kept, start)
    return tokens if depth else kept


def _seal(tokens: list[Token], start: int) -> None:
    if len(tokens) - start > 1:
        tokens[start:] = [_bundle(_SEALED, tokens[start:])]


def reveal_next(pending: list[Token]) -> str:
    """The text of the token at the top of a stack, once the bundles there have been opened."""
    while pending[-1].text in (_FOLDED, _SEALED):
        bundle = pending.pop()
        pending += bundle.parts[:0:-1]
        pending.append(replace(bundle.parts[0], spaced=bundle.spaced))
    return pending[-1].text


def unbundled(tokens: list[Token], most: int) -> list[Token]:
    """With every bundle opened. It stops once there are more than `most`."""
    pending = tokens[::-1]
    plain: list[Token] = []
    while pending and len(plain) <= most:
        reveal_next(pending)
        plain.append(pending.pop())
    return plain


def _bundle(text: str, parts: list[Token]) -> Token:
    first = parts[0]
    return Token(text, first.spaced, first.source, first.offset, parts=tuple(parts))
