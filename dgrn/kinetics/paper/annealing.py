"""The kernel of the paper's search: propose a subnetwork, fit it, accept it, count its edges. A trial to each lane."""

import math

from dgrn.device.lanes import (
    LANES,
    Array,
    Value,
    add_at,
    exp,
    f32,
    first_lane,
    i32,
    largest,
    last_lane,
    load,
    log,
    maximum,
    minimum,
    mix,
    own,
    slot,
    store,
    u32,
    uniform,
    where,
)
from dgrn.kinetics.paper.integrator import BINDING, fetch_inputs, solve

MAX_TERMS = 40  # the paper's walk reaches this once in 4,000 trials
STEPS = 100
SOLVES_PER_TRIAL = STEPS + 1
LOG_BOUND = math.log(100)  # parameters stay within 1e-2..1e2
LOG_LEAST_BINDING = math.log(0.05)  # an edge counts if 1 / K is above this
STRIDE = 0.6  # the widest first move of a log parameter; it shrinks with the square root of the temperature
DRAWS = 2 * MAX_TERMS  # random numbers set aside for each step, so that none depends on another lane's size

# Rows of a slot's scratch
CURRENT, PROPOSED, BEST, BINDINGS = 0, 1, 2, 3


def propose(key: Value, size: Value, widest: int, candidates: int, itself: int, members: Array) -> None:
    """``size`` different regulators, all equally likely (Floyd's sampling), each signed by a coin."""
    for term in range(widest):
        last = candidates - size + term
        drawn = minimum(i32(uniform(key, 2 * term) * f32(last + 1)), last)
        taken = drawn < 0
        for earlier in range(term):
            taken = taken | (load(members, earlier * LANES) == drawn)
        store(members, term * LANES, where(taken, last, drawn))
    for term in range(widest):
        drawn = load(members, term * LANES)
        number = where(drawn >= itself, drawn + 2, drawn + 1)
        store(members, term * LANES, where(size > term, where(uniform(key, 2 * term + 1) < 0.5, number, -number), 0))


def anneal(
    key: Value,
    members: Array,
    size: int,
    profiles: Array,
    work: Array,
    pieces: Array,
    goal: Array,
    start: int,
    hill: float,
    nowhere: Array,
) -> Value:
    """Metropolis on the log error, from r0 = the target's mean, d = e = 1, K = the regulator's mean.

    Returns the least error met, and leaves its parameters in ``work[BEST]``.
    """
    current, proposed, best = work[CURRENT], work[PROPOSED], work[BEST]
    for k in range(BINDING + size):
        store(current, k * LANES, f32(0))
        store(proposed, k * LANES, f32(0))
        store(best, k * LANES, f32(0))
    error, least = f32(1e30), f32(1e30)
    for step in range(STEPS + 1):
        tried = solve(proposed, members, size, profiles, work[BINDINGS], pieces, goal, start, hill, nowhere)
        cooling = exp(f32(step) * f32(-1 / STEPS))
        temperature = f32(0.1) * cooling * cooling
        draws = (step + 1) * DRAWS
        moves = tried < error * exp(-temperature * log(uniform(key, draws)))
        improves = tried < least
        error, least = where(moves, tried, error), where(improves, tried, least)
        for k in range(BINDING + size):
            value = load(proposed, k * LANES)
            store(best, k * LANES, where(improves, value, load(best, k * LANES)))
            value = where(moves, value, load(current, k * LANES))
            store(current, k * LANES, value)
            value += (uniform(key, draws + 1 + k) - 0.5) * (f32(2 * STRIDE) * cooling)
            store(proposed, k * LANES, minimum(maximum(value, -LOG_BOUND), LOG_BOUND))
    return least


def run_trials(
    item: int,
    targets: Array,
    keys: Array,
    trials: Array,
    first_of_size: Array,
    round_mask: int,
    itself: Array,
    inputs: Array,
    pieces: Array,
    goals: Array,
    starts: Array,
    hill: float,
    threshold: float,
    profiles: Array,
    work: Array,
    members: Array,
    nowhere: Array,
    errors: Array,
    counts: Array,
) -> None:
    """``LANES`` of the numbered ``trials`` (genes, trials; -1 for none) for one gene of a batch.

    Accepted models add to ``counts`` (genes, 2, regulators). Given a slot for each item, the scratch is left holding
    every model, which is how the best trials are replayed to keep them.
    """
    groups = i32(trials.shape[1] // LANES)
    gene, first = item // groups, item % groups * LANES
    target, trial, mine = targets[gene], load(trials[gene], first), members[slot()]
    key = mix(mix(u32(trial) ^ keys[gene, 0]) + keys[gene, 1])

    is_regulator = i32(itself[gene] < inputs.shape[2])
    size = trial * 0
    for k in range(MAX_TERMS):
        size += i32((trial & round_mask) >= first_of_size[is_regulator, k])
    size = where(trial >= 0, size, 0)
    widest = largest(size)
    propose(key, size, widest, i32(inputs.shape[2]) - is_regulator, itself[gene], mine)
    fetch_inputs(inputs, mine, widest, profiles[slot()])
    error = anneal(
        key, mine, widest, profiles[slot()], work[slot()], pieces, goals[target], starts[target], hill, nowhere
    )
    error = where(trial >= 0, error, 1e30)
    store(errors[gene], first, error)

    for term in range(widest):
        binds = load(work[slot(), BEST], (BINDING + term) * LANES) > LOG_LEAST_BINDING
        member = where((error < threshold) & binds, load(mine, term * LANES), 0)
        for k in range(first_lane(), last_lane()):
            if own(member, k) > 0:
                add_at(counts[gene, 0], own(member, k) - 1, 1)
            if own(member, k) < 0:
                add_at(counts[gene, 1], -own(member, k) - 1, 1)
