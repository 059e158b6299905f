"""Cuts a stage of the guided search into tasks."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dgrn.kinetics.findings import Columns, join
from dgrn.kinetics.guided.launch import Batch, Effort
from dgrn.kinetics.guided.problem import Problem
from dgrn.kinetics.guided.search import REFIT, Search
from dgrn.runtime.job import Job

TASK_SECONDS, TASK_BYTES = 0.5, 16e6  # on a CPU: short, so that workers finish together
GPU_CHAINS, GPU_BYTES = 4096, 2e9  # enough to fill a card, and few enough to leave tasks for other cards
STEPS_PER_SWEEP = 2.4  # on average: one for each regulator in the model, and one more
ROUNDS_PER_FIT, ROUNDS_PER_SCREEN = 13, 0.12  # of Gauss-Newton steps, or their equal in time
POINTS_PER_SECOND = 3.5e8  # one model's time points in one such round, on one core

Task = Callable[..., Columns]


def _seconds_per_target(problem: Problem, effort: Effort) -> float:
    rounds = 32 * (effort.screens + 2) * ROUNDS_PER_FIT + 2 * effort.screens * problem.width * ROUNDS_PER_SCREEN
    return effort.chains * effort.sweeps * STEPS_PER_SWEEP * rounds * len(problem.timeline.times) / POINTS_PER_SECOND


def map_batches(
    job: Job, stage: str, task: Task, shared: Any, search: Search, whole: Batch
) -> Iterator[tuple[int, Columns]]:
    """Run `task(shared, batch)` over `whole`. Yields numbered results, in any order."""
    effort = search.effort if whole.refit is None else REFIT
    launched = effort.chains
    if search.waves and whole.refit is None:  # about half of the targets get a second wave
        effort = effort._replace(chains=effort.chains + search.waves.further // 2)
    tallies = 8 * search.problem.width * (2 * effort.chains * effort.records + 24)  # bytes for each target
    if job.device == "cpu":
        size = min(TASK_SECONDS / _seconds_per_target(search.problem, effort), TASK_BYTES / tallies)
    else:
        size = min(GPU_CHAINS / launched, GPU_BYTES / tallies)
    parts = np.array_split(np.arange(len(whole.targets)), -(-len(whole.targets) // max(1, int(size))))
    batches = [whole.part(rows) for rows in parts]
    return job.map(stage, task, shared, batches, unit="genes", sizes=[len(rows) for rows in parts])


def gathered(job: Job, stage: str, task: Task, search: Search, whole: Batch) -> Columns:
    """The results of `task(search, batch)`, in the order of the targets."""
    results = dict(map_batches(job, stage, task, search, search, whole))
    return join(results[index] for index in range(len(results)))
