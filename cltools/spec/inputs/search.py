"""Find the kernel files, specs and variants files that the given paths stand for."""

import os
from collections.abc import Iterator, Sequence

from cltools.errors import UsageError
from cltools.spec.inputs.project import Project, Projects

KERNEL_SUFFIXES = (".cl", ".opencl")
VARIANTS_SUFFIX = ".variants.json"

_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_KINDS = "a kernel file (.cl, .opencl), a spec (.cl.toml) or a variants file (.variants.json)"


def find_inputs(paths: Sequence[str], projects: Projects) -> list[str]:
    """Each file once, in the order given. A kernel file gives way to the spec beside it."""
    found: dict[str, str] = {}
    for path in paths:
        for file in _files(path, projects):
            if is_kernel_file(file) and os.path.isfile(f"{file}.toml"):
                file += ".toml"
            found.setdefault(os.path.realpath(file), file)
    if not found:
        raise UsageError(f"no path was given: name a folder, or {_KINDS}")
    return list(found.values())


def is_kernel_file(path: str) -> bool:
    """For a path that `find_inputs` gave."""
    return not path.lower().endswith((".toml", ".json"))


def is_input(path: str, project: Project) -> bool:
    """Whether a search of its folder would find it. Excluding a kernel file excludes its spec."""
    name = os.path.basename(path)
    if name.startswith(".") or not name.lower().endswith(_input_suffixes(project)):
        return False
    return not any(map(project.excludes, {path, path.removesuffix(".toml")}))


def _input_suffixes(project: Project) -> tuple[str, ...]:
    kernels = (*KERNEL_SUFFIXES, *project.suffixes)
    return (*kernels, *(f"{suffix}.toml" for suffix in kernels), VARIANTS_SUFFIX)


def _files(path: str, projects: Projects) -> list[str]:
    if os.path.isdir(path):
        files = list(_walk(path, projects))
        if not files:
            raise UsageError(f"no kernel file found in {path}")
        return files
    if not os.path.exists(path):
        raise UsageError(f"no such file or folder: {path}")
    if not path.lower().endswith((*_input_suffixes(projects.of(os.path.dirname(path))), ".json")):
        raise UsageError(f"{path} is not {_KINDS}")
    return [path]


def _walk(top: str, projects: Projects) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise UsageError(f"cannot read {error.filename}: {error.strerror}")

    for folder, folders, files in os.walk(top, onerror=refuse):
        project = projects.of(folder)
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith(".")
            and not project.excludes(os.path.join(folder, name))
            and not any(os.path.exists(os.path.join(folder, name, m)) for m in _ENVIRONMENT_MARKS)
        ]
        for name in sorted(files):
            path = os.path.join(folder, name).removeprefix("./")
            if is_input(path, project):
                yield path
