import os
import shutil
from pathlib import Path

import pytest

from cltools.errors import UsageError
from cltools.site.folder import write_site

FIRST = {"index.html": b"front", "files/a.html": b"a", "files/b.js": b"b", "assets/s.css": b"s"}
SECOND = {"index.html": b"new front", "files/a.html": b"new a", "assets/s.css": b"s"}


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def out(tmp_path):
    write_site(str(tmp_path / "out"), FIRST)
    return tmp_path / "out"


def test_a_rebuild_replaces_and_removes_only_its_own(out):
    theirs = [out / name for name in ("CNAME", "notes.html", "files/mine.html", "assets/logo.png")]
    for path in theirs:
        path.write_text("mine")
    assert write_site(str(out), SECOND) == 1
    assert set(snapshot(out)) == {*theirs, *(out / name for name in SECOND)}
    assert (out / "files/a.html").read_text().startswith("new a\n")
    assert {path.read_text() for path in theirs} == {"mine"}


@pytest.mark.parametrize(
    "change",
    [
        lambda text: b"my own page",
        lambda text: b"",
        lambda text: b"edited " + text,
        lambda text: text + b"appended\n",
        lambda text: text + b"\n",
        lambda text: b"mine, with a borrowed seal\n" + text.splitlines(keepends=True)[-1],
    ],
)
def test_an_edited_page_stops_the_build_before_anything_is_written(out, change):
    page = out / "files/a.html"
    page.write_bytes(change(page.read_bytes()))
    before = snapshot(out)
    with pytest.raises(UsageError, match=r"a\.html was not written by cltools docs"):
        write_site(str(out), SECOND)
    assert snapshot(out) == before


def test_an_edited_stale_page_and_a_copy_are_kept(out):
    (out / "files/b.js").write_bytes(b"// my fix\n" + (out / "files/b.js").read_bytes())
    shutil.copy(out / "files/a.html", out / "files/a-backup.html")
    write_site(str(out / "files/v1"), FIRST)
    before = set(snapshot(out))
    assert write_site(str(out), SECOND) == 0
    assert set(snapshot(out)) == before


@pytest.mark.parametrize("name", ["index.html", "files/a.html", "files", "assets"])
@pytest.mark.parametrize("dangling", [False, True])
def test_a_link_is_neither_followed_nor_replaced(out, tmp_path, name, dangling):
    (out / name).rename(tmp_path / "moved")
    (out / name).symlink_to(tmp_path / ("nowhere" if dangling else "moved"))
    before = snapshot(tmp_path)
    with pytest.raises(UsageError):
        write_site(str(out), SECOND)
    assert (out / name).is_symlink()
    assert snapshot(tmp_path) == before


def test_a_hard_link_keeps_the_old_page(out, tmp_path):
    os.link(out / "index.html", tmp_path / "kept.html")
    write_site(str(out), SECOND)
    assert (tmp_path / "kept.html").read_text().startswith("front\n")


@pytest.mark.parametrize("done", [0, 1])
def test_a_build_that_was_stopped_halfway_can_be_run_again(out, monkeypatch, done):
    replace, moved = Path.replace, []

    def stopping(self, target):
        if len(moved) == done:
            raise KeyboardInterrupt
        moved.append(replace(self, target))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stopping)
        write_site(str(out), SECOND)
    assert (out / "index.html").read_text().startswith("front\n")
    write_site(str(out), SECOND)
    assert set(snapshot(out)) == {out / name for name in SECOND}


def test_a_checkout_with_crlf_is_still_ours(out):
    for path, text in snapshot(out).items():
        path.write_bytes(text.replace(b"\n", b"\r\n"))
    assert write_site(str(out), SECOND) == 1


@pytest.mark.parametrize("name", ["index.html", "index.html/below"])
def test_a_file_is_no_place_for_a_site(out, name):
    with pytest.raises(UsageError):
        write_site(str(out / name), FIRST)
