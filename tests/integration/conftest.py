"""Install cltools as a user would, but with no network.

The dependencies are links to those of this environment, and only to the ones that
`pyproject.toml` declares, so an undeclared import fails here as it would for a user.
"""

import os
import shutil
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.repository import commit, start_repository

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def link_distributions(requirements, folder):
    for requirement in map(Requirement, requirements):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            found = metadata.distribution(requirement.name)
            tops = {file.parts[0] for file in found.files} - {"..", "__pycache__"}
            if missing := [top for top in tops if not (folder / top).exists()]:
                for top in missing:
                    (folder / top).symlink_to(found.locate_file(top))
                link_distributions(found.requires or (), folder)
    return folder


@pytest.fixture(scope="session")
def dependencies(tmp_path_factory):
    return link_distributions(PROJECT["project"]["dependencies"], tmp_path_factory.mktemp("needs"))


@pytest.fixture(scope="session")
def offline(dependencies, tmp_path_factory):
    """Variables under which pip builds and installs cltools from what is here."""
    builders = link_distributions(PROJECT["build-system"]["requires"], tmp_path_factory.mktemp("b"))
    return {
        "PYTHONPATH": f"{dependencies}{os.pathsep}{builders}",
        "PIP_NO_INDEX": "1",
        "PIP_NO_CACHE_DIR": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one the other way round
    }


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """A git repository of the package as it is now, committed or not."""
    folder = tmp_path_factory.mktemp("published")
    shutil.copytree(ROOT / "cltools", folder / "cltools")
    for name in ("pyproject.toml", "README.md", ".gitignore", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    start_repository(folder)
    commit(folder)
    return folder
