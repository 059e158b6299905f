"""The kernel of ``--direct``: one target's candidates, and forward selection among them by regression on ranks."""

from dgrn.device.lanes import (
    LANES,
    Array,
    exp,
    f32,
    fabs,
    gather,
    i32,
    lane,
    largest,
    load,
    log,
    maximum,
    minimum,
    slot,
    sqrt,
    store,
    sync,
    total,
    where,
)

NEVER = -1e30  # the strength or log odds of what cannot be chosen
COLLINEAR = 1e-3  # a candidate with less of its variance left than this says nothing new
EXPLAINED = 1e-4  # nor is there anything to find in a target with less than this left

# Rows of a slot's scratch array. Each has a column for every candidate, then LANES more for the chosen regulators:
# there the same updates build the inverse of the Cholesky factor, which gives their coefficients and variances.
SCALE = 0
PRIOR = 1
WITH_TARGET = 2  # covariance with the target, given the chosen
LEFT = 3  # variance, given the chosen
CHOSEN = 4  # each step's candidate
FACTOR = 5  # and on: the Cholesky factor, a row for each step


def _count(line: Array, bar: float) -> int:
    above = lane() * 0
    for column in range(0, line.shape[0], LANES):
        above += where(load(line, column) > bar, i32(1), i32(0))
    return i32(total(f32(above)))


def pick_candidates(
    item: int, products: Array, scale: Array, gains: Array, log_u: Array, itself: Array, count: int, picked: Array
) -> None:
    """The ``count`` regulators that send this target the most mass, or all but itself; -1 fills the rest.

    The row of rank products is overwritten. Bisection finds the bar, and ties at it go to the first regulators.
    """
    line, out = products[item], picked[item]
    low, high = f32(lane()) * 0.0 - NEVER, f32(lane()) * 0.0 + NEVER
    for column in range(0, line.shape[0], LANES):
        strength = fabs(load(line, column)) * load(scale, column) * gains[item] + load(log_u, column)
        strength = where(lane() + column == itself[item], f32(NEVER), strength)
        store(line, column, strength)
        low, high = minimum(low, where(strength > NEVER / 2, strength, low)), maximum(high, strength)
    # At least `count` lie above `floor`, if there are so many, and at most `count` above `ceiling`.
    floor, ceiling, sure = f32(-largest(-low) - f32(1)), largest(high), i32(0)
    for _ in range(26):
        if sure < count:
            middle = f32((floor + ceiling) * f32(0.5))
            above = _count(line, middle)
            if above >= count:
                floor = middle
            if above <= count:
                ceiling, sure = middle, above
    for column in range(0, out.shape[0], LANES):
        store(out, column, lane() * 0 - 1)
    sync()
    filled = i32(0)
    for column in range(0, line.shape[0], LANES):
        strength = load(line, column)
        places = where(strength > floor, f32(-lane()), f32(NEVER))
        first = largest(places)
        while first > NEVER / 2:
            regulator = i32(column - i32(first))
            if line[regulator] > ceiling or sure < count:
                sure += i32(line[regulator] <= ceiling)
                out[filled] = regulator
                filled += 1
            places = where(places < first, places, f32(NEVER))
            first = largest(places)


def _correlate(ranks: Array, candidates: Array, other: Array, other_scale: float, work: Array, row: int) -> None:
    """Each candidate's rank correlation with ``other``, into this row of the scratch array."""
    sync()
    for k in range(candidates.shape[0]):
        line = ranks[max(candidates[k], 0)]
        parts = load(line, 0) * load(other, 0)
        for sample in range(LANES, other.shape[0], LANES):
            parts += load(line, sample) * load(other, sample)
        work[row, k] = total(parts) * work[SCALE, k] * other_scale
    sync()


def _condition(work: Array, step: int, pivot: int, spread: float, effect: float) -> None:
    """Take one more regulator out of the candidates and the target. The factor's row holds its correlations."""
    row, width = work[FACTOR + step], work.shape[1] - LANES
    store(row, width, where(lane() == step, f32(1), f32(0)))
    for column in range(0, work.shape[1], LANES):
        share = load(row, column)
        for earlier in range(step):
            share -= load(work[FACTOR + earlier], column) * work[FACTOR + earlier, pivot]
        share = share / spread
        store(row, column, share)
        store(work[WITH_TARGET], column, load(work[WITH_TARGET], column) - share * effect)
        store(work[LEFT], column, load(work[LEFT], column) - share * share)
    sync()


