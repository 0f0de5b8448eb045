"""unwritten-output: elements of an output were never written.

A test that starts from zeroed memory misses this wherever zero is the answer. Here an output
starts as poison, of three kinds in turn, so no value can pass by luck, in an integer type either.

    if (x + VEC_SIZE < W) vstore4(result, 0, dst + x);

leaves the last columns as they were.

Fix: cover the whole tensor with the launch and its guards. If part of it is meant to keep its
contents, let the reference take the tensor as well as return it.
"""

import numpy as np

from cltools.device.clusters import clusters, first_of, how_many
from cltools.device.memory import Array, same_bits
from cltools.device.trial import Run, Trial
from cltools.diagnostic import Diagnostic

RULE = "unwritten-output"


def unwritten_elements(trial: Trial, name: str, wrong: Array) -> Array:
    unwritten: Array = wrong & _unchanged(trial, name, trial.runs)
    if name not in trial.problem.poisoned:
        # Without poison, a wrong element can equal its first value by chance.
        return unwritten if (unwritten == wrong).all() else np.zeros_like(wrong)
    if unwritten.any():
        # Adding to a NaN or to a huge float leaves it as it was, but is a write all the same.
        unwritten &= _unchanged(trial, name, [trial.run(0, None)])
    return unwritten


def unwritten_output(trial: Trial, name: str, unwritten: Array) -> Diagnostic:
    return trial.finding(
        RULE,
        f"leaves elements of `{name}` unwritten",
        name,
        label=f"{how_many(unwritten)}, the first at {first_of(unwritten)}",
        notes=clusters(unwritten, trial.chain.allocations[name].tensor),
    )


def _unchanged(trial: Trial, name: str, runs: list[Run]) -> Array:
    elements = trial.chain.allocations[name].elements
    same = [same_bits(elements(run.before[name]), elements(run.after[name])) for run in runs]
    unchanged: Array = np.logical_and.reduce(same)
    return unchanged
