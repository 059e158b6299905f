"""The search kernel. A work item is one chain for one target, and its lanes are candidate models.

A sweep takes each regulator out of the model in turn, and then takes none out. Each such Gibbs step has four parts:

1. refit the rest of the model, from 32 starting points;
2. fit it with every candidate added, for a few rounds each;
3. give the most promising eighth more rounds;
4. fit the best 32 to the end, and draw one of them, or none, by posterior probability.

The probabilities of all candidates are added up, not just the draws, so edges that are never visited are still ranked.
Some regulators help only together, so in its first sweeps a chain that fits worse than the noise allows is restless: it
takes on regulators that do not yet pay for themselves.
A *candidate* is a regulator's column in the table of profiles, plus the table's width if it inhibits.
"""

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
    mix,
    pick,
    slot,
    sqrt,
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
    COUNT,
    CURRENT,
    DECAY,
    ERROR_MODEL,
    EXPERIMENT,
    FLOOR,
    GAIN,
    LINEAR,
    MISFIT,
    MOST,
    POINT,
    PREDICTED,
    REST,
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
    cap,
    fall_back,
    first_leads,
    first_of_all,
    follow_best,
    gumbel,
    held_count,
    hold,
    keep,
    log_prior,
    next_of_each,
    offer,
    scatter,
    shuffle,
    start_with,
    start_without,
    take_out_first,
)

REST_ROUNDS, PROMISING_ROUNDS, FINAL_ROUNDS = 16, 12, 20
EAGERNESS, HEAT = 10.0, 1.5  # a restless chain's bias toward adding, in log odds, and its temperature
USUAL_DECAY, USUAL_CEILING, USUAL_BASAL = -0.3, 0.5, -1.0  # the centres of the priors, as logarithms


