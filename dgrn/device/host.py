"""Work that the calling process does itself: compiled loops, and a few threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


def run_loop(loop: Callable[..., None], count: int, *arrays: Any) -> None:
    """``loop(k, *arrays)`` for each k below the count. It is plain numba, and not a ``lanes`` kernel."""
    from dgrn.device import cpu

    cpu.launch(loop, count, list(arrays))


def in_order(function: Callable[..., Result], arguments: Iterable[tuple[Any, ...]], threads: int) -> Iterator[Result]:
    """Results in the order of their arguments, so that sums do not depend on the threads. Few are held at once."""
    if threads == 1:
        yield from (function(*each) for each in arguments)
        return
    with ThreadPoolExecutor(threads, "dgrn-host") as pool:
        running: deque[Future[Result]] = deque()
        for each in arguments:
            running.append(pool.submit(function, *each))
            if len(running) >= threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
