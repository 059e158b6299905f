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
    store,
    where,
)
from dgrn.kinetics.guided.cholesky import add, cell, factor, solve
from dgrn.kinetics.guided.filtering import trace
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
    IS_ON,
    LEAST,
    LINEAR,
    RESIDUAL,
    SLACK,
    SPARE,
    STEP,
    STIMULUS,
    STRENGTH,
    TRIAL,
    WEIGHTS,
)
from dgrn.kinetics.guided.records import Beliefs, Bench

HOPELESS = -1e30  # the score of a model that is not allowed, or that overflowed

# Priors. A log parameter has Student's t about its centre: mostly within a factor e, but the data can overrule that.
WIDTH, TAILS = 1, 4
WEIGHT_WIDTH = 0.7  # a regulator far from its K does nothing, and would be an edge that cannot be seen
BASAL_WIDTH, BASAL_TAILS = 2, 1  # the basal term is either about 1 or next to nothing, so its prior is wide,
BASAL_FLAT = -2  # and flat this far below its centre
STIMULUS_PRECISION = 0.1  # of the normal prior on its strength, which may well change a term tenfold
LEAST_SWITCH, MOST_SWITCH = -20, 1  # log odds credited to a stimulus's other state, which is only estimated

# Bounds, all far outside the priors, that keep single precision finite
LOWEST, LOWEST_BASAL, HIGHEST = -8, -25, 6  # of log parameters
WEAKEST_STIMULUS, STRONGEST_STIMULUS = 1e-4, 3000
NO_STIMULUS = 1e-6  # stands in for 0 in a divisor

# Steps
LONGEST_STEP = 1.7  # in any log parameter; the linear model is no guide beyond
BASAL_REACH = 0.3  # the basal term ranges more widely, so only this share of its step counts
LONGEST_STIMULUS_STEP, FIRST_STIMULUS_STEP = 3, 1
RETREAT = 0.3  # the share of a failed step that is tried again
FIRST_DAMPING, LEAST_DAMPING, EASING, STIFFENING = 3, 0.3, 0.3, 20  # Marquardt's, after a gain and after a loss
RIDGE = 1.000002  # a factor on the Hessian's diagonal that outweighs rounding
SETTLED, BEHIND = (
    0.15,
    0.2,
)  # three rounds' gain is not worth more below this, plus this share of the lag behind the best
LEAST_REMAINING = 0.02  # the share of the error that one step may be expected to leave


def _dots(columns: Array, end: int, one: int, a: int, b: int) -> tuple:
    """Column `one` times column `a`, and times column `b`."""
    first = load(columns, one * LANES) * load(columns, a * LANES)
    second = load(columns, one * LANES) * load(columns, b * LANES)
    for out in range(COLUMN, end, COLUMN):
        value = load(columns, out + one * LANES)
        first += value * load(columns, out + a * LANES)
        second += value * load(columns, out + b * LANES)
    return first, second


def _normal_equations(fixed: int, bench: Bench) -> Value:
    """J'J into HESSIAN and J'r into STEP, at TRIAL. Returns r'r."""
    bounds, work, columns, stimuli = bench.grid.bounds, bench.space.work, bench.space.columns, bench.space.stimuli
    size = WEIGHTS + fixed + 1
    squares = load(work, TRIAL) * f32(0)
    for i in range(size):
        store(work, LINEAR + i * LANES, exp(load(work, TRIAL + i * LANES)))
        store(work, STEP + i * LANES, f32(0))
        for j in range(i + 1):
            store(work, cell(i, j), f32(0))
    for experiment in range(i32(bounds.shape[0]) - 1):
        trace(experiment, fixed, bench)
        end = (bounds[experiment + 1] - bounds[experiment] - 1) * COLUMN
        at = experiment * EXPERIMENT
        for i in range(size):
            for j in range(0, i + 1, 2):
                a, b = _dots(columns, end, i, j, j + 1)
                add(work, cell(i, j), a)
                if j < i:
                    add(work, cell(i, j + 1), b)
            a, b = _dots(columns, end, i, STIMULUS, RESIDUAL)
            store(stimuli, at + i * LANES, a)
            add(work, STEP + i * LANES, b)
        a, b = _dots(columns, end, STIMULUS, STIMULUS, RESIDUAL)
        store(stimuli, at + STIMULUS * LANES, a)
        store(stimuli, at + RESIDUAL * LANES, b)
        a, b = _dots(columns, end, RESIDUAL, RESIDUAL, RESIDUAL)
        squares += a
    return squares


