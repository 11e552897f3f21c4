"""Runs functions that release the GIL in a thread pool."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

from oddsift.progress import Progress

CPU_COUNT = os.cpu_count() or 1


def map_in_threads[Task, Output](
    function: Callable[[Task], Output], tasks: Sequence[Task], progress: Progress, stage: str
) -> Iterator[Output]:
    """Yield `function(task)` in order. Few tasks are queued ahead, which bounds memory and cancellation latency."""
    progress(stage, 0.0)
    if len(tasks) == 1:
        yield function(tasks[0])
        return
    pool = ThreadPoolExecutor(CPU_COUNT)
    with limit_blas_threads():
        running: deque[Future[Output]] = deque(pool.submit(function, task) for task in tasks[: 2 * CPU_COUNT])
        try:
            for index in range(len(tasks)):
                output = running.popleft().result()
                progress(stage, (index + 1) / len(tasks))
                if index + 2 * CPU_COUNT < len(tasks):
                    running.append(pool.submit(function, tasks[index + 2 * CPU_COUNT]))
                yield output
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread. More would oversubscribe the CPUs and slow small matrix operations severely."""
    with _get_blas_controller().limit(limits=1, user_api="blas"):
        yield


@cache
def _get_blas_controller() -> ThreadpoolController:
    import numpy  # noqa: F401 - the controller sees only the BLAS libraries that are already loaded

    return ThreadpoolController()


def create_chunk_slices(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `count` rows."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
