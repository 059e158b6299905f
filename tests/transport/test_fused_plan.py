"""The fused cost and its plan, against their definitions in double precision and against POT."""

from dataclasses import replace

import numpy as np
import ot
import pytest
from scipy import sparse

from dgrn.device import get_device
from dgrn.transport.fused import cells, fused_plan
from dgrn.transport.fused.arrays import plan_arrays, plan_from_arrays
from dgrn.transport.fused.design import Design, residuals
from dgrn.transport.fused.guide import support
from dgrn.transport.fused.plan import FusedPlan, marginals, solve, solve_here
from dgrn.transport.fused.problem import FusedProblem
from dgrn.transport.fused.profiles import make_profiles, whole_numbers
from dgrn.transport.sinkhorn import in_process
from dgrn.transport.sparse import add_product
from dgrn.transport.tiles import Tiles
from dgrn.transport.top import top_entries
from tests.support.cuda import DEVICES
from tests.support.rewiring import simulate_rewiring


def design(*sizes, covariates=None):
    return Design(sizes[0], np.zeros((sum(sizes), 0)) if covariates is None else covariates, np.arange(sum(sizes)))


def strength(r):
    return np.max([r, -0.7 * r, -r - 0.12], axis=0)


def whole(plan):
    return plan.log_block(*map(np.arange, plan.problem.shape))


@pytest.fixture(scope="module")
def study():
    before, after, truth = simulate_rewiring(333, (30, 45))
    rows, columns = (before.index.get_indexer(truth[end]) for end in ("regulator", "target"))
    return np.hstack([before, after]), sparse.csr_array(
        (truth["sign"].to_numpy(np.float32), (rows, columns)), (70, 333)
    )


@pytest.fixture(scope="module")
def problem(study):
    return FusedProblem(make_profiles(residuals(study[0], design(30, 45)))[0], np.arange(70))


def test_profiles_are_the_damped_correlations():
    rng = np.random.default_rng(0)
    values = rng.uniform(-1, 1, (200, 60)) + rng.uniform(-1, 1, (200, 1)) * rng.choice([-1, 1], 60)  # no outliers
    unit = values - values.mean(axis=1, keepdims=True)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    left, sizes, _ = np.linalg.svd(unit, full_matrices=False)
    expected = np.corrcoef(np.hstack([(damped := left * sizes / np.sqrt(sizes**2 + sizes[19] ** 2)), -damped]))
    np.testing.assert_allclose(whole(fused_plan(values, np.arange(200)))[1], expected, atol=2e-3)


def test_a_strength_is_the_best_of_both_conditions_and_of_each(problem):
    profiles, sources = problem.profiles, slice(70)
    parts = [profiles.values[:, side] / profiles.kept[:, [k]] for k, side in enumerate(profiles.sides)]
    lengths = [np.linalg.norm(part, axis=1) for part in (np.hstack([*parts, profiles.values[:, -1:]]), *parts)]
    shares, found = [1, 0.85 * np.sqrt(29 / 73), 0.85 * np.sqrt(44 / 73)], []
    for side, length, share in zip([slice(None), *profiles.sides], lengths, shares, strict=True):
        unit = profiles.values[:, side] / length[:, None] * profiles.reliability[:, None]
        r = share * profiles.abundance[sources, None] * unit[sources] @ unit.T
        found.append(strength(r))
    expected = np.max(found, axis=0) * (1 - np.eye(70, 333))
    np.testing.assert_allclose(Tiles(problem).products(slice(0, 96))[:70, :333], expected, atol=1e-6)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("reg", "relax", "rows"), [(0.1, 0.3, 32), (0.02, 1.0, 96), (1.0, 0.01, 64)])
def test_the_plan_is_pots_semi_relaxed_one(problem, device, reg, relax, rows):
    problem = replace(problem, reg=reg, relax=relax)
    cost = 1 - Tiles(problem).products(slice(0, 96))[:70, :333].astype(float)
    expected = ot.unbalanced.sinkhorn_unbalanced(np.ones(70), np.ones(333), cost, reg, (0, relax), reg_type="kl")
    tiles = Tiles(problem, device, rows=rows)
    state = solve(tiles, in_process(tiles))
    np.testing.assert_allclose(np.exp(whole(FusedPlan(problem, state.log_v))[0]), expected, rtol=1e-4)
    for found, axis in zip(marginals(tiles, state, in_process(tiles)), (1, 0), strict=True):
        np.testing.assert_allclose(found, expected.sum(axis=axis), rtol=1e-4)
    best = top_entries(tiles, state, in_process(tiles), 500)
    np.testing.assert_allclose(np.exp(best.log_mass), expected[best.rows, best.columns], rtol=1e-4)
    assert expected[best.rows, best.columns].min() >= np.sort((expected * (1 - np.eye(70, 333))).ravel())[-501]


