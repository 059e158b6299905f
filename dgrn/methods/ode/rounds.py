"""Short searches of a sample of the genes, which tell the last round what to believe and which forms to try."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from dgrn.device.lanes import padded
from dgrn.kinetics.guided.forms import all_forms, gate_forms, genes_differ, other_hills
from dgrn.kinetics.guided.launch import Batch, Effort, Models, chain_keys
from dgrn.kinetics.guided.priors import Prior, power_of, trust_in, usual_mass
from dgrn.kinetics.guided.problem import Problem, Settings
from dgrn.kinetics.guided.records import Beliefs
from dgrn.kinetics.guided.search import Search, believed, count_batch
from dgrn.kinetics.guided.unmeasured import explained, measured_odds
from dgrn.kinetics.guided.waves import Waves, stimuli_of
from dgrn.methods.known import Known
from dgrn.methods.ode.batches import gathered
from dgrn.methods.ode.guesses import SamplePlan, activities_of, listed_in
from dgrn.methods.ode.options import OdeOptions
from dgrn.methods.ode.pilot import PilotSearches
from dgrn.runtime.job import Job

SAMPLE_GENES = 200
SHORT_ROUND = Effort(chains=1, sweeps=5, screens=2)
MOST_FIRST_CHAINS = 4  # for each of a few genes, whose luck would not average out
DOUBTED_ACTIVITY = 1.5  # more targets that it must explain, if the samples do not bear the known network out
USUAL_STIMULI = 10  # the experiments and genes that the usual odds of a stimulus are worth


class _Round(NamedTuple):
    """What a short search of the sample found."""

    frequency: np.ndarray  # (sample, regulators), among the kinetic models
    gain: np.ndarray  # (sample,): their log Bayes factor over an unmeasured input
    members: np.ndarray  # with `states`, each one's best model
    states: np.ndarray

    def stimulus_odds(self, problem: Problem) -> float:
        """The log odds that an experiment stimulates a gene. It stays near the usual value unless they show another."""
        stimuli = stimuli_of(problem, self.states)
        some = stimuli.sum() + USUAL_STIMULI * expit(Beliefs().stimulus_odds)
        return round(float(logit(some / (stimuli.size + USUAL_STIMULI))), 1)

    @property
    def measured(self) -> float:
        return measured_odds(self.gain)

    @property
    def held(self) -> np.ndarray:
        """How far the frequencies count, (sample,)."""
        return believed(self.gain, self.measured)

    @property
    def found(self) -> np.ndarray:
        """The frequencies, as far as the kinetic models hold."""
        return self.frequency * explained(self.gain, self.measured)[:, None]


def _effort(sample: np.ndarray, forms: int) -> Effort:
    chains = min(SAMPLE_GENES // len(sample), MOST_FIRST_CHAINS)
    return SHORT_ROUND._replace(chains=padded(chains, forms))


def sample_of(problem: Problem, names: np.ndarray, stream: str) -> np.ndarray:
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
    prior = Prior(plan, power_of(log_mass, expit(-first.measured)), usual_mass(log_mass))
    if known is None:
        return prior
    listed = listed_in(known)
    trust = trust_in(listed.weights[sample].toarray(), found, plan.trust)
    return prior._replace(listed=listed, trust=trust, curated=plan.trust * (not known.prior.ranked))


def _waves(pilot: PilotSearches, first: _Round, settings: Settings, options: OdeOptions) -> Waves:
    """Other forms are worth a search only where the kinetics hold."""
    if first.measured < 0:
        return Waves((settings,))
    gates = gate_forms(settings, hill_given=options.hill is not None, delay_given=options.delay is not None)
    tries, best = [settings, *other_hills(settings)], Models(first.members, first.states)
    differ = options.hill is None and genes_differ(pilot.refit_sample("settings-forms", tries, best))
    return Waves(all_forms(settings, gates) if differ else (settings,), gates=gates)


def learn(
    job: Job,
    pilot: PilotSearches,
    settings: Settings,
    prior: Prior,
    plan: SamplePlan,
    known: Known | None,
    options: OdeOptions,
) -> tuple[Search, float]:
    """The pilot's search with the problem, prior and forms that the sample calls for; and the log odds that kinetic
    models explain a target. `prior` holds what is known from other experiments.
    """
    sample = np.sort(pilot.sample)
    batch = Batch(sample, [settings] * len(sample))
    search = pilot.shared._replace(stream=f"{options.seed} first", effort=_effort(sample, 1), prior=prior)
    problem, first = _first_round(job, search, batch, known, plan.trust)
    problem = replace(problem, beliefs=problem.beliefs._replace(stimulus_odds=first.stimulus_odds(problem)))
    hubs = prior.learned_hubs(problem, sample, first.frequency, first.held)
    prior = _prior(problem, sample, first, plan, known)._replace(outside=prior.outside, hubs=hubs)
    search, waves = (
        search._replace(problem=problem, prior=prior),
        _waves(replace(pilot, shared=pilot.shared._replace(problem=problem)), first, settings, options),
    )
    if len(waves.forms) > 1:  # the forms together tell the hubs much better
        effort, stream = _effort(sample, len(waves.forms)), f"{options.seed} second"
        second = _round(
            job, "search-round-2", search._replace(stream=stream, effort=effort, waves=Waves(waves.forms)), batch
        )
        prior = prior._replace(hubs=prior.learned_hubs(problem, sample, second.frequency, second.held))
    return search._replace(prior=prior, waves=waves), first.measured
