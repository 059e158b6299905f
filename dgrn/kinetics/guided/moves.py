"""Moves regulators and fits between a chain's model and the lanes."""

from dgrn.device.lanes import (
    LANES,
    Array,
    Value,
    f32,
    gather,
    i32,
    lane,
    largest,
    leader,
    pick,
    store,
    sync,
    where,
)
from dgrn.kinetics.guided.layout import (
    ACTIVATES,
    BEST,
    BEST_STRENGTH,
    CANDIDATE,
    CENTRE,
    ERROR,
    ERROR_MODEL,
    EXPERIMENT,
    MEMBER,
    MISFIT,
    MOST,
    NODES,
    POINT,
    SCORE,
    SIZE,
    STRENGTHS,
    WEIGHTS,
)
from dgrn.kinetics.guided.records import Inputs, Space

NOBODY = -1  # in place of a candidate


def best_lane(score: Value) -> int:
    return i32(-largest(where(score == largest(score), -f32(lane()), f32(-LANES + 1))))


def keep(state: Array, chosen: int, candidate: Value, evidence: Value, space: Space) -> None:
    """Copy one lane's fit into a chain's state."""
    work, stimuli = space.work, space.stimuli
    score, member = pick(evidence, chosen), pick(candidate, chosen)
    sync()
    for i in range(SIZE):
        state[i] = work[BEST + i * LANES + chosen]
    for experiment in range(i32(state.shape[0]) - STRENGTHS):
        state[STRENGTHS + experiment] = stimuli[experiment * EXPERIMENT + BEST_STRENGTH + chosen]
    state[SCORE] = score
    state[MEMBER] = f32(member)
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


def hold(held: Array, fixed: int, inputs: Inputs, space: Space) -> None:
    """Copy the regulators that all lanes share."""
    work, levels, table = space.work, space.levels, inputs.table
    width = i32(table.shape[1])
    for m in range(fixed):
        column = held[m] % width
        for node in range(i32(table.shape[0])):
            levels[m, node] = table[node, column]
        levels[m, levels.shape[1] - 1] = f32(held[m] < width)
        store(work, CENTRE + (WEIGHTS + m) * LANES, inputs.centres[column])
    sync()


def offer(candidate: Value, present: bool, fixed: int, inputs: Inputs, space: Space) -> None:
    """Give each lane its candidate; unless it is `present`, its level is 0 throughout."""
    work, points, table = space.work, space.points, inputs.table
    width = i32(table.shape[1])
    column = where(candidate < width, candidate, candidate - width)
    store(work, ACTIVATES, where(candidate < width, f32(1), f32(0)))
    store(work, CENTRE + (WEIGHTS + fixed) * LANES, gather(inputs.centres, column))
    for p in range(i32(table.shape[0]) // NODES):
        for q in range(NODES):
            at = p * POINT + CANDIDATE + q * LANES
            if present:
                store(points, at, gather(table[p * NODES + q], column))
            else:
                store(points, at, f32(0))
