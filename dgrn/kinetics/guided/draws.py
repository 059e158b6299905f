"""Orders candidates by their scores, draws from them, and adds up their probabilities."""

from dgrn.device.lanes import (
    LANES,
    Array,
    Value,
    exp,
    f32,
    gather,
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
from dgrn.kinetics.guided.moves import best_lane

FIRST_DRAW = 16  # of the random numbers for candidates; a step uses earlier ones for its starts
TAKEN = 3 * HOPELESS  # in the queue: behind even a hopeless candidate
NEGLIGIBLE = -60  # a log probability; lower ones would underflow


def gumbel(key: Value, candidate: Value) -> Value:
    return -log(-log(uniform(key, candidate + FIRST_DRAW)))


def shuffle(scores: Array, queue: Array, key: Value, incumbent: int, heat: float) -> None:
    """Queue the candidates: the incumbent, then by score plus Gumbel noise, which draws them without replacement."""
    for start in range(0, i32(scores.shape[0]), LANES):
        candidate = i32(lane() + start)
        store(
            queue,
            start,
            where(candidate == incumbent, f32(-HOPELESS), load(scores, start) + gumbel(key, candidate) * heat),
        )


def _heads(queue: Array) -> tuple:
    """The queue as one line for each lane: the best in each line, and the start of its block."""
    tops = load(queue, 0)
    rows = i32(lane() * 0)
    for start in range(LANES, i32(queue.shape[0]), LANES):
        value = load(queue, start)
        rows = where(value > tops, i32(start), rows)
        tops = maximum(value, tops)
    return tops, rows


def next_of_each(queue: Array) -> Value:
    """Take each lane's first candidate off the queue. Repeated, this is nearly the queue's order, at far less cost."""
    chosen = i32(_heads(queue)[1] + lane())
    scatter(queue, chosen, f32(lane()) * f32(0) + f32(TAKEN))
    return chosen


def first_of_all(queue: Array) -> Value:
    """Take the first 32 candidates off the queue."""
    chosen = lane()
    for place in range(LANES):
        tops, rows = _heads(queue)
        winner = best_lane(tops)
        row = pick(rows, winner)
        store(queue, row, where(lane() == winner, f32(TAKEN), load(queue, row)))
        chosen = where(lane() == place, i32(row + winner), chosen)
    return chosen


def log_prior(candidate: Value, odds: Array, held: Array, fixed: int) -> Value:
    """Each candidate's prior log odds; hopeless for one whose regulator is in the model already."""
    width = i32(odds.shape[0])
    column = where(candidate < width, candidate, candidate - width)
    result = gather(odds, column)
    for m in range(fixed):
        result = where(column == held[m] % width, f32(HOPELESS), result)
    return result


def scatter(scores: Array, candidate: Value, score: Value) -> None:
    """Write each lane's score to its candidate's place."""
    sync()
    for k in range(LANES):
        scores[pick(candidate, k)] = pick(score, k)
    sync()


def cap(scores: Array, most: float) -> None:
    for start in range(0, i32(scores.shape[0]), LANES):
        store(scores, start, minimum(load(scores, start), most))


def add_up(scores: Array, none: float, tally: Array) -> float:
    """Add each candidate's probability to the tally. Returns the log of the total weight, `none` included."""
    tops = maximum(load(scores, 0), none)
    for start in range(LANES, i32(scores.shape[0]), LANES):
        tops = maximum(load(scores, start), tops)
    peak = largest(tops)
    mass = tops * f32(0)
    for start in range(0, i32(scores.shape[0]), LANES):
        mass += exp(maximum(load(scores, start) - peak, f32(NEGLIGIBLE)))
    whole = peak + log(total(mass) + exp(none - peak))
    for start in range(0, i32(scores.shape[0]), LANES):
        store(tally, start, load(tally, start) + exp(maximum(load(scores, start) - whole, f32(NEGLIGIBLE))))
    return whole
