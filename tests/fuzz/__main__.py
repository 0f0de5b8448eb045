"""Fuzz for a given CPU time, shared equally among the targets. The exit status is 1 on a find."""

import os
import sys
import tempfile
import traceback
from argparse import ArgumentParser
from pathlib import Path

from tests.fuzz.targets import TARGETS, fuzzer

_BATCH = 200


def cpu_seconds():
    """This process's, and clang's."""
    return sum(os.times()[:4])


def run(name, folder, seconds, shrink):
    """Whether it found nothing. It goes on after a find, and prints each place of failure once."""
    start, places = cpu_seconds(), set()
    folder.mkdir()
    fuzz, tried = fuzzer(TARGETS[name], folder, _BATCH, shrink=shrink)
    while cpu_seconds() - start < seconds:
        try:
            fuzz()
        except Exception as error:
            place = tuple(traceback.extract_tb(error.__traceback__)[-1][:2])
            if place not in places:
                traceback.print_exception(error, limit=-4, file=sys.stdout)
            places.add(place)
    counts = f"{len(tried):,} inputs, {len(set(tried)):,} distinct, {len(places)} finds"
    print(f"{name}: {cpu_seconds() - start:.0f} CPU seconds, {counts}", flush=True)
    return not places


def main():
    parser = ArgumentParser("python -m tests.fuzz", description=__doc__)
    parser.add_argument("seconds", type=float)
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--shrink", action="store_true", help="make each find small, which is slow")
    given = parser.parse_args()
    share = given.seconds / len(given.only)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CLTOOLS_CACHE_DIR"] = scratch
        passed = [run(name, Path(scratch, name), share, given.shrink) for name in given.only]
    print(f"in all: {cpu_seconds():.0f} CPU seconds")
    return 0 if all(passed) else 1


sys.exit(main())
