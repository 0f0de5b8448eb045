"""Plausible values for a macro, from its name and from where the code uses it."""

import re
from collections.abc import Iterable, Iterator, Sequence

from cltools.discover.families import SCALARS, WIDTHS
from cltools.discover.spans import argument_count, closing, statement_around
from cltools.discover.survey import TYPE_NAMES, Survey
from cltools.language.keywords import QUALIFIERS
from cltools.language.names import is_identifier
from cltools.preprocess.tokens import Token

TYPES = tuple(
    f"={name}" for name in ("float", "int", "uchar", "uint", "half", "char", "short", "float4")
)
NUMBERS = ("=4", "=1", "=2", "=8", "=16", "=0", "=1.0f", "=3", "=64")
# What the host puts there is code of some kind, which no guess can stand in for.
FRAGMENT = "="
_TYPE_HINT = re.compile(r"(^|_)D?TYPE\d*(_|$)|^REAL$|(^|_)T\d?$|[a-z]Type$")
_ZERO_HINT = re.compile(r"LEFTOVER|PARTIAL|REMAINDER")
_REAL_HINT = re.compile(r"EPSILON|SCALE|ALPHA|BETA|SLOPE")
_BEFORE_AN_EXPRESSION = ("return", "case", "else", "sizeof", "do")
_STATEMENT_WORDS = ("for", "while", "if", "do", "switch", "return", "struct", "union")
_STARTS = (";", "{", "}", "")


def is_type(rest: str) -> bool:
    return rest[1:] in TYPE_NAMES


def is_opaque(rest: str) -> bool:
    """Whether the guess only holds a place, so that nothing follows from a fault near it."""
    return rest == FRAGMENT or rest.startswith(("(", "={"))


def may_declare(rest: str) -> bool:
    return rest.endswith("=")


