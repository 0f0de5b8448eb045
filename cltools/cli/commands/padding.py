"""show the padding that each tensor needs, beside what it has"""

from argparse import ArgumentParser, Namespace

from cltools.cli.arguments import add_format, add_inputs, variants_of
from cltools.cores import usable_cores


def configure(parser: ArgumentParser) -> None:
    add_inputs(parser)
    parser.add_argument("--variant", metavar="ID", help="an id, or axis values: 'T=float,N=4'")
    add_format(parser)


def execute(given: Namespace) -> int:
    from msgspec.structs import replace

    from cltools.api.expand import matching_variants
    from cltools.api.padding import padding
    from cltools.cli.output import print_findings, print_lines
    from cltools.report.padding import padding_json, padding_text
    from cltools.report.summary import gaps

    variants = matching_variants(variants_of(given), given.variant)
    report = padding(variants, processes=usable_cores())
    if given.format == "json":
        print(padding_json(report))
    else:
        if errors := [found for found in report.checked.diagnostics if found.severity == "error"]:
            print_findings(replace(report.checked, diagnostics=tuple(errors)), given)
        print_lines(padding_text(report))
    print_lines(gaps(report.checked), stderr=True)
    return report.exit_status()
