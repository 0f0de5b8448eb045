"""Arguments that several commands share."""

import os
import shlex
from argparse import Action, ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cltools.spec.load import Flags
    from cltools.spec.variant import Variant


class _InOrder(Action):
    """`-D`, `-U` and `--options` act from left to right, as they do for a compiler."""

    def __call__(
        self, parser: ArgumentParser, given: Namespace, value: Any, flag: str | None = None
    ) -> None:
        given.options = [
            *given.options,
            shlex.quote(flag + value) if flag in ("-D", "-U") else value,
        ]


def add_inputs(parser: ArgumentParser, single: bool = False) -> None:
    kinds = "a folder, a kernel file, a spec or a variants file"
    parser.add_argument("paths", nargs=1 if single else "+", metavar="PATH", help=kinds)
    add_compiler_flags(parser)


def add_compiler_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("compiler flags, added to every variant")
    for flag, metavar, meaning in (
        ("-D", "NAME[=VALUE]", "define a macro"),
        ("-U", "NAME", "undefine a macro"),
        ("--options", "STRING", "as the host passes them to clBuildProgram: --options='-DN=4'"),
    ):
        group.add_argument(
            flag, dest="options", action=_InOrder, default=[], metavar=metavar, help=meaning
        )
    for flag, name, metavar, meaning in (
        ("-I", "include", "DIR", "look for headers in this folder"),
        ("--prepend", "prepend", "FILE", "put this file before the source, as the host does"),
    ):
        group.add_argument(
            flag, dest=name, action="append", default=[], metavar=metavar, help=meaning
        )
    group.add_argument(
        "--profile", metavar="FILE", help="check for a device that `cltools devices` saved"
    )


def add_format(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=("text", "json"), default="text", help="default: %(default)s"
    )


def add_host(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--host",
        action="append",
        default=[],
        metavar="DIR",
        help="C, C++ or Python code to search for the lines that define each macro",
    )


def hosts_of(given: Namespace) -> tuple[str, ...]:
    """Those of `--host`, or else those that the projects of the paths name."""
    from cltools.spec.project import Projects

    projects = Projects()
    folders = (path if os.path.isdir(path) else os.path.dirname(path) for path in given.paths)
    named = (host for folder in folders for host in projects.of(folder).host)
    return tuple(dict.fromkeys(given.host or named))


def flags_of(given: Namespace) -> "Flags":
    from cltools.spec.load import Flags

    return Flags(
        " ".join(given.options),
        tuple(given.include),
        tuple(given.prepend),
        given.profile,
        getattr(given, "pairwise", False),
    )


def variants_of(given: Namespace) -> tuple["Variant", ...]:
    from cltools.spec.load import load_variants

    return load_variants(given.paths, flags_of(given))


def compiler_flags(given: Namespace) -> list[str]:
    """The flags again, as words for a command that reproduces a finding."""
    options = [f"--options={' '.join(given.options)}"] if given.options else []
    folders = [f"-I{folder}" for folder in given.include]
    profile = [f"--profile={given.profile}"] if given.profile else []
    return [*options, *folders, *profile, *(f"--prepend={file}" for file in given.prepend)]
