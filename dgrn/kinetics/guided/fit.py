"""Fits 32 models at once by Gauss-Newton steps, and gives each its evidence by Laplace's approximation.

The variance of the errors is integrated out, so clean and noisy data are weighed by one formula, and a parameter costs
what the data pin down about it. Each experiment's stimulus is either absent or has a normal prior; stimuli are
eliminated from the normal equations one by one, so the cost is linear in the number of experiments.
"""

from dgrn.device.lanes import (
    LANES,
    Array,
    Value,
    exp,
    f32,
    fabs,
    i32,
    largest,
    load,
    log,
    maximum,
    minimum,
    sqrt,
    store,
    where,
)
from dgrn.kinetics.guided.layout import (
    BASAL,
    BEST,
    BEST_STRENGTH,
    CENTRE,
    COLUMN,
    CONSTANT,
    COUNT,
    ERROR,
    EXPERIMENT,
    FACTOR,
    HESSIAN,
    IS_ON,
    LINEAR,
    RESIDUAL,
    SIZE,
    SLACK,
    SPARE,
    STEP,
    STIMULUS,
    STRENGTH,
    TRIAL,
    WEIGHTS,
)
from dgrn.kinetics.guided.model import trace

HOPELESS = -1e30  # the score of a model that is not allowed, or that overflowed
INDEPENDENCE = 0.65  # a model's errors are smooth in time, so each residual is worth less than one observation
STIMULUS_ODDS = -0.3  # log odds that an experiment stimulates a gene
STIMULUS_PRECISION = 0.3  # of the normal prior on its strength
LONGEST_STEP = 1.7
RIDGE = 1.000002  # a factor on the Hessian's diagonal that outweighs rounding
SETTLED = 0.05  # a change of log posterior that is not worth another round


def _cell(row: int, column: int) -> int:
    return HESSIAN + (row * SIZE + column) * LANES


def _add(array: Array, at: int, value: Value) -> None:
    store(array, at, load(array, at) + value)


def _dots(columns: Array, end: int, one: int, a: int, b: int) -> tuple:
    """Column `one` times column `a`, and times column `b`."""
    first = load(columns, one * LANES) * load(columns, a * LANES)
    second = load(columns, one * LANES) * load(columns, b * LANES)
    for out in range(COLUMN, end, COLUMN):
        value = load(columns, out + one * LANES)
        first += value * load(columns, out + a * LANES)
        second += value * load(columns, out + b * LANES)
    return first, second


def _normal_equations(fixed: int, hill: float, grid: tuple, gene: tuple, space: tuple) -> Value:
    """J'J into HESSIAN and J'r into STEP, at TRIAL. Returns r'r."""
    bounds = grid[0]
    work, _, _points, columns, stimuli = space
    size = WEIGHTS + fixed + 1
    squares = load(work, TRIAL) * f32(0)
    for i in range(size):
        store(work, LINEAR + i * LANES, exp(load(work, TRIAL + i * LANES)))
        store(work, STEP + i * LANES, f32(0))
        for j in range(i + 1):
            store(work, _cell(i, j), f32(0))
    for experiment in range(i32(bounds.shape[0]) - 1):
        trace(experiment, fixed, hill, grid, gene, space)
        end = (bounds[experiment + 1] - bounds[experiment] - 1) * COLUMN
        at = experiment * EXPERIMENT
        for i in range(size):
            for j in range(0, i + 1, 2):
                a, b = _dots(columns, end, i, j, j + 1)
                _add(work, _cell(i, j), a)
                if j < i:
                    _add(work, _cell(i, j + 1), b)
            a, b = _dots(columns, end, i, STIMULUS, RESIDUAL)
            store(stimuli, at + i * LANES, a)
            _add(work, STEP + i * LANES, b)
        a, b = _dots(columns, end, STIMULUS, STIMULUS, RESIDUAL)
        store(stimuli, at + STIMULUS * LANES, a)
        store(stimuli, at + RESIDUAL * LANES, b)
        a, b = _dots(columns, end, RESIDUAL, RESIDUAL, RESIDUAL)
        squares += a
    return squares


