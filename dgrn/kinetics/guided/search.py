"""The tasks of a guided search. Each takes what all share and one batch, and returns arrays."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dgrn.device import get_device
from dgrn.errors import RunError
from dgrn.kinetics import findings
from dgrn.kinetics.findings import Columns
from dgrn.kinetics.guided import tables
from dgrn.kinetics.guided.ensemble import Ensemble, Explorer, explore
from dgrn.kinetics.guided.launch import Batch, Effort, chain_keys, curves, no_models
from dgrn.kinetics.guided.priors import Odds, Prior
from dgrn.kinetics.guided.problem import Problem
from dgrn.kinetics.guided.unmeasured import explained, prevalence
from dgrn.kinetics.guided.waves import Waves, explore_in_waves

REFIT = Effort(chains=1, sweeps=3, screens=0)
LEAST_GAIN = 2.0  # of log posterior over a model without regulators, for the data to say anything
WORST_MISFIT = 0.5  # the share of its variation that a target's best curve may miss, beyond the noise
NOISE_ALLOWED = 4  # times the noise's variance, which is only an average over the genes
# Where no model holds, a regulator that fits better than others is still likelier, but its Bayes factor is not to be
# taken at its word: it is bounded below, and raised to this power.
FAINT, LEAST_FACTOR = 0.2, 0.01
# In data that the kinetics explain, a target that they miss tends to have more regulators than a model holds, and the
# ones that were found are right this often.
STILL_RIGHT = 0.75
# The rival is fitted generously. Where it is the exception all the same, it has to win by this much log evidence.
MARGIN = 8.0
MODESTY = 0.7  # the power of odds above 1 that makes them true as often as they say, on simulations


class Search(NamedTuple):
    """What every task of a stage needs."""

    problem: Problem
    names: np.ndarray  # of the genes; they key the random numbers
    device: str
    stream: str  # the seed and the stage
    effort: Effort
    prior: Prior
    rival: np.ndarray  # (genes,): the log evidence of an unmeasured input
    waves: Waves | None = None  # without, all chains have the batch's settings
    reach: float = np.inf  # of log evidence: a target further below its rival is not worth a second wave


class Output(NamedTuple):
    """What the last round needs besides."""

    search: Search
    measured: float  # the prior log odds that kinetic models, and not an unmeasured input, explain a target
    groups: np.ndarray
    edges_per_target: int | None
    keep: int


def _explore(search: Search, batch: Batch, odds: Odds) -> Ensemble:
    effort, names = search.effort if batch.refit is None else REFIT, search.names[batch.targets]
    device, problem, waves = get_device(search.device), search.problem, search.waves
    if waves is None or batch.refit is not None:
        found = explore(
            device, problem, batch, odds.places(problem), chain_keys(names, search.stream, effort.chains), effort
        )
    else:
        explorer = Explorer(device, problem, odds.places(problem), list(dict.fromkeys(waves.forms + waves.gates)))
        bar = search.rival[batch.targets] - search.reach
        found = explore_in_waves(explorer, batch.targets, names, search.stream, effort, waves, bar)
    if (failed := ~(np.abs(found.posterior.max(axis=1)) < 1e20)).any():
        raise RunError(f"The search for {names[failed][0]} failed: no model has a finite error.")
    return found


def _over_rival(search: Search, targets: np.ndarray, found: Ensemble, odds: Odds) -> np.ndarray:
    """The log Bayes factor of the kinetic models over an unmeasured input."""
    excess = odds.excess(search.problem, found.frequency.sum(axis=1))
    return found.posterior.max(axis=1) - excess - search.rival[targets]


def weigh_batch(search: Search, batch: Batch) -> Columns:
    """Each target's log posterior under its settings, and its best model."""
    found = _explore(search, batch, search.prior.odds(search.problem, batch.targets))
    return {"evidence": found.posterior.max(axis=1), **found.best()._asdict()}


def count_batch(search: Search, batch: Batch) -> Columns:
    """The frequency of each regulator, (targets, regulators), and each target's gain over the rival and best model."""
    odds = search.prior.odds(search.problem, batch.targets)
    found = _explore(search, batch, odds)
    gain = _over_rival(search, batch.targets, found, odds)
    return {"frequency": found.frequency.sum(axis=1), "gain": gain.astype(np.float32), **found.best()._asdict()}


def _modest(frequency: np.ndarray) -> np.ndarray:
    """Frequencies, (targets, 2, regulators), with room left for the good models that no chain found."""
    total = np.clip(frequency.sum(axis=1, keepdims=True), 0.5, 1)
    return frequency / total / (1 + (1 / total - 1) ** MODESTY)


