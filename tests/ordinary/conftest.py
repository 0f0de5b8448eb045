from pathlib import Path

import pytest

from cltools.cli.main import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, which is a project with room for other files beside it."""
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def cltools(capsys):
    """Runs a command, and gives its exit status and all that it printed or put in a site."""

    def run(*words):
        site = ["--out", "site"] * (words[0] == "docs")
        status = main([*words, *site])
        pages = sorted(Path("site").rglob("*")) if site else []
        written = [page.read_text(encoding="utf-8") for page in pages if page.is_file()]
        return status, "".join([*capsys.readouterr(), *written])

    return run
