from pathlib import Path
from typing import NamedTuple

import pytest

from cltools.cli.main import main


class Done(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def call(capfd):
    """Run a command in this process, which is far cheaper than starting one."""

    def run(*words):
        status = main(list(map(str, words)))
        return Done(status, *capfd.readouterr())

    return run


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write files, given by name, in a working folder of the test's own."""
    monkeypatch.chdir(tmp_path)

    def put(files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, encoding="utf-8", newline="")

    return put
