"""The gene-level transport against POT and SciPy, across shapes, tile sizes, devices and places."""

from contextlib import closing

import numpy as np
import pytest
from scipy import stats

from dgrn.device import get_device
from dgrn.errors import InputError, RunError
from dgrn.runtime.clusters import open_pool
from dgrn.runtime.options import RunOptions
from dgrn.runtime.pools import ThreadPool
from dgrn.transport import sinkhorn
from dgrn.transport.plan import solve_here
from dgrn.transport.problem import Problem, check_regularisation
from dgrn.transport.ranks import rank_genes
from dgrn.transport.tiles import Tiles
from dgrn.transport.top import top_entries
from tests.support import oracles
from tests.support.cuda import DEVICES
from tests.support.transport import check_against_pot, check_placement, make_problem, spread_over, whole

# regulators, genes, samples. With 42 untied samples no correlation is zero; with 400, products are inexact.
SHAPES = [(2, 2, 7), (5, 33, 8), (97, 97, 42), (40, 260, 25), (300, 300, 400)]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("rows", "room"), [(None, np.inf), (32, np.inf), (64, 0), (32, 100_000)])
def test_threads_match_pot(device, shape, rows, room):
    tiles = Tiles(make_problem(*shape), device, rows=rows, room=room)
    with closing(ThreadPool(3)) as pool:
        check_against_pot(tiles, spread_over(pool, tiles))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rows", [None, 32])
def test_a_cluster_matches_pot(two_workers, shape, rows):
    tiles = Tiles(make_problem(*shape), rows=rows)
    with open_pool(RunOptions(client=two_workers, device="cpu"), None) as (pool, _):
        check_against_pot(tiles, spread_over(pool, tiles))


@pytest.mark.parametrize("shape", SHAPES)
def test_the_gpus_launches_match_pot_when_a_cpu_runs_them(shape, monkeypatch):
    monkeypatch.setattr(get_device("cpu"), "name", "gpu")
    tiles = Tiles(make_problem(*shape))
    check_against_pot(tiles, sinkhorn.in_process(tiles))


def test_each_tile_is_built_once_on_one_worker(two_workers):
    check_placement(two_workers, "cpu")


@pytest.mark.parametrize("device", DEVICES)
def test_tiles_that_do_not_fit_are_rebuilt_to_the_same_bits(device):
    problem = make_problem(300, 300, 20)
    kept, rebuilt = (Tiles(problem, device, rows=32, room=room) for room in (np.inf, 3 * 32 * 320 * 4))
    first, second = (sinkhorn.solve(tiles, sinkhorn.in_process(tiles)) for tiles in (kept, rebuilt))
    np.testing.assert_array_equal(first.log_v, second.log_v)
    assert (kept.built, rebuilt.built) == (10, 3 + 7 * len(first.changes))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ranks_average_ties(device, dtype):
    values = np.random.default_rng(0).poisson(2, (70, 23)).astype(dtype)
    values[5] = 4
    values[6] = 1 + np.arange(23) * np.finfo(dtype).eps
    centred, scale = (get_device(device).get(array)[:70] for array in rank_genes(values, get_device(device)))
    np.testing.assert_array_equal(centred, 2 * stats.rankdata(values, axis=1) - 24)
    np.testing.assert_allclose(np.linalg.norm(centred, axis=1) * scale, np.arange(70) != 5, rtol=1e-6)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("reg", "relax"), [(1e-3, 0.05), (0.005, 0.5), (0.5, 0.01), (0.05, 5)])
def test_other_regularisation_is_solved_too(device, reg, relax):
    problem = make_problem(60, 60, 20, reg=reg, relax=relax)
    tiles, state, plan = solve_here(problem, device)
    expected = oracles.log_plan(problem.before, problem.after, reg, relax, 1500)
    visible = expected > -600
    np.testing.assert_allclose(np.log(whole(plan)[0][visible]), expected[visible], atol=5e-4)
    np.fill_diagonal(expected, -np.inf)
    rows, columns, _ = top_entries(tiles, state, sinkhorn.in_process(tiles), 2000)
    np.testing.assert_allclose(np.sort(expected[rows, columns]), np.sort(expected.ravel())[-2000:], atol=2e-3)


def test_tied_scores_give_the_same_edges_for_any_tiling():
    problem = make_problem(10, 10, 12)
    problem = Problem(np.tile(problem.before, (10, 1)), np.tile(problem.after, (10, 1)), np.arange(100))
    state, chosen = solve_here(problem)[1], []
    for rows, threads in [(128, 1), (32, 3)]:
        tiles = Tiles(problem, rows=rows)
        with closing(ThreadPool(threads)) as pool:
            chosen.append(sorted(zip(*top_entries(tiles, state, spread_over(pool, tiles), 37)[:2], strict=True)))
    assert chosen[0] == chosen[1]
    assert len(chosen[0]) == 37


def test_no_convergence_is_an_error():
    tiles = Tiles(make_problem(60, 60, 20))
    with pytest.raises(RunError, match="did not converge in 2 passes"):
        sinkhorn.solve(tiles, sinkhorn.in_process(tiles), max_passes=2)


@pytest.mark.parametrize(("reg", "relax"), [(1e-4, 0.05), (0.005, 0.005), (0.05, 0), (np.nan, 1), (0.05, np.inf)])
def test_regularisation_beyond_float32_is_refused(reg, relax):
    with pytest.raises(InputError, match="cannot be solved accurately"):
        check_regularisation(reg, relax)