def _add_priors(size: int, experiments: int, precision: Value, beliefs: Beliefs, work: Array, stimuli: Array) -> Value:
    """Scale the normal equations, add the priors and eliminate the stimuli. Returns the priors' log density."""
    density, looseness = precision * f32(0), f32(STIMULUS_PRECISION) * beliefs.distinct
    for i in range(size):
        # Student's t, scaled by the normal that Laplace's approximation takes it for, so an idle parameter is free.
        width, tails = where(i < WEIGHTS, f32(WIDTH), f32(WEIGHT_WIDTH)), f32(TAILS)
        offset = load(work, TRIAL + i * LANES) - load(work, CENTRE + i * LANES)
        lean = offset
        if i == BASAL:
            width, tails = f32(BASAL_WIDTH), f32(BASAL_TAILS)
            lean = where(offset > f32(BASAL_FLAT), offset, f32(0))
            offset = maximum(offset, f32(BASAL_FLAT))
        spread = offset * offset + tails * width * width
        pull = (tails + f32(1)) / spread
        density -= log(spread) * (f32(0.5) * (tails + f32(1)))
        density += f32(0.5) * (tails * log(tails * width * width) + log(tails + f32(1)))
        store(work, STEP + i * LANES, load(work, STEP + i * LANES) * precision - pull * lean)
        for j in range(i):
            store(work, cell(i, j), load(work, cell(i, j)) * precision)
        store(work, cell(i, i), load(work, cell(i, i)) * precision * f32(RIDGE) + pull)
    for at in range(0, experiments * EXPERIMENT, EXPERIMENT):
        strength = load(stimuli, at + STRENGTH)
        on = strength != f32(0)
        firmness = load(stimuli, at + STIMULUS * LANES) * precision * f32(RIDGE) + looseness
        slope = load(stimuli, at + RESIDUAL * LANES) * precision - strength * looseness
        store(stimuli, at + STIMULUS * LANES, firmness)
        store(stimuli, at + RESIDUAL * LANES, slope)
        cost = strength * strength * f32(STIMULUS_PRECISION) + log(firmness / looseness)
        density += where(on, (beliefs.stimulus_odds - f32(0.5) * cost) * beliefs.distinct, f32(0))
        inverse = where(on, f32(1) / firmness, f32(0))
        for i in range(size):
            cross = load(stimuli, at + i * LANES) * precision
            store(stimuli, at + i * LANES, cross)
            add(work, STEP + i * LANES, -cross * inverse * slope)
            for j in range(i + 1):
                add(work, cell(i, j), -cross * inverse * load(stimuli, at + j * LANES))
    return density


def _coupling(size: int, stimuli: Array, at: int, work: Array, block: int) -> Value:
    """A stimulus's row of the Hessian times a block."""
    value = load(stimuli, at) * load(work, block)
    for i in range(1, size):
        value += load(stimuli, at + i * LANES) * load(work, block + i * LANES)
    return value


def _switch_stimuli(size: int, experiments: int, beliefs: Beliefs, work: Array, stimuli: Array) -> Value:
    """Turn each stimulus on or off, whichever has more evidence, and amend the step to suit.

    Returns the log evidence that the alternatives add to the model as it stands.
    """
    extra, looseness = load(work, TRIAL) * f32(0), f32(STIMULUS_PRECISION) * beliefs.distinct
    for at in range(0, experiments * EXPERIMENT, EXPERIMENT):
        for i in range(size):
            store(work, SPARE + i * LANES, load(stimuli, at + i * LANES))
        solve(size, work, SPARE)
        strength, firmness = load(stimuli, at + STRENGTH), load(stimuli, at + STIMULUS * LANES)
        on = strength != f32(0)
        shared = _coupling(size, stimuli, at, work, SPARE)
        slope = load(stimuli, at + RESIDUAL * LANES) - _coupling(size, stimuli, at, work, STEP)
        # The stimulus's posterior if it were on, with all other parameters free
        free = maximum(where(on, firmness / (f32(1) + shared / firmness), firmness - shared), looseness)
        mean = where(on, strength + slope / firmness, slope / free)
        odds = f32(0.5) * (mean * mean * free / beliefs.distinct - log(free / looseness)) + beliefs.stimulus_odds
        wanted = odds > f32(0)
        push = where(on, where(wanted, f32(0), mean * free / firmness), where(wanted, -mean, f32(0)))
        for i in range(size):
            add(work, STEP + i * LANES, push * load(work, SPARE + i * LANES))
        store(stimuli, at + IS_ON, where(wanted, f32(1), f32(0)))
        extra += log(f32(1) + exp(minimum(maximum(where(on, -odds, odds), f32(LEAST_SWITCH)), f32(MOST_SWITCH))))
    return extra * beliefs.distinct


def _within(value: Value, reach: float) -> Value:
    return minimum(maximum(value, -reach), reach)


