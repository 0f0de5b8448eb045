"""Find made-up sizes under which a launch checks with no finding."""

import math
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from cltools.api.results import VariantResult
from cltools.api.scaffold.plan import Group, Plan, Sketch, located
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
        sketch = _fit(plan, kernel, first, checker, usual)
        if not sketch.obstacle:
            return sketch
        failures.append(replace(first, obstacle=sketch.obstacle))
    return failures[0]


def _fit(plan: Plan, kernel: str, sketch: Sketch, checker: Checker, usual: set[str]) -> Sketch:
    for _ in range(_MOST_REPAIRS):
        try:
            objection = _objection(replace(plan, launches={kernel: sketch}), checker, usual)
        except UsageError as error:
            return replace(sketch, obstacle=str(error).partition(": ")[2])
        if objection is None:
            return sketch
        result, found = objection
        obstacle = next((located(e.file, e.line, e.message) for e in found), result.not_checked)
        if (repaired := _repaired(sketch, result, found)) is None:
            break
        sketch = repaired
    return replace(sketch, obstacle=obstacle)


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
            # It holds indices, or else a size.
            tensors[name] = table | {"range": [1, 1] if "range" in table else [0, 1]}
    if tensors == sketch.tensors:
        return None
    return replace(sketch, tensors=tensors, grown=frozenset(grown))


def _may_index(name: str, found: Sequence[Diagnostic]) -> bool:
    return any(each.severity == "warning" and name in each.label for each in found)
