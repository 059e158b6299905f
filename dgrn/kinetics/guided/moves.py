"""The parts of a chain's step: laying out candidates, where their fits start, and choosing among them."""

from dgrn.device.lanes import (
    LANES,
    Array,
    Value,
    exp,
    f32,
    floor,
    gather,
    i32,
    lane,
    largest,
    leader,
    load,
    log,
    maximum,
    minimum,
    mix,
    pick,
    store,
    sync,
    total,
    u32,
    uniform,
    where,
)
from dgrn.kinetics.guided.fit import HOPELESS
from dgrn.kinetics.guided.layout import (
    ACTIVATES,
    BASAL,
    BEST,
    BEST_STRENGTH,
    CANDIDATE,
    CENTRE,
    CURRENT,
    ERROR,
    ERROR_MODEL,
    EXPERIMENT,
    LEADS,
    MISFIT,
    MOST,
    NODES,
    POINT,
    REST,
    SCORE,
    SIZE,
    STRENGTH,
    STRENGTHS,
    TRIAL,
    WEIGHTS,
)

SCATTERED, NOBODY = -1, -2  # in place of a block of candidates
NO_BASAL = -20.0


def best_lane(score: Value) -> int:
    return i32(-largest(where(score == largest(score), -f32(lane()), f32(-LANES + 1))))


def keep(state: Array, chosen: int, evidence: Value, space: tuple) -> None:
    """Copy one lane's fit into a chain's state."""
    work, _, _points, _columns, stimuli = space
    score = pick(evidence, chosen)
    sync()
    for i in range(SIZE):
        state[i] = work[BEST + i * LANES + chosen]
    for experiment in range(i32(state.shape[0]) - STRENGTHS):
        state[STRENGTHS + experiment] = stimuli[experiment * EXPERIMENT + BEST_STRENGTH + chosen]
    state[SCORE] = score
    state[MISFIT] = work[ERROR + chosen]
    sync()


def take_out_first(held: Array, state: Array, count: int) -> None:
    """Move the first regulator to the end of the model, where candidates go."""
    sync()
    if leader():
        candidate, weight = held[0], state[WEIGHTS]
        for m in range(count - 1):
            held[m] = held[m + 1]
            state[WEIGHTS + m] = state[WEIGHTS + m + 1]
        held[count - 1] = candidate
        state[WEIGHTS + count - 1] = weight
    sync()


def fall_back(state: Array, rest: Array, held: Array, fixed: int) -> None:
    """No candidate was drawn: go on with the fit of the others."""
    sync()
    for i in range(i32(state.shape[0])):
        if i != ERROR_MODEL:
            state[i] = rest[i]
    if fixed < MOST:
        held[fixed] = -1


def held_count(held: Array) -> int:
    count = i32(0)
    for m in range(MOST):
        count += i32(held[m] >= 0)
    return count


def hold(held: Array, fixed: int, table: Array, centres: Array, space: tuple) -> None:
    """Copy the regulators that all lanes share."""
    work, levels, _, _columns, _stimuli = space
    width = i32(table.shape[1])
    for m in range(fixed):
        column = held[m] % width
        for node in range(i32(table.shape[0])):
            levels[m, node] = table[node, column]
        levels[m, levels.shape[1] - 1] = f32(held[m] < width)
        store(work, CENTRE + (WEIGHTS + m) * LANES, centres[column])
    sync()


