"""The kinetic model, for 32 sets of parameters at once: one gap's step of equation 1, and its derivatives.

To change the model, change ``rate_law`` and ``advance``; the filter and the fit see only predictions and columns of
derivatives. Time is in typical gaps between points, and the target's largest value is 1.
"""

from typing import NamedTuple

from dgrn.device.lanes import LANES, Array, Value, exp, f32, fabs, i32, load, maximum, store, where
from dgrn.kinetics.guided.layout import (
    ACTIVATES,
    BASAL,
    CANDIDATE,
    CEILING,
    DECAY,
    EXPERIMENT,
    LINEAR,
    NODES,
    POINT,
    STIMULUS,
    STRENGTH,
    WEIGHTS,
)
from dgrn.kinetics.guided.records import Bench, Space
from dgrn.kinetics.rate_law import hill_power, hill_slope, occupancy, occupancy_slopes

NODE_SPACING = 0.3872983346  # sqrt(0.15): the outer Gauss-Legendre nodes' distance from the middle, in gaps
MIDDLE_WEIGHT = 1.6  # 8 / 5: the middle node's weight over an outer one's
LONGEST_DECAY, LONGEST_FADE = 20, 8  # exponents beyond which nothing is left, and subnormal numbers would arise


class Kinetics(NamedTuple):
    """Each lane's parameters in one experiment, but for the weights of the regulators that all lanes share."""

    decay: Value
    ceiling: Value  # r0 / d
    basal: Value
    activates: Value  # 1 where the lane's candidate is an activator, else 0
    weight: Value  # the candidate's size / K
    strength: Value  # of the stimulus: above 0, s+ is e^strength - 1; below, s- is e^-strength - 1
    growth: Value  # e^|strength|
    helping: Value  # s+
    opposing: Value  # s-


class Quadrature(NamedTuple):
    """x(t + gap) = `kept` x(t) + the sum over the nodes of weight x occupancy."""

    kept: Value
    w0: Value
    w1: Value
    w2: Value


def kinetics_in(experiment: int, fixed: int, space: Space) -> Kinetics:
    """Read the parameters that are being tried."""
    work = space.work
    decay = load(work, LINEAR + DECAY * LANES)
    ceiling = load(work, LINEAR + CEILING * LANES)
    basal = load(work, LINEAR + BASAL * LANES)
    activator = load(work, ACTIVATES)
    weight = load(work, LINEAR + (WEIGHTS + fixed) * LANES)
    strength = load(space.stimuli, experiment * EXPERIMENT + STRENGTH)
    growth = exp(fabs(strength))
    helping = where(strength > f32(0), growth - f32(1), f32(0))
    opposing = where(strength < f32(0), growth - f32(1), f32(0))
    return Kinetics(decay, ceiling, basal, activator, weight, strength, growth, helping, opposing)


def quadrature(model: Kinetics, gap: float) -> Quadrature:
    """Weights for exp(-d (t - s)), scaled so that a constant rate is exact for any d."""
    kept = exp(maximum(-model.decay * gap, f32(-LONGEST_DECAY)))
    fade = exp(maximum(model.decay * (f32(-NODE_SPACING) * gap), f32(-LONGEST_FADE)))
    last = model.ceiling * (f32(1) - kept) / (fade * (fade + f32(MIDDLE_WEIGHT)) + f32(1))
    return Quadrature(kept, last * fade * fade, last * fade * f32(MIDDLE_WEIGHT), last)


def activates(levels: Array, m: int) -> float:
    """1 if shared regulator `m` is an activator, else 0."""
    return levels[m, i32(levels.shape[1]) - 1]


def drives(node: int, fixed: int, inhibits: int, model: Kinetics, bench: Bench) -> tuple:
    """What a candidate of this sign meets at a node: the sum of x / K that it joins, and all else that is active
    and all else that blocks, as in ``rate_law.occupancy``."""
    levels, shining = bench.space.levels, bench.grid.shining[node]
    on, off = model.decay * f32(0), model.decay * f32(0)
    for m in range(fixed):
        level = load(bench.space.work, LINEAR + (WEIGHTS + m) * LANES) * levels[m, node]
        on += level * activates(levels, m)
        off += level * (f32(1) - activates(levels, m))
    active, blocked = model.basal + model.helping * shining, model.opposing * shining
    if inhibits == 1:
        return off, active + hill_power(on, bench.hill), blocked
    return on, active, blocked + hill_power(off, bench.hill)


