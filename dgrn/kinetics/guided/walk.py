"""The search kernel. A work item is one chain for one target, and its lanes are candidate models.

A sweep takes each regulator out of the model in turn, and then takes none out. Each such step has three parts:

1. refit what is left, from 32 starting points;
2. fit it with every candidate added, as an activator and as an inhibitor, for a few rounds each;
3. fit the most promising 32 to the end, and draw one of them, or none, by posterior probability.

The probabilities of all candidates are added up, not just the draws, so edges that are never visited are still ranked.
A *candidate* is a regulator's column in the table of profiles, plus the table's width if it inhibits.
"""

from dgrn.device.lanes import (
    LANES,
    Array,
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
    mix,
    pick,
    slot,
    store,
    sync,
    u32,
    uniform,
    where,
)
from dgrn.kinetics.guided.fit import HOPELESS, fit
from dgrn.kinetics.guided.layout import (
    BASAL,
    CEILING,
    CENTRE,
    DECAY,
    ERROR_MODEL,
    EXPERIMENT,
    FLOOR,
    GAIN,
    LINEAR,
    MOST,
    POINT,
    PREDICTED,
    SCORE,
    SIZE,
    STRENGTH,
    STRENGTHS,
    WEIGHTS,
)
from dgrn.kinetics.guided.model import set_errors, trace
from dgrn.kinetics.guided.moves import (
    NOBODY,
    SCATTERED,
    add_up,
    best_lane,
    fall_back,
    gumbel,
    hold,
    keep,
    log_prior,
    offer,
    scatter,
    shortlist,
    start_with,
    start_without,
    take_out_first,
)


