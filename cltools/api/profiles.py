"""Save what a real device's compiler defines, so that `check` can stand in for it elsewhere."""

import os
from contextlib import suppress

import msgspec

from cltools.api.writing import create, overwrite
from cltools.device.devices import DeviceInfo, macros_by_standard, pick_device
from cltools.errors import UsageError
from cltools.language.profile import UNNAMED_FEATURES, Profile, default_profile
from cltools.spec.inputs.profiles import read_profile


def save_profile(path: str, device_name: str | None = None) -> tuple[DeviceInfo, Profile]:
    """An earlier profile at `path` is replaced. Anything else there is refused."""
    _refuse_other_files(path)
    device = pick_device(device_name)
    profile = profile_of(device)
    text = msgspec.json.format(msgspec.json.encode(profile)).decode() + "\n"
    if not create(path, text):
        _refuse_other_files(path)  # again, since asking the device took a while
        overwrite(path, text)
    return device, profile


def profile_of(device: DeviceInfo) -> Profile:
    """A macro whose body is not an integer is recorded as 1, which keeps `#ifdef` right."""
    # A compiler may define names that its device does not list.
    known = UNNAMED_FEATURES.union(*default_profile().standards.values())
    standards = {
        standard: {name: 1 if value is None else value for name, value in macros.items()}
        for standard, macros in macros_by_standard(device, known).items()
    }
    if not standards:
        raise UsageError(f"{device.name} builds under no -cl-std, so it has no profile")
    return Profile(name=f"{device.name} ({device.platform})", standards=standards)


def _refuse_other_files(path: str) -> None:
    with suppress(UsageError):
        if not os.path.lexists(path) or (os.path.isfile(path) and read_profile(path).standards):
            return
    raise UsageError(f"{path} exists and is not a profile, so it was left as it is")
