"""What the page and the figures both show, taken from a run."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dgrn.network import Network

MOST_PAIRS = 400  # drawn in one plot
PCA_GENES = 2_000


class Course(NamedTuple):
    name: str
    times: np.ndarray
    columns: np.ndarray  # of the run's "values" and "curves"


def courses(network: Network) -> list[Course]:
    """The ODE search's experiments."""
    times, experiment = network.arrays["times"], network.arrays["experiment"]
    return [
        Course(name, times[experiment == k], np.flatnonzero(experiment == k))
        for k, name in enumerate(network.info["experiments"])
    ]


def evenly(count: int, most: int) -> np.ndarray:
    """All of ``count`` positions, or ``most`` of them evenly spread."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def correlations(network: Any, edges: pd.DataFrame) -> np.ndarray:
    """Double OT: Spearman's r between each edge's regulator before and its target after."""
    rows = pd.Index(network.regulators).get_indexer(edges["regulator"])
    columns = pd.Index(network.genes).get_indexer(edges["target"])
    return np.where((rows >= 0) & (columns >= 0), network.plan.entries(rows, columns)[1], np.nan)


def pair_places(network: Network) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows of the pairs table, their (2, pairs, 2) places before and after, and the variance that each axis explains.

    The axes are the principal components of the most variable genes.
    """
    rows = evenly(len(network.pairs), MOST_PAIRS)
    values = np.hstack([network.arrays[side][:, rows] for side in ("before", "after")])
    values = values[np.argsort(values.var(axis=1))[-PCA_GENES:]].astype(float)
    _, sizes, axes = np.linalg.svd(values - values.mean(axis=1, keepdims=True), full_matrices=False)
    return rows, (axes[:2].T * sizes[:2]).reshape(2, -1, 2), sizes[:2] ** 2 / (sizes**2).sum()


def frequency_columns(edges: pd.DataFrame) -> tuple[pd.Series, pd.Series, str]:
    """ODE search: each edge's weight as an activator and as an inhibitor, and what that weight is."""
    if "activation" in edges and "inhibition" in edges:
        return edges["activation"], edges["inhibition"], "share of models"
    return edges["score"].where(edges["sign"] >= 0, 0), edges["score"].where(edges["sign"] < 0, 0), "score"
