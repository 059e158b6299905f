"""One experiment laid out for the integrator: delayed regulators as piecewise cubics, in dimensionless units.

Each gene is divided by its mean and time by ``unit``, so no result depends on the user's units.
"""

from typing import Any, NamedTuple

import numpy as np

from dgrn.kinetics.series import Experiment

PANELS = 8  # quadrature panels between two observations


class Course(NamedTuple):
    """Knots are the observation times and those times plus the delay. Between knots every regulator is one cubic."""

    inputs: np.ndarray  # (knots, 2, regulators) float32: each delayed regulator's value and slope
    pieces: np.ndarray  # (knots, 3) float32, for the piece that ends at a knot: panels, panel length, slope reach
    goals: np.ndarray  # (targets, 2, knots) float32: the observation, and its weight in the error (0 for none)
    starts: np.ndarray  # (targets,) int32: the knot of each target's first observation
    observed: np.ndarray  # (times,) the knot of each observation time
    means: np.ndarray  # (genes,) the unit of each gene


def _spline(times: np.ndarray, values: np.ndarray) -> Any:
    from scipy.interpolate import PchipInterpolator

    with np.errstate(over="ignore"):  # where a gene has all but faded, the harmonic mean of its slopes is rightly 0
        return PchipInterpolator(times, values, axis=1)


def _filled(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Missing values from the gene's own interpolant; outside its observations, the nearest one."""
    values = values.copy()
    patterns, pattern_of = np.unique(~np.isnan(values), axis=0, return_inverse=True)
    for number, seen in enumerate(patterns):
        if not seen.all():
            rows, known = np.flatnonzero(pattern_of == number), times[seen]
            values[rows] = _spline(known, values[rows][:, seen])(times.clip(known[0], known[-1]))
    return values


def lay_out(
    experiment: Experiment, regulators: np.ndarray, targets: np.ndarray, delay: float, unit: float, panels: int = PANELS
) -> Course:
    """``delay`` and ``unit`` are in the experiment's own time. Before its first time, a regulator holds its value."""
    times, lag = (experiment.times - experiment.times[0]) / unit, delay / unit
    means = np.nanmean(experiment.values, axis=1)
    values = experiment.values / np.where(means > 0, means, 1)[:, None]

    near = 1e-6 * np.diff(times).min()
    delayed = times[times + lag < times[-1]] + lag
    apart = np.abs(delayed - times[np.searchsorted(times, delayed - near)]) > near
    knots = np.sort(np.concatenate([times, delayed[apart]]))
    observed = np.searchsorted(knots, times)

    spline = _spline(times, _filled(times, values[regulators]))
    earlier = np.maximum(knots - lag, 0)
    inputs = np.stack([spline(earlier).T, spline(earlier, 1).T], axis=1)

    lengths = np.diff(knots)
    interval = np.diff(times)[np.searchsorted(times, knots[1:]) - 1]
    count = np.maximum(np.ceil(panels * lengths / interval - 1e-6), 1)
    pieces = np.zeros((len(knots), 3))
    pieces[1:] = np.column_stack([count, lengths / count, np.where(knots[1:] > lag + near, lengths, 0)])

    counts = experiment.counts[targets]
    goals = np.zeros((len(targets), 2, len(knots)))
    goals[:, 0, observed] = np.nan_to_num(values[targets])
    goals[:, 1, observed] = counts / counts.sum(axis=1, keepdims=True)
    starts = observed[(counts > 0).argmax(axis=1)].astype(np.int32)
    inputs = np.ascontiguousarray(inputs, np.float32)
    return Course(inputs, pieces.astype(np.float32), goals.astype(np.float32), starts, observed, means)
