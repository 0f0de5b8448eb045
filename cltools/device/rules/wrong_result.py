"""wrong-result: an output differs from its reference by more than rounding explains.

    for (int i = 0; i < N - 1; i++) sum += row[i];

loses a term. The finding counts the wrong elements, gives the worst by its coordinates, and says
where they cluster. Integers compare exactly, and NaN and infinity by position. A reference that
turns random inputs into NaN compares nothing there, so that is a wrong result too.

Fix: correct the kernel or the reference; `cltools run --variant ID --save FILE.npz` gives their
arrays. For `native_` functions and the like, give the launch a `tolerance`.
"""

from collections.abc import Iterator

import numpy as np

from cltools.device.clusters import clusters, how_many
from cltools.device.memory import Array, random_range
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
    return _finding(trial, name, wrong, tuple(notes))


def lost_term(trial: Trial, name: str, allowed: Array) -> Iterator[Diagnostic]:
    """The result was within `allowed`, but that may be more than one term of a long sum."""
    problem, output = trial.problem, trial.problem.outputs[name]
    for case in output.sparse_cases(allowed):
        sparse = {
            key: each.astype(problem.contents[key].dtype) for key, each in case.inputs().items()
        }
        run = trial.run(0, 0, **sparse)
        errors = error_of(got := trial.result(name, run), case.expected)
        if (wrong := errors > case.allowed).any():
            trial.exhibit = problem.contents | sparse, {name: case.expected}, run
            notes = (
                _worst(name, got, case.expected, np.where(wrong, errors, -1), case.allowed),
                f"this is with all but {case.indices.size} elements of `{case.tensor}` zero: in"
                " the full sum, a term that is lost or counted twice passes for rounding",
            )
            yield _finding(trial, name, wrong, notes)
            return


def unfounded_nans(trial: Trial, name: str) -> list[Diagnostic]:
    """A NaN is compared only if the spec chose the inputs that give it."""
    problem = trial.problem
    if not (nans := np.isnan(problem.expected[name])).any():
        return []
    random = [key for key in problem.inputs if random_range(problem.tensors[key])]
    is_planted = any(not np.isfinite(array).all() for array in problem.inputs.values())
    if not random or (is_planted and not nans.all()):
        return []
    tensors = " or ".join(f"`{key}`" for key in random)
    return [
        trial.finding(
            RULE,
            f"cannot be checked: its reference turns random inputs into NaN in `{name}`",
            name,
            label=how_many(nans),
            help=f"give {tensors} a `range` in which the reference is defined",
        )
    ]


def _worst(name: str, got: Array, expected: Array, errors: Array, allowed: Array) -> str:
    at = np.unravel_index(np.argmax(errors), errors.shape)
    return (
        f"the worst is {name}{[int(index) for index in at]}: got {got[at]!s}, "
        f"expected {expected[at]!s}, allowed error {allowed[at]:.3g}"
    )


def _finding(trial: Trial, name: str, wrong: Array, notes: tuple[str, ...]) -> Diagnostic:
    problem = f"gives a wrong result in `{name}`"
    return trial.finding(RULE, problem, name, label=how_many(wrong), notes=notes)
