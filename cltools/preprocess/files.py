"""The files that variants share, each read and cut once."""

import os

from cltools.diagnostic import COMMAND_LINE
from cltools.preprocess.lexing import Definitions, Piece, cut
from cltools.preprocess.macros import Macro
from cltools.preprocess.tokens import PreprocessError, Source, Token
from cltools.source import path_from, read_source


class Files:
    """A snapshot: make a new one to see edits."""

    def __init__(self) -> None:
        self._sources: dict[str, Source] = {}
        self._pieces: dict[Source, list[Piece | Definitions]] = {}
        self._options: dict[tuple[str, str, str], Macro] = {}

    def source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = Source(path, read_source(path))
        return self._sources[path]

    def pieces(self, source: Source) -> list[Piece | Definitions]:
        if source not in self._pieces:
            self._pieces[source] = cut(source)
        return self._pieces[source]

    def option(self, head: str, body: str, origin: str = COMMAND_LINE) -> Macro:
        """The macro that `-Dhead=body` defines."""
        key = head, body, origin
        if key not in self._options:
            source = Source(origin, f"{head} {body}")
            self._options[key] = Macro(source, 0, len(source.code))
        return self._options[key]


def header_name(directive: Token, operand: list[Token]) -> str:
    """The operand of `#include` as one word, with its quotes or angle brackets."""
    texts = [token.text for token in operand]
    if texts and len(texts[0]) > 2 and texts[0][0] == '"':
        return texts[0]
    if texts[:1] == ["<"] and ">" in texts:
        words = operand[: texts.index(">") + 1]
        return "".join(" " * token.spaced + token.text for token in words).lstrip()
    unexpanded = tuple(text for text in texts[:1] if text.isidentifier())
    raise PreprocessError(directive, 'an include needs "FILE" or <FILE>', unexpanded)


def find_header(name: str, includer: Source, folders: tuple[str, ...]) -> str | None:
    beside = (os.path.dirname(includer.path),) if name[0] == '"' else ()
    candidates = (path_from(folder, name[1:-1]) for folder in (*beside, *folders))
    return next(filter(os.path.isfile, candidates), None)
