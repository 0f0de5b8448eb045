"""The files of a repository at one revision, and whether today's are the same.

Git is only asked for names and for objects as they are stored. Files are compared by hashing them
here, since `git diff` and `git checkout` would run the filters that `.gitattributes` selects.
"""

import hashlib
import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from pathlib import Path

from msgspec import Struct

from cltools.errors import UsageError
from cltools.spec.reach import is_under

_LINK, _SUBMODULE = b"120000", b"160000"


class Blob(Struct, frozen=True):
    # The working folder of the repository, or of the submodule, that stores it.
    store: str
    id: str
    is_link: bool


class Revision:
    """Every path here is absolute."""

    def __init__(self, name: str) -> None:
        top = _git(os.curdir, "rev-parse", "--show-toplevel")
        self.root = os.path.realpath(os.fsdecode(top).removesuffix("\n"))
        try:
            # In two steps, since the search form, `:/text`, would take a suffix for more text.
            self.commit = self._resolved(f"{self._resolved(name)}^{{commit}}")
        except UsageError:
            raise UsageError(f"`{name}` is not a revision of this repository") from None
        # The submodules whose commit of that time is not at hand.
        self.unknown: list[str] = []
        self.blobs = dict(self._listed(self.root, self.commit))

    def _resolved(self, name: str) -> str:
        found = _git(self.root, "rev-parse", "--verify", "--end-of-options", name).decode().strip()
        if not found.isalnum():
            raise UsageError("it is a range")
        return found

    def _listed(self, store: str, commit: str) -> Iterator[tuple[str, Blob]]:
        for entry in _git(store, "ls-tree", "-r", "-z", "--full-tree", commit).split(b"\0")[:-1]:
            facts, _, name = entry.partition(b"\t")
            mode, _, id = facts.split()
            parts = os.fsdecode(name).split("/")
            # Git stores such names if it is made to, though it would never check them out.
            if any(part.lower() in ("", ".", "..", ".git") for part in parts):
                continue
            path = os.path.join(store, *parts)
            if mode != _SUBMODULE:
                yield path, Blob(store, id.decode(), mode == _LINK)
            elif os.path.exists(os.path.join(path, ".git")) and os.path.realpath(path) == path:
                try:
                    yield from self._listed(path, id.decode())
                except UsageError:
                    self.unknown.append(path)

    def contents(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        for store, group in groupby(sorted(paths), lambda path: self.blobs[path].store):
            wanted = list(group)
            ids = "".join(f"{self.blobs[path].id}\n" for path in wanted)
            output, at = _git(store, "cat-file", "--batch", given=ids.encode()), 0
            for path in wanted:
                start = output.index(b"\n", at) + 1
                size = output[at:start].split()[-1]
                if not size.isdigit():
                    raise UsageError(f"git does not have {os.path.relpath(path)} of {self.commit}")
                at = start + int(size) + 1
                yield path, output[start : at - 1]

    def text(self, path: str) -> bytes:
        return dict(self.contents({path} & self.blobs.keys())).get(path, b"")

    def present_files(self) -> list[str]:
        """Those that git tracks today, or would if they were added."""
        return self._names("--cached", "--others")

    def is_unversioned(self, path: str) -> bool:
        """Whether git has nothing to say of its past, so that it counts as it is today."""
        if path in self.blobs:
            return False
        above = (path, *map(str, Path(path).parents))
        return not is_under(path, self.root) or not self._ignored.isdisjoint(above)

    def differs(self, path: str) -> bool:
        """Whether opening it gives other bytes than it did then, or fails only on one side."""
        real = os.path.realpath(path)
        if self._has_moved_a_link:
            return True
        if real != path and any(map(self._is_new_link, (Path(path), *Path(path).parents))):
            return True
        if real in self.blobs:
            return not (os.path.isfile(real) and self._holds(real))
        return os.path.isfile(real) and not self.is_unversioned(real)

    def _is_new_link(self, path: Path) -> bool:
        name = os.path.join(os.path.realpath(path.parent), path.name)
        blob = self.blobs.get(name)
        return path.is_symlink() and not (blob.is_link if blob else self.is_unversioned(name))

    @cached_property
    def _has_moved_a_link(self) -> bool:
        """That is rare, so it is not worth tracing which paths went through it."""
        return not all(self._holds(path) for path, blob in self.blobs.items() if blob.is_link)

    def _holds(self, path: str) -> bool:
        blob = self.blobs[path]
        algorithm = "sha1" if len(blob.id) == 40 else "sha256"
        with suppress(OSError):
            data = os.fsencode(os.readlink(path)) if blob.is_link else Path(path).read_bytes()
            return any(
                hashlib.new(algorithm, b"blob %d\0%s" % (len(each), each)).hexdigest() == blob.id
                for each in {data, data.replace(b"\r\n", b"\n")}
            )
        return False

    @cached_property
    def _ignored(self) -> set[str]:
        return {*self._names("--others", "--ignored", "--directory"), *self.unknown}

    def _names(self, *flags: str) -> list[str]:
        names = os.fsdecode(_git(self.root, "ls-files", "-z", "--exclude-standard", *flags))
        return [os.path.join(self.root, name.rstrip("/")) for name in names.split("\0")[:-1]]


def _git(folder: str, *words: str, given: bytes = b"") -> bytes:
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=", *words]
    try:
        done = subprocess.run(command, cwd=folder, input=given, capture_output=True)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot run git: {error}") from None
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").partition("\n")[0]
        raise UsageError(f"git: {complaint.removeprefix('fatal: ')}")
    return done.stdout