def _advance(size: int, experiments: int, better: Value, onward: Value, work: Array, stimuli: Array) -> None:
    """Keep the trial where it was `better`. Step from it where `onward`; elsewhere fall back toward the best."""
    longest = fabs(load(work, STEP))
    for i in range(1, size):
        reach = f32(1)
        if i == BASAL:
            reach = f32(BASAL_REACH)
        longest = maximum(longest, fabs(load(work, STEP + i * LANES)) * reach)
    shrink = f32(LONGEST_STEP) / maximum(longest, f32(LONGEST_STEP))
    for at in range(0, experiments * EXPERIMENT, EXPERIMENT):
        strength = load(stimuli, at + STRENGTH)
        best = where(better, strength, load(stimuli, at + BEST_STRENGTH))
        slope = load(stimuli, at + RESIDUAL * LANES) - _coupling(size, stimuli, at, work, STEP) * shrink
        step = slope / load(stimuli, at + STIMULUS * LANES)
        # A stimulus that is on changes by a factor, as the other parameters do, so that they can trade off.
        sign = where(strength < f32(0), f32(-1), f32(1))
        term = maximum(exp(fabs(strength)) - f32(1), f32(NO_STIMULUS))
        term *= exp(_within(step * sign * (f32(1) + f32(1) / term), f32(LONGEST_STIMULUS_STEP)))
        moved = sign * log(f32(1) + minimum(maximum(term, f32(WEAKEST_STIMULUS)), f32(STRONGEST_STIMULUS)))
        moved = where(strength == f32(0), _within(step, f32(FIRST_STIMULUS_STEP)), moved) * load(stimuli, at + IS_ON)
        store(stimuli, at + BEST_STRENGTH, best)
        store(stimuli, at + STRENGTH, where(onward, moved, best + (strength - best) * f32(RETREAT)))
    for i in range(size):
        trial = load(work, TRIAL + i * LANES)
        best = where(better, trial, load(work, BEST + i * LANES))
        lowest = f32(LOWEST)
        if i == BASAL:
            lowest = f32(LOWEST_BASAL)
        moved = minimum(maximum(trial + load(work, STEP + i * LANES) * shrink, lowest), f32(HIGHEST))
        store(work, BEST + i * LANES, best)
        store(work, TRIAL + i * LANES, where(onward, moved, best + (trial - best) * f32(RETREAT)))


def fit(fixed: int, rounds: int, hopeful: bool, bench: Bench) -> Value:
    """Improve TRIAL into BEST, in at most `rounds` steps, and return each model's log evidence.

    A `hopeful` figure includes what the next step promises, which is fairer to a fit that is cut short.
    """
    work, stimuli = bench.space.work, bench.space.stimuli
    size, experiments = WEIGHTS + fixed + 1, i32(bench.grid.bounds.shape[0]) - 1
    count = load(work, COUNT)
    worth = count * bench.beliefs.independence
    zero = count * f32(0)
    best = zero + f32(HOPELESS)
    evidence, last, damping, failures = best, best, zero + f32(FIRST_DAMPING), zero
    for i in range(size):
        store(work, BEST + i * LANES, load(work, TRIAL + i * LANES))
    for at in range(0, experiments * EXPERIMENT, EXPERIMENT):
        store(stimuli, at + BEST_STRENGTH, load(stimuli, at + STRENGTH))
    earlier, before = best, best
    for _round in range(rounds):
        spread = maximum(load(work, LEAST), _normal_equations(fixed, bench) + load(work, SLACK))
        density = _add_priors(size, experiments, worth / spread, bench.beliefs, work, stimuli)
        density += load(work, CONSTANT) * bench.beliefs.independence - log(spread / count) * worth * f32(0.5)
        occam = factor(size, zero, work)
        damping = maximum(damping * where(density > last, f32(EASING), f32(STIFFENING)), f32(LEAST_DAMPING))
        factor(size, damping, work)
        for i in range(size):
            store(work, SPARE + i * LANES, load(work, STEP + i * LANES))
        solve(size, work, STEP)
        remaining = maximum(f32(1) - _coupling(size, work, STEP, work, SPARE) / worth, f32(LEAST_REMAINING))
        extra = _switch_stimuli(size, experiments, bench.beliefs, work, stimuli) - log(remaining) * worth * (
            f32(0.5) * f32(hopeful)
        )

        sound = spread + _coupling(size, work, STEP, work, STEP) + fabs(occam + extra) < f32(-HOPELESS)  # not NaN
        better = (density > best) & sound
        earliest, earlier, before = earlier, before, best
        best = where(better, density, best)
        evidence = where(better, density - occam + extra, evidence)
        store(work, ERROR, where(better, spread, load(work, ERROR)))
        # A step along a curved valley climbs its side, and the next comes down again: so one failure is allowed.
        failures = where(better, f32(0), failures + f32(1))
        onward = (failures < f32(2)) & sound
        failures = where(onward, failures, f32(0))
        _advance(size, experiments, better, onward, work, stimuli)
        if largest(best - earliest - (largest(best) - best) * f32(BEHIND)) < f32(SETTLED):
            break
        last = density
    return evidence
