"""write a first spec for each kernel file, and the settings of a folder"""

import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from cltools.cli.arguments import add_compiler_flags, add_host, flags_of, hosts_of
from cltools.cores import usable_cores
from cltools.report.text import counted

if TYPE_CHECKING:
    from cltools.api.scaffold.project import Outcome


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a kernel file or a folder")
    add_compiler_flags(parser)
    add_host(parser)
    parser.add_argument("--no-cache", action="store_true", help="leave the cache folder alone")


def execute(given: Namespace) -> int:
    from cltools.api.results import report_of
    from cltools.api.scaffold.project import scaffold
    from cltools.cli.output import print_findings, print_lines

    outcome = scaffold(
        given.paths,
        flags_of(given),
        hosts_of(given),
        use_cache=not given.no_cache,
        processes=usable_cores(),
    )
    for draft in outcome.drafts:
        for fault in draft.faults:
            print_findings(report_of([fault]), given)
    print_lines(_lines(outcome))
    if any(draft.text for draft in outcome.drafts):
        command = shlex.join(["cltools", "check", *given.paths])
        print_lines([f"Next: put in the host's values and sizes, and run {command}"])
    return outcome.exit_status()


def _lines(outcome: "Outcome") -> Iterator[str]:
    for draft in outcome.drafts:
        if draft.text is None:
            verdict = "No spec for" if draft.has_failed else "Skipped"
            yield f"{verdict} {draft.file}: {draft.reason}."
            continue
        variants, kernels = (
            counted(draft.variants, "variant"),
            counted(len(draft.kernels), "kernel"),
        )
        yield f"Wrote {draft.file}.toml: {variants}, {len(draft.launched)} of {kernels} launched."
        if draft.faults:
            yield "  it leaves out the options that show the errors above: fix those, and add them"
        yield from (f"  {note}" for note in draft.notes)
    for each in outcome.settings:
        yield f"Skipped {each.path}: {each.reason}." if each.reason else f"Wrote {each.path}."
