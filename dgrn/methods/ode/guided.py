"""The guided search: choose the shared settings, learn in a first round what to believe, then search every target.

All but the last stage work on fixed samples of all the genes, so a target's result does not depend on which other
targets were asked for.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from dgrn.data.courses import TimeCourses
from dgrn.kinetics.findings import Columns, Findings, edges_per_target, reduce_batches, take
from dgrn.kinetics.guided.ensemble import Batch, Effort, chain_keys
from dgrn.kinetics.guided.priors import Outside, Prior, power_of, trust_in, usual_mass, with_hubs
from dgrn.kinetics.guided.problem import Problem, Settings
from dgrn.kinetics.guided.records import Beliefs
from dgrn.kinetics.guided.search import Output, Search, count_batch
from dgrn.kinetics.guided.settings import choose
from dgrn.kinetics.guided.timeline import DIGITS
from dgrn.kinetics.guided.unmeasured import explained, measured_odds, rival_evidence
from dgrn.methods.known import Known
from dgrn.methods.ode.batches import STEPS_PER_SWEEP, gathered, map_batches
from dgrn.methods.ode.gates import gated_batch, with_gates
from dgrn.methods.ode.guesses import SamplePlan, activities_of, listed_in, plan_of, problem_of
from dgrn.methods.ode.options import OdeOptions
from dgrn.methods.ode.perturbations import knockout_odds
from dgrn.methods.ode.pilot import PILOT, PilotSearches
from dgrn.methods.ode.watching import watched
from dgrn.runtime.job import Job

FIRST_ROUND = Effort(chains=1, sweeps=5, screens=2)
LAST_ROUND = Effort(chains=8, sweeps=8, screens=2)
SAMPLE_GENES = 200
PLACES, FEW_GENES = 32, 50  # in all of a target's chains together, unless the data have so few genes
# Larger models make long courses dearer for each point. Where that tells, fewer chains keep the time linear.
MANY_POINTS, MANY_REGULATORS, FEWEST_CHAINS = 120, 500, 3
MOST_FIRST_CHAINS = 4  # for each of a few genes, whose luck would not average out
DOUBTED_ACTIVITY = 1.5  # more targets that it must explain, if the samples do not bear the known network out
USUAL_STIMULI = 10  # the experiments and genes that the usual odds of a stimulus are worth
MOST_CHAINS, MOST_SWEEPS = 64, 2**20


class _Round(NamedTuple):
    """What a short search of the sample found."""

    frequency: np.ndarray  # (sample, regulators), among the kinetic models
    gain: np.ndarray  # (sample,): their log Bayes factor over an unmeasured input
    stimuli: np.ndarray  # (sample, experiments that are no controls): whether the best model has one

    @property
    def stimulus_odds(self) -> float:
        """The log odds that an experiment stimulates a gene. It stays near the usual value unless they show another."""
        some = self.stimuli.sum() + USUAL_STIMULI * expit(Beliefs().stimulus_odds)
        return round(float(logit(some / (self.stimuli.size + USUAL_STIMULI))), 1)

    @property
    def measured(self) -> float:
        return measured_odds(self.gain)

    @property
    def found(self) -> np.ndarray:
        """The frequencies, as far as the kinetic models hold."""
        return self.frequency * explained(self.gain, self.measured)[:, None]


def _effort(problem: Problem, trials: int | None) -> Effort:
    """About `trials` models for each target: more chains, and once there are enough of those, longer ones."""
    if trials is None:
        # Long courses bear larger models, whose sweeps have more steps. A few genes cost little however they are run.
        chains = min(LAST_ROUND.chains, PLACES // problem.most) if len(problem.seen) > FEW_GENES else LAST_ROUND.chains
        if len(problem.regulators) > MANY_REGULATORS and len(problem.timeline.times) > MANY_POINTS:
            chains = FEWEST_CHAINS
        return LAST_ROUND._replace(chains=chains)
    sweeps = trials / (STEPS_PER_SWEEP * (2 * problem.width + 64))
    chains = int(np.clip(round(sweeps / LAST_ROUND.sweeps), 1, MOST_CHAINS))
    return LAST_ROUND._replace(chains=chains, sweeps=int(np.clip(round(sweeps / chains), 2, MOST_SWEEPS)))


def _sample(problem: Problem, names: np.ndarray, stream: str) -> np.ndarray:
    """Genes that vary, in an order that their names and the seed decide."""
    varying = np.flatnonzero(~problem.flat(np.arange(len(names))))
    if not len(varying):
        return np.arange(1)
    return varying[np.argsort(chain_keys(names[varying], stream, 1)[:, 0], kind="stable")[:SAMPLE_GENES]]


def _round(job: Job, stage: str, search: Search, batch: Batch) -> _Round:
    return _Round(**gathered(job, stage, count_batch, search, batch))


def _first_round(job: Job, search: Search, batch: Batch, known: Known | None, trust: float) -> tuple[Problem, _Round]:
    """Search the sample without a prior. A regulator acts through its activity if that explains more of it.

    `trust` is the plan's in the known network, from 0 to 1.
    """
    problem, plain = search.problem, _round(job, "search-round-1", search, batch)
    if known is None:
        return problem, plain
    possible, activities = activities_of(problem, known)

    def acting(stage: str, which: np.ndarray) -> tuple[Problem, _Round]:
        other = replace(problem, regulators=problem.regulators.with_activities(which, activities))
        return other, _round(job, stage, search._replace(problem=other), batch)

    if not possible.any():
        return problem, plain
    active = acting("search-activities", possible)[1]
    wins = expit(active.gain - plain.gain, dtype=float)
    # One target's worth of the general tendency decides for a regulator that the sample has no use for.
    gain = wins @ active.frequency - (1 - wins) @ plain.frequency + (2 * wins.mean() - 1)
    better = gain > DOUBTED_ACTIVITY * (1 - trust)
    chosen = possible & (better | problem.regulators.flat)
    return acting("search-inputs", chosen) if chosen.any() else (problem, plain)


def _prior(problem: Problem, sample: np.ndarray, first: _Round, plan: SamplePlan, known: Known | None) -> Prior:
    """What the first round says to believe."""
    found, log_mass = first.found, plan.log_mass(sample)
    power, hubs = power_of(log_mass, expit(-first.measured)), with_hubs(problem, sample, found)
    prior = Prior(plan, power, usual_mass(log_mass), sample=sample, found=hubs)
    if known is None:
        return prior
    listed = listed_in(known)
    return prior._replace(listed=listed, trust=trust_in(listed.weights[sample].toarray(), found, plan.trust))


def _groups(groups: np.ndarray, regulators: np.ndarray) -> Columns:
    members = np.argsort(groups, kind="stable")[np.sum(groups == 0) :]
    return take({"group": groups, "gene": regulators}, members) if groups.any() else {}


def _record(problem: Problem, settings: Settings, options: OdeOptions, output: Output) -> dict[str, Any]:
    unit, prior = problem.timeline.unit, output.search.prior
    record = {
        "hill": settings.hill,
        "delay": settings.delay * unit if options.delay is None else options.delay,
        "stimulus_end": None if np.isinf(settings.stimulus_end) else float(f"{settings.stimulus_end * unit:.8g}"),
        "chosen": [name for name in Settings._fields if getattr(options, name) is None],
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
    return record | {"prior_trust": prior.trust, "activities": int(problem.regulators.is_activity.sum())}


def guided_search(job: Job, data: TimeCourses, options: OdeOptions, known: Known | None) -> Findings:
    """`known` is the user's prior. Times in the options are in the data's unit."""
    known = known and known.of(data.genes[data.regulators])
    with job.stage("prepare"):
        problem, plan, knocked = problem_of(data), plan_of(data, known), knockout_odds(data)
        sample = _sample(problem, data.genes, f"{options.seed} settings")
        rival = rival_evidence(problem, np.union1d(sample, data.targets))
    search = Search(problem, data.genes, job.device, f"{options.seed} settings", PILOT, Prior(), rival)
    times = (options.delay, options.stimulus_end)
    given = [options.hill, *(time and round(time / problem.timeline.unit, DIGITS) for time in times)]
    settings = choose(problem.timeline, PilotSearches(job, search, sample), *given)

    sample = np.sort(sample)
    effort = FIRST_ROUND._replace(chains=min(SAMPLE_GENES // len(sample), MOST_FIRST_CHAINS))
    search = search._replace(stream=f"{options.seed} first", effort=effort)
    problem, first = _first_round(job, search, Batch(sample, [settings] * len(sample)), known, plan.trust)
    problem = replace(problem, beliefs=problem.beliefs._replace(stimulus_odds=first.stimulus_odds))
    prior = _prior(problem, sample, first, plan, known)._replace(outside=knocked and Outside(*knocked))

    effort = _effort(problem, options.trials)
    search = search._replace(problem=problem, stream=f"{options.seed} last", effort=effort, prior=prior)
    regulators, most = problem.regulators, edges_per_target(options.top, len(data.targets))
    output = Output(search, first.measured, regulators.groups(problem.noise), most, options.keep)
    whole = Batch(data.targets, [settings] * len(data.targets))
    results = watched(
        job, data.genes, map_batches(job, "search", gated_batch, with_gates(output, options), search, whole)
    )
    groups, record = _groups(output.groups, data.regulators), _record(problem, settings, options, output)
    findings = reduce_batches(results, options.top, groups, record)
    if not regulators.is_activity.any():
        return findings
    inputs = regulators.mean[:, : problem.timeline.courses[-1].stop] * regulators.peaks[:, None]
    return findings._replace(inputs=inputs, is_activity=regulators.is_activity)
