"""Which macros each kernel of an explored file requires, and which it merely heeds.

A kernel heeds a macro that goes into its code, or that an `#if` in or around that code tests.
"""

from msgspec import Struct

from cltools.discover.builder import Builder
from cltools.discover.defines import Defines, changed
from cltools.discover.explorer import Exploration
from cltools.discover.families import accepted_values
from cltools.discover.trial import Trial
from cltools.grammar.declarations import Declarations
from cltools.language.names import is_identifier
from cltools.preprocess.origins import calls_behind, options_read, written

# Stands for the whole of a file that has no kernel.
NO_KERNEL = ""


class Reading(Struct, frozen=True):
    """What one build shows: by kernel, the names that it heeds; by macro, the values that fit."""

    heeded: dict[str, set[str]]
    values: dict[str, list[str]]


def reading_of(trial: Trial) -> Reading:
    declarations = Declarations(tuple(token.text for token in trial.expansion.tokens))

    def spans(kernel: str) -> list[range]:
        used = set(declarations.used_by(kernel))
        items = (item for item in declarations.items if item.name in used or kernel == NO_KERNEL)
        return [range(item.start, item.end) for item in items]

    heeded = {kernel: _heeded(trial, spans(kernel)) for kernel in trial.kernels or (NO_KERNEL,)}
    return Reading(heeded, accepted_values(trial))


def _heeded(trial: Trial, spans: list[range]) -> set[str]:
    tokens = trial.expansion.tokens
    code = [token for span in spans for token in tokens[span.start : span.stop]]
    ends = [(written(tokens[span[0]]), written(tokens[span[-1]])) for span in spans]
    spots = {call.definition for call in calls_behind(code)} | {first for first, _ in ends}
    names = options_read(code)
    for decision in trial.expansion.decisions:
        arm = decision.directive
        is_inside = any(a.source is arm.source and a.offset < arm.start < z.offset for a, z in ends)
        if is_inside or any(
            spot.source is arm.source and arm.end <= spot.offset < arm.group_end for spot in spots
        ):
            names.update(decision.causes, filter(is_identifier, (t.text for t in arm.tokens)))
    return names


def required_by(kernel: str, exploration: Exploration[Reading]) -> tuple[set[str], set[str]]:
    """What it cannot be built without, and what its smallest build has that it could replace."""
    builds = [each for each in exploration.derived if kernel in (each.kernels or {NO_KERNEL})]
    sound = [each.defines for each in builds if not each.is_misguessed] or [
        each.defines for each in builds
    ]
    smallest = _trimmed(exploration.builder, min(sound, key=len), kernel)
    required = set(smallest).intersection(*sound)
    return required, set(smallest) - required


def _trimmed(builder: Builder, defines: Defines, kernel: str) -> Defines:
    """Without each macro that the kernel builds as well without."""

    def complaints(trial: Trial) -> int:
        return len(trial.symptoms) + len(trial.expansion.diagnostics)

    usual, size = complaints(builder.trial(defines)), len(defines) + 1
    while len(defines) < size:
        size = len(defines)
        for name in list(defines):
            trial = builder.trial(changed(defines, {name: None}))
            is_there = trial.program is not None and kernel in (trial.kernels or {NO_KERNEL})
            is_missed = any(name in (s.token.text, s.message) for s in trial.symptoms.values())
            if is_there and complaints(trial) <= usual and not is_missed:
                defines = trial.defines
    return defines
