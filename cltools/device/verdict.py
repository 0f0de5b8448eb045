"""Take one job from source to outcome, inside a worker.

A variant passes only if every launch with a size ran, and each had an output compared with a
reference or came before a launch that did. Anything less is a skip, with the reason.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from cltools.device.chain import Chain
from cltools.device.findings import Failed, Skipped, finding
from cltools.device.job import Job, Outcome
from cltools.device.messages import Stage
from cltools.device.opencl import BuildError, Device
from cltools.device.program import ProgramText, Recipe, build_failure, program_text, recipe_of
from cltools.device.reference import Namespaces, Reference
from cltools.device.trial import Trial
from cltools.diagnostic import Diagnostic
from cltools.spec.call import Call, Memory
from cltools.spec.launch import Launch
from cltools.spec.variant import Variant


class Judge:
    def __init__(self, device: Device, announce: Callable[[Stage], None]) -> None:
        self._device, self._announce = device, announce
        self._references: Namespaces = {}
        # Jobs arrive grouped by program, so only the last build is worth keeping.
        self._last_build: tuple[Recipe, ProgramText, Any] | None = None
        supported = {("half", "fp16"): device.info.fp16, ("double", "fp64"): device.info.fp64}
        self._missing_types = [names for names, is_there in supported.items() if not is_there]

    def outcome(self, job: Job) -> Outcome:
        found: list[Diagnostic] = []
        reason = ""
        try:
            with np.errstate(all="ignore"):
                self._run(job, found)
        except Failed as failure:
            found += failure.diagnostics
        except Skipped as skip:
            reason = str(skip)
        if found:
            return Outcome(job.variant.id, "failed", tuple(found))
        return Outcome(job.variant.id, "skipped" if reason else "passed", reason=reason)

    def _run(self, job: Job, found: list[Diagnostic]) -> None:
        variant = job.variant
        self._require_types(job.calls)
        program = self._program(variant)
        self._require_kernels(variant, program)
        sized = [launch for launch in variant.launches if launch.global_size is not None]
        if not sized:
            raise Skipped("it builds, but has no launch with a `global` size")

        # Shorter chains go first, so that a launch knows the outputs of those before it.
        chains = sorted(map(variant.chain, sized), key=len)
        outputs: dict[str, set[str]] = {}
        compared: list[Launch] = []
        for launches in chains:
            last = launches[-1]
            if last.reference is None and any(last in other[:-1] for other in chains):
                continue
            calls = [_call_of(launch, job.calls) for launch in launches]
            chain = Chain(variant, calls, self._device, program, self._announce)
            self._announce(Stage("reference", last.kernel))
            reference = None
            if last.reference is not None:
                reference = Reference(variant, calls, chain.allocations, self._references)
            trial = Trial(chain, reference)
            self._announce(Stage("compare", last.kernel))
            earlier = {name for launch in launches[:-1] for name in outputs.get(launch.name, ())}
            found += trial.findings(earlier)
            outputs[last.name] = set(trial.expected)
            if trial.expected:
                compared += launches
        for launch in sized:
            if launch not in compared:
                lack = "its reference returns no output" if launch.reference else "has no reference"
                raise Skipped(f"`{launch.name}` ran, but {lack}, so nothing was compared")

    def _require_types(self, calls: tuple[Call, ...]) -> None:
        used = {parameter.scalar for call in calls for parameter in call.parameters}
        used |= {arg.scalar for call in calls for arg in call.arguments if isinstance(arg, Memory)}
        for scalar, feature in self._missing_types:
            if scalar in used:
                raise Skipped(f"the device has no {feature}")

    def _program(self, variant: Variant) -> Any:
        recipe = recipe_of(variant)
        if self._last_build is None or self._last_build[0] != recipe:
            text = program_text(recipe)
            try:
                self._last_build = recipe, text, self._device.build(text.source, text.options)
            except BuildError as error:
                self._last_build = recipe, text, error
        _, text, built = self._last_build
        if not isinstance(built, BuildError):
            return built
        first_error = next((line for line in str(built).splitlines() if "error:" in line), "")
        for scalar, feature in self._missing_types:
            if re.search(rf"cl_khr_{feature}|'(\w+ )*{scalar}\d*'", first_error):
                raise Skipped(f"the device has no {feature}")
        raise Failed(build_failure(variant, text, str(built)))

    def _require_kernels(self, variant: Variant, program: Any) -> None:
        names = self._device.kernel_names(program) if variant.launches else []
        for launch in variant.launches:
            if launch.kernel not in names:
                message = f"the program that the device built has no kernel `{launch.kernel}`"
                raise Failed(finding("missing-kernel", message, variant, launch.kernel))


def _call_of(launch: Launch, calls: tuple[Call, ...]) -> Call:
    for call in calls:
        if call.launch == launch:
            return call
    raise Skipped(f"it builds, but the arguments of `{launch.kernel}` could not be bound")
