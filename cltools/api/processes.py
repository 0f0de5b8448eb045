"""Settings for processes that cltools owns, and sharing work among them."""

import gc
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import TypeVar

from cltools.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

# The stages recurse on nested code. A long `else if` chain nests too.
_RECURSION_LIMIT = 12_000
_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000
# Starting a worker, and warming its memos, costs about as much as checking this many variants.
LEAST_CHUNK = 12
_CHUNKS_PER_WORKER = 2
_DIED = "internal error: a worker process died, as it does when memory runs out"


def tune_process() -> None:
    """Not for a library's caller: these settings hold for the whole interpreter."""
    sys.setrecursionlimit(_RECURSION_LIMIT)
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS, 20, 100)


def in_chunks(
    work: Callable[[Sequence[Item]], list[Result]],
    items: Sequence[Item],
    processes: int,
    least: int = LEAST_CHUNK,
    lost: Callable[[Item, str], Result] | None = None,
) -> Iterator[Result]:
    """The results in order. Neighbours stay together, since they share the most.

    `least` is how many items are worth a worker: the fewer, the more their costs differ.
    `lost` gives the result of an item that broke `work` or killed its worker, and is told why.
    """
    chunks = min(processes * _CHUNKS_PER_WORKER * LEAST_CHUNK // least, len(items) // least)
    if processes < 2 or chunks < 2:
        yield from _guarded(work, items, lost) if items else ()
        return
    from concurrent.futures import ProcessPoolExecutor
    from concurrent.futures.process import BrokenProcessPool

    def apart(parts: list[Sequence[Item]], workers: int) -> Iterator[Result]:
        """One death fails all that a pool has left, so each part then gets a pool of its own."""
        pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(work,))
        try:
            futures = []
            with suppress(BrokenProcessPool):
                for part in parts:
                    futures.append(pool.submit(_in_worker, part, lost))
            for part, future in zip_longest(parts, futures):
                if future and not isinstance(future.exception(), BrokenProcessPool):
                    yield from future.result()
                elif len(parts) > 1 or len(part) > 1:
                    for half in _halves(part):
                        yield from apart([half], 1)
                elif lost:
                    yield lost(part[0], _DIED)
                else:
                    raise UsageError(_DIED)
        finally:
            pool.shutdown(cancel_futures=True)

    size = -(-len(items) // chunks)
    parts = [items[start : start + size] for start in range(0, len(items), size)]
    yield from apart(parts, min(processes, chunks))


def _guarded(
    work: Callable[[Sequence[Item]], list[Result]],
    items: Sequence[Item],
    lost: Callable[[Item, str], Result] | None,
) -> list[Result]:
    try:
        return work(items)
    except Exception as error:
        if lost is None or isinstance(error, UsageError):
            raise
        if len(items) == 1:
            return [lost(items[0], failure_of(error))]
    return [result for half in _halves(items) for result in _guarded(work, half, lost)]


def failure_of(error: Exception) -> str:
    """Why a variant has no result, to follow "it was not checked"."""
    if isinstance(error, RecursionError):
        return "its code nests too deeply"
    return "memory ran out" if isinstance(error, MemoryError) else f"internal error: {error!r}"


def _halves(items: Sequence[Item]) -> list[Sequence[Item]]:
    middle = len(items) // 2
    return [half for half in (items[:middle], items[middle:]) if half]


def _in_worker(items: Sequence[Item], lost: Callable[[Item, str], Result] | None) -> list[Result]:
    from multiprocessing import current_process

    return _guarded(vars(current_process())["work"], items, lost)


def _start_worker(work: object) -> None:
    """A worker gets `work` once, so what `work` remembers serves all of that worker's chunks."""
    from multiprocessing import current_process

    vars(current_process())["work"] = work
    tune_process()
    # Ctrl-C ends a worker at once and in silence. The parent reports it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
