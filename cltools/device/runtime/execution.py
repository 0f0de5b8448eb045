"""A chain's runs on its case: one under each poison, and more when a rule asks for them."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from cltools.device.arrays.contents import Array, Bytes, narrowed
from cltools.device.expected.case import Case
from cltools.device.findings import finding
from cltools.device.runtime.allocation import POISONS
from cltools.device.runtime.chain import Chain
from cltools.diagnostic import Diagnostic


class Run(Struct, frozen=True):
    before: dict[str, Bytes]
    after: dict[str, Bytes]
    seconds: float


class Execution:
    def __init__(self, chain: Chain, case: Case) -> None:
        self.chain, self.case = chain, case
        self.runs = [self.run(poison, poison) for poison in range(POISONS)]
        # The inputs, the answer and the run that show a wrong result best.
        self.exhibit: tuple[Mapping[str, Array], Mapping[str, Array], Run]
        self.exhibit = case.contents, case.expected, self.runs[0]

    def run(self, around: int, inside: int | None, /, **replaced: Array) -> Run:
        """With poison `around` the tensors, and poison `inside` the outputs unless that is None."""
        filling: dict[str, Array | int] = {**self.case.contents, **replaced}
        if inside is not None:
            filling |= dict.fromkeys(self.case.poisoned, inside)
        allocations = self.chain.allocations
        before = {name: each.block(around, filling[name]) for name, each in allocations.items()}
        return Run(before, *self.chain.run(before))

    def run_on(self, inputs: Mapping[str, Array]) -> tuple[dict[str, Array], Run]:
        """The contents and the run for other inputs, given as a reference takes them."""
        tensors = self.case.tensors
        replaced = {name: narrowed(each, tensors[name]) for name, each in inputs.items()}
        return self.case.contents | replaced, self.run(0, 0, **replaced)

    def result(self, name: str, run: Run) -> Array:
        return self.chain.allocations[name].elements(run.after[name])

    def finding(self, rule: str, problem: str, name: str, **details: Any) -> Diagnostic:
        chain, kernel = self.chain, self.chain.launch.kernel
        buffer = chain.parameter_names[name]
        message = f"`{kernel}` {problem}"
        return finding(rule, message, chain.variant, kernel, buffer=buffer, **details)