class Guesses:
    """Each macro's candidates, best first. They grow as more of its uses are seen."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._menus: dict[str, dict[str, None]] = {}

    def first(self, name: str) -> str:
        return self.menu(name)[0]

    def menu(self, name: str) -> list[str]:
        return list({**self._menus.get(name, {}), **dict.fromkeys(self._by_name(name))})

    def prefer(self, name: str, values: Iterable[str]) -> None:
        self._menus[name] = {**dict.fromkeys(values), **self._menus.get(name, {})}

    def ranked(self, name: str, values: Iterable[str]) -> list[str]:
        """`values` as options, with those that the name itself suggests first."""
        liked = [*self._by_name(name), *TYPES, *NUMBERS, "=BUFFER", "=identity", "=linear", "=none"]
        options = [f"={value}" for value in values]
        return sorted(options, key=lambda rest: liked.index(rest) if rest in liked else len(liked))

    def _by_name(self, name: str) -> Iterator[str]:
        default = self._survey.defaults.get(name)
        if default and default.parameters is None and len(default.slots) == 1:
            yield f"={default.slots[0].token.text}"
        compared = self._survey.compared.get(name, {})
        if _TYPE_HINT.search(name) and all(word in TYPE_NAMES for word in compared):
            yield from TYPES
        if _ZERO_HINT.search(name):
            yield "=1"
        # Code is often unrolled by these numbers, so small ones keep the builds quick.
        usual = "=4" if "VEC" in name.upper() else "=2"
        if not compared or usual[1:] in compared or compared.keys() == {"0"}:
            yield "=1.0f" if _REAL_HINT.search(name) and not compared else usual
        yield from (f"={word}" for word in compared if not self._survey.is_free(word))
        yield from (f"={word}" for word in compared if word[0].isdigit())
        yield from NUMBERS


def by_context(tokens: Sequence[Token], index: int) -> tuple[str, ...]:
    """What the undefined name at `index` could be, or nothing if it stands for a plain number."""

    def text(offset: int) -> str:
        return tokens[index + offset].text if 0 <= index + offset < len(tokens) else ""

    before, after = text(-1), text(1)
    starts = before in _STARTS or before in QUALIFIERS
    if after == "(":
        return _called(tokens, index, before)
    if before == ".":
        return ("=x",)
    if before[-1:] in tuple("=+-/%<>&|^?") and is_identifier(after):
        return ()  # a `;` is missing
    if after in TYPE_NAMES or after in _STATEMENT_WORDS or (after in QUALIFIERS and starts):
        return (FRAGMENT, *TYPES[:1])
    if is_identifier(after):
        declares = text(2) in ("=", ";", ",", ")", "[", "(") or text(2) in QUALIFIERS
        return (*TYPES, FRAGMENT) if declares or before in QUALIFIERS else (FRAGMENT, *TYPES)
    if after == "*" and (starts or text(2) in (")", "*") or _is_parameter(tokens, index)):
        return TYPES
    if (before, after) == ("(", ")") and _is_cast(text(-2), text(2)):
        return (*TYPES, "=4")
    if after == "[":
        return ("=((float*)0)", "=((int*)0)")
    if (before, text(-2)) == ("=", "]") and _declares_an_array(tokens, index):
        return ("={1}",)
    if before in _STARTS and after in (";", "}", "{"):
        return (FRAGMENT,)
    if after == ":" and before == "?":
        return ()
    if _is_word(before) and after in ("=", ";", ",", ")"):
        return (FRAGMENT,)
    if _is_parameter(tokens, index):
        return (f"=int {tokens[index].text.lower()}_", FRAGMENT)
    return ()


def _is_word(text: str) -> bool:
    return is_identifier(text) and text not in _BEFORE_AN_EXPRESSION


def _declares_an_array(tokens: Sequence[Token], index: int) -> bool:
    texts = [tokens[at].text for at in statement_around(tokens, index)]
    type_and_name = texts[: texts.index("[")][-2:] if "[" in texts else []
    return len(type_and_name) == 2 and all(map(_is_word, type_and_name))


def _is_cast(outside_before: str, outside_after: str) -> bool:
    is_operand = outside_after[:1].isalnum() or outside_after[:1] in ("_", "(", ".")
    return is_operand and not _is_word(outside_before)


def _is_parameter(tokens: Sequence[Token], index: int) -> bool:
    """Whether it opens an entry of a list that a function's body follows."""
    if index == 0 or tokens[index - 1].text not in "(,":
        return False
    at = index
    while at < len(tokens) - 1 and tokens[at].text not in (")", ";"):
        at = closing(tokens, at) + 1
    if at >= len(tokens) - 1 or tokens[at + 1].text != "{":
        return False
    start = index
    while start > 0 and tokens[start - 1].text not in _STARTS:
        start -= 1
    return tokens[start].text not in (*_STATEMENT_WORDS, "else")


def _called(tokens: Sequence[Token], index: int, before: str) -> tuple[str, ...]:
    count = argument_count(tokens, index + 1)
    # Other arms may call it with other numbers of arguments.
    head, first = "(...)=", "(a,...)="
    end = closing(tokens, index + 1)
    after = tokens[end + 1].text if end + 1 < len(tokens) else ""
    has_type = _is_word(before) or before == "*"
    if after == "{" and has_type:
        return (f"={tokens[index].text.lower()}_",)
    if after == "(" and count:
        # It makes a function's name, and perhaps the `kernel void` before it.
        last = closing(tokens, end + 1)
        is_definition = last + 1 < len(tokens) and tokens[last + 1].text == "{"
        needs_type = is_definition and not has_type
        return (f"{first}kernel void a",) if needs_type else (f"{first}a", f"{head}1")
    if is_identifier(after):
        is_type = after not in TYPE_NAMES and after not in (*QUALIFIERS, *_STATEMENT_WORDS)
        return (f"{head}float4", f"{head}float", head) if is_type else (head,)
    if before in _STARTS and after in (";", "}", "{"):
        return (head, f"{head}if (1)")
    return (f"{head}1", *([f"{first}a"] if count else []), f"{head}float")


def named_in(message: str, current: str) -> Iterator[str]:
    """The types, or the widths, that an error's own message suggests."""
    for scalar, width in re.findall(rf"\b({'|'.join(SCALARS)})({'|'.join(WIDTHS)})?\b", message):
        if is_type(current):
            yield from (f"={scalar}", f"={scalar}{width}")
        elif width:
            yield f"={width}"
