"""The ODE subnetwork search as Thiagarajan et al. (2017) give it, mapped over genes."""

import numpy as np

from dgrn.data.courses import TimeCourses
from dgrn.kinetics.findings import Findings, edges_per_target, reduce_batches
from dgrn.kinetics.paper.annealing import SOLVES_PER_TRIAL
from dgrn.kinetics.paper.course import lay_out
from dgrn.kinetics.paper.ensemble import FIRST_ROUND
from dgrn.kinetics.paper.search import Search, search_batch
from dgrn.methods.ode.options import OdeOptions
from dgrn.methods.ode.watching import watched
from dgrn.runtime.job import Job

HILL = 4.0
THRESHOLD = 5e-3
TYPICAL_TRIALS = 6 * FIRST_ROUND  # per gene and experiment, when each runs until it has enough models
STEPS_PER_SECOND = {"cpu": 2.5e8, "gpu": 2e10}  # intervals integrated, by one core or one card


def seconds_per_target(data: TimeCourses, trials: int | None, device: str) -> float:
    intervals = sum(len(experiment.times) - 1 for experiment in data.experiments)
    return (trials or TYPICAL_TRIALS) * SOLVES_PER_TRIAL * intervals / STEPS_PER_SECOND[device]


def paper_search(job: Job, data: TimeCourses, options: OdeOptions) -> Findings:
    """The paper's unit of time, and its delay, is the interval between samples; here that is the median interval."""
    unit = float(np.median(np.concatenate([np.diff(experiment.times) for experiment in data.experiments])))
    hill, delay = options.hill or HILL, unit if options.delay is None else options.delay
    threshold, combine, trials, top = (
        options.threshold or THRESHOLD,
        options.combine or "cv",
        options.trials,
        options.top,
    )
    search = Search(
        [lay_out(experiment, data.regulators, data.targets, delay, unit) for experiment in data.experiments],
        data.genes,
        data.regulators,
        data.targets,
        unit,
        trials,
        hill,
        threshold,
        combine,
        options.keep,
        edges_per_target(top, len(data.targets)),
        options.seed,
        job.device,
    )
    # Tasks are short, so that workers finish together, and their counts stay under 64 MB.
    by_time = (0.15 if job.device == "cpu" else 0.5) / seconds_per_target(data, trials, job.device)
    by_memory = (8 << 20) / (len(data.regulators) * len(data.experiments))
    size = int(max(1, min(by_time, by_memory, 32 if job.device == "cpu" else 512)))
    batches = np.split(np.arange(len(data.targets)), range(size, len(data.targets), size))

    results = job.map("search", search_batch, search, batches, unit="genes", sizes=list(map(len, batches)))
    settings = {"hill": hill, "delay": delay, "time_unit": unit, "threshold": threshold, "combine": combine}
    return reduce_batches(watched(job, data.genes, results), top, {}, settings)
