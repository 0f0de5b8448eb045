"""The source and the options that a driver is given for a variant."""

import os
import re
import tempfile

from msgspec import Struct

from cltools.source import read_source
from cltools.spec.options import parse_options
from cltools.spec.variant import Variant

# Drivers split the option string each in its own way, and none can be trusted with these.
_AWKWARD = re.compile(r"""[\s"'\\]""")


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


def search_folders(recipe: Recipe) -> tuple[str, ...]:
    """The working folder comes last."""
    own = [os.path.dirname(file) for file in reversed(recipe.files)]
    from_options = parse_options(recipe.options).include if "-I" in recipe.options else ()
    return tuple(dict.fromkeys([*own, *recipe.include, *from_options, ""]))


def program_text(recipe: Recipe) -> ProgramText:
    options = parse_options(recipe.options)
    folders = {_plain_path(folder): folder for folder in search_folders(recipe)}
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
