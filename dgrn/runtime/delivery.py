"""Gets a stage's shared data to each worker of a Dask cluster, once. The coroutines run on the client's loop.

One worker is sent it and the others fetch it from their peers, which spares the scheduler's link. Dask would retry a
peer for ever, so where a firewall or a lost link stops that, each is sent its own copy through the scheduler.
"""

import asyncio
import time
import uuid
import weakref
from collections.abc import Collection
from typing import Any

from distributed import Future, wait

from dgrn.runtime.progress import log

PEER_SECONDS = 5.0  # in which some worker must get the data from a peer, besides...
PEER_SLOWNESS = 3.0  # ...so many times what sending it to the first took
SENDS = 4  # at once; each is another copy in the scheduler's memory
RESIDENTS: weakref.WeakValueDictionary[str, "Resident"] = weakref.WeakValueDictionary()


class Resident:
    """Shared data that is one object in a process, however often it arrives there, and is freed with its futures."""

    def __init__(self, token: str, payload: Any) -> None:
        self.token, self.payload = token, payload

    def __reduce__(self) -> tuple[Any, ...]:
        return _settle, (self.token, self.payload)


def _settle(token: str, payload: Any) -> Resident:
    return RESIDENTS.setdefault(token, Resident(token, payload))


def _hold(resident: Resident) -> Resident:
    return resident


def _usable(delivery: asyncio.Task[Future] | None) -> bool:
    """Under way, or still in the worker's memory."""
    if delivery is None or delivery.cancelled():
        return False
    return not delivery.done() or (delivery.exception() is None and delivery.result().status == "finished")


class Delivery:
    def __init__(self, client: Any, payload: Any, *, by_peers: bool) -> None:
        self.client, self.resident, self.by_peers = client, _settle(uuid.uuid4().hex, payload), by_peers
        self._held: dict[str, asyncio.Task[Future]] = {}
        self._source: asyncio.Task[Future] | None = None
        self._first = ""  # the worker that has the source
        self._sending = asyncio.Semaphore(SENDS)
        self._patience, self._arrived = PEER_SECONDS, 0.0

    @property
    def under_way(self) -> list[str]:
        """The workers that are still waiting. For any thread."""
        return [worker for worker, held in self._held.copy().items() if not held.done()]

    async def on(self, worker: str) -> Future:
        """The data on this worker, under a key of its own: Dask drops spare copies, and tiles would go with them."""
        if not _usable(self._held.get(worker)):
            self._held[worker] = asyncio.create_task(self._deliver(worker))
            self._held[worker].add_done_callback(_usable)  # takes note of a failure that nobody waits for any more
        return await asyncio.shield(self._held[worker])

    async def _scatter(self, worker: str) -> Future | Exception:
        """Returns its failure, since by then nobody may be waiting for it."""
        key = f"inputs-{uuid.uuid4().hex}"
        try:
            return (await self.client.scatter({key: self.resident}, workers=[worker], timeout=1))[key]
        except (OSError, KeyError) as error:  # the second is the scheduler's word for a worker that has gone
            return error

    async def _send(self, worker: str) -> Future:
        async with self._sending:
            start = time.monotonic()
            sent = await asyncio.shield(self._scatter(worker))  # if cut short, its key could never be released
            if isinstance(sent, Exception):
                raise ConnectionError(f"The inputs did not reach {worker}: {sent!r}")
            self._patience = PEER_SECONDS + PEER_SLOWNESS * (time.monotonic() - start)
            return sent

    async def _keep(self, source: Future, worker: str, *, from_peer: bool) -> Future | None:
        """The worker's own key; None once no peer has delivered for too long."""
        held = self.client.submit(_hold, source, key=f"hold-{uuid.uuid4().hex}", workers=[worker])
        with self.client.as_current():
            arrival, start = asyncio.ensure_future(wait(held)), time.monotonic()
        try:
            while not (await asyncio.wait([arrival], timeout=1))[0]:
                if from_peer and time.monotonic() > max(start, self._arrived) + self._patience:
                    return None
            arrival.result()
            if held.status != "finished":
                await held  # raises what went wrong
            self._arrived = time.monotonic()
            return held
        finally:
            arrival.cancel()
            if held.status != "finished":
                held.release()

    async def _deliver(self, worker: str) -> Future:
        if self.by_peers:
            if self._source is None or not _usable(self._source):
                self._source, self._first = asyncio.create_task(self._send(worker)), worker
            source = self._source
            await asyncio.wait([source])
            if _usable(source):
                if held := await self._keep(source.result(), worker, from_peer=worker != self._first):
                    return held
                if self.by_peers:
                    log.info("Workers are not getting the inputs from each other, so each is sent its own copy.")
                self.by_peers = False
        return await self._keep(await self._send(worker), worker, from_peer=False)

    def keep_only(self, workers: Collection[str]) -> None:
        """Stop sending to the others, and free what they hold."""
        dropped = [self._held.pop(worker) for worker in list(self._held) if worker not in workers]
        if self._source and self._first not in workers:
            dropped.append(self._source)
            self._source = None
        for delivery in dropped:
            if not delivery.cancel() and not delivery.cancelled() and delivery.exception() is None:
                delivery.result().release()
