"""Ranking regulators by the evidence that their activity changed: their targets' change, and their own."""

from typing import Any, NamedTuple

import numpy as np

from dgrn.regulons.enrichment import QUARTILE, enrichment, inflation, lengths, standardised
from dgrn.regulons.weights import STRONGEST

TAIL = 10  # degrees of freedom of a bystander's z-score, which shares targets with drivers and so has long tails
UNSEEN = 0.5  # the share of drivers whose mRNA does not show it, as after phosphorylation
OWN_SHAPE = 0.2  # the others' mRNA ranks among the genes as Beta(0.2, 1): two thirds are in the best tenth

CONVINCING = 2.0  # a z-score of inferred targets; past it, more of the same says little about their regulator


class Ranking(NamedTuple):
    """(regulators,) arrays, in the order given."""

    score: np.ndarray  # the evidence, in natural log units; not negative
    direction: np.ndarray  # 1 or -1: the sign of the change in activity
    p: np.ndarray  # that a regulator with no part in the change would stand out as far among the others
    targets_z: np.ndarray  # the targets' change, in units of a typical regulator's
    readout: Any  # (regulators, genes) CSR: the weights of the activity, the regulator's own gene among them


def rank_known(regulons: Any, own: np.ndarray, statistic: np.ndarray) -> Ranking:
    """With known targets, they are the witness. A regulator's own mRNA can add much, and take away little.

    `regulons` is (regulators, genes) CSR with signed weights; `own` is each regulator's gene, or -1;
    `statistic` is each gene's change in units of its spread.
    """
    from scipy.special import log_ndtr

    change, counts = standardised(statistic), np.diff(regulons.indptr)
    typical = abs(regulons).sum(axis=1) / np.maximum(counts, 1)
    readout = _with_own(regulons, own, np.where(typical > 0, STRONGEST * typical, 1))
    direction = np.where(readout @ change < 0, -1, 1)
    z = enrichment(regulons, statistic)
    scale = inflation(z[counts > 0])
    # No driver rests on one target.
    best = _shares(regulons, direction, change).max(axis=1).toarray().ravel() / lengths(regulons)
    support = (direction * z - best) / scale
    place = _places(change)[own]
    place = np.where(own < 0, 0.5, np.where(direction > 0, place, 1 - place))
    odds = np.log(UNSEEN + (1 - UNSEEN) * OWN_SHAPE * place ** (OWN_SHAPE - 1))
    # The odds average 1 by chance, so dividing a p-value by them leaves it one.
    p = np.minimum(2 * np.exp(log_ndtr(-support) - odds), 1)
    return Ranking(
        _surprise(support) + odds - np.log(UNSEEN + (1 - UNSEEN) * OWN_SHAPE), direction, p, z / scale, readout
    )


def rank_inferred(regulons: Any, own: np.ndarray, statistic: np.ndarray, trust: float) -> Ranking:
    """With targets that were inferred from its mRNA, that is the witness, and the targets only vouch for it.

    They can double its evidence or cancel it, as far as correlations deserve `trust` (0 to 1).
    """
    from scipy.special import ndtr

    change, z = standardised(statistic), enrichment(regulons, statistic)
    scale = inflation(z[np.diff(regulons.indptr) > 0])
    readout = _with_own(regulons.multiply(trust / scale / lengths(regulons)[:, None]).tocsr(), own, np.ones(len(own)))
    direction = np.where(readout @ change < 0, -1, 1)
    shown = np.maximum(direction * change[own], 0) * (own >= 0)
    vouched = shown * (1 + trust * np.tanh(direction * z / scale / CONVINCING))
    bulk = max(float(np.median(np.abs(change - np.median(change)))) / QUARTILE, 1e-12)
    p = 2 * ndtr(-np.minimum(shown, vouched) / bulk)
    return Ranking(np.maximum(_surprise(vouched) - np.log(2), 0), direction, p, z / scale, readout)


def leading_targets(regulons: Any, direction: np.ndarray, statistic: np.ndarray, most: int) -> list[np.ndarray]:
    """For each regulator, the targets that add most to the evidence for its direction, best first."""
    shares = _shares(regulons, direction, standardised(statistic)).tocoo()
    order = np.lexsort((shares.col, -shares.data, shares.row))
    rows = shares.row[order]
    kept = (np.arange(len(rows)) - regulons.indptr[rows] < most) & (shares.data[order] > 0)
    return np.split(shares.col[order][kept], np.cumsum(np.bincount(rows[kept], minlength=len(direction)))[:-1])


def _shares(regulons: Any, direction: np.ndarray, change: np.ndarray) -> Any:
    """Each edge's part in its regulator's sum, positive where it supports the direction."""
    data = regulons.data * change[regulons.indices] * np.repeat(direction, np.diff(regulons.indptr))
    return type(regulons)((data, regulons.indices, regulons.indptr), regulons.shape)


def _with_own(regulons: Any, own: np.ndarray, weights: np.ndarray) -> Any:
    rows = np.flatnonzero(own >= 0)
    return regulons + type(regulons)((weights[rows], (rows, own[rows])), regulons.shape)


def _places(change: np.ndarray) -> np.ndarray:
    """Each gene's mid-rank as a share of all, near 0 for the largest rise."""
    ordered = np.sort(change)
    return 1 - (np.searchsorted(ordered, change) + np.searchsorted(ordered, change, "right")) / (2 * len(change))


def _surprise(z: np.ndarray) -> np.ndarray:
    from scipy.special import stdtr

    return -np.log(stdtr(TAIL, -z))
