"""Where fits start. No one start suits all models, so each is drawn at random around a likely one."""

from dgrn.device.lanes import (
    LANES,
    Array,
    Value,
    exp,
    f32,
    floor,
    i32,
    lane,
    largest,
    load,
    log,
    maximum,
    mix,
    store,
    sync,
    u32,
    uniform,
    where,
)
from dgrn.kinetics.guided.fit import HOPELESS
from dgrn.kinetics.guided.layout import (
    ACTIVATES,
    BASAL,
    CENTRE,
    CURRENT,
    EXPERIMENT,
    LEADS,
    REST,
    SCORE,
    STRENGTH,
    STRENGTHS,
    TRIAL,
    WEIGHTS,
)
from dgrn.kinetics.guided.model import activates
from dgrn.kinetics.guided.moves import best_lane, keep
from dgrn.kinetics.guided.records import Bench, Space

NO_BASAL = -20.0  # as a logarithm
SHAKE, SHAKEN_TOGETHER = 0.7, 8  # the width of the shake of log parameters grows by so much every so many lanes
BASAL_SPAN = 5  # a new log basal term lies within this below 1,
BASAL_SHAKE, STIMULUS_SHAKE = 3, 2  # and at these shakes it, and the stimuli, would always be new
STRONGEST_START = 2  # of a new stimulus
IN_PLACE = 0.8  # how often candidates start with the fit of the regulator that they would replace
WEAKER_INHIBITOR, WEAKER_ACTIVATOR = 2.5, 1.5  # how far below the others' drive an added log weight may start
WITHOUT_BASAL = 0.3  # how often an added activator starts as the only source of transcription

# Each purpose has its own counter in a stream of random numbers.
DRAW_WEAKER, DRAW_STAYS, DRAW_IN_PLACE, DRAW_LEAST, DRAW_BASAL = 1, 2, 3, 4, 5
DRAW_NEW_STIMULI, DRAW_NO_STIMULI, DRAW_NEW_BASAL, DRAW_BASAL_LEVEL, DRAW_NO_BASAL = 98, 99, 100, 101, 102
DRAW_STIMULI = 200


def start_without(state: Array, fixed: int, key: Value, space: Space) -> None:
    """Starting points for the model without a candidate: its last fit, shaken harder in each further eight lanes."""
    work, stimuli = space.work, space.stimuli
    shake = floor(f32(lane()) * f32(1.0 / SHAKEN_TOGETHER)) * f32(SHAKE)
    own_key = mix(u32(key + u32(lane())))
    for i in range(WEIGHTS + fixed):
        value = state[i] + (uniform(own_key, i) - f32(0.5)) * shake
        if i == BASAL:
            some = f32(1) - uniform(own_key, DRAW_BASAL_LEVEL) * f32(BASAL_SPAN)
            anew = where(uniform(own_key, DRAW_NO_BASAL) < f32(0.5), f32(NO_BASAL), some)
            value = where(uniform(own_key, DRAW_NEW_BASAL) * f32(BASAL_SHAKE) < shake, anew, value)
        store(work, TRIAL + i * LANES, value)
    store(work, TRIAL + (WEIGHTS + fixed) * LANES, load(work, CENTRE + (WEIGHTS + fixed) * LANES))
    for experiment in range(i32(state.shape[0]) - STRENGTHS):
        drawn = maximum(uniform(own_key, DRAW_STIMULI + experiment) * f32(2) - f32(1), f32(0)) * f32(STRONGEST_START)
        anew = where(uniform(own_key, DRAW_NO_STIMULI) < f32(0.5), f32(0), drawn)
        renewed = uniform(own_key, DRAW_NEW_STIMULI) * f32(STIMULUS_SHAKE) < shake
        strength = where(renewed, anew, state[STRENGTHS + experiment])
        store(stimuli, experiment * EXPERIMENT + STRENGTH, strength)


def added_weight(rest: Array, fixed: int, inhibits: int, key: Value, bench: Bench) -> float:
    """A log weight at which a regulator that joins the `rest` matters, but does not drown the others."""
    on, off = f32(0), f32(0)
    for m in range(fixed):
        weight = exp(rest[WEIGHTS + m])
        on += weight * activates(bench.space.levels, m)
        off += weight * (f32(1) - activates(bench.space.levels, m))
    drive, weaker = maximum(on, exp(rest[BASAL] / bench.hill)), uniform(key, DRAW_WEAKER)
    if inhibits == 1:
        return log(maximum(maximum(drive, off), f32(1))) - f32(WEAKER_INHIBITOR) * weaker
    least = f32(-1) - f32(2) * uniform(key, DRAW_LEAST)  # a weaker activator would have no gradient
    return maximum(log(drive) - f32(WEAKER_ACTIVATOR) * weaker, least)


def first_leads(states: Array, vacated: int, fixed: int, key: Value, bench: Bench) -> None:
    """Where activators and inhibitors start: as an addition to the rest, or in the place of the regulator taken out.

    `vacated` is 0 if that was an activator, 1 if an inhibitor, else -1.
    """
    stays = f32(uniform(key, DRAW_STAYS) < f32(0.5))  # a stimulus may be standing in for the missing regulator
    for inhibits in range(2):
        lead = states[LEADS + inhibits]
        replacing = vacated == inhibits and uniform(key, DRAW_IN_PLACE) < f32(IN_PLACE)
        for i in range(i32(states.shape[1])):
            lead[i] = where(replacing, states[CURRENT, i], states[REST, i] * where(i < STRENGTHS, f32(1), stays))
        if not replacing:
            lead[WEIGHTS + fixed] = added_weight(states[REST], fixed, inhibits, key, bench)
            if inhibits == 0 and uniform(key, DRAW_BASAL) < f32(WITHOUT_BASAL):
                lead[BASAL] = f32(NO_BASAL)
        lead[SCORE] = f32(HOPELESS)
    sync()


def follow_best(states: Array, candidate: Value, evidence: Value, space: Space) -> None:
    """Let later candidates start from the best fit of their sign, so that its rounds add up from turn to turn."""
    for inhibits in range(2):
        some = where(load(space.work, ACTIVATES) == f32(1 - inhibits), evidence, f32(HOPELESS))
        if largest(some) > states[LEADS + inhibits, SCORE]:
            keep(states[LEADS + inhibits], best_lane(some), candidate, some, space)


def start_at(state: Array, fixed: int, space: Space) -> None:
    """Give every lane one of a chain's states."""
    for i in range(WEIGHTS + fixed + 1):
        store(space.work, TRIAL + i * LANES, state[i])
    for i in range(STRENGTHS, i32(state.shape[0])):
        store(space.stimuli, (i - STRENGTHS) * EXPERIMENT + STRENGTH, state[i])


def start_with(states: Array, incumbent: Value, fixed: int, space: Space) -> None:
    """Start each candidate from the best fit so far with its sign, and the `incumbent` lane from where it was."""
    work, stimuli = space.work, space.stimuli
    activator = load(work, ACTIVATES) > f32(0)
    for i in range(i32(states.shape[1])):
        value = where(incumbent, states[CURRENT, i], where(activator, states[LEADS, i], states[LEADS + 1, i]))
        if i <= WEIGHTS + fixed:
            store(work, TRIAL + i * LANES, value)
        if i >= STRENGTHS:
            store(stimuli, (i - STRENGTHS) * EXPERIMENT + STRENGTH, value)
