"""list the variants, or write them as a variants file"""

import os
from argparse import ArgumentParser, Namespace

from cltools.cli.arguments import add_format, add_inputs, variants_of


def configure(parser: ArgumentParser) -> None:
    add_inputs(parser)
    add_format(parser)


def execute(given: Namespace) -> int:
    from cltools.report.text import printable
    from cltools.spec.variants_file import dump_variants

    variants = variants_of(given)
    if given.format == "json":
        print(dump_variants(variants, os.curdir).rstrip())
    else:
        for variant in variants:
            print(printable(f"{variant.id}\t{variant.options}".rstrip()))
    return 0
