"""Find the file that an `#include` means."""

import os
import shlex
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from cltools.diagnostic import COMMAND_LINE
from cltools.preprocess.tokens import PreprocessError, Source, Token
from cltools.source import path_from
from cltools.spec.reach import Reach, is_under

_MOST_FOLDERS_SEARCHED = 20_000


class Header(Struct, frozen=True):
    path: str | None
    # Where it was looked for in vain. A file that appears there would change the answer.
    absent: tuple[str, ...]
    is_allowed: bool = True


def header_name(directive: Token, operand: list[Token]) -> str:
    """The operand of `#include` as one word, with its quotes or angle brackets."""
    texts = [token.text for token in operand]
    if texts and len(texts[0]) > 2 and texts[0][0] == '"':
        return texts[0]
    if texts[:1] == ["<"] and ">" in texts:
        words = operand[: texts.index(">") + 1]
        return "".join(" " * token.spaced + token.text for token in words).lstrip()
    unexpanded = tuple(text for text in texts[:1] if text.isidentifier())
    message = 'an include needs "FILE" or <FILE>'
    raise PreprocessError(directive, message, unexpanded, kind="no header name")


def header_candidates(name: str, includer: str, folders: tuple[str, ...]) -> Iterator[str]:
    beside = (os.path.dirname(includer),) if name[0] == '"' else ()
    return (path_from(folder, name[1:-1]) for folder in (*beside, *folders))


class Headers:
    """The answers for one list of `-I` folders, each looked up once."""

    def __init__(self, folders: tuple[str, ...], reach: Reach, kernel_file: str) -> None:
        self._kernel_file = kernel_file
        self._folders = folders
        self._reach = reach
        self._found: dict[tuple[str, Source], Header] = {}
        self._elsewhere: dict[tuple[str, Source], str | None] = {}

    def find(self, name: str, includer: Source) -> Header:
        if (name, includer) not in self._found:
            self._found[name, includer] = self._search(name, includer)
        return self._found[name, includer]

    def _search(self, name: str, includer: Source) -> Header:
        absent: list[str] = []
        folders = self._folders
        if includer.path == COMMAND_LINE:
            folders = (*folders, os.path.dirname(self._kernel_file))
        for path in header_candidates(name, includer.path, folders):
            if os.path.isfile(path):
                return Header(path, tuple(absent), self._reach.allows(path, includer.path))
            absent.append(path)
        return Header(None, tuple(absent))

    def folder_with(self, name: str, includer: Source) -> str | None:
        """The folder of the project, nearest to `includer`, that `-I` would find `name` in."""
        if (name, includer) not in self._elsewhere:
            here = os.path.realpath(os.path.dirname(includer.path))
            working = os.path.realpath(os.curdir)
            roots = self._reach.root, *[working] * is_under(here, working)
            found = (
                folder
                for folder in islice(_folders(min(roots, key=len)), _MOST_FOLDERS_SEARCHED)
                if os.path.isfile(path := os.path.join(folder, name[1:-1]))
                and not os.path.isabs(name[1:-1])
                and self._reach.allows(path)
            )
            nearest = min(found, key=lambda to: os.path.relpath(to, here).count("/"), default=None)
            is_absolute = os.path.isabs(includer.path)
            self._elsewhere[name, includer] = (
                nearest if nearest is None or is_absolute else os.path.relpath(nearest)
            )
        return self._elsewhere[name, includer]

    def refusal(self, directive: Token, name: str) -> PreprocessError:
        """Why the header cannot be read."""
        if self.find(name, directive.source).path is not None:
            message = f"the header {name} is not one of the project's files, so it is not read"
            advice = "if it is a source file that belongs to the build, pass its folder with -I"
            return HeaderError(directive, message, advice, None)
        folder = self.folder_with(name, directive.source)
        flag = shlex.quote(f"-I{folder}") if folder else "the folder that holds it with -I"
        advice = f"pass {flag}, or list that folder under `include`"
        return HeaderError(directive, f"cannot find the header {name}", advice, folder)


class HeaderError(PreprocessError):
    """`folder` is the `-I` that would find the header, if there is one."""

    def __init__(self, token: Token, message: str, help: str, folder: str | None) -> None:
        super().__init__(token, message, help=help)
        self.folder = folder


def _folders(top: str) -> Iterator[str]:
    for folder, inner, _ in os.walk(top):
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        yield folder
