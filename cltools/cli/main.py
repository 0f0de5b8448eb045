"""The `cltools` command. Each subcommand imports what it needs only when it runs."""

import io
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from keyword import iskeyword
from types import ModuleType
from typing import NoReturn

from cltools.api.processes import tune_process
from cltools.cli import commands
from cltools.errors import UsageError
from cltools.report.text import printable

_INTERRUPTED, _BROKEN_PIPE = 130, 141


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see `{self.prog} --help`)")


def command_names() -> list[str]:
    """A module whose name is a keyword ends in `_`."""
    stems = (name[:-3] for name in os.listdir(commands.__path__[0]) if name.endswith(".py"))
    return sorted(stem.removesuffix("_") for stem in stems if stem != "__init__")


def _command(name: str) -> ModuleType:
    return import_module(f"{commands.__name__}.{name}{'_' * iskeyword(name)}")


def _dispatch(words: Sequence[str]) -> int:
    if words and words[0] in command_names():
        command = _command(words[0])
        parser = _Parser(f"cltools {words[0]}", description=command.__doc__, allow_abbrev=False)
        command.configure(parser)
        status: int = command.execute(parser.parse_intermixed_args(_glued(words[1:])))
        return status
    parser = _Parser("cltools", description="Check, prove and run every variant of a kernel.")
    listing = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in command_names():
        listing.add_parser(name, help=_command(name).__doc__)
    parser.parse_args(words)
    raise UsageError("the command comes first (see `cltools --help`)")


def _glued(words: Sequence[str]) -> list[str]:
    """argparse would take the `-DN=4` of `--options -DN=4` for a flag of its own."""
    glued: list[str] = []
    for word in words:
        if glued[-1:] == ["--options"]:
            glued[-1] += f"={word}"
        else:
            glued.append(word)
    return glued


def main(words: Sequence[str] | None = None) -> int:
    tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        status = _dispatch(sys.argv[1:] if words is None else words)
        sys.stdout.flush()
    except UsageError as error:
        print(f"cltools: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes again on exit, and would complain a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    return status