def offer(candidate: Value, block: int, fixed: int, table: Array, centres: Array, space: tuple) -> None:
    """Give each lane its candidate. `block` is the first of them, if they are 32 in a row."""
    work, _, points, _columns, _stimuli = space
    width = i32(table.shape[1])
    column = where(candidate < width, candidate, candidate - width)
    store(work, ACTIVATES, where(candidate < width, f32(1), f32(0)))
    store(work, CENTRE + (WEIGHTS + fixed) * LANES, gather(centres, column))
    start = block % width
    for p in range(i32(table.shape[0]) // NODES):
        for q in range(NODES):
            at = p * POINT + CANDIDATE + q * LANES
            if block >= 0:
                store(points, at, load(table[p * NODES + q], start))
            elif block == SCATTERED:
                store(points, at, gather(table[p * NODES + q], column))
            else:
                store(points, at, f32(0))


def start_without(state: Array, fixed: int, key: Value, space: tuple) -> None:
    """Starting points for the model without a candidate: its last fit, shaken harder in each further eight lanes."""
    work, _, _points, _columns, stimuli = space
    shake = floor(f32(lane()) * f32(0.125)) * f32(0.7)
    own_key = mix(u32(key + u32(lane())))
    for i in range(WEIGHTS + fixed):
        value = state[i] + (uniform(own_key, i) - f32(0.5)) * shake
        if i == BASAL:
            anew = where(uniform(own_key, 102) < f32(0.5), f32(NO_BASAL), f32(1) - uniform(own_key, 101) * f32(5))
            value = where(uniform(own_key, 100) * f32(3) < shake, anew, value)
        store(work, TRIAL + i * LANES, value)
    store(work, TRIAL + (WEIGHTS + fixed) * LANES, load(work, CENTRE + (WEIGHTS + fixed) * LANES))
    for experiment in range(i32(state.shape[0]) - STRENGTHS):
        drawn = maximum(uniform(own_key, 200 + experiment) * f32(4) - f32(2), f32(0))
        anew = where(uniform(own_key, 99) < f32(0.5), f32(0), drawn)
        strength = where(uniform(own_key, 98) * f32(2) < shake, anew, state[STRENGTHS + experiment])
        store(stimuli, experiment * EXPERIMENT + STRENGTH, strength)


def first_leads(states: Array, vacated: int, fixed: int, hill: float, key: Value, levels: Array) -> None:
    """Where activators and inhibitors start: as an addition to the rest, or in the place of the regulator taken out.

    `vacated` is 0 if that was an activator, 1 if an inhibitor, else -1. No one start suits all, so each step draws one.
    """
    on, off = f32(0), f32(0)
    for m in range(fixed):
        weight = exp(states[REST, WEIGHTS + m])
        on += weight * levels[m, levels.shape[1] - 1]
        off += weight * (f32(1) - levels[m, levels.shape[1] - 1])
    drive = maximum(on, exp(states[REST, BASAL] / hill))
    weaker = uniform(key, 1)
    stays = f32(uniform(key, 2) < f32(0.5))  # a stimulus may be standing in for the missing regulator
    for inhibits in range(2):
        lead = states[LEADS + inhibits]
        replacing = vacated == inhibits and uniform(key, 3) < f32(0.8)
        for i in range(i32(states.shape[1])):
            lead[i] = where(replacing, states[CURRENT, i], states[REST, i] * where(i < STRENGTHS, f32(1), stays))
        if inhibits == 1 and not replacing:
            lead[WEIGHTS + fixed] = log(maximum(maximum(drive, off), f32(1))) - f32(2.5) * weaker
        elif not replacing:
            lead[WEIGHTS + fixed] = maximum(log(drive) - f32(1.5) * weaker, f32(-1) - f32(2) * uniform(key, 4))
            if uniform(key, 5) < f32(0.3):
                lead[BASAL] = f32(NO_BASAL)
        lead[SCORE] = f32(HOPELESS)
    sync()


def follow_best(states: Array, score: Value, space: tuple) -> None:
    """Let later candidates start from the best fit of their sign, so that its rounds add up from block to block."""
    for inhibits in range(2):
        some = where(load(space[0], ACTIVATES) == f32(1 - inhibits), score, f32(HOPELESS))
        if largest(some) > states[LEADS + inhibits, SCORE]:
            keep(states[LEADS + inhibits], best_lane(some), some, space)


def start_with(states: Array, incumbent: Value, fixed: int, space: tuple) -> None:
    """Start each candidate from the best fit so far with its sign, and the `incumbent` lane from where it was."""
    work, _, _points, _columns, stimuli = space
    activates = load(work, ACTIVATES) > f32(0)
    for i in range(i32(states.shape[1])):
        value = where(incumbent, states[CURRENT, i], where(activates, states[LEADS, i], states[LEADS + 1, i]))
        if i <= WEIGHTS + fixed:
            store(work, TRIAL + i * LANES, value)
        if i >= STRENGTHS:
            store(stimuli, (i - STRENGTHS) * EXPERIMENT + STRENGTH, value)


def gumbel(key: Value, candidate: Value) -> Value:
    return -log(-log(uniform(key, candidate + 16)))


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
    scatter(queue, chosen, f32(lane()) * f32(0) + f32(3 * HOPELESS))
    return chosen


def first_of_all(queue: Array) -> Value:
    """Take the first 32 candidates off the queue."""
    chosen = lane()
    for place in range(LANES):
        tops, rows = _heads(queue)
        winner = best_lane(tops)
        row = pick(rows, winner)
        store(queue, row, where(lane() == winner, f32(3 * HOPELESS), load(queue, row)))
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
        mass += exp(maximum(load(scores, start) - peak, f32(-60)))
    whole = peak + log(total(mass) + exp(none - peak))
    for start in range(0, i32(scores.shape[0]), LANES):
        store(tally, start, load(tally, start) + exp(maximum(load(scores, start) - whole, f32(-60))))
    return whole
