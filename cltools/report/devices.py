"""What `cltools devices` prints."""

from collections.abc import Iterable, Iterator

from cltools.device.messages import DeviceInfo


def device_lines(devices: Iterable[DeviceInfo]) -> Iterator[str]:
    for device in devices:
        half, double = ("yes" if supported else "no" for supported in (device.fp16, device.fp64))
        yield f"{device.name}: {f'not usable: {device.problem}' if device.problem else 'usable'}"
        yield f"  {device.kind}, {device.platform}, {device.version}"
        yield f"  half: {half}, double: {double}"
