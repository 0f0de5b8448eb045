"""Find the signature that a call selects, among built-ins or a kernel's own overloads."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from cltools.language.keywords import VECTOR_WIDTHS
from cltools.semantics import types
from cltools.semantics.types import (
    BOOL,
    INT,
    NAMED_TYPES,
    SCALARS,
    ULONG,
    VOID,
    Opaque,
    Pointer,
    Scalar,
    Signature,
    Type,
    Vector,
)

_WIDTH = "|".join(map(str, VECTOR_WIDTHS))
_ROUNDING = "(?:_rt[ezpn])?"
_NUMERIC = rf"(?:u?(?:char|short|int|long)|half|float|double)(?:{_WIDTH})?"
CONVERT = re.compile(rf"convert_(?P<type>{_NUMERIC})(?P<saturate>_sat)?{_ROUNDING}")
REINTERPRET = re.compile(rf"as_(?P<type>{_NUMERIC}|size_t|ptrdiff_t|u?intptr_t)")
VECTOR_ACCESS = re.compile(
    rf"v(?P<verb>load|store)(?:(?P<aligned>a)?(?P<half>_half)|(?=\d+$))(?P<lanes>{_WIDTH})?"
    rf"(?(half){_ROUNDING})"
)
_SUB_GROUP_BLOCK = re.compile(
    r"intel_sub_group_block_(?P<verb>read|write)(?:_(?P<type>u[csil]))?(?P<lanes>2|4|8|16)?"
)
_BLOCK_TYPES = {"uc": "uchar", "us": "ushort", "ui": "uint", "ul": "ulong", None: "uint"}
_FAMILIES = (CONVERT, REINTERPRET, VECTOR_ACCESS, _SUB_GROUP_BLOCK)

_NUMBERS = [scalar for scalar in SCALARS.values() if scalar is not BOOL]
# Ties go to the earliest, so `float` leads.
_DOMAINS = {
    "float": [SCALARS[name] for name in ("float", "double", "half")],
    "single": [SCALARS["float"]],
    "integer": [scalar for scalar in _NUMBERS if scalar.kind != "float"],
    "int32": [INT, SCALARS["uint"]],
    "atomic": [scalar for scalar in _NUMBERS if scalar.size >= INT.size],
    "any": _NUMBERS,
    "none": [INT],
}


@cache
def _table() -> dict[str, list[tuple[str, str]]]:
    """Each name's domains and signatures."""
    text = Path(__file__).with_name("builtins.toml").read_text(encoding="utf-8")
    table: dict[str, list[tuple[str, str]]] = {}
    for domain, signatures in tomllib.loads(text).items():
        for signature, names in signatures.items():
            for name in names.split():
                table.setdefault(name, []).append((domain, signature))
    return table


def is_builtin(name: str) -> bool:
    known = name in _table() or name in ("shuffle", "shuffle2")
    return known or any(family.fullmatch(name) for family in _FAMILIES)


def touches_one_element(name: str) -> bool:
    """Whether the built-in uses each pointer for the one value that it points to."""
    return any("*" in signature for _, signature in _table().get(name, ()))


@lru_cache(10_000)
def resolve_builtin(name: str, arguments: tuple[Type, ...]) -> Signature | None:
    return best_match(_candidates(name, arguments), arguments)


def best_match(candidates: Iterable[Signature], arguments: tuple[Type, ...]) -> Signature | None:
    """The viable signature that converts least. An ambiguous call gets the first of the best."""
    costs = {}
    for candidate in candidates:
        extra = len(arguments) - len(candidate.parameters)
        if extra == 0 or (extra > 0 and candidate.variadic):
            ranks = list(map(_rank, arguments, candidate.parameters))
            if None not in ranks:
                costs[candidate] = sum(filter(None, ranks))
    return min(costs, key=costs.__getitem__, default=None)


