"""Turn the paths and flags of a command into variants."""

import os
from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse

from msgspec import Struct
from msgspec.structs import replace

from cltools.errors import UsageError
from cltools.spec.defines import join_options
from cltools.spec.paths import files_before, with_option_includes
from cltools.spec.profiles import read_profile
from cltools.spec.project import Projects
from cltools.spec.reach import Reach, is_under, marked_root
from cltools.spec.search import find_inputs, is_kernel_file
from cltools.spec.variant import Variant
from cltools.spec.variants_file import read_variants_file


class Flags(Struct, frozen=True):
    """What the command line adds to every variant, after the variant's own."""

    options: str = ""
    include: tuple[str, ...] = ()
    prepend: tuple[str, ...] = ()
    profile: str | None = None
    # Of each spec's matrix, take only enough rows for every two values to meet.
    pairwise: bool = False


def load_variants(paths: Sequence[str], flags: Flags = Flags()) -> tuple[Variant, ...]:  # noqa: B008
    """Every variant that `paths` describe. Any mistake in them is a UsageError."""
    for file in flags.prepend:
        if not os.path.isfile(file):
            raise UsageError(f"--prepend: no such file: {file}")
    read_profile(flags.profile)
    projects = Projects()
    names = _short_names(find_inputs(paths, projects))
    loaded = {path: _read(path, name, projects, flags.pairwise) for path, name in names.items()}
    searched = [path for path in paths if os.path.isdir(path)]
    for path, found in loaded.items():
        if project := _unmarked_project(path, searched):
            loaded[path] = [replace(variant, project=project) for variant in found]
    covered = _covered_files(loaded)
    variants: dict[str, Variant] = {}
    for path, found in loaded.items():
        if is_kernel_file(path) and os.path.realpath(path) in covered:
            continue
        for variant in found:
            first = variants.setdefault(variant.id, variant)
            if first is not variant and first != variant:
                other = next(other for other, held in loaded.items() if first in held)
                raise UsageError(f"{path}: id: `{variant.id}` is also a variant of {other}")
    _refuse_outsiders(loaded)
    return tuple(_with_flags(variant, flags) for variant in variants.values())


def load_draft(file: str, text: str) -> tuple[Variant, ...]:
    """The variants that a kernel file would have if `text` were the spec beside it."""
    path = f"{file}.toml"
    return tuple(_read(path, _short_names([path])[path], Projects(), False, text))


def _unmarked_project(path: str, searched: Sequence[str]) -> str | None:
    """The outermost searched folder above the file's own, if nothing else marks a project."""
    home = os.path.realpath(os.path.dirname(path))
    above = {os.path.realpath(folder): folder for folder in searched}
    top = min((folder for folder in above if is_under(home, folder)), key=len, default=home)
    return None if top == home or marked_root(home) else above[top]


def _refuse_outsiders(loaded: dict[str, list[Variant]]) -> None:
    for path, variants in loaded.items():
        for files in {(*variant.prepend, variant.file) for variant in variants}:
            reach = Reach(path, files, (), variants[0].project)
            for file in filterfalse(reach.allows, files):
                raise UsageError(f"{path}: {file} leads outside the project, to no source file")


def _read(
    path: str, name: str, projects: Projects, pairwise: bool, text: str | None = None
) -> list[Variant]:
    folder = os.path.dirname(path)
    variants: Sequence[Variant]
    if is_kernel_file(path):
        variants = [Variant(id=name, file=path)]
    elif path.lower().endswith(".toml"):
        from cltools.spec.spec_file import read_spec  # only specs need the expression evaluator

        variants = read_spec(path, name, pairwise, text)
    else:
        document = read_variants_file(path)
        if document.standalone:
            return list(document.variants)
        variants = document.variants
    project = projects.of(folder)
    return [project.apply(with_option_includes(variant, folder)) for variant in variants]


def _short_names(paths: list[str]) -> dict[str, str]:
    """Each file's name, with as many of its folders as it takes to tell it from the others."""
    parts = {path: os.path.abspath(path).removesuffix(".toml").split(os.sep) for path in paths}
    names = dict.fromkeys(paths, "")
    clashing = paths
    for depth in range(1, max(map(len, parts.values())) + 1):
        names |= {path: "/".join(parts[path][-depth:]) for path in clashing}
        uses = Counter(names.values())
        clashing = [path for path in clashing if uses[names[path]] > 1]
    return {
        path: os.fsencode(name).decode(errors="backslashreplace") for path, name in names.items()
    }


def _covered_files(loaded: dict[str, list[Variant]]) -> set[str]:
    """The kernel files that a spec or a variants file builds, or that go in front of another."""
    files = {
        file
        for path, variants in loaded.items()
        for variant in variants
        for file in (variant.file, *variant.prepend)
        if file != path
    }
    return set(map(os.path.realpath, files))


def _with_flags(variant: Variant, flags: Flags) -> Variant:
    if flags == Flags():
        return variant
    return replace(
        variant,
        options=join_options(variant.options, flags.options),
        profile=flags.profile or variant.profile,
        include=variant.include + flags.include,
        prepend=tuple(dict.fromkeys(variant.prepend + files_before(variant.file, flags.prepend))),
    )
