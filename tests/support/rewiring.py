"""Two separate cohorts whose networks differ in some edges."""

import numpy as np
import pandas as pd


def simulate_rewiring(
    genes: int = 600,
    samples: tuple[int, int] = (60, 60),
    *,
    regulators: int = 40,
    rewired: float = 0.2,
    whole: bool = False,
    factors: int = 3,
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return log values before and after, and the edges (regulator, target, sign, rewired).

    The first genes are the regulators. Each other gene is noise plus a weighted sum of 1.5 of them on average, and all
    genes share the broad `factors`. The share `rewired` of the edges, or of `whole` regulons, acts in one condition.
    """
    rng, shape = np.random.default_rng(seed), (regulators, genes)
    weights = (rng.random(shape) < 1.5 / regulators) * rng.uniform(0.5, 1.2, shape) * rng.choice([1, 1, -1], shape)
    weights[:, :regulators] = 0
    unit = (regulators, 1) if whole else shape
    changed, lost = np.broadcast_to(rng.random(unit) < rewired, shape), rng.random(unit) < 0.5
    loadings, means = 0.7 * rng.standard_normal((genes, factors)), rng.uniform(4, 9, (genes, 1))
    names, tables = pd.Index([f"G{k + 1:05}" for k in range(genes)], name="gene"), []
    for count, absent, label in zip(samples, (changed & ~lost, changed & lost), "BA", strict=True):
        values = loadings @ rng.standard_normal((factors, count)) + rng.standard_normal((genes, count))
        values += (weights * ~absent).T @ (values[:regulators] / values[:regulators].std(axis=1, keepdims=True))
        tables.append(pd.DataFrame(means + 0.4 * values, names, [f"{label}{k + 1:05}" for k in range(count)]))
    rows, columns = np.nonzero(weights)
    edges = {"regulator": names[rows], "target": names[columns], "sign": np.sign(weights[rows, columns]).astype(int)}
    return tables[0], tables[1], pd.DataFrame(edges | {"rewired": changed[rows, columns]})
