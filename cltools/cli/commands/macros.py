"""list the -D macros that each kernel needs, and where the host defines them"""

from argparse import ArgumentParser, Namespace

from cltools.cli.arguments import add_format, add_host, add_inputs, hosts_of, variants_of
from cltools.cores import usable_cores


def configure(parser: ArgumentParser) -> None:
    add_inputs(parser)
    add_host(parser)
    add_format(parser)
    parser.add_argument("--strict", action="store_true", help="fail if the host never sets one")


def execute(given: Namespace) -> int:
    from cltools.api.macros import macros
    from cltools.api.results import Report
    from cltools.cli.output import print_findings, print_lines
    from cltools.report.macro_list import macro_lines, macros_json

    report = macros(variants_of(given), hosts_of(given), processes=usable_cores())
    if given.format == "json":
        print(macros_json(report))
    else:
        print_lines(macro_lines(report))
        if report.diagnostics:
            print()
            print_findings(Report(report.diagnostics, ()), given)
    if any(each.broke_down for each in report.files):
        return 2
    return int(given.strict and bool(report.diagnostics))
