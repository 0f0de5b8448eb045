"""The `cltools` command. Each subcommand imports what it needs only when it runs."""

import io
import os
import sys
from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from importlib import import_module
from keyword import iskeyword
from types import ModuleType
from typing import NoReturn

import cltools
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


def parsers() -> tuple[ArgumentParser, Mapping[str, ArgumentParser]]:
    """The whole command line and each command in it, for `--help` and for shell completion."""
    parser = _Parser("cltools", description=cltools.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"cltools {cltools.__version__}")
    listing = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in command_names():
        command = _command(name)
        command.configure(listing.add_parser(name, help=command.__doc__))
    return parser, listing.choices


def _dispatch(words: Sequence[str]) -> int:
    if not words or words[0] not in command_names():
        parsers()[0].parse_args(words)
        raise UsageError("the command comes first (see `cltools --help`)")
    command = _command(words[0])
    parser = _Parser(f"cltools {words[0]}", description=command.__doc__, allow_abbrev=False)
    command.configure(parser)
    given = parser.parse_intermixed_args(_glued(words[1:]))
    if "baseline" in given:
        from cltools.cli.output import known_findings

        known_findings(given)  # a bad file is refused before the work, not after it
    status: int = command.execute(given)
    return status


def _glued(words: Sequence[str]) -> list[str]:
    """argparse would take the `-DN=4` of `--options -DN=4` for a flag, and a file `-a.cl` too."""
    glued: list[str] = []
    for word in words:
        if glued[-1:] == ["--options"]:
            glued[-1] += f"={word}"
        elif word.startswith("-") and "." in word and os.path.lexists(word):
            glued.append(os.path.join(os.curdir, word))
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
    except MemoryError as error:
        error.__traceback__ = error.__context__ = None  # they hold what filled the memory
        print("cltools: memory ran out", file=sys.stderr)
        return 2
    except Exception as error:
        # Python would exit with 1, which says that the kernels are at fault.
        import traceback

        print(printable(traceback.format_exc()), end="", file=sys.stderr)
        print(f"cltools: internal error: {error!r}", file=sys.stderr)
        return 2
    return status
