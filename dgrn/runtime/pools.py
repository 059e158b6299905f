"""Runs tasks, on threads or on a Dask cluster. A task is ``function(shared, *arguments)``."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice, pairwise
from typing import Any, Protocol

Task = Callable[..., Any]


class Pool(Protocol):
    @property
    def slots(self) -> int:
        """How many tasks run at once."""

    def map(self, name: str, function: Task, shared: Any, items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """(index, function(shared, item)) for each item, as they finish."""

    def spread(self, name: str, function: Task, shared: Any, count: int, *arguments: Any) -> list[Any]:
        """function(shared, share, *arguments) for consecutive shares of range(count), in order.

        A share goes to the same process each time, where ``shared`` is the same object and may keep what it built.
        """

    def close(self) -> None:
        """Drop unfinished tasks, and all that the workers hold."""


def shares(count: int, slots: int) -> list[range]:
    """One even share of range(count) for each slot; some are empty if there are too few."""
    return [range(*ends) for ends in pairwise(-(-count * k // slots) for k in range(slots + 1))]


class ThreadPool:
    """Threads of this process. Kernels and BLAS release the GIL, so these scale as processes would."""

    def __init__(self, threads: int) -> None:
        self.slots = threads
        self._executor = ThreadPoolExecutor(threads, "dgrn")

    def map(self, name: str, function: Task, shared: Any, items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        waiting, running = enumerate(items), dict[Future[Any], int]()
        while True:
            for index, item in islice(waiting, 2 * self.slots - len(running)):
                running[self._executor.submit(function, shared, item)] = index
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()

    def spread(self, name: str, function: Task, shared: Any, count: int, *arguments: Any) -> list[Any]:
        parts = filter(None, shares(count, self.slots))
        return list(self._executor.map(lambda share: function(shared, share, *arguments), parts))

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)
