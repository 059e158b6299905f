"""The pool on a Dask cluster. Shared data travels once to each worker, and never in the task graph.

The pool places each task itself, on a worker that holds the shared data, and submits it again if that worker goes.
Whatever can block on a worker runs on the client's loop, so the calling thread is always free to notice and to say so.
"""

import asyncio
import queue
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from distributed import KilledWorker

from dgrn.device import get_device
from dgrn.errors import DgrnError, RunError
from dgrn.runtime.delivery import RESIDENTS, Delivery, Resident
from dgrn.runtime.pools import Task, shares
from dgrn.runtime.roster import POLL, Roster
from dgrn.runtime.waiting import NOTICE, Waiting

ATTEMPTS = 5  # at one task
RELEASE_SECONDS = 5  # for GPU workers to hand their memory back


class Outcome(NamedTuple):
    result: Any = None
    error: BaseException | None = None
    lost: bool = False  # the error is not the task's: the worker, the data or the result went on the way


def _run(function: Task, arguments: tuple[Any, ...], resident: Resident) -> tuple[Any, Exception | None]:
    try:
        return function(resident.payload, *arguments), None
    except (DgrnError, OSError, MemoryError) as error:  # for the user to read once, and not in every worker's log
        return None, error.with_traceback(None)


async def _release_gpu(token: str) -> None:
    """Run on a worker: CuPy's pool would keep the tiles' memory from the cluster's other users."""
    for _ in range(100):
        if token not in RESIDENTS:
            break
        await asyncio.sleep(0.005)
    get_device("gpu").xp.get_default_memory_pool().free_all_blocks()


def _failure(error: Exception) -> Outcome:
    return Outcome(error=error, lost=isinstance(error, CancelledError | KilledWorker | OSError))


async def _fetch(future: Any) -> Outcome:
    try:
        return Outcome(*await future)
    except Exception as error:
        return _failure(error)


async def _attempt(delivery: Delivery, run: Callable[..., Any], key: Any, worker: str) -> Outcome:
    """Cancelling this withdraws the task."""
    try:
        future = delivery.client.submit(run, await delivery.on(worker), key=key, workers=[worker])
    except Exception as error:
        return _failure(error)
    try:
        # A client's fetches share one coroutine. If that were cancelled, every later fetch of anyone's would fail.
        return await asyncio.shield(_fetch(future))
    finally:
        future.release()


class DaskPool:
    """Uses whichever workers the cluster has at each moment. It never closes the client."""

    def __init__(self, roster: Roster) -> None:
        self.roster, self.client = roster, roster.client
        self._delivery: Delivery | None = None
        self._running: dict[int, tuple[Future[Outcome], str]] = {}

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

    def _delivery_of(self, shared: Any) -> Delivery:
        if self._delivery is None or self._delivery.resident.payload is not shared:
            by_peers = self._delivery is None or self._delivery.by_peers
            self._forget()
            self._delivery = Delivery(self.client, shared, by_peers=by_peers)
        return self._delivery

    def _execute(
        self, name: str, function: Task, shared: Any, tasks: list[tuple[Any, ...]], homes: list[str]
    ) -> Iterator[tuple[int, Any]]:
        """Results as they come. A task goes to its home, if it has one that is still there, or else to a free slot."""
        delivery, stem = self._delivery_of(shared), f"{name}-{uuid.uuid4().hex}"
        waiting, running, quiet = deque(range(len(tasks))), self._running, Waiting()
        done: queue.SimpleQueue[tuple[int, Future[Outcome]]] = queue.SimpleQueue()
        attempts, load, slots = Counter[int](), Counter[str](), dict[str, int]()
        losses: dict[int, str] = {}  # the last cause, if Dask gave one

        def start(index: int, worker: str) -> None:
            attempts[index] += 1
            if attempts[index] > ATTEMPTS:
                raise RunError(
                    f"Workers were lost {ATTEMPTS} times on one task of {name}{losses.get(index, '')}; they may be "
                    "short of memory or time. The same command resumes the run."
                )
            run, key = partial(_run, function, tasks[index]), (stem, index, attempts[index])
            running[index] = self.roster.start(_attempt(delivery, run, key, worker)), worker
            running[index][0].add_done_callback(lambda attempt: done.put((index, attempt)))
            load[worker] += 1

        def take_back(index: int) -> None:
            attempt, worker = running.pop(index)
            load[worker] -= 1
            attempt.cancel()
            waiting.appendleft(index)

        while waiting or running:
            if slots != (slots := self.roster.slots()):
                for index in [index for index, (_, worker) in running.items() if worker not in slots]:
                    take_back(index)
                self.client.loop.add_callback(delivery.keep_only, slots)
            # A second task for each slot hides the round trip, but near the end it would only make a queue.
            depth = 2 if len(waiting) > 2 * sum(slots.values()) else 1
            while waiting:
                if not homes or (worker := homes[waiting[0]]) not in slots:
                    worker = min(slots, key=lambda each: load[each] / slots[each])
                    if load[worker] >= depth * slots[worker] and not homes:
                        break
                start(waiting.popleft(), worker)
            try:
                index, attempt = done.get(timeout=POLL)
            except queue.Empty:
                self._stalled(quiet, delivery)
                continue
            if index not in running or running[index][0] is not attempt:
                continue
            outcome = Outcome(lost=True) if attempt.cancelled() else attempt.result()
            if outcome.lost:
                losses[index] = f" ({outcome.error!r})" if outcome.error else ""
                self.roster.doubt(running[index][1])
                take_back(index)
            elif outcome.error is not None:
                raise outcome.error
            else:
                load[running.pop(index)[1]] -= 1
                yield index, outcome.result
                quiet = Waiting()

    def _stalled(self, quiet: Waiting, delivery: Delivery) -> None:
        """No result has come. Tasks may just be long; but a worker that cannot be reached would look the same."""
        if quiet.seconds > NOTICE:
            busy = {worker for _, worker in self._running.values()}
            self.roster.check_again(busy)
            if silent := [worker for worker in self.roster.silent if worker in busy]:
                quiet.say(f"a sign of life from {', '.join(silent[:3])}")
            elif workers := delivery.under_way:
                quiet.say(f"the inputs to reach {', '.join(workers[:3])}")

    def _forget(self) -> None:
        for attempt, _ in self._running.values():
            attempt.cancel()
        if self._delivery and self.client.status == "running":
            self.client.loop.add_callback(self._delivery.keep_only, ())
        self._delivery, self._running = None, {}

    def close(self) -> None:
        token = self._delivery.resident.token if self._delivery else None
        self._forget()
        if token and self.roster.device == "gpu" and self.client.status == "running":
            with suppress(OSError):
                self.roster.start(self._release_gpus(token)).result(RELEASE_SECONDS)

    async def _release_gpus(self, token: str) -> None:
        await self.client.run(_release_gpu, token, on_error="ignore")
