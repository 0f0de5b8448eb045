"""The values that make a pasted name one that exists: `LOAD_ ## N` takes 2 if there is a LOAD_2."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from cltools.diagnostic import COMMAND_LINE
from cltools.discover.trial import Trial
from cltools.language.keywords import FLOAT_TYPES, INTEGER_TYPES, VECTOR_WIDTHS, built_in_type_names
from cltools.preprocess.origins import lineage, pasted_pieces
from cltools.preprocess.tokens import Token
from cltools.semantics.overloads import is_builtin

SCALARS = (*FLOAT_TYPES, *INTEGER_TYPES)
WIDTHS = tuple(map(str, VECTOR_WIDTHS))


def option_of(piece: Token) -> str | None:
    """The `-D` macro whose value this token is."""
    for step in lineage(piece):
        if step.via and step.source.path == COMMAND_LINE:
            return step.via.name.text
    return None


def shape_of(token: Token, is_open: Callable[[Token], str | None]) -> tuple[str | tuple[str], ...]:
    """The pasted name as fixed text and, in tuples, the macros that `is_open` names."""
    return tuple(
        (name,) if (name := is_open(piece)) else piece.text for piece in pasted_pieces(token)
    )


def family_values(shape: tuple[str | tuple[str], ...], name: str, trial: Trial) -> list[str]:
    """What `name` can be for a name of this shape to exist, whatever its other macros are."""
    fixed = "".join(part for part in shape if isinstance(part, str))
    found = list(_built_in_values(shape, name))
    if fixed.strip("_"):
        groups = (
            re.escape(part) if isinstance(part, str) else r"(\w+)" if part == (name,) else r"\w+?"
            for part in shape
        )
        pattern = re.compile("".join(groups))
        known = (*trial.expansion.macros, *(trial.program.declared if trial.program else ()))
        found += sorted(
            (match[1] for each in known if (match := pattern.fullmatch(each))),
            key=lambda value: (not value.isdigit(), len(value), value),
        )
    return list(dict.fromkeys(found))


@cache
def _built_in_values(shape: tuple[str | tuple[str], ...], name: str) -> tuple[str, ...]:
    types = built_in_type_names(120) | set(SCALARS)

    def fillings(parts: tuple[str | tuple[str], ...], value: str) -> Iterator[str]:
        if not parts:
            yield ""
            return
        first = parts[0]
        heads = (
            [first] if isinstance(first, str) else [value] if first == (name,) else ["float", "4"]
        )
        yield from (head + tail for head in heads for tail in fillings(parts[1:], value))

    vectors = (f"{scalar}4" for scalar in SCALARS)
    return tuple(
        value
        for value in (*SCALARS, *WIDTHS, *vectors)
        if any(each in types or is_builtin(each) for each in fillings(shape, value))
    )
