"""Work that the calling process does itself: compiled loops, and a few threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar

Result = TypeVar("Result")
MOST_HELPERS = 4096  # never reached, so that a helper may wait for helpers of its own


def run_loop(loop: Callable[..., None], count: int, *arrays: Any) -> None:
    """``loop(k, *arrays)`` for each k below the count. It is plain numba, and not a ``lanes`` kernel."""
    from dgrn.device import cpu

    cpu.launch(loop, count, list(arrays))


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """Threads start when all are busy, and are kept: a new one costs a millisecond. A forked process needs its own."""
    return ThreadPoolExecutor(MOST_HELPERS, "dgrn-host")


def in_order(function: Callable[..., Result], arguments: Iterable[tuple[Any, ...]], threads: int) -> Iterator[Result]:
    """Results in the order of their arguments, so that sums do not depend on the threads. Few are held at once."""
    if threads == 1:
        yield from (function(*each) for each in arguments)
        return
    running: deque[Future[Result]] = deque()
    try:
        for each in arguments:
            running.append(_helpers(os.getpid()).submit(function, *each))
            if len(running) >= threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        wait(running)
