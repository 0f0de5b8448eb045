"""apply every static rule to every variant"""

from argparse import ArgumentParser, Namespace

from cltools.cli.arguments import add_host, add_inputs, hosts_of, variants_of
from cltools.cli.output import add_reporting, finish
from cltools.cores import usable_cores


def configure(parser: ArgumentParser) -> None:
    add_inputs(parser)
    add_reporting(parser)
    parser.add_argument(
        "--explore", action="store_true", help="derive variants for each file that has no spec"
    )
    parser.add_argument(
        "--coverage", action="store_true", help="list the #if arms that no variant reaches"
    )
    add_host(parser)
    parser.add_argument("--no-cache", action="store_true", help="leave the cache folder alone")


def execute(given: Namespace) -> int:
    from cltools.api.check import check
    from cltools.report.summary import check_summary

    report = check(
        variants_of(given),
        explore=given.explore,
        coverage=given.coverage,
        hosts=hosts_of(given),
        use_cache=not given.no_cache,
        processes=usable_cores(),
    )
    return finish(report, given, check_summary)