def walk(
    item: int,
    chains: Array,
    keys: Array,
    sweeps: int,
    most: int,
    rounds: int,
    bounds: Array,
    gaps: Array,
    hills: Array,
    shining: Array,
    tables: Array,
    centres: Array,
    error_models: Array,
    genes: Array,
    worths: Array,
    odds: Array,
    kn: Array,
    work: Array,
    inputs: Array,
    points: Array,
    columns: Array,
    stimuli: Array,
    lists: Array,
    states: Array,
    holdings: Array,
    tallies: Array,
    weights: Array,
    members: Array,
    fits: Array,
    passes: Array,
) -> None:
    """Run one chain on from the model in `holdings` and `states`. With `most` = 0 it only refits that model.

    A row of `chains` is the chain's target, settings and table. The sweeps are shared out over the records of the
    outputs: `tallies` (probabilities, summed), `weights` (log posterior), `members` and `fits` (the model reached).
    """
    target, variant = chains[item, 0], chains[item, 1]
    table, hill, prior_odds = tables[chains[item, 2]], hills[variant], odds[target]
    grid = (bounds, gaps, shining[variant])
    gene = (genes[target][0], genes[target][1], genes[target][2])
    worth = (worths[target, 0], worths[target, 1])
    space = (work[slot()], inputs[slot()], points[slot()], columns[slot()], stimuli[slot()])
    scores, held, state, rest = lists[slot()][0], holdings[item], states[item][0], states[item][1]
    width = i32(table.shape[1])
    blocks = 2 * width // LANES
    count, fitted = i32(0), i32(0)
    for m in range(MOST):
        count += i32(held[m] >= 0)
    store(space[0], CENTRE + DECAY * LANES, kn[12])
    store(space[0], CENTRE + CEILING * LANES, kn[13])
    store(space[0], CENTRE + BASAL * LANES, kn[14])

    for sweep in range(sweeps):
        record = sweep * i32(weights.shape[1]) // sweeps
        occupied = i32(count * i32(most > 0))
        lowest = f32(-HOPELESS)  # a sweep is only as good as its worst step
        for step in range(occupied + 1):
            key = mix(u32(keys[item] + mix(u32(sweep * (MOST + 1) + step))))
            fixed, incumbent, vacancies = count, i32(-1), f32(most - occupied)
            if step < occupied:
                take_out_first(held, state, count)
                fixed, incumbent, vacancies = i32(count - 1), held[count - 1], f32(1)
            hold(held, fixed, table, centres, space)
            turns = i32(1 + (blocks + 1) * i32(vacancies > f32(0)))
            count, whole = fixed, f32(0)
            for turn in range(turns):
                # One call of fit serves all three parts, so that it is compiled once.
                block, limit, candidate = i32(NOBODY), i32(kn[15]), lane()
                if turn > blocks:
                    block, limit = i32(SCATTERED), i32(kn[16])
                    candidate = shortlist(scores, lists[slot()][1], key, incumbent)
                elif turn > 0:
                    block, limit = i32((turn - 1) * LANES), rounds
                    candidate = i32(lane() + block)
                offer(candidate, block, fixed, table, centres, space)
                errors = i32(lane() * 0 + i32(state[ERROR_MODEL]))
                if turn > 0:
                    swap = ((candidate < width) ^ (incumbent >= width)) & (incumbent >= 0)
                    start_with(states[item], swap, fixed, hill, key, space, kn)
                else:
                    start_without(state, fixed, key, space, kn)
                    if step == occupied:  # with the whole model in hand, most lanes try another error model
                        other = i32(uniform(key, lane() + 4096) * f32(error_models.shape[1]))
                        errors = where((lane() & 7) == 0, errors, other)
                if turn == 0 or (turn == 1 and step == occupied):
                    low, drift = gather(error_models[0], errors), gather(error_models[1], errors)
                    set_errors(grid, gene, space, low, drift, exp(state[DECAY]), kn)

                evidence = fit(fixed, limit, hill, worth, grid, gene, space, kn)

                if turn == 0:
                    chosen = best_lane(evidence)
                    keep(rest, chosen, evidence, space)
                    state[ERROR_MODEL] = f32(pick(errors, chosen))
                    whole = rest[SCORE]
                    sync()
                else:
                    score = evidence + log_prior(candidate, prior_odds, held, fixed) + log(vacancies)
                    if turn <= blocks:
                        store(scores, block, score)
                    else:
                        scatter(scores, candidate, score)
                        whole = add_up(scores, rest[SCORE], tallies[item][record])
                        drawn = score + gumbel(key, candidate)
                        if largest(drawn) > rest[SCORE] + gumbel(key, i32(-1)):
                            chosen = best_lane(drawn)
                            keep(state, chosen, evidence, space)
                            held[fixed] = pick(candidate, chosen)
                            count = i32(fixed + 1)
            if count == fixed:
                fall_back(state, rest, held, fixed)
            sync()
            for m in range(fixed):
                whole += prior_odds[held[m] % width] + log(maximum(f32(most - m), f32(1)))
            lowest = minimum(lowest, whole)
            fitted += turns
        weights[item, record] = lowest
        for m in range(MOST):
            members[item, record, m] = held[m]
        for i in range(i32(state.shape[0])):
            fits[item, record, i] = state[i]
    passes[item] = fitted


def replay(
    item: int,
    hill: float,
    bounds: Array,
    gaps: Array,
    shining: Array,
    table: Array,
    centres: Array,
    genes: Array,
    work: Array,
    inputs: Array,
    points: Array,
    columns: Array,
    stimuli: Array,
    states: Array,
    holdings: Array,
    curves: Array,
) -> None:
    """Integrate one model from its first values, with no help from later ones."""
    space = (work[slot()], inputs[slot()], points[slot()], columns[slot()], stimuli[slot()])
    gene = (genes[item][0], genes[item][1], genes[item][2])
    count = i32(0)
    for m in range(MOST):
        count += i32(holdings[item, m] >= 0)
    hold(holdings[item], count, table, centres, space)
    offer(lane(), i32(NOBODY), count, table, centres, space)
    store(space[0], FLOOR, f32(1))
    for i in range(SIZE):
        store(space[0], LINEAR + i * LANES, exp(states[item, i]) * f32(i < WEIGHTS + count))
    for experiment in range(i32(bounds.shape[0]) - 1):
        store(space[4], experiment * EXPERIMENT + STRENGTH, states[item, STRENGTHS + experiment])
        for p in range(bounds[experiment], bounds[experiment + 1]):
            store(space[2], p * POINT + GAIN, f32(0))
            store(space[2], p * POINT + PREDICTED, genes[item, 0, p])
        trace(experiment, count, hill, (bounds, gaps, shining), gene, space)
    for p in range(i32(curves.shape[1])):
        curves[item, p] = pick(load(space[2], p * POINT + PREDICTED), 0)
