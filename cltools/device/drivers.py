"""The environment in which a worker sees every OpenCL driver, the `[cpu]` extra's included.

The extra's own `.icd` file names a path on the machine that built it, and the loader reads one
folder of such files. So workers get a folder of ours, with a right one beside the system's.
"""

import contextlib
import os
import platform
import shutil
import sys
from importlib import metadata
from pathlib import Path

_SYSTEM_VENDORS = "/etc/OpenCL/vendors"


def driver_environment(scratch: Path) -> dict[str, str]:
    """Variables to add to a worker's environment. They refer to files made in `scratch`."""
    # These two caches go by the source text, and NVIDIA's misses a change in a header.
    environment = {"PYOPENCL_NO_CACHE": "1", "CUDA_CACHE_DISABLE": "1"}
    if (library := _bundled_runtime()) is None:
        return environment
    if " " in os.path.realpath(library):
        library = _relocated(Path(library), scratch / "runtime")
    vendors = scratch / "vendors"
    vendors.mkdir()
    drivers = _configured_drivers()
    if library not in drivers:
        drivers.append(library)
    for index, driver in enumerate(drivers):
        (vendors / f"{index:03}.icd").write_text(f"{driver}\n")
    return environment | {"OCL_ICD_VENDORS": str(vendors)}


def _bundled_runtime() -> str | None:
    try:
        files = metadata.files("intel-opencl-rt") or []
    except metadata.PackageNotFoundError:
        return None
    return next((os.path.abspath(f.locate()) for f in files if f.name == "libintelocl.so"), None)


def _relocated(library: Path, folder: Path) -> str:
    """The runtime looks for its other files beside its real path, which it cuts at a space."""
    folder.mkdir()
    for neighbour in library.parent.iterdir():
        if neighbour != library:
            (folder / neighbour.name).symlink_to(neighbour)
    return str(shutil.copy(library, folder))


def _configured_drivers() -> list[str]:
    """The libraries that the loader would open if left alone, by the rules of ocl-icd."""
    default = os.environ.get("OPENCL_VENDOR_PATH") or _SYSTEM_VENDORS
    chosen = os.environ.get("OCL_ICD_VENDORS") or default
    if os.path.isdir(chosen) or chosen == default:
        files = sorted(Path(chosen).glob("*.icd"))
        if chosen == _SYSTEM_VENDORS and Path(sys.prefix, "conda-meta").is_dir():
            files += sorted(Path(sys.prefix).glob("etc/OpenCL/vendors/*.icd"))
    elif chosen.endswith(".icd"):
        files = [Path(default, chosen) if Path(default, chosen).is_file() else Path(chosen)]
    else:
        return [chosen]
    drivers = []
    for file in files:
        with contextlib.suppress(OSError):
            drivers.append(os.fsdecode(file.read_bytes()).strip())
    return list(dict.fromkeys(drivers))


def no_device_advice() -> str:
    """How to get a device on this machine."""
    if sys.platform == "linux" and platform.machine() == "x86_64":
        return "in a checkout of cltools, `pip install '.[cpu]'` adds a CPU device"
    packages = {
        "apt-get": "`apt-get install pocl-opencl-icd`",
        "dnf": "`dnf install pocl`",
        "pacman": "`pacman -S pocl`",
        "brew": "`brew install pocl`",
    }
    other = "PoCL (`pocl-opencl-icd` on Debian and Ubuntu)"
    command = next((line for tool, line in packages.items() if shutil.which(tool)), other)
    return f"the `[cpu]` extra has no wheel for this machine, but {command} adds a CPU device"
