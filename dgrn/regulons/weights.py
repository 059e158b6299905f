"""How much each target says about its regulator's activity."""

from typing import Any

import numpy as np

TYPICAL_CORRELATION = 0.25  # of a real edge with its regulator; the data's word at this size equals the prior's
HALF_TRUSTED = 30  # degrees of freedom at which a correlation is half signal
STRONGEST, WEAKEST = 3.0, -1.0  # times the prior's word: the data may triple an edge, or reverse it


def trust(freedom: float) -> float:
    """The share of a correlation between genes, on so many degrees of freedom, that is not noise."""
    return freedom / (freedom + HALF_TRUSTED)


def weigh_targets(regulons: Any, own: np.ndarray, residuals: np.ndarray, freedom: float) -> Any:
    """Known edges, weighed by what the samples show: (regulators, genes) CSR, in and out, negative for repression.

    A target counts for more if it follows its regulator's mRNA as the prior says, and for less if many
    regulators share it. `own` is each regulator's row in `residuals` (genes x samples, centred), or -1.
    """
    weights = regulons.astype(float)
    length = np.sqrt(np.einsum("gs,gs->g", residuals, residuals, dtype=float))
    inverse = np.divide(1, length, out=np.zeros(len(length)), where=length > 0)
    r = np.zeros(weights.nnz)
    for row in np.flatnonzero(own >= 0):
        part = slice(*weights.indptr[row : row + 2])
        targets = weights.indices[part]
        r[part] = residuals[targets] @ residuals[own[row]].astype(float) * inverse[targets] * inverse[own[row]]
    support = 1 + np.sign(weights.data) * r * trust(freedom) / TYPICAL_CORRELATION
    # The other regulators of a target add to its variance, as noise does.
    sharing = np.bincount(weights.indices, np.abs(weights.data), weights.shape[1])[weights.indices]
    weights.data *= np.clip(support, WEAKEST, STRONGEST) / (1 + sharing / (sharing.mean() if weights.nnz else 1))
    return weights
