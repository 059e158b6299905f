"""A Kalman filter along each experiment, which turns the model's steps into residuals and their Jacobian.

Each point is predicted from the filter's estimate at the point before. With exact data that estimate is the
measurement, so errors do not pile up; with noisy data it is the model's own curve; the search picks the blend. A
residual is log(value + floor) - log(prediction + floor), relative above the floor and absolute below it.
"""

from dgrn.device.lanes import LANES, Array, Value, exp, f32, i32, load, log, maximum, minimum, sqrt, store
from dgrn.kinetics.guided.layout import (
    CARRY,
    COLUMN,
    CONSTANT,
    FLOOR,
    GAIN,
    LEAST,
    OBSERVED,
    POINT,
    PREDICTED,
    RESIDUAL,
    SCALE,
    SLACK,
    STIMULUS,
    WEIGHT,
    WEIGHTS,
)
from dgrn.kinetics.guided.model import Quadrature, advance, kinetics_in, quadrature
from dgrn.kinetics.guided.records import Bench
from dgrn.kinetics.rate_law import TINY

PRECISION = 3e-5  # relative errors below this say more about interpolation and rounding than about the model
LEAST_PRECISE = 0.01  # added to a value's share of its size, so that zeros are not infinitely precise
UNKNOWN_START = 1e4  # the relative variance of a missing first value: the first that is there takes its place


def set_errors(lowest: Value, drift: Value, decay: float, bench: Bench) -> None:
    """Fix the filter's gains and the residuals' weights. `drift` is the share of variance that is not measurement."""
    bounds, gaps = bench.grid.bounds, bench.grid.gaps
    seen, counts, level = bench.gene.seen, bench.gene.counts, bench.gene.level
    work, points = bench.space.work, bench.space.points
    floor = maximum(lowest, bench.gene.least_floor)
    lasting = f32(1) / (f32(1) - exp(decay * f32(-2)))  # drift decays too: it tends to this times that of one unit
    slack = floor * f32(0)
    constant, noise = floor * f32(0), floor * f32(0)
    for experiment in range(i32(bounds.shape[0]) - 1):
        first = bounds[experiment]
        size = floor + level[first]
        variance = size * size * (f32(1) - drift) / maximum(counts[first], f32(1))
        if counts[first] == f32(0):
            variance = size * size * f32(UNKNOWN_START)
        for p in range(first + 1, bounds[experiment + 1]):
            size = floor + level[p]
            kept = exp(decay * (f32(-2) * gaps[p]))
            ahead = kept * variance + size * size * drift * ((f32(1) - kept) * lasting)
            spread = ahead + size * size * (f32(1) - drift) / maximum(counts[p], f32(1))
            present = minimum(counts[p], f32(1))
            gain = ahead / spread * present
            weight = size / sqrt(spread)
            variance = ahead * (f32(1) - gain)
            store(points, p * POINT + GAIN, gain)
            store(points, p * POINT + WEIGHT, weight * present)
            store(points, p * POINT + OBSERVED, log(floor + seen[p]))
            constant += log(weight / (floor + seen[p])) * present
            least = weight * (level[p] / size + f32(LEAST_PRECISE)) * f32(PRECISION)
            slack += least * least * present
            known = weight * bench.gene.errors[p] / size
            noise += known * known * present
    store(work, FLOOR, floor)
    store(work, SLACK, slack)
    store(work, LEAST, noise)
    store(work, CONSTANT, constant)


def trace(experiment: int, fixed: int, bench: Bench) -> None:
    """Fill ``columns`` for one experiment. Each model has `fixed` shared regulators and its own candidate."""
    bounds, gaps, seen = bench.grid.bounds, bench.grid.gaps, bench.gene.seen
    work, points, columns = bench.space.work, bench.space.points, bench.space.columns
    model = kinetics_in(experiment, fixed, bench.space)
    first = bounds[experiment]
    state = model.decay * f32(0) + seen[first]
    gain = model.decay * f32(0)
    rule, gap = Quadrature(gain, gain, gain, gain), f32(0)
    for p in range(first + 1, bounds[experiment + 1]):
        if gaps[p] != gap:
            gap = gaps[p]
            rule = quadrature(model, gap)
        at, out = p * POINT, (p - first - 1) * COLUMN
        predicted = advance(state, p, out, fixed, model, rule, bench)
        shifted = predicted + load(work, FLOOR)
        weight = load(points, at + WEIGHT)
        store(points, at + PREDICTED, predicted)
        store(columns, out + RESIDUAL * LANES, (load(points, at + OBSERVED) - log(shifted)) * weight)
        store(columns, out + SCALE * LANES, weight / shifted)
        store(columns, out + CARRY * LANES, rule.kept * (f32(1) - gain))
        gain = load(points, at + GAIN)
        state = predicted * (f32(1) - gain) + gain * seen[p]

    end = (bounds[experiment + 1] - first - 1) * COLUMN
    for parameter in range(WEIGHTS + fixed + 1):
        _carry_forward(columns, parameter, end)
    _carry_forward(columns, STIMULUS, end)


def _carry_forward(columns: Array, column: int, end: int) -> None:
    """Turn each step's own derivative into the weighted derivative of the prediction, which remembers earlier ones."""
    slope = load(columns, CARRY * LANES) * f32(0)
    for out in range(0, end, COLUMN):
        slope = slope * load(columns, out + CARRY * LANES) + (load(columns, out + column * LANES) + f32(TINY))
        store(columns, out + column * LANES, slope * load(columns, out + SCALE * LANES))
