"""Share jobs out among worker processes, and turn a worker's death or silence into an outcome."""

import time
from collections import deque
from collections.abc import Generator, Sequence
from multiprocessing.connection import wait

from cltools.cores import usable_cores
from cltools.device.findings import finding
from cltools.device.job import Job, Outcome
from cltools.device.messages import DeviceInfo, Refusal, Stage, UseDevice
from cltools.device.process import Worker, WorkerDied
from cltools.device.program import Recipe, recipe_of
from cltools.errors import UsageError

_MOST_WORKERS = 8
# Jobs that share a program go to one worker, up to this many at a time.
_BATCH = 16
# `timeout` is for the user's kernels and references. Drivers and our own work get at least this.
_PATIENCE = 60.0


def run_jobs(
    jobs: Sequence[Job], device: DeviceInfo, timeout: float
) -> Generator[Outcome, None, None]:
    """Yield one outcome for each job, as it finishes. No process outlives the generator."""
    batches = _batches(jobs)
    workers = min(len(batches), usable_cores(), _MOST_WORKERS)
    lanes = [_Lane(batches, device, timeout) for _ in range(workers)]
    try:
        for lane in lanes:
            lane.advance()
        while busy := [lane for lane in lanes if lane.jobs]:
            soonest = min(lane.deadline for lane in busy) - time.monotonic()
            wait([lane.worker.channel for lane in busy], min(max(soonest, 0), _PATIENCE))
            for lane in busy:
                if outcome := lane.poll():
                    lane.advance()
                    yield outcome
    finally:
        for lane in lanes:
            lane.worker.close()


def _batches(jobs: Sequence[Job]) -> deque[list[Job]]:
    by_program: dict[Recipe, list[Job]] = {}
    for job in jobs:
        by_program.setdefault(recipe_of(job.variant), []).append(job)
    return deque(
        alike[start : start + _BATCH]
        for alike in by_program.values()
        for start in range(0, len(alike), _BATCH)
    )


class _Lane:
    """One worker at a time, and the jobs that it has taken. The first of `jobs` is in flight."""

    def __init__(self, batches: deque[list[Job]], device: DeviceInfo, timeout: float) -> None:
        self._batches, self._device, self._timeout = batches, device, timeout
        self.jobs: deque[Job] = deque()
        self._start_worker()
        self._enter(Stage("build"))

    def advance(self) -> None:
        """Send the next job, if there is one."""
        if not self.jobs and self._batches:
            self.jobs.extend(self._batches.popleft())
        if self.jobs:
            if self.worker.channel.closed:
                self._start_worker()
            self.worker.send(self.jobs[0])
            self._enter(Stage("build"))

    def poll(self) -> Outcome | None:
        """The outcome of the job in flight, if it has one by now."""
        if not self.worker.channel.poll():
            return self._overdue() if time.monotonic() >= self.deadline else None
        try:
            message = self.worker.receive()
        except WorkerDied as death:
            return self._crashed(death)
        if isinstance(message, Refusal):
            raise UsageError(message.message)
        if isinstance(message, Stage):
            self._enter(message)
            return None
        outcome: Outcome = message
        self.jobs.popleft()
        self._is_fresh = False
        # Such a kernel may have damaged the worker's heap, or the driver's context.
        if any(found.rule in ("stray-write", "crash") for found in outcome.diagnostics):
            self.worker.close()
        return outcome

    def _start_worker(self) -> None:
        self.worker = Worker()
        self.worker.send(UseDevice(self._device))
        self._is_fresh = True

    def _enter(self, stage: Stage) -> None:
        self._stage = stage
        is_users = stage.activity in ("launch", "reference")
        self._allowed = self._timeout if is_users else max(self._timeout, _PATIENCE)
        self.deadline = time.monotonic() + self._allowed

    def _overdue(self) -> Outcome:
        advice = "look for a loop that never ends, or allow more with --timeout"
        return self._give_up("timeout", f"did not finish in {self._allowed:g} s", (), advice)

    def _crashed(self, death: WorkerDied) -> Outcome | None:
        if not self._is_fresh:
            # An earlier kernel may have done the damage, so only a new worker's death counts.
            self.worker.close()
            self.advance()
            return None
        notes = (f"its process ended with {death}", *filter(None, [death.output]))
        return self._give_up("crash", "crashed", notes, "")

    def _give_up(self, rule: str, happened: str, notes: tuple[str, ...], advice: str) -> Outcome:
        self.worker.close()
        variant, kernel = self.jobs.popleft().variant, self._stage.kernel
        subject = {
            "build": "the build",
            "reference": f"the reference of `{kernel}`",
            "launch": f"`{kernel}`",
            "compare": f"the comparison for `{kernel}`",
        }[self._stage.activity]
        found = finding(rule, f"{subject} {happened}", variant, kernel, notes=notes, help=advice)
        return Outcome(variant.id, "failed", (found,))
