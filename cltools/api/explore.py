"""Variants for a kernel file that has no spec."""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from cltools.api.frontend import Frontend
from cltools.api.processes import in_chunks
from cltools.discover.defines import value_of
from cltools.discover.explorer import Depth, Derived, Exploration, explore
from cltools.preprocess.surface import template_placeholder
from cltools.spec.variant import Variant

T = TypeVar("T")


def derived_variants(
    variants: Sequence[Variant], depth: Depth = "arms", use_cache: bool = True, processes: int = 1
) -> tuple[Variant, ...]:
    """Each variant that came from a bare file gives way to those derived from it, if any build."""
    work = partial(_derive_all, depth, use_cache)
    return tuple(each for found in in_chunks(work, variants, processes, 1, _lost) for each in found)


def _lost(variant: Variant, reason: str) -> list[Variant]:
    """A file that cannot be explored is still the one variant that it was."""
    return [variant]


def _derive_all(depth: Depth, use_cache: bool, variants: Sequence[Variant]) -> list[list[Variant]]:
    frontend = Frontend(use_cache)

    def derive(variant: Variant) -> list[Variant]:
        if variant.origin or template_placeholder(frontend.files.source(variant.file)):
            return [variant]
        exploration = explore(frontend, variant, lambda trial: None, depth=depth)
        return [each for each, derived in named(exploration) if not derived.is_misguessed] or [
            exploration.base
        ]

    return list(map(derive, variants))


def named(exploration: Exploration[T]) -> list[tuple[Variant, Derived[T]]]:
    """The builds that say something: those with kernels, and of those the sound or the faulty."""
    telling = [each for each in exploration.derived if each.faults or not each.is_misguessed]
    if any(each.kernels for each in telling):
        telling = [each for each in telling if each.kernels or each.faults or each.is_new]
        telling.sort(key=lambda each: not each.kernels)
    names = sorted({name for each in telling for name in each.defines})
    varying = [name for name in names if len({each.defines.get(name) for each in telling}) > 1]

    def text(rest: str | None) -> str:
        return "false" if rest is None else value_of(rest) if rest else "true"

    base = exploration.base
    return [
        (
            replace(
                exploration.lab.variant(derived.defines),
                id=f"{base.id}#{number}" if len(telling) > 1 else base.id,
                axes={name: text(derived.defines.get(name)) for name in varying},
            ),
            derived,
        )
        for number, derived in enumerate(telling, start=1)
    ]