def _add_priors(size: int, experiments: int, precision: Value, work: Array, stimuli: Array) -> Value:
    """Scale the normal equations, add the priors and eliminate the stimuli. Returns the priors' log density."""
    density = precision * f32(0)
    for i in range(size):
        # Student's t, scaled by the normal that Laplace's approximation takes it for, so an idle parameter is free.
        width, tails = f32(1), f32(4)
        offset = load(work, TRIAL + i * LANES) - load(work, CENTRE + i * LANES)
        lean = offset
        if i == BASAL:  # it is either about 1 or next to nothing, so its prior is wide, and flat below
            width, tails = f32(2), f32(1)
            lean = where(offset > f32(-2), offset, f32(0))
            offset = maximum(offset, f32(-2))
        spread = offset * offset + tails * width * width
        pull = (tails + f32(1)) / spread
        density -= log(spread) * (f32(0.5) * (tails + f32(1)))
        density += f32(0.5) * (tails * log(tails * width * width) + log(tails + f32(1)))
        store(work, STEP + i * LANES, load(work, STEP + i * LANES) * precision - pull * lean)
        for j in range(i):
            store(work, _cell(i, j), load(work, _cell(i, j)) * precision)
        store(work, _cell(i, i), load(work, _cell(i, i)) * precision * f32(RIDGE) + pull)
    for at in range(0, experiments * EXPERIMENT, EXPERIMENT):
        strength = load(stimuli, at + STRENGTH)
        on = strength != f32(0)
        firmness = load(stimuli, at + STIMULUS * LANES) * precision * f32(RIDGE) + f32(STIMULUS_PRECISION)
        slope = load(stimuli, at + RESIDUAL * LANES) * precision - strength * f32(STIMULUS_PRECISION)
        store(stimuli, at + STIMULUS * LANES, firmness)
        store(stimuli, at + RESIDUAL * LANES, slope)
        density += where(
            on,
            f32(STIMULUS_ODDS)
            - f32(0.5) * (strength * strength * f32(STIMULUS_PRECISION) + log(firmness / f32(STIMULUS_PRECISION))),
            f32(0),
        )
        inverse = where(on, f32(1) / firmness, f32(0))
        for i in range(size):
            cross = load(stimuli, at + i * LANES) * precision
            store(stimuli, at + i * LANES, cross)
            _add(work, STEP + i * LANES, -cross * inverse * slope)
            for j in range(i + 1):
                _add(work, _cell(i, j), -cross * inverse * load(stimuli, at + j * LANES))
    return density


def _factor(size: int, damping: Value, work: Array) -> Value:
    """The damped Hessian's Cholesky factor, with reciprocals on the diagonal. Returns half the log determinant."""
    half = damping * f32(0)
    for i in range(size):
        row = FACTOR + i * SIZE * LANES
        for j in range(i + 1):
            other = FACTOR + j * SIZE * LANES
            value = load(work, _cell(i, j))
            for k in range(0, j * LANES, LANES):
                value -= load(work, row + k) * load(work, other + k)
            if j < i:
                store(work, row + j * LANES, value * load(work, other + j * LANES))
            else:
                pivot = maximum(value, fabs(load(work, _cell(i, i))) * f32(1e-6) + f32(1e-3)) + damping
                store(work, row + i * LANES, f32(1) / sqrt(pivot))
                half += log(pivot) * f32(0.5)
    return half


def _solve(size: int, work: Array, at: int) -> None:
    """Multiply the block at `at` by the damped Hessian's inverse."""
    for i in range(size):
        value = load(work, at + i * LANES)
        for k in range(i):
            value -= load(work, FACTOR + (i * SIZE + k) * LANES) * load(work, at + k * LANES)
        store(work, at + i * LANES, value * load(work, FACTOR + (i * SIZE + i) * LANES))
    for i in range(size - 1, -1, -1):
        value = load(work, at + i * LANES)
        for k in range(i + 1, size):
            value -= load(work, FACTOR + (k * SIZE + i) * LANES) * load(work, at + k * LANES)
        store(work, at + i * LANES, value * load(work, FACTOR + (i * SIZE + i) * LANES))


def _coupling(size: int, stimuli: Array, at: int, work: Array, block: int) -> Value:
    """A stimulus's row of the Hessian times a block."""
    value = load(stimuli, at) * load(work, block)
    for i in range(1, size):
        value += load(stimuli, at + i * LANES) * load(work, block + i * LANES)
    return value


def _switch_stimuli(size: int, experiments: int, work: Array, stimuli: Array) -> Value:
    """Turn each stimulus on or off, whichever has more evidence, and amend the step to suit.

    Returns the log evidence that the alternatives add to the model as it stands.
    """
    extra = load(work, TRIAL) * f32(0)
    for at in range(0, experiments * EXPERIMENT, EXPERIMENT):
        for i in range(size):
            store(work, SPARE + i * LANES, load(stimuli, at + i * LANES))
        _solve(size, work, SPARE)
        strength, firmness = load(stimuli, at + STRENGTH), load(stimuli, at + STIMULUS * LANES)
        on = strength != f32(0)
        shared = _coupling(size, stimuli, at, work, SPARE)
        slope = load(stimuli, at + RESIDUAL * LANES) - _coupling(size, stimuli, at, work, STEP)
        # The stimulus's posterior if it were on, with all other parameters free
        free = maximum(where(on, firmness / (f32(1) + shared / firmness), firmness - shared), f32(STIMULUS_PRECISION))
        mean = where(on, strength + slope / firmness, slope / free)
        odds = f32(0.5) * (mean * mean * free - log(free / f32(STIMULUS_PRECISION))) + f32(STIMULUS_ODDS)
        wanted = odds > f32(0)
        push = where(on, where(wanted, f32(0), mean * free / firmness), where(wanted, -mean, f32(0)))
        for i in range(size):
            _add(work, STEP + i * LANES, push * load(work, SPARE + i * LANES))
        store(stimuli, at + IS_ON, where(wanted, f32(1), f32(0)))
        extra += log(f32(1) + exp(minimum(maximum(where(on, -odds, odds), f32(-20)), f32(1))))
    return extra


