"""A probe is one more set of inputs, with the reference's answer to it.

Each costs a launch, so it is made only where the reference shows that it has something to find.
"""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from cltools.device.arrays.contents import Array, Inputs
from cltools.device.reference.function import OutputFunction

NEEDS_RANGE = "if the kernel is not meant for such inputs, give them a `range`"


class Probe(Struct, frozen=True, eq=False):
    inputs: Inputs
    expected: Array
    # Which elements of the output count.
    compared: Array
    # A finding prints this after "this is with".
    description: str
    advice: str = ""
    # Error that is allowed on top of the usual tolerance.
    slack: Array | float = 0


def probe_of(
    function: OutputFunction, inputs: Inputs, description: str, advice: str = ""
) -> Iterator[Probe]:
    """Nothing, if the reference refuses these inputs."""
    if (expected := function.answer(inputs)) is not None:
        kind = function.scalar
        limits = np.finfo(kind) if kind.kind == "f" else np.iinfo(kind)
        fits = (expected >= float(limits.min)) & (expected <= float(limits.max))
        yield Probe(inputs, expected, fits, description, advice)


def listed(names: list[str]) -> str:
    return " and ".join(f"`{name}`" for name in names)
