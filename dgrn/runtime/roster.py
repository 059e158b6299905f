"""Which workers a Dask cluster has at each moment, and what they can do. Waiting for them is visible and limited."""

import math
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from dgrn._version import __version__
from dgrn.device import choose_device, get_device, gpu_problem
from dgrn.errors import InputError, RunError
from dgrn.runtime import resources
from dgrn.runtime.budget import SAFE, WORKER, Capacity
from dgrn.runtime.progress import duration, log

POLL = 0.5  # seconds between looks at the cluster
PATIENCE = 600.0  # seconds that a cluster may be without workers, unless its file says otherwise
BELOW_SPILL = 0.68  # by default a Dask worker spills at 70% of its limit, and stops taking tasks at 80%


def _inspect(asked: str) -> dict[str, Any]:
    """Run on a worker: its release, its free memory, and why it cannot do GPU work, its self-test included."""
    try:
        problem = None if asked == "cpu" else gpu_problem() or (get_device("gpu") and None)
    except InputError as error:
        problem = str(error).rstrip(".")
    return {"version": __version__, "problem": problem, "held": resources.in_use(), "free": resources.free_memory()}


class Roster:
    def __init__(self, client: Any, patience: float = PATIENCE, tend: Callable[[], str] = str) -> None:
        """``tend`` is called at each look. It says how the jobs stand, and raises if no worker can come any more."""
        self.client, self.patience, self._tend = client, patience, tend
        self.device = "cpu"
        self._workers: dict[str, dict[str, Any]] = {}
        self._reports: dict[str, dict[str, Any]] = {}
        self._least_memory, self._looked = 0, -math.inf

    def expire(self) -> None:
        """Have the next question answered afresh."""
        self._looked = -math.inf

    def _look(self) -> tuple[dict[str, dict[str, Any]], int]:
        """The workers that can take tasks, and how many others there are."""
        try:
            if self.client.status != "running":
                raise OSError(f"the client is {self.client.status}")
            # Client.scheduler_info would answer from its cache when the scheduler has gone.
            found = self.client.sync(self.client.scheduler.identity, n_workers=-1, callback_timeout=300)["workers"]
        except OSError as error:
            raise RunError(f"Lost the Dask scheduler ({error}). The same command resumes the run.") from error
        usable = {
            address: worker
            for address, worker in sorted(found.items())
            if worker["status"] == "running" and (worker["memory_limit"] or math.inf) >= self._least_memory
        }
        return usable, len(found) - len(usable)

    def slots(self) -> dict[str, int]:
        """How many tasks each worker runs at once, as soon as there is a worker."""
        start = time.monotonic()
        while time.monotonic() > self._looked + POLL:
            workers, unfit = self._look()
            if lost := len(self._workers.keys() - workers.keys()):
                log.info("Lost %d of %d workers; their unfinished tasks run again.", lost, len(self._workers))
            elif self._workers and len(workers) > len(self._workers):
                log.info("There are now %d workers.", len(workers))
            self._workers, waited = workers, time.monotonic() - start
            jobs = self._tend() + f" {unfit} that are paused, closing or short of memory do not count." * bool(unfit)
            if workers:
                self._looked = time.monotonic()
            elif waited > self.patience:
                raise RunError(f"There has been no worker for {duration(waited)}.{jobs} The same command resumes.")
            else:
                limit = duration(self.patience)
                log.info(
                    "Waiting for workers: %s of at most %s.%s", duration(waited), limit, jobs, extra={"transient": 1}
                )
                time.sleep(min(POLL, 0.05 + waited / 10))
        return {address: worker["nthreads"] if self.device == "cpu" else 1 for address, worker in self._workers.items()}

    def admit(self, asked: str) -> str:
        """Check the first workers, and settle the device. Returns a sentence on it."""
        while not self._reports:
            answers = self.client.run(_inspect, asked, workers=list(self.slots()), on_error="return")
            for worker, answer in answers.items():
                if isinstance(answer, dict) and answer["version"] == __version__:
                    self._reports[worker] = answer
                elif not isinstance(answer, OSError):  # which only means that it has just gone
                    found = f"has dgrn {answer['version']}" if isinstance(answer, dict) else f"says {answer!r}"
                    raise InputError(f"Worker {worker} {found}. Every worker needs dgrn {__version__}.")
            self.expire()
        problems = (
            f"worker {worker} says: {each['problem']}" for worker, each in self._reports.items() if each["problem"]
        )
        self.device, sentence = choose_device(asked, next(problems, None))
        return sentence

    def capacity(self, memory: int | None) -> Capacity:
        """What the least of these workers has, by its own limit. Later ones with a lower limit get no tasks."""
        slots, workers = self.slots(), self._workers.values()
        per_host = max(Counter(worker["host"] for worker in workers).values())
        held = max(WORKER, *(report["held"] for report in self._reports.values()))
        limits = [worker["memory_limit"] for worker in workers if worker["memory_limit"]]
        self._least_memory = min(limits, default=0)
        free = min(report["held"] + report["free"] / per_host for report in self._reports.values())
        choices = [
            (limit, BELOW_SPILL, "Start workers with a higher --memory-limit for each thread") for limit in limits
        ]
        choices += [(free, SAFE, "Start fewer workers on each machine")]
        choices += [(memory / len(slots), SAFE, "Raise --memory")] if memory else []
        limit, safe, remedy = min(choices, key=lambda choice: choice[0] * choice[1])
        return Capacity(self.device, len(slots), max(slots.values()), limit, remedy, safe=safe, held=held)
