"""Sample-level partial optimal transport (equation 3): which sample before goes with which after."""

import warnings
from typing import Literal, NamedTuple

import numpy as np

from dgrn.errors import InputError, RunError


class Alignment(NamedTuple):
    """Pairs of samples, in the order of `before`. No sample is used twice."""

    before: np.ndarray  # (pairs,) column indices
    after: np.ndarray  # (pairs,)
    confidence: np.ndarray  # (pairs,) from 0 to 1
    informative: bool  # False if unrelated cohorts would pair as well


def align(
    before: np.ndarray,
    after: np.ndarray,
    *,
    method: Literal["paper", "whitened"] = "whitened",
    budget: int | None = None,
    components: int | None = None,
    reg: float = 0.005,
    seed: int = 0,
) -> Alignment:
    """Choose `budget` pairs of columns from two genes x samples arrays (by default as many as can be)."""
    most = min(before.shape[1], after.shape[1])
    budget = most if budget is None else budget
    if not 1 <= budget <= most:
        raise InputError(
            f"The budget is a number of pairs, from 1 to {most} for these samples, not {budget}."
        )
    similarity = _whiten(before).T @ _whiten(after)
    similarity = (similarity - similarity.mean()) / similarity.std()
    if method == "paper":
        rows, columns = match(-_paper_plan(before, after, budget, components, reg), budget)
    else:
        rows, columns = match(-similarity, budget)
    z = similarity[rows, columns]
    odds = np.exp(z.mean() * similarity[rows].astype(float))
    confidence = odds[np.arange(budget), columns] / odds.sum(axis=1)
    return Alignment(rows, columns, confidence, bool(z.mean() > np.sqrt(2 * np.log(max(similarity.shape)))))


def match(cost: np.ndarray, budget: int) -> tuple[np.ndarray, np.ndarray]:
    """Equation 3, exactly: the `budget` pairs of least total cost, as row and column indices."""
    from scipy.optimize import linear_sum_assignment

    n, m = cost.shape
    spare = np.full((n, n - budget if budget < min(n, m) else 0), cost.min() - 1)
    rows, columns = linear_sum_assignment(np.hstack([cost, spare]))
    return rows[columns < m], columns[columns < m]


def _whiten(values: np.ndarray) -> np.ndarray:
    z = values - values.mean(axis=1, keepdims=True)
    z /= z.std(axis=1, keepdims=True)
    u, s, vt = np.linalg.svd(z, full_matrices=False)
    return (u * np.minimum(s, np.median(s))) @ vt


def _paper_plan(
    before: np.ndarray, after: np.ndarray, budget: int, components: int | None, reg: float
) -> np.ndarray:
    import ot

    both = np.hstack([before, after]).T.astype(float)
    both -= both.mean(axis=0)
    u, s, _ = np.linalg.svd(both, full_matrices=False)
    scores = (u * s)[:, :components]
    scores /= np.linalg.norm(scores, axis=1, keepdims=True)
    n, m = before.shape[1], after.shape[1]
    cost = 1 - scores[:n] @ scores[n:].T
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        plan = ot.partial.entropic_partial_wasserstein(
            np.ones(n), np.ones(m), cost / cost.max(), reg=reg, m=budget, stopThr=1e-9
        )
    if not np.isfinite(plan).all():
        raise RunError("The sample alignment failed. Raise --align-reg.")
    return plan
