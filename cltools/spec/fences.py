"""Keep what a commit names inside its repository.

Anyone can propose a commit, and reports quote what they read. So a committed spec, variants file,
settings file or link opens no folder outside its repository. The command line does, and so does a
file that git does not track: those are the user's own.
"""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from cltools.errors import UsageError
from cltools.spec.reach import home_of, is_under, nearest_with

_LINK_MODE = b"120000"


class Fences:
    def __init__(self, folders: Sequence[str], files: Sequence[str]) -> None:
        """`folders` and `files` are those that the command line opens."""
        self._is_committed = cache(_is_committed)
        # A folder that is named through a link does not vouch for that link.
        direct = (each for each in folders if not _is_linked(each))
        self._opened = tuple(map(os.path.abspath, direct))
        self.refuse_links((*folders, *files))
        self._opened = (*map(os.path.realpath, folders), *map(home_of, files))

    def refuse_links(self, paths: Iterable[str]) -> None:
        """A commit can turn a path that the user trusts into a link to anywhere."""
        for path in filter(_is_linked, paths):
            for link in filter(Path.is_symlink, (Path(path), *Path(path).absolute().parents)):
                home, target = _repository(link.parent), os.path.realpath(link)
                if home and not self._holds(home, target) and self._is_committed(str(link)):
                    folder = target if os.path.isdir(target) else os.path.dirname(target)
                    raise UsageError(
                        f"{os.path.relpath(link)} is a committed link that leaves the repository:"
                        f" if {folder} may be read and quoted, pass it with -I"
                    )

    def around(self, document: str, named: Mapping[str, Collection[str]]) -> tuple[str, ...]:
        """The only folders that the variants of `document` may read, or none if any will do.

        `named` gives the folders that each file opens for them. Git is asked only about a file
        that names one outside, so most runs never start it.
        """
        self.refuse_links(folder for folders in named.values() for folder in folders)
        home = _repository(os.path.dirname(document))
        if home is None:
            return ()
        fence, is_needed = [home, *self._opened], False
        for file, folders in named.items():
            outside = [each for each in folders if not self._holds(home, os.path.realpath(each))]
            if outside and self._is_committed(file):
                is_needed = True
            else:
                fence += map(os.path.realpath, outside)
        return tuple(sorted(set(fence))) if is_needed else ()

    def _holds(self, repository: str, real: str) -> bool:
        return any(is_under(real, folder) for folder in (repository, *self._opened))


def _is_linked(path: str) -> bool:
    return os.path.realpath(path) != os.path.abspath(path)


def _repository(folder: str | Path) -> str | None:
    """A submodule, whose `.git` is a file, counts as a part of the repository around it."""
    root = nearest_with(".git", folder)
    if root and os.path.isfile(os.path.join(root, ".git")) and root != os.path.dirname(root):
        return _repository(os.path.dirname(root)) or root
    return root


def _is_committed(path: str) -> bool:
    """True too if git cannot say. A staged file counts."""
    from cltools.git import run_git

    folder, name = os.path.split(path)
    root = nearest_with(".git", folder)
    if root is None:
        return False
    real = os.path.join(os.path.realpath(folder), name)
    try:
        words = "--literal-pathspecs", "ls-files", "--stage", "--", real
        entry = run_git(root, *words, is_foreign=True)
    except UsageError:
        return True
    # A link that stands where git has a plain file was put there by the user.
    return entry.startswith(_LINK_MODE) if os.path.islink(path) else bool(entry)
