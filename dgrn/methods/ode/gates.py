"""A second search for genes that need several activators at once.

Activators add up in the rate law, so it cannot say that a gene is off when any one of them is. The search then finds
the gene stimulated in most experiments, and no chain leaves that. Such a gene is searched again in the *joint* form of
the law, where each regulator enters as K / (x + offset) on the other side: the lack of an activator inhibits.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtrc, expit

from dgrn.kinetics import findings
from dgrn.kinetics.findings import Columns
from dgrn.kinetics.guided.ensemble import Batch
from dgrn.kinetics.guided.inputs import expressed, rounded
from dgrn.kinetics.guided.priors import Odds, Prior
from dgrn.kinetics.guided.problem import Problem, Settings
from dgrn.kinetics.guided.search import Output, search_batch, weigh_batch
from dgrn.methods.ode.options import OdeOptions

SURPRISING = 0.025  # the chance of so many stimuli, at the rate of all genes, below which a gene is searched again
LEAST_STIMULI = 4  # fewer are matched by some pair of regulators by chance
STEEP = 4.0  # the Hill coefficient: a complex of several factors binds steeply
OFFSET = 0.04  # of a regulator's peak, so that one near zero does not outweigh all else
SOONER = 0.5, 1.0  # a steep gate shuts before its regulators have fallen far
TRIAL_CHAINS = 2  # they agree: with no stimulus to hide behind, each regulator helps by itself
MARGIN = 2.0  # of log posterior: the prior's price for the joint form and its several tries


class _Opposite(NamedTuple):
    """A prior for reciprocals, whose activators are the inhibitors of the prior that it stands for."""

    prior: Prior

    def odds(self, problem: Problem, targets: np.ndarray) -> Odds:
        odds = self.prior.odds(problem, targets)
        return odds._replace(edges=odds.edges[:, ::-1])


class Gated(NamedTuple):
    """What the last round's tasks share."""

    plain: Output
    joint: Output | None  # None where no gene is searched again
    hill: float
    delays: tuple[float, ...]  # as shares of the run's


def with_gates(output: Output, options: OdeOptions) -> Gated:
    """Many stimuli are a sign only where the kinetics hold. An activity already sums up its regulator's partners."""
    problem, regulators = output.search.problem, output.search.problem.regulators
    if output.measured < 0 or regulators.is_activity.any():
        return Gated(output, None, STEEP, ())
    # Each keeps its abundance, which sets the prior of its K.
    lacks = expressed(
        regulators.genes, rounded(OFFSET / (regulators.mean + OFFSET)), regulators.peaks, problem.timeline
    )
    lacks = replace(lacks, peaks=regulators.peaks * regulators.sizes / lacks.sizes)
    prior: Any = _Opposite(output.search.prior)
    search = output.search._replace(problem=replace(problem, regulators=lacks), prior=prior)
    return Gated(
        output, output._replace(search=search), options.hill or STEEP, SOONER if options.delay is None else (1.0,)
    )


def gated_batch(gated: Gated, batch: Batch) -> Columns:
    """As `search_batch`. The table of models gains `hill`, `delay`, and `offset`, which is above 0 in a joint model."""
    found = _searched(gated.plain, batch)
    if gated.joint is not None:
        for row in _suspects(gated.plain.search.problem, batch.targets, findings.unpack(found, "models")):
            if (own := _joint_search(gated, batch.part(np.array([row])))) is not None:
                found = _replaced(found, row, own)
    kept = found["models.model"] <= gated.plain.keep
    return {name: column[kept] if name.startswith("models.") else column for name, column in found.items()}


def _searched(output: Output, batch: Batch) -> Columns:
    found, settings = search_batch(output._replace(keep=max(output.keep, 1)), batch), batch.settings[0]
    shared = {"hill": settings.hill, "delay": settings.delay * output.search.problem.timeline.unit, "offset": 0}
    count = len(found["models.target"])
    return found | {f"models.{name}": np.full(count, value, np.float32) for name, value in shared.items()}


def _suspects(problem: Problem, targets: np.ndarray, models: Columns) -> np.ndarray:
    """The rows of the targets whose best model has a stimulus in surprisingly many experiments."""
    stimuli = sum(column != 0 for name, column in models.items() if name.startswith("stimulus_"))
    chance = bdtrc(stimuli - 1, int(problem.timeline.stimulated.sum()), expit(problem.beliefs.stimulus_odds))
    many = (models["model"] == 1) & (chance < SURPRISING) & (stimuli >= LEAST_STIMULI)
    return np.flatnonzero(np.isin(targets, models["target"][many]))


def _joint_search(gated: Gated, one: Batch) -> Columns | None:
    """One target's rows in the joint form, if that explains it better."""
    assert gated.joint is not None
    (usual,), search = one.settings, gated.joint.search
    delays = sorted({usual.delay * share for share in gated.delays})
    # Chains that may use no stimulus have to find the regulators.
    tries = [Settings(gated.hill, delay, -np.inf) for delay in delays] + [
        Settings(gated.hill, delays[0], usual.stimulus_end)
    ]
    brief = search._replace(effort=search.effort._replace(chains=TRIAL_CHAINS))
    evidence = weigh_batch(brief, Batch(np.repeat(one.targets, len(tries)), tries))["evidence"]
    if evidence.max() < weigh_batch(gated.plain.search, one)["evidence"][0] + MARGIN:
        return None
    best = tries[evidence.argmax()]
    found = _searched(gated.joint, Batch(one.targets, [best]))
    return _as_joint(found, gated.plain.search.problem, search.problem, stimulated=best.stimulus_end > -np.inf)


def _replaced(found: Columns, row: int, own: Columns) -> Columns:
    """A batch's tables, with `own` rows for the target in this row."""
    target, result = found["targets.target"][row], {}
    for name, column in found.items():
        if (table := name.partition(".")[0]) in ("edges", "models"):
            result[name] = np.concatenate([column[found[f"{table}.target"] != target], own[name]])
        else:
            result[name] = np.concatenate([column[:row], own[name], column[row + 1 :]])
    return result


def _as_joint(found: Columns, plain: Problem, joint: Problem, stimulated: bool) -> Columns:
    """From the signs and constants of the reciprocals to those of the regulators."""
    at = np.searchsorted(plain.regulators.genes, np.maximum(found["models.regulator"], 0))
    offsets = OFFSET * plain.regulators.peaks[at]
    stimuli = {name: column * stimulated + 0 for name, column in found.items() if name.startswith("models.stimulus_")}
    return (
        found
        | stimuli
        | {
            "edges.sign": -found["edges.sign"],
            "edges.activation": found["edges.inhibition"],
            "edges.inhibition": found["edges.activation"],
            "models.sign": -found["models.sign"],
            "models.K": (joint.regulators.peaks[at] * offsets / found["models.K"]).astype(np.float32),
            "models.offset": (offsets * (found["models.sign"] != 0)).astype(np.float32),
        }
    )
