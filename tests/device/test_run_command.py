"""`cltools run` as CI uses it: its flags, its files and its exit status."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest

from cltools.cli.main import main

COMMAND = [sys.executable, "-m", "cltools"]
SOURCE = """
kernel void k(global const float *src, global float *dst, int mode, int n)
{
    int i = get_global_id(0);
    if (mode == 2) while (*(volatile global const float *)src < 2) {}
    if (mode == 3) dst[1L << 44] = 1;
    volatile float wasted = 0;
    if (mode == 4) for (int j = 0; j < 100000; j++) wasted += 1;
    dst[i] = mode == 1 && i == n - 1 ? 9 : 2 * src[i];
}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, half_device):
    monkeypatch.chdir(tmp_path)
    Path("k.cl").write_text(SOURCE)
    Path("k.py").write_text("def k(src): return {'dst': 2 * src}")


def write_spec(modes, sizes=(5,), more=""):
    Path("k.cl.toml").write_text(f"""
        matrix = {{ mode = {list(modes)}, n = {list(sizes)} }}
        tensors.src = {{ dtype = "float", shape = ["{{n}}"] }}
        tensors.dst = {{ dtype = "float", shape = ["{{n}}"] }}
        [kernels.k]
        global = ["{{n}}"]
        args = {{ mode = "{{mode}}", n = "{{n}}" }}
        reference = "k.py:k"
        {more}
    """)


@pytest.fixture
def cltools(capsys):
    def call(*words):
        device = [] if "--device" in words else ["--device", "cpu"]
        status = main(["run", ".", "--no-check", *device, *words])
        output, errors = capsys.readouterr()
        return status, json.loads(output) if "json" in words else output + errors

    return call


def test_each_planted_fault_gets_its_rule_at_its_place(cltools):
    faults = {
        "dst[i] = 2 * src[i]": None,
        "dst[i] = 2 * src[i / 2]": "wrong-result",
        "if (i) dst[i] = 2 * src[i]": "unwritten-output",
        "dst[i] = 2 * src[i]; dst[n] = 0": "stray-write",
        "dst[i] = 2 * src[i] + 0 * src[i + 1]": "padding-leak",
        "while (*(volatile global const float *)src < 2) {}": "timeout",
        "dst[(uint)i - 1] = 0": "crash",
        "dst[i] = 2 * scr[i]": "build-failed",
    }
    arms = "".join(f"\n#elif FAULT == {index}\n{body};" for index, body in enumerate(faults))
    signature = SOURCE.split("{")[0].strip()
    Path("k.cl").write_text(f"{signature} {{ int i = get_global_id(0);\n#if 0{arms}\n#endif\n}}")
    write_spec([0], more=f"[defines]\nFAULT = {[*range(len(faults))]}")
    status, report = cltools("--timeout", "2", "--format", "json")
    found = {each["variants"][0]: each for each in report["diagnostics"]}
    rules = [found.get(variant["id"], {}).get("rule") for variant in report["variants"]]
    assert (status, rules) == (1, list(faults.values()))
    assert {each["line"] for each in found.values()} == {1, 2 + 2 * len(faults)}


def test_junit_has_a_case_for_each_variant(cltools):
    write_spec([0, 1], [5, 1 << 27])
    status, output = cltools("--junit", "reports/run.xml")
    whole = ElementTree.parse("reports/run.xml").getroot()
    assert status == 1
    assert [whole.get(key) for key in ("tests", "failures", "skipped")] == ["4", "1", "2"]
    cases = {case.get("name"): case for case in whole.iter("testcase")}
    assert not list(cases["k.cl:mode=0,n=5"])
    [failure] = cases["k.cl:mode=1,n=5"]
    assert (failure.tag, failure.get("type")) == ("failure", "wrong-result")
    assert "only in the last element" in failure.text
    assert "too large" in cases[f"k.cl:mode=0,n={1 << 27}"].find("skipped").get("message")
    assert "--variant k.cl:mode=1,n=5 --save arrays.npz" in output


def test_one_variant_is_rerun_with_its_arrays_saved(cltools):
    write_spec([0, 1, 3])
    status, output = cltools("--variant", "k.cl:mode=1,n=5", "--save", "a.npz")
    arrays = np.load("a.npz")
    assert (status, "0 passed, 1 failed, 0 skipped" in output) == (1, True)
    assert np.array_equal(arrays["k.dst.expected"], 2 * arrays["k.src.input"])
    assert list(arrays["k.dst.got"]) == [*arrays["k.dst.expected"][:4], 9]
    assert cltools("--variant", "mode=3", "--save", "crash.npz")[0] == 1
    assert sorted(np.load("crash.npz")) == ["k.dst.expected", "k.src.input"]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--save", "a.npz"], "there are 2"),
        (["--junit", "k.cl"], "a .xml file"),
        (["--fastest", "k.variants.json"], "variants file"),
        (["--shard", "0/2"], "from 1 to N"),
        (["--shard", "3/2"], "from 1 to N"),
        (["--scheduler", "nowhere://"], "cannot reach"),
        (["--scheduler", "tcp://"], "missing port"),
    ],
)
def test_a_bad_flag_is_refused_and_no_file_is_touched(cltools, words, complaint):
    write_spec([0, 1])
    status, output = cltools(*words)
    assert (status, complaint in output) == (2, True)
    assert sorted(os.listdir()) == ["k.cl", "k.cl.toml", "k.py"]
    assert Path("k.cl").read_text() == SOURCE


