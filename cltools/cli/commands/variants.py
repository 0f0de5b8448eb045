"""list the variants, or write them as a variants file or as flags for clangd"""

import os
import sys
from argparse import ArgumentParser, Namespace

from cltools.cli.arguments import add_inputs, variants_of
from cltools.cores import usable_cores


def configure(parser: ArgumentParser) -> None:
    add_inputs(parser)
    parser.add_argument(
        "--format",
        choices=("text", "json", "compile-flags", "compile-commands"),
        default="text",
        help="the last two are for clangd; default: %(default)s",
    )
    parser.add_argument("--variant", metavar="ID", help="an id, or axis values: 'T=float,N=4'")
    parser.add_argument(
        "--explore", action="store_true", help="derive variants for each file that has no spec"
    )


def execute(given: Namespace) -> int:
    from cltools.report.text import printable
    from cltools.spec.variants_file import dump_variants

    variants = variants_of(given)
    if given.explore:
        from cltools.api.explore import derived_variants

        variants = derived_variants(variants, "members", processes=usable_cores())
    if given.variant is not None:
        from cltools.api.expand import matching_variants

        variants = tuple(matching_variants(variants, given.variant))
    if given.format == "json":
        print(dump_variants(variants, os.curdir).rstrip())
    elif given.format == "compile-commands":
        from cltools.api.clangd import compile_commands

        print(compile_commands(variants))
    elif given.format == "compile-flags":
        from cltools.api.clangd import compile_flags

        print(compile_flags(variants[0]))
        if len(variants) > 1:
            note = f"for {variants[0].id}, the first of {len(variants)}: choose with --variant"
            print(printable(note), file=sys.stderr)
    else:
        for variant in variants:
            print(printable(f"{variant.id}\t{variant.options}".rstrip()))
    return 0
