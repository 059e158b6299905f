"""The pool on a Dask cluster. Shared data travels once to each worker, and never in the task graph.

The pool places each task itself, on a worker that holds the shared data, and submits it again if that worker goes.
"""

import asyncio
import queue
import uuid
import weakref
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import Any

from distributed import Future, KilledWorker

from dgrn.device import get_device
from dgrn.errors import DgrnError, RunError
from dgrn.runtime.pools import Task, shares
from dgrn.runtime.roster import POLL, Roster

ATTEMPTS = 5  # at one task
_RESIDENTS: weakref.WeakValueDictionary[str, "Resident"] = weakref.WeakValueDictionary()


class Resident:
    """Shared data that is one object in a process, however often it arrives there, and is freed with its futures."""

    def __init__(self, token: str, payload: Any) -> None:
        self.token, self.payload = token, payload

    def __reduce__(self) -> tuple[Any, ...]:
        return _settle, (self.token, self.payload)


def _settle(token: str, payload: Any) -> Resident:
    return _RESIDENTS.setdefault(token, Resident(token, payload))


def _hold(device: str, resident: Resident) -> Resident:
    get_device(device)  # a GPU worker that joined late passes its self-test here, before its first work
    return resident


def _run(function: Task, arguments: tuple[Any, ...], resident: Resident) -> tuple[Any, Exception | None]:
    try:
        return function(resident.payload, *arguments), None
    except (DgrnError, OSError, MemoryError) as error:  # for the user to read once, and not in every worker's log
        return None, error.with_traceback(None)


async def _release_gpu(token: str) -> None:
    """Run on a worker: CuPy's pool would keep the tiles' memory from the cluster's other users."""
    for _ in range(100):
        if token not in _RESIDENTS:
            break
        await asyncio.sleep(0.005)
    get_device("gpu").xp.get_default_memory_pool().free_all_blocks()


async def _fetch(future: Future, index: int, done: queue.SimpleQueue[Any]) -> None:
    """On the client's loop. A result can be lost even after its task has finished, so no thread blocks on one."""
    try:
        result, error = await future
    except BaseException as failure:
        result, error = None, failure
    done.put((future, index, result, error))


class DaskPool:
    """Uses whichever workers the cluster has at each moment. It never closes the client."""

    def __init__(self, roster: Roster) -> None:
        self.roster, self.client = roster, roster.client
        self._resident: Resident | None = None
        self._scattered: Future | None = None
        self._held: dict[str, Future] = {}
        self._running: dict[int, tuple[Future, str]] = {}

    @property
    def slots(self) -> int:
        return sum(self.roster.slots().values())

    def map(self, name: str, function: Task, shared: Any, items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        return self._execute(name, function, shared, [(item,) for item in items], [])

    def spread(self, name: str, function: Task, shared: Any, count: int, *arguments: Any) -> list[Any]:
        slots = self.roster.slots()
        # Taking each worker's first slot first keeps memory even when there are fewer tiles than slots.
        used = sorted([(k, worker) for worker, n in slots.items() for k in range(n)])[:count]
        homes = sorted(worker for _, worker in used)
        tasks = [(share, *arguments) for share in shares(count, len(homes))]
        results = dict(self._execute(name, function, shared, tasks, homes))
        return [results[index] for index in range(len(tasks))]

    def _execute(
        self, name: str, function: Task, shared: Any, tasks: list[tuple[Any, ...]], homes: list[str]
    ) -> Iterator[tuple[int, Any]]:
        """Results as they come. A task goes to its home, if it has one that is still there, or else to a free slot."""
        if self._resident is None or self._resident.payload is not shared:
            self._forget()
            self._resident = _settle(uuid.uuid4().hex, shared)
        stem, waiting, running = f"{name}-{uuid.uuid4().hex}", deque(range(len(tasks))), self._running
        done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        attempts, load, slots = Counter[int](), Counter[str](), dict[str, int]()

        def take_back(index: int) -> None:
            future, worker = running.pop(index)
            load[worker] -= 1
            self._cancel([future])
            waiting.appendleft(index)

        while waiting or running:
            if slots != (slots := self.roster.slots()):
                for index in [index for index, (_, worker) in running.items() if worker not in slots]:
                    take_back(index)
                self._held = {worker: held for worker, held in self._held.items() if worker in slots}
            # A second task for each slot hides the round trip, but near the end it would only make a queue.
            depth = 2 if len(waiting) > 2 * sum(slots.values()) else 1
            while waiting:
                index = waiting[0]
                if not homes or (worker := homes[index]) not in slots:
                    worker = min(slots, key=lambda each: load[each] / slots[each])
                    if load[worker] >= depth * slots[worker] and not homes:
                        break
                attempts[index] += 1
                if attempts[index] > ATTEMPTS:
                    raise RunError(
                        f"Workers were lost {ATTEMPTS} times on one task of {name}; they may be short of memory or "
                        "time. The same command resumes the run."
                    )
                try:
                    run, key = partial(_run, function, tasks[index]), (stem, index, attempts[index])
                    future = self.client.submit(run, self._held_by(worker), key=key, workers=[worker])
                except (OSError, CancelledError):  # the worker went while the data was on its way
                    self.roster.expire()
                    break
                running[waiting.popleft()] = future, worker
                load[worker] += 1
                self.client.loop.add_callback(_fetch, future, index, done)
            try:
                future, index, result, error = done.get(timeout=POLL)
            except queue.Empty:
                continue
            if index not in running or running[index][0] is not future:
                continue
            if isinstance(error, CancelledError | asyncio.CancelledError | KilledWorker):
                take_back(index)
                self.roster.expire()
            elif error is not None:
                raise error
            else:
                load[running.pop(index)[1]] -= 1
                future.release()
                yield index, result

    def _held_by(self, worker: str) -> Future:
        """A key of the worker's own: Dask drops spare copies of shared data, and its tiles would go with them."""
        if worker not in self._held or self._held[worker].status not in ("pending", "finished"):
            if self._scattered is None or self._scattered.status != "finished":
                key = f"inputs-{uuid.uuid4().hex}"
                self._scattered = self.client.scatter({key: self._resident}, workers=[worker], timeout=POLL)[key]
            hold, key = partial(_hold, self.roster.device), f"hold-{uuid.uuid4().hex}"
            self._held[worker] = self.client.submit(hold, self._scattered, key=key, workers=[worker])
        return self._held[worker]

    def _cancel(self, futures: list[Future]) -> None:
        if futures and self.client.status == "running":
            with suppress(OSError):
                self.client.cancel(futures)

    def _forget(self) -> None:
        kept = [*self._held.values(), *([] if self._scattered is None else [self._scattered])]
        self._cancel([future for future, _ in self._running.values()] + kept)
        self._resident, self._scattered, self._held, self._running = None, None, {}, {}

    def close(self) -> None:
        token = self._resident.token if self._resident else None
        self._forget()
        if token and self.roster.device == "gpu" and self.client.status == "running":
            with suppress(OSError):
                self.client.run(_release_gpu, token, on_error="ignore")
