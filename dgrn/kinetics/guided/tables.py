"""From a batch's ensembles to the rows that users read, in their units."""

import numpy as np

from dgrn.kinetics import findings
from dgrn.kinetics.findings import Columns
from dgrn.kinetics.guided import layout
from dgrn.kinetics.guided.ensemble import Ensemble, as_edges
from dgrn.kinetics.guided.inputs import OFFSET
from dgrn.kinetics.guided.problem import Problem

MOST_BEHIND = 12.0  # in log posterior, for a model to count as accepted


def edge_rows(
    problem: Problem, targets: np.ndarray, frequency: np.ndarray, groups: np.ndarray, most: int | None
) -> Columns:
    """The best edges of each target. `frequency` is (targets, 2, regulators)."""
    regulators, parts = problem.regulators.genes, []
    for target, shares in zip(targets, frequency.astype(np.float32), strict=True):
        others = np.flatnonzero(regulators != target)
        activation, inhibition = shares[:, others]
        total = np.minimum(activation + inhibition, 1)
        edges = {
            "regulator": regulators[others],
            "target": np.full(len(others), target),
            "score": total,
            "sign": np.sign(activation - inhibition).astype(np.int8),
            "frequency": total,
            "activation": activation,
            "inhibition": inhibition,
            "group": groups[others],
        }
        parts.append(findings.best_edges(edges, most))
    return findings.join(parts)


def accepted(problem: Problem, found: Ensemble, row: int) -> list[int]:
    """The accepted records of a target, best first, one for each set of regulators."""
    first: dict[frozenset[int], int] = {}
    near = np.flatnonzero(found.merits[row] >= found.merits[row].max() - MOST_BEHIND)
    members = as_edges(problem, found.models.members[row], found.forms, found.form[row])
    for record in near[np.argsort(-found.merits[row, near], kind="stable")]:
        first.setdefault(frozenset(members[record].tolist()), record)
    return list(first.values())


def model_rows(problem: Problem, targets: np.ndarray, found: Ensemble, kept: list[list[int]]) -> Columns:
    """A row for each term of each kept model."""
    places = [(row, rank, record) for row, records in enumerate(kept) for rank, record in enumerate(records, 1)]
    row, rank, record = np.array(places, int).reshape(-1, 3).T
    members, states = (array[row, record] for array in found.models)
    members = as_edges(problem, members, found.forms, found.form[row, record])
    weights = np.exp(found.merits[row, record] - found.merits.max(axis=1)[row])
    weights /= np.bincount(row, weights)[row]
    listed = members >= 0
    listed[:, 0] = True  # a model without regulators has one row too
    model, term = np.nonzero(listed)
    member, values = members[model, term], np.exp(states[model, : layout.SIZE].astype(float))
    column, target, regulators = np.maximum(member, 0) % problem.width, targets[row[model]], problem.regulators
    decay = values[:, layout.DECAY] / problem.timeline.unit
    hill, delay, end, joint = np.array(found.forms, float)[found.form[row, record][model]].T
    weight, peak = values[np.arange(len(model)), layout.WEIGHTS + term], regulators.peaks[column]
    binding = peak * np.where(joint, weight / regulators.lack_sizes[column], regulators.sizes[column] / weight)
    strengths = states[model, layout.STRENGTHS :][:, : len(problem.timeline.courses)].astype(float)
    stimuli = (
        np.sign(strengths) * np.expm1(np.abs(strengths)) * problem.timeline.stimulated * (end > -np.inf)[:, None] + 0
    )
    return {
        "target": target,
        "model": rank[model],
        "regulator": np.where(member < 0, -1, regulators.genes[column]),
        "sign": np.select([member < 0, member < problem.width], [0, 1], -1).astype(np.int8),
        "K": np.where(member < 0, np.nan, binding).astype(np.float32),
        "weight": weights[model].astype(np.float32),
        "log_evidence": states[model, layout.SCORE],
        "r0": (values[:, layout.CEILING] * decay * problem.peaks[target]).astype(np.float32),
        "d": decay.astype(np.float32),
        "e": values[:, layout.BASAL].astype(np.float32),
        **{f"stimulus_{k}": stimulus for k, stimulus in enumerate(stimuli.T.astype(np.float32), 1)},
        "hill": hill.astype(np.float32),
        "delay": (delay * problem.timeline.unit).astype(np.float32),
        "offset": (OFFSET * peak * joint * (member >= 0)).astype(np.float32),
    }
