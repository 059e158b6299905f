"""Estimates the evidence of every candidate from one fitted model, at a small share of the cost of fitting each.

A candidate changes the model's predictions by a curve of its own. The model's residual is regressed on that curve,
while the model's other parameters move along their derivatives. This is one linear step, with a Jacobian that all
candidates share and that is therefore made orthonormal once.

Here a row of ``tangent`` is one point, and its lanes are the columns of that regression. Each experiment's first point
has no residual, so its row holds the prior of its stimulus; the other priors follow the last point.
"""

from dgrn.device.lanes import (
    LANES,
    Array,
    Value,
    exp,
    f32,
    gather,
    i32,
    lane,
    load,
    log,
    maximum,
    minimum,
    pick,
    sqrt,
    store,
    sync,
    where,
)
from dgrn.kinetics.guided.filtering import trace
from dgrn.kinetics.guided.layout import (
    CANDIDATE,
    CARRY,
    COLUMN,
    COUNT,
    FLOOR,
    LEAST,
    LINEAR,
    MEMBER,
    NODES,
    POINT,
    PREDICTED,
    RESIDUAL,
    SCALE,
    SCORE,
    SLACK,
    STIMULUS,
    TRIAL,
    WEIGHT,
    WEIGHTS,
)
from dgrn.kinetics.guided.model import drives, kinetics_in, quadrature, share_with
from dgrn.kinetics.guided.moves import NOBODY, offer
from dgrn.kinetics.guided.records import Bench, Inputs
from dgrn.kinetics.guided.starts import start_at
from dgrn.kinetics.rate_law import TINY

# Lanes of a row of ``tangent`` after those of ``columns``: see ``model.drives``; and what the gap makes at full rate
DRIVE, ACTIVE, BLOCKED, SHARE, REACH = SCALE + 1, SCALE + 2, SCALE + 3, SCALE + 4, SCALE + 5
LOOSENESS = 0.3  # the priors are this much weaker than the present error implies, since a candidate may lower it
ROUNDING = 1e-6  # the share of a sum of squares that survives subtraction in single precision


def _respond(level: Value, carried: Value, at: int, inhibits: int, hill: float, tangent: Array) -> Value:
    """The change in a point's prediction, from a candidate at `level` times K and the change at the point before."""
    share = share_with(level + tangent[at + DRIVE], tangent[at + ACTIVE], tangent[at + BLOCKED], inhibits, hill)
    return carried * tangent[at + CARRY] + ((share - tangent[at + SHARE]) * tangent[at + REACH] + f32(TINY))


def _lay_out(experiment: int, fixed: int, inhibits: int, bench: Bench) -> Value:
    """An experiment's rows, with the residual that the model would leave without its candidate. Returns r'r."""
    space, bounds = bench.space, bench.grid.bounds
    tangent, first = space.tangent, bounds[experiment]
    trace(experiment, fixed, bench)
    model = kinetics_in(experiment, fixed, space)
    sync()
    squares, carried = model.decay * f32(0), model.decay * f32(0)
    for p in range(first + 1, bounds[experiment + 1]):
        row = gather(space.columns, i32(minimum(lane(), SCALE) * LANES + (p - first - 1) * COLUMN))
        # Errors are taken relative to the data, not to a prediction that may be far off, so that they are linear.
        scale = load(space.points, p * POINT + WEIGHT) / (load(space.work, FLOOR) + bench.gene.level[p])
        row = where(lane() < RESIDUAL, row * scale / maximum(pick(row, SCALE), f32(TINY)), row)
        drive, active, blocked = drives(p * NODES + 1, fixed, inhibits, model, bench)
        row = where(lane() == DRIVE, drive, where(lane() == ACTIVE, active, where(lane() == BLOCKED, blocked, row)))
        row = where(lane() == SHARE, share_with(drive, active, blocked, inhibits, bench.hill), row)
        row = where(lane() == REACH, model.ceiling * (f32(1) - quadrature(model, bench.grid.gaps[p]).kept), row)
        row = where(lane() == SCALE, scale, row)
        store(tangent, p * LANES, row)
        sync()
        level = load(space.points, p * POINT + CANDIDATE + LANES) * model.weight
        carried = _respond(level, carried, p * LANES, inhibits, bench.hill, tangent)
        missed = (bench.gene.seen[p] - load(space.points, p * POINT + PREDICTED)) * scale
        squares += missed * missed
        sync()
        store(tangent, p * LANES, where(lane() == RESIDUAL, missed + carried * scale, row))
    return squares


def _eliminate(column: int, start: int, end: int, later: Value, tangent: Array) -> None:
    """Give a column unit length over some rows, and take it out of the `later` lanes."""
    dots = f32(lane()) * f32(0)
    for at in range(start * LANES, end * LANES, LANES):
        row = load(tangent, at)
        dots += row * pick(row, column)
    inverse = f32(1) / maximum(pick(dots, column), f32(TINY) * f32(TINY))
    amount = where(later, dots * inverse, f32(0))
    for at in range(start * LANES, end * LANES, LANES):
        row = load(tangent, at)
        store(tangent, at, where(lane() == column, row * sqrt(inverse), row - amount * pick(row, column)))


