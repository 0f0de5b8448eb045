"""Where the host program's code is."""

import os
from collections.abc import Sequence

from cltools.spec.inputs.project import Projects
from cltools.spec.load import Flags


def host_folders(paths: Sequence[str], given: Sequence[str], flags: Flags) -> tuple[str, ...]:
    """Those that are `given`, or else those that the projects of `paths` name."""
    flags.fences().refuse_links(given)
    projects = Projects()
    folders = (path if os.path.isdir(path) else os.path.dirname(path) for path in paths)
    named = (host for folder in folders for host in projects.of(folder).host)
    return tuple(dict.fromkeys(given or named))
