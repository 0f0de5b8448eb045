"""Find made-up sizes under which a launch checks with no finding."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from cltools.api.results import VariantResult
from cltools.api.scaffold.plan import Group, Plan, Sketch
from cltools.api.scaffold.sketches import Sketcher
from cltools.diagnostic import Diagnostic
from cltools.errors import UsageError
from cltools.language.keywords import FLOAT_TYPES

_MOST_REPAIRS = 8
# A kernel that reaches further than this has not been given sensible numbers.
_MOST_ELEMENTS = 1 << 20

# Loads the plan's text, and checks one variant after the other.
Checker = Callable[[Plan], Iterator[VariantResult]]


def fitted(plan: Plan, group: Group, kernel: str, checker: Checker, usual: set[str]) -> Sketch:
    """`usual` are the rules that warn about the file even with no launch."""
    failures = []
    for first in Sketcher(plan, group, kernel).sketches():
        sketch: Sketch | None = first
        for _ in range(_MOST_REPAIRS):
            assert sketch is not None
            try:
                objection = _objection(replace(plan, launches={kernel: sketch}), checker, usual)
            except UsageError as error:
                failures.append(replace(first, obstacle=str(error).partition(": ")[2]))
                break
            if objection is None:
                return sketch
            result, found = objection
            said = (f"{each.file}:{each.line}: {each.message}" for each in found)
            obstacle = next(said, result.not_checked)
            if not (sketch := _repaired(sketch, result, found)):
                failures.append(replace(first, obstacle=obstacle))
                break
        else:
            failures.append(replace(first, obstacle=obstacle))
    return failures[0]


def _objection(
    plan: Plan, checker: Checker, usual: set[str]
) -> tuple[VariantResult, list[Diagnostic]] | None:
    for result in checker(plan):
        found = [each for each in result.diagnostics if each.rule not in usual]
        if found or result.not_checked:
            return result, sorted(found, key=lambda each: each.severity != "error")
    return None


def _repaired(sketch: Sketch, result: VariantResult, found: Sequence[Diagnostic]) -> Sketch | None:
    """A plain pointer says nothing of its length, so it gets what the kernel touches."""
    tensors, grown = dict(sketch.tensors), set(sketch.grown)
    for name, table in sketch.tensors.items():
        if (tensor := result.variant.tensors.get(name)) is None:
            continue
        past = max((each.bytes_past or 0 for each in found if each.buffer == name), default=0)
        length = tensor.shape[0] + math.ceil(past / tensor.element.size)
        if past and tensor.rank == 1 and length <= _MOST_ELEMENTS:
            tensors[name] = table | {"shape": [length]}
            grown.add(name)
        elif tensor.element.scalar not in FLOAT_TYPES and _may_index(name, found):
            indices: dict[str, Any] = {"range": [0, 1]}
            tensors[name] = table | indices
    if tensors == sketch.tensors:
        return None
    return replace(sketch, tensors=tensors, grown=frozenset(grown))


def _may_index(name: str, found: Sequence[Diagnostic]) -> bool:
    return any(each.severity == "warning" and name in each.label for each in found)
