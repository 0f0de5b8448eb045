"""Put a new file among the user's own."""

import os

from cltools.errors import UsageError


def create(path: str, text: str) -> bool:
    """False if the name is taken, be it by a dangling link or by a file made a moment ago."""
    data = text.encode()
    try:
        file = open(path, "xb", buffering=0)  # noqa: SIM115
    except FileExistsError:
        return False
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    try:
        with file:
            while data:
                data = data[file.write(data) :]
    except OSError as error:
        os.remove(path)
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    return True
