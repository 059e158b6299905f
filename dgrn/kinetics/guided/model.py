"""Equations 1 and 2 for 32 models at once: predictions, residuals and their derivatives.

Each point is predicted from a Kalman filter's estimate at the point before. With exact data that estimate is the
measurement, so errors do not pile up; with noisy data it is the model's own curve; the search picks the blend. A
residual is log(value + floor) - log(prediction + floor), relative above the floor and absolute below it.
Time is in typical gaps between points, and the target's largest value is 1.
"""

from dgrn.device.lanes import LANES, Array, Value, exp, f32, fabs, i32, load, log, maximum, minimum, sqrt, store, where
from dgrn.kinetics.guided.layout import (
    ACTIVATES,
    BASAL,
    CANDIDATE,
    CARRY,
    CEILING,
    COLUMN,
    CONSTANT,
    DECAY,
    EXPERIMENT,
    FLOOR,
    GAIN,
    LINEAR,
    NODES,
    OBSERVED,
    POINT,
    PREDICTED,
    RESIDUAL,
    SCALE,
    SLACK,
    STIMULUS,
    STRENGTH,
    WEIGHT,
    WEIGHTS,
)

NODE_SPACING = 0.3872983346  # sqrt(0.15): the outer nodes' distance from the middle, in gaps
PRECISION = 3e-5  # relative errors below this say more about interpolation and rounding than about the model
TINY = 1e-12  # keeps products clear of subnormal numbers, which are slow


def set_errors(grid: tuple, gene: tuple, space: tuple, floor: Value, drift: Value, decay: float) -> None:
    """Fix the filter's gains and the residuals' weights. `drift` is the share of variance that is not measurement."""
    bounds, gaps, _ = grid
    seen, counts, level = gene
    work, _levels, points, _columns, _stimuli = space
    slack = floor * f32(0)
    constant = floor * f32(0)
    for experiment in range(i32(bounds.shape[0]) - 1):
        first = bounds[experiment]
        size = floor + level[first]
        variance = size * size * (f32(1) - drift) / maximum(counts[first], f32(1))
        if counts[first] == f32(0):
            variance = size * size * f32(1e4)  # the first value that is there takes its place
        for p in range(first + 1, bounds[experiment + 1]):
            size = floor + level[p]
            ahead = exp(decay * (f32(-2) * gaps[p])) * variance + size * size * drift * gaps[p]
            spread = ahead + size * size * (f32(1) - drift) / maximum(counts[p], f32(1))
            present = minimum(counts[p], f32(1))
            gain = ahead / spread * present
            weight = size / sqrt(spread)
            variance = ahead * (f32(1) - gain)
            store(points, p * POINT + GAIN, gain)
            store(points, p * POINT + WEIGHT, weight * present)
            store(points, p * POINT + OBSERVED, log(floor + seen[p]))
            constant += log(weight / (floor + seen[p])) * present
            least = weight * (level[p] / size + f32(0.01)) * f32(PRECISION)
            slack += least * least * present
    store(work, FLOOR, floor)
    store(work, SLACK, slack)
    store(work, CONSTANT, constant)


def _power_less_one(x: Value, hill: float) -> Value:
    """x^(hill - 1)."""
    result = x * x * x
    if hill == f32(1):
        result = x * f32(0) + f32(1)
    elif hill == f32(2):
        result = x
    elif hill == f32(3):
        result = x * x
    elif hill != f32(4):
        result = exp(minimum(log(maximum(x, f32(TINY))) * (hill - f32(1)), f32(60)))
    return maximum(result, f32(TINY))


def _promoter(on: Value, off: Value, basal: Value, opposing: Value, hill: float, weight: Value) -> tuple:
    """Equation 2 over r0, and its derivatives by `on`, `off`, `basal` and `opposing`, each times `weight`."""
    on_slope = _power_less_one(on, hill)
    off_slope = _power_less_one(off, hill)
    bound = on_slope * on + basal
    rest = off_slope * off + opposing + f32(1)
    inverse = f32(1) / (bound + rest)
    share = bound * inverse * weight
    up = rest * inverse * inverse * weight
    down = share * inverse
    return share, up * on_slope, -down * off_slope, up, down


