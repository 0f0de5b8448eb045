"""One build of one kernel file, with its launches: what every kind of input becomes."""

from msgspec import Struct


class Launch(Struct, frozen=True, kw_only=True):
    """A kernel that must exist and, if it has a `global_size`, how the host enqueues it."""

    kernel: str
    global_size: tuple[int, ...] | None = None
    local_size: tuple[int, ...] | None = None


class Variant(Struct, frozen=True, kw_only=True):
    """Paths can be opened from the working folder. `id` is unique among those loaded together."""

    id: str
    file: str
    prepend: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    options: str = ""
    launches: tuple[Launch, ...] = ()
    # The matrix row as text, axis by axis, to say which values trigger a finding.
    axes: dict[str, str] = {}
    # The spec or variants file that it was read from, if any.
    origin: str | None = None
