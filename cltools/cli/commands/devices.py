"""list the OpenCL devices, after trying a kernel on each, or save the profile of one"""

import json
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from cltools.cli.arguments import add_format
from cltools.errors import UsageError

if TYPE_CHECKING:
    from cltools.device.devices import DeviceInfo


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--save", metavar="FILE", help="write a device's profile, for --profile")
    parser.add_argument(
        "--device", metavar="NAME", help="the one to save: part of its name, platform or kind"
    )
    add_format(parser)


def execute(given: Namespace) -> int:
    import msgspec

    from cltools.device.devices import list_devices, no_device_advice
    from cltools.report.json_report import VERSION
    from cltools.report.text import printable

    if given.save is not None:
        from cltools.api.profiles import save_profile

        device, profile = save_profile(given.save, given.device)
        if given.format == "json":
            saved = {"version": VERSION, "devices": [device], "saved": given.save}
            print(json.dumps(saved, default=msgspec.to_builtins))
        else:
            print(printable(f"Wrote {given.save}: {profile.name}, {', '.join(profile.standards)}."))
        return 0
    if given.device is not None:
        raise UsageError("--device chooses the device for --save FILE")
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
