"""A launch and those that it comes after, ready to run on the device from fresh memory."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from cltools.device.findings import Failed, Skipped, finding
from cltools.device.memory import Allocation, Bytes
from cltools.device.messages import Stage
from cltools.device.opencl import Device, DriverError
from cltools.errors import UsageError
from cltools.spec.call import Call, Memory, Number, Parameter
from cltools.spec.dtypes import SCALARS, scalar_size
from cltools.spec.tensor import Tensor
from cltools.spec.variant import Variant

# The host keeps several images of each buffer, and float64 copies of its elements.
LARGEST_BUFFER = 1 << 28


class Chain:
    """`allocations` and `parameter_names` go by tensor, or by parameter for a plain buffer."""

    def __init__(
        self,
        variant: Variant,
        calls: list[Call],
        device: Device,
        program: Any,
        announce: Callable[[Stage], None],
    ) -> None:
        self.variant, self.calls, self.kernel = variant, calls, calls[-1].launch.kernel
        self._device, self._announce = device, announce
        self._kernels = [self._prepare(call, program) for call in calls]
        self.allocations: dict[str, Allocation] = {}
        self.parameter_names: dict[str, str] = {}
        for call in calls:
            for parameter, memory in _buffers(call):
                self._allocate(parameter, memory)

    def run(self, images: Mapping[str, Bytes]) -> dict[str, Bytes]:
        """What each image has become once every kernel has run."""
        device, kernel_name = self._device, self.kernel
        try:
            buffers = {
                name: device.upload(image, self.allocations[name].guard)
                for name, image in images.items()
            }
            for call, kernel in zip(self.calls, self._kernels, strict=True):
                launch, kernel_name = call.launch, call.launch.kernel
                assert launch.global_size is not None
                pairs = zip(call.parameters, call.arguments, strict=True)
                arguments = [self._argument(*pair, buffers) for pair in pairs]
                self._announce(Stage("launch", kernel_name))
                device.launch(
                    kernel, arguments, launch.global_size, launch.local_size, launch.offset
                )
            results = {name: device.download(whole) for name, (whole, _) in buffers.items()}
        except DriverError as error:
            refused = "INVALID_" in str(error) and "INVALID_COMMAND_QUEUE" not in str(error)
            rule, verb = ("bad-launch", "refused") if refused else ("crash", "failed in")
            message = f"the driver {verb} the launch of `{kernel_name}`"
            raise Failed(
                finding(rule, message, self.variant, kernel_name, label=str(error))
            ) from None
        self._announce(Stage("compare", self.kernel))
        return results

    def _prepare(self, call: Call, program: Any) -> Any:
        device, launch = self._device, call.launch
        kernel = device.kernel(program, launch.kernel)
        if kernel.num_args != len(call.parameters):
            message = f"`{launch.kernel}` has other parameters on the device than in the check"
            label = f"{kernel.num_args} on the device, {len(call.parameters)} in the check"
            raise Failed(finding("bad-launch", message, self.variant, launch.kernel, label=label))
        if launch.local_size and not device.fits_group(kernel, launch.local_size):
            raise Skipped(f"the work-group of `{launch.kernel}` is too large for the device")
        local = device.own_local_memory(kernel) + sum(m.size for _, m in _buffers(call, "local"))
        if local > device.local_memory:
            raise Skipped(f"`{launch.kernel}` needs more local memory than the device has")
        return kernel

    def _allocate(self, parameter: Parameter, memory: Memory) -> None:
        name = memory.tensor or parameter.name
        if memory.size > min(LARGEST_BUFFER, self._device.largest_buffer // 2):
            raise Skipped(f"`{name}` is too large to run")
        if memory.tensor is not None:
            tensor = self.variant.tensors[name]
        else:
            scalar = memory.scalar or "uchar"
            shape = (memory.size // scalar_size(scalar),)
            tensor = Tensor(scalar, shape, values=memory.values, range=memory.range)
        self.parameter_names[name] = parameter.name
        if name not in self.allocations:
            seed = str(self.variant.axes)
            self.allocations[name] = Allocation(name, tensor, self._device.alignment, seed)
        elif self.allocations[name].tensor.size != tensor.size:
            problem = f"chained launches share `{name}`, but give it different sizes"
            raise UsageError(f"{self.variant.origin}: in variant {self.variant.id}: {problem}")

    def _argument(
        self, parameter: Parameter, argument: Memory | Number, buffers: Mapping[str, Any]
    ) -> Any:
        if isinstance(argument, Number):
            assert parameter.scalar is not None
            lanes = (*argument.lanes, 0) if len(argument.lanes) == 3 else argument.lanes
            return np.array(lanes, SCALARS[parameter.scalar][0]).tobytes()
        if parameter.kind == "local":
            return self._device.local_argument(argument.size)
        return buffers[argument.tensor or parameter.name][1]


def _buffers(call: Call, kind: str = "buffer") -> Iterator[tuple[Parameter, Memory]]:
    for parameter, argument in zip(call.parameters, call.arguments, strict=True):
        if parameter.kind == kind and isinstance(argument, Memory):
            yield parameter, argument
