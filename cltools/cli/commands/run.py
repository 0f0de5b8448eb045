"""check, then build and run every variant against its reference"""

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cltools.cli.arguments import add_inputs, compiler_flags, variants_of
from cltools.cli.output import add_reporting, finish, print_lines
from cltools.cores import usable_cores
from cltools.errors import UsageError

if TYPE_CHECKING:
    from cltools.api.results import Report

# So that a path which was meant as an input is never written over.
_OUTPUT_SUFFIXES = {"junit": ".xml", "fastest": ".json", "save": ".npz"}


def seconds(text: str) -> float:
    if not 0 < (value := float(text)) < float("inf"):
        raise ArgumentTypeError("give a positive number of seconds")
    return value


def shard(text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"(\d+)/(\d+)", text)
    if parts is None or not 1 <= int(parts[1]) <= int(parts[2]):
        raise ArgumentTypeError("give I/N, with I from 1 to N")
    return int(parts[1]), int(parts[2])


def configure(parser: ArgumentParser) -> None:
    add_inputs(parser)
    add = parser.add_argument_group("running").add_argument
    add(
        "--device",
        action="append",
        metavar="NAME",
        help="part of a name from `cltools devices`, or `all`; may be repeated",
    )
    add("--timeout", type=seconds, default=60, metavar="S", help="per launch (default: 60)")
    add("--no-check", action="store_true", help="launch despite static errors")
    add("--no-cache", action="store_true", help="leave the cache folder alone")
    add("--seed", type=int, default=0, metavar="N", help="draw other random inputs")
    add("--scheduler", metavar="ADDRESS", help="run on the workers of this Dask scheduler")
    add("--time", action="store_true", help="measure the device time of each variant that passes")
    add = parser.add_argument_group("choosing variants").add_argument
    add("--variant", metavar="ID", help="only this one, or those with these values: T=half,N=4")
    add("--pairwise", action="store_true", help="only enough for every two axis values to meet")
    add("--shard", type=shard, metavar="I/N", help="only part I of N, counting from 1")
    add = parser.add_argument_group("files to write").add_argument
    add("--junit", metavar="FILE.xml", help="a test case for each variant")
    add("--fastest", metavar="FILE.json", help="the fastest variant of each shape; implies --time")
    add("--save", metavar="FILE.npz", help="the arrays of the one variant")
    add_reporting(parser)


def execute(given: Namespace) -> int:
    from cltools.api.run import Interrupted, run
    from cltools.api.selection import select
    from cltools.report.progress import progress_bar

    _refuse_bad_outputs(given)
    variants = select(
        variants_of(given), wanted=given.variant, pairwise=given.pairwise, shard=given.shard
    )
    try:
        with progress_bar("Running") as on_progress:
            report = run(
                variants,
                device=given.device,
                timeout=given.timeout,
                static=not given.no_check,
                whole=_is_whole(given),
                use_cache=not given.no_cache,
                seed=given.seed,
                time=given.time or given.fastest is not None,
                save=given.save,
                scheduler=given.scheduler,
                processes=usable_cores(),
                on_progress=on_progress,
            )
    except Interrupted as interruption:
        _present(interruption.report, given)
        raise
    status = _present(report, given)
    if given.shard and not variants:
        print_lines(["This shard has no variant: the other shards have them all."], stderr=True)
        return 0
    return status


def _is_whole(given: Namespace) -> bool:
    return not (given.variant or given.pairwise or given.shard)


def _refuse_bad_outputs(given: Namespace) -> None:
    for flag, suffix in _OUTPUT_SUFFIXES.items():
        path = getattr(given, flag)
        if path is not None and (not path.lower().endswith(suffix) or os.path.isdir(path)):
            raise UsageError(f"--{flag} takes the name of a {suffix} file to write, not `{path}`")
    if (given.fastest or "").lower().endswith(".variants.json"):
        raise UsageError(f"--fastest does not write a variants file, so not `{given.fastest}`")


def _present(report: "Report", given: Namespace) -> int:
    from cltools.report.run_summary import rerun_advice, run_summary
    from cltools.report.summary import check_summary
    from cltools.report.timings import fastest_json, timing_lines

    again = [*given.paths, *compiler_flags(given)]
    again += [f"--seed={given.seed}"] * bool(given.seed) + ["--no-check"] * given.no_check
    again += ["--pairwise"] * given.pairwise
    again += [f"--device={name}" for name in given.device or ()] * (len(report.devices) == 1)
    checking = [] if given.no_check else [check_summary]
    advice = partial(rerun_advice, words=again)
    # A baseline's finding is gone only if what would have shown it has run.
    is_complete = all(run.status != "skipped" for each in report.variants for run in each.runs)
    whole = _is_whole(given) and is_complete and not given.no_check
    status = finish(report, given, timing_lines, advice, *checking, run_summary, whole=whole)
    if given.junit:
        from cltools.report.junit import junit_xml

        _write(given.junit, junit_xml(report, given.strict, compiler_flags(given)))
    if given.fastest and not report.interrupted:
        _write(given.fastest, fastest_json(report, os.path.dirname(given.fastest)))
    return status


def _write(path: str, text: str) -> None:
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
