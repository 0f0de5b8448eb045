"""What a worker and its parent say to each other, besides jobs and outcomes."""

from typing import Literal

from msgspec import Struct

# The index of a platform, and of a device within it.
Address = tuple[int, int]


class DeviceInfo(Struct, frozen=True, kw_only=True):
    """A device is usable if it has no `problem`."""

    name: str
    platform: str
    kind: str
    version: str
    fp16: bool
    fp64: bool
    problem: str | None = None
    address: Address = (0, 0)


class DeviceFacts(Struct, frozen=True, kw_only=True):
    """What a device says of itself, and what its compiler was seen to define."""

    extensions: tuple[str, ...]
    # CL_DEVICE_OPENCL_C_VERSION, in the form 120.
    c_version: int
    # The `__opencl_c_*` names, which only OpenCL 3.0 lists.
    features: tuple[str, ...]
    # None for a macro whose body is not an integer.
    macros: dict[str, int | None]


class DescribeDevice(Struct, frozen=True):
    """Answered with `DeviceFacts`."""

    device: DeviceInfo
    names: tuple[str, ...]
    options: tuple[str, ...]


class ListDevices(Struct, frozen=True):
    """Answered with a tuple of `DeviceInfo`, not yet tested."""


class TryDevice(Struct, frozen=True):
    """Answered with what is wrong with the device, or None."""

    device: DeviceInfo


class UseDevice(Struct, frozen=True):
    """Comes before the first job, and has no answer."""

    device: DeviceInfo


class Stage(Struct, frozen=True):
    """What a worker is about to do: the parent blames this if it then dies or goes quiet."""

    activity: Literal["build", "reference", "launch", "compare"]
    kernel: str = ""


class Refusal(Struct, frozen=True):
    """The message of a UsageError."""

    message: str
