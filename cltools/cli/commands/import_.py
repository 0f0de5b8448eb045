"""turn a dump of Intel's OpenCL Intercept Layer into a variants file"""

import os
import shlex
from argparse import ArgumentParser, Namespace

from cltools.errors import UsageError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dump", metavar="DIR", help="the layer's dump folder")
    parser.add_argument("--out", metavar="FILE", help="default: DIR's name with .variants.json")
    parser.add_argument(
        "--workdir", default=os.curdir, metavar="DIR", help="where the application ran, if not here"
    )
    parser.add_argument(
        "-I", dest="include", action="append", default=[], metavar="DIR", help="more headers"
    )
    parser.add_argument(
        "--no-contents", action="store_true", help="copy no values from small integer buffers"
    )


def execute(given: Namespace) -> int:
    from cltools.api.importing import save, sources_folder
    from cltools.capture.intercept import read_dump
    from cltools.cli.output import print_lines
    from cltools.report.text import counted
    from cltools.spec.search import VARIANTS_SUFFIX

    if not os.path.isdir(given.workdir):
        raise UsageError(f"--workdir: no such folder: {given.workdir}")
    out = given.out or os.path.basename(os.path.abspath(given.dump)) + VARIANTS_SUFFIX
    imported = save(read_dump(given.dump, not given.no_contents), out, given.workdir, given.include)
    launches = [each for v in imported.variants for each in v.launches if each.global_size]
    tables = sum(bool(getattr(v, "values", ())) for each in launches for v in each.args.values())
    lines = list(imported.omissions)
    lines.append(
        f"Wrote {out}: {counted(len(imported.variants), 'variant')} with {len(launches)} distinct"
        f" launch{'es' * (len(launches) != 1)}. The sources are in {sources_folder(out)}."
    )
    if tables:
        lines.append(f"It holds the contents of {counted(tables, 'small integer buffer')}.")
    print_lines([*lines, f"Next: {shlex.join(['cltools', 'check', out])}"])
    return 0
