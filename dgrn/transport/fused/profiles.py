"""Each gene's profile: its residuals with the broad factors damped, as whole numbers whose products are exact."""

from typing import NamedTuple

import numpy as np

from dgrn.transport.factors import leading_directions
from dgrn.transport.fused.design import Residuals, ratio, squares

# Profiles of this length have products below 2^24, which float32 holds exactly on every device and in any order.
LENGTH = 4000
FACTORS = 100  # the directions that are damped, and on which genes are likened to each other
REFERENCE = 20  # directions are damped to about the variance of this one; the 10th to the 30th do as well
BROAD = 0.01  # nor is a direction broad that has less than this share of all variance, as in sparse cells
CHANGE_SHARE = 0.25  # of a profile at most is its change between the conditions, which is a single observation
SCARCEST = 0.4  # the log of how much less the scarcest regulator's correlations count than the most abundant one's


class Profiles(NamedTuple):
    """The correlation r of two genes is the product of their rows of ``values``, over LENGTH squared."""

    values: np.ndarray  # (genes, columns) int16: the first condition, the second, and last the change between them
    split: int  # columns of the first condition
    rest: np.ndarray  # (genes, conditions) sums of squares that the columns leave out
    kept: np.ndarray  # (genes, conditions) 1, or less for a gene whose variation lies in a few samples
    reliability: np.ndarray  # (genes,) 1, or less for a gene that varies no more than noise does
    abundance: np.ndarray  # (genes,) 1 for the most abundant
    freedom: np.ndarray  # (conditions,) degrees of freedom
    subject: np.ndarray  # (columns - 1,) columns that share a code are not independent

    @property
    def sides(self) -> list[slice]:
        """The columns of each condition."""
        return [slice(0, self.split), slice(self.split, len(self.subject))][: len(self.freedom)]

    def scales(self) -> tuple[np.ndarray, np.ndarray]:
        """What turns products into correlations: (genes,) over all columns, and (genes, conditions) within each."""
        sums = np.column_stack(
            [np.einsum("gs,gs->g", *(self.values[:, side],) * 2, dtype=float) for side in self.sides]
        )
        sums += self.rest
        change = self.values[:, -1].astype(float) ** 2
        uncut = ratio(sums, self.kept**2)
        return ratio(1.0, np.sqrt(uncut.sum(axis=1) + change)), ratio(1.0, np.sqrt(uncut))

    def products(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """(pairs, conditions + 1) of genes first[k] and second[k]: in each condition, then of their changes."""
        parts = [*self.sides, slice(-1, None)]
        out, step = np.empty((len(first), len(parts)), np.float32), max(1, (1 << 16) // self.values.shape[1])
        for start in range(0, len(first), step):
            x, y = (self.values.take(genes[start : start + step], 0).astype(np.float32) for genes in (first, second))
            for k, part in enumerate(parts):
                out[start : start + step, k] = np.vecdot(x[:, part], y[:, part])
        return out

    def resampled(self, times: np.ndarray) -> "Profiles":
        """Each subject taken so many times."""
        values = self.values * np.sqrt(np.append(times[self.subject], 1), dtype=np.float32)
        scale = ratio(LENGTH, np.sqrt(squares(values) + self.rest.sum(axis=1)))[:, None]
        return self._replace(values=np.rint(values * scale).astype(np.int16), rest=self.rest * scale**2)


class Damping(NamedTuple):
    """From any sample's residuals x to its column of the profiles: scale x (z - loadings (cut x loadings' z))."""

    standard: np.ndarray  # (genes,) z = standard x residuals
    loadings: np.ndarray  # (genes, factors), orthonormal
    cut: np.ndarray  # (factors,) the share of each that is taken out
    scale: np.ndarray  # (genes,)


def whole_numbers(values: np.ndarray) -> np.ndarray:
    """Rows scaled to LENGTH, and rounded."""
    return np.rint(values * ratio(LENGTH, np.sqrt(squares(values)))[:, None]).astype(np.int16)


def make_profiles(found: Residuals, pairs: np.ndarray | None = None) -> tuple[Profiles, Damping]:
    """Damp the broad factors (growth, tissue make-up, batches), which link every gene to every other.

    Each principal direction is divided by the root of its variance plus a reference variance. Between genes, that is
    a step from correlation towards partial correlation. ``pairs`` is (2, pairs) columns that are one subject in the
    two conditions; neither is corrected by the other, which would carry links from one condition into the other.
    """
    genes, within = len(found.values), squares(found.values) + found.rest.sum(axis=1)
    limit = np.sqrt(within * CHANGE_SHARE / (1 - CHANGE_SHARE))
    contrast = np.clip(found.contrast, -limit, limit)
    standard = ratio(1.0, np.sqrt(within + contrast**2))
    values = np.empty((genes, found.values.shape[1] + 1), found.values.dtype)
    values[:, :-1], values[:, -1] = found.values, contrast
    values *= standard[:, None]

    variance, directions = leading_directions(values, FACTORS)
    real = variance > 1e-6 * variance[0]
    variance, directions = variance[real], directions[:, real].astype(values.dtype)
    scores, cut = values @ directions, np.zeros(0)
    if real.any():
        reference = max(variance[:REFERENCE][-1], BROAD * genes)
        cut = 1 - np.sqrt((variance[-1] + reference) / (variance + reference))
        if pairs is not None:
            leak = np.vecdot(directions[pairs[0]] * cut, directions[pairs[1]]).astype(values.dtype)
            values[:, pairs] += values[:, pairs[::-1]] * leak
        values -= (scores * cut.astype(values.dtype)) @ directions.T
    for k, side in enumerate([slice(0, found.split), slice(found.split, -1)][: len(found.freedom)]):
        values[found.kept[:, k] == 0, side] = 0  # a silent gene takes nothing from the others
    rest = found.rest * standard[:, None] ** 2
    scale = ratio(LENGTH, np.sqrt(squares(values) + rest.sum(axis=1)))
    values *= scale[:, None]

    freedom = found.freedom.sum()
    spread = np.sqrt((within + contrast**2) / max(freedom, 1))
    steady = np.sqrt(found.kept.max(axis=1))  # what is left of an outlier after the cut is still an outlier
    weights = _reliability(spread, scores, freedom) * steady, _abundance(found.mean, spread)
    rounded, rest = np.rint(values, out=values).astype(np.int16), rest * scale[:, None] ** 2
    profiles = Profiles(rounded, found.split, rest, found.kept, *weights, found.freedom, found.subject)
    return profiles, Damping(standard, scores / np.sqrt(variance), cut, scale)


def _reliability(spread: np.ndarray, scores: np.ndarray, freedom: float) -> np.ndarray:
    """Each gene's spread over that spread with the noise added, which is what the leading factors typically leave."""
    rank = max(1, min(round(freedom), len(spread)))
    factors = min(REFERENCE, rank // 3)
    unexplained = np.maximum(1 - squares(scores[:, :factors]), 0) * rank / (rank - factors)
    return ratio(spread, np.hypot(spread, np.median(spread * np.sqrt(unexplained))))


def _abundance(mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """A regulator in more copies reaches more genes. Means that hardly differ, as of z-scores, say nothing of that."""
    ordered = np.sort(mean)
    above = 1 - (np.searchsorted(ordered, mean, "left") + np.searchsorted(ordered, mean, "right")) / (2 * len(mean))
    telling = min(1.0, mean.std() / max(np.median(spread), 1e-30)) ** 2
    return np.exp(-SCARCEST * telling * above)
