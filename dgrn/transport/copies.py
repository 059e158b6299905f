"""Near-copies of a sample, such as technical repeats, which must not count as independent evidence."""

import numpy as np

from dgrn.transport.factors import standardise

LEAST_GROUPS = 3  # with fewer, groups of copies cannot be told from batches or tissues
MOST_COPIES = 10  # a larger group is a subtype
MOST_SAMPLES = 2_000  # comparing all samples is quadratic, and so many are cells or a cohort with its subjects named
GAP = 0.6  # of squared distances: copies that correlate at 0.4 or more, where other samples do not
CHANCE = 6.0  # standard deviations, which is what the gap must be with few genes


def near_copies(values: np.ndarray) -> np.ndarray:
    """A label for each column of genes x samples, shared by samples far closer to each other than to any other."""
    genes, samples = values.shape
    labels = np.arange(samples)
    most = min(MOST_COPIES, samples // LEAST_GROUPS)
    if most < 2:
        return labels
    scaled = standardise(values).astype(float)
    products = scaled.T @ scaled
    distance = np.maximum(products.diagonal()[:, None] + products.diagonal() - 2 * products, 1e-6 * genes)
    np.fill_diagonal(distance, 0)
    order = np.argsort(distance, axis=1, kind="stable")[:, : most + 1]
    nearest = np.take_along_axis(distance, order, axis=1)
    gaps = nearest[:, 1:-1] < nearest[:, 2:] * min(GAP, np.exp(-CHANCE * np.sqrt(2 / genes)))
    sizes = np.where(gaps.any(axis=1), most - gaps[:, ::-1].argmax(axis=1), 1)
    groups = [frozenset(row[:size].tolist()) for row, size in zip(order, sizes, strict=True)]
    for sample, group in enumerate(groups):
        if all(groups[other] == group for other in group):
            labels[sample] = min(group)
    return labels