def _linearise(fixed: int, inhibits: int, bench: Bench) -> tuple:
    """Fill ``tangent`` from the model that every lane holds at TRIAL. Returns the error left, and the priors' ridge."""
    bounds, work, tangent = bench.grid.bounds, bench.space.work, bench.space.tangent
    experiments, size = i32(bounds.shape[0]) - 1, WEIGHTS + fixed
    for i in range(size + 1):
        store(work, LINEAR + i * LANES, exp(load(work, TRIAL + i * LANES)))
    squares = load(work, SLACK)
    for experiment in range(experiments):
        squares += _lay_out(experiment, fixed, inhibits, bench)
    ridge = sqrt(squares / load(work, COUNT)) * f32(LOOSENESS)
    points = bounds[experiments]
    for experiment in range(experiments):
        store(tangent, bounds[experiment] * LANES, where(lane() == STIMULUS, ridge, f32(0)))
        _eliminate(
            STIMULUS, bounds[experiment], bounds[experiment + 1], (lane() < size) | (lane() == RESIDUAL), tangent
        )
    for i in range(size):
        store(tangent, (points + i) * LANES, where(lane() == i, ridge, f32(0)))
    for i in range(size):
        _eliminate(i, 0, points + size, ((lane() > i) & (lane() < size)) | (lane() == RESIDUAL), tangent)
    sync()
    left = load(work, SLACK)
    for at in range(RESIDUAL, (points + size) * LANES, LANES):
        left += tangent[at] * tangent[at]
    return left, ridge * ridge


def _gains(start: int, fixed: int, inhibits: int, left: Value, ridge: Value, table: Array, bench: Bench) -> Value:
    """What each of the 32 regulators from column `start` adds to the log evidence of the model without a candidate."""
    bounds, work, tangent, curve = bench.grid.bounds, bench.space.work, bench.space.tangent, bench.space.curve
    experiments = i32(bounds.shape[0]) - 1
    weight = load(work, LINEAR + (WEIGHTS + fixed) * LANES)
    zero = weight * f32(0)
    length, shared, along, d0, d1, d2 = zero, zero, zero, zero, zero, zero
    for experiment in range(experiments):
        carried, stimulus = zero, zero
        store(curve, bounds[experiment] * LANES, zero)
        for p in range(bounds[experiment] + 1, bounds[experiment + 1]):
            at = p * LANES
            carried = _respond(load(table[p * NODES + 1], start) * weight, carried, at, inhibits, bench.hill, tangent)
            change = carried * tangent[at + SCALE]
            store(curve, at, change)
            length += change * change
            along += change * tangent[at + RESIDUAL]
            stimulus += change * tangent[at + STIMULUS]
            d0 += change * tangent[at]
            d1 += change * tangent[at + 1]
            d2 += change * tangent[at + 2]
        shared += stimulus * stimulus
    shared += d0 * d0 + d1 * d1 + d2 * d2
    for column in range(WEIGHTS, WEIGHTS + fixed):
        dot = zero
        for at in range(0, bounds[experiments] * LANES, LANES):
            dot += load(curve, at) * tangent[at + column]
        shared += dot * dot
    own = maximum(length - shared, length * f32(ROUNDING)) + ridge
    along = maximum(along, f32(0))  # the other way round is the other sign's business
    after = maximum(maximum(left - along * along / own, left * f32(ROUNDING)), load(work, LEAST))
    worth = load(work, COUNT) * bench.beliefs.independence
    return (log(maximum(left, after) / after) * worth - log(f32(1) + own * worth / after)) * f32(0.5)


def screen(state: Array, fixed: int, inhibits: int, inputs: Inputs, bench: Bench) -> None:
    """Raise the ``estimates`` of all candidates of one sign to what a chain's `state` suggests, if that is more.

    If the state holds a candidate, the others are tried in its place, and its own evidence anchors theirs.
    """
    width, member, estimates = i32(inputs.table.shape[1]), i32(state[MEMBER]), bench.space.estimates
    offer(i32(lane() * 0 + maximum(member, 0)), member != NOBODY, fixed, inputs, bench.space)
    start_at(state, fixed, bench.space)
    left, ridge = _linearise(fixed, inhibits, bench)
    anchor = state[SCORE]
    for block in range(-i32(member != NOBODY), width // LANES):  # the member's own block comes first
        start = i32(where(block < 0, member % width // LANES, block) * LANES)
        gain = _gains(start, fixed, inhibits, left, ridge, inputs.table, bench)
        if block < 0:
            anchor -= pick(gain, member % LANES)
        else:
            at = inhibits * width + start
            store(estimates, at, where(gain + anchor > load(estimates, at), gain + anchor, load(estimates, at)))
