"""The search kernel. A work item is one chain for one target, and its lanes are candidate models.

A sweep takes each regulator out of the model in turn, and then takes none out. Each such Gibbs step has four parts:

1. refit the rest of the model, from 32 starting points;
2. fit it with every candidate added, for a few rounds each;
3. give the most promising eighth more rounds;
4. fit the best 32 to the end, and draw one of them, or none, by posterior probability.

The probabilities of all candidates are added up, not just the draws, so edges that are never visited are still ranked.
Some regulators help only together, so in its first sweeps a chain that fits worse than the noise allows is restless: it
takes on regulators that do not yet pay for themselves.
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
    sqrt,
    store,
    sync,
    u32,
    uniform,
    where,
)
from dgrn.kinetics.guided.draws import add_up, cap, first_of_all, gumbel, log_prior, next_of_each, scatter, shuffle
from dgrn.kinetics.guided.filtering import set_errors, trace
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
from dgrn.kinetics.guided.moves import (
    NOBODY,
    SCATTERED,
    best_lane,
    fall_back,
    held_count,
    hold,
    keep,
    offer,
    take_out_first,
)
from dgrn.kinetics.guided.records import (
    Bench,
    Chain,
    Chains,
    Gene,
    Grid,
    Inputs,
    Schedule,
    Shared,
    Space,
    Step,
    Targets,
    Walked,
)
from dgrn.kinetics.guided.starts import DRAW_FOLLOW, first_leads, follow_best, start_with, start_without

REST_ROUNDS, PROMISING_ROUNDS, FINAL_ROUNDS = 16, 12, 20  # most fits have settled by then
FOLLOW = 0.6  # the share of steps in which early fits start from the best so far, which may be a dead end
FAITHFUL = 8  # one lane in so many keeps the chain's error model while the others try new ones
EAGERNESS, HEAT = 10.0, 1.5  # a restless chain's bias toward adding, in log odds, and its temperature
USUAL_DECAY, USUAL_CEILING, USUAL_BASAL = -0.3, 0.5, -1.0  # the centres of the priors, as logarithms


def _turns(width: int, vacancies: int) -> int:
    """How many fits of 32 models a step makes."""
    blocks = 2 * width // LANES
    return i32(1 + (blocks + blocks // 8 + 1) * i32(vacancies > 0))


def _step(step: Step, chain: Chain, inputs: Inputs, bench: Bench, tally: Array) -> float:
    """Draw what fills the step's place. Returns the log of the total weight of the choices."""
    fixed, incumbent, vacancies, key = step.fixed, step.incumbent, step.vacancies, step.key
    held, states, space, error_models = chain.held, chain.states, bench.space, inputs.error_models
    state, rest, scores, queue = states[CURRENT], states[REST], space.scores, space.queue
    width = i32(inputs.table.shape[1])
    blocks, last = 2 * width // LANES, _turns(width, vacancies) - 1
    hold(held, fixed, inputs, space)
    whole, model, filled = f32(0), step.errors, i32(0)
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
            limit = i32(where(block % width == 0, REST_ROUNDS - 1, step.rounds))  # each sign's first finds a lead
            candidate = i32(lane() + block)
        offer(candidate, block, fixed, inputs, space)
        if turn == 0:
            start_without(state, fixed, key, space)
        else:
            start_with(states, candidate == incumbent, fixed, space)
        if turn < 2:
            low, drift = gather(error_models[0], model), gather(error_models[1], model)
            set_errors(low, drift, exp(state[DECAY]), bench)

        evidence = fit(fixed, limit, turn > 0 and turn < last, bench)

        if turn == 0:
            chosen = best_lane(evidence)
            keep(rest, chosen, evidence, space)
            model = i32(lane() * 0 + pick(model, chosen))
            state[ERROR_MODEL] = f32(pick(model, 0))
            whole = rest[SCORE]
            if sqrt(rest[MISFIT] / space.work[COUNT]) * (f32(1) + error_models[0, pick(model, 0)]) > step.bearable:
                eagerness, heat = f32(EAGERNESS), f32(HEAT)
            vacated = i32(where(incumbent < 0, -1, i32(incumbent >= width)))
            first_leads(states, vacated, fixed, bench.hill, key, space.levels)
        else:
            score = evidence + log_prior(candidate, inputs.odds, held, fixed) + log(f32(vacancies))
            if turn < last and (turn > blocks or uniform(key, DRAW_FOLLOW) < f32(FOLLOW)):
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


