"""The guided search: choose the shared settings, learn in a first round what to believe, then search every target.

All but the last stage work on fixed samples of all the genes, so a target's result does not depend on which other
targets were asked for.
"""

from typing import Any

import numpy as np
from scipy.special import expit

from dgrn.data.courses import TimeCourses
from dgrn.device.lanes import padded
from dgrn.kinetics.findings import Columns, Findings, edges_per_target, reduce_batches, take
from dgrn.kinetics.guided.launch import Batch, Effort
from dgrn.kinetics.guided.priors import Prior
from dgrn.kinetics.guided.problem import Problem, Settings
from dgrn.kinetics.guided.search import Output, Search, search_batch
from dgrn.kinetics.guided.settings import choose
from dgrn.kinetics.guided.timeline import DIGITS
from dgrn.kinetics.guided.unmeasured import rival_evidence
from dgrn.methods.known import Known
from dgrn.methods.ode.batches import STEPS_PER_SWEEP, map_batches
from dgrn.methods.ode.guesses import plan_of, problem_of
from dgrn.methods.ode.options import OdeOptions
from dgrn.methods.ode.perturbations import weigh_knockouts
from dgrn.methods.ode.pilot import PILOT, PilotSearches
from dgrn.methods.ode.rounds import learn, sample_of
from dgrn.methods.ode.watching import watched
from dgrn.runtime.job import Job

LAST_ROUND = Effort(chains=2, sweeps=8, screens=2)  # its first wave, unless there are more forms
SECOND_WAVE = 216  # chains, times the square of a model's places: long courses bear larger ones, with dearer sweeps
# A small table costs little however it is run, so its first wave has more chains: about so many points in all of them.
ALL_POINTS, LEAST_POINTS, MOST_EARLY_CHAINS = 50_000, 100, 15
REACH = 10.0  # of log evidence, that further chains may gain on the rival where that usually wins
MOST_CHAINS, MOST_SWEEPS = 64, 2**20


def _effort(problem: Problem, forms: int, trials: int | None) -> tuple[Effort, int]:
    """The last round's first wave, and the chains in its second.

    Given `trials`, there is one wave of about so many models: more chains, and once there are enough, longer ones.
    """
    if trials is None:
        genes, points = problem.seen.shape
        chains = max(min(ALL_POINTS // (genes * max(points, LEAST_POINTS)), MOST_EARLY_CHAINS), LAST_ROUND.chains)
        further = SECOND_WAVE // max(problem.most, 4) ** 2 if forms == 1 else forms
        return LAST_ROUND._replace(chains=padded(chains, forms)), further
    sweeps = trials / (STEPS_PER_SWEEP * (2 * problem.width + 64))
    chains = int(np.clip(round(sweeps / LAST_ROUND.sweeps), 1, MOST_CHAINS))
    return LAST_ROUND._replace(chains=chains, sweeps=int(np.clip(round(sweeps / chains), 2, MOST_SWEEPS))), 0


def _groups(groups: np.ndarray, regulators: np.ndarray) -> Columns:
    members = np.argsort(groups, kind="stable")[np.sum(groups == 0) :]
    return take({"group": groups, "gene": regulators}, members) if groups.any() else {}


def _record(problem: Problem, settings: Settings, options: OdeOptions, output: Output) -> dict[str, Any]:
    unit, prior = problem.timeline.unit, output.search.prior
    record = {
        "hill": settings.hill,
        "delay": settings.delay * unit if options.delay is None else options.delay,
        "stimulus_end": None if np.isinf(settings.stimulus_end) else float(f"{settings.stimulus_end * unit:.8g}"),
        "chosen": [name for name in ("hill", "delay", "stimulus_end") if getattr(options, name) is None],
        "forms": len(output.search.waves.forms) if output.search.waves else 1,
        "noise": problem.noise.level,
        "noise_floor": problem.noise.floor,
        "time_unit": unit,
        "repeats": (problem.repeats[: len(problem.timeline.courses)] + 1).tolist(),
        "unmeasured": round(float(expit(-output.measured)), 4),
        "stimulus_odds": problem.beliefs.stimulus_odds,
        "plan_power": prior.power,
    }
    if prior.listed is None:
        return record
    activities = int(problem.regulators.is_activity.sum())
    return record | {"prior_trust": prior.trust, "regulon_trust": prior.curated, "activities": activities}


def guided_search(job: Job, data: TimeCourses, options: OdeOptions, known: Known | None) -> Findings:
    """`known` is the user's prior. Times in the options are in the data's unit."""
    known = known and known.of(data.genes[data.regulators])
    with job.stage("prepare"):
        knocked = weigh_knockouts(data)
        problem, plan = problem_of(data, knocked and knocked.states), plan_of(data, known)
        sample = sample_of(problem, data.genes, f"{options.seed} settings")
        rival = rival_evidence(problem, np.union1d(sample, data.targets))
    search = Search(problem, data.genes, job.device, f"{options.seed} settings", PILOT, Prior(), rival)
    times = (options.delay, options.stimulus_end)
    given = [options.hill, *(time and round(time / problem.timeline.unit, DIGITS) for time in times)]
    pilot = PilotSearches(job, search, sample)
    settings = choose(problem.timeline, pilot, *given)
    search, measured = learn(job, pilot, settings, Prior(outside=knocked and knocked.outside), plan, known, options)

    assert search.waves is not None
    problem, reach = search.problem, REACH if measured < 0 else np.inf
    effort, further = _effort(problem, len(search.waves.forms), options.trials)
    waves = search.waves._replace(further=further)
    search = search._replace(stream=f"{options.seed} last", effort=effort, waves=waves, reach=reach)
    regulators, most = problem.regulators, edges_per_target(options.top, len(data.targets))
    output = Output(search, measured, regulators.groups(problem.noise), most, options.keep)
    whole = Batch(data.targets, [settings] * len(data.targets))
    results = watched(job, data.genes, map_batches(job, "search", search_batch, output, search, whole))
    groups, record = _groups(output.groups, data.regulators), _record(problem, settings, options, output)
    findings = reduce_batches(results, options.top, groups, record)
    if not regulators.is_activity.any():
        return findings
    inputs = regulators.mean[:, : problem.timeline.courses[-1].stop] * regulators.peaks[:, None]
    return findings._replace(inputs=inputs, is_activity=regulators.is_activity)
