"""Tokens, and the text they were spelled in.

A token points at its spelling, and `via` at the macro call that brought it here. The call is a
token too, so following `via` leads from any token to the line that the author wrote. A token
passed as a macro argument is not copied: it keeps the origin that it had.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

from msgspec import Struct

_SPLICE = re.compile(r"\\[ \t]*\n")
_LITERAL = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_LITERAL_OR_COMMENT = re.compile(rf"{_LITERAL}|//.*|/\*(?s:.*?)(?:\*/|\Z)")
TOKEN = re.compile(
    rf"(?:[^\W\d]|\$)[\w$]*|\.?\d(?:[eEpP][+-]|[\w.])*|{_LITERAL}"
    r"|\.\.\.|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||##|[-+*/%&|^<>=!]=|\S"
)
# Stands where a macro call failed, so that later stages drop the echoes of that failure.
FAILED_EXPANSION = "<error>"


class Source:
    """A file's `code`: its text with continued lines joined and comments blanked."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.open_comment: int | None = None
        self._spelt: dict[str, bool] = {}
        self.code = _LITERAL_OR_COMMENT.sub(self._blank_comment, _SPLICE.sub("", text))

    def _blank_comment(self, match: re.Match[str]) -> str:
        text = match[0]
        if text[0] != "/":
            return text
        if text[1] == "*" and not text[2:].endswith("*/"):
            self.open_comment = match.start()
        return " " * len(text)

    def tokens(self, start: int, end: int) -> list[Token]:
        code = self.code
        return [
            Token(match[0], code[match.start() - 1].isspace(), self, match.start())
            for match in TOKEN.finditer(code, start, end)
        ]

    def spells(self, name: str) -> bool:
        """Whether the name stands anywhere in the code, live or not."""
        if name not in self._spelt:
            code, end = self.code, 0
            while (start := code.find(name, end)) >= 0:
                end = start + len(name)
                around = code[max(start - 1, 0) : start], code[end : end + 1]
                if not any(side.isalnum() or side == "_" for side in around):
                    break
            self._spelt[name] = start >= 0
        return self._spelt[name]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column in `text`, both from 1, of an offset into `code`."""
        splices, removed = self._splices
        offset += removed[bisect_right(splices, offset)]
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    @cached_property
    def _splices(self) -> tuple[list[int], list[int]]:
        found = list(_SPLICE.finditer(self.text))
        removed = list(accumulate((len(splice[0]) for splice in found), initial=0))
        return [splice.start() - removed[n] for n, splice in enumerate(found)], removed

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.text.split("\n")), initial=0))


class Token(Struct, frozen=True, gc=False):
    text: str
    spaced: bool
    source: Source
    offset: int
    via: MacroCall | None = None
    # The two tokens that `##` joined into this one.
    parts: tuple[Token, ...] = ()
    # Met inside its own macro's expansion, and so never expanded again.
    painted: bool = False


class MacroCall(Struct, frozen=True, gc=False):
    name: Token
    # The same name, where `#define` or `-D` introduces it.
    definition: Token


class PreprocessError(Exception):
    def __init__(
        self, token: Token, message: str, symbols: tuple[str, ...] = (), help: str = ""
    ) -> None:
        super().__init__(message)
        self.token = token
        self.message = message
        self.symbols = symbols
        self.help = help