def _score_others(work: Array, residual: float, freedom: float, odds: Array, effects: Array) -> int:
    """Log odds and partial correlation of the candidates not yet chosen. Returns the best, or -1 if none is likely."""
    best, place = f32(lane()) * 0.0, lane() * 0
    for column in range(0, odds.shape[0], LANES):
        left = load(work[LEFT], column)
        r = load(work[WITH_TARGET], column) / sqrt(maximum(left, COLLINEAR) * max(residual, f32(EXPLAINED)))
        r = where(left > COLLINEAR, maximum(minimum(r, 1.0), -1.0), f32(0))
        value = load(work[PRIOR], column) - log(maximum(1.0 - r * r, 1e-6)) * freedom * 0.5
        store(odds, column, value)
        store(effects, column, r)
        better = (value > best) & (left > COLLINEAR)
        best, place = where(better, value, best), where(better, lane() + column, place)
    sync()
    highest = largest(best)
    if highest <= 0:
        return i32(-1)
    return i32(-largest(where(best == highest, f32(-place), f32(NEVER))))


def select_regulators(
    item: int,
    before: Array,
    before_scale: Array,
    own: Array,
    own_scale: Array,
    after: Array,
    after_scale: Array,
    samples: int,
    picked: Array,
    prior: Array,
    scratch: Array,
    scores: Array,
    effects: Array,
) -> None:
    """Regress a target, ``after[item]``, on ``own[item]``, then on each likeliest candidate while one is likely.

    A candidate's effect is its partial correlation given all the others chosen. Its score is log(1 + odds), where
    the log odds are the prior's plus the log likelihood ratio of that effect. ``picked`` holds rows of ``before``.
    """
    work, candidates, odds = scratch[slot()], picked[item], scores[item]
    width = candidates.shape[0]
    sync()
    for column in range(0, width, LANES):
        gene = load(candidates, column)
        scale = where(gene >= 0, gather(before_scale, maximum(gene, 0)), f32(0))
        store(work[SCALE], column, scale)
        store(work[LEFT], column, where(scale > 0.0, f32(1), f32(0)))
        store(work[PRIOR], column, load(prior[item], column))
    store(work[LEFT], width, f32(0))
    store(work[WITH_TARGET], width, f32(0))
    _correlate(before, candidates, after[item], after_scale[item], work, WITH_TARGET)

    parts = f32(lane()) * 0.0
    for sample in range(0, before.shape[1], LANES):
        parts += load(own[item], sample) * load(after[item], sample)
    effect = f32(total(parts) * own_scale[item] * after_scale[item])
    residual, spread, pivot, steps = f32(1), f32(1), i32(0), i32(0)
    _correlate(before, candidates, own[item], own_scale[item], work, FACTOR)
    while pivot >= 0:
        _condition(work, steps, pivot, spread, effect)
        work[CHOSEN, steps] = f32(pivot)
        residual = max(f32(residual - effect * effect), f32(0))
        steps += 1
        pivot = _score_others(work, residual, f32(samples - 1 - steps), odds, effects[item])
        if FACTOR + steps == work.shape[0] or residual < EXPLAINED:
            pivot = i32(-1)
        if pivot >= 0:
            regulator, spread = candidates[pivot], sqrt(work[LEFT, pivot])
            effect = f32(work[WITH_TARGET, pivot] / spread)
            _correlate(before, candidates, before[regulator], before_scale[regulator], work, FACTOR + steps)

    for step in range(1, steps):
        coefficient, variance = -work[WITH_TARGET, width + step], -work[LEFT, width + step]
        r = f32(coefficient / sqrt(coefficient * coefficient + max(residual, f32(1e-6)) * variance))
        k = i32(work[CHOSEN, step])
        effects[item, k] = r
        odds[k] = work[PRIOR, k] - log(max(f32(f32(1) - r * r), f32(1e-6))) * f32(samples - steps) * f32(0.5)
    sync()
    for column in range(0, width, LANES):
        value = load(odds, column)
        small = exp(-fabs(value))
        score = maximum(value, 0.0) + where(small < 0.02, small * (1.0 - small * (0.5 - small / 3.0)), log(1.0 + small))
        store(odds, column, where(load(candidates, column) >= 0, score, f32(-1)))
