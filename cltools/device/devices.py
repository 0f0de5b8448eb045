"""Find the OpenCL devices, and try each one: a driver can list a device that it cannot use."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import Any

from msgspec.structs import replace

from cltools.device.dispatch.pool import Pool, Worker, WorkerDied
from cltools.device.drivers import no_device_advice
from cltools.device.messages import (
    AskMacros,
    DeviceInfo,
    ListDevices,
    Macros,
    Refusal,
    TryDevice,
    matching,
)
from cltools.errors import UsageError
from cltools.language.profile import STANDARDS

__all__ = [
    "EVERY_DEVICE",
    "DeviceInfo",
    "list_devices",
    "macros_by_standard",
    "no_device_advice",
    "pick_device",
    "pick_devices",
]

EVERY_DEVICE = "all"

_SECONDS_TO_ANSWER = 60


def list_devices() -> tuple[DeviceInfo, ...]:
    """GPUs first, then those with fp16. Each has run a small kernel, or has a `problem`."""
    with closing(Pool()) as pool:
        return tuple(_tried("", pool, use_cache=False))


def pick_device(name: str | None) -> DeviceInfo:
    """The first usable device whose name, platform or kind holds `name`, in any case."""
    with closing(Pool()) as pool:
        return pick_devices([name or ""], pool)[0]


def pick_devices(names: Sequence[str], pool: Pool) -> list[DeviceInfo]:
    """One for each name, as `pick_device` has it, or every usable one for `all`. None twice."""
    picked = []
    for name in names:
        usable, problems = [], ""
        with closing(_tried("" if name == EVERY_DEVICE else name, pool, pool.use_cache)) as devices:
            for device in devices:
                if device.problem:
                    problems += f"\n  {device.name}: {device.problem}"
                    continue
                usable.append(device)
                if name != EVERY_DEVICE:
                    break
        if not usable:
            raise UsageError(f"no usable OpenCL device: {no_device_advice()}{problems}")
        picked += usable
    return list(dict.fromkeys(picked))


def macros_by_standard(device: DeviceInfo, names: Iterable[str] = ()) -> dict[str, Macros]:
    """What the device's compiler defines under each `-cl-std` that it takes and does not ignore.

    `names` are macros to try besides the usual ones.
    """
    asked, found = tuple(names), {}
    with closing(Worker()) as worker:
        for standard, number in STANDARDS.items():
            try:
                macros = worker.ask(
                    AskMacros(device, asked, (f"-cl-std={standard}",)), _SECONDS_TO_ANSWER
                )
            except WorkerDied as death:
                raise UsageError(f"cannot ask {device.name} for its macros: {death}") from None
            if isinstance(macros, Refusal):
                continue
            # The macro is new in 1.2.
            if macros.get("__OPENCL_C_VERSION__", min(number, 110)) == number:
                found[standard] = macros
    return found


def _tried(name: str, pool: Pool, use_cache: bool) -> Generator[DeviceInfo, None, None]:
    listed = _listed(pool)
    if listed and not matching(listed, name):
        known = ", ".join(f"{device.name} ({device.platform})" for device in listed)
        raise UsageError(f"no OpenCL device matches `{name}`; the devices are: {known}")
    for device in matching(listed, name):
        try:
            problem = _ask(pool.take(), pool, TryDevice(device, use_cache))
        except WorkerDied as death:
            problem = f"a test kernel brought its driver down: {death}"
        yield replace(device, problem=problem)


def _listed(pool: Pool) -> tuple[DeviceInfo, ...]:
    try:
        try:
            return tuple(_ask(pool.take(), pool, ListDevices()))
        except WorkerDied:  # perhaps of the device that it was warming up on
            return tuple(_ask(pool.start(), pool, ListDevices()))
    except WorkerDied as death:
        message = f"the OpenCL drivers could not be loaded: {death}\n{death.output}"
        raise UsageError(message.strip()) from None


def _ask(worker: Worker, pool: Pool, question: object) -> Any:
    try:
        answer = worker.ask(question, _SECONDS_TO_ANSWER)
    except WorkerDied:
        worker.close()
        raise
    pool.give_back(worker)
    return answer
