"""Split a `clBuildProgram` option string into macros, include folders and other flags."""

import re
import shlex
from collections.abc import Iterator

from msgspec import Struct

from cltools.diagnostic import MOST_SYMBOLS
from cltools.language.profile import STANDARDS

Problem = tuple[str, tuple[str, ...]]

MACRO_HEAD = re.compile(r"(?:[^\W\d]|\$)[\w$]*(\([\w\s,.$]*\))?")

# These stay among the flags too, so that a driver is given them as the host gives them.
_FOLDER_FLAGS = ("-iquote", "-isystem", "-idirafter")
_FILE_FLAG = "-include"
# Vendor flags whose value is the next word, which is then not a stray one.
_TAKES_A_WORD = frozenset({"-x", "-s", "-mllvm", "-Xclang", "-target", "-triple"})
_GLUED_TO_A_FLAG = re.compile(r"(?<=\w)-(?:D([A-Za-z_]\w*)|cl-[a-z]+[-=])")
_MAYBE_A_DEFINE = re.compile(r"-D([A-Za-z_]\w*)(?=-D|$)")
# `A-DIM` is a subtraction, so a second define must show its `=`, which no expression has alone.
_SECOND_FLAG = re.compile(r"-D(?P<macro>[A-Za-z_]\w*)=(?!=)|-cl-[a-z]+[-=]")
_SIMPLY_QUOTED = re.compile(r"""[^"'\\]*+(?:'[^']*+'[^"'\\]*+)*+""")
_WORD = re.compile(r"(?:[^\s']++|'[^']*+')++", re.ASCII)
_STRING_LITERAL = re.compile(r'"(?:\\.|[^"\\])*"')


class Options(Struct, frozen=True):
    """`macros` holds (head, body) in order, with no body for `-U`.

    Each problem is a message and the macro names that it is about.
    """

    macros: tuple[tuple[str, str | None], ...] = ()
    include: tuple[str, ...] = ()
    standard: int = 120
    flags: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    # The files of `-include`.
    forced: tuple[str, ...] = ()
    # Each word such as `-DN=4-DIM`, with the two macros that it may be meant to define.
    doubtful: tuple[tuple[str, str, str], ...] = ()

    @property
    def definitions(self) -> dict[str, str | None]:
        """The body of each macro that is named, or None if its last option is `-U`."""
        return {macro_name(head): body for head, body in self.macros}


def macro_name(head: str) -> str:
    """`MAX` of `MAX(a,b)`."""
    return head.partition("(")[0]


def parse_options(text: str) -> Options:
    """Read as much as can be read, and list the rest in `problems`."""
    macros: list[tuple[str, str | None]] = []
    include: list[str] = []
    flags: list[str] = []
    problems: list[Problem] = []
    named: list[tuple[str, str]] = []
    standard = 120
    words = iter(_split(text, problems))
    for word in words:
        flag = word[:2]
        if flag in ("-D", "-U", "-I"):
            value = word[2:] or next(words, "")
            if not value:
                wanted = "a folder" if flag == "-I" else "a macro name"
                problems.append((f"{flag} is not followed by {wanted}", ()))
            elif flag == "-I":
                include.append(value)
            else:
                macros.extend(_macros(flag, value, problems))
        elif word.startswith("-cl-std="):
            name = word.removeprefix("-cl-std=").upper()
            standard = STANDARDS.get(name, standard)
            if name not in STANDARDS:
                problems.append((f"`{word}` is not one of {', '.join(STANDARDS)}", ()))
        elif not word.startswith("-"):
            problems.append((f"`{word}` is not an option: is a -D or a quote missing?", ()))
        elif flag := next(filter(word.startswith, (*_FOLDER_FLAGS, _FILE_FLAG)), ""):
            if value := word.removeprefix(flag) or next(words, ""):
                named.append((flag, value))
                flags += flag, value
            else:
                problems.append((f"{flag} is not followed by a path", ()))
        elif glued := _GLUED_TO_A_FLAG.search(word):
            problems.append(run_together(word, tuple(filter(None, glued.groups()))))
        else:
            flags.append(word)
            if word in _TAKES_A_WORD and (value := next(words, "")):
                flags.append(value)
    if not named and text.count("-D") <= len(macros) and "-U" not in text:
        return Options(tuple(macros), tuple(include), standard, tuple(flags), tuple(problems))
    quote, system, after, forced = (
        tuple(path for flag, path in named if flag == each) for each in (*_FOLDER_FLAGS, _FILE_FLAG)
    )
    doubtful = tuple(
        (f"-D{head}={body}", macro_name(head), second)
        for head, body in macros
        for second in _MAYBE_A_DEFINE.findall(body or "")
    )
    folders = (*quote, *include, *system, *after)
    return Options(
        tuple(macros), folders, standard, tuple(flags), tuple(problems), forced, doubtful
    )


def option_folders(text: str) -> tuple[str, ...]:
    """Quicker than parsing, for the many option strings that name none."""
    return parse_options(text).include if "-I" in text or "-i" in text else ()


def run_together(word: str, names: tuple[str, ...]) -> Problem:
    return f"`{word}` is two options run together", names


def _split(text: str, problems: list[Problem]) -> list[str]:
    # shlex reads a character at a time, and most option strings have nothing for it to do.
    if "\0" in text:
        problems.append(("the options hold a NUL, at which a driver would stop reading", ()))
        return []
    if text.isascii() and not any(mark in text for mark in "\"'\\"):
        return text.split()
    if _SIMPLY_QUOTED.fullmatch(text):
        return [word.replace("'", "") for word in _WORD.findall(text)]
    try:
        return shlex.split(text)
    except ValueError:
        problems.append(("the options have an unbalanced quote or end in a backslash", ()))
        return text.split()


def _macros(flag: str, value: str, problems: list[Problem]) -> Iterator[tuple[str, str | None]]:
    """What the compiler would define: flags that run together make one macro with a long body."""
    head, equals, body = value.partition("=")
    if not MACRO_HEAD.fullmatch(head) or (flag == "-U" and not value.isidentifier()):
        names = tuple(head.split("-D"))
        if len(names) > 1 and all(name.isidentifier() for name in names):
            problems.append(run_together(flag + value, names[:MOST_SYMBOLS]))
        else:
            problems.append((f"`{flag}{value}` does not give a valid macro name", ()))
        return
    if "-" in body and (second := _SECOND_FLAG.search(_STRING_LITERAL.sub("", body))):
        names = (macro_name(head), *filter(None, [second["macro"]]))
        problems.append(run_together(flag + value, names))
    if "\n" in body:
        body = body.partition("\n")[0]  # as the specification says of `-D`
    yield head, None if flag == "-U" else body if equals else "1"
