"""Build the site: gather what the other commands know, read each kernel file, and write."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from cltools.api.check import check
from cltools.api.processes import in_chunks
from cltools.api.results import Report
from cltools.discover.host import Host
from cltools.report.text import counted
from cltools.site.folder import refuse_taken, write_site
from cltools.site.options import options_of
from cltools.site.pages import Pages
from cltools.site.paths import Paths
from cltools.site.picture import Picture, pictures_of
from cltools.site.runs import LastRun
from cltools.site.sheet import Facts, Sheet
from cltools.site.survey import Survey, survey_files, without_guesswork
from cltools.site.unit import Order, lost_unit, read_units
from cltools.spec.options import parse_options
from cltools.spec.variant import Variant


class Built(Struct, frozen=True):
    report: Report
    kernel_files: int
    size: int
    removed: int
    notes: tuple[str, ...]
    # Whether some file is not shown in full, through a failure of cltools.
    broke_down: bool = False


def build_site(
    variants: Sequence[Variant],
    out: str,
    *,
    most_variants: int,
    roots: Sequence[str] = (),
    hosts: Sequence[str] = (),
    run_report: str | None = None,
    processes: int = 1,
) -> Built:
    """Files are named from `roots`, the folders that the user asked to document."""
    refuse_taken(out, "index.html")
    last_run = LastRun(run_report) if run_report else None
    host = Host(hosts)
    by_file: dict[str, list[Variant]] = {}
    for variant in variants:
        by_file.setdefault(os.path.realpath(variant.file), []).append(_rooted(variant, roots))
    surveys = survey_files(list(by_file.values()), host, most_variants, processes)
    shown = [variant for survey in surveys for variant in survey.variants]
    report = without_guesswork(check(shown, hosts=hosts, processes=processes), surveys)
    paths = _paths([*variants, *(result.variant for result in report.variants)], roots, hosts)
    measured = [result for result in report.variants if result.calls and result.variant.tensors]
    drawn = zip(measured, in_chunks(pictures_of, measured, processes), strict=True)
    pictures = {result.variant.id: found for result, found in drawn}
    facts = list(_facts(surveys, report, pictures, host, last_run, paths))
    facts.sort(key=lambda each: each.name)
    orders = [
        Order(each.name, tuple(each.results), frozenset(option.name for option in each.options))
        for each in facts
    ]
    units = in_chunks(partial(read_units, paths), orders, processes, 4, partial(lost_unit, paths))
    sheets = [Sheet(each, unit, paths) for each, unit in zip(facts, units, strict=True)]
    failures = {sheet.facts.name: sheet.unit.failure for sheet in sheets if sheet.unit.failure}
    failures |= {paths.name(s.macros.file): s.macros.caveat for s in surveys if s.macros.broke_down}
    notes = (
        *_notes(facts, last_run),
        *(f"{name} is not shown in full: {paths.scrub(why)}" for name, why in failures.items()),
    )
    files = dict(Pages(sheets, paths, bool(hosts)).files(notes))
    removed = write_site(out, files)
    return Built(report, len(sheets), sum(map(len, files.values())), removed, notes, bool(failures))


def _rooted(variant: Variant, roots: Sequence[str]) -> Variant:
    """A file with no spec looks for headers in the documented folder, after all other places."""
    if variant.origin:
        return variant
    above = (root for root in roots if Path(variant.file).is_relative_to(root))
    return replace(variant, include=(*_searched(variant), *above))


def _searched(variant: Variant) -> tuple[str, ...]:
    return *variant.include, *parse_options(variant.options).include


def _facts(
    surveys: Iterable[Survey],
    report: Report,
    pictures: dict[str, list[Picture]],
    host: Host,
    last_run: LastRun | None,
    paths: Paths,
) -> Iterator[Facts]:
    checked = {result.variant.id: result for result in report.variants}
    for survey in surveys:
        # `check` leaves out a file that turns out to be a header.
        every = (*survey.variants, *(result.variant for result in survey.misguessed))
        if not (own := [variant for variant in every if variant.id in checked]):
            continue
        ids = {variant.id for variant in own}
        yield Facts(
            name=paths.name(own[0].file),
            results=[checked[variant.id] for variant in own],
            diagnostics=[each for each in report.diagnostics if not ids.isdisjoint(each.variants)],
            options=options_of(own, survey.macros.macros, host, paths),
            caveat=paths.scrub(survey.macros.caveat),
            derived=survey.derived,
            pictures={each.id: pictures.get(each.id, []) for each in own},
            runs={each.id: list(last_run.of(checked[each.id])) for each in own} if last_run else {},
        )


def _notes(facts: Sequence[Facts], last_run: LastRun | None) -> Iterator[str]:
    if derived := [each for each in facts if each.derived]:
        shown = sum(len(each.results) for each in derived)
        yield (
            f"For {counted(len(derived), 'file')} with no spec, the options are guesses: "
            f"{shown} of {counted(sum(each.derived for each in derived), 'derived variant')} "
            "shown. The others were not checked."
        )
    if last_run and last_run.unclaimed:
        yield (
            f"The run's results for {counted(len(last_run.unclaimed), 'variant')} are left out: "
            "no variant here has the same id and options."
        )


def _paths(variants: Sequence[Variant], roots: Sequence[str], hosts: Sequence[str]) -> Paths:
    def folder_of(path: str) -> str:
        return path if os.path.isdir(path) else os.path.dirname(path) or os.curdir

    named = dict.fromkeys(hosts)
    for variant in variants:
        named |= dict.fromkeys(
            filter(None, (*_searched(variant), *variant.prepend, variant.origin))
        )
    own = dict.fromkeys([*roots, *(variant.file for variant in variants)])
    return Paths(map(folder_of, own), map(folder_of, named))
