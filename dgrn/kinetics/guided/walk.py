"""The search kernel. A work item is one chain for one target, and its lanes are candidate models.

A sweep takes each regulator out of the model in turn, and then takes none out. Each such Gibbs step has four parts:

1. refit the rest of the model, from 32 starting points;
2. screen every candidate as an addition to it, and fit the 32 most promising;
3. screen every candidate in the place of the best so far of its sign, and fit the next 32;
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
from dgrn.kinetics.guided.draws import add_up, favourites, gumbel, note_fits, open_step, settle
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
    LEADS,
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
    best_lane,
    fall_back,
    held_count,
    hold,
    keep,
    offer,
    take_out_first,
)
from dgrn.kinetics.guided.records import (
    Beliefs,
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
from dgrn.kinetics.guided.screen import screen
from dgrn.kinetics.guided.starts import added_weight, first_leads, follow_best, start_with, start_without

REST_ROUNDS, PROMISING_ROUNDS, FINAL_ROUNDS = 14, 20, 32  # at most; fits that matter have settled by then
FAITHFUL = 8  # one lane in so many keeps the chain's error model while the others try new ones
EAGERNESS, HEAT = 10.0, 1.5  # a restless chain's bias toward adding, in log odds, and its temperature


def _turns(step: Step) -> int:
    """How many fits of 32 models a step makes."""
    return i32(1 + (step.screens + 1) * i32(step.vacancies > 0))


def _estimate(turn: int, step: Step, states: Array, inputs: Inputs, bench: Bench) -> None:
    """Screen the candidates as additions to the rest or, in later turns, in the place of the best of their sign."""
    for inhibits in range(2):
        base = states[i32(where(turn == 1, REST, LEADS + inhibits))]
        if turn == 1:
            weight = added_weight(base, step.fixed, inhibits, step.key, bench)
            sync()
            base[WEIGHTS + step.fixed] = weight
            sync()
        if base[SCORE] > f32(HOPELESS):
            screen(base, step.fixed, inhibits, inputs, bench)


def _step(step: Step, chain: Chain, inputs: Inputs, bench: Bench, tally: Array) -> float:
    """Draw what fills the step's place. Returns the log of the total weight of the choices."""
    fixed, incumbent, key, last = step.fixed, step.incumbent, step.key, _turns(step) - 1
    held, states, space, error_models = chain.held, chain.states, bench.space, inputs.error_models
    state, rest = states[CURRENT], states[REST]
    hold(held, fixed, inputs, space)
    whole, model, filled = f32(0), step.errors, i32(0)
    eagerness, heat = f32(0), f32(1)
    for turn in range(last + 1):  # one call of fit serves all parts, so that it is compiled once
        if turn < 2:
            set_errors(gather(error_models[0], model), gather(error_models[1], model), exp(state[DECAY]), bench)
        limit, candidate = i32(REST_ROUNDS), i32(lane() * 0 + NOBODY)
        if turn > 0:
            if turn < last:
                _estimate(turn, step, states, inputs, bench)
            limit, candidate = i32(where(turn < last, PROMISING_ROUNDS, FINAL_ROUNDS)), favourites(turn == last, space)
        offer(maximum(candidate, 0), turn > 0, fixed, inputs, space)
        if turn == 0:
            start_without(state, fixed, key, space)
        else:
            start_with(states, candidate == incumbent, fixed, space)

        evidence = fit(fixed, limit, turn > 0 and turn < last, bench)

        if turn == 0:
            chosen = best_lane(evidence)
            keep(rest, chosen, candidate, evidence, space)
            model = i32(lane() * 0 + pick(model, chosen))
            state[ERROR_MODEL] = f32(pick(model, 0))
            whole = rest[SCORE]
            if sqrt(rest[MISFIT] / space.work[COUNT]) * (f32(1) + error_models[0, pick(model, 0)]) > step.bearable:
                eagerness, heat = f32(EAGERNESS), f32(HEAT)
            if last > 0:
                vacated = i32(where(incumbent < 0, -1, i32(incumbent >= inputs.table.shape[1])))
                first_leads(states, vacated, fixed, key, bench)
                open_step(step, heat, inputs.odds, held, space)
        else:
            prior = gather(space.priors, candidate)
            evidence = where(prior > f32(HOPELESS / 2), evidence, f32(HOPELESS))
            note_fits(candidate, evidence, space)
            if turn < last:
                follow_best(states, candidate, evidence, space)
            else:
                settle(evidence, space)
                whole += add_up(rest[SCORE], space, tally)
                drawn = evidence + prior + gumbel(key, candidate) * heat
                if largest(drawn) + eagerness > rest[SCORE] + gumbel(key, i32(NOBODY)):
                    chosen = best_lane(drawn)
                    keep(state, chosen, candidate, evidence, space)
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
    offer(lane(), False, count, inputs, space)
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
        scratch.tangent[row],
        scratch.curve[row],
        scratch.estimates[row],
        scratch.fitted[row],
        scratch.priors[row],
        scratch.luck[row],
    )


def set_up(item: int, beliefs: Beliefs, shared: Shared, targets: Targets, chains: Chains, scratch: Space) -> tuple:
    """A chain's `Inputs` and `Bench`, with what never changes written into its scratch."""
    target, variant = chains.target[item], chains.variant[item]
    odds = targets.odds[chains.odds[item]]
    inputs = Inputs(shared.tables[chains.table[item]], shared.centres, odds, shared.error_models)
    gene = Gene(
        targets.seen[target],
        targets.counts[target],
        targets.level[target],
        targets.errors[target],
        targets.least_floor[target],
    )
    grid = Grid(shared.bounds, shared.gaps, shared.shining[variant])
    bench = Bench(shared.hills[variant], beliefs, grid, gene, _slot_of(scratch))
    store(bench.space.work, CENTRE + DECAY * LANES, beliefs.decay)
    store(bench.space.work, CENTRE + CEILING * LANES, beliefs.ceiling)
    store(bench.space.work, CENTRE + BASAL * LANES, beliefs.basal)
    store(bench.space.work, COUNT, targets.residuals[target])
    return inputs, bench


def walk(
    item: int,
    schedule: Schedule,
    beliefs: Beliefs,
    shared: Shared,
    targets: Targets,
    chains: Chains,
    scratch: Space,
    out: Walked,
) -> None:
    """Run one chain."""
    most = schedule.most
    held, state = chains.held[item], chains.states[item][CURRENT]
    chain = Chain(held, chains.states[item])
    inputs, bench = set_up(item, beliefs, shared, targets, chains, scratch)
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
            step = Step(fixed, incumbent, vacancies, bearable, errors, schedule.screens, key)
            whole = _step(step, chain, inputs, bench, out.tallies[item][record])
            for m in range(fixed):
                whole += inputs.odds[held[m]] + log(maximum(f32(most - m), f32(1)))
            lowest = minimum(lowest, whole)
            fitted += _turns(step) + i32(inputs.odds.shape[0]) // LANES * i32(vacancies > 0)
        out.posterior[item, record] = lowest
        for m in range(MOST):
            out.members[item, record, m] = held[m]
        for i in range(i32(state.shape[0])):
            out.fits[item, record, i] = state[i]
    out.passes[item] = fitted
    _replay(chain, inputs, bench, out.curves[item])
