"""Whether a regulator's targets changed more than other genes did."""

from typing import Any

import numpy as np

QUARTILE = 0.6745  # the median of |z| for a standard normal
QUIET_REGULATORS = 20  # imagined ones that did not change, so that a handful of drivers is not its own background


def standardised(statistic: np.ndarray) -> np.ndarray:
    """Mean 0 and variance 1 over the genes (the first axis); all 0 where they are alike."""
    centred = statistic - statistic.mean(axis=0)
    spread = centred.std(axis=0)
    return centred / np.where(spread > 0, spread, np.inf)


def lengths(regulons: Any) -> np.ndarray:
    """The norm of each row about its mean: the spread of its sum over standardised genes in random order."""
    squares = (regulons * regulons).sum(axis=1) - regulons.sum(axis=1) ** 2 / regulons.shape[1]
    return np.sqrt(np.where(squares > 1e-9, squares, np.inf))


def enrichment(regulons: Any, statistic: np.ndarray) -> np.ndarray:
    """A z-score for each row of signed (regulators, genes) weights, against random sets of genes.

    `statistic` is each gene's change, (genes,) or (genes, k); the result is (regulators,) or (regulators, k).
    """
    return ((regulons @ standardised(statistic)).T / lengths(regulons)).T


def inflation(z: np.ndarray) -> float:
    """How many times wider than a standard normal the bulk of these z-scores is; at least 1.

    Targets move together for many reasons, so most regulators stray further than random sets of genes would.
    """
    quiet = np.linspace(0, 2 * QUARTILE, QUIET_REGULATORS)
    return max(1.0, float(np.median(np.append(np.abs(z), quiet))) / QUARTILE)
