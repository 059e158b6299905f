"""Sample-level partial optimal transport (equation 3): which sample before goes with which after."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dgrn.errors import InputError, RunError
from dgrn.transport.factors import MOST_FACTORS, shared_coordinates, standardise
from dgrn.transport.kinship import agreement, confidence, excess, held_out_kinship, profiles
from dgrn.transport.lookalikes import lie_across, partial_correlations

METHODS = ("whitened", "paper")
LEAST_EXCESS = 4.0  # standard deviations above unrelated cohorts, for a pairing to count as informative
LEAST_REG = 0.002  # below this, exp(-cost / reg) and POT's corrections to it leave the range of float64
FEASIBLE = 0.02  # how far a sample's mass may exceed 1 in an entropic plan that is then rounded to pairs
MOST_TOGETHER = 6_000  # samples of both conditions that are all compared; more are cells, with no subjects to find
TILE = 1_500  # samples of a condition that are then paired at a time: enough to hold a like cell for each
PULL = 1.4, 0.6  # of like to like against the evidence of subjects, as their excess goes from 0 to LEAST_EXCESS


@dataclass(frozen=True)
class Aligner:
    """How samples are paired. Replicates use it to pair their data as the run's was."""

    method: str = "whitened"
    budget: int | None = None  # pairs; by default as many as the smaller condition has samples
    components: int | None = None  # paper: principal components kept; whitened: the most factors damped
    reg: float = 0.005  # paper: entropic regularisation, or 0 to solve exactly

    def check(self, samples_before: int, samples_after: int) -> None:
        """Refuse settings that cannot pair so many samples."""
        most = min(samples_before, samples_after)
        if self.method not in METHODS:
            raise InputError(f"--align is {' or '.join(METHODS)}, not {self.method!r}.")
        if most < 4:
            raise InputError(f"Aligning needs at least 4 samples in each condition, and one has {most}.")
        if self.budget is not None and not 1 <= self.budget <= most:
            raise InputError(f"--budget is a number of pairs, at most {most} for these samples, not {self.budget}.")
        if self.components is not None and self.components < 1:
            raise InputError(f"--components must be at least 1, not {self.components}.")
        if self.method == "paper" and not (self.reg == 0 or LEAST_REG <= self.reg < np.inf):
            raise InputError(
                f"--align-reg {self.reg:g} cannot be solved accurately. Give at least {LEAST_REG:g}, "
                "or 0 for the exact solution that small values approach."
            )

    def bytes_needed(self, genes: int, samples_before: int, samples_after: int) -> int:
        """The peak memory of ``align``, beyond its inputs."""
        total, pairs = samples_before + samples_after, samples_before * samples_after
        per_pair, per_value = (110, 24) if self.method == "paper" else (45, 14)
        if total > MOST_TOGETHER:
            return per_pair * TILE**2 + per_value * genes * 2 * TILE + 8 * genes * max(samples_before, samples_after)
        return max(per_pair * pairs, 34 * total**2) + per_value * genes * total

    def profiles(self, values: np.ndarray) -> np.ndarray:
        return profiles(values, (self.method == "whitened" and self.components) or MOST_FACTORS)

    def pair(
        self, before: np.ndarray, after: np.ndarray, standing: float, known: list[np.ndarray] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Column indices of the pairs. ``standing`` is that of their `Alignment`; ``known`` is their profiles."""
        budget = self.budget or min(before.shape[1], after.shape[1])
        n, m = before.shape[1], after.shape[1]
        if n + m > MOST_TOGETHER:
            return self._pair_in_tiles(before, after, budget)
        if self.method == "paper":
            return self._pair_by_cosine(before, after, budget)
        weights = agreement(*(known or map(self.profiles, (before, after))))
        cost = -partial_correlations(before, after, weights)[:n, n:]
        cost = standardise(standardise(cost.T).T) if n <= m else standardise(standardise(cost).T).T
        if standing < np.inf:
            # With no subjects to find, pair like with like: the same subtype or cell type.
            unlike = _distances(*shared_coordinates(before, after))
            unlike -= unlike.mean(axis=int(n <= m), keepdims=True)
            cost += np.interp(standing, (0, LEAST_EXCESS), PULL).item() * unlike / max(unlike.std(), 1e-9)
        return match(cost, budget)

    def _pair_by_cosine(self, before: np.ndarray, after: np.ndarray, budget: int) -> tuple[np.ndarray, np.ndarray]:
        cost = _cosine_cost(before, after, self.components)
        return match(-_entropic_plan(cost, budget, self.reg) if self.reg else cost, budget)

    def _pair_in_tiles(self, before: np.ndarray, after: np.ndarray, budget: int) -> tuple[np.ndarray, np.ndarray]:
        """Deal each condition into parts like the whole, and pair each part with one other: linear in the samples."""
        count = min(budget, -(-max(before.shape[1], after.shape[1]) // TILE))
        first, second = (before.T, after.T) if self.method == "paper" else shared_coordinates(before, after)
        found = []
        for start in range(count):
            one, other, pairs = first[start::count], second[start::count], len(range(start, budget, count))
            if self.method == "paper":
                at = self._pair_by_cosine(one.T, other.T, pairs)
            else:
                at = match(_distances(one, other), pairs)
            found.append(start + count * np.array(at))
        rows, columns = np.hstack(found)
        order = np.argsort(rows)
        return rows[order], columns[order]


class Alignment(NamedTuple):
    """Pairs of samples, in the order of ``before``. No sample is used twice."""

    before: np.ndarray  # (pairs,) column indices
    after: np.ndarray
    confidence: np.ndarray  # (pairs,) the probability that both are one subject; 0 unless informative
    informative: bool  # False if the pairing is no better than between unrelated cohorts, or than look-alikes
    excess: float  # by how many standard deviations the best pairing stands out more than theirs
    aligner: Aligner

    @property
    def standing(self) -> float:
        """The sign of common subjects: the excess, or infinity once they are found."""
        return np.inf if self.informative else self.excess


def align(
    before: np.ndarray,
    after: np.ndarray,
    *,
    method: str = "whitened",
    budget: int | None = None,
    components: int | None = None,
    reg: float = 0.005,
    seed: int = 0,
) -> Alignment:
    """Pair the columns of two genes x samples arrays, and judge the pairs. Only the judging is random."""
    aligner = Aligner(method, budget, components, reg)
    aligner.check(before.shape[1], after.shape[1])
    if before.shape[1] + after.shape[1] > MOST_TOGETHER:
        rows, columns = aligner.pair(before, after, 0.0)
        return Alignment(rows, columns, np.zeros(len(rows)), False, 0.0, aligner)
    rng = np.random.default_rng(seed)
    known = [aligner.profiles(before), aligner.profiles(after)]
    evidence = held_out_kinship(*known)
    found = excess(evidence, rng)
    related = found >= LEAST_EXCESS and lie_across(before, after, rng, lenient=found >= 2 * LEAST_EXCESS)
    rows, columns = aligner.pair(before, after, np.inf if related else found, known)
    del known
    sure = confidence(evidence, rows, columns, rng) if related else np.zeros(len(rows))
    # The paper's cost can miss the pairs that the evidence shows to be there.
    informative = related and (method == "whitened" or bool(sure.max() > 0.5))
    return Alignment(rows, columns, sure * informative, informative, found, aligner)


def match(cost: np.ndarray, budget: int) -> tuple[np.ndarray, np.ndarray]:
    """Equation 3, exactly: row and column indices of the ``budget`` pairs of least total cost."""
    from scipy.optimize import linear_sum_assignment

    n, m = cost.shape
    if n > m:
        columns, rows = match(cost.T, budget)
        order = np.argsort(rows)
        return rows[order], columns[order]
    # Spare columns, cheaper than any real one, take the rows that stay unpaired.
    widened = np.full((n, m + n - budget), float(cost.min()) - 1)
    widened[:, :m] = cost
    rows, columns = linear_sum_assignment(widened)
    return rows[columns < m], columns[columns < m]


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Squared, between the rows of two arrays."""
    return np.vecdot(first, first)[:, None] + np.vecdot(second, second) - 2 * first @ second.T


def _cosine_cost(before: np.ndarray, after: np.ndarray, components: int | None) -> np.ndarray:
    """Cosine distance in the principal components of both conditions together, over its largest entry."""
    scores = np.hstack([before, after], dtype=float)
    scores -= scores.mean(axis=1, keepdims=True)
    if components is not None and components < min(scores.shape):  # all components are only a rotation
        _, strength, directions = np.linalg.svd(scores, full_matrices=False)
        scores = strength[:components, None] * directions[:components]
    scores /= np.maximum(np.linalg.norm(scores, axis=0), 1e-300)
    cost = 1 - scores[:, : before.shape[1]].T @ scores[:, before.shape[1] :]
    return cost / cost.max()


def _entropic_plan(cost: np.ndarray, budget: int, reg: float) -> np.ndarray:
    """POT's entropic partial transport, with the paper's 1,000 iterations and more if those do not suffice."""
    from ot.partial import entropic_partial_wasserstein

    # Where every sample of a side must be paired, a constant off each one's costs leaves the plan as it is.
    # Without that, an outlying sample takes tens of thousands of iterations to get its mass.
    for axis in (1, 0):
        if budget == cost.shape[1 - axis]:
            cost = cost - cost.min(axis=axis, keepdims=True)
    masses = np.ones(cost.shape[0]), np.ones(cost.shape[1])
    # POT stops when the plan barely moves, which it can do long before it is feasible.
    for iterations, still in ((1000, 1e-9), (5000, 0.0), (50_000, 0.0)):
        with warnings.catch_warnings(action="ignore"):
            plan = entropic_partial_wasserstein(*masses, cost, reg, m=budget, numItermax=iterations, stopThr=still)
        if np.concatenate([plan.sum(axis=0), plan.sum(axis=1)]).max() <= 1 + FEASIBLE:
            return plan
    raise RunError(
        f"The sample alignment did not converge in {iterations:,} iterations. "
        "Raise --align-reg, or give 0 for the exact solution."
    )
