"""How much each target says about its regulator's activity."""

from typing import Any

import numpy as np

TYPICAL_CORRELATION = 0.25  # of a real edge with its regulator; the data's word at this size equals the prior's
HALF_TRUSTED = 30  # degrees of freedom at which a correlation is half signal
FELLOW_TARGETS = 0.5  # their word, against the regulator's mRNA: they also agree through other regulators
STRONGEST, WEAKEST = 3.0, -1.0  # times the prior's word: the data may triple an edge, or reverse it


def trust(freedom: float) -> float:
    """The share of a correlation between genes, on so many degrees of freedom, that is not noise."""
    return freedom / (freedom + HALF_TRUSTED)


def weigh_targets(regulons: Any, own: np.ndarray, residuals: np.ndarray, freedom: float) -> Any:
    """Known edges, weighed by what the samples show: (regulators, genes) CSR, in and out, negative for repression.

    A target counts for more if it follows its regulator's mRNA and its other targets as the prior says, and for
    less if many regulators share it.
    `own` is each regulator's row in `residuals` (genes x samples, centred), or -1.
    """
    weights = regulons.astype(float)
    length = np.sqrt(np.einsum("gs,gs->g", residuals, residuals, dtype=float))
    inverse = np.divide(1, length, out=np.zeros(len(length)), where=length > 0)
    r = np.zeros(weights.nnz)
    for row in np.flatnonzero(np.diff(weights.indptr)):
        part = slice(*weights.indptr[row : row + 2])
        targets, word = weights.indices[part], weights.data[part]
        profiles = residuals[targets] * inverse[targets, None]
        if own[row] >= 0:
            r[part] = profiles @ residuals[own[row]] * inverse[own[row]]
        # Each target against the sum of the others, without forming those sums.
        whole, itself = word @ profiles, word * (length[targets] > 0)
        along = profiles @ whole
        others = whole @ whole - 2 * word * along + itself**2
        r[part] += FELLOW_TARGETS * (along - itself) / np.sqrt(np.where(others > 1e-9, others, np.inf))
    support = 1 + np.sign(weights.data) * r * trust(freedom) / TYPICAL_CORRELATION
    # The other regulators of a target add to its variance, as noise does.
    sharing = np.bincount(weights.indices, np.abs(weights.data), weights.shape[1])[weights.indices]
    weights.data *= np.clip(support, WEAKEST, STRONGEST) / (1 + sharing / (sharing.mean() if weights.nnz else 1))
    return weights