def share_with(drive: Value, active: Value, blocked: Value, inhibits: int, hill: float) -> Value:
    """The occupancy, given those three."""
    power = hill_slope(drive, hill) * drive
    if inhibits == 1:
        return occupancy(active, blocked + power)
    return occupancy(active + power, blocked)


def _promoter(on: Value, off: Value, shining: float, weight: Value, model: Kinetics, hill: float) -> tuple:
    """The occupancy at a node, and its derivatives by A (over n), I (over n), s+ and -s-, each times `weight`."""
    basal, opposing = model.basal + model.helping * shining, model.opposing * shining
    on_slope, off_slope = hill_slope(on, hill), hill_slope(off, hill)
    share, up, down = occupancy_slopes(on_slope * on + basal, off_slope * off + opposing, weight)
    return share, up * on_slope, -down * off_slope, up, down


def advance(state: Value, p: int, out: int, fixed: int, model: Kinetics, rule: Quadrature, bench: Bench) -> Value:
    """The value at point `p`, from `state` at the point before, with `fixed` shared regulators and the lane's own.

    Its derivatives by each log parameter and by the stimulus's strength, with `state` held, go to ``columns`` at `out`.
    """
    hill, shining = bench.hill, bench.grid.shining
    work, levels, points, columns = bench.space.work, bench.space.levels, bench.space.points, bench.space.columns
    node, at = p * NODES, p * POINT + CANDIDATE
    x0 = load(points, at) * model.weight
    x1 = load(points, at + LANES) * model.weight
    x2 = load(points, at + 2 * LANES) * model.weight
    on0, on1, on2 = x0 * model.activates, x1 * model.activates, x2 * model.activates
    off0, off1, off2 = x0 - on0, x1 - on1, x2 - on2
    for m in range(fixed):
        weight = load(work, LINEAR + (WEIGHTS + m) * LANES)
        if activates(levels, m) > f32(0):
            on0 += weight * levels[m, node]
            on1 += weight * levels[m, node + 1]
            on2 += weight * levels[m, node + 2]
        else:
            off0 += weight * levels[m, node]
            off1 += weight * levels[m, node + 1]
            off2 += weight * levels[m, node + 2]
    s0, s1, s2 = shining[node], shining[node + 1], shining[node + 2]
    r0, a0, i0, up0, down0 = _promoter(on0, off0, s0, rule.w0, model, hill)
    r1, a1, i1, up1, down1 = _promoter(on1, off1, s1, rule.w1, model, hill)
    r2, a2, i2, up2, down2 = _promoter(on2, off2, s2, rule.w2, model, hill)
    made = r0 + r1 + r2

    for m in range(fixed):
        slope = a0 * levels[m, node] + a1 * levels[m, node + 1] + a2 * levels[m, node + 2]
        if activates(levels, m) == f32(0):
            slope = i0 * levels[m, node] + i1 * levels[m, node + 1] + i2 * levels[m, node + 2]
        store(columns, out + (WEIGHTS + m) * LANES, slope * load(work, LINEAR + (WEIGHTS + m) * LANES) * hill)
    slope = where(model.activates > f32(0), a0 * x0 + a1 * x1 + a2 * x2, i0 * x0 + i1 * x1 + i2 * x2)
    store(columns, out + (WEIGHTS + fixed) * LANES, slope * hill)
    slope = where(model.strength < f32(0), down0 * s0 + down1 * s1 + down2 * s2, up0 * s0 + up1 * s1 + up2 * s2)
    store(columns, out + STIMULUS * LANES, slope * model.growth)
    store(columns, out + BASAL * LANES, (up0 + up1 + up2) * model.basal)
    store(columns, out + CEILING * LANES, made)
    # A faster decay forgets more of the state, and leans on the later nodes.
    steady = made / (rule.w0 + rule.w1 + rule.w2)
    tilt = (r2 - r0 - steady * (rule.w2 - rule.w0)) * f32(NODE_SPACING)
    slope = (rule.kept * (steady * model.ceiling - state) + tilt) * model.decay * bench.grid.gaps[p]
    store(columns, out + DECAY * LANES, slope)
    return maximum(rule.kept * state + made, f32(0))
