"""The only code that talks to a driver. It runs in workers, never in the calling process."""

import math
import re
import warnings
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pyopencl as cl

from cltools.device.memory import Bytes
from cltools.device.messages import DeviceInfo

DriverError = cl.Error

_KINDS = (
    (cl.device_type.GPU, "gpu"),
    (cl.device_type.CPU, "cpu"),
    (cl.device_type.ACCELERATOR, "accelerator"),
)
_TEST_KERNEL = "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }"


class BuildError(Exception):
    """The message is the driver's log."""


def _devices() -> dict[DeviceInfo, cl.Device]:
    try:
        platforms = cl.get_platforms()
    except cl.Error:  # how the loader says that there are none
        return {}
    found = {}
    for platform_index, platform in enumerate(platforms):
        try:
            devices = platform.get_devices()
        except cl.Error:
            continue
        for index, device in enumerate(devices):
            extensions = device.extensions.split()
            info = DeviceInfo(
                name=device.name.strip(),
                platform=platform.name.strip(),
                kind=next((name for bit, name in _KINDS if device.type & bit), "other"),
                version=device.version.strip(),
                fp16="cl_khr_fp16" in extensions,
                fp64="cl_khr_fp64" in extensions,
                address=(platform_index, index),
            )
            found[info] = device
    return found


def _version(text: str) -> int:
    """120 for `OpenCL C 1.2`."""
    number = re.search(r"(\d)\.(\d)", text)
    return int(number[1]) * 100 + int(number[2]) * 10 if number else 100


def list_untested() -> tuple[DeviceInfo, ...]:
    return tuple(_devices())


def find_problem(info: DeviceInfo) -> str | None:
    """Build and launch a small kernel, in the way that a job would."""
    numbers = np.arange(4096, dtype=np.int32)
    try:
        device = Device(info)
        program = device.build(_TEST_KERNEL, ())
        doubled = device.run_once(program, "twice", numbers.view(np.uint8), numbers.size)
    except BuildError as error:
        return f"a test kernel did not build: {' '.join(str(error).split())[:200]}"
    except (cl.Error, LookupError) as error:
        return f"a test kernel did not run: {error}"
    return (
        None
        if doubled.tobytes() == (numbers * 2).tobytes()
        else "a test kernel gave a wrong result"
    )


class Device:
    def __init__(self, info: DeviceInfo) -> None:
        # The loader's order can differ between processes, so the address only tells twins apart.
        same = [
            (other.address != info.address, device)
            for other, device in _devices().items()
            if (other.platform, other.name) == (info.platform, info.name)
        ]
        if not same:
            raise LookupError(f"the device {info.name} is no longer there")
        self.info = info
        self._device = min(same, key=lambda pair: pair[0])[1]
        self._context = cl.Context([self._device])
        self._queue = cl.CommandQueue(self._context)
        self.alignment: int = max(self._device.mem_base_addr_align // 8, 128)
        self.largest_buffer: int = self._device.max_mem_alloc_size
        self.local_memory: int = self._device.local_mem_size
        self.extensions = frozenset(self._device.extensions.split())
        self.c_version = _version(self._device.opencl_c_version)

    def c_features(self) -> tuple[str, ...]:
        if _version(self.info.version) < 300:
            return ()
        return tuple(sorted(feature.name for feature in self._device.opencl_c_features))

    def run_once(self, program: cl.Program, name: str, data: Bytes, work_items: int) -> Bytes:
        """What a kernel with one buffer makes of `data`."""
        guard = self.alignment
        whole, inner = self.upload(np.pad(data, guard), guard)
        self.launch(self.kernel(program, name), [inner], (work_items,), None)
        return self.download(whole)[guard:-guard]

    def build(self, source: str, options: Sequence[str]) -> cl.Program:
        program = cl.Program(self._context, source)
        try:
            with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
                program.build(list(options))
        except cl.Error as error:
            query = cl.program_build_info.LOG
            log = program.get_build_info(self._device, query)  # type: ignore[no-untyped-call]
            raise BuildError(log.strip() or str(error)) from None
        return program

    def kernel_names(self, program: cl.Program) -> list[str]:
        return str(program.get_info(cl.program_info.KERNEL_NAMES)).split(";")

    def kernel(self, program: cl.Program, name: str) -> cl.Kernel:
        return cl.Kernel(program, name)

    def fits_group(self, kernel: cl.Kernel, group: Sequence[int]) -> bool:
        query = cl.kernel_work_group_info.WORK_GROUP_SIZE
        sides = zip(group, self._device.max_work_item_sizes, strict=False)
        most = cast(int, kernel.get_work_group_info(query, self._device))
        return math.prod(group) <= most and all(side <= longest for side, longest in sides)

    def own_local_memory(self, kernel: cl.Kernel) -> int:
        """Bytes of the kernel's `local` variables. Ask before any argument is set."""
        query = cl.kernel_work_group_info.LOCAL_MEM_SIZE
        return cast(int, kernel.get_work_group_info(query, self._device))

    def local_argument(self, size: int) -> cl.LocalMemory:
        return cl.LocalMemory(size)

    def upload(self, image: Bytes, guard: int) -> tuple[cl.Buffer, cl.Buffer]:
        """The whole allocation, and the part between its guard zones that a kernel is given."""
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        whole = cl.Buffer(self._context, flags, hostbuf=image)
        return whole, whole.get_sub_region(guard, image.size - 2 * guard)

    def download(self, whole: cl.Buffer) -> Bytes:
        image = np.empty(whole.size, np.uint8)
        cl.enqueue_copy(self._queue, image, whole)
        return image

    def launch(
        self,
        kernel: cl.Kernel,
        arguments: Sequence[Any],
        global_size: tuple[int, ...],
        local_size: tuple[int, ...] | None,
        offset: tuple[int, ...] | None = None,
    ) -> None:
        for index, argument in enumerate(arguments):
            kernel.set_arg(index, argument)
        cl.enqueue_nd_range_kernel(self._queue, kernel, global_size, local_size, offset).wait()