def trace(experiment: int, fixed: int, hill: float, grid: tuple, gene: tuple, space: tuple) -> None:
    """Fill ``columns`` for one experiment. Each model has `fixed` shared regulators and its own candidate."""
    bounds, gaps, shining = grid
    seen, _, _level = gene
    work, levels, points, columns, stimuli = space
    last = i32(levels.shape[1]) - 1
    decay = load(work, LINEAR + DECAY * LANES)
    ceiling = load(work, LINEAR + CEILING * LANES)
    basal = load(work, LINEAR + BASAL * LANES)
    activates = load(work, ACTIVATES)
    own_weight = load(work, LINEAR + (WEIGHTS + fixed) * LANES)
    # A stimulus s > 0 adds e^s - 1 to the basal term; s < 0 adds e^-s - 1 to the inhibitors' term.
    strength = load(stimuli, experiment * EXPERIMENT + STRENGTH)
    growth = exp(fabs(strength))
    helping = where(strength > f32(0), growth - f32(1), f32(0))
    opposing = where(strength < f32(0), growth - f32(1), f32(0))

    first = bounds[experiment]
    state = decay * f32(0) + seen[first]
    gain = decay * f32(0)
    kept, w0, w1, w2 = gain, gain, gain, gain
    gap = f32(0)
    for p in range(first + 1, bounds[experiment + 1]):
        if gaps[p] != gap:
            # Quadrature weights for exp(-d (t - s)), scaled so that a constant rate is exact for any d.
            gap = gaps[p]
            kept = exp(maximum(-decay * gap, f32(-20)))
            fade = exp(maximum(decay * (f32(-NODE_SPACING) * gap), f32(-8)))
            w2 = ceiling * (f32(1) - kept) / (fade * (fade + f32(1.6)) + f32(1))
            w1 = w2 * fade * f32(1.6)
            w0 = w2 * fade * fade
        node, at, out = p * NODES, p * POINT, (p - first - 1) * COLUMN
        x0 = load(points, at + CANDIDATE) * own_weight
        x1 = load(points, at + CANDIDATE + LANES) * own_weight
        x2 = load(points, at + CANDIDATE + 2 * LANES) * own_weight
        on0, on1, on2 = x0 * activates, x1 * activates, x2 * activates
        off0, off1, off2 = x0 - on0, x1 - on1, x2 - on2
        for m in range(fixed):
            weight = load(work, LINEAR + (WEIGHTS + m) * LANES)
            if levels[m, last] > f32(0):
                on0 += weight * levels[m, node]
                on1 += weight * levels[m, node + 1]
                on2 += weight * levels[m, node + 2]
            else:
                off0 += weight * levels[m, node]
                off1 += weight * levels[m, node + 1]
                off2 += weight * levels[m, node + 2]
        s0, s1, s2 = shining[node], shining[node + 1], shining[node + 2]
        r0, a0, i0, up0, down0 = _promoter(on0, off0, basal + helping * s0, opposing * s0, hill, w0)
        r1, a1, i1, up1, down1 = _promoter(on1, off1, basal + helping * s1, opposing * s1, hill, w1)
        r2, a2, i2, up2, down2 = _promoter(on2, off2, basal + helping * s2, opposing * s2, hill, w2)
        made = r0 + r1 + r2

        for m in range(fixed):
            slope = a0 * levels[m, node] + a1 * levels[m, node + 1] + a2 * levels[m, node + 2]
            if levels[m, last] == f32(0):
                slope = i0 * levels[m, node] + i1 * levels[m, node + 1] + i2 * levels[m, node + 2]
            store(columns, out + (WEIGHTS + m) * LANES, slope * load(work, LINEAR + (WEIGHTS + m) * LANES) * hill)
        slope = where(activates > f32(0), a0 * x0 + a1 * x1 + a2 * x2, i0 * x0 + i1 * x1 + i2 * x2)
        store(columns, out + (WEIGHTS + fixed) * LANES, slope * hill)
        slope = where(strength < f32(0), down0 * s0 + down1 * s1 + down2 * s2, up0 * s0 + up1 * s1 + up2 * s2)
        store(columns, out + STIMULUS * LANES, slope * growth)
        store(columns, out + BASAL * LANES, (up0 + up1 + up2) * basal)
        store(columns, out + CEILING * LANES, made)
        steady = made / (w0 + w1 + w2)
        tilt = (r2 - r0 - steady * (w2 - w0)) * f32(NODE_SPACING)
        store(columns, out + DECAY * LANES, (kept * (steady * ceiling - state) + tilt) * decay * gap)

        predicted = maximum(kept * state + made, f32(0))
        shifted = predicted + load(work, FLOOR)
        weight = load(points, at + WEIGHT)
        store(points, at + PREDICTED, predicted)
        store(columns, out + RESIDUAL * LANES, (load(points, at + OBSERVED) - log(shifted)) * weight)
        store(columns, out + SCALE * LANES, weight / shifted)
        store(columns, out + CARRY * LANES, kept * (f32(1) - gain))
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
