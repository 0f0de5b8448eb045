"""print one variant's source as the compiler sees it"""

import sys
from argparse import ArgumentParser, Namespace

from cltools.cli.arguments import add_inputs, variants_of


def configure(parser: ArgumentParser) -> None:
    add_inputs(parser, single=True)
    parser.add_argument("--variant", metavar="ID", help="an id, or axis values: 'T=float,N=4'")
    parser.add_argument("--raw", action="store_true", help="plain tokens, with no indentation")


def execute(given: Namespace) -> int:
    from cltools.api.expand import expand, matching_variants
    from cltools.preprocess.layout import expansion_text
    from cltools.report.text import printable

    variant, *others = matching_variants(variants_of(given), given.variant)
    if others:
        note = f"showing {variant.id}, the first of {len(others) + 1}: choose with --variant"
        print(printable(note), file=sys.stderr)
    _, expansion = expand(variant)
    print(printable(expansion_text(expansion, given.raw)), end="")
    if not expansion.diagnostics:
        return 0
    from cltools.api.results import VariantResult, report_of
    from cltools.cli.output import print_findings

    report = report_of([VariantResult(variant=variant, diagnostics=expansion.diagnostics)])
    print_findings(report, given, stderr=True)
    return report.exit_status()
