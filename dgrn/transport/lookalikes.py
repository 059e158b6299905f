"""Comparing all samples of both conditions at once, and telling a subject's two samples from look-alikes.

Strangers in a real cohort come in look-alike pairs, such as two tumours of one rare subtype. Those fall within a
condition as readily as across the two, and a subject's own samples never do.
"""

from statistics import NormalDist

import numpy as np

from dgrn.transport.factors import standardise

LEAST_RIDGE = 1e-3  # of a sample's variance; it keeps the inverse finite where samples are copies
RELABELLINGS = 1_000
LEVEL = 0.025
ALIKE = 0.85  # the spread of similarities across the conditions over that within, from which they are one tissue
MOST_WEIGHT = 2.0  # of one pair, in standard deviations, so that a few copies cannot outvote all other pairs


def partial_correlations(before: np.ndarray, after: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Each pair of samples' correlation over the weighted genes, given all other samples. Those before come first.

    What two samples share with any third one, such as a subtype or a batch, then does not count.
    """
    values = np.hstack([standardise(before), standardise(after)])
    if weights is not None:
        values *= np.sqrt(weights)[:, None]
    gram = (values.T @ values).astype(float)
    total, size = len(gram), gram.trace() / len(gram) + 1e-9
    for side in _sides(before.shape[1]):
        gram[side, side] += size  # centring left each condition's sum at 0
    # As the samples near the genes in number, the weakest directions are noise, which the inverse would magnify.
    gram[np.diag_indices(total)] += size * np.clip((total / len(values)) ** 2, LEAST_RIDGE, 1)
    precision = np.linalg.inv(gram)
    scale = np.sqrt(precision.diagonal())
    precision /= scale
    precision /= -scale[:, None]
    return precision


def lie_across(before: np.ndarray, after: np.ndarray, rng: np.random.Generator, lenient: bool) -> bool:
    """Whether the closest pairs of all samples lie across the conditions more than if those were dealt at random.

    Unlike tissues, such as normal and tumour, have closer look-alikes within than across. `lenient` allows for that.
    """
    z = partial_correlations(before, after)
    total, (first, second) = len(z), _sides(before.shape[1])
    centre, spread = _bulk(z[first, second])
    z[first, second] = (z[first, second] - centre) / spread
    for side in (first, second):
        within = z[side, side]
        centre, own = _bulk(within[~np.eye(len(within), dtype=bool)].reshape(len(within), -1))
        within -= centre
        within *= (min(1, spread / own / ALIKE) if lenient else 1) / own

    bar = NormalDist().inv_cdf(1 - 1 / total)  # which one stranger of each sample passes
    one, other = np.nonzero(np.triu(z > bar, 1))
    weights = np.minimum(z[one, other] - bar, MOST_WEIGHT)
    labels = np.arange(total) < before.shape[1]
    dealt = [labels, *(rng.permutation(labels) for _ in range(RELABELLINGS))]
    found, *null = (weights @ (sides[one] != sides[other]) for sides in dealt)
    # Among few samples, chance too deals every close pair across. Nothing can then do better.
    unbeaten = found > 0 and found >= weights.sum() * (1 - 1e-9)
    return bool(unbeaten or np.mean(np.array(null) >= found - 1e-9) <= LEVEL)


def _sides(count: int) -> tuple[slice, slice]:
    return slice(count), slice(count, None)


def _bulk(similarities: np.ndarray) -> tuple[float, float]:
    """The mean and spread of all but the largest, one for each sample of the smaller side."""
    count = similarities.size - min(similarities.shape)
    rest = np.partition(similarities, count, axis=None)[:count]
    return float(rest.mean()), max(float(rest.std()), 1e-12)
