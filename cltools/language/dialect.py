"""The language that one variant is written in."""

from msgspec import Struct


class Dialect(Struct, frozen=True):
    # 120 for OpenCL C 1.2.
    standard: int = 120
    # The extensions and optional features of the device, named as their macros are.
    features: frozenset[str] = frozenset()
    # Options other than `-D`, `-U`, `-I` and `-cl-std`.
    flags: tuple[str, ...] = ()
