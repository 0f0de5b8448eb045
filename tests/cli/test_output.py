"""Output that goes somewhere other than a UTF-8 terminal."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.report.support import FILES

NAME = "表 é.cl"


def started(*words, **keywords):
    """The streams are the subject here, so each command has a process of its own."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([sys.executable, "-m", "cltools", *words], **streams | keywords)


def in_cp1252(*words):
    return started(*words, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout


def test_what_a_program_reads_is_utf8_in_any_locale(write):
    write({NAME: 'kernel void k() { printf("表"); N; }'})
    assert json.loads(in_cp1252("check", ".", "--format=json"))["variants"][0]["file"] == NAME
    assert f"file={NAME}," in in_cp1252("check", ".", "--format=github").decode()
    assert 'printf("表")' in in_cp1252("expand", NAME).decode()


def test_a_finding_is_framed_in_ascii_where_the_locale_has_no_box_characters(write):
    write({"é.cl": "kernel void k() { N; }"})
    lines = in_cp1252("check", ".").decode("cp1252").splitlines()
    assert lines[1:3] == [" +- é.cl:1:19", "1| kernel void k() { N; }"]


def test_the_site_is_written_in_an_ascii_locale(write):
    write({NAME: "kernel void k() { printf(S); }", f"{NAME}.toml": """defines.S = '"é"'"""})
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert started("docs", ".", "--out=site", env=os.environ | locale).returncode == 0
    assert NAME in Path("site/index.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("format", ["text", "json"])
def test_a_closed_pipe_ends_the_command_in_silence(write, format):
    write(FILES)
    reading, writing = os.pipe()
    os.close(reading)
    done = started("check", "warn.cl", "--format", format, stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_full_disk_is_named_in_one_line(write):
    write(FILES)
    with open("/dev/full", "w") as full:
        done = started("check", "warn.cl", stdout=full)
    assert (done.returncode, done.stderr) == (2, b"cltools: No space left on device\n")


@pytest.mark.parametrize("stream", [1, 2])
def test_a_closed_stream_changes_neither_the_status_nor_the_other_stream(write, stream):
    write(FILES)
    done = started("check", ".", "--format=sarif", preexec_fn=lambda: os.close(stream))
    assert done.returncode == 1
    assert json.loads(done.stdout) if stream == 2 else done.stderr.endswith(b" 1 variant.\n")


def test_json_says_on_standard_error_what_a_baseline_hides(write, call):
    write(FILES)
    words = "check", "warn.cl", "--format=json", "--baseline=known.json"
    assert call(*words, "--update-baseline").err.startswith("Updated known.json: 1 finding added")
    assert call(*words).err == "Baseline: 1 known finding not shown, 0 new.\n"


@pytest.mark.parametrize(
    ("flag", "path", "complaint"),
    [
        ("--junit", "pom.xml", "is not a JUnit report"),
        ("--fastest", "package.json", "is not a file of --fastest"),
        ("--save", "weights.npz", "is not a file of --save"),
        ("--junit", "pom.xml/below.xml", "cannot write"),
    ],
)
def test_run_refuses_a_file_that_it_cannot_or_must_not_write_before_it_starts(
    write, call, flag, path, complaint
):
    theirs = {"pom.xml": "<project/>", "package.json": "{}", "weights.npz": "PK w.npy"}
    write(theirs)
    done = call("run", "absent.cl", flag, path)
    assert (done.status, complaint in done.err) == (2, True)
    assert {name: Path(name).read_text() for name in theirs} == theirs


def test_run_replaces_its_own_files_even_if_nobody_reads_its_output(write):
    spec = 'tensors.x = { dtype = "int", shape = [1] }\nkernels.k = { global = [1], reference = "k.py:k" }'
    source = "kernel void k(global int *x) { *x = 1; }"
    write({"k.cl": source, "k.cl.toml": spec, "k.py": "def k():\n    return {'x': [1]}"})
    words = "run", ".", "--junit=a.xml", "--fastest=a.json", "--save=a.npz"
    assert started(*words).returncode == 0
    Path("a.xml").write_text("<testsuite/>")
    reading, writing = os.pipe()
    os.close(reading)
    done = started(*words, stdout=writing, env=os.environ | {"PYTHONUNBUFFERED": "1"})
    os.close(writing)
    assert (done.returncode, 'tests="1"' in Path("a.xml").read_text()) == (141, True)
