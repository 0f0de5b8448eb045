"""padding-leak: a result depends on padding that nobody fills, or on memory outside a buffer.

Padding holds whatever was there before, which in a test is usually zero. Here it holds NaN, a huge
positive and a huge negative number in turn, since `fmax` and `fmin` each hide some of them.

    best = fmax(best, vload4(x, row));

takes in the padding after a row whose length is no multiple of 4.

Fix: keep those lanes out of the result, or declare a `border` if the host fills them.
"""

import numpy as np

from cltools.device.clusters import clusters, first_of, how_many
from cltools.device.memory import POISONS, Array, same_bits
from cltools.device.trial import Trial
from cltools.diagnostic import Diagnostic

RULE = "padding-leak"


def leaking_elements(trial: Trial, name: str, suspects: Array) -> Array:
    """The suspects that repeat the first run's, until the poison around the tensors changes."""
    if not suspects.any():
        return suspects
    first = trial.result(name, trial.runs[0])
    repeat, *others = (
        same_bits(first, trial.result(name, trial.run(around, 0))) for around in range(POISONS)
    )
    leaking: Array = suspects & repeat & ~np.logical_and.reduce(others)
    return leaking


def padding_leak(trial: Trial, name: str, leaking: Array) -> Diagnostic:
    return trial.finding(
        RULE,
        f"lets padding, or memory outside its buffers, into `{name}`",
        name,
        label=f"{how_many(leaking)}, the first at {first_of(leaking)}",
        notes=clusters(leaking, trial.chain.allocations[name].tensor),
        help="keep those lanes out of the result, or declare a `border` if the host fills it",
    )
