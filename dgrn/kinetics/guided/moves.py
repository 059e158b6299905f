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
    ERROR,
    ERROR_MODEL,
    EXPERIMENT,
    MISFIT,
    MOST,
    NODES,
    POINT,
    SCORE,
    SIZE,
    STRENGTH,
    STRENGTHS,
    TRIAL,
    WEIGHTS,
)

SCATTERED, NOBODY = -1, -2  # in place of a block of candidates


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


def hold(held: Array, fixed: int, table: Array, centres: Array, space: tuple) -> None:
    """Copy the regulators that all lanes share."""
    work, inputs, _, _columns, _stimuli = space
    width = i32(table.shape[1])
    for m in range(fixed):
        column = held[m] % width
        for node in range(i32(table.shape[0])):
            inputs[m, node] = table[node, column]
        inputs[m, inputs.shape[1] - 1] = f32(held[m] < width)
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


def start_without(state: Array, fixed: int, key: Value, space: tuple, kn: Array) -> None:
    """Starting points for the model without a candidate: its last fit, shaken harder in the higher lanes."""
    work, _, _points, _columns, stimuli = space
    shake = floor(f32(lane()) * f32(0.125)) * kn[9]
    own_key = mix(u32(key + u32(lane())))
    for i in range(WEIGHTS + fixed):
        value = state[i] + (uniform(own_key, i) - f32(0.5)) * shake
        if i == BASAL:
            value = where(
                uniform(own_key, 100) * f32(3) < shake,
                where(uniform(own_key, 102) < f32(0.5), f32(-20), uniform(own_key, 101) * f32(-5) + f32(1)),
                value,
            )
        store(work, TRIAL + i * LANES, value)
    store(work, TRIAL + (WEIGHTS + fixed) * LANES, load(work, CENTRE + (WEIGHTS + fixed) * LANES))
    for experiment in range(i32(state.shape[0]) - STRENGTHS):
        draw = uniform(own_key, 200 + experiment)
        other = where(uniform(own_key, 99) < f32(0.5), f32(0), maximum(draw * f32(4) - f32(2), f32(0)))
        strength = where(uniform(own_key, 98) * f32(2) < shake, other, state[STRENGTHS + experiment])
        store(stimuli, experiment * EXPERIMENT + STRENGTH, strength)


def start_with(states: Array, swap: Value, fixed: int, hill: float, key: Value, space: tuple, kn: Array) -> None:
    """Starting points with a candidate: in place of the regulator taken out where `swap`, else added to the rest."""
    work, inputs, _, _columns, stimuli = space
    on, off = f32(0), f32(0)
    for m in range(fixed):
        weight = exp(states[1, WEIGHTS + m])
        on += weight * inputs[m, inputs.shape[1] - 1]
        off += weight * (f32(1) - inputs[m, inputs.shape[1] - 1])
    drive = maximum(on, exp(states[1, BASAL] / hill))
    draw = uniform(key, 1)
    activator = maximum(log(drive) - f32(1.5) * draw, f32(-1) - f32(2) * uniform(key, 2))
    inhibitor = log(maximum(maximum(drive, off), f32(1))) - draw * kn[10]
    for i in range(WEIGHTS + fixed):
        store(work, TRIAL + i * LANES, where(swap, states[0, i], states[1, i]))
    fresh = where(load(work, ACTIVATES) > f32(0), activator, inhibitor)
    store(work, TRIAL + (WEIGHTS + fixed) * LANES, where(swap, states[0, WEIGHTS + fixed], fresh))
    stays = f32(uniform(key, 3) > kn[11])  # a stimulus may be standing in for the missing regulator
    for i in range(STRENGTHS, i32(states.shape[1])):
        store(stimuli, (i - STRENGTHS) * EXPERIMENT + STRENGTH, where(swap, states[0, i], states[1, i] * stays))


def gumbel(key: Value, candidate: Value) -> Value:
    return -log(-log(uniform(key, candidate + 16)))


def shortlist(scores: Array, keys: Array, key: Value, incumbent: int) -> Value:
    """The incumbent, if any, and the best others by score plus Gumbel noise: a draw without replacement."""
    for start in range(0, i32(scores.shape[0]), LANES):
        candidate = i32(lane() + start)
        noisy = where(candidate == incumbent, f32(-HOPELESS), load(scores, start) + gumbel(key, candidate))
        store(keys, start, noisy)
    chosen = lane()
    for place in range(LANES):
        tops = load(keys, 0)
        rows = tops * f32(0)
        for start in range(LANES, i32(scores.shape[0]), LANES):
            value = load(keys, start)
            rows = where(value > tops, f32(start), rows)
            tops = maximum(value, tops)
        winner = best_lane(tops)
        row = i32(pick(rows, winner))
        store(keys, row, where(lane() == winner, f32(2 * HOPELESS), load(keys, row)))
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
