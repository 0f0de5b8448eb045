"""show which kernels and variants expand differently than at a git revision"""

import os
from argparse import ArgumentParser, Namespace

from cltools.cli.arguments import add_compiler_flags, add_format, flags_of
from cltools.cores import usable_cores


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("revision", metavar="REV", help="a commit, a branch or a tag")
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="what to compare; default: this folder"
    )
    add_compiler_flags(parser)
    add_format(parser)
    parser.add_argument("--all", action="store_true", help="show every distinct diff and file")
    parser.add_argument("--no-cache", action="store_true", help="leave the cache folder alone")


def execute(given: Namespace) -> int:
    from cltools.api.diff.compare import compare
    from cltools.report.diff import diff_json, diff_lines

    comparison = compare(
        given.revision,
        given.paths or [os.curdir],
        flags_of(given),
        use_cache=not given.no_cache,
        processes=usable_cores(),
    )
    if given.format == "json":
        print(diff_json(comparison))
    else:
        from cltools.report.console import make_console, styled

        console = make_console()
        for line in diff_lines(comparison, given.all):
            console.print(styled(line))
    return comparison.exit_status()
