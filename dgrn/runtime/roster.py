"""Which workers a Dask cluster has at each moment, and what they can do. Waiting for them is visible and limited.

That a worker is listed shows only that it reached the scheduler. It gets tasks once it has answered a question that
came the other way, and for as long as its heartbeats arrive.
"""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Coroutine
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, TypeVar

import dask
from dask.utils import parse_timedelta

from dgrn._version import __version__
from dgrn.device import choose_device, self_test_problem
from dgrn.errors import InputError, RunError
from dgrn.runtime import address_space, resources
from dgrn.runtime.budget import SAFE, WORKER, Capacity
from dgrn.runtime.progress import duration, log
from dgrn.runtime.waiting import Waiting, result_of

POLL = 0.5  # seconds between looks at the cluster
PATIENCE = 600.0  # seconds that a cluster may be without workers, unless its file says otherwise
SCHEDULER_SECONDS = 300  # for the scheduler to answer
ANSWER_SECONDS = 120  # for a worker to answer, which at first includes its imports and its GPU's self-test
CHECK_INTERVAL = 15.0  # seconds before a worker is asked again
BELOW_SPILL = 0.68  # by default a Dask worker spills at 70% of its limit, and stops taking tasks at 80%
T = TypeVar("T")


class Report(NamedTuple):
    version: str
    problem: str | None  # why it cannot do GPU work, its self-test included
    held: int  # bytes
    free: int  # bytes, on its machine
    ceiling: float  # the resident bytes that its ulimit allows


@cache
def _ceiling(threads: int) -> float:
    """Taken once: later, what it allows for would be counted twice."""
    address_space.economise()
    return address_space.ceiling(threads)


def _inspect(asked: str, threads: int) -> Report:
    """Run on a worker."""
    problem = None if asked == "cpu" else self_test_problem()
    return Report(__version__, problem, resources.in_use(), resources.free_memory(), _ceiling(threads))


@dataclass
class _Worker:
    listed: dict[str, Any]  # by the scheduler
    question: Future[Any] | None = None  # under way
    answer: Any = None  # a Report, or what came instead
    answered: float = -math.inf  # when
    failures: int = 0  # questions in a row that did not reach it
    silence: float = 0.0  # seconds since its last heartbeat


