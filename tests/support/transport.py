"""Transport problems, and the check of their plans against POT."""

import os

import numpy as np

import dgrn
from dgrn.runtime.clusters import open_pool
from dgrn.runtime.options import RunOptions
from dgrn.transport import sinkhorn
from dgrn.transport.plan import marginals, plan_of
from dgrn.transport.problem import Problem
from dgrn.transport.tiles import Tiles
from dgrn.transport.top import top_entries
from tests.support import oracles


def make_problem(regulators, genes, samples, **settings):
    rng = np.random.default_rng([regulators, genes, samples])
    before = abs(rng.normal(rng.uniform(1, 9, (genes, 1)), 1, (genes, samples)))
    after = abs(before + rng.normal(0, 1, before.shape))
    if samples != 42:
        before, after = before.round(1), after.round(1)
    chosen = np.sort(rng.choice(genes, regulators, replace=False))
    return Problem(before[chosen], after, chosen, **settings)


def spread_over(pool, tiles):
    return lambda name, function, *arguments: pool.spread(name, function, tiles, tiles.count, *arguments)


def whole(plan):
    return plan.block(np.arange(len(plan.log_u)), np.arange(len(plan.log_v)))


def check_against_pot(tiles, spread):
    problem, state = tiles.problem, sinkhorn.solve(tiles, spread)
    expected = oracles.pot_plan(problem.before, problem.after)
    mass, r = whole(plan_of(tiles, state, spread))
    np.testing.assert_allclose(mass, expected, rtol=3e-5)
    np.testing.assert_allclose(r, oracles.spearman(problem.before, problem.after), atol=1e-6)
    for axis, sums in zip((1, 0), marginals(problem, state), strict=True):
        np.testing.assert_allclose(sums, expected.sum(axis), rtol=3e-5)

    expected[np.arange(len(expected)), problem.regulators] = 0
    for top in (1, 50, None):
        rows, columns, _ = top_entries(tiles, state, spread, top)
        best = np.sort(expected[expected > 0])[::-1][:top]
        assert len(set(zip(rows, columns, strict=True))) == len(best)
        np.testing.assert_allclose(np.sort(expected[rows, columns])[::-1], best, rtol=3e-5)


def builder(tiles, share):
    return os.getpid(), tiles.built, len(share)


def check_placement(client, device):
    tiles = Tiles(make_problem(300, 300, 20), device, rows=32)
    with open_pool(RunOptions(client=client, device=device), None) as (pool, _):
        spread = spread_over(pool, tiles)
        check_against_pot(tiles, spread)
        processes, built, shares = zip(*spread("count", builder), strict=True)
    assert len({os.getpid(), *processes}) == 3
    assert built == shares == (5, 5)
    assert tiles.built == 0


def by_paper(*tables, **options):
    return dgrn.double_ot(*tables, cost="paper", **options)
