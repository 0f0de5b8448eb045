"""A file's text as HTML lines, the same for every variant.

Every word is an anchor with no address. Anchors are numbered in the order of the text, and a
variant's data gives addresses to numbers. pygments' own C lexer takes a whole directive as one
comment, so the lexer here is ours.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from html import escape
from typing import Any, ClassVar, NamedTuple

from pygments.lexer import RegexLexer, bygroups
from pygments.token import Comment, Name, Number, String, Text

from cltools.language.keywords import QUALIFIERS, TYPE_WORDS, built_in_type_names
from cltools.preprocess.tokens import Source
from cltools.report.text import printable

_WORD = r"(?:[^\W\d]|\$)[\w$]*"
_CONTROL_WORDS = """break case continue default defined do else enum for goto if return sizeof
    struct switch typeof union vec_step while __attribute__ _Pragma true false"""
_WORD_STYLES = {
    **dict.fromkeys((*QUALIFIERS, *_CONTROL_WORDS.split()), "k"),
    **dict.fromkeys((*TYPE_WORDS, *built_in_type_names(300)), "t"),
}
_STYLES = {Comment: "c", Comment.Preproc: "p", Comment.PreprocFile: "s", String: "s", Number: "n"}
_DEFINE = re.compile(rf"^[^\S\n]*#[^\S\n]*define[^\S\n]+({_WORD})(\([^()\n]*\))?.*", re.MULTILINE)


class _Lexer(RegexLexer):
    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (
                r"""^([ \t]*#[ \t]*include[ \t]*)("[^"\n]*"|<[^>\n]*>)""",
                bygroups(Comment.Preproc, Comment.PreprocFile),  # type: ignore[no-untyped-call]
            ),
            (r"^[ \t]*#[ \t]*\w*", Comment.Preproc),
            (_WORD, Name),
            (r"//(?:\\[ \t]*\n|.)*|/\*(?s:.*?)(?:\*/|\Z)", Comment),
            (r"\.?\d(?:[eEpP][+-]|[\w.])*", Number),
            (r""""(?:\\(?s:.)|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", String),
            (r"""[^\w$\n/"'.]+|(?s:.)""", Text),
        ]
    }


class Definition(NamedTuple):
    """A `#define`, whether or not any variant reaches it. Offsets are into `Source.code`."""

    name: str
    offset: int
    # Where it spells its parameters, and the other names of its body that are not pasted.
    parameters: list[int]
    names: dict[int, str]


def style_of(text: str) -> str:
    """The CSS class for one token of expanded code."""
    if text[0] in "\"'":
        return "s"
    if text[0].isdigit() or (text[0] == "." and text[1:2].isdigit()):
        return "n"
    return "p" if text.startswith("#pragma") else _WORD_STYLES.get(text, "")


def definitions(source: Source) -> Iterator[Definition]:
    for found in _DEFINE.finditer(source.code):
        known = {*re.findall(_WORD, found[2]), "__VA_ARGS__"} if found[2] else set()
        tokens = source.tokens(found.end(1), found.end())
        texts = ["", *(token.text for token in tokens), ""]
        yield Definition(
            found[1],
            found.start(1),
            [token.offset for token in tokens if token.text in known],
            {
                token.offset: token.text
                for at, token in enumerate(tokens)
                if token.text.isidentifier()
                and token.text not in known
                and "##" not in (texts[at], texts[at + 2])
            },
        )


def anchor_numbers(source: Source) -> dict[tuple[int, int], int]:
    """Each anchor's number, by its line and column."""
    places = (place for place, kind, _ in _pieces(source.text) if _is_anchor(kind))
    return {place: number for number, place in enumerate(places)}


def html_lines(source: Source) -> list[str]:
    roles: dict[tuple[int, int], str] = {}
    for definition in definitions(source):
        name = source.position(definition.offset)
        roles[name] = 'class="def"'
        roles |= dict.fromkeys(map(source.position, definition.names), "data-body")
        parameter = f'class="arg" data-line="{name[0]}"'
        roles |= dict.fromkeys(map(source.position, definition.parameters), parameter)
    lines: list[list[str]] = [[] for _ in range(source.text.count("\n") + 1)]
    for place, kind, text in _pieces(source.text):
        style = _WORD_STYLES.get(text, "") if kind is Name else _STYLES.get(kind, "")
        html = escape(printable(text), quote=False)
        if _is_anchor(kind):
            role = roles.get(place, "")
            styled = f'class="{style}"' if style and "class" not in role else ""
            html = f"<{' '.join(filter(None, ('a', styled, role)))}>{html}</a>"
        elif style:
            html = f'<span class="{style}">{html}</span>'
        lines[place[0] - 1].append(html)
    return ["".join(line) for line in (lines if lines[-1] or not lines[1:] else lines[:-1])]


def _is_anchor(kind: object) -> bool:
    return kind is Name or kind is Comment.PreprocFile


@lru_cache(maxsize=32)
def _pieces(text: str) -> list[tuple[tuple[int, int], Any, str]]:
    """The lexer's tokens cut at line ends, each with its line and column."""
    pieces = []
    line = column = 1
    for _, kind, whole in _Lexer().get_tokens_unprocessed(text):
        for count, part in enumerate(whole.split("\n")):
            if count:
                line, column = line + 1, 1
            if part:
                pieces.append(((line, column), kind, part))
                column += len(part)
    return pieces
