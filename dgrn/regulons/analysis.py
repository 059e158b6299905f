"""From expression and regulons to drivers and activities, in two passes over blocks of samples."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from dgrn.device import csc
from dgrn.device.host import in_order
from dgrn.regulons.activity import Readout, gene_scales
from dgrn.regulons.contrast import Errors, contrast, model_basis, q_values
from dgrn.regulons.drivers import Ranking, rank_inferred, rank_known
from dgrn.regulons.weights import trust, weigh_targets

CORRELATED_SAMPLES = 2_000  # they give a correlation to 0.02, which is plenty for weighing an edge
WORKING_VALUES = 1 << 20  # activities computed at a time

Blocks = Callable[[], Iterable[tuple[np.ndarray, Any]]]  # yields the samples' positions and their genes x samples


class Samples(NamedTuple):
    """The design. Arrays have a row for each sample."""

    condition: np.ndarray | None  # 0 or 1; None where nothing is compared
    subject: np.ndarray  # codes from 0
    covariates: np.ndarray  # (samples, k), independent of each other and of the condition


class Analysis(NamedTuple):
    ranking: Ranking
    q: np.ndarray  # (regulators,) NaN where no test holds
    regulons: Any  # (regulators, genes) CSR: the targets' weights as they were used
    change: np.ndarray  # (genes,) after minus before, on the values' scale
    statistic: np.ndarray  # (genes,) the same in units of each gene's spread
    order: np.ndarray  # (regulators,) best first
    shown: np.ndarray  # increasing: the regulators that have a row in `activity`
    activity: np.ndarray  # (shown, samples) float32, centred, without the covariates' effects


def analyse(
    blocks: Blocks, samples: Samples, regulons: Any, own: np.ndarray, *, known: bool, most: int, threads: int = 1
) -> Analysis:
    """Rank the rows of `regulons`, a (regulators, genes) CSR matrix of signed weights, and test them.

    `own` is each regulator's gene, or -1. `known` says that the targets come from a prior, not from these data.
    Activities are kept for the `most` best regulators.
    """
    design = None if samples.condition is None else contrast(samples.condition, samples.subject, samples.covariates)
    basis = model_basis(samples.covariates, None) if design is None else design.basis
    count, freedom = len(basis), len(basis) - basis.shape[1]
    sampled = np.linspace(0, count - 1, min(count, CORRELATED_SAMPLES) * known).astype(np.intp)
    effects, squares, some = _fit_genes(blocks, basis, regulons.shape[1], sampled)
    left = squares - np.vecdot(effects, effects)
    scales = gene_scales(np.sqrt(np.where(left > 1e-12 * squares, left, 0) / freedom))
    per_change = np.zeros(basis.shape[1]) if design is None else design.weights @ basis
    change = effects @ per_change
    statistic = change / scales
    if known:
        some -= effects.astype(np.float32) @ basis[sampled].T.astype(np.float32)
        regulons = weigh_targets(regulons, own, some, min(freedom, len(sampled)))
        ranking = rank_known(regulons, own, statistic)
    else:
        ranking = rank_inferred(regulons, own, statistic, trust(freedom))
    del some

    order = np.lexsort((-np.diff(regulons.indptr), -ranking.score.astype(np.float32)))
    shown = np.sort(order[:most])
    readout = Readout(ranking.readout, scales)
    fitted = readout(effects)
    shift = fitted @ per_change
    side = np.zeros(count) if samples.condition is None else samples.condition - samples.condition.mean()
    errors = None if design is None else Errors(design, len(own))
    activity = np.empty((len(shown), count), np.float32)
    step = max(1, WORKING_VALUES // len(own))

    def residuals_of(columns: np.ndarray, block: Any, start: int) -> tuple[np.ndarray, np.ndarray]:
        part, at = slice(start, start + step), columns[start : start + step]
        residuals = readout(block[:, part] if isinstance(block, np.ndarray) else csc.part(block, part)).T
        residuals -= basis[at] @ fitted.T
        found = (residuals if len(shown) == len(own) else residuals[:, shown]) + np.outer(side[at], shift[shown])
        activity[:, slice(at[0], at[-1] + 1) if (np.diff(at) == 1).all() else at] = found.T
        return at, residuals.T

    parts = ((columns, block, start) for columns, block in blocks() for start in range(0, len(columns), step))
    for at, residuals in in_order(residuals_of, parts, threads):
        if errors is not None:
            errors.add(at, residuals)
    # A driver must pass both tests: its change is no accident of the samples, and it stands out among regulators.
    q = np.full(len(own), np.nan) if errors is None else q_values(np.maximum(errors.p_values(shift), ranking.p))
    return Analysis(ranking, q, regulons, change, statistic, order, shown, activity)


def _fit_genes(
    blocks: Blocks, basis: np.ndarray, genes: int, sampled: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each gene's coefficients on the basis, its sum of squares, and its values in the `sampled` columns."""
    effects, squares = np.zeros((genes, basis.shape[1])), np.zeros(genes)
    some, place = np.empty((genes, len(sampled)), np.float32), np.full(len(basis), -1)
    place[sampled] = np.arange(len(sampled))
    for columns, block in blocks():
        products, own = csc.row_sums(block, basis[columns])
        effects += products
        squares += own
        wanted = np.flatnonzero(place[columns] >= 0)
        some[:, place[columns[wanted]]] = (
            block[:, wanted] if isinstance(block, np.ndarray) else block[:, wanted].toarray()
        )
    return effects, squares, some
