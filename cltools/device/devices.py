"""Find the OpenCL devices, and try each one: a driver can list a device that it cannot use."""

from collections.abc import Generator, Iterable
from contextlib import closing

from msgspec.structs import replace

from cltools.device.drivers import no_device_advice
from cltools.device.messages import (
    DescribeDevice,
    DeviceFacts,
    DeviceInfo,
    ListDevices,
    Refusal,
    TryDevice,
)
from cltools.device.process import Worker, WorkerDied
from cltools.errors import UsageError

__all__ = [
    "DeviceFacts",
    "DeviceInfo",
    "describe_device",
    "list_devices",
    "no_device_advice",
    "pick_device",
]

_PATIENCE = 60


def list_devices() -> tuple[DeviceInfo, ...]:
    """GPUs first, then those with fp16. Each has run a small kernel, or has a `problem`."""
    return tuple(_tried(""))


def pick_device(name: str | None) -> DeviceInfo:
    """The first usable device whose name, platform or kind holds `name`, in any case."""
    problems = []
    with closing(_tried(name or "")) as devices:
        for device in devices:
            if device.problem is None:
                return device
            problems.append(f"\n  {device.name}: {device.problem}")
    raise UsageError(f"no usable OpenCL device: {no_device_advice()}{''.join(problems)}")


def describe_device(
    device: DeviceInfo, names: Iterable[str] = (), options: Iterable[str] = ()
) -> DeviceFacts:
    """`names` are macros to try besides the usual ones, in a build with `options`."""
    with closing(Worker()) as worker:
        try:
            question = DescribeDevice(device, tuple(names), tuple(options))
            facts: DeviceFacts | Refusal = worker.ask(question, _PATIENCE)
        except WorkerDied as death:
            raise UsageError(f"cannot ask {device.name} for its macros: {death}") from None
    if isinstance(facts, Refusal):
        raise UsageError(facts.message)
    return facts


def _tried(name: str) -> Generator[DeviceInfo, None, None]:
    worker = Worker()
    try:
        for device in _matching(_listed(worker), name):
            try:
                problem = worker.ask(TryDevice(device), _PATIENCE)
            except WorkerDied as death:
                problem = f"a test kernel brought its driver down: {death}"
                worker.close()
                worker = Worker()
            yield replace(device, problem=problem)
    finally:
        worker.close()


def _listed(worker: Worker) -> list[DeviceInfo]:
    try:
        devices: tuple[DeviceInfo, ...] = worker.ask(ListDevices(), _PATIENCE)
    except WorkerDied as death:
        message = f"the OpenCL drivers could not be loaded: {death}\n{death.output}"
        raise UsageError(message.strip()) from None
    return sorted(devices, key=lambda device: (device.kind != "gpu", not device.fp16))


def _matching(devices: list[DeviceInfo], name: str) -> list[DeviceInfo]:
    wanted = name.casefold()
    found = [d for d in devices if wanted in f"{d.name}\n{d.platform}\n{d.kind}".casefold()]
    if devices and not found:
        known = ", ".join(f"{device.name} ({device.platform})" for device in devices)
        raise UsageError(f"no OpenCL device matches `{name}`; the devices are: {known}")
    return found
