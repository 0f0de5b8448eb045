"""A worker process, as its parent sees it.

It is a fresh interpreter, not a fork or a `multiprocessing` child: a driver does not survive a
fork, and the caller's `__main__` must not be imported again.
"""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any

from cltools.device.drivers import driver_environment

_LAST_WORDS = 2000


class WorkerDied(Exception):
    """The message says how, and `output` is the end of its standard error."""

    def __init__(self, how: str, output: str) -> None:
        super().__init__(how)
        self.output = output


class Worker:
    def __init__(self) -> None:
        # The parent owns the worker's temporary files, since the worker is ended by a kill.
        self._scratch = tempfile.TemporaryDirectory(prefix="cltools-", ignore_cleanup_errors=True)
        scratch = Path(self._scratch.name)
        self._log = scratch / "stderr"
        environment = {
            **os.environ,
            **driver_environment(scratch),
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            "TMPDIR": str(scratch),
        }
        self.channel, far_end = Pipe()
        with far_end, self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "cltools.device.worker", str(far_end.fileno())],
                env=environment,
                pass_fds=[far_end.fileno()],
                stdin=subprocess.PIPE,  # never written: it closes when this process ends
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,  # Ctrl-C is for the parent to handle
            )

    def send(self, message: object) -> None:
        """A dead worker is reported by the next `receive`."""
        with contextlib.suppress(OSError):
            self.channel.send(message)

    def receive(self) -> Any:
        try:
            return self.channel.recv()
        except (EOFError, OSError):
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
            output = self._log.read_bytes()[-_LAST_WORDS:].decode(errors="replace").strip()
            raise WorkerDied(_how_it_ended(self._process.returncode), output) from None

    def ask(self, message: object, timeout: float) -> Any:
        self.send(message)
        if not self.channel.poll(timeout):
            raise WorkerDied(f"no answer in {timeout:g} s", "")
        return self.receive()

    def close(self) -> None:
        """End the worker, and any compiler or linker that its driver has started."""
        if self.channel.closed:
            return
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        self.channel.close()
        self._scratch.cleanup()


def _how_it_ended(status: int | None) -> str:
    if status is None:
        return "it closed its connection"
    if status < 0:
        return f"signal {-status} ({signal.strsignal(-status)})"
    return f"exit status {status}"
