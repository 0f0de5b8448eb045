"""Apply the rules to what a trial left in memory. Each wrong element is blamed on one of them."""

import functools
from collections.abc import Iterator, Set

import numpy as np

from cltools.device.memory import same_bits
from cltools.device.rules.padding_leak import leaking_elements, padding_leak
from cltools.device.rules.stray_write import changed_input, writes_outside
from cltools.device.rules.unwritten_output import unwritten_elements, unwritten_output
from cltools.device.rules.wrong_result import hidden_errors, unfounded_nans, wrong_result
from cltools.device.tolerance import error_of, is_within
from cltools.device.trial import Trial
from cltools.diagnostic import Diagnostic


def findings(trial: Trial, earlier_outputs: Set[str]) -> Iterator[Diagnostic]:
    """`earlier_outputs` are those of the launches before the last, which may change too."""
    problem = trial.problem
    for name in trial.chain.allocations:
        yield from writes_outside(trial, name)
        if name in problem.outputs:
            yield from unfounded_nans(trial, name) or _mismatches(trial, name)
        elif name in problem.inputs and name not in earlier_outputs:
            yield from changed_input(trial, name)


def _mismatches(trial: Trial, name: str) -> Iterator[Diagnostic]:
    output = trial.problem.outputs[name]
    first, *others = (trial.result(name, run) for run in trial.runs)
    is_steady = functools.reduce(np.logical_and, (same_bits(first, other) for other in others))
    results = [first] if is_steady.all() else [first, *others]
    if all(is_within(got, output.expected, output.allowed) for got in results):
        yield from hidden_errors(trial, name, output.allowed)
        return
    errors = functools.reduce(np.maximum, (error_of(got, output.expected) for got in results))
    allowed = output.allowed
    if (errors > allowed).any():
        allowed = output.allowed_at_most(first, errors)
    wrong = errors > allowed
    if not wrong.any():
        yield from hidden_errors(trial, name, allowed)
        return
    if (unwritten := unwritten_elements(trial, name, wrong)).any():
        yield unwritten_output(trial, name, unwritten)
        wrong &= ~unwritten
    if (leaking := leaking_elements(trial, name, wrong & ~is_steady)).any():
        yield padding_leak(trial, name, leaking)
        wrong &= ~leaking
    if wrong.any():
        yield wrong_result(trial, name, wrong, allowed, bool((wrong & ~is_steady).any()))
