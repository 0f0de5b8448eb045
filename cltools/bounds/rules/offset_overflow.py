"""offset-overflow: an address wraps in a narrow type and lands on other bytes than intended.

The access often stays inside its buffer, so only the result is wrong, and only for large shapes.
A wrap counts as a mistake if, without it, the access would be in bounds for every work-item.

    uchar3 rows = (uchar3)(0, 1, 2) * (uchar3)stride_y;

Fix: compute the offset in a wider type. If the wrap is meant, write it as a mask: `x & 0xff`.
"""

from cltools.bounds.reporter import Reporter
from cltools.bounds.verdicts import Violated
from cltools.diagnostic import Diagnostic

RULE = "offset-overflow"


def offset_overflow(reporter: Reporter, verdict: Violated) -> Diagnostic:
    access, real = verdict.access, reporter.offset(verdict)
    gap = reporter.judge.value(verdict.limit.position, verdict.peak.point)
    assert access.region is not None
    is_known = real is not None and gap is not None
    return reporter.finding(
        verdict,
        RULE,
        f"the offset of this {access.kind} of `{access.region.name}` wraps in a narrow type",
        label=f"lands on byte {real}, not on byte {(real or 0) - (gap or 0)}" * is_known,
        help="compute the offset in a wider type, or mask it with `&` if it is meant to wrap",
    )
