"""Picks the candidates that are worth a fit, and adds up the probabilities of all."""

from dgrn.device.lanes import (
    LANES,
    Array,
    Value,
    exp,
    f32,
    i32,
    lane,
    largest,
    load,
    log,
    maximum,
    minimum,
    pick,
    store,
    sync,
    total,
    uniform,
    where,
)
from dgrn.kinetics.guided.fit import HOPELESS
from dgrn.kinetics.guided.records import Space, Step

FIRST_DRAW = 16  # of the random numbers for candidates; a step uses earlier ones for its starts
UNFITTED = 8 * HOPELESS  # behind even a hopeless fit of a hopeless candidate
NEGLIGIBLE = -60  # a log probability; lower ones would underflow
FAR_BEHIND = 30  # in log evidence


def gumbel(key: Value, candidate: Value) -> Value:
    """Noise under which the highest score is a draw by probability."""
    return -log(-log(uniform(key, candidate + FIRST_DRAW)))


def open_step(step: Step, heat: float, odds: Array, held: Array, space: Space) -> None:
    """Forget the last step's scores, and note each candidate's prior log odds; none if its regulator is held."""
    width = i32(odds.shape[0]) // 2
    for start in range(0, 2 * width, LANES):
        candidate = i32(lane() + start)
        prior = load(odds, start) + log(f32(step.vacancies))
        for m in range(step.fixed):
            prior = where(lane() + start % width == held[m] % width, f32(HOPELESS), prior)
        store(space.priors, start, prior)
        store(
            space.luck,
            start,
            where(candidate == step.incumbent, f32(-HOPELESS), prior + gumbel(step.key, candidate) * heat),
        )
        store(space.estimates, start, f32(HOPELESS))
        store(space.fitted, start, f32(UNFITTED))
    sync()


def favourites(again: bool, space: Space) -> Value:
    """Each lane's best among every 32nd candidate: of those not fitted yet or, `again`, of those that are.

    That is nearly the best 32, at far less cost.
    """
    tops, chosen = f32(lane()) * f32(0) + f32(2 * UNFITTED), lane()
    for start in range(0, i32(space.luck.shape[0]), LANES):
        value = load(space.fitted, start)
        if not again:
            value = where(value > f32(UNFITTED), f32(UNFITTED), load(space.estimates, start))
        value += load(space.luck, start)
        chosen = where(value > tops, i32(lane() + start), chosen)
        tops = maximum(value, tops)
    return chosen


def note_fits(candidate: Value, evidence: Value, space: Space) -> None:
    """Write each lane's evidence to its candidate's place."""
    sync()
    for k in range(LANES):
        space.fitted[pick(candidate, k)] = pick(evidence, k)
    sync()


def settle(finished: Value, space: Space) -> None:
    """Leave each candidate's log evidence in ``fitted``, by its estimate if it had no fit.

    `finished` is the evidence of the last 32 fits. A fit that was cut short may not outrank the best of those, nor an
    estimate their mean.
    """
    best = largest(finished)
    usual = total(maximum(finished, best - f32(FAR_BEHIND))) * f32(1.0 / LANES)
    for start in range(0, i32(space.fitted.shape[0]), LANES):
        fitted, estimate = load(space.fitted, start), load(space.estimates, start)
        store(space.fitted, start, where(fitted > f32(UNFITTED), minimum(fitted, best), minimum(estimate, usual)))


def add_up(none: float, space: Space, tally: Array) -> float:
    """Add each candidate's probability to the tally.

    `none` is the log evidence without a candidate. Returns the log of the total weight over that.
    """
    scores, tops = space.estimates, f32(lane()) * f32(0)
    for start in range(0, i32(scores.shape[0]), LANES):
        score = load(space.fitted, start) - none + load(space.priors, start)
        store(scores, start, score)
        tops = maximum(score, tops)
    peak = largest(tops)
    mass = tops * f32(0)
    for start in range(0, i32(scores.shape[0]), LANES):
        weight = exp(maximum(load(scores, start) - peak, f32(NEGLIGIBLE)))
        store(scores, start, weight)
        mass += weight
    whole = total(mass) + exp(-peak)
    for start in range(0, i32(scores.shape[0]), LANES):
        store(tally, start, load(tally, start) + load(scores, start) * (f32(1) / whole))
    return peak + log(whole)
