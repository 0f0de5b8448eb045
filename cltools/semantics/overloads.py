"""The overloads of the built-in functions, made from `builtins.toml` as calls need them."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from cltools.language.dialect import Dialect
from cltools.language.keywords import IMAGE_TYPES, VECTOR_WIDTHS
from cltools.semantics import types
from cltools.semantics.conversions import Mismatch
from cltools.semantics.ranking import Argument, best_matches, refusal
from cltools.semantics.types import (
    NAMED_TYPES,
    SCALARS,
    Opaque,
    Pointer,
    Scalar,
    Signature,
    Type,
    Vector,
)

_WIDTH = "|".join(map(str, VECTOR_WIDTHS))
_ROUNDING = "(?:_rt[ezpn])?"
_INTEGER = "u?(?:char|short|int|long)"
_NUMERIC = rf"(?:(?P<integer>{_INTEGER})|half|float|double)(?:{_WIDTH})?"
CONVERT = re.compile(rf"convert_(?P<type>{_NUMERIC})(?(integer)(?P<saturate>_sat)?){_ROUNDING}")
REINTERPRET = re.compile(rf"as_(?P<type>{_NUMERIC}|size_t|ptrdiff_t|u?intptr_t)")
VECTOR_ACCESS = re.compile(
    rf"v(?P<verb>load|store)(?:(?P<aligned>a)?(?P<half>_half)|(?=\d+$))(?P<lanes>{_WIDTH})?"
    rf"(?(half){_ROUNDING})"
)
# These take arguments of any type, so no table can say how. `special_calls.py` checks them.
SPECIAL = "special"

_ALL_WIDTHS = (1, *VECTOR_WIDTHS)
_SPACES = {
    "writable": ("private", "global", "local", "generic"),
    "readable": ("private", "global", "local", "generic", "constant"),
    "shared": ("global", "local"),
}
_ACCESS = {
    "sampled": ("read_only",),
    "read": ("read_only", "read_write"),
    "write": ("write_only", "read_write"),
    "any": ("read_only", "write_only", "read_write"),
}


class Form(NamedTuple):
    """One line of the table: a signature for each of `elements` at each of `widths`."""

    text: str
    elements: tuple[str, ...]
    widths: tuple[int, ...]
    needs: str


class Candidate(Struct, frozen=True):
    signature: Signature
    handed_on: Signature
    # What the dialect would need to have it.
    lacking: str


@cache
def _table() -> dict[str, list[Form]]:
    import tomllib

    data = tomllib.loads(Path(__file__).with_name("builtins.toml").read_text(encoding="utf-8"))
    table: dict[str, list[Form]] = {}
    for group in data["group"]:
        words = group.pop("T", "int").split()
        elements = tuple(each for word in words for each in data["sets"].get(word, word).split())
        widths = tuple(group.pop("widths", _ALL_WIDTHS))
        needs = group.pop("needs", "")
        for text, names in group.items():
            form = Form(text, elements, widths, needs)
            for name in _spelt_out(names.split()):
                if "#" not in name:
                    table.setdefault(name, []).append(form)
                    continue
                for width in widths:
                    spelt = name.replace("#", str(width) * (width > 1))
                    table.setdefault(spelt, []).append(form._replace(widths=(width,)))
    return table


def _spelt_out(names: list[str]) -> Iterator[str]:
    """Expand braces as a shell does."""
    for name in names:
        if "{" in name:
            before, choices, after = re.split("[{}]", name, maxsplit=2)
            yield from _spelt_out([before + choice + after for choice in choices.split(",")])
        else:
            yield name


@lru_cache(10_000)
def _forms(name: str) -> list[Form]:
    if match := CONVERT.fullmatch(name) or REINTERPRET.fullmatch(name):
        result = NAMED_TYPES[match["type"]]
        needs = _needs_of_generic(result)
        if match.re is REINTERPRET:
            return [Form(SPECIAL, (), (), needs)]
        numbers = tuple(each for each in SCALARS if each != "bool")
        return [Form(f"{result}(T)", numbers, (types.lanes_of(result),), needs)]
    stem = re.sub("_rt[ezpn]$", "", name) if name.startswith("vstore") and "half" in name else name
    return _table().get(stem, [])


def is_builtin(name: str) -> bool:
    """Whether any dialect has it."""
    return bool(_forms(name))


def is_special(name: str) -> bool:
    return _forms(name)[0].text == SPECIAL


def needs_of_forms(name: str) -> list[str]:
    return [form.needs for form in _forms(name)]


def builtin_names() -> list[str]:
    numbers = [name for name, type in NAMED_TYPES.items() if name == str(type)]
    spelt = (f"{verb}_{name}" for verb in ("convert", "as") for name in numbers)
    return [*_table(), *filter(is_builtin, spelt)]


def touches_one_element(name: str) -> bool:
    """Whether the built-in uses each pointer for the one value that it points to."""
    return any("*" in form.text for form in _forms(name))


class Builtins:
    """The built-ins of one dialect."""

    def __init__(self, dialect: Dialect) -> None:
        self._lacks = lru_cache(None)(dialect.lacks)

    def resolve(self, name: str, given: tuple[Argument, ...]) -> Signature:
        """The form that the call selects, with a scalar that stands for each lane as a vector."""
        # A scalar form beats each vector form of its element, so those are seldom needed.
        widths = {types.lanes_of(getattr(each.type, "target", each.type)) for each in given}
        for tried in (widths, set(_ALL_WIDTHS)):
            candidates = list(self.candidates(name, given, tried))
            usable = {each.signature: each.handed_on for each in candidates if not each.lacking}
            if best := best_matches(usable, given):
                break
        if len(best) == 1:
            return usable[best[0]]
        gated = {
            each.signature: each.lacking for each in candidates if each.signature not in usable
        }
        fitting = best_matches([*usable, *gated], given)
        if len(fitting) == 1 and (lacking := gated.get(fitting[0])):
            raise Mismatch(f"this form of {name} needs {lacking}", lacking=lacking)
        error = refusal(name, given, best)
        if name == "abs" and any(types.has_floats(each.type) for each in given):
            error.help = "abs is for integers: use fabs"
        counts = sorted({len(each.parameters) for each in usable})
        if not best and len(given) not in counts:
            error.help = f"it takes {' or '.join(map(str, counts))} argument{'s' * (counts != [1])}"
        raise error

    def candidates(
        self, name: str, given: tuple[Argument, ...], widths: set[int]
    ) -> Iterator[Candidate]:
        for form in _forms(name):
            result, *codes = re.findall(r"[^(),\s][^(),]*", form.text)
            variadic = codes[-1:] == ["..."]
            codes = codes[: len(codes) - variadic]
            offered = [*(each.type for each in given), *[types.VOID] * len(codes)]
            fitting = [each for each in form.widths if each in widths or len(form.widths) == 1]
            for generic in _generics(form.elements, fitting):
                taken = tuple(map(_instantiate, codes, [generic] * len(codes), offered))
                signature = Signature(_instantiate(result, generic, types.VOID), taken, variadic)
                lacking = self._lacks(form.needs) or self._lacks(_needs_of_generic(generic))
                yield Candidate(signature, _widened(signature, codes, generic), lacking)


def _generics(elements: tuple[str, ...], widths: list[int]) -> Iterator[Type]:
    for name in elements:
        element = NAMED_TYPES[name]
        if isinstance(element, Scalar):
            yield from (types.with_lanes(element, lanes) for lanes in widths)
        else:
            yield element


@cache
def _needs_of_generic(generic: Type) -> str:
    """Any device can point to a `half`, but computing with one takes the extension."""
    return "cl_khr_fp16" if generic is types.HALF else types.needs_of(generic)


def _widened(signature: Signature, codes: list[str], generic: Type) -> Signature:
    if "S" not in codes:
        return signature
    pairs = zip(codes, signature.parameters, strict=True)
    return replace(signature, parameters=tuple(generic if c == "S" else each for c, each in pairs))


def _instantiate(code: str, generic: Type, argument: Type) -> Type:
    """A pointer or an image takes the argument's own space or access, if that is allowed."""
    if code == "T":
        return generic
    *words, last = code.split()
    if last.endswith(("*", "[]")):
        spaces = _SPACES.get(words[0], words[:1])
        space = argument.space if isinstance(argument, Pointer) else ""
        target = _named(last.rstrip("*[]"), generic)
        chosen = space if space in spaces else spaces[0]
        return Pointer(target, chosen, "const" in words, "volatile" in words)
    type = _named(last, generic)
    if words:
        assert isinstance(type, Opaque)
        allowed = _ACCESS[words[0]]
        access = argument.access if isinstance(argument, Opaque) else ""
        return replace(type, access=access if access in allowed else allowed[0])
    return type


@cache
def _named(code: str, generic: Type) -> Type:
    if code == "T" or code in NAMED_TYPES:
        return NAMED_TYPES.get(code, generic)
    if code[-1] == "#":
        lanes = (
            IMAGE_TYPES[generic.name] if isinstance(generic, Opaque) else types.lanes_of(generic)
        )
        return types.with_lanes(SCALARS[code[:-1]], lanes)
    if isinstance(generic, Opaque):
        assert code == "H" and generic.inner
        return generic.inner
    assert isinstance(generic, Scalar | Vector)
    element, lanes = types.element_of(generic), types.lanes_of(generic)
    if code == "R":
        return types.truth_type(generic)
    if code[0] == "S":
        return types.with_lanes(element, int(code[1:] or 1))
    size = 2 * element.size if code == "W" else element.size
    signed = element.signed if code == "W" else code == "I"
    return types.with_lanes(types.integer_of_size(size, signed), int(code[1:] or lanes))
