"""Each regulator's activity in each sample, read from its targets."""

from typing import Any

import numpy as np

from dgrn.regulons.enrichment import lengths


def gene_scales(spread: np.ndarray) -> np.ndarray:
    """The unit in which each gene's change is measured, from its standard deviation among like samples.

    Half is its own and half a typical gene's: a steady gene's slight change is no strong evidence, and a
    few samples say little of a spread.
    """
    varying = spread[spread > 0]
    return (spread + (np.median(varying) if len(varying) else 1.0)) / 2


def activities(regulons: Any, profiles: Any, scales: np.ndarray) -> np.ndarray:
    """(regulators, samples): the signed sum of each regulator's targets, less what all genes do in that sample.

    `regulons` is (regulators, genes) CSR. `profiles` is genes x samples on a log scale, dense or sparse, and
    is divided by `scales`. The sum is over the regulon's length, so independent genes would give it variance 1.
    Genes are not centred, which leaves each row a constant to subtract.
    """
    weights = regulons.multiply(1 / lengths(regulons)[:, None]).tocsr()
    scaled = weights.multiply(1 / scales).tocsr()
    sums = scaled @ profiles if isinstance(profiles, np.ndarray) else (profiles.T @ scaled.T).toarray().T
    sums -= np.outer(weights.sum(axis=1), (1 / scales) @ profiles / len(scales))
    return sums
