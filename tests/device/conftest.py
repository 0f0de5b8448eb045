"""Every test that takes `device` runs on each usable CPU device."""

import functools
import re
import textwrap

import pytest

from cltools.device.devices import list_devices, no_device_advice
from cltools.device.job import Job
from cltools.device.runner import run_jobs
from cltools.spec.bind import bind
from cltools.spec.call import Parameter
from cltools.spec.load import load_variants

PARAMETER = re.compile(r"(global |local )?(?:const )?([a-z]+)(\d*) \*?(\w+)")


@functools.cache
def cpu_devices():
    return [device for device in list_devices() if device.kind == "cpu" and not device.problem]


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        skip = pytest.mark.skip(reason=f"no CPU device: {no_device_advice()}")
        devices = [pytest.param(d, id=d.platform.split()[0]) for d in cpu_devices()]
        metafunc.parametrize("device", devices or [pytest.param(None, marks=skip)])


def parameters(source, kernel, variant):
    """Enough of a parser for the signatures here, so that these tests need no front end."""
    signature = re.search(rf"void {kernel}\((.*?)\)", source, re.DOTALL)[1]
    signature = re.sub(r"\bT\b", str(variant.names.get("T")), signature)
    kinds = {"global ": "buffer", "local ": "local", "": "value"}
    return [
        Parameter(name, kinds[space], scalar, int(lanes or 1))
        for space, scalar, lanes, name in PARAMETER.findall(signature)
    ]


@pytest.fixture
def make_jobs(tmp_path):
    """Write k.cl with its spec and k.py into a folder, and bind every variant."""

    def make(source, spec, reference="", folder="."):
        path = tmp_path / folder
        path.mkdir(exist_ok=True)
        (path / "k.cl").write_text(source)
        (path / "k.cl.toml").write_text(spec)
        (path / "k.py").write_text("import numpy as np\n" + textwrap.dedent(reference))
        jobs = []
        for variant in load_variants([str(path / "k.cl")]):
            sized = [launch for launch in variant.launches if launch.global_size]
            calls = [bind(variant, s, parameters(source, s.kernel, variant)) for s in sized]
            jobs.append(Job(variant, tuple(calls)))
        return jobs

    return make


@pytest.fixture
def run(make_jobs, device):
    """The outcomes of a spec's variants, in the order of its matrix."""

    def run_spec(source, spec, reference="", folder=".", timeout=30):
        jobs = make_jobs(source, spec, reference, folder)
        outcomes = {outcome.id: outcome for outcome in run_jobs(jobs, device, timeout)}
        return [outcomes[job.variant.id] for job in jobs]

    return run_spec


@pytest.fixture
def verdicts():
    """For each outcome, the rules that failed it, or else its status."""
    return lambda outcomes: [
        " ".join(found.rule for found in outcome.diagnostics) or outcome.status
        for outcome in outcomes
    ]
