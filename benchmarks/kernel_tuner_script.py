"""What an author would write to validate a list of variants with Kernel Tuner.

Variants differ in their arguments and answers, so each is a call of its own. One iteration is the
least that Kernel Tuner runs. It raises if an answer is wrong.
"""

import inspect
import json
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl
from kernel_tuner import tune_kernel


def by_value(lanes: np.ndarray) -> Any:
    """Kernel Tuner takes an array for a buffer, so a vector goes as one record."""
    return lanes[0] if lanes.size == 1 else lanes.view([("", lanes.dtype)] * lanes.size)[0]


def validate(job: dict[str, Any], platform: int) -> None:
    random = np.random.default_rng(0)
    arguments = {
        each["name"]: random.uniform(*each["range"] or (-1, 1), each["shape"]).astype(each["dtype"])
        if "shape" in each
        else by_value(np.array(each["value"], each["dtype"]))
        for each in job["arguments"]
    }
    module, _, function = job["reference"].rpartition(":")
    sys.path.insert(0, str(Path(module).parent))
    reference = getattr(import_module(Path(module).stem), function)
    known = job["names"] | {
        name: value.astype(float) if value.ndim else value.item()
        for name, value in arguments.items()
    }
    wanted = reference(
        **{name: known.get(name) for name in inspect.signature(reference).parameters}
    )
    is_half = any(value.dtype == np.float16 for value in arguments.values())
    results, _ = tune_kernel(
        job["kernel"],
        Path(job["file"]).read_text(),
        tuple(job["global"]),
        list(arguments.values()),
        {f"block_size_{axis}": [size] for axis, size in zip("xyz", job["local"], strict=False)},
        answer=[
            wanted[name].astype(value.dtype) if name in wanted else None
            for name, value in arguments.items()
        ],
        atol=0.5 if is_half else 1e-3,
        compiler_options=[*job["options"], f"-I{Path(job['file']).parent}"],
        lang="OpenCL",
        platform=platform,
        iterations=1,
        quiet=True,
    )
    assert isinstance(results[0]["time"], float), results


if __name__ == "__main__":
    plan = json.loads(Path(sys.argv[1]).read_text())
    names = [each.get_devices()[0].name.strip() for each in pyopencl.get_platforms()]
    for job in plan["jobs"]:
        validate(job, names.index(plan["device"]))