def test_each_device_has_its_own_verdict(cltools, device_names):
    write_spec([0, 1])
    # Only Intel's compiler defines this.
    Path("k.cl").write_text(
        SOURCE.replace("? 9", "&& ON ? 9").replace(
            "\n", "\n#ifdef __SPIR__\n#define ON 1\n#else\n#define ON 0\n#endif\n", 1
        )
    )
    status, report = cltools(
        "--device", "intel(r) opencl", "--device", "portable", "--format", "json"
    )
    assert (status, report["devices"], "device" in report) == (1, device_names, False)
    assert [[run["status"] for run in each["runs"]] for each in report["variants"]] == [
        ["passed", "passed"],
        ["failed", "passed"],
    ]
    assert [each["status"] for each in report["variants"]] == ["passed", "failed"]
    assert report["diagnostics"][0]["notes"][-1] == f"on {device_names[0]}"


def test_the_fastest_correct_variant_of_each_shape_is_saved(cltools):
    write_spec([4, 1, 0], [16, 32])
    status, report = cltools("--fastest", "out/best.json", "--format", "json")
    shapes = json.loads(Path("out/best.json").read_text())["shapes"]
    assert status == 1
    assert [(each["tensors"]["src"]["shape"], each["candidates"]) for each in shapes] == [
        ([16], 2),
        ([32], 2),
    ]
    timed = {each["id"]: each["timings"][0] for each in report["variants"] if "timings" in each}
    assert len(timed) == 4
    for shape, n in zip(shapes, (16, 32), strict=True):
        best = shape["fastest"]
        assert best["id"] == min(
            (f"k.cl:mode={m},n={n}" for m in (0, 4)), key=lambda id: timed[id]["seconds"]
        )
        assert (best["file"], best["bytes"], best["launches"][0]["global"]) == (
            "../k.cl",
            8 * n,
            [n],
        )
        assert best["bytes_per_second"] == pytest.approx(best["bytes"] / best["seconds"])
    assert "GB/s  k.cl:mode=0,n=16" in cltools("--time")[1]


def test_a_shard_is_not_refused_for_a_tensor_that_only_other_shards_bind(cltools):
    Path("k.cl").write_text(
        SOURCE.replace("int n)", "int n\n#if B\n, global float *bias\n#endif\n)")
    )
    write_spec([0], more='[defines]\nB = [0, 1]\n[tensors.bias]\ndtype = "float"\nshape = [1]')
    runs = [cltools("--shard", f"{index}/5", "--format", "json") for index in range(1, 6)]
    assert [status for status, _ in runs] == [0] * 5
    assert sorted(len(report["variants"]) for _, report in runs) == [0, 0, 0, 1, 1]


def test_run_time_sizes_are_sampled_and_a_sample_can_be_rerun(cltools):
    write_spec([0], more="[ranges]\nn = [1, 300]")
    Path("k.cl.toml").write_text(Path("k.cl.toml").read_text().replace(", n = [5]", ""))
    Path("k.cl").write_text(SOURCE.replace("mode == 1 && i == n - 1", "i == 299"))
    status, report = cltools("--format", "json")
    statuses = {each["id"]: each["status"] for each in report["variants"]}
    assert (status, statuses.pop("k.cl:mode=0,n=300")) == (1, "failed")
    assert (set(statuses.values()), "k.cl:mode=0,n=1" in statuses) == ({"passed"}, True)
    assert cltools("--variant", "k.cl:mode=0,n=300", "--save", "a.npz")[0] == 1
    assert np.load("a.npz")["k.dst.got"].shape == (300,)


def test_ctrl_c_prints_what_finished_and_leaves_no_process():
    write_spec([0, 1, 2])
    Path("k.py").write_text(
        "def k(src, mode):\n open(f'reached{mode}', 'w')\n return {'dst': 2 * src}"
    )
    process = subprocess.Popen(
        [*COMMAND, "run", ".", "--no-check", "--device", "cpu", "--junit", "run.xml"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not Path("reached2").exists() and process.poll() is None:
        time.sleep(0.05)
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT)
    output, errors = process.communicate()
    assert (process.returncode, errors) == (130, "")
    assert "wrong-result" in output
    assert output.endswith(": 1 passed, 1 failed, 1 skipped.\n")
    assert "Interrupted on" in output
    assert ElementTree.parse("run.xml").getroot().get("tests") == "3"
    assert children
    assert not any(child.is_running() for child in children)
