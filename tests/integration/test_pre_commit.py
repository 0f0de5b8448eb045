import os
import subprocess
import sys

from tests.repository import commit, git, start_repository

HEADER = "#define NARROW(x) (x)\n#define WIDE(x) (2 * (x))\n"
FILES = {
    "common/scales.h": HEADER,
    "cltools.toml": 'include = ["common"]\n',
    "scale.cl": '#include "scales.h"\nkernel void scale(global int *x) { x[0] = MODE(x[0]); }\n',
    "scale.cl.toml": '[defines]\nMODE = ["NARROW", "WIDE"]\n',
    "no spec é.cl": "kernel void fill(global DATA_TYPE *x) { x[get_global_id(0)] = VALUE; }\n",
}


def test_a_header_edit_that_breaks_one_variant_stops_the_commit(published, offline, tmp_path):
    project = tmp_path / "project"
    (project / "common").mkdir(parents=True)
    start_repository(project)
    hook = f"repo: {published}\n  rev: {git(published, 'rev-parse', 'HEAD')}"
    config = f"repos:\n- {hook}\n  hooks:\n  - id: cltools-check\n"
    (project / ".pre-commit-config.yaml").write_text(config)
    commit(project)
    no_driver = {"OCL_ICD_VENDORS": str(tmp_path), "PRE_COMMIT_HOME": str(tmp_path / "home")}

    def run(*command):
        environment = os.environ | offline | no_driver
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(command, cwd=project, env=environment, **options)

    def try_to_commit():
        git(project, "add", "--all")
        before = git(project, "rev-parse", "HEAD")
        shown = run("git", "commit", "--message=test").stdout
        return git(project, "rev-parse", "HEAD") != before, shown

    assert run(sys.executable, "-m", "pre_commit", "install").returncode == 0
    for name, text in FILES.items():
        (project / name).write_text(text)
    committed, shown = try_to_commit()
    assert committed and "2 kernels checked, 0 could not be checked" in shown, shown

    (project / "common/scales.h").write_text(HEADER.replace("2 *", "FACTOR *"))
    (project / "--help").touch()
    committed, shown = try_to_commit()
    assert not committed and "FACTOR is not defined" in shown, shown
    assert "in 1 of 2 variants" in shown and "1 kernel checked" in shown

    (project / "common/scales.h").unlink()
    committed, shown = try_to_commit()
    assert not committed and 'cannot find the header "scales.h"' in shown, shown
