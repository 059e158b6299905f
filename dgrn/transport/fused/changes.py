"""Whether an edge's correlation differs between the conditions.

Fisher's test is the start, with four additions:

- A change must not follow from a clearer change of the same target.
- The target's slope on the regulator must change too: a correlation also moves when a target merely gains noise.
- The variance is raised to what the subjects' own scatter shows, which covers outliers, sparse counts and repeats.
- Pairs are weighted by their correlation over both conditions. Where nothing changed, that is independent of the
  difference, and it is high for an edge that was gained or lost.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from dgrn.device import get_device
from dgrn.device.lanes import padded
from dgrn.transport.fused import kernels
from dgrn.transport.fused.across import spaced
from dgrn.transport.fused.design import Design, ratio
from dgrn.transport.fused.problem import FusedProblem
from dgrn.transport.fused.profiles import Profiles

LEAST_FREEDOM, LEAST_SUBJECTS = 4, 3  # in each condition
FLAT = 0.1  # the share of the weight that all pairs get alike: a reversed edge has no correlation over both conditions
DOUBTED = 0.5  # a q above this is not worth the closer look that could only raise it
CLEAR = 3.5  # standard errors, from which a change may explain others of its target
SPILL = 0.1  # the share of a change that reaches unrelated regulators through factors that were not fully damped
FOLDS = 128  # subjects are summed in so many groups at most
_PROBED = 1000  # regulators and targets whose pairs stand for all
_CLOSEST = 0.9999

# For some genes, yields (condition, subject codes, samples x those genes) in the units of the profiles.
Samples = Callable[[np.ndarray], Iterable[tuple[int, np.ndarray, np.ndarray]]]


def testable(profiles: Profiles, design: Design) -> bool:
    """Whether each condition has enough independent samples for a q-value to hold."""
    subjects = min(len(np.unique(design.subject[side])) for side in design.sides)
    return subjects >= LEAST_SUBJECTS and bool(profiles.freedom.min() > LEAST_FREEDOM - 1e-6)


def _own_samples(profiles: Profiles, genes: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    for k, side in enumerate(profiles.sides):
        yield k, profiles.subject[side], profiles.values[genes, side].T


def _fisher(r: np.ndarray) -> np.ndarray:
    return np.arctanh(np.clip(r, -_CLOSEST, _CLOSEST), dtype=float)  # in single precision, processors differ


def _slope_change(problem: FusedProblem, first: np.ndarray, second: np.ndarray, r: np.ndarray) -> np.ndarray:
    """The change in the slope of genes ``second`` on ``first``, in standard errors. Infinite where one is silent."""
    alone = problem.scales[1]
    gain = ratio(alone[first], alone[second])  # the target's spread over the regulator's
    error = np.sqrt((gain**2 * (1 - r**2) / (problem.profiles.freedom - 1)).sum(axis=1))
    return np.where(gain.all(axis=1), ratio(np.abs(np.diff(r * gain)[:, 0]), error), np.inf)


def _beyond_the_clearest(
    problem: FusedProblem, first: np.ndarray, second: np.ndarray, change: np.ndarray, variance: float
) -> np.ndarray:
    """The size of each signed change, less what it owes to its target's clearest change.

    A target that gains one regulator also comes to resemble all that resemble that one, directly or through a factor.
    """
    size = np.abs(change)
    order, clearest = np.argsort(size, kind="stable"), np.zeros(problem.shape[1], np.intp)
    np.maximum.at(clearest, second[order], np.arange(len(order)))
    best = order[clearest[second]]
    at = np.flatnonzero((best != np.arange(len(best))) & (size**2 > variance) & (size[best] ** 2 > CLEAR**2 * variance))
    alone, rival, lead = problem.scales[1], first[best[at]], change[best[at]]
    alike = problem.profiles.products(first[at], rival)[:, :2] * alone[first[at]] * alone[rival]
    alike = alike * np.sign(lead * change[at])[:, None] - 1 / np.sqrt(problem.profiles.freedom)
    left = np.maximum(size[at] - np.maximum(alike.max(axis=1), 0) * np.abs(lead), 0)
    size[at] = left / np.sqrt(1 + (SPILL * lead) ** 2 / variance)
    return size


def _weights(problem: FusedProblem, r: np.ndarray) -> np.ndarray:
    """Each edge's weight, which falls with its rank by overall correlation among all pairs. Their mean is 1."""
    profiles, (regulators, genes), alone = problem.profiles, problem.shape, problem.scales[1]
    rows = spaced(problem.regulators, _PROBED)
    columns = spaced(np.arange(genes), _PROBED**2 // len(rows))
    overall = np.zeros((len(rows), len(columns)), np.float32)
    for k, side in enumerate(profiles.sides):
        left, right = (profiles.values[at, side].astype(np.float32) for at in (rows, columns))
        scales = (alone[at, k].astype(np.float32) for at in (rows[:, None], columns))
        overall += _fisher((left @ right.T) * next(scales) * next(scales)) * np.float32(profiles.freedom[k])
    probes = np.sort(np.abs(overall[rows[:, None] != columns]))
    own = np.abs(_fisher(r) @ profiles.freedom).astype(np.float32)
    above = 1 - np.searchsorted(probes, own) / len(probes)
    # The best pairs, about one for each gene, weigh alike; so do as many as the probes cannot tell apart.
    level = max(min(1 / regulators, 0.02), 10 / len(probes))
    return FLAT + (1 - FLAT) / ((above + level) * np.log1p(1 / level))


def _inflation(
    problem: FusedProblem, first: np.ndarray, second: np.ndarray, r: np.ndarray, samples: Samples, folds: int
) -> np.ndarray:
    """How much more the subjects' pulls on the difference scatter than those of independent normal samples would.

    A sample's pull is x y - h (x^2 + y^2), with h half the correlation that both conditions have if nothing changed.
    """
    profiles, device = problem.profiles, get_device("cpu")
    unit = ratio(problem.scales[1], profiles.kept).astype(np.float32)
    r = np.clip(ratio(r, profiles.kept[first] * profiles.kept[second]), -_CLOSEST, _CLOSEST)
    half, spare = r @ profiles.freedom / (2 * profiles.freedom.sum()), (0, padded(len(r)) - len(r))
    genes, places = np.unique(np.append(first, second), return_inverse=True)
    vectors = (
        *(np.pad(at, spare).astype(np.int32) for at in np.split(places, 2)),
        np.pad(half, spare).astype(np.float32),
    )
    sums, sizes = np.zeros((2, folds, padded(len(r))), np.float32), np.zeros((2, folds))
    for side, subject, values in samples(genes):
        order = np.argsort(subject % folds, kind="stable").astype(np.int32)
        starts = np.searchsorted(subject[order] % folds, np.arange(folds + 1)).astype(np.int32)
        values = np.multiply(values, unit[genes, side], dtype=np.float32, order="C")
        device.launch(kernels.add_influence, folds, values, order, starts, *vectors, sums[side])
        sizes[side] += np.diff(starts)
    pulls = sums[:, :, : len(r)]
    for side in range(2):
        pulls[side] -= (sizes[side] / sizes[side].sum()).astype(np.float32)[:, None] * pulls[side].sum(axis=0)
    pulls[1] -= pulls[0]
    h = half[:, None]
    normal = (1 + r**2 - 8 * h * r + 4 * h**2 * (1 + r**2)) @ (1 / sizes.sum(axis=1))
    return np.einsum("fe,fe->e", pulls[1], pulls[1], dtype=float) * folds / (folds - 2) / normal


def _q_values(p: np.ndarray, tests: int) -> np.ndarray:
    """Benjamini and Hochberg's, where the tests that are not listed count as having found nothing."""
    order, q = np.argsort(p, kind="stable"), np.empty(len(p))
    q[order] = np.minimum.accumulate((p[order] * tests / np.arange(1, len(p) + 1))[::-1])[::-1]
    return np.clip(q, np.finfo(float).tiny, 1)


def change_q(
    problem: FusedProblem,
    design: Design,
    rows: np.ndarray,
    columns: np.ndarray,
    r: np.ndarray,
    samples: Samples | None = None,
) -> np.ndarray:
    """The q-value, among all pairs of a regulator and a gene, of each edge's change. ``r`` is (edges, 2).

    ``samples`` stands in for the profiles' own columns where those are no samples.
    """
    from scipy.special import ndtr, stdtr

    profiles, tests = problem.profiles, problem.shape[0] * (problem.shape[1] - 1)
    subjects = int(design.subject.max()) + 1
    first, variance = problem.regulators[rows], float((1 / (profiles.freedom - 2)).sum())
    change = _beyond_the_clearest(problem, first, columns, _fisher(r[:, 1]) - _fisher(r[:, 0]), variance)
    change = np.minimum(change, _slope_change(problem, first, columns, r) * np.sqrt(variance))
    weights = _weights(problem, r)
    p = 2 * ndtr(-change / np.sqrt(variance)) / weights
    doubted = np.flatnonzero(_q_values(p, tests) < DOUBTED)
    step = 1 << (17 if samples else 14)  # bounds the folds' sums; reading the cells again costs more than their memory
    for start in range(0, len(doubted), step):
        at = doubted[start : start + step]
        ends = first[at], columns[at]
        inflation = _inflation(problem, *ends, r[at], samples or partial(_own_samples, profiles), min(subjects, FOLDS))
        p[at] = 2 * stdtr(subjects - 2, -change[at] / np.sqrt(np.maximum(inflation, 1) * variance)) / weights[at]
    return _q_values(p, tests)
