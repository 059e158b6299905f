"""The whole search for a batch of targets: every experiment on its own, then combined."""

import hashlib
from typing import NamedTuple

import numpy as np

from dgrn.device import get_device
from dgrn.errors import RunError
from dgrn.kinetics import findings
from dgrn.kinetics.findings import Columns
from dgrn.kinetics.paper.course import Course
from dgrn.kinetics.paper.ensemble import Ensemble, Models, Trials, simulate
from dgrn.kinetics.paper.frequencies import LEAST_VARIATION, target_edges
from dgrn.kinetics.paper.integrator import BINDING, DECAY, RATE, STIMULUS


class Search(NamedTuple):
    """What every task needs."""

    courses: list[Course]
    genes: np.ndarray  # names, which key the random numbers
    regulators: np.ndarray
    targets: np.ndarray
    time_unit: float
    trials: int | None
    hill: float
    threshold: float
    combine: str
    keep: int
    edges_per_target: int | None
    seed: int
    device: str


def _keys(names: np.ndarray, seed: int, experiment: int) -> np.ndarray:
    """Two random words for each gene, which nothing but these three decide."""
    digests = [hashlib.blake2b(f"{seed} {experiment} {name}".encode(), digest_size=8).digest() for name in names]
    return np.array([np.frombuffer(digest, "<u4") for digest in digests])


def _varies(goals: np.ndarray) -> np.ndarray:
    seen = goals[:, 1] > 0
    return goals[:, 0].std(axis=1, where=seen) > LEAST_VARIATION * goals[:, 0].mean(axis=1, where=seen)


def _model_rows(search: Search, experiment: int, targets: np.ndarray, found: Ensemble) -> Columns:
    """The accepted among the kept models, a row for each term, in the user's units."""
    members, means = found.models.members, search.courses[experiment].means
    listed = members != 0
    listed[:, :, 0] = True  # a model without regulators has one row too
    gene, model, term = np.nonzero(listed & (found.errors < search.threshold)[:, :, None] & (search.keep > 0))
    member, values = members[gene, model, term], np.exp(found.models.parameters)
    regulator = np.where(member == 0, -1, search.regulators[np.abs(member) - 1])
    return {
        "target": targets[gene],
        "model": model + 1,
        "regulator": regulator,
        "sign": np.sign(member).astype(np.int8),
        "K": np.where(member == 0, np.nan, means[regulator] / values[gene, model, BINDING + term]).astype(np.float32),
        "experiment": np.full(len(gene), experiment + 1),
        "error": found.errors[gene, model],
        "r0": (values[gene, model, RATE] * means[targets[gene]] / search.time_unit).astype(np.float32),
        "d": values[gene, model, DECAY] / np.float32(search.time_unit),
        "e": values[gene, model, STIMULUS],
    }


def search_batch(search: Search, rows: np.ndarray) -> Columns:
    """Edges, statuses, kept models and best curves for these positions in ``search.targets``, packed."""
    device, targets, count = get_device(search.device), search.targets[rows], len(search.regulators)
    itself = np.where(np.isin(targets, search.regulators), np.searchsorted(search.regulators, targets), count)
    ensembles, curves, models = [], [], []
    for number, course in enumerate(search.courses):
        keys = _keys(search.genes[targets], search.seed, number)
        trials = Trials(device, course, rows, itself, keys, search.trials, search.hill)
        found = trials.search(search.threshold, search.keep)
        if (failed := ~(found.errors[:, 0] < 1e30)).any():
            raise RunError(f"The search for {search.genes[targets[failed][0]]} failed: no model has a finite error.")
        best = Models(*(array[:, :1] for array in found.models))
        curves.append(simulate(device, course, rows, best, search.hill)[1][:, 0] * course.means[targets, None])
        models.append(_model_rows(search, number, targets, found))
        ensembles.append(found)

    accepted = np.column_stack([found.accepted for found in ensembles])
    varies = np.column_stack([_varies(course.goals[rows]) for course in search.courses])
    edges = []
    for k, target in enumerate(targets):
        counts = np.stack([found.counts[k] for found in ensembles])
        table = target_edges(counts, accepted[k], varies[k], max(1, count - (itself[k] < count)), search.combine)
        ends = {"regulator": search.regulators[table.pop("regulator")], "target": np.full(len(table["score"]), target)}
        edges.append(findings.best_edges(ends | table, search.edges_per_target))
    fitted = np.where((varies & (accepted > 0)).any(axis=1), findings.OK, findings.NO_FIT)
    summary = {
        "target": targets,
        "status": np.where(varies.any(axis=1), fitted, findings.UNINFORMATIVE),
        "tried": np.sum([found.tried for found in ensembles], axis=0),
        "accepted": accepted.sum(axis=1),
        "best_error": np.min([found.errors[:, 0] for found in ensembles], axis=0),
        **{f"accepted_{k}": column for k, column in enumerate(accepted.T, 1)},
    }
    tables = {"edges": findings.join(edges), "targets": summary, "models": findings.join(models)}
    return findings.pack(**tables) | {"curves": np.hstack(curves)}