def _rank(argument: Type, parameter: Type) -> int | None:
    """0 for an exact match, then promotion, conversion and widening; None if it cannot convert."""
    match argument, parameter:
        case _ if argument == parameter:
            return 0
        case Scalar(), Scalar():
            widens = argument.kind == parameter.kind == "float" and argument.size < parameter.size
            return 1 if widens or types.promoted(argument) == parameter else 2
        case Scalar(), Vector():
            return 3
        case Pointer(), Pointer():
            if parameter.space in (argument.space, "generic"):
                # C only warns of a pointer to the wrong type.
                return 1 if parameter.target in (argument.target, VOID) else 4
        case Scalar(), Opaque("event_t" | "sampler_t") | Pointer():
            return 2
    return None


def _candidates(name: str, arguments: tuple[Type, ...]) -> Iterator[Signature]:
    lanes = max(map(types.lanes_of, arguments), default=1)
    for domain, text in _table().get(name, ()):
        result, *codes = re.findall(r"[^(),]+", text)
        variadic = codes[-1:] == ["..."]
        for element in _DOMAINS[domain]:
            generic = types.with_lanes(element, lanes)
            given = [*arguments, *[VOID] * len(codes)]
            parameters = tuple(
                _instantiate(code, generic, argument)
                for code, argument in zip(codes[: len(codes) - variadic], given, strict=False)
            )
            yield Signature(_instantiate(result, generic, VOID), parameters, variadic)
    if arguments:
        yield from _spelt_candidates(name, arguments)


def _instantiate(code: str, generic: Scalar | Vector, argument: Type) -> Type:
    element, lanes = types.element_of(generic), types.lanes_of(generic)
    if code[0] == "*":
        space = argument.space if isinstance(argument, Pointer) else "generic"
        return Pointer(_instantiate(code[1:], generic, VOID), space)
    if code[-1] == "#":
        return types.with_lanes(SCALARS[code[:-1]], lanes)
    if code in ("I", "U", "W"):
        size = min(2 * element.size, 8) if code == "W" else element.size
        signed = element.signed if code == "W" else code == "I"
        return types.with_lanes(types.integer_of_size(size, signed), lanes)
    fixed: dict[str, Type] = {"T": generic, "S": element, "R": types.truth_type(generic)}
    return argument if code == "_" else fixed.get(code) or NAMED_TYPES[code]


def _spelt_candidates(name: str, arguments: tuple[Type, ...]) -> Iterator[Signature]:
    """Built-ins whose result follows from their name, or from another argument's width."""
    first, last = arguments[0], arguments[-1]
    if match := CONVERT.fullmatch(name):
        result = NAMED_TYPES[match["type"]]
        if isinstance(first, Scalar | Vector) and types.lanes_of(first) == types.lanes_of(result):
            yield Signature(result, (first,))
    elif match := REINTERPRET.fullmatch(name):
        if first.size == NAMED_TYPES[match["type"]].size:
            yield Signature(NAMED_TYPES[match["type"]], (first,))
    elif match := VECTOR_ACCESS.fullmatch(name):
        if isinstance(last, Pointer):
            for element in _DOMAINS["float"][:2] if match["half"] else _NUMBERS:
                pointer = Pointer(SCALARS["half"] if match["half"] else element, last.space)
                data = types.with_lanes(element, int(match["lanes"] or 1))
                loads = match["verb"] == "load"
                yield (
                    Signature(data, (ULONG, pointer))
                    if loads
                    else Signature(VOID, (data, ULONG, pointer))
                )
    elif match := _SUB_GROUP_BLOCK.fullmatch(name):
        data = types.with_lanes(SCALARS[_BLOCK_TYPES[match["type"]]], int(match["lanes"] or 1))
        reads = match["verb"] == "read"
        yield Signature(data, arguments) if reads else Signature(VOID, (*arguments[:-1], data))
    elif name in ("shuffle", "shuffle2") and isinstance(first, Vector) and isinstance(last, Vector):
        sources = (first, first) if name == "shuffle2" else (first,)
        yield Signature(Vector(first.element, last.lanes), (*sources, last))
