"""What goes to a device worker, and what comes back."""

from typing import Literal

from msgspec import Struct

from cltools.diagnostic import Diagnostic
from cltools.spec.call import Call
from cltools.spec.variant import Variant


class Job(Struct, frozen=True):
    """A variant, with a call for each of its launches that could be bound."""

    variant: Variant
    calls: tuple[Call, ...]


class Outcome(Struct, frozen=True):
    """A variant that failed has diagnostics, and one that was skipped has a reason."""

    id: str
    status: Literal["passed", "failed", "skipped"]
    diagnostics: tuple[Diagnostic, ...] = ()
    reason: str = ""
