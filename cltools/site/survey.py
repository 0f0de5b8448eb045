"""Explore each kernel file once: for its macros and, if it has no spec, for variants to show."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from cltools.api.explore import named
from cltools.api.frontend import Frontend
from cltools.api.macros import FileMacros, bare, file_macros
from cltools.api.processes import in_chunks
from cltools.api.results import VariantResult
from cltools.discover.explorer import Derived, Exploration, explore
from cltools.discover.host import Host
from cltools.discover.needs import Reading, reading_of
from cltools.discover.trial import Trial
from cltools.preprocess.lexing import Piece
from cltools.preprocess.surface import template_placeholder
from cltools.spec.variant import Variant


class Survey(Struct, frozen=True):
    variants: Sequence[Variant]
    macros: FileMacros
    # How many variants were derived, shown or not. Zero if they are the user's own.
    derived: int = 0
    # For kernels that no guess got to build: variants to show, whose errors are not the file's.
    misguessed: Sequence[VariantResult] = ()


def survey_files(
    files: Sequence[Sequence[Variant]], host: Host, most: int, processes: int
) -> list[Survey]:
    """`files` has the variants of each kernel file."""
    host.defines("")  # so that the host's code is read once, and not by each worker
    return list(in_chunks(partial(_survey_all, host, most), files, processes, 1))


def _survey_all(host: Host, most: int, files: Sequence[Sequence[Variant]]) -> list[Survey]:
    frontend = Frontend()
    return [_survey(frontend, host, most, variants) for variants in files]


def _survey(frontend: Frontend, host: Host, most: int, variants: Sequence[Variant]) -> Survey:
    first = variants[0]
    if template_placeholder(frontend.files.source(first.file)):
        return Survey(variants, FileMacros(first.file, caveat="it is a text template"))
    arms: dict[int, set[Piece]] = {}

    def observe(trial: Trial) -> Reading:
        reading = reading_of(trial)
        arms[id(reading)] = trial.expansion.arms_taken()
        return reading

    exploration = explore(frontend, bare(first), observe, host, "arms")
    macros = file_macros(exploration)
    if first.origin:
        return Survey(variants, macros)
    sound = {variant.id: each for variant, each in named(exploration) if not each.is_misguessed}
    shown = _most_telling(sound, arms, first.file, most)
    chosen = [variant for variant, _ in named(exploration) if variant.id in shown]
    is_as_given = not any(each.defines for each in sound.values())
    misguessed = list(_misguessed(exploration, sound.values()))
    if not chosen and not misguessed:
        return Survey([exploration.base], macros)
    derived = 0 if is_as_given and not misguessed else len(sound) + len(misguessed)
    if misguessed and not any(each.kernels or each.faults for each in sound.values()):
        chosen = []
    return Survey(chosen, macros, derived, misguessed)


def _misguessed(
    exploration: Exploration[Reading], sound: Iterable[Derived[Reading]]
) -> Iterator[VariantResult]:
    shown = {kernel for build in sound for kernel in build.kernels}
    reason = "the options that were guessed for it do not compile, so it needs a spec"
    for number, build in enumerate(exploration.derived, start=1):
        # A build with nothing guessed has only errors of its own.
        if build.defines and not build.kernels <= shown:
            shown |= build.kernels
            name = f"{exploration.base.id}#guess{number}"
            variant = replace(exploration.lab.variant(build.defines), id=name)
            yield VariantResult(variant=variant, not_checked=reason)


def _most_telling(
    builds: dict[str, Derived[Reading]], arms: dict[int, set[Piece]], file: str, most: int
) -> set[str]:
    """Every kernel and every fault is shown, however many builds that takes. Then, most arms."""
    seen: set[object] = set()
    chosen: set[str] = set()

    def gain(name: str) -> tuple[int, int, int]:
        build = builds[name]
        new = arms[id(build.seen)] - seen
        own = sum(arm.source.path == file for arm in new)
        return len((build.kernels | build.faults) - seen), own, len(new)

    useful = [name for name, build in builds.items() if build.kernels or build.faults]
    while waiting := [name for name in useful or builds if name not in chosen]:
        best = max(waiting, key=gain)
        if len(chosen) >= most and not gain(best)[0]:
            break
        chosen.add(best)
        seen.update(builds[best].kernels, builds[best].faults, arms[id(builds[best].seen)])
    return chosen
