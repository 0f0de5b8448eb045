import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

KERNELS = Path(__file__).parents[2] / "kernels"


def succeed(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(params=["wheel", "git"])
def installed(request, published, offline, dependencies, tmp_path):
    """The folder of a new environment's commands."""
    building, prefix = os.environ | offline, tmp_path / "an environment"
    succeed(sys.executable, "-m", "venv", "--without-pip", prefix)
    source = f"git+{published.as_uri()}"
    if request.param == "wheel":  # by way of the source distribution
        succeed(sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, published)
        (source,) = tmp_path.glob("cltools_opencl-*.whl")
    pip = sys.executable, "-m", "pip", "--python", prefix / "bin/python"
    succeed(*pip, "install", "--no-compile", source, env=building)
    (packages,) = prefix.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(str(dependencies))
    assert (packages / "cltools/py.typed").exists() and (packages / "cltools/__init__.pyi").exists()
    return prefix / "bin"


def test_the_commands_work_outside_the_checkout(installed, tmp_path, monkeypatch):
    shutil.copytree(KERNELS, tmp_path / "kernels")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    cltools = installed / "cltools"
    if subprocess.run([cltools, "devices"], capture_output=True).returncode:
        pytest.skip("no OpenCL driver is installed for the whole system")
    spec = "kernels/momentum.cl"
    assert "0 errors" in succeed(cltools, "check", spec)
    assert " passed, 0 failed" in succeed(cltools, "run", spec)
    succeed(cltools, "docs", spec, "--out", "site")
    assert Path("site/index.html").stat().st_size
    assert "Fix:" in succeed(cltools, "rule", "out-of-bounds")
