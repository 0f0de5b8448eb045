"""The main loop of a worker process. Its argument is the descriptor of its connection."""

import os
import resource
import signal
import sys
import threading
from multiprocessing.connection import Connection

from cltools.device import opencl
from cltools.device.job import Job
from cltools.device.messages import DescribeDevice, ListDevices, Refusal, TryDevice, UseDevice
from cltools.device.predefined import facts_of
from cltools.device.verdict import Judge
from cltools.errors import UsageError


def _end_with_parent(lifeline: int) -> None:
    """A parent that is killed outright cannot stop a kernel that hangs."""
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)


def _serve(channel: Connection) -> None:
    judge: Judge | None = None
    while True:
        match channel.recv():
            case ListDevices():
                channel.send(opencl.list_untested())
            case TryDevice(device):
                channel.send(opencl.find_problem(device))
            case DescribeDevice(device, names, options):
                try:
                    channel.send(facts_of(opencl.Device(device), names, options))
                except (LookupError, opencl.BuildError, opencl.DriverError) as error:
                    raise UsageError(f"cannot ask {device.name} for its macros: {error}") from None
            case UseDevice(device):
                try:
                    judge = Judge(opencl.Device(device), channel.send)
                except (LookupError, opencl.DriverError) as error:
                    raise UsageError(f"cannot use {device.name}: {error}") from None
            case Job() as job:
                assert judge is not None
                channel.send(judge.outcome(job))


def main() -> None:
    # Neither a crash nor a reference's import may leave a file in the user's project.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.dont_write_bytecode = True
    threading.Thread(target=_end_with_parent, args=[sys.stdin.fileno()], daemon=True).start()
    channel = Connection(int(sys.argv[1]))
    os.set_inheritable(channel.fileno(), False)
    try:
        _serve(channel)
    except UsageError as error:
        channel.send(Refusal(str(error)))
        threading.Event().wait()  # closing with a job unread would discard the refusal


if __name__ == "__main__":
    main()
