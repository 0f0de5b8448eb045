"""Cut tokens into items by their brackets alone.

An item ends at its `;`, or at the `}` of its last block. Finding that without the grammar is what
lets parsing resume after an error, and lets equal items be parsed once.
"""

from collections.abc import Iterator
from itertools import accumulate, repeat

from cltools.language.integers import PRECEDENCE
from cltools.language.names import is_identifier

ATTRIBUTE_KEYWORDS = ("__attribute__", "__attribute")
TAG_KEYWORDS = frozenset(["struct", "union", "enum"])
_STRUCTURE = frozenset(["(", ")", "{", "}", ";", "^", "do", *TAG_KEYWORDS])
# Without one of these, an item ends at the first `;` that no `else` follows.
_COMPOUND = frozenset(["{", "}", "for", "do"])
_LONGEST_SIMPLE_ITEM = 400
# After one of these, `^` starts a block literal.
_BEFORE_OPERAND = frozenset(["=", "(", "[", ",", "?", ":", "return", *PRECEDENCE])
# After one of these, parentheses cannot be a function's.
_IN_STATEMENT = frozenset(
    ["=", "[", "if", "else", "for", "while", "return", *(f"{symbol}=" for symbol in PRECEDENCE)]
)
_BEFORE_CAST = ("return", "sizeof", "case", "else", "do")

Texts = tuple[str, ...]
# The `{` and `}` of each block of statements directly inside an item, counted from its start.
Blocks = tuple[tuple[int, int], ...]


def split_items(texts: Texts) -> Iterator[tuple[int, int, Blocks]]:
    """Where each item starts and ends, and its blocks."""
    start, length = 0, len(texts)
    while start < length:
        blocks: Blocks = ()
        try:
            end = texts.index(";", start, start + _LONGEST_SIMPLE_ITEM) + 1
        except ValueError:
            end = 0
        if not end or not _COMPOUND.isdisjoint(texts[start:end]) or "else" in texts[end : end + 1]:
            end, blocks = _scan_item(texts, start)
        yield start, end, blocks
        start = end


def split_program(texts: Texts) -> list[tuple[int, int, Blocks]]:
    """As `split_items`, with each old-style definition as one item."""
    items: list[tuple[int, int, Blocks]] = []
    for start, end, blocks in split_items(texts):
        # Nothing else at program scope starts with a block.
        for n in reversed(range(len(items))) if texts[start] == "{" else ():
            first, last, inner = items[n]
            if inner:
                break
            if old_style_names(texts[first:last]):
                shift = start - first
                start, blocks = first, tuple((at + shift, close + shift) for at, close in blocks)
                del items[n:]
                break
        items.append((start, end, blocks))
    return items


def old_style_names(texts: Texts) -> range | None:
    """The places of `a, b` if the tokens start as `int f(a, b) int a;` does."""
    at = 0
    while at < len(texts) and texts[at] not in ("{", ";"):
        if texts[at] == "(":
            close = closing(texts, at, ")")
            if not at or texts[at - 1] not in ATTRIBUTE_KEYWORDS:
                inside, after = texts[at + 1 : close], texts[close + 1 : close + 2]
                is_list = len(inside) % 2 and set(inside[1::2]) <= {","}
                is_followed = after and after[0] not in ATTRIBUTE_KEYWORDS
                if is_list and is_followed and all(map(is_identifier, inside[::2] + after)):
                    return range(at + 1, close) if _declares_before_body(texts, close) else None
                return None
            at = close
        at += 1
    return None


def _declares_before_body(texts: Texts, close: int) -> bool:
    """In `MACRO(a) void f() { ... }`, a body comes before any `;`."""
    for at in range(close + 1, len(texts)):
        if texts[at] in ("{", ";"):
            return texts[at] == ";"
    return False


def too_deep(texts: Texts, limit: int) -> int | None:
    """The index of a bracket that has `limit` others of its kind open around it."""
    for opening, close in ("()", "{}", "[]"):
        if texts.count(opening) > limit:
            depths = list(accumulate(map({opening: 1, close: -1}.get, texts, repeat(0))))
            if limit + 1 in depths:
                return depths.index(limit + 1)
    return None


def tags(texts: Texts) -> list[str]:
    """The names after `struct`, `union` and `enum`, and perhaps a few others."""
    keywords = [at for at, text in enumerate(texts) if text in TAG_KEYWORDS]
    return [texts[min(_after_tag(texts, at), len(texts)) - 1] for at in keywords]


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


def _scan_item(texts: Texts, start: int) -> tuple[int, Blocks]:
    """Where the item at `start` ends, and its blocks.

    Braces hold data (an initializer, a record, an enumeration) or statements. A `;` or a block ends
    the item, unless it lies in data, in an expression or in the header of a `for`, or an `else` or
    the `while` of a `do` follows it.
    """
    blocks = []
    parentheses: list[int] = []
    last_opened = record_brace = -1
    data_braces = open_dos = header_semicolons = 0
    in_literal = False
    at, length = start - 1, len(texts)
    while (at := at + 1) < length:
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
        if text == "^":
            in_literal |= at == start or texts[at - 1] in _BEFORE_OPERAND
            in_literal |= texts[at + 1 : at + 2] == ("{",)
            continue
        if text == "{":
            before = texts[at - 1] if at > start else ""
            is_literal = before == ")" and _is_cast(texts, start, last_opened, bool(parentheses))
            is_operand = in_literal or before == "("  # a block literal or a statement expression
            is_data = data_braces or before == "=" or at == record_brace or is_literal
            if is_data and not is_operand:
                data_braces += 1
                continue
            opening, at = at, closing(texts, at, "}")
            blocks.append((opening - start, at - start))
            if is_operand:
                in_literal = False
                continue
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
    return min(at + 1, length), tuple(blocks)


def _is_cast(texts: Texts, start: int, opened: int, nested: bool) -> bool:
    """Whether the parentheses before a `{` hold a compound literal's type, not a header."""
    before = texts[opened - 1] if opened > start else ""
    if before == ")":
        return nested or not _IN_STATEMENT.isdisjoint(texts[start:opened])
    return opened >= 0 and (before in _BEFORE_CAST or not is_identifier(before))


def _after_tag(texts: Texts, keyword: int) -> int:
    """The index after a `struct`, `union` or `enum`, its attributes and its name."""
    at = keyword + 1
    while at + 1 < len(texts) and texts[at] in ATTRIBUTE_KEYWORDS:
        at = closing(texts, at + 1, ")") + 1
    return at + (at < len(texts) and is_identifier(texts[at]))