def _replay(chain: Chain, inputs: Inputs, bench: Bench, curve: Array) -> None:
    """Integrate the chain's model from each experiment's first value, with no help from later ones."""
    held, state, bounds = chain.held, chain.states[CURRENT], bench.grid.bounds
    space, work, points = bench.space, bench.space.work, bench.space.points
    count = held_count(held)
    hold(held, count, inputs, space)
    offer(lane(), i32(NOBODY), count, inputs, space)
    store(work, FLOOR, f32(1))
    for i in range(SIZE):
        store(work, LINEAR + i * LANES, where(i < WEIGHTS + count, exp(state[i]), f32(0)))
    for experiment in range(i32(bounds.shape[0]) - 1):
        store(space.stimuli, experiment * EXPERIMENT + STRENGTH, state[STRENGTHS + experiment])
        for p in range(bounds[experiment], bounds[experiment + 1]):
            store(points, p * POINT + GAIN, f32(0))
            store(points, p * POINT + PREDICTED, bench.gene.seen[p])
        trace(experiment, count, bench)
    for p in range(i32(curve.shape[0])):
        curve[p] = pick(load(points, p * POINT + PREDICTED), 0)


def _slot_of(scratch: Space) -> Space:
    """This work item's part of the scratch."""
    row = slot()
    return Space(
        scratch.work[row],
        scratch.levels[row],
        scratch.points[row],
        scratch.columns[row],
        scratch.stimuli[row],
        scratch.scores[row],
        scratch.queue[row],
    )


def set_up(item: int, shared: Shared, targets: Targets, chains: Chains, scratch: Space) -> tuple:
    """A chain's `Inputs` and `Bench`, with what never changes written into its scratch."""
    target, variant = chains.target[item], chains.variant[item]
    inputs = Inputs(shared.tables[chains.table[item]], shared.centres, targets.odds[target], shared.error_models)
    gene = Gene(targets.seen[target], targets.counts[target], targets.level[target])
    grid = Grid(shared.bounds, shared.gaps, shared.shining[variant])
    bench = Bench(shared.hills[variant], grid, gene, _slot_of(scratch))
    store(bench.space.work, CENTRE + DECAY * LANES, f32(USUAL_DECAY))
    store(bench.space.work, CENTRE + CEILING * LANES, f32(USUAL_CEILING))
    store(bench.space.work, CENTRE + BASAL * LANES, f32(USUAL_BASAL))
    store(bench.space.work, COUNT, targets.residuals[target])
    return inputs, bench


def walk(
    item: int, schedule: Schedule, shared: Shared, targets: Targets, chains: Chains, scratch: Space, out: Walked
) -> None:
    """Run one chain."""
    most = schedule.most
    held, state, width = chains.held[item], chains.states[item][CURRENT], i32(shared.tables.shape[2])
    chain = Chain(held, chains.states[item])
    inputs, bench = set_up(item, shared, targets, chains, scratch)
    fitted = i32(0)
    for sweep in range(schedule.sweeps):
        record = sweep * i32(out.posterior.shape[1]) // schedule.sweeps
        occupied = i32(held_count(held) * i32(most > 0))
        bearable = where(sweep < schedule.restless, schedule.bearable, f32(-HOPELESS))
        lowest = f32(-HOPELESS)  # a sweep is only as good as its worst step
        for place in range(occupied + 1):
            key = mix(u32(chains.keys[item] + mix(u32(sweep * (MOST + 1) + place))))
            fixed, incumbent, vacancies = held_count(held), i32(-1), i32(most - occupied)
            errors = i32(lane() * 0 + i32(state[ERROR_MODEL]))
            if place < occupied:
                take_out_first(held, state, fixed)
                incumbent = held[fixed - 1]
                fixed, vacancies = i32(fixed - 1), i32(1)
            else:  # with the whole model in hand, most lanes try another
                other = i32(uniform(mix(key), lane()) * f32(shared.error_models.shape[1]))
                errors = where((lane() & (FAITHFUL - 1)) == 0, errors, other)
            step = Step(fixed, incumbent, vacancies, bearable, errors, schedule.rounds, key)
            whole = _step(step, chain, inputs, bench, out.tallies[item][record])
            for m in range(fixed):
                whole += inputs.odds[held[m] % width] + log(maximum(f32(most - m), f32(1)))
            lowest = minimum(lowest, whole)
            fitted += _turns(width, vacancies)
        out.posterior[item, record] = lowest
        for m in range(MOST):
            out.members[item, record, m] = held[m]
        for i in range(i32(state.shape[0])):
            out.fits[item, record, i] = state[i]
    out.passes[item] = fitted
    _replay(chain, inputs, bench, out.curves[item])
