"""What is taken out of the samples before genes are compared: each condition's mean, and the covariates."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

LEAST_CAP = 2.0  # standard deviations; among a few samples, ordinary values lie this far out
DOUBLE_UP_TO = 1 << 24  # values

# A call yields (sample numbers, genes x those samples as an array or CSC) until all have come, of one condition each.
Blocks = Callable[[], Iterable[tuple[np.ndarray, Any]]]


class Design(NamedTuple):
    """The samples, those of the first condition first."""

    boundary: int  # samples in the first condition; all of them if there is no second
    covariates: np.ndarray  # (samples, k)
    subject: np.ndarray  # (samples,) codes from 0; samples that share one are not independent

    @property
    def sides(self) -> list[slice]:
        """The samples of each condition."""
        count = len(self.subject)
        return [slice(0, self.boundary), slice(self.boundary, count)][: 1 + (self.boundary < count)]

    def basis(self) -> tuple[np.ndarray, np.ndarray]:
        """Orthonormal columns for all that is taken out, and a unit column for the difference between conditions.

        A covariate may act differently in each condition, as a cell type does under a stimulus, if that leaves half
        of the samples free. The difference is the part that no covariate explains; it is 0 with one condition.
        """
        count = len(self.subject)
        second = (np.arange(count) >= self.boundary).astype(float)[:, None]
        shared = _orthonormal(np.hstack([np.ones((count, 1)), self.covariates]))
        contrast = _orthonormal(second - shared @ (shared.T @ second))
        if not contrast.size:
            return shared, np.zeros(count)
        apart = _orthonormal(np.hstack([shared * second, shared * (1 - second)]))
        removed = apart if 2 * apart.shape[1] <= count else np.hstack([shared, contrast])
        return removed, contrast[:, 0] * np.sign(contrast[:, 0] @ second[:, 0])


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(columns, axis=0)
    used = norms > 1e-9
    vectors, sizes, _ = np.linalg.svd(columns[:, used] / norms[used], full_matrices=False)
    return vectors[:, sizes > 1e-7]


def cap(samples: int) -> float:
    """The standard deviations at which values are cut off.

    At this cap no one sample can move a correlation by more than its standard error, 1 / sqrt(samples).
    """
    return max(LEAST_CAP, samples**0.25)


def precision(values: np.ndarray) -> type[np.floating]:
    """Double precision makes the rounded profiles the same on every CPU. It is given up where memory matters more."""
    return np.float64 if values.size <= DOUBLE_UP_TO else np.float32


def random_signs(rng: np.random.Generator, shape: Any) -> np.ndarray:
    return rng.choice(np.array([-1, 1], np.float32), shape)


def ramp(x: float, start: float, end: float) -> float:
    """0 at ``start`` and 1 at ``end``, and no further."""
    return float(np.clip((x - start) / (end - start), 0, 1))


def squares(values: np.ndarray) -> np.ndarray:
    """Each row's sum of squares."""
    return np.vecdot(values, values)


def ratio(top: Any, bottom: np.ndarray) -> np.ndarray:
    """``top / bottom``, or 0 where the bottom is 0."""
    out = np.zeros(np.broadcast_shapes(np.shape(top), bottom.shape), np.result_type(top, bottom))
    return np.divide(top, bottom, out=out, where=bottom > 0)


class Residuals(NamedTuple):
    """Each gene's variation within the conditions, with extreme values cut off, and its change between them."""

    values: np.ndarray  # (genes, columns): the samples, or fewer columns with the same products; see cells.py
    split: int  # columns of the first condition
    rest: np.ndarray  # (genes, conditions) sums of squares that those columns leave out
    kept: np.ndarray  # (genes, conditions) the share of the standard deviation that outlasted the cut
    contrast: np.ndarray  # (genes,) the coordinate along the difference between the conditions
    mean: np.ndarray  # (genes,)
    freedom: np.ndarray  # (conditions,) degrees of freedom
    subject: np.ndarray  # (columns,)


def freedom_of(design: Design, removed: np.ndarray) -> np.ndarray:
    """(conditions,) the samples, less what the columns taken out have used of them."""
    return np.array([(1 - squares(removed[side])).sum() for side in design.sides])


def residuals(values: np.ndarray, design: Design) -> Residuals:
    """From a dense genes x samples array."""
    removed, contrast = design.basis()
    kind = precision(values)
    mean = values.mean(axis=1, dtype=float)
    out = np.subtract(values, mean[:, None].astype(kind), dtype=kind)
    whole, change, basis = squares(out), out @ contrast.astype(kind), removed.astype(kind)
    out -= out @ basis @ basis.T
    kept = np.empty((len(values), len(design.sides)))
    for k, side in enumerate(design.sides):
        part = out[:, side]
        before = squares(part)
        before[(before <= 1e-10 * whole) | (np.ptp(values[:, side], axis=1) == 0)] = 0  # nothing but rounding is left
        limit = cap(part.shape[1]) * np.sqrt(before / part.shape[1])[:, None]
        np.clip(part, -limit, limit, out=part)
        kept[:, k] = np.sqrt(ratio(squares(part), before))
    out -= out @ basis @ basis.T
    freedom = freedom_of(design, removed)
    return Residuals(out, design.boundary, np.zeros_like(kept), kept, change, mean, freedom, design.subject)
