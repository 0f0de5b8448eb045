"""check, then build and run every variant against its reference"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from cltools.cli.arguments import add_inputs, add_reporting, variants_of
from cltools.cores import usable_cores


def seconds(text: str) -> float:
    if not 0 < (value := float(text)) < float("inf"):
        raise ArgumentTypeError("give a positive number of seconds")
    return value


def configure(parser: ArgumentParser) -> None:
    add_inputs(parser)
    add_reporting(parser)
    parser.add_argument("--device", metavar="NAME", help="part of a name from `cltools devices`")
    parser.add_argument(
        "--timeout", type=seconds, default=60, metavar="S", help="per launch (default: %(default)s)"
    )
    parser.add_argument("--no-check", action="store_true", help="launch despite static errors")


def execute(given: Namespace) -> int:
    from cltools.api.run import run
    from cltools.cli.output import finish
    from cltools.report.progress import progress_bar
    from cltools.report.run_summary import run_summary
    from cltools.report.summary import check_summary

    variants = variants_of(given)
    with progress_bar("Running") as on_progress:
        report = run(
            variants,
            device=given.device,
            timeout=given.timeout,
            static=not given.no_check,
            processes=usable_cores(),
            on_progress=on_progress,
        )
    return finish(report, given, *([] if given.no_check else [check_summary]), run_summary)
