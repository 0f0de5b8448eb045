"""list the OpenCL devices, after trying a kernel on each"""

from argparse import ArgumentParser, Namespace

from cltools.cli.arguments import add_format
from cltools.errors import UsageError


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
    for device in devices if given.format == "text" else ():
        types = ", ".join(
            f"{'' if has else 'no '}{name}"
            for name, has in (("fp16", device.fp16), ("fp64", device.fp64))
        )
        state = f"not usable: {device.problem}" if device.problem else "usable"
        print(
            printable(
                f"{device.name}\n  {device.kind}, {device.platform}, {device.version}\n  {types}; {state}"
            )
        )
    if all(device.problem for device in devices):
        raise UsageError(f"no usable OpenCL device: {no_device_advice()}")
    return 0