def _turns(width: int, vacancies: int) -> int:
    """How many fits of 32 models a step makes."""
    blocks = 2 * width // LANES
    return i32(1 + (blocks + blocks // 8 + 1) * i32(vacancies > 0))


def _step(
    fixed: int,
    incumbent: int,
    vacancies: int,
    bearable: float,
    errors: Value,
    rounds: int,
    key: Value,
    chain: tuple,
    inputs: tuple,
    grid: tuple,
    gene: tuple,
    space: tuple,
    tally: Array,
) -> float:
    """Draw what fills the place after the `fixed` regulators. Returns the log of the total weight of the choices.

    `errors` is the error model that each lane tries on the rest, and `vacancies` the places that this one stands for.
    While the rest's error is more than `bearable`, the draw is bolder than the probabilities that are added up.
    """
    held, states, scores, queue = chain
    table, centres, odds, error_models, hill = inputs
    state, rest = states[CURRENT], states[REST]
    width = i32(table.shape[1])
    blocks, last = 2 * width // LANES, _turns(width, vacancies) - 1
    hold(held, fixed, table, centres, space)
    whole, model, filled = f32(0), errors, i32(0)
    eagerness, heat = f32(0), f32(1)
    for turn in range(last + 1):  # one call of fit serves all four parts, so that it is compiled once
        block, limit, candidate = i32(NOBODY), i32(REST_ROUNDS), lane()
        if turn > blocks:
            if turn == blocks + 1 or turn == last:
                shuffle(scores, queue, key, incumbent, heat)
            if turn == last:
                block, limit, candidate = i32(SCATTERED), i32(FINAL_ROUNDS), first_of_all(queue)
            else:
                block, limit, candidate = i32(SCATTERED), i32(PROMISING_ROUNDS), next_of_each(queue)
        elif turn > 0:
            block = i32((turn - 1) * LANES)
            limit = i32(where(block % width == 0, REST_ROUNDS - 1, rounds))  # each sign's first block finds a lead
            candidate = i32(lane() + block)
        offer(candidate, block, fixed, table, centres, space)
        if turn == 0:
            start_without(state, fixed, key, space)
        else:
            start_with(states, candidate == incumbent, fixed, space)
        if turn < 2:
            low, drift = gather(error_models[0], model), gather(error_models[1], model)
            set_errors(grid, gene, space, low, drift, exp(state[DECAY]))

        evidence = fit(fixed, limit, turn > 0 and turn < last, hill, grid, gene, space)

        if turn == 0:
            chosen = best_lane(evidence)
            keep(rest, chosen, evidence, space)
            model = i32(lane() * 0 + pick(model, chosen))
            state[ERROR_MODEL] = f32(pick(model, 0))
            whole = rest[SCORE]
            if sqrt(rest[MISFIT] / space[0][COUNT]) * (f32(1) + error_models[0, pick(model, 0)]) > bearable:
                eagerness, heat = f32(EAGERNESS), f32(HEAT)
            first_leads(states, i32(where(incumbent < 0, -1, i32(incumbent >= width))), fixed, hill, key, space[1])
        else:
            score = evidence + log_prior(candidate, odds, held, fixed) + log(f32(vacancies))
            if turn < last and (turn > blocks or uniform(key, 6) < f32(0.6)):
                follow_best(states, score, space)
            if turn <= blocks:
                store(scores, block, score)
            else:
                if turn == last:
                    cap(scores, largest(score))  # a hopeful score may not outrank every finished one
                scatter(scores, candidate, score)
            if turn == last:
                whole = add_up(scores, rest[SCORE], tally)
                drawn = score + gumbel(key, candidate) * heat
                if largest(drawn) + eagerness > rest[SCORE] + gumbel(key, i32(-1)):
                    chosen = best_lane(drawn)
                    keep(state, chosen, evidence, space)
                    held[fixed] = pick(candidate, chosen)
                    filled = i32(1)
    if filled == 0:
        fall_back(state, rest, held, fixed)
    sync()
    return whole


def _replay(chain: tuple, inputs: tuple, grid: tuple, gene: tuple, space: tuple, curve: Array) -> None:
    """Integrate the chain's model from each experiment's first value, with no help from later ones."""
    held, state, bounds = chain[0], chain[1][CURRENT], grid[0]
    work, _, points, _columns, stimuli = space
    count = held_count(held)
    hold(held, count, inputs[0], inputs[1], space)
    offer(lane(), i32(NOBODY), count, inputs[0], inputs[1], space)
    store(work, FLOOR, f32(1))
    for i in range(SIZE):
        store(work, LINEAR + i * LANES, where(i < WEIGHTS + count, exp(state[i]), f32(0)))
    for experiment in range(i32(bounds.shape[0]) - 1):
        store(stimuli, experiment * EXPERIMENT + STRENGTH, state[STRENGTHS + experiment])
        for p in range(bounds[experiment], bounds[experiment + 1]):
            store(points, p * POINT + GAIN, f32(0))
            store(points, p * POINT + PREDICTED, gene[0][p])
        trace(experiment, count, inputs[4], grid, gene, space)
    for p in range(i32(curve.shape[0])):
        curve[p] = pick(load(points, p * POINT + PREDICTED), 0)


def walk(
    item: int,
    chains: Array,
    keys: Array,
    sweeps: int,
    restless: int,
    noise: float,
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
    residuals: Array,
    odds: Array,
    work: Array,
    levels: Array,
    points: Array,
    columns: Array,
    stimuli: Array,
    lists: Array,
    states: Array,
    holdings: Array,
    tallies: Array,
    posterior: Array,
    members: Array,
    fits: Array,
    passes: Array,
    curves: Array,
) -> None:
    """Run one chain on from the model in `holdings` and `states`. With `most` = 0 it only refits that model.

    A row of `chains` is the chain's target, settings and table. The sweeps are shared out over the records of
    `tallies` (probabilities, summed), `posterior`, `members` and `fits` (the model reached). `passes` counts the fits
    of 32 models, and `curves` gets the last model's.
    """
    target, variant = chains[item, 0], chains[item, 1]
    held, state, width = holdings[item], states[item][CURRENT], i32(tables.shape[2])
    chain = (held, states[item], lists[slot()][0], lists[slot()][1])
    inputs = (tables[chains[item, 2]], centres, odds[target], error_models, hills[variant])
    grid = (bounds, gaps, shining[variant])
    gene = (genes[target][0], genes[target][1], genes[target][2])
    space = (work[slot()], levels[slot()], points[slot()], columns[slot()], stimuli[slot()])
    store(space[0], CENTRE + DECAY * LANES, f32(USUAL_DECAY))
    store(space[0], CENTRE + CEILING * LANES, f32(USUAL_CEILING))
    store(space[0], CENTRE + BASAL * LANES, f32(USUAL_BASAL))
    store(space[0], COUNT, residuals[target])
    fitted = i32(0)
    for sweep in range(sweeps):
        record = sweep * i32(posterior.shape[1]) // sweeps
        occupied = i32(held_count(held) * i32(most > 0))
        lowest = f32(-HOPELESS)  # a sweep is only as good as its worst step
        for step in range(occupied + 1):
            key = mix(u32(keys[item] + mix(u32(sweep * (MOST + 1) + step))))
            fixed, incumbent, vacancies = held_count(held), i32(-1), i32(most - occupied)
            errors = i32(lane() * 0 + i32(state[ERROR_MODEL]))
            if step < occupied:
                take_out_first(held, state, fixed)
                incumbent = held[fixed - 1]
                fixed, vacancies = i32(fixed - 1), i32(1)
            else:  # with the whole model in hand, most lanes try another
                other = i32(uniform(mix(key), lane()) * f32(error_models.shape[1]))
                errors = where((lane() & 7) == 0, errors, other)
            tally = tallies[item][record]
            bearable = where(sweep < restless, noise, f32(-HOPELESS))
            whole = _step(
                fixed, incumbent, vacancies, bearable, errors, rounds, key, chain, inputs, grid, gene, space, tally
            )
            for m in range(fixed):
                whole += odds[target, held[m] % width] + log(maximum(f32(most - m), f32(1)))
            lowest = minimum(lowest, whole)
            fitted += _turns(width, vacancies)
        posterior[item, record] = lowest
        for m in range(MOST):
            members[item, record, m] = held[m]
        for i in range(i32(state.shape[0])):
            fits[item, record, i] = state[i]
    passes[item] = fitted
    _replay(chain, inputs, grid, gene, space, curves[item])
