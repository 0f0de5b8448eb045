"""Small programs, one to a line of `cases/`, under each standard.

A comment gives the start of the first error: `// error:` in every standard, or else
`// before 2.0:` and `// since 2.0:`. With none, the program is sound. clang must agree.
"""

import re
from pathlib import Path

import pytest

from tests.semantics.oracle import clang_errors, first_error, our_findings, written

FILES = sorted(Path(__file__).with_name("cases").glob("*.txt"))
STANDARDS = {"CL1.2": "before 2.0", "CL2.0": "since 2.0", "CL3.0": "since 2.0"}


def cases(file, standard):
    for line in file.read_text(encoding="utf-8").splitlines():
        code, *comments = line.split("  // ")
        expected = dict(comment.split(": ", 1) for comment in comments)
        yield code, expected.get("error") or expected.get(STANDARDS[standard])


@pytest.mark.parametrize("standard", STANDARDS)
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_each_case_gets_its_error_or_none(tmp_path, file, standard):
    codes, expected = zip(*cases(file, standard), strict=True)
    errors = map(first_error, our_findings(written(tmp_path, codes), f"-cl-std={standard}"))
    wrong = [
        (code, error)
        for code, start, error in zip(codes, expected, errors, strict=True)
        if not re.match(re.escape(start) if start else "$", error or "")
    ]
    assert wrong == []


@pytest.mark.parametrize("standard", STANDARDS)
def test_clang_gives_the_same_verdicts(tmp_path, clang, standard):
    codes, expected = zip(*(case for file in FILES for case in cases(file, standard)), strict=True)
    theirs = clang_errors(clang, written(tmp_path, codes), f"-cl-std={standard}")
    rows = zip(codes, expected, theirs, strict=True)
    assert [(code, errors) for code, start, errors in rows if bool(start) != bool(errors)] == []