@pytest.mark.parametrize("device", DEVICES)
def test_a_sparse_product_is_scipys(device):
    device, rng = get_device(device), np.random.default_rng(0)
    left, right = sparse.random_array((37, 90), density=0.1, rng=rng, format="csr"), rng.random((90, 256), np.float32)
    out = device.xp.ones((37, 384), np.float32)
    add_product(device, left, device.put(right), out, 128)
    np.testing.assert_allclose(device.get(out), 1 + np.pad(left @ right, ((0, 0), (128, 0))), rtol=1e-5)


@pytest.mark.parametrize("device", DEVICES)
def test_support_is_the_votes_of_the_other_genes(study, device):
    likeness, votes, columns = (
        whole_numbers(study[0] - study[0].mean(axis=1, keepdims=True)),
        abs(study[1]),
        np.arange(5, 333, 2),
    )
    r = likeness.astype(float) @ likeness.T / 4000**2
    near = np.exp(10 * (strength(r) - 1)) * (1 - np.eye(333))
    found = get_device(device).get(support(get_device(device), likeness, votes, columns, 1.0 * columns))
    np.testing.assert_allclose(found[:, : len(columns)], (votes @ near)[:, columns] * columns, rtol=1e-4)


def test_a_guided_plan_is_the_same_from_tiles_blocks_entries_and_stored_arrays(study):
    plan = fused_plan(study[0], np.arange(70), groups=np.repeat([0, 1], [30, 45]), prior=study[1])
    assert plan.trust == 1
    log_mass, tiles = whole(plan)[0], Tiles(plan.problem, rows=32)
    best = top_entries(tiles, solve(tiles, in_process(tiles)), in_process(tiles), 3000)
    np.testing.assert_allclose(best.log_mass, log_mass[best.rows, best.columns], atol=1e-5)
    again = plan_from_arrays(plan_arrays(plan), 0.1, 0.3)
    np.testing.assert_array_equal(again.masses(best.rows, best.columns), np.exp(log_mass[best.rows, best.columns]))
    rows, columns = np.array([9, 2, 9]), np.array([300, 4, 4, 77])
    np.testing.assert_array_equal(again.log_block(rows, columns)[0], log_mass[rows][:, columns])


@pytest.mark.parametrize("form", [sparse.csc_array, np.asarray])
def test_cells_that_are_reduced_keep_their_correlations_with_the_regulators(form):
    rng, sizes, regulators = np.random.default_rng(0), (2500, 2100), np.arange(0, 60, 3)
    covariates, count = rng.integers(2, size=(sum(sizes), 2)).astype(float), sum(sizes)
    rates = 0.7 * rng.normal(size=(900, 4)) @ np.vstack([rng.normal(size=(2, count)), covariates.T]) - 1
    rates[60:120] += (own := rng.normal(size=(60, count))) * (np.arange(count) >= sizes[0])
    rates[:60] += own
    values, samples = np.log1p(rng.poisson(np.exp(rates))).astype(np.float32), design(*sizes, covariates=covariates)
    parts = np.split(np.arange(count), [300, sizes[0]])
    found = []
    for threads in (1, 3):
        read = cells.survey(lambda: ((at, form(values[:, at])) for at in parts), samples, 900, threads)
        reduced, fit = cells.reduce(read, regulators, "cpu")
        found.append(make_profiles(reduced))
    (profiles, damping), expected = found[0], make_profiles(residuals(values, samples))[0]
    assert profiles.values.shape[1] < count / 4
    np.testing.assert_array_equal(profiles.values, found[1][0].values)
    pairs = np.repeat(np.arange(20), 840), np.tile(np.arange(60, 900), 20)
    r, exact = (solve_here(FusedProblem(x, regulators)).correlations(*pairs) for x in (profiles, expected))
    np.testing.assert_allclose(r, exact, atol=0.03)
    assert np.abs(exact).max() > 0.25

    # The single cells can be had again, with the same damping.
    single = np.vstack([block for _, _, block in cells.damped_cells(read, fit, damping, np.arange(900))])
    again = np.corrcoef(single[sizes[0] :].T)[regulators[pairs[0]], pairs[1]]
    np.testing.assert_allclose(again, r[:, 2], atol=0.03)
