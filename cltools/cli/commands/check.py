"""apply every static rule to every variant"""

from argparse import ArgumentParser, Namespace

from cltools.cli.arguments import add_inputs, add_reporting, variants_of
from cltools.cores import usable_cores


def configure(parser: ArgumentParser) -> None:
    add_inputs(parser)
    add_reporting(parser)
    parser.add_argument("--no-cache", action="store_true", help="leave the cache folder alone")


def execute(given: Namespace) -> int:
    from cltools.api.check import check
    from cltools.cli.output import finish
    from cltools.report.summary import check_summary

    report = check(variants_of(given), use_cache=not given.no_cache, processes=usable_cores())
    return finish(report, given, check_summary)
