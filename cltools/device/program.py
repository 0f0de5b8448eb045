"""The source and the options that a driver is given for a variant, and what its log then says."""

import os
import re
import tempfile

from msgspec import Struct

from cltools.device.findings import finding
from cltools.diagnostic import Diagnostic
from cltools.source import read_source
from cltools.spec.options import parse_options
from cltools.spec.variant import Variant

_MOST_LOG_LINES = 30
# Drivers split the option string each in its own way, and none can be trusted with these.
_AWKWARD = re.compile(r"""[\s"'\\]""")
_LOG_ERRORS = (
    # clang's own form, and then PoCL's
    re.compile(r"^(?P<file>.+?):(?P<line>\d+):(?P<column>\d+): (?:fatal )?error: (?P<text>.*)"),
    re.compile(r"^error: (?P<file>.+?):(?P<line>\d+):(?P<column>\d+)(?: <.*?>)?: (?P<text>.*)"),
)


class Recipe(Struct, frozen=True):
    """Variants with equal recipes have the same program."""

    files: tuple[str, ...]
    include: tuple[str, ...]
    options: str


class ProgramText(Struct, frozen=True):
    """`folders` maps each include folder, as the driver knows it, to the user's name for it."""

    source: str
    options: tuple[str, ...]
    folders: dict[str, str]


def recipe_of(variant: Variant) -> Recipe:
    return Recipe((*variant.prepend, variant.file), variant.include, variant.options)


def program_text(recipe: Recipe) -> ProgramText:
    options = parse_options(recipe.options)
    own_folders = [os.path.dirname(file) for file in reversed(recipe.files)]
    wanted = dict.fromkeys([*own_folders, *recipe.include, *options.include])
    folders = {_plain_path(folder): folder for folder in wanted}
    words = [*options.flags, *(f"-I{folder}" for folder in folders)]
    if "-cl-std=" in recipe.options:
        words.append(f"-cl-std=CL{options.standard // 100}.{options.standard // 10 % 10}")

    lines = []
    if any(body is None or _AWKWARD.search(head + body) for head, body in options.macros):
        # `-U` is not an OpenCL option. All the macros move, so that they keep their order.
        for head, body in options.macros:
            lines.append(f"#undef {head.partition('(')[0]}")
            lines += [] if body is None else [f"#define {head} {body}"]
    else:
        words += [f"-D{head}={body}" for head, body in options.macros]
    for file in recipe.files:
        name = file.replace("\\", "\\\\").replace('"', '\\"')
        lines += [f'#line 1 "{name}"', read_source(file), ""]
    return ProgramText("\n".join(lines), tuple(words), folders)


def _plain_path(folder: str) -> str:
    """An absolute path to the folder with nothing awkward in it, through a link if need be."""
    path = os.path.realpath(folder)
    if path.isascii() and not _AWKWARD.search(path):
        return path
    link = os.path.join(tempfile.mkdtemp(), "include")
    os.symlink(path, link)
    return link


def build_failure(variant: Variant, text: ProgramText, log: str) -> Diagnostic:
    """The log as a finding, placed at its first error if that is in a file of the user's."""
    if text.folders:
        longest_first = "|".join(map(re.escape, sorted(text.folders, key=len, reverse=True)))
        pattern = rf"(?<![\w./-])({longest_first})/"
        log = re.sub(pattern, lambda known: os.path.join(text.folders[known[1]], ""), log)
    lines = [line for line in log.splitlines() if line.strip()]
    notes = ("\n".join(["the driver's log:", *lines[:_MOST_LOG_LINES]]),)
    message = "the device's compiler rejected the program"
    error = next(filter(None, (form.match(line) for line in lines for form in _LOG_ERRORS)), None)
    if error is None or not os.path.isfile(error["file"]):
        return finding("build-failed", message, variant, "", notes=notes)
    place = {"file": error["file"], "line": int(error["line"]), "column": int(error["column"])}
    return finding("build-failed", message, variant, "", label=error["text"], notes=notes, **place)
