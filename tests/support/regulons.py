"""Two conditions in which known regulators change their activity, and their own mRNA need not."""

from typing import NamedTuple

import numpy as np
import pandas as pd

REGULATORS, TARGETS, GENES = 30, 15, 800


class Perturbed(NamedTuple):
    values: pd.DataFrame  # genes x samples, on a log scale
    sheet: pd.DataFrame  # sample and condition
    prior: pd.DataFrame  # source, target, weight
    activity: pd.DataFrame  # regulators x samples


def perturb(samples=(10, 10), shifts=(3, -3), *, in_mrna=False, seed=0):
    """The first regulators, R00 and on, move by `shifts` standard deviations. No two share a target."""
    rng = np.random.default_rng(seed)
    treated = np.repeat([0, 1], samples)
    activity = rng.normal(size=(REGULATORS, len(treated)))
    own = activity.copy()
    activity[: len(shifts)] += np.outer(shifts, treated)
    weights = np.zeros((REGULATORS, GENES))
    for row, targets in zip(weights, rng.choice(GENES, (REGULATORS, TARGETS), replace=False), strict=True):
        row[targets] = rng.choice([1, 1, -1], TARGETS)
    values = np.vstack([activity if in_mrna else own, weights.T @ activity])
    values = 8 + 0.3 * (values + 0.7 * rng.normal(size=values.shape))
    regulators, genes = np.array([f"R{n:02}" for n in range(REGULATORS)]), np.array([f"G{n:03}" for n in range(GENES)])
    names = [f"s{n:03}" for n in range(len(treated))]
    rows, columns = np.nonzero(weights)
    return Perturbed(
        pd.DataFrame(values, [*regulators, *genes], names),
        pd.DataFrame({"sample": names, "condition": np.where(treated, "treated", "control")}),
        pd.DataFrame({"source": regulators[rows], "target": genes[columns], "weight": weights[rows, columns]}),
        pd.DataFrame(activity, regulators, names),
    )
