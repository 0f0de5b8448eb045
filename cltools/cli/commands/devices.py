"""list the OpenCL devices, after trying a kernel on each"""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from cltools.cli.arguments import add_format
from cltools.errors import UsageError

if TYPE_CHECKING:
    from cltools.device.devices import DeviceInfo


def configure(parser: ArgumentParser) -> None:
    add_format(parser)


def execute(given: Namespace) -> int:
    import msgspec

    from cltools.device.devices import list_devices, no_device_advice
    from cltools.report.json_report import VERSION
    from cltools.report.text import printable

    devices = list_devices()
    if given.format == "json":
        print(msgspec.json.encode({"version": VERSION, "devices": devices}).decode())
    else:
        for device in devices:
            print(printable(_described(device)))
    if all(device.problem for device in devices):
        raise UsageError(f"no usable OpenCL device: {no_device_advice()}")
    return 0


def _described(device: "DeviceInfo") -> str:
    half, double = ("yes" if supported else "no" for supported in (device.fp16, device.fp64))
    return (
        f"{device.name}: {f'not usable: {device.problem}' if device.problem else 'usable'}\n"
        f"  {device.kind}, {device.platform}, {device.version}\n"
        f"  half: {half}, double: {double}"
    )
