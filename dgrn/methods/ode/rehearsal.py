"""The ODE search's time, for a dry run."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dgrn.data.courses import TimeCourses
from dgrn.methods.estimates import EDGE_SECONDS, speed_of, timed
from dgrn.methods.ode.options import OdeOptions
from dgrn.runtime.budget import Budget
from dgrn.runtime.job import Job
from dgrn.runtime.pools import Task, ThreadPool
from dgrn.runtime.progress import log
from dgrn.runtime.stored import Stored

SAMPLE_SECONDS = 1.5
MOST_TRIALS = 200_000  # for one target in a rehearsal
MOST_REGULATORS = 10_000  # in a rehearsal of the guided search; with so many, screening them is most of its work
SHORTEST_CHAIN = 10  # the trials for each regulator below which it cannot go


class _Enough(Exception):
    """The rehearsal has seen what it needs."""


class _Rehearsal(ThreadPool):
    """Runs a search's first stages whole, and of its last stage a few tasks, all on the calling thread."""

    def __init__(self) -> None:
        super().__init__(1)
        self.stages: dict[str, tuple[float, int]] = {}  # seconds for each task, and tasks
        self.spent = 0.0

    def map(self, name: str, function: Task, shared: Any, items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        times: list[float] = []
        for index in np.random.default_rng(0).permutation(len(items)).tolist():
            task = partial(function, shared, items[index])
            seconds, result = timed(task)
            self.spent += seconds
            if not times and (name == "search" or not self.stages):  # that call may have compiled kernels
                seconds = timed(task)[0]
                self.spent += seconds
            times.append(seconds)
            if name != "search":
                yield index, result
            elif sum(times) > SAMPLE_SECONDS:
                break
        self.stages[name] = float(np.mean(times or [0])), len(items)
        if name == "search":
            raise _Enough


@contextmanager
def _quiet() -> Iterator[None]:
    """A rehearsal's progress is not the run's."""

    def keep(record: logging.LogRecord) -> bool:
        return not hasattr(record, "transient")

    log.addFilter(keep)
    try:
        yield
    finally:
        log.removeFilter(keep)


def search_seconds(
    run: Callable[..., Stored], data: TimeCourses, options: OdeOptions, edges: int, budget: Budget
) -> dict[str, float]:
    trials = options.trials and min(options.trials, MOST_TRIALS)
    # The guided search screens every regulator at each step, so a sample of them shows its pace. Given a number of
    # trials, its last stage takes fewer steps instead.
    every = -(-len(data.regulators) // MOST_REGULATORS) if options.search == "guided" else 1
    pool, start = _Rehearsal(), time.thread_time()
    with _quiet(), suppress(_Enough):
        job = Job(pool, "cpu", None, 0, {"seconds": {}, "notes": []})
        run(replace(data, regulators=data.regulators[::every]), replace(options, trials=trials), job)
    seconds = {"prepare": time.thread_time() - start - pool.spent}
    for name, (each, tasks) in pool.stages.items():
        if trials and options.trials and name == "search":
            least = every * SHORTEST_CHAIN * MOST_REGULATORS / trials if every > 1 else 0
            each *= max(options.trials / trials, min(least, every))
        else:
            tasks *= every
        seconds[name] = each * -(-tasks // budget.slots) / speed_of(budget)
    return seconds | {"edges": edges * EDGE_SECONDS}
