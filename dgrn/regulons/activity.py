"""Each regulator's activity in each sample, read from its targets."""

from typing import Any

import numpy as np

from dgrn.device import csc
from dgrn.regulons.enrichment import lengths


def gene_scales(spread: np.ndarray) -> np.ndarray:
    """The unit in which each gene's change is measured, from its standard deviation among like samples.

    Half is its own and half a typical gene's: a steady gene's slight change is no strong evidence, and a
    few samples say little of a spread.
    """
    varying = spread[spread > 0]
    return (spread + (np.median(varying) if len(varying) else 1.0)) / 2


class Readout:
    """The signed sum of each regulator's targets, less what all genes do in that sample.

    `regulons` is (regulators, genes) CSR, and genes are divided by their `scales`. The sum is over the regulon's
    length, so independent genes would give it variance 1. Genes are not centred, which leaves a constant to subtract.
    """

    def __init__(self, regulons: Any, scales: np.ndarray) -> None:
        weights = regulons.multiply(1 / lengths(regulons)[:, None]).tocsr()
        self._scaled, self._totals = weights.multiply(1 / scales).tocsc(), weights.sum(axis=1)
        self._mean = 1 / scales / len(scales)

    def __call__(self, profiles: Any) -> np.ndarray:
        """(regulators, samples), from genes x samples on a log scale: an array, or CSC."""
        sums = np.outer(self._mean @ profiles, -self._totals)
        csc.add_weighted(self._scaled, profiles, sums)
        return sums.T
