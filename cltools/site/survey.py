"""Explore each kernel file once: for its macros and, if it has no spec, for variants to show."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from cltools.api.explore import named
from cltools.api.explored import own_findings
from cltools.api.frontend import Frontend
from cltools.api.macros import FileMacros, bare, file_macros
from cltools.api.processes import in_chunks
from cltools.api.results import Report, VariantResult, report_of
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
    # By id, for each derived variant that is shown.
    builds: dict[str, Derived[Reading]] = {}
    # For kernels that no guess got to build: variants to show, whose errors are not the file's.
    misguessed: Sequence[VariantResult] = ()


def survey_files(
    files: Sequence[Sequence[Variant]], host: Host, most: int, processes: int
) -> list[Survey]:
    """`files` has the variants of each kernel file."""
    host.defines("")  # so that the host's code is read once, and not by each worker
    return list(in_chunks(partial(_survey_all, host, most), files, processes, 1, _lost))


def _lost(variants: Sequence[Variant], reason: str) -> Survey:
    macros = FileMacros(variants[0].file, caveat=reason, broke_down=True)
    if variants[0].origin:
        return Survey(variants, macros)
    unexplored = VariantResult(variant=variants[0], not_checked=reason, broke_down=True)
    return Survey((), macros, misguessed=[unexplored])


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
    telling = named(exploration)
    builds = {variant.id: build for variant, build in telling}
    shown = _most_telling(builds, arms, first.file, most)
    misguessed = list(_misguessed(exploration, builds.values()))
    if not builds and not misguessed:
        misguessed = [_not_checked(exploration.base, exploration)]
    elif misguessed and not any(build.kernels or build.faults for build in builds.values()):
        shown = set()
    is_guessed = any(build.defines for build in exploration.derived)
    return Survey(
        [variant for variant, _ in telling if variant.id in shown],
        macros,
        len(builds) + len(misguessed) if is_guessed else 0,
        {name: builds[name] for name in shown},
        misguessed,
    )


def without_guesswork(report: Report, surveys: Sequence[Survey]) -> Report:
    """A derived variant keeps only the findings that are its file's own."""
    builds = {name: build for survey in surveys for name, build in survey.builds.items()}

    def own(result: VariantResult) -> VariantResult:
        if (build := builds.get(result.variant.id)) is None:
            return result
        seen: Derived[Any] = build
        return replace(result, diagnostics=tuple(own_findings(replace(seen, seen=result))))

    misguessed = (result for survey in surveys for result in survey.misguessed)
    return report_of([*map(own, report.variants), *misguessed])


def _misguessed(
    exploration: Exploration[Reading], others: Iterable[Derived[Reading]]
) -> Iterator[VariantResult]:
    shown = {kernel for build in others for kernel in build.kernels}
    for number, build in enumerate(exploration.derived, start=1):
        if not build.kernels <= shown:
            shown |= build.kernels
            name = f"{exploration.base.id}#guess{number}"
            variant = replace(exploration.lab.variant(build.defines), id=name)
            yield _not_checked(variant, exploration)


def _not_checked(variant: Variant, exploration: Exploration[Reading]) -> VariantResult:
    reason = f"no guessed options build it ({exploration.obstacle}), so it needs a spec"
    return VariantResult(variant=variant, not_checked=reason)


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
