"""What a file needs besides macros: a folder of headers, a standard, or files in front of it."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from cltools.discover.host import Host
from cltools.discover.trial import Lab, Trial
from cltools.errors import UsageError
from cltools.language.names import looks_like_macro
from cltools.preprocess.headers import HeaderError
from cltools.preprocess.origins import written
from cltools.preprocess.surface import spelt_kernels, template_placeholder
from cltools.preprocess.tokens import Source
from cltools.spec.defines import join_options
from cltools.spec.reach import Reach
from cltools.spec.search import KERNEL_SUFFIXES
from cltools.spec.variant import Variant

_MOST_NEIGHBOURS = 500
_STANDARD = re.compile(r"-cl-std=CL\d\.\d")
_INCLUDE = re.compile(r"^\s*#\s*include\b", re.MULTILINE)
_PROVIDED = re.compile(
    r"#\s*define\s+(\w+)|\btypedef\b[^;{]*?(\w+)\s*;|\}\s*(\w+)\s*;"
    r"|^[ \t]*(?!else|return)\w[\w \t*]*?[ \t*](\w+)\s*\([^;{}]*\)\s*\{",
    re.MULTILINE,
)


class StartAgain(Exception):
    def __init__(self, base: Variant) -> None:
        self.base = base


class Companions:
    def __init__(self, lab: Lab, host: Host, may_restart: bool) -> None:
        self._lab = lab
        self._base = lab.base
        self._may_restart = may_restart
        self._host = host

    def host_sets(self, name: str) -> bool:
        """Asked only of a name that is not spelt like a macro, which is otherwise an error."""
        source = self._lab.files.source(self._base.file)
        self._lab.asked_host = True
        return self._host.of(self._base.file).sets(name, source.spells)

    def look_for(self, trial: Trial) -> None:
        """Raises StartAgain with a better base, if the trial shows that there is one."""
        if not self._may_restart:
            return
        base = self._base
        for error in trial.expansion.errors:
            if isinstance(error, HeaderError) and error.folder not in (None, *base.include):
                raise StartAgain(replace(base, include=(*base.include, error.folder)))
        if "-cl-std" not in base.options and not base.profile:
            for symptom in trial.symptoms.values():
                if standard := _STANDARD.search(symptom.lacking):
                    raise StartAgain(replace(base, options=join_options(base.options, standard[0])))
        for use in trial.program.undeclared if trial.program and self._is_joinable else ():
            is_global = use.role in ("type", "function", "unknown")
            if is_global and not looks_like_macro(use.name):
                self._prepend(use.name, written(trial.expansion.tokens[use.index]).source.path)

    def _prepend(self, name: str, user: str) -> None:
        provider = self._providers.get(name)
        joined = [*self._base.prepend, self._base.file]
        if provider is None or user not in joined or provider in joined[: joined.index(user) + 1]:
            return
        if name in provided_names(self._lab.files.source(user)):
            return
        joined = [path for path in joined if path != provider]
        joined.insert(joined.index(user), provider)
        raise StartAgain(replace(self._base, prepend=tuple(joined[:-1])))

    @cached_property
    def _is_joinable(self) -> bool:
        """A project that uses `#include` has no need to join files: there, one was forgotten."""
        return not _INCLUDE.search(self._lab.files.source(self._base.file).code)

    @cached_property
    def _providers(self) -> dict[str, str]:
        """For each name, the nearest file that defines it, and one with no kernel if there is."""
        here = os.path.dirname(self._base.file)
        sources = list(islice(self._neighbours(here), _MOST_NEIGHBOURS))
        if any(_INCLUDE.search(source.code) for source in sources):
            return {}

        def distance(source: Source) -> tuple[bool, int]:
            steps = os.path.relpath(source.path, here or os.curdir).count(os.sep)
            return bool(spelt_kernels(source)), steps

        nearest_last = sorted(sources, key=distance)[::-1]
        return {name: source.path for source in nearest_last for name in provided_names(source)}

    def _neighbours(self, here: str) -> Iterator[Source]:
        """The kernel files under the highest folder, from here up, that still has some."""
        top = here or os.curdir
        reach = Reach.of(self._base)
        parent = os.path.normpath(os.path.join(top, os.pardir))
        is_root = os.path.exists(os.path.join(top, ".git"))
        if not is_root and any(name.endswith(KERNEL_SUFFIXES) for name in os.listdir(parent)):
            top = parent
        consulted = self._lab.consulted
        consulted.append(os.path.join(parent, ""))
        for folder, inner, names in os.walk(top):
            consulted.append(os.path.join(folder, ""))
            inner[:] = sorted(name for name in inner if not name.startswith("."))
            for name in sorted(names):
                path = os.path.normpath(os.path.join(folder, name))
                if name.endswith(KERNEL_SUFFIXES) and reach.allows(path):
                    try:
                        source = self._lab.files.source(path)
                    except UsageError:
                        continue
                    consulted.append(path)
                    is_itself = os.path.samefile(path, self._base.file)
                    if not is_itself and not template_placeholder(source):
                        yield source


def provided_names(source: Source) -> set[str]:
    return {name for groups in _PROVIDED.findall(source.code) for name in groups if name}
