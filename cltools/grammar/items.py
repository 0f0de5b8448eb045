"""Cut tokens into items by their brackets alone.

An item ends at its `;`, or at the `}` of its last block. Finding that without the grammar is what
lets parsing resume after an error, and lets equal items be parsed once.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cltools.language.names import is_identifier

ATTRIBUTE_KEYWORDS = ("__attribute__", "__attribute")
_STRUCTURE = frozenset(["(", ")", "{", "}", ";", "do", "struct", "union", "enum"])

Texts = tuple[str, ...]


class Span(NamedTuple):
    start: int
    end: int
    # The `{` and `}` of each block of statements directly inside, counted from `start`.
    blocks: tuple[tuple[int, int], ...]


def split_items(texts: Texts) -> Iterator[Span]:
    start = 0
    while start < len(texts):
        span = _scan_item(texts, start)
        yield span
        start = span.end


def closing(texts: Texts, opening: int, close: str) -> int:
    """The index of the bracket that closes `opening`, or `len(texts)` if none does."""
    depth, at = 1, opening
    try:
        while depth:
            end = texts.index(close, at + 1)
            depth += texts[at + 1 : end].count(texts[opening]) - 1
            at = end
    except ValueError:
        return len(texts)
    return at


def _scan_item(texts: Texts, start: int) -> Span:
    blocks = []
    parentheses: list[int] = []
    last_opened = record_brace = -1
    data_braces = open_dos = header_semicolons = 0
    at = start - 1
    while (at := at + 1) < len(texts):
        text = texts[at]
        if text not in _STRUCTURE:
            continue
        if text == "(":
            if not parentheses:
                header_semicolons = 2 if at > start and texts[at - 1] == "for" else 0
            parentheses.append(at)
            continue
        if text == ")":
            last_opened = parentheses.pop() if parentheses else -1
            continue
        if text == "do":
            open_dos += 1
            continue
        if text == "{":
            before = texts[at - 1] if at > start else ""
            is_literal = before == ")" and _is_cast(texts, start, last_opened, bool(parentheses))
            if before != "(" and (data_braces or before == "=" or at == record_brace or is_literal):
                data_braces += 1
                continue
            opening, at = at, closing(texts, at, "}")
            blocks.append((opening - start, at - start))
            if before == "(":
                continue  # a statement expression
        elif text == "}":
            if data_braces:
                data_braces -= 1
                continue
        elif text == ";":
            if data_braces:
                continue
            if parentheses and header_semicolons:
                header_semicolons -= 1
                continue
        else:
            record_brace = _after_tag(texts, at)
            continue
        following = texts[at + 1 : at + 2]
        if following == ("while",) and open_dos:
            open_dos -= 1
        elif following != ("else",):
            break
        parentheses.clear()
    return Span(start, min(at + 1, len(texts)), tuple(blocks))


def _is_cast(texts: Texts, start: int, opened: int, nested: bool) -> bool:
    """Whether the parentheses before a `{` hold a compound literal's type, not a header."""
    before = texts[opened - 1] if opened > start else ""
    if before == ")":
        return nested or "=" in texts[start:opened]
    return opened >= 0 and (before in ("return", "sizeof") or not is_identifier(before))


def _after_tag(texts: Texts, keyword: int) -> int:
    at = keyword + 1
    while at + 1 < len(texts) and texts[at] in ATTRIBUTE_KEYWORDS:
        at = closing(texts, at + 1, ")") + 1
    return at + (at < len(texts) and is_identifier(texts[at]))
