"""The user's cache folder. It holds plain data only, and losing it changes no result."""

import contextlib
import os
import tempfile
from pathlib import Path

import platformdirs


def folder() -> Path:
    return Path(os.environ.get("CLTOOLS_CACHE_DIR") or platformdirs.user_cache_dir("cltools"))


def load(name: str) -> bytes | None:
    try:
        return (folder() / name).read_bytes()
    except OSError:
        return None


def store(name: str, data: bytes) -> None:
    """Write whole or not at all, since other runs may be reading. A read-only folder is fine."""
    with contextlib.suppress(OSError):
        folder().mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder(), delete=False) as draft:
            draft.write(data)
        os.replace(draft.name, folder() / name)
