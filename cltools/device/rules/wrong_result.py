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

from cltools.device.clusters import clusters, first_of, how_many
from cltools.device.memory import Array
from cltools.device.probes import Probe
from cltools.device.tolerance import error_of
from cltools.device.trial import Trial
from cltools.diagnostic import Diagnostic

RULE = "wrong-result"


def wrong_result(trial: Trial, name: str, wrong: Array, allowed: Array, varies: bool) -> Diagnostic:
    problem, expected = trial.problem, trial.problem.expected[name]
    errors = [
        np.where(wrong, error_of(trial.result(name, run), expected), -1) for run in trial.runs
    ]
    errors_there, run = max(zip(errors, trial.runs, strict=True), key=lambda pair: pair[0].max())
    trial.exhibit = problem.contents, problem.expected, run
    notes = [
        _worst(name, trial.result(name, run), expected, errors_there, allowed),
        *clusters(wrong, trial.chain.allocations[name].tensor),
    ]
    if varies:
        notes.append("it differs from run to run: an output is read first, or there is a race")
    advice = problem.outputs[name].advice(errors_there)
    return _finding(trial, name, wrong, tuple(notes), advice)


def hidden_errors(trial: Trial, name: str, allowed: Array) -> Iterator[Diagnostic]:
    """The result was within `allowed`. Find the first thing that this may have hidden."""
    searches = (_nothing_compared, _lost_term, _wrong_elsewhere)
    return islice(chain.from_iterable(search(trial, name, allowed) for search in searches), 1)


def _nothing_compared(trial: Trial, name: str, allowed: Array) -> Iterator[Diagnostic]:
    output = trial.problem.outputs[name]
    if not output.is_blank(allowed):
        return
    if output.second_draw is not None:
        yield from _wrong_on(trial, name, output.second_draw)
    elif not output.is_meant_to_be_zero:
        tensor = trial.problem.tensors[name]
        yield _unchecked(
            trial,
            name,
            f"random inputs leave only zeros and infinities in `{name}`",
            label=f"the expected values overflow or underflow `{tensor.dtype}`",
            help=f"give {_random_inputs(trial, name)} a `range` in which the result fits its type",
        )


def _wrong_elsewhere(trial: Trial, name: str, allowed: Array) -> Iterator[Diagnostic]:
    for probe in trial.problem.outputs[name].probes:
        yield from _wrong_on(trial, name, probe)


def _wrong_on(trial: Trial, name: str, probe: Probe) -> Iterator[Diagnostic]:
    output = trial.problem.outputs[name].on(probe)
    contents, run = trial.run_on(probe.inputs)
    got = np.where(probe.counts, trial.result(name, run), output.rounded)
    errors, allowed = error_of(got, output.expected), output.allowed
    errors = np.where(probe.counts, errors, 0)
    if (errors > allowed).any():
        allowed = output.allowed_at_most(got, errors)
    if (wrong := errors > allowed).any():
        trial.exhibit = contents, {name: output.expected}, run
        errors = np.where(wrong, errors, -1)
        notes = _worst(name, got, output.expected, errors, allowed), f"this is with {probe.story}"
        yield _finding(trial, name, wrong, notes, output.advice(errors) or probe.advice)


def _lost_term(trial: Trial, name: str, allowed: Array) -> Iterator[Diagnostic]:
    """`allowed` may be more than one term of a long sum."""
    output = trial.problem.outputs[name]
    if not output.may_hide_a_term(allowed):
        return
    if output.sparse_cases and (found := _wrong_when_sparse(trial, name)) is not None:
        yield from found
    elif output.swings:
        yield from _ignored_end(trial, name)
    elif output.needed_drift(allowed):
        yield _unchecked(
            trial,
            name,
            f"rounding in `{name}` cannot be told from a lost term",
            label=f"each element depends on about {output.terms.count:.0f} inputs",
            help="make the sums shorter, or give the launch a `tolerance`",
        )


def _ignored_end(trial: Trial, name: str) -> Iterator[Diagnostic]:
    for swing in trial.problem.outputs[name].swings:
        (_, before), (contents, run) = (trial.run_on(swing.inputs(end)) for end in swing.span)
        got = trial.result(name, run)
        if (wrong := swing.must_move & (got == trial.result(name, before))).any():
            trial.exhibit = contents, {name: swing.expected}, run
            low, high = swing.span
            note = (
                f"{name}{first_of(wrong)} stays the same when {swing.place} goes from {low} to"
                f" {high}, while the reference moves: a term is lost"
            )
            yield _finding(trial, name, wrong, (note,))


def _wrong_when_sparse(trial: Trial, name: str) -> list[Diagnostic] | None:
    """None if the kernel is undefined at a zero that its `range` promised it would not get."""
    output = trial.problem.outputs[name]
    may_refuse = any(not low <= 0 <= high for low, high in output.question.random.values())
    for case in output.sparse_cases:
        contents, run = trial.run_on(case.inputs())
        errors = error_of(got := trial.result(name, run), case.expected)
        if may_refuse and not np.isfinite(got).all():
            return None
        if (wrong := errors > case.allowed).any():
            trial.exhibit = contents, {name: case.expected}, run
            notes = (
                _worst(name, got, case.expected, np.where(wrong, errors, -1), case.allowed),
                f"this is with all but {case.indices.size} elements of `{case.tensor}` zero: in"
                " the full sum, a term that is lost or counted twice passes for rounding",
            )
            return [_finding(trial, name, wrong, notes)]
    return []


def unfounded_nans(trial: Trial, name: str) -> list[Diagnostic]:
    """A NaN is compared only if the spec chose the inputs that give it."""
    problem = trial.problem
    if not (nans := np.isnan(problem.expected[name])).any():
        return []
    question = problem.outputs[name].question
    if not question.random or (question.plants_specials(problem.inputs) and not nans.all()):
        return []
    return [
        _unchecked(
            trial,
            name,
            f"its reference turns random inputs into NaN in `{name}`",
            label=how_many(nans),
            help=f"give {_random_inputs(trial, name)} a `range` in which the reference is defined",
        )
    ]


def _random_inputs(trial: Trial, name: str) -> str:
    return " or ".join(f"`{key}`" for key in trial.problem.outputs[name].question.random)


def _unchecked(trial: Trial, name: str, reason: str, **details: str) -> Diagnostic:
    return trial.finding(RULE, f"cannot be checked: {reason}", name, **details)


def _worst(name: str, got: Array, expected: Array, errors: Array, allowed: Array) -> str:
    at = np.unravel_index(np.argmax(errors), errors.shape)
    return (
        f"the worst is {name}{[int(index) for index in at]}: got {got[at]!s}, "
        f"expected {expected[at]!s}, allowed error {allowed[at]:.3g}"
    )


def _finding(
    trial: Trial, name: str, wrong: Array, notes: tuple[str, ...], advice: str = ""
) -> Diagnostic:
    problem = f"gives a wrong result in `{name}`"
    return trial.finding(RULE, problem, name, label=how_many(wrong), notes=notes, help=advice)
