"""wrong-result: an output differs from its reference by more than rounding explains.

    for (int i = 0; i < N - 1; i++) sum += row[i];

loses a term. The finding counts the wrong elements, gives the worst by its coordinates, and says
where they cluster. Integers compare exactly, and NaN and infinity by position. A reference that
turns random inputs into NaN, or into nothing but overflow and underflow, compares nothing there, so
that is a wrong result too.

Fix: correct the kernel or the reference; `cltools run --variant ID --save FILE.npz` gives their
arrays. For `native_` functions and the like, give the launch a `tolerance`.
"""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from cltools.device.arrays.contents import Array
from cltools.device.arrays.patterns import first_of, how_many, pattern_notes
from cltools.device.arrays.tolerance import error_of
from cltools.device.probes.probe import Probe
from cltools.device.runtime.execution import Execution
from cltools.diagnostic import Diagnostic

RULE = "wrong-result"


def wrong_result(
    execution: Execution, name: str, wrong: Array, allowed: Array, varies: bool
) -> Diagnostic:
    case, expected = execution.case, execution.case.expected[name]
    errors = [
        np.where(wrong, error_of(execution.result(name, run), expected), -1)
        for run in execution.runs
    ]
    errors_there, run = max(
        zip(errors, execution.runs, strict=True), key=lambda pair: pair[0].max()
    )
    execution.exhibit = case.contents, case.expected, run
    notes = [
        _worst(name, execution.result(name, run), expected, errors_there, allowed),
        *pattern_notes(wrong, execution.chain.allocations[name].tensor),
    ]
    if varies:
        notes.append("it differs from run to run: an output is read first, or there is a race")
    advice = case.outputs[name].advice(errors_there)
    return _finding(execution, name, wrong, tuple(notes), advice)


def hidden_errors(execution: Execution, name: str, allowed: Array) -> Iterator[Diagnostic]:
    """The result was within `allowed`. Find the first thing that this may have hidden."""
    searches = (_nothing_compared, _lost_term, _wrong_elsewhere)
    return islice(chain.from_iterable(search(execution, name, allowed) for search in searches), 1)


def _nothing_compared(execution: Execution, name: str, allowed: Array) -> Iterator[Diagnostic]:
    output = execution.case.outputs[name]
    if not output.is_blank(allowed):
        return
    if output.second_draw is not None:
        yield from _wrong_on(execution, name, output.second_draw)
    elif not output.is_meant_to_be_zero:
        tensor = execution.case.tensors[name]
        yield _unchecked(
            execution,
            name,
            f"random inputs leave only zeros and infinities in `{name}`",
            label=f"the expected values overflow or underflow `{tensor.dtype}`",
            help=_give_a_range(execution, name, "the result fits its type"),
        )


def _wrong_elsewhere(execution: Execution, name: str, allowed: Array) -> Iterator[Diagnostic]:
    for probe in execution.case.outputs[name].probes:
        yield from _wrong_on(execution, name, probe)


def _wrong_on(execution: Execution, name: str, probe: Probe) -> Iterator[Diagnostic]:
    output = execution.case.outputs[name].on(probe)
    contents, run = execution.run_on(probe.inputs)
    got = np.where(probe.counts, execution.result(name, run), output.rounded)
    errors, allowed = error_of(got, output.expected), output.allowed
    errors = np.where(probe.counts, errors, 0)
    if (errors > allowed).any():
        allowed = output.allowed_at_most(got, errors)
    if (wrong := errors > allowed).any():
        execution.exhibit = contents, {name: output.expected}, run
        errors = np.where(wrong, errors, -1)
        notes = _worst(name, got, output.expected, errors, allowed), f"this is with {probe.story}"
        yield _finding(execution, name, wrong, notes, output.advice(errors) or probe.advice)


def _lost_term(execution: Execution, name: str, allowed: Array) -> Iterator[Diagnostic]:
    """`allowed` may be more than one term of a long sum."""
    output = execution.case.outputs[name]
    if not output.may_hide_a_term(allowed):
        return
    if output.sparse_cases and (found := _wrong_when_sparse(execution, name)) is not None:
        yield from found
    elif output.swings:
        yield from _ignored_end(execution, name)
    elif output.needed_drift(allowed):
        yield _unchecked(
            execution,
            name,
            f"rounding in `{name}` cannot be told from a lost term",
            label=f"each element depends on about {output.sensitivity.count:.0f} inputs",
            help="make the sums shorter, or give the launch a `tolerance`",
        )


def _ignored_end(execution: Execution, name: str) -> Iterator[Diagnostic]:
    for swing in execution.case.outputs[name].swings:
        (_, before), (contents, run) = (execution.run_on(swing.inputs(end)) for end in swing.span)
        got = execution.result(name, run)
        if (wrong := swing.must_move & (got == execution.result(name, before))).any():
            execution.exhibit = contents, {name: swing.expected}, run
            low, high = swing.span
            note = (
                f"{name}{first_of(wrong)} stays the same when {swing.place} goes from {low} to"
                f" {high}, while the reference moves: a term is lost"
            )
            yield _finding(execution, name, wrong, (note,))


def _wrong_when_sparse(execution: Execution, name: str) -> list[Diagnostic] | None:
    """None if the kernel is undefined at a zero that its `range` promised it would not get."""
    output = execution.case.outputs[name]
    may_refuse = any(not low <= 0 <= high for low, high in output.function.random.values())
    for case in output.sparse_cases:
        contents, run = execution.run_on(case.inputs())
        errors = error_of(got := execution.result(name, run), case.expected)
        if may_refuse and not np.isfinite(got).all():
            return None
        if (wrong := errors > case.allowed).any():
            execution.exhibit = contents, {name: case.expected}, run
            notes = (
                _worst(name, got, case.expected, np.where(wrong, errors, -1), case.allowed),
                f"this is with all but {case.indices.size} elements of `{case.tensor}` zero: in"
                " the full sum, a term that is lost or counted twice passes for rounding",
            )
            return [_finding(execution, name, wrong, notes)]
    return []


def unfounded_nans(execution: Execution, name: str) -> list[Diagnostic]:
    """A NaN is compared only if the spec chose the inputs that give it."""
    case = execution.case
    if not (nans := np.isnan(case.expected[name])).any():
        return []
    function = case.outputs[name].function
    if not function.random or (function.plants_specials(case.inputs) and not nans.all()):
        return []
    return [
        _unchecked(
            execution,
            name,
            f"its reference turns random inputs into NaN in `{name}`",
            label=how_many(nans),
            help=_give_a_range(execution, name, "the reference is defined"),
        )
    ]


def _give_a_range(execution: Execution, name: str, condition: str) -> str:
    inputs = " or ".join(f"`{key}`" for key in execution.case.outputs[name].function.random)
    return f"give {inputs} a `range` in which {condition}"


def _unchecked(execution: Execution, name: str, reason: str, **details: str) -> Diagnostic:
    return execution.finding(RULE, f"cannot be checked: {reason}", name, **details)


def _worst(name: str, got: Array, expected: Array, errors: Array, allowed: Array) -> str:
    at = np.unravel_index(np.argmax(errors), errors.shape)
    return (
        f"the worst is {name}{[int(index) for index in at]}: got {got[at]!s}, "
        f"expected {expected[at]!s}, allowed error {allowed[at]:.3g}"
    )


def _finding(
    execution: Execution, name: str, wrong: Array, notes: tuple[str, ...], advice: str = ""
) -> Diagnostic:
    problem = f"gives a wrong result in `{name}`"
    return execution.finding(RULE, problem, name, label=how_many(wrong), notes=notes, help=advice)
