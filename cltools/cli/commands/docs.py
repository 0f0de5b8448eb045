"""write a static site that shows each variant's expanded source"""

import os
from argparse import ArgumentParser, Namespace

from cltools.cli.arguments import add_host, add_inputs, hosts_of, variants_of
from cltools.cores import usable_cores
from cltools.errors import UsageError


def configure(parser: ArgumentParser) -> None:
    add_inputs(parser)
    parser.add_argument("--out", required=True, metavar="DIR", help="the site's folder")
    add_host(parser)
    parser.add_argument(
        "--report", metavar="FILE", help="show the results in this `cltools run --format json`"
    )
    parser.add_argument(
        "--most-variants",
        type=int,
        default=8,
        metavar="N",
        help="derived variants to show for a file with no spec; default: %(default)s",
    )


def execute(given: Namespace) -> int:
    from cltools.report.text import counted, printable
    from cltools.site.build import build_site

    if given.most_variants < 1:
        raise UsageError("--most-variants must be at least 1")
    built = build_site(
        variants_of(given),
        given.out,
        most_variants=given.most_variants,
        roots=list(filter(os.path.isdir, given.paths)),
        hosts=hosts_of(given),
        run_report=given.report,
        processes=usable_cores(),
    )
    for note in built.notes:
        print(printable(note))
    contents = (
        counted(built.kernel_files, "kernel file"),
        counted(len(built.report.variants), "variant"),
        counted(len(built.report.diagnostics), "finding"),
        f"{built.size / 1e6:.1f} MB",
    )
    removed = f" Removed {counted(built.removed, 'stale file')}." if built.removed else ""
    front = os.path.join(given.out, "index.html")
    print(printable(f"Wrote {front}: {', '.join(contents)}.{removed}"))
    broke_down = any(result.broke_down for result in built.report.variants)
    return 2 if broke_down or built.broke_down else 0