def _fall_back(prior: Odds, frequency: np.ndarray) -> np.ndarray:
    """The probability of each edge if the target's input was not measured, (targets, 2, regulators).

    It may still be a candidate, acting through something other than its expression.
    """
    odds, total = prior.edges, prior.edges.sum(axis=1, keepdims=True)
    # One factor serves both signs: an idle inhibitor fits better than an idle activator, which says nothing.
    factors = frequency.sum(axis=1, keepdims=True) / np.maximum(total / (1 + total), 1e-300)
    leaning = odds * prior.leaning
    moved = leaning * total / np.maximum(leaning.sum(axis=1, keepdims=True), 1e-300) * (factors + LEAST_FACTOR) ** FAINT
    moved *= odds.sum(axis=(1, 2), keepdims=True) / np.maximum(moved.sum(axis=(1, 2), keepdims=True), 1e-300)
    chances = prior.known[:, None, None] * moved / (1 + moved.sum(axis=1, keepdims=True))
    # Those odds share a fixed sum, which would keep even a plain member of a known regulon in doubt.
    return chances * np.maximum(prior.resembling[:, None] / np.maximum(chances.sum(axis=1, keepdims=True), 1e-300), 1)


def _wrong(measured: float) -> float:
    """How often the regulators that were found are wrong, for a target that the rival explains."""
    return 1 - STILL_RIGHT * expit(measured)


def believed(gain: np.ndarray, measured: float) -> np.ndarray:
    """How far each target's frequencies count. `gain` is over the rival; `measured` as in `Output`."""
    return 1 - _wrong(measured) * _unmeasured(gain, measured)


def _unmeasured(gain: np.ndarray, measured: float) -> np.ndarray:
    """A target that the rival fits about as well may have regulators that were missed. Only a clear win counts."""
    return 1 - explained(gain + MARGIN * (1 - prevalence(expit(-measured))), measured)


def _probabilities(found: Ensemble, odds: Odds, gain: np.ndarray, measured: float) -> tuple[np.ndarray, np.ndarray]:
    """Of each edge, and of an unmeasured input to each target."""
    shown = _modest(found.frequency) * believed(gain, measured)[:, None, None]
    missed = _fall_back(odds, found.frequency) * _wrong(measured) * (1 - explained(gain, measured))[:, None, None]
    return shown + (1 - shown.sum(axis=1, keepdims=True)) * missed, _unmeasured(gain, measured)


def _misfit(problem: Problem, targets: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean square error over the squared mean, and whether it is too large."""
    seen, known = problem.seen[targets].astype(float), problem.counts[targets] > 0
    missed, mean = np.mean((fitted - seen) ** 2, axis=1, where=known), seen.mean(axis=1, where=known)
    noise = np.mean((problem.noise.level * (seen + problem.noise.floor / problem.peaks[targets, None])) ** 2, axis=1)
    error = np.divide(missed, mean**2, out=np.zeros(len(targets)), where=mean > 0)
    return error, missed > WORST_MISFIT * seen.var(axis=1, where=known) + NOISE_ALLOWED * noise


def search_batch(output: Output, batch: Batch) -> Columns:
    """Edges, statuses, kept models and best curves of targets that share their settings, packed."""
    search, targets = output.search, batch.targets
    problem, device = search.problem, get_device(search.device)
    odds, flat = search.prior.odds(problem, targets), problem.flat(targets)
    found = _explore(search, batch, odds)
    alone = _explore(search, batch._replace(refit=no_models(problem, len(targets))), odds)
    fitted = curves(device, problem, Batch(targets, found.best_forms(), found.best())).astype(float)

    frequency, unmeasured = _probabilities(found, odds, _over_rival(search, targets, found, odds), output.measured)
    frequency[flat], unmeasured[flat] = 0, 0
    gain = found.posterior.max(axis=1) - alone.posterior.max(axis=1)
    error, unexplained = _misfit(problem, targets, fitted)
    supported = (gain >= LEAST_GAIN) & (found.best().members[:, 0] >= 0) & (unmeasured < 0.5)
    status = np.select(
        [flat, unexplained, supported], [findings.UNINFORMATIVE, findings.NO_FIT, findings.OK], findings.UNINFORMATIVE
    )
    accepted = [tables.accepted(problem, found, row) for row in range(len(targets))]
    summary = {
        "target": targets,
        "status": status,
        "tried": found.tried,
        "accepted": np.array([len(records) for records in accepted]),
        "best_error": error,
        "log_bayes_factor": gain,
        "unmeasured": unmeasured.astype(np.float32),
    }
    edges = tables.edge_rows(problem, targets, frequency, output.groups, output.edges_per_target)
    models = tables.model_rows(problem, targets, found, [records[: output.keep] for records in accepted])
    shown = fitted[:, : problem.timeline.courses[-1].stop] * problem.peaks[targets, None]
    return findings.pack(edges=edges, targets=summary, models=models) | {"curves": shown}
