"""Run a chain under each poison, and say what is wrong with the memory that comes back."""

import functools
from collections.abc import Iterator, Set
from typing import Any

import numpy as np
from msgspec import Struct

from cltools.device.chain import Chain
from cltools.device.findings import finding
from cltools.device.memory import POISONS, Array, Bytes
from cltools.device.reference import Reference
from cltools.device.tolerance import allowed_error, error_of, size_of_terms, typical_size
from cltools.diagnostic import Diagnostic


class _Run(Struct, frozen=True):
    before: dict[str, Bytes]
    after: dict[str, Bytes]


class Trial:
    """`expected` is empty if there is no reference. Then only stray writes can be found."""

    def __init__(self, chain: Chain, reference: Reference | None) -> None:
        self._chain, self._reference = chain, reference
        self._inputs = reference.inputs if reference else {}
        self.expected = reference.expected(self._inputs) if reference else {}
        self._poisoned = {
            name
            for name in self.expected.keys() - self._inputs.keys()
            if not chain.allocations[name].has_given_contents
        }

    def findings(self, earlier_outputs: Set[str]) -> Iterator[Diagnostic]:
        """`earlier_outputs` are those of the launches before the last, which may change too."""
        runs = [self._run(poison, poison) for poison in range(POISONS)]
        for name in self._chain.allocations:
            yield from self._writes_outside(name, runs)
            if name in self._inputs.keys() - self.expected.keys() - earlier_outputs:
                yield from self._changed_input(name, runs)
            if name in self.expected:
                yield from self._unfounded_nans(name) or self._mismatches(name, runs)

    def _run(self, around: int, inside: int | None) -> _Run:
        before = {
            name: allocation.image(around, inside if name in self._poisoned else None)
            for name, allocation in self._chain.allocations.items()
        }
        return _Run(before, self._chain.run(before))

    def _finding(self, rule: str, problem: str, name: str, **details: Any) -> Diagnostic:
        chain = self._chain
        message = f"`{chain.kernel}` {problem}"
        buffer = chain.parameter_names[name]
        return finding(rule, message, chain.variant, chain.kernel, buffer=buffer, **details)

    def _writes_outside(self, name: str, runs: list[_Run]) -> Iterator[Diagnostic]:
        allocation = self._chain.allocations[name]
        offsets = _changed_bytes(name, runs) - allocation.guard
        if not offsets.size:
            return
        before = max(0, -int(offsets[0]))
        past = max(0, int(offsets[-1]) + 1 - allocation.tensor.size)
        sides = {"before its start": before, "past its end": past}
        if label := " and ".join(f"{n} bytes {side}" for side, n in sides.items() if n):
            extent = {"access": "write", "bytes_before": before, "bytes_past": past}
            yield self._finding(
                "stray-write", f"writes outside `{name}`", name, label=label, **extent
            )

    def _changed_input(self, name: str, runs: list[_Run]) -> Iterator[Diagnostic]:
        allocation = self._chain.allocations[name]
        offsets = _changed_bytes(name, runs) - allocation.guard
        inside = offsets[(offsets >= 0) & (offsets < allocation.tensor.size)]
        if inside.size:
            yield self._finding(
                "stray-write",
                f"changes its input `{name}`",
                name,
                access="write",
                label=f"{inside.size} bytes changed, from offset {inside[0]}",
                help=f"if it is meant to, return `{name}` from the reference",
            )

    def _unfounded_nans(self, name: str) -> list[Diagnostic]:
        """A NaN is compared only if the spec chose the inputs that give it."""
        nans = np.isnan(self.expected[name])
        random = [key for key in self._inputs if self._chain.allocations[key].is_random]
        is_planted = any(not np.isfinite(array).all() for array in self._inputs.values())
        if not nans.any() or not random or (is_planted and not nans.all()):
            return []
        tensors = " or ".join(f"`{key}`" for key in random)
        return [
            self._finding(
                "wrong-result",
                f"cannot be checked: its reference turns random inputs into NaN in `{name}`",
                name,
                label=_count(nans),
                help=f"give {tensors} a `range` in which the reference is defined",
            )
        ]

    def _mismatches(self, name: str, runs: list[_Run]) -> Iterator[Diagnostic]:
        allocation, expected = self._chain.allocations[name], self.expected[name]
        results = [allocation.elements(run.after[name]) for run in runs]
        errors = functools.reduce(np.maximum, (error_of(got, expected) for got in results))
        allowed = self._allowed(name, errors)
        wrong = errors > allowed
        if not wrong.any():
            return

        unwritten = wrong & self._unchanged(name, runs)
        if unwritten.any() and name in self._poisoned:
            # Adding to a NaN or to a huge float leaves it as it was, but is a write all the same.
            unwritten &= self._unchanged(name, [self._run(0, None)])
        # Without poison, a wrong element can equal its first value by chance.
        if unwritten.any() and (name in self._poisoned or (unwritten == wrong).all()):
            label = f"{_count(unwritten)}, the first at {_first(unwritten)}"
            problem = f"leaves elements of `{name}` unwritten"
            yield self._finding("unwritten-output", problem, name, label=label)
            wrong &= ~unwritten

        varies = wrong & ~(_same_bits(results[0], results[1]) & _same_bits(results[0], results[2]))
        leaking = varies & self._follows_surroundings(name, results[0]) if varies.any() else varies
        if leaking.any():
            label = f"{_count(leaking)}, the first at {_first(leaking)}"
            problem = f"lets padding, or memory outside its buffers, into `{name}`"
            advice = (
                "keep those lanes out of the result, or declare a `border` if the host fills it"
            )
            yield self._finding("padding-leak", problem, name, label=label, help=advice)
            wrong &= ~leaking

        if wrong.any():
            worst = np.unravel_index(np.argmax(np.where(wrong, errors, -1)), wrong.shape)
            got = max(results, key=lambda result: error_of(result, expected)[worst])[worst]
            notes = [
                f"the worst is {name}{[int(index) for index in worst]}: got {got!s}, "
                f"expected {expected[worst]!s}, allowed error {allowed[worst]:.3g}"
            ]
            if (varies & wrong).any():
                notes.append(
                    "it differs from run to run: an output is read first, or there is a race"
                )
            problem = f"gives a wrong result in `{name}`"
            yield self._finding(
                "wrong-result", problem, name, label=_count(wrong), notes=tuple(notes)
            )

    def _unchanged(self, name: str, runs: list[_Run]) -> Array:
        elements = self._chain.allocations[name].elements
        same = [_same_bits(elements(run.before[name]), elements(run.after[name])) for run in runs]
        unchanged: Array = np.logical_and.reduce(same)
        return unchanged

    def _allowed(self, name: str, errors: Array) -> Array:
        assert self._reference is not None
        expected, scalar = self.expected[name], self._chain.allocations[name].scalar
        given, typical = self._chain.calls[-1].launch.tolerance, typical_size(expected)
        allowed = allowed_error(expected, scalar, typical, given)
        # The second estimate calls the reference again, so it waits until it could matter.
        if scalar.kind == "f" and (errors > allowed).any() and np.isfinite(errors).all():
            terms = size_of_terms(name, self._inputs, expected, self._reference.expected)
            allowed = allowed_error(expected, scalar, max(typical, terms), given)
        return allowed

    def _follows_surroundings(self, name: str, first: Array) -> Array:
        """The elements that repeat the first run's, until the poison around the tensors changes."""
        elements = self._chain.allocations[name].elements
        repeat, *others = (
            _same_bits(first, elements(self._run(around, 0).after[name]))
            for around in range(POISONS)
        )
        follows: Array = repeat & ~np.logical_and.reduce(others)
        return follows


def _changed_bytes(name: str, runs: list[_Run]) -> Array:
    return np.flatnonzero(
        np.logical_or.reduce([run.before[name] != run.after[name] for run in runs])
    )


def _same_bits(a: Array, b: Array) -> Array:
    same: Array = a.view(f"u{a.itemsize}") == b.view(f"u{b.itemsize}")
    return same


def _count(mask: Array) -> str:
    return f"{np.count_nonzero(mask)} of {mask.size} elements"


def _first(mask: Array) -> list[int]:
    return [int(index) for index in np.unravel_index(np.argmax(mask), mask.shape)]
