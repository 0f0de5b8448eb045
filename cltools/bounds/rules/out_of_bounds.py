"""out-of-bounds: an access leaves its buffer, or its `local`, `private` or `constant` array.

Devices rarely notice: the kernel reads rubbish or corrupts a neighbour. The finding gives the
work-item and the loop counters that reach furthest, and how far that is.

    kernel void shift(global float *x) { x[get_global_id(0)] = x[get_global_id(0) + 1]; }

Fix: guard the access, or make the allocation larger.
"""

from cltools.bounds.machine import Access
from cltools.bounds.rules.sites import call_notes
from cltools.bounds.verdicts import Violated
from cltools.diagnostic import Diagnostic
from cltools.preprocess.origins import finding
from cltools.preprocess.tokens import Token

RULE = "out-of-bounds"


def out_of_bounds(access: Access, verdict: Violated, tokens: tuple[Token, ...]) -> Diagnostic:
    region = access.address.region
    assert region is not None
    sides = {"before the start": verdict.bytes_before, "past the end": verdict.bytes_past}
    reach = " and ".join(f"{n} byte{'s' * (n != 1)} {side}" for side, n in sides.items() if n)
    first = verdict.witness["byte_offset"]
    who = ", ".join(f"{name}={n}" for name, n in verdict.witness.items() if name != "byte_offset")
    notes = [f"at {who}" + ", if the data takes that branch" * verdict.needs_input]
    return finding(
        tokens[access.site[-1]],
        RULE,
        f"this {access.kind} goes {'at least ' * verdict.is_partial}{reach} of `{region.name}`",
        label=f"touches bytes {first} to {first + access.size - 1} of {region.size}",
        notes=(*notes, *call_notes(access, tokens)),
        help=f"guard the access, or give `{region.name}` more room",
        buffer=region.name,
        access=access.kind,
        bytes_before=verdict.bytes_before,
        bytes_past=verdict.bytes_past,
        witness=verdict.witness,
    )
