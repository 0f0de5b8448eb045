"""Settings for processes that cltools owns, and sharing work among them."""

import gc
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# The stages recurse on nested code. A long `else if` chain nests too.
_RECURSION_LIMIT = 12_000
_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000
# Starting a worker, and warming its memos, costs about as much as checking this many variants.
LEAST_CHUNK = 12
_CHUNKS_PER_WORKER = 2


def tune_process() -> None:
    """Not for a library's caller: these settings hold for the whole interpreter."""
    sys.setrecursionlimit(_RECURSION_LIMIT)
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS, 20, 100)


def in_chunks(
    work: Callable[[Sequence[Item]], list[Result]],
    items: Sequence[Item],
    processes: int,
    least: int = LEAST_CHUNK,
) -> Iterator[Result]:
    """The results in order. Neighbours stay together, since they share the most.

    `least` is how many items are worth a worker: the fewer, the more their costs differ.
    """
    chunks = min(processes * _CHUNKS_PER_WORKER * LEAST_CHUNK // least, len(items) // least)
    if processes < 2 or chunks < 2:
        yield from work(items) if items else ()
        return
    from concurrent.futures import ProcessPoolExecutor

    size = -(-len(items) // chunks)
    parts = [items[start : start + size] for start in range(0, len(items), size)]
    with ProcessPoolExecutor(min(processes, chunks), initializer=_start_worker) as pool:
        for results in pool.map(work, parts):
            yield from results


def _start_worker() -> None:
    tune_process()
    # Ctrl-C ends a worker at once and in silence. The parent reports it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
