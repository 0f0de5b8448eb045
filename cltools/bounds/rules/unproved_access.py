"""unproved-access: an access that was neither proved nor shown to leave its buffer.

It may be fine. The finding says what the proof could not see through.

    dst[i] = table[picks[i]];

Fix: clamp the index or test it against the size, or state the contents that it is loaded from.
"""

from cltools.bounds.machine import Access, Unsupported
from cltools.bounds.rules.sites import call_notes
from cltools.bounds.verdicts import Unproved
from cltools.diagnostic import Diagnostic
from cltools.preprocess.origins import finding
from cltools.preprocess.tokens import Token

RULE = "unproved-access"


def unproved_access(access: Access, verdict: Unproved, tokens: tuple[Token, ...]) -> Diagnostic:
    region = access.address.region
    subject = f"this {access.kind}" + (f" of `{region.name}`" if region else "")
    advice = "clamp the index or test it against the size" if region and not access.doubt else ""
    if verdict.needs_input:
        advice = f"give that buffer `values` or a `range`, or {advice}"
    return finding(
        tokens[access.site[-1]],
        RULE,
        f"{subject} is not proved to be in bounds",
        severity="warning",
        label=verdict.reason,
        notes=tuple(call_notes(access, tokens)),
        help=advice,
        buffer=region.name if region else None,
        access=access.kind,
    )


def unfollowed_kernel(kernel: str, obstacle: Unsupported, tokens: tuple[Token, ...]) -> Diagnostic:
    message = f"no access of {kernel} is proved to be in bounds"
    return finding(tokens[obstacle.index], RULE, message, severity="warning", label=str(obstacle))
