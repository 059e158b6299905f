"""The tasks of a guided search. Each takes what all share and one batch, and returns arrays."""

from typing import NamedTuple

import numpy as np

from dgrn.device import get_device
from dgrn.errors import RunError
from dgrn.kinetics import findings
from dgrn.kinetics.findings import Columns
from dgrn.kinetics.guided import layout
from dgrn.kinetics.guided.ensemble import Batch, Effort, Ensemble, chain_keys, curves, explore, no_models
from dgrn.kinetics.guided.priors import Prior
from dgrn.kinetics.guided.problem import Problem

REFIT = Effort(chains=1, sweeps=3, rounds=0)
LEAST_GAIN = 2.0  # of log posterior over a model without regulators, for the data to say anything
MOST_BEHIND = 12.0  # in log posterior, for a model to count as accepted
WORST_MISFIT = 0.5  # the share of its variation that a target's best curve may miss, beyond the noise


class Search(NamedTuple):
    """What every task of a stage needs."""

    problem: Problem
    names: np.ndarray  # of the genes; they key the random numbers
    device: str
    stream: str  # the seed and the stage
    effort: Effort
    prior: Prior


class Output(NamedTuple):
    """What the last round needs besides."""

    search: Search
    groups: np.ndarray
    edges_per_target: int | None
    keep: int


def _explore(search: Search, batch: Batch) -> Ensemble:
    effort = search.effort if batch.refit is None else REFIT
    names, odds = search.names[batch.targets], search.prior.odds(search.problem, batch.targets)
    keys, device = chain_keys(names, search.stream, effort.chains), get_device(search.device)
    found = explore(device, search.problem, batch, odds, keys, effort)
    if (failed := ~(np.abs(found.posterior.max(axis=1)) < 1e20)).any():
        raise RunError(f"The search for {names[failed][0]} failed: no model has a finite error.")
    return found


def weigh_batch(search: Search, batch: Batch) -> Columns:
    """Each target's log posterior under its settings, and its best model."""
    found = _explore(search, batch)
    return {"evidence": found.posterior.max(axis=1), **found.best()._asdict()}


def count_batch(search: Search, batch: Batch) -> Columns:
    """The frequency of each regulator, (targets, regulators)."""
    return {"frequency": np.minimum(_explore(search, batch).frequency.sum(axis=1), 1)}


def _edges(output: Output, targets: np.ndarray, frequency: np.ndarray) -> Columns:
    regulators, parts = output.search.problem.regulators, []
    for target, shares in zip(targets, frequency, strict=True):
        others = np.flatnonzero(regulators != target)
        total = shares[:, others].sum(axis=0)
        # A regulator that moves between places during a sweep can be counted twice in it.
        activation, inhibition = shares[:, others] / np.maximum(total, 1)
        edges = {
            "regulator": regulators[others],
            "target": np.full(len(others), target),
            "score": np.minimum(total, 1),
            "sign": np.sign(activation - inhibition).astype(np.int8),
            "frequency": np.minimum(total, 1),
            "activation": activation,
            "inhibition": inhibition,
            "group": output.groups[others],
        }
        parts.append(findings.best_edges(edges, output.edges_per_target))
    return findings.join(parts)


def _distinct(found: Ensemble, row: int) -> list[int]:
    """The accepted records of a target, best first, one for each set of regulators."""
    first: dict[frozenset[int], int] = {}
    accepted = np.flatnonzero(found.merits[row] >= found.merits[row].max() - MOST_BEHIND)
    members = found.models.members[row]
    for record in accepted[np.argsort(-found.merits[row, accepted], kind="stable")]:
        first.setdefault(frozenset(members[record].tolist()), record)
    return list(first.values())


def _model_rows(problem: Problem, targets: np.ndarray, found: Ensemble, kept: list[list[int]]) -> Columns:
    """A row for each term of each kept model, in the user's units."""
    places = [(row, rank, record) for row, records in enumerate(kept) for rank, record in enumerate(records, 1)]
    row, rank, record = np.array(places, int).reshape(-1, 3).T
    members, states = (array[row, record] for array in found.models)
    listed = members >= 0
    listed[:, 0] = True  # a model without regulators has one row too
    model, term = np.nonzero(listed)
    member, values = members[model, term], np.exp(states[model, : layout.SIZE].astype(float))
    column, target = np.maximum(member, 0) % problem.width, targets[row[model]]
    regulator, decay = problem.regulators[column], values[:, layout.DECAY] / problem.time_unit
    binding = problem.sizes[column] * problem.peaks[regulator] / values[np.arange(len(model)), layout.WEIGHTS + term]
    strengths = states[model, layout.STRENGTHS :]
    stimuli = np.sign(strengths) * np.expm1(np.abs(strengths)) + 0
    return {
        "target": target,
        "model": rank[model],
        "regulator": np.where(member < 0, -1, regulator),
        "sign": np.select([member < 0, member < problem.width], [0, 1], -1).astype(np.int8),
        "K": np.where(member < 0, np.nan, binding).astype(np.float32),
        "log_evidence": states[model, layout.SCORE],
        "r0": (values[:, layout.CEILING] * decay * problem.peaks[target]).astype(np.float32),
        "d": decay.astype(np.float32),
        "e": values[:, layout.BASAL].astype(np.float32),
        **{f"stimulus_{k}": stimulus for k, stimulus in enumerate(stimuli.T, 1)},
    }


def search_batch(output: Output, batch: Batch) -> Columns:
    """Edges, statuses, kept models and best curves of targets that share their settings, packed."""
    search, targets = output.search, batch.targets
    problem, device = search.problem, get_device(search.device)
    found = _explore(search, batch)
    alone = _explore(search, batch._replace(refit=no_models(problem, len(targets))))
    distinct = [_distinct(found, row) for row in range(len(targets))]
    fitted = curves(device, problem, batch._replace(refit=found.best())).astype(float)

    seen, known = problem.seen[targets].astype(float), problem.counts[targets] > 0
    missed, mean = np.mean((fitted - seen) ** 2, axis=1, where=known), seen.mean(axis=1, where=known)
    noise = np.mean((problem.noise.level * (seen + problem.noise.floor / problem.peaks[targets, None])) ** 2, axis=1)
    gain = found.posterior.max(axis=1) - alone.posterior.max(axis=1)
    unexplained = missed > WORST_MISFIT * seen.var(axis=1, where=known) + 4 * noise
    status = np.select(
        [problem.flat(targets), unexplained, gain < LEAST_GAIN],
        [findings.UNINFORMATIVE, findings.NO_FIT, findings.UNINFORMATIVE],
        findings.OK,
    )
    summary = {
        "target": targets,
        "status": status,
        "tried": found.tried,
        "accepted": np.array([len(records) for records in distinct]),
        "best_error": np.divide(missed, mean**2, out=np.zeros(len(targets)), where=mean > 0),
        "log_bayes_factor": gain,
    }
    frequency = found.frequency * ~problem.flat(targets)[:, None, None]
    models = _model_rows(problem, targets, found, [records[: output.keep] for records in distinct])
    tables = findings.pack(edges=_edges(output, targets, frequency), targets=summary, models=models)
    return tables | {"curves": fitted * problem.peaks[targets, None]}
