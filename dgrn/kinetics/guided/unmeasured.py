"""The rival to every regulator: an input that was not measured.

A stimulus, a hormone or a phosphorylated factor moves many genes at once, and each of them then looks like the
regulator of the next. Under the rival, a target's log values are a Gaussian process: a mixture of whatever the other
genes do, plus a smooth curve of its own, plus noise. Its evidence is on the scale of the kinetic models', so the two
can be weighed against each other; how often regulators win is learned from the data.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.special import expit

from dgrn.kinetics.guided.inputs import rounded
from dgrn.kinetics.guided.problem import Problem
from dgrn.kinetics.guided.timeline import FOLDS

WINDOW = 256  # points that are taken together; the work is cubic in them
OTHERS = 2000  # genes that show what unmeasured inputs do
FLOORS = (1e-3, 0.05, 0.6, 5.0)  # over the target's peak: from relative errors to absolute ones
OWN = (0.003, 0.05, 0.5)  # the share of the variance that is the target's own curve
REACH = 0.25  # of that curve, as a share of the experiment
SIGNALS = np.geomspace(1e-2, 1e9, 34)  # variance over the noise's
LEVEL = 10  # the variance of the target's mean, which is as good as free
GENES_AT_ONCE = 4096
SELDOM, MOSTLY = 0.45, 0.85  # shares of targets with an unmeasured input: the exception below, and the rule above
LEAST_WEIGHT = 0.15  # of a log Bayes factor over the rival
LEAST_SHARE = 0.005  # of targets, that either explanation is granted


def _windows(problem: Problem) -> Iterator[list[np.ndarray]]:
    """Lists of stretches of points, with repeats side by side. A long experiment is cut where a point is shared."""
    window: list[np.ndarray] = []
    for experiment in np.argsort(problem.repeats, kind="stable"):
        span = problem.timeline.spans[experiment]
        for start in range(span.start, span.stop - 1, WINDOW - 1):
            stretch = np.arange(start, min(start + WINDOW, span.stop))
            if sum(map(len, window)) + len(stretch) > WINDOW:
                yield window
                window = []
            window.append(stretch)
    yield window


def _own_curve(problem: Problem, points: np.ndarray) -> np.ndarray:
    """A Matern covariance in time, most of which repeats share."""
    timeline = problem.timeline
    experiment = np.searchsorted(timeline.bounds, points, side="right") - 1
    times, treatment = timeline.times[points], problem.repeats[experiment]
    reach = np.maximum(REACH * (timeline.times[timeline.bounds[1:] - 1] - timeline.times[timeline.bounds[:-1]]), 1)
    reach[len(timeline.courses) :] = 1  # steady states have no order
    apart = np.sqrt(3) * np.abs(times[:, None] - times) / reach[treatment]
    shared = 0.9 * (treatment[:, None] == treatment) + 0.1 * (experiment[:, None] == experiment)
    return (1 + apart) * np.exp(-apart) * shared


def _shapes(problem: Problem, genes: np.ndarray) -> np.ndarray:
    """Log values with mean 0 and variance 1."""
    logs = np.log(problem.seen[genes].astype(float) + FLOORS[1])
    logs -= logs.mean(axis=1, keepdims=True)
    return logs / np.maximum(logs.std(axis=1, keepdims=True), 1e-6)


def _misfits(covariance: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sums of squares (..., SIGNALS) and log determinants (SIGNALS,), with noise of variance 1."""
    sizes, directions = np.linalg.eigh(covariance)
    variances = 1 + np.maximum(sizes, 0)[:, None] * SIGNALS
    return (logs @ directions) ** 2 @ (1 / variances), np.log(variances).sum(axis=0)


def _evidence(problem: Problem, genes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For `genes`, given the `_shapes` of others."""
    floors = np.maximum(np.array(FLOORS)[:, None], problem.least_floor(genes))
    logs = np.log(problem.seen[genes] + floors[:, :, None])
    centred = logs - logs.mean(axis=2, keepdims=True)
    weights = np.sqrt(np.maximum(problem.counts.max(axis=0), 1, dtype=float))
    squares, volumes = np.zeros((len(OWN), *logs.shape[:2], len(SIGNALS))), np.zeros((len(OWN), 1, 1, len(SIGNALS)))
    for window, (k, own) in product(_windows(problem), enumerate(OWN)):
        points, firsts = np.concatenate(window), np.cumsum([0, *map(len, window[:-1])])
        common = others[:, points].T @ others[:, points] / max(len(others), 1)
        covariance = ((1 - own) * common + own * _own_curve(problem, points) + LEVEL) * weights[points]
        covariance, values = covariance * weights[points, None], centred[:, :, points] * weights[points]
        # The kinetic models are given each experiment's first value, so the rival is too.
        whole, given = _misfits(covariance, values), _misfits(covariance[np.ix_(firsts, firsts)], values[:, :, firsts])
        squares[k] += whole[0] - given[0]
        volumes[k] += whole[1] - given[1]
    predicted = (problem.counts[genes] > 0) & (problem.timeline.gaps > 0)
    count = problem.residuals(genes)[:, None]
    volumes = volumes * count / np.count_nonzero(problem.timeline.gaps)
    stretch = np.sum((np.log(weights) - logs) * predicted, axis=2)[..., None]  # the Jacobian of weights and logarithm
    known = problem.least_errors(genes) * weights / np.exp(logs)
    squares = np.maximum(squares, np.sum(known**2 * predicted, axis=2)[..., None])
    likelihood = stretch - (count * np.log(np.maximum(squares / count, 1e-10)) + volumes) / 2
    return problem.beliefs.independence * likelihood.max(axis=(0, 1, 3))


def rival_evidence(problem: Problem, genes: np.ndarray) -> np.ndarray:
    """The log evidence that an unmeasured input drives each of these genes; NaN for all the others."""
    evidence, varying = np.full(len(problem.seen), np.nan), np.flatnonzero(~problem.flat(np.arange(len(problem.seen))))
    some = varying[np.linspace(0, len(varying) - 1, min(len(varying), OTHERS)).astype(int)]
    shapes = _shapes(problem, some)
    for fold in range(FOLDS):
        own = genes[genes % FOLDS == fold]
        for start in range(0, len(own), GENES_AT_ONCE):
            part = own[start : start + GENES_AT_ONCE]
            evidence[part] = _evidence(problem, part, shapes[some % FOLDS != fold])
    return rounded(evidence)


def measured_odds(gains: np.ndarray) -> float:
    """The prior log odds that kinetic models explain a target, from their log Bayes factors over the rival."""
    odds = 0.0
    for _ in range(100):  # expectation maximisation
        share = np.clip(expit(gains + odds).mean(), LEAST_SHARE, 1 - LEAST_SHARE)
        odds = np.log(share / (1 - share))
    return float(np.float32(odds))


def prevalence(share: float) -> float:
    """From 0 where unmeasured inputs, which explain this share of the targets, are the exception, to 1."""
    return float(np.clip((share - SELDOM) / (MOSTLY - SELDOM), 0, 1))


def explained(gains: np.ndarray, odds: float) -> np.ndarray:
    """The probability that kinetic models explain each target, from its log Bayes factor and the `measured_odds`.

    Where they seldom do, a win is more often a gap in the rival, such as two genes of one operon, so it counts less.
    """
    weight = 1 - (1 - LEAST_WEIGHT) * expit(-odds)
    return expit(np.minimum(gains, gains * weight) + odds, dtype=float)
