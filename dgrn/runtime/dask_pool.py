"""The pool on a Dask cluster. Shared data travels once to each worker, and never in the task graph."""

import queue
import time
import uuid
import weakref
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from distributed import Client, Future, KilledWorker

from dgrn.device import get_device
from dgrn.errors import RunError
from dgrn.runtime.pools import Task, shares
from dgrn.runtime.progress import duration, log

ATTEMPTS = 5  # at one stage, after every worker that held its shared data was lost
_RESIDENTS: weakref.WeakValueDictionary[str, "Resident"] = weakref.WeakValueDictionary()


class Resident:
    """Shared data that is one object in a process, however often it arrives there, and is freed with its futures."""

    def __init__(self, token: str, payload: Any) -> None:
        self.token, self.payload = token, payload

    def __reduce__(self) -> tuple[Any, ...]:
        return _settle, (self.token, self.payload)


def _settle(token: str, payload: Any) -> Resident:
    return _RESIDENTS.setdefault(token, Resident(token, payload))


def _hold(resident: Resident) -> Resident:
    return resident


def _run(device: str, function: Task, resident: Resident, *arguments: Any) -> Any:
    get_device(device)  # a GPU worker that joined late passes its self-test here, before its first work
    return function(resident.payload, *arguments)


class DaskPool:
    """Uses whichever workers the cluster has at each moment. It never closes the client."""

    def __init__(self, client: Client, device: str, patience: float) -> None:
        """``patience`` is how many seconds the cluster may be without workers."""
        self.client, self.device, self.patience = client, device, patience
        self._resident: Resident | None = None
        self._scattered: Future | None = None
        self._held: dict[str, Future] = {}
        self._running: dict[Future, int] = {}

    @property
    def slots(self) -> int:
        return sum(self.threads().values())

    def threads(self) -> dict[str, int]:
        """Each worker's threads, once there is a worker."""
        start = time.monotonic()
        while not (threads := self.client.nthreads()):
            waited = time.monotonic() - start
            if waited > self.patience:
                raise RunError(f"The cluster has had no worker for {duration(waited)}. The same command resumes.")
            log.info("Waiting for workers: %s so far.", duration(waited), extra={"transient": True})
            time.sleep(0.2)
        return dict(sorted(threads.items()))

    def _share(self, shared: Any) -> Future:
        if self._resident is None or self._resident.payload is not shared:
            self._resident, self._scattered = _settle(uuid.uuid4().hex, shared), None
        if self._scattered is None or self._scattered.status != "finished":
            self.threads()
            key = f"inputs-{uuid.uuid4().hex}"
            self._scattered, self._held = self.client.scatter({key: self._resident})[key], {}
        return self._scattered

    def _finished(self) -> Iterator[tuple[int, Any]]:
        """The running tasks' results as they come, less those whose shared data was lost."""
        done: queue.SimpleQueue[Future] = queue.SimpleQueue()
        for future in list(self._running):
            future.add_done_callback(done.put)
        while self._running:
            try:
                future = done.get(timeout=2)
            except queue.Empty:
                self.threads()
                continue
            index = self._running.pop(future)
            try:
                result = future.result()
            except KilledWorker as error:
                raise RunError(f"Workers keep dying on {future.key[0]}; they may be out of memory.") from error
            except BaseException:
                if not future.cancelled():
                    raise
            else:
                yield index, result
            finally:
                future.release()

    def map(self, name: str, function: Task, shared: Any, items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        left, run = dict(enumerate(items)), partial(_run, self.device, function)
        attempts = self._attempts(name, shared)
        while left:
            inputs, stem = next(attempts)
            futures = self.client.map(run, [inputs] * len(left), list(left.values()), key=[(stem, k) for k in left])
            self._running = dict(zip(futures, left, strict=True))
            for index, result in self._finished():
                del left[index]
                yield index, result

    def spread(self, name: str, function: Task, shared: Any, count: int, *arguments: Any) -> list[Any]:
        run, attempts = partial(_run, self.device, function), self._attempts(name, shared)
        while True:
            (inputs, stem), threads = next(attempts), self.threads()
            self._held = {worker: self._held.get(worker) or self._hold_on(worker, inputs) for worker in threads}
            slots = [worker for worker, n in threads.items() for _ in range(n if self.device == "cpu" else 1)]
            work = [(worker, share) for worker, share in zip(slots, shares(count, len(slots)), strict=True) if share]
            for index, (worker, share) in enumerate(work):
                place = {"key": (stem, index), "workers": [worker], "allow_other_workers": True}
                self._running[self.client.submit(run, self._held[worker], share, *arguments, **place)] = index
            results = dict(self._finished())
            if len(results) == len(work):
                return [results[index] for index in range(len(work))]

    def _hold_on(self, worker: str, inputs: Future) -> Future:
        """A key of the worker's own: Dask drops spare copies of shared data, and its tiles would go with them."""
        key = f"tiles-{uuid.uuid4().hex}"
        return self.client.submit(_hold, inputs, key=key, workers=[worker], allow_other_workers=True)

    def _attempts(self, name: str, shared: Any) -> Iterator[tuple[Future, str]]:
        """The shared data, sent again if it was lost, and a fresh stem for the tasks' keys."""
        for _ in range(ATTEMPTS):
            yield self._share(shared), f"{name}-{uuid.uuid4().hex}"
        raise RunError(f"The cluster lost its workers {ATTEMPTS} times during {name}. The same command resumes.")

    def close(self) -> None:
        if self._running and self.client.status == "running":
            self.client.cancel(list(self._running))
        self._resident, self._scattered, self._held, self._running = None, None, {}, {}
