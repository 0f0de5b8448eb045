"""Oclgrind runs random kernels and records each access's least and greatest index.

With buffers that fit those exactly, nothing may be violated. With one element less at either end,
nothing may be proved, and a violation must be of exactly that element.
"""

import os
import re
import subprocess
from collections import Counter

import pytest

from tests.bounds.random_kernels import PARAMETERS, PRELUDE, SITES, Generator
from tests.support import checked

BATCHES = int(os.environ.get("CLTOOLS_TEST_BATCHES", "4"))
BATCH = 20
NEVER = 1 << 30
LAUNCH = {"kernel": "k", "global": [12, 2], "local": [4, 1]}


def observed(oclgrind, folder, bodies):
    """For each body and site, the least and greatest index, or None if it is never reached."""
    functions = "".join(
        f"void f{n}({PARAMETERS}, global int *seen) {body}\n" for n, body in enumerate(bodies)
    )
    calls = "".join(f"f{n}(5, data, seen + {2 * SITES * n});" for n in range(len(bodies)))
    (folder / "oracle.cl").write_text(
        '#pragma clang diagnostic ignored "-Weverything"\n'
        "#define TOUCH(n, i) { int at = i; atomic_max(seen + 2 * n, -at); "
        "atomic_max(seen + 2 * n + 1, at); }\n"
        f"{PRELUDE}{functions}kernel void k(global const int *data, global int *seen) {{{calls}}}"
    )
    (folder / "oracle.sim").write_text(
        "oracle.cl\nk\n12 2 1\n4 1 1\n<size=32 int> 3 -2 7 0 1 5 2 -6\n"
        f"<size={8 * SITES * len(bodies)} int fill={-NEVER} dump>\n"
    )
    command = [oclgrind, "--build-options", "-cl-opt-disable", "oracle.sim"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert not done.stderr, done.stderr
    seen = [int(number) for number in re.findall(r"\] = (-?\d+)", done.stdout)]
    ends = [(-a, b) if b != -NEVER else None for a, b in zip(seen[::2], seen[1::2], strict=True)]
    return [ends[n * SITES : (n + 1) * SITES] for n in range(len(bodies))]


def verdicts(folder, body, ends, before, past):
    buffers = "".join(f", global int *b{n}, int first{n}" for n in range(SITES))
    source = (
        "#define TOUCH(n, i) b##n[(long)(i) - first##n] = 1\n"
        f"{PRELUDE}kernel void k({PARAMETERS}{buffers}) {body}"
    )
    args = {"n": 5, "data": {"bytes": 32}}
    for n, (least, most) in enumerate(each or (0, 0) for each in ends):
        # Two bytes short is still an overrun, and keeps a one-element buffer possible.
        args |= {f"b{n}": {"bytes": 4 * (most - least + 1) - past}, f"first{n}": least + before}
    report = checked(folder, source, launches=[LAUNCH | {"args": args}])
    assert {found.rule for found in report.diagnostics} <= {"out-of-bounds", "unproved-access"}
    by_buffer = {}
    for found in sorted(report.diagnostics, key=lambda found: found.severity, reverse=True):
        by_buffer[found.buffer] = found
    return [by_buffer.get(f"b{n}") or by_buffer.get(None) for n in range(SITES)]


@pytest.mark.parametrize("batch", range(BATCHES))
def test_verdicts_agree_with_what_random_kernels_do(oclgrind, tmp_path, batch):
    bodies = [Generator(batch * BATCH + n).body() for n in range(BATCH)]
    tally = Counter()
    for body, ends in zip(bodies, observed(oclgrind, tmp_path, bodies), strict=True):
        for before, past in ((0, 0), (1, 0), (0, 2)):
            for reach, found in zip(
                ends, verdicts(tmp_path, body, ends, before, past), strict=True
            ):
                if found and (found.rule == "unproved-access" or "the data" in found.notes[0]):
                    tally["undecided"] += 1
                    continue
                tally["decided"] += 1
                wanted = (4 * before, past) if reach and before + past else None
                reported = found and (found.bytes_before, found.bytes_past)
                if wanted and reported and "data[" in body:
                    # Other data than Oclgrind was given may lead further.
                    reported = tuple(map(min, reported, wanted))
                assert reported == wanted, body
    print(tally)
    assert tally["decided"] > tally["undecided"]
