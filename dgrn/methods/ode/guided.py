"""The guided search: choose the shared settings, learn which regulators are busy, then search every target.

The first two stages work on fixed samples of all the genes, so a target's result does not depend on which other targets
were asked for.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from dgrn.data.courses import TimeCourses
from dgrn.kinetics.findings import Columns, Findings, edges_per_target, join, reduce_batches, take
from dgrn.kinetics.guided.ensemble import Batch, Effort, Models, chain_keys, no_models
from dgrn.kinetics.guided.layout import MISFIT
from dgrn.kinetics.guided.priors import Prior, trust_in
from dgrn.kinetics.guided.problem import DIGITS, Problem, Settings, prepare
from dgrn.kinetics.guided.search import REFIT, Output, Search, count_batch, search_batch, weigh_batch
from dgrn.kinetics.guided.settings import USUAL, choose
from dgrn.methods.ode.options import OdeOptions
from dgrn.methods.ode.watching import watched
from dgrn.runtime.job import Job

PILOT = Effort(chains=1, sweeps=4, rounds=2)
FIRST_ROUND = Effort(chains=1, sweeps=5, rounds=3)
LAST_ROUND = Effort(chains=8, sweeps=8, rounds=3)
PILOT_GENES, SAMPLE_GENES = 32, 200
MOST_CHAINS = 64
GPU_CHAINS = 4096  # in a task: enough to fill a card, and few enough to leave tasks for other cards
STEPS_PER_SWEEP = 2.4  # on average: one for each regulator in the model, and one more
POINTS_PER_SECOND = 3.5e8  # one model's time points in one Gauss-Newton round, on one core


def _effort(problem: Problem, trials: int | None) -> Effort:
    """About `trials` models for each target: more chains, and once there are enough of those, longer ones."""
    if trials is None:
        return LAST_ROUND
    sweeps = trials / (STEPS_PER_SWEEP * (2 * problem.width + 64))
    chains = int(np.clip(round(sweeps / LAST_ROUND.sweeps), 1, MOST_CHAINS))
    return LAST_ROUND._replace(chains=chains, sweeps=int(np.clip(round(sweeps / chains), 2, 2**20)))


def seconds_per_target(problem: Problem, effort: Effort) -> float:
    """On one core."""
    rounds = 2 * problem.width * (effort.rounds + 1.5) + 1000  # the candidates, and a few long fits of 32
    return effort.chains * effort.sweeps * STEPS_PER_SWEEP * rounds * len(problem.times) / POINTS_PER_SECOND


def _map(job: Job, stage: str, task: Callable[..., Columns], shared: Any, search: Search, whole: Batch) -> Any:
    """Run the task over `whole` in batches of half a second on a CPU, and of many thousand chains on a GPU."""
    effort = search.effort if whole.refit is None else REFIT
    tallies = 8 * search.problem.width * (effort.chains * effort.records + 8)  # bytes for each target
    if job.device == "cpu":
        size = min(0.5 / seconds_per_target(search.problem, effort), 16e6 / tallies)
    else:
        size = min(GPU_CHAINS / effort.chains, 2e9 / tallies)
    parts = np.array_split(np.arange(len(whole.targets)), -(-len(whole.targets) // max(1, int(size))))
    batches = [whole.part(rows) for rows in parts]
    return job.map(stage, task, shared, batches, unit="genes", sizes=[len(rows) for rows in parts])


def _gathered(job: Job, stage: str, task: Callable[..., Columns], search: Search, whole: Batch) -> Columns:
    results = dict(_map(job, stage, task, search, search, whole))
    return join(results[index] for index in range(len(results)))


def _sample(search: Search) -> np.ndarray:
    """Genes that vary, in an order that their names and the seed decide."""
    varying = np.flatnonzero(~search.problem.flat(np.arange(len(search.names))))
    if not len(varying):
        return np.arange(1)
    return varying[np.argsort(chain_keys(search.names[varying], search.stream, 1)[:, 0], kind="stable")[:SAMPLE_GENES]]


def _settings(job: Job, search: Search, sample: np.ndarray, given: list[float | None]) -> Settings:
    problem = search.problem
    genes = sample[:PILOT_GENES]
    if None in given and len(sample) > PILOT_GENES:
        # Genes that need no regulators say nothing about how regulators act.
        plain = Batch(sample, [USUAL] * len(sample), no_models(problem, len(sample)))
        misfit = _gathered(job, "settings-genes", weigh_batch, search, plain)["states"][:, MISFIT]
        genes = sample[np.argsort(misfit < np.median(misfit), kind="stable")[:PILOT_GENES]]
    # With few genes, luck in one short chain would not average out.
    search = search._replace(effort=PILOT._replace(chains=min(PILOT_GENES // len(genes), 2)))

    def pilot(stage: str, options: list[Settings], refit: Models | None) -> tuple[np.ndarray, list[Models]]:
        models = refit and Models(*(np.tile(array, (len(options), 1)) for array in refit))
        whole = Batch(np.tile(genes, len(options)), [each for each in options for _ in genes], models)
        found = _gathered(job, stage, weigh_batch, search, whole)
        members, states = (np.split(found[name], len(options)) for name in Models._fields)
        return found["evidence"].reshape(len(options), -1), list(map(Models, members, states))

    return choose(problem, pilot, *given)


def guided_search(job: Job, data: TimeCourses, options: OdeOptions, prior: Any) -> Findings:
    """`prior` is None or sparse, genes x genes, regulator by target. Times are in the data's unit."""
    hill, delay, seed, top = options.hill, options.delay, options.seed, options.top
    with job.stage("prepare"):
        problem = prepare(data.experiments, data.regulators)
        groups = problem.groups()
    unit = problem.time_unit
    search = Search(problem, data.genes, job.device, f"{seed} settings", PILOT, Prior())
    sample = _sample(search)
    given = [hill, *(None if time is None else round(time / unit, DIGITS) for time in (delay, options.stimulus_end))]
    settings = _settings(job, search, sample, given)

    sample = np.sort(sample)
    search = search._replace(stream=f"{seed} first", effort=FIRST_ROUND)
    found = _gathered(job, "search-round-1", count_batch, search, Batch(sample, [settings] * len(sample)))["frequency"]
    known = Prior(sample=sample, found=found)
    if prior is not None:
        listed = prior.tocsr()[data.regulators].T.tocsr()
        known = known._replace(listed=listed, trust=trust_in(listed, sample, found))

    search = search._replace(stream=f"{seed} last", effort=_effort(problem, options.trials), prior=known)
    output = Output(search, groups, edges_per_target(top, len(data.targets)), options.keep)
    whole = Batch(data.targets, [settings] * len(data.targets))
    members = take({"group": groups, "gene": data.regulators}, np.argsort(groups, kind="stable")[np.sum(groups == 0) :])
    record = {
        "hill": settings.hill,
        "delay": settings.delay * unit if delay is None else delay,
        "stimulus_end": None if np.isinf(settings.stimulus_end) else float(f"{settings.stimulus_end * unit:.8g}"),
        "chosen": [name for name, value in zip(Settings._fields, given, strict=True) if value is None],
        "noise": problem.noise.level,
        "noise_floor": problem.noise.floor,
        "time_unit": unit,
        **({} if prior is None else {"prior_trust": known.trust}),
    }
    results = _map(job, "search", search_batch, output, search, whole)
    return reduce_batches(watched(job, data.genes, results), top, members if groups.any() else {}, record)
