"""The difference between two conditions, and its error when samples share subjects.

The estimate is that of least squares. Its variance is the sum of each subject's squared part in it, corrected
for leverage, on Satterthwaite's degrees of freedom (Bell and McCaffrey's bias-reduced linearisation). That is
the paired t-test for pairs and Welch's statistic for separate groups, and covers everything between.
"""

from typing import NamedTuple

import numpy as np

LEAST_SUBJECTS = 3  # in each condition; with two, the spread between subjects is a guess
LEAST_FREEDOM = 1.5
MOST_BORROWED = (
    4.0  # degrees of freedom, as is usual between genes; rows that share targets seem more alike than they are
)
LEAST_LENDERS = 10
NO_VARIANCE = 1e-24
FULL_LEVERAGE = 1e-8  # a direction that one subject alone determines leaves no residual to judge it by


class Contrast(NamedTuple):
    """Arrays are (samples,) unless they say otherwise."""

    basis: np.ndarray  # (samples, terms) orthonormal: the mean, the covariates and, last, the condition
    weights: np.ndarray  # values @ weights is the change, after minus before
    parts: np.ndarray  # each residual's weight in its subject's part of the error
    subject: np.ndarray
    freedom: float  # of the error; 0 where no test holds


def model_basis(covariates: np.ndarray, condition: np.ndarray | None) -> np.ndarray:
    """Orthonormal columns for the mean, the (samples, k) covariates and the condition, which must be independent."""
    columns = [np.ones(len(covariates)), covariates] + ([] if condition is None else [condition])
    return np.linalg.qr(np.column_stack(columns))[0]


def contrast(condition: np.ndarray, subject: np.ndarray, covariates: np.ndarray) -> Contrast:
    """`condition` is 0 or 1 for each sample, and `subject` a code from 0."""
    basis = model_basis(covariates, condition)
    weights = basis[:, -1] / (basis[:, -1] @ condition)
    parts = weights * _inverse_root(1 - np.vecdot(basis, basis))
    sizes = np.bincount(subject)
    order, ends = np.argsort(subject, kind="stable"), np.cumsum(sizes)
    for code in np.flatnonzero(sizes > 1):
        own = order[ends[code] - sizes[code] : ends[code]]
        directions, leverage, _ = np.linalg.svd(basis[own], full_matrices=False)
        parts[own] = directions @ (_inverse_root(1 - leverage**2) * (weights[own] @ directions))
    # The parts' covariance for independent samples is diag(alone) - shared shared'.
    alone = np.bincount(subject, parts**2)
    shared = np.column_stack([np.bincount(subject, parts * column) for column in basis.T])
    lost = np.vecdot(shared, shared)
    squares = alone @ alone - 2 * alone @ lost + np.square(shared.T @ shared).sum()
    freedom = float((alone - lost).sum() ** 2 / squares) if squares > 0 else 0.0
    subjects = min(len(np.unique(subject[condition == side])) for side in (0, 1))
    return Contrast(basis, weights, parts, subject, freedom * (subjects >= LEAST_SUBJECTS and freedom > LEAST_FREEDOM))


def _inverse_root(left: np.ndarray) -> np.ndarray:
    return 1 / np.sqrt(np.where(left > FULL_LEVERAGE, left, np.inf))


class Errors:
    """Gathers the variance of several rows' changes from their residuals, a block of samples at a time."""

    def __init__(self, design: Contrast, rows: int) -> None:
        several = np.bincount(design.subject) > 1
        self.design, self.slot = design, np.where(several, np.cumsum(several) - 1, -1)[design.subject]
        self.squares, self.sums = np.zeros(rows), np.zeros((int(several.sum()), rows))

    def add(self, columns: np.ndarray, residuals: np.ndarray) -> None:
        """Take the (rows, len(columns)) residuals of these samples."""
        from scipy import sparse

        slot, parts = self.slot[columns], self.design.parts[columns]
        self.squares += np.einsum("rs,rs,s->r", residuals, residuals, np.where(slot < 0, parts**2, 0))
        if len(at := np.flatnonzero(slot >= 0)):
            self.sums += sparse.csr_array((parts[at], (slot[at], at)), (len(self.sums), len(slot))) @ residuals.T

    def p_values(self, change: np.ndarray, borrowed: float = MOST_BORROWED) -> np.ndarray:
        """Two-sided, for each row; NaN where no test holds. Rows lend up to `borrowed` degrees of freedom."""
        from scipy.special import stdtr

        if not self.design.freedom:
            return np.full(len(change), np.nan)
        variance, freedom = _moderated(self.squares + np.square(self.sums).sum(axis=0), self.design.freedom, borrowed)
        return 2 * stdtr(freedom, -np.abs(change) / np.sqrt(np.maximum(variance, NO_VARIANCE)))


def _moderated(variance: np.ndarray, freedom: float, most: float) -> tuple[np.ndarray, float]:
    """Shrink variances towards their like, as far as they are alike (Smyth 2004). It gives 3 against 3 its power."""
    from scipy.special import digamma, polygamma

    logs = np.log(variance[variance > NO_VARIANCE]) - digamma(freedom / 2) + np.log(freedom / 2)
    if len(logs) < LEAST_LENDERS or not most:
        return variance, freedom
    halves = np.geomspace(most / 2, 0.05, 100)
    half = float(np.interp(logs.var(ddof=1) - polygamma(1, freedom / 2), polygamma(1, halves), halves))
    typical = np.exp(logs.mean() + digamma(half) - np.log(half))
    return (2 * half * typical + freedom * variance) / (2 * half + freedom), freedom + 2 * half


def q_values(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's adjustment. SciPy's would cost the import of scipy.stats, longer than a small run."""
    order = np.argsort(-p, kind="stable")
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(np.minimum(p[order] * len(p) / np.arange(len(p), 0, -1), 1))
    return q
