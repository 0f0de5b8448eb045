"""The kernels build, stay in bounds and match their references, and the specs can tell if not."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from cltools.api.check import check
from cltools.api.run import run
from cltools.device.devices import pick_device
from cltools.errors import UsageError
from cltools.spec.load import load_variants

KERNELS = Path(__file__).parents[2] / "kernels"


@pytest.fixture(scope="module")
def variants():
    return load_variants([str(KERNELS)])


@pytest.fixture(scope="module")
def cpu():
    try:
        return pick_device("cpu")
    except UsageError as error:
        pytest.skip(str(error))


def test_clang_accepts_every_build_without_a_warning(variants, clang):
    builds = {(variant.file, variant.options): variant for variant in variants}
    for variant in builds.values():
        words = [*clang, "-fsyntax-only", "-Wall", *shlex.split(variant.options), variant.file]
        done = subprocess.run(words, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), variant.id


def test_the_check_finds_nothing(variants):
    assert not check(variants).diagnostics


def test_every_variant_passes_where_the_device_has_its_type(variants, cpu):
    report = run(variants, device=cpu.platform, timeout=60)
    statuses = {(each.variant.axes["DATA_TYPE"], each.status) for each in report.variants}
    assert statuses == {("float", "passed"), ("half", "passed" if cpu.fp16 else "skipped")}
    assert sum(each.status == "passed" for each in report.variants) >= 100


@pytest.mark.parametrize(
    ("file", "right", "wrong", "axes", "rule"),
    [
        ("convolution.cl", "v * gFilterSize + u", "u * gFilterSize + v", "Size=8", "wrong-result"),
        ("convolution.cl", "biases[filter]", "biases[0]", "Size=8", "wrong-result"),
        ("convolution.h", "x >= gInputSize", "x > gInputSize", "Size=8", "wrong-result"),
        (
            "convolution.cl",
            "id >= batch_size",
            "id > batch_size",
            "Size=3,gFilterSize=3",
            "stray-write",
        ),
        ("batch_norm.h", " + epsilon", "", "nchw.cl:W=7", "wrong-result"),
        ("batch_norm_nchw.cl.toml", "round_up(W, VEC_SIZE) - W", "0", "nchw.cl:W=7", "stray-write"),
        (
            "lanes.h",
            "lane = 0; lane < count",
            "lane = 1; lane < count",
            "nhwc.cl:C=5",
            "unwritten-output",
        ),
    ],
)
def test_a_planted_fault_fails_in_every_type(tmp_path, cpu, file, right, wrong, axes, rule):
    copy = shutil.copytree(KERNELS, tmp_path / "kernels")
    text = (copy / file).read_text()
    assert text.count(right) == 1
    (copy / file).write_text(text.replace(right, wrong))
    chosen = [variant for variant in load_variants([str(copy)]) if axes in variant.id]
    report = run(chosen, device=cpu.platform, timeout=60, static=False)
    caught = {
        each.variant.axes["DATA_TYPE"]
        for each in report.variants
        if any(found.rule == rule for found in each.diagnostics)
    }
    assert caught == ({"float", "half"} if cpu.fp16 else {"float"})