class Roster:
    def __init__(
        self,
        client: Any,
        patience: float = PATIENCE,
        tend: Callable[[Collection[str]], str] = lambda names: "",
        first: int = 1,
    ) -> None:
        """At each look ``tend`` gets the workers' names. It says how the jobs stand, and raises if none can come.

        Work begins once there are ``first`` workers.
        """
        self.client, self.patience, self._tend, self._first = client, patience, tend, first
        self.device = "cpu"
        self._workers: dict[str, _Worker] = {}
        self._usable: dict[str, _Worker] = {}
        self._least = 0, 0.0  # the memory limit and the ceiling that the plan counts on
        self._looked, self._fresh, self._admitted = time.monotonic(), False, False
        # A suspended worker's socket lives on, and Dask would wait five minutes for it.
        self._longest_silence = parse_timedelta(dask.config.get("distributed.comm.timeouts.tcp")) or math.inf

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """Run on the client's loop."""
        return asyncio.run_coroutine_threadsafe(work, self.client.loop.asyncio_loop)

    def _is_lively(self, worker: _Worker) -> bool:
        return worker.silence <= self._longest_silence / 3

    @property
    def silent(self) -> list[str]:
        """The workers that will soon be given up, unless they are heard from."""
        return [address for address, each in self._usable.items() if not self._is_lively(each)]

    def doubt(self, address: str) -> None:
        """Something was lost on the way to or from this worker, which gets no task until it has answered again."""
        if worker := self._workers.get(address):
            worker.answer, worker.question, self._fresh = None, None, False

    def check_again(self, addresses: Collection[str]) -> None:
        """Have these workers answer again, unless they have lately."""
        for address in self._workers.keys() & addresses:
            if time.monotonic() > self._workers[address].answered + CHECK_INTERVAL:
                self._ask(address)

    def _ask(self, address: str) -> None:
        worker, asked = self._workers[address], self.device

        async def question() -> Any:
            try:
                asking = self.client.run(_inspect, asked, worker.listed["nthreads"], workers=[address])
                return (await asyncio.wait_for(asking, ANSWER_SECONDS))[address]
            except Exception as error:
                return error

        worker.question = worker.question or self.start(question())

    async def _listing(self) -> dict[str, Any]:
        # Client.scheduler_info would answer from its cache when the scheduler has gone.
        return (await asyncio.wait_for(self.client.scheduler.identity(n_workers=-1), SCHEDULER_SECONDS))["workers"]

    def _look(self) -> None:
        try:
            if self.client.status != "running":
                raise OSError(f"the client is {self.client.status}")
            found = result_of(self.start(self._listing()), "the Dask scheduler to answer")
        except (OSError, AttributeError) as error:  # a client that has lost its scheduler has None in its place
            cause = str(error) or "it does not answer"
            raise RunError(f"Lost the Dask scheduler ({cause}). The same command resumes the run.") from error
        # Time in which this process was stopped or busy is no silence of the workers.
        passed, self._looked = min(time.monotonic() - self._looked, 2 * POLL), time.monotonic()
        self._workers = {address: self._workers.get(address) or _Worker(found[address]) for address in sorted(found)}
        for address, worker in self._workers.items():
            heard = found[address]["last_seen"] != worker.listed["last_seen"]
            if heard:  # one that comes back was only busy, and must not lose its task to the same silence again
                self._longest_silence = max(self._longest_silence, 2 * worker.silence)
            worker.listed, worker.silence = found[address], 0.0 if heard else worker.silence + passed
            if worker.question and worker.question.done():
                worker.answer, worker.question, worker.answered = worker.question.result(), None, self._looked
                worker.failures = worker.failures + 1 if isinstance(worker.answer, OSError) else 0
            if worker.answer is None or (worker.failures and self._looked > worker.answered + 2 * worker.failures):
                self._ask(address)

    def _fault(self, worker: _Worker) -> str:
        """Why this worker gets no tasks, if it gets none. Completes "Worker X"."""
        answer, listed = worker.answer, worker.listed
        if worker.silence > self._longest_silence:
            return "has gone silent"
        if answer is None:
            return "has not answered yet"
        if isinstance(answer, OSError):
            return f"cannot be reached from the scheduler ({str(answer) or 'no answer'})"
        if not isinstance(answer, Report) or answer.version != __version__:
            found = f"has dgrn {answer.version}" if isinstance(answer, Report) else f"says {answer!r}"
            return f"{found}. Every worker needs dgrn {__version__}"
        if self.device == "gpu" and answer.problem:
            return f"says: {answer.problem}"
        if (listed["memory_limit"] or math.inf) < self._least[0] or answer.ceiling < self._least[1]:
            return "has less memory than was planned for"
        return "" if listed["status"] == "running" else f"is {listed['status']}"

    def _refresh(self) -> str:
        """Look, and settle who is usable. Returns sentences on the jobs and on those who are not."""
        self._look()
        faults = {address: self._fault(worker) for address, worker in self._workers.items()}
        usable = {address: self._workers[address] for address, fault in faults.items() if not fault}
        if lost := len(self._usable.keys() - usable.keys()):
            log.info("Lost %d of %d workers; their unfinished tasks run again.", lost, len(self._usable))
        elif self._admitted and self._usable and len(usable) > len(self._usable):
            log.info("There are now %d workers.", len(usable))
        self._usable, self._fresh = usable, bool(usable)
        heard = [each for each in self._workers.values() if each.silence <= self._longest_silence]
        jobs = self._tend([str(each.listed["name"]) for each in heard])
        unfit = next((f" Worker {address} {fault}." for address, fault in faults.items() if fault), "")
        if heard and all(each.failures > 1 and self._is_lively(each) for each in heard):
            raise RunError(
                f"{unfit.strip()} Results come back that way. Have the workers listen on a network and on ports that "
                "are open to the scheduler (--interface, --worker-port). The same command resumes the run."
            )
        return jobs + unfit

    def _wait_until(self, enough: Callable[[], bool]) -> None:
        waiting = Waiting()
        while True:
            standing = self._refresh()
            if enough():
                return
            if waiting.seconds > self.patience:
                lack = "too few workers" if self._usable else "no worker"
                raise RunError(
                    f"There has been {lack} for {duration(self.patience)}.{standing} The same command resumes."
                )
            questions = [each.question for each in self._workers.values() if each.question]
            if not questions or waiting.seconds > 2 * POLL:
                waiting.say("workers", f" of at most {duration(self.patience)}.{standing}")
            pause = min(POLL, 0.05 + waiting.seconds / 10)
            wait(questions, pause, FIRST_COMPLETED) if questions else time.sleep(pause)

    def slots(self) -> dict[str, int]:
        """How many tasks each worker runs at once, as soon as there is a worker."""
        if not self._fresh or time.monotonic() > self._looked + POLL:
            self._wait_until(lambda: bool(self._usable))
        on_cpu = self.device == "cpu"
        return {address: each.listed["nthreads"] if on_cpu else 1 for address, each in self._usable.items()}

    def admit(self, asked: str) -> str:
        """Check the first workers, and settle the device. Returns a sentence on it."""

        def reports() -> dict[str, Report]:
            """Refuses a worker with another release."""
            answered = {address: each for address, each in self._workers.items() if each.answer and not each.failures}
            for address, worker in answered.items():
                if not isinstance(worker.answer, Report) or worker.answer.version != __version__:
                    raise InputError(f"Worker {address} {self._fault(worker)}.")
            return {address: worker.answer for address, worker in answered.items()}

        def all_heard() -> bool:
            awaited = [each for each in self._workers.values() if each.answer is None and each.question]
            return bool(reports()) and len(self._usable) >= self._first and not awaited

        self.device = "cpu" if asked == "cpu" else "auto"  # until it is settled, a GPU's problem is no worker's fault
        self._wait_until(all_heard)
        self._admitted = True
        problems = (f"worker {address} says: {each.problem}" for address, each in reports().items() if each.problem)
        self.device, sentence = choose_device(asked, next(problems, None))
        return sentence

    def ceiling(self) -> float:
        """The least resident bytes that ulimit allows a worker. Later ones with clearly less get no tasks."""
        self.slots()
        least = min(each.answer.ceiling for each in self._usable.values())
        self._least = self._least[0], 0.0 if math.isinf(least) else SAFE * least
        return least

    def capacity(self, memory: int | None) -> Capacity:
        """What the least of these workers has, by its own limit. Later ones with a lower limit get no tasks."""
        slots, workers = self.slots(), self._usable.values()
        per_host = max(Counter(each.listed["host"] for each in workers).values())
        held = max(WORKER, *(each.answer.held for each in workers))
        limits = [each.listed["memory_limit"] for each in workers if each.listed["memory_limit"]]
        self._least = min(limits, default=0), self._least[1]
        free = min(each.answer.held + each.answer.free / per_host for each in workers)
        choices = [
            (limit, BELOW_SPILL, "Start workers with a higher --memory-limit for each thread") for limit in limits
        ]
        choices += [(free, SAFE, "Start fewer workers on each machine"), (self.ceiling(), SAFE, address_space.REMEDY)]
        choices += [(memory / len(slots), SAFE, "Raise --memory")] if memory else []
        limit, safe, remedy = min(choices, key=lambda choice: choice[0] * choice[1])
        return Capacity(self.device, len(slots), max(slots.values()), limit, remedy, safe=safe, held=held)
