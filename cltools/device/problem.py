"""What a chain must compute: its inputs, the reference's answer, and the error that is allowed.

Inputs are seeded by what the reference is given and by nothing else. So variants that differ only
in how they compute, such as by vector width or padding, share one problem and one answer.
"""

from collections.abc import Mapping

import numpy as np

from cltools.device.memory import Array, contents_of, scalar_type
from cltools.device.reference import Reference
from cltools.device.sparse import SparseCase, sparse_cases
from cltools.device.terms import Inputs, Terms
from cltools.device.tolerance import (
    allowed_error,
    drift_of_sum,
    looks_like_rounding,
    typical_size,
)
from cltools.errors import UsageError
from cltools.spec.launch import Tolerance
from cltools.spec.tensor import Tensor

_MOST_PROBLEMS, _MOST_BYTES = 256, 1 << 27


class Output:
    def __init__(self, name: str, problem: "Problem", reference: Reference) -> None:
        self.expected = expected = problem.expected[name]
        self._tensors, self._tensor = problem.tensors, problem.tensors[name]
        self._scalar, self._given = scalar_type(self._tensor), problem.tolerance
        self._typical = typical_size(expected)
        self.allowed = allowed_error(expected, self._scalar, self._typical, self._given)

        def output(inputs: Inputs) -> Array:
            try:
                return reference.expected(inputs).get(name, expected).astype(np.float64)
            except UsageError:  # it need not accept inputs that its spec never gave it
                return np.full(expected.shape, np.nan)

        self.terms = Terms(problem.inputs, expected, output)
        self._sparse: dict[bool, list[SparseCase]] = {}

    def allowed_at_most(self, got: Array, errors: Array) -> Array:
        """`allowed`, with what the terms of a sum add. Finding those calls the reference again."""
        if self._scalar.kind != "f" or not np.isfinite(errors).all():
            return self.allowed
        terms, expected, scalar = self.terms, self.expected, self._scalar
        allowed = allowed_error(expected, scalar, max(self._typical, terms.size), self._given)
        utmost = drift_of_sum(expected, scalar, terms.size, terms.most)
        if self._given or (errors <= allowed).all() or (errors > allowed + utmost).any():
            return allowed
        widened: Array = np.maximum(
            allowed, drift_of_sum(expected, scalar, terms.size, terms.count)
        )
        return widened if looks_like_rounding(got, expected, widened) else allowed

    def sparse_cases(self, allowed: Array) -> list[SparseCase]:
        """What is left to try, once a result has passed within `allowed`."""
        if self._scalar.kind != "f" or self._given:
            return []
        if (is_usual := allowed is self.allowed) not in self._sparse:
            self._sparse[is_usual] = sparse_cases(self.terms, self._tensor, allowed, self._tensors)
        return self._sparse[is_usual]


class Problem:
    """With no reference there are no `outputs`, and only stray writes can be found."""

    def __init__(
        self,
        tensors: Mapping[str, Tensor],
        reference: Reference | None,
        tolerance: Tolerance | None,
        seed: int,
    ) -> None:
        self.tensors, self.tolerance = tensors, tolerance
        takes, values = (reference.takes, reference.values) if reference else ([], {})
        row = repr((seed, values, [(name, tensors[name].shape) for name in sorted(takes)]))
        self.contents = {name: contents_of(each, name + row) for name, each in tensors.items()}
        self.inputs = {name: _widened(self.contents[name], tensors[name]) for name in takes}
        self.expected = reference.expected(self.inputs) if reference else {}
        self.outputs = {name: Output(name, self, reference) for name in self.expected if reference}
        # The outputs that start as poison.
        self.poisoned = {
            name
            for name in self.expected.keys() - self.inputs.keys()
            if tensors[name].values is None and tensors[name].range is None
        }


class Problems:
    """The latest few, so that the next variant may find its own among them."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._known: dict[str, tuple[Problem, int]] = {}

    def of(
        self, tensors: Mapping[str, Tensor], reference: Reference | None, given: Tolerance | None
    ) -> Problem:
        logical = [(name, t.dtype, t.shape, t.values, t.range) for name, t in tensors.items()]
        key = repr((reference and (reference.name, reference.values), logical, given))
        if key not in self._known:
            problem = Problem(tensors, reference, given, self._seed)
            # Each scalar has a few float64 companions: its input or answer, its error, its slope.
            size = 32 * sum(each.size for each in problem.contents.values())
            while self._known and (
                len(self._known) >= _MOST_PROBLEMS
                or size + sum(size for _, size in self._known.values()) > _MOST_BYTES
            ):
                del self._known[next(iter(self._known))]
            self._known[key] = problem, size
        return self._known[key][0]


def _widened(contents: Array, tensor: Tensor) -> Array:
    """Floats as float64, and complex numbers put together."""
    wide = contents.astype(np.float64) if contents.dtype.kind == "f" else contents
    return wide.view(np.complex128)[..., 0] if tensor.element.is_complex else wide