def _advance(size: int, experiments: int, better: Value, onward: Value, work: Array, stimuli: Array) -> None:
    """Keep the trial where it was `better`. Step from it where `onward`; elsewhere fall back toward the best."""
    longest = fabs(load(work, STEP))
    for i in range(1, size):
        reach = f32(1)
        if i == BASAL:
            reach = f32(0.3)
        longest = maximum(longest, fabs(load(work, STEP + i * LANES)) * reach)
    shrink = f32(LONGEST_STEP) / maximum(longest, f32(LONGEST_STEP))
    for at in range(0, experiments * EXPERIMENT, EXPERIMENT):
        strength = load(stimuli, at + STRENGTH)
        best = where(better, strength, load(stimuli, at + BEST_STRENGTH))
        slope = load(stimuli, at + RESIDUAL * LANES) - _coupling(size, stimuli, at, work, STEP) * shrink
        step = slope / load(stimuli, at + STIMULUS * LANES)
        # A stimulus that is on changes by a factor, as the other parameters do, so that they can trade off.
        sign = where(strength < f32(0), f32(-1), f32(1))
        term = maximum(exp(fabs(strength)) - f32(1), f32(1e-6))
        term *= exp(minimum(maximum(step * sign * (f32(1) + f32(1) / term), f32(-3)), f32(3)))
        moved = sign * log(f32(1) + minimum(maximum(term, f32(1e-4)), f32(3000)))
        moved = where(strength == f32(0), minimum(maximum(step, f32(-1)), f32(1)), moved) * load(stimuli, at + IS_ON)
        store(stimuli, at + BEST_STRENGTH, best)
        store(stimuli, at + STRENGTH, where(onward, moved, best + (strength - best) * f32(0.3)))
    for i in range(size):
        trial = load(work, TRIAL + i * LANES)
        best = where(better, trial, load(work, BEST + i * LANES))
        lowest = f32(-8)
        if i == BASAL:
            lowest = f32(-25)
        moved = minimum(maximum(trial + load(work, STEP + i * LANES) * shrink, lowest), f32(6))
        store(work, BEST + i * LANES, best)
        store(work, TRIAL + i * LANES, where(onward, moved, best + (trial - best) * f32(0.3)))


def fit(fixed: int, rounds: int, hopeful: bool, hill: float, grid: tuple, gene: tuple, space: tuple) -> Value:
    """Improve TRIAL into BEST, in at most `rounds` steps, and return each model's log evidence.

    A `hopeful` figure includes what the next step promises, which is fairer to a fit that is cut short.
    """
    work, _, _points, _columns, stimuli = space
    size, experiments = WEIGHTS + fixed + 1, i32(grid[0].shape[0]) - 1
    count = load(work, COUNT)
    worth = count * f32(INDEPENDENCE)
    zero = count * f32(0)
    best = zero + f32(HOPELESS)
    evidence, last, damping, failures = best, best, zero + f32(3), zero
    for i in range(size):
        store(work, BEST + i * LANES, load(work, TRIAL + i * LANES))
    for at in range(0, experiments * EXPERIMENT, EXPERIMENT):
        store(stimuli, at + BEST_STRENGTH, load(stimuli, at + STRENGTH))
    for _round in range(rounds):
        spread = _normal_equations(fixed, hill, grid, gene, space) + load(work, SLACK)
        density = _add_priors(size, experiments, worth / spread, work, stimuli)
        density += load(work, CONSTANT) * f32(INDEPENDENCE) - log(spread / count) * worth * f32(0.5)
        occam = _factor(size, zero, work)
        damping = maximum(damping * where(density > last, f32(0.3), f32(20)), f32(0.3))
        _factor(size, damping, work)
        for i in range(size):
            store(work, SPARE + i * LANES, load(work, STEP + i * LANES))
        _solve(size, work, STEP)
        remaining = maximum(f32(1) - _coupling(size, work, STEP, work, SPARE) / worth, f32(0.02))
        extra = _switch_stimuli(size, experiments, work, stimuli) - log(remaining) * worth * (f32(0.5) * f32(hopeful))

        sound = spread + _coupling(size, work, STEP, work, STEP) + fabs(occam + extra) < f32(1e30)  # false for NaN
        better = (density > best) & sound
        best = where(better, density, best)
        evidence = where(better, density - occam + extra, evidence)
        store(work, ERROR, where(better, spread, load(work, ERROR)))
        # A step along a curved valley climbs its side, and the next comes down again: so one failure is allowed.
        failures = where(better, f32(0), failures + f32(1))
        onward = (failures < f32(2)) & sound
        failures = where(onward, failures, f32(0))
        _advance(size, experiments, better, onward, work, stimuli)
        if largest(where(fabs(density - last) < f32(SETTLED), f32(0), f32(1))) == f32(0):
            break
        last = density
    return evidence
