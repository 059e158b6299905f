"""A dry run's time: a small part of the real work is timed on this machine, and scaled up.

The clock is CPU time, which other users of a login node do not stretch.
"""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dgrn.data.conditions import Conditions
from dgrn.data.courses import TimeCourses
from dgrn.network import Network
from dgrn.runtime.job import Job
from dgrn.runtime.planning import Budget
from dgrn.runtime.pools import Task, ThreadPool
from dgrn.runtime.progress import log
from dgrn.transport import sinkhorn
from dgrn.transport.align import align
from dgrn.transport.problem import Problem
from dgrn.transport.tiles import Tiles, chunk_rows

SAMPLE_SECONDS = 1.5
MOST_TRIALS = 200_000  # for one target in a rehearsal
MOST_REGULATORS = 1000  # in a rehearsal of the guided search
SHORTEST_CHAIN = 10  # the trials for each regulator below which it cannot go
# What cannot be timed without a GPU or without writing is assumed.
CORES_PER_GPU = 100
DISK_RATE = 1e9  # bytes a second, for one process
PAGE_RATE = 1.5e9  # bytes a second of memory that one thread touches for the first time
MEMORY_CHANNELS = 8  # threads beyond so many do not speed up a pass over kept tiles
EDGE_SECONDS = 6e-7  # to select, sort, name and write one
PASS_SECONDS = 0.01  # Dask's round trip and the checkpoint


def _timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.thread_time()
    result = call()
    return time.thread_time() - start, result


def _speed(budget: Budget) -> int:
    return CORES_PER_GPU if budget.capacity.device == "gpu" else 1


def _alignment_seconds(data: Conditions, parameters: dict[str, Any]) -> float:
    """Timed at two small sizes, which show how it grows with the samples."""
    samples, genes = math.sqrt(data.before.shape[1] * data.after.shape[1]), min(len(data.genes), 4000)
    settings = {"method": parameters["align"], "reg": parameters["align_reg"]}

    def at(count: int) -> float:
        return _timed(lambda: align(data.before[:genes, :count], data.after[:genes, :count], **settings))[0]

    at(8)  # imports
    full, half = at(400), at(200)
    done = math.sqrt(min(400, data.before.shape[1]) * min(400, data.after.shape[1]))
    power = min(max(math.log2(full / half), 1.5), 2.5)
    return full * (samples / done) ** power * (0.5 + 0.5 * len(data.genes) / genes)


def transport_seconds(
    data: Conditions, parameters: dict[str, Any], pairs: int, edges: int, count: int, stored: int, budget: Budget
) -> dict[str, float]:
    """Solve one tile's worth of the problem, which gives the number of passes and the cost of each kind."""
    regulators, genes = len(data.regulators), len(data.genes)
    columns = np.linspace(0, genes - 1, min(genes, max(2048, 6_000_000 // pairs))).astype(int)
    rows = data.regulators[
        np.linspace(0, regulators - 1, min(regulators, chunk_rows((genes, len(columns))))).astype(int)
    ]
    settings = (parameters[name] for name in ("reg", "relax", "equal_mass"))
    problem = Problem(data.before[rows, :pairs], data.after[columns, :pairs], np.zeros(len(rows), int), *settings)
    tiles = Tiles(problem)
    state = sinkhorn.solve(tiles, sinkhorn.in_process(tiles))  # which also loads the kernels
    passes, scale = len(state.changes), regulators * genes / (len(rows) * len(columns))

    tiles, times = Tiles(problem), list[float]()
    ranking = _timed(lambda: tiles.ranks)[0] * (regulators + genes) / (len(rows) + len(columns))

    def spread(*arguments: Any) -> list[Any]:
        spent, results = _timed(lambda: sinkhorn.in_process(tiles)(*arguments))
        times.append(scale * spent)
        return results

    sinkhorn.solve(tiles, spread)
    build, read = times[1], min(times[1:])  # after the search for the largest cost, the first pass builds the tiles

    capacity, speed, matrix = budget.capacity, _speed(budget), 4 * regulators * genes
    slots = min(budget.slots, count) if capacity.device == "cpu" else budget.slots * speed
    readers = min(slots, capacity.processes * MEMORY_CHANNELS * speed)
    kept = min(1, budget.room * capacity.processes / matrix)
    one_pass = kept * read / readers + (1 - kept) * build / slots + PASS_SECONDS
    seconds = {} if data.paired else {"align": _alignment_seconds(data, parameters)}
    aligning = seconds.get("align", 0) / 2  # a replicate pairs its samples, but does not judge the pairs
    seconds["sinkhorn"] = ranking / speed + (build + kept * matrix / PAGE_RATE) / slots + (passes - 1) * one_pass
    if stored:
        seconds["cost.zarr"] = stored / DISK_RATE / capacity.processes
    seconds["edges"] = one_pass * (not parameters["direct"]) + edges * EDGE_SECONDS
    regressing = (build + 25e-6 * genes * max(1, pairs / 100)) * parameters["direct"]
    if regressing:
        seconds["direct"] = regressing / slots
    kept = min(1, budget.room / capacity.threads / matrix)
    later_passes = 0.6 * passes * (kept * read + (1 - kept) * build)
    replicates = {
        "permutations": (0 if regressing else build) + edges * EDGE_SECONDS / 3,
        "bootstrap": build + later_passes,
    }
    for name, work in replicates.items():
        if parameters[name]:
            each = aligning + 1e-8 * genes * pairs + (ranking + work + regressing) / speed
            seconds[name] = -(-parameters[name] // budget.slots) * each
    return seconds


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
            seconds, result = _timed(task)
            self.spent += seconds
            if not times and (name == "search" or not self.stages):  # that call may have compiled kernels
                seconds = _timed(task)[0]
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
    run: Callable[..., Network], data: TimeCourses, search: str, keywords: dict[str, Any], edges: int, budget: Budget
) -> dict[str, float]:
    trials = keywords["trials"] and min(keywords["trials"], MOST_TRIALS)
    # The guided search weighs every regulator at each step, so a sample of them shows its pace. Given a number of
    # trials, its last stage takes fewer steps instead.
    every = -(-len(data.regulators) // MOST_REGULATORS) if search == "guided" else 1
    pool, start = _Rehearsal(), time.thread_time()
    with _quiet(), suppress(_Enough):
        job = Job(pool, "cpu", None, 0, {"seconds": {}, "notes": []})
        run(replace(data, regulators=data.regulators[::every]), search, keywords | {"trials": trials}, job)
    seconds = {"prepare": time.thread_time() - start - pool.spent}
    for name, (each, tasks) in pool.stages.items():
        if trials and name == "search":
            least = every * SHORTEST_CHAIN * MOST_REGULATORS / trials if every > 1 else 0
            each *= max(keywords["trials"] / trials, min(least, every))
        else:
            tasks *= every
        seconds[name] = each * -(-tasks // budget.slots) / _speed(budget)
    return seconds | {"edges": edges * EDGE_SECONDS}
