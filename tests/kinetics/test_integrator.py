"""The paper search's integrator against SciPy."""

import numpy as np
import pandas as pd
import pytest

import dgrn
from dgrn.device import get_device
from dgrn.kinetics.paper.course import lay_out
from dgrn.kinetics.paper.ensemble import Models, simulate
from dgrn.kinetics.series import Experiment
from tests.support import oracles
from tests.support.cuda import DEVICES, needs_gpu
from tests.support.kinetics import experiment_of

DECAYS = [0.01, 0.3, 1, 5, 30, 100]


def random_models(genes, count, seed, terms=4):
    """Models whose steady state is near the target's mean, over the whole range of decay rates."""
    rng = np.random.default_rng(seed)
    members = np.array([rng.choice(genes, terms, replace=False) + 1 for _ in range(count)])
    members *= rng.choice([-1, 1], members.shape)
    members[::3, 2:] = 0
    parameters = rng.uniform(-1.5, 1.5, (count, 3 + terms))
    parameters[:, 1] = np.log(np.resize(DECAYS, count))
    parameters[:, 0] = np.maximum(parameters[:, 1], 0) + 0.5
    return Models(members[None].astype(np.int32), parameters[None].astype(np.float32))


def solve(experiment, target, models, hill=4, delay=1, device="cpu", **layout):
    genes = np.arange(len(experiment.values))
    course = lay_out(experiment, genes, genes, delay, 1, **layout)
    return [array[0] for array in simulate(get_device(device), course, np.array([target]), models, hill)]


def scipy_solve(experiment, target, models, hill=4, delay=1):
    each = zip(models.members[0], models.parameters[0], strict=True)
    return np.array([oracles.trajectory(*experiment[:2], target, *model, hill, delay) for model in each])


@pytest.fixture(scope="module")
def simulated():
    return dgrn.simulate_kinetics(30, seed=3)[0][0]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("hill", "delay"), [(4, 1), (2, 0), (2.5, 0.4), (1, 2.7)])
def test_trajectories_and_errors_match_scipy_on_uneven_times(simulated, device, hill, delay):
    experiment, models = experiment_of(simulated.iloc[:, [0, 1, 2, 3, 5, 6, 9, 11]]), random_models(30, 6, 0)
    errors, paths = solve(experiment, 4, models, hill, delay, device)
    expected = scipy_solve(experiment, 4, models, hill, delay)
    assert abs(paths - expected).max() < 1e-3
    goal = experiment.values[4] / experiment.values[4].mean()
    np.testing.assert_allclose(errors, ((expected - goal) ** 2).mean(axis=1), rtol=2e-3)


@pytest.mark.parametrize(("name", "target"), [("genes10", 3), ("genes1000-experiment1", 644)])
def test_it_matches_scipy_on_the_papers_data(shared_data, name, target):
    experiment = experiment_of(pd.read_csv(shared_data / "kinetic-paper" / f"{name}.tsv", sep="\t", index_col=0))
    models = random_models(len(experiment.values), 18, 1)
    assert abs(solve(experiment, target, models)[1] - scipy_solve(experiment, target, models)).max() < 1e-3


def test_it_converges_with_order_four():
    times = np.arange(12.0)
    experiment = Experiment(times, np.stack([1.2 + np.sin(times), 1.1 + np.cos(times), times + 1]), np.ones((3, 12)))
    models = Models(np.array([[[1, -2]]], np.int32), np.array([[[1, 0, -2, 0.5, 0.3]]], np.float32))
    expected = scipy_solve(experiment, 2, models)
    misses = [abs(solve(experiment, 2, models, panels=panels)[1] - expected).max() for panels in (2, 4, 8)]
    assert np.log2(misses[1] / misses[2]) == pytest.approx(4, abs=0.5)
    assert np.log2(misses[0] / misses[1]) > 3.5


def test_missing_points_are_skipped_and_a_late_start_is_honoured(simulated):
    values, models = simulated.to_numpy().copy(), random_models(20, 6, 2)
    values[25, [0, 5]] = np.nan
    experiment = Experiment(np.arange(12.0), values, ~np.isnan(values) * 1)
    errors, paths = solve(experiment, 25, models)
    goal = values[25] / np.nanmean(values[25])
    np.testing.assert_allclose(paths[:, 1], goal[1], rtol=1e-6)
    np.testing.assert_allclose(errors, np.nanmean((paths - goal) ** 2, axis=1), rtol=1e-5)


@pytest.mark.parametrize("device", [pytest.param("gpu", marks=needs_gpu)])
def test_the_gpu_gives_the_cpus_errors(simulated, device):
    experiment, models = experiment_of(simulated), random_models(30, 5000, 4, terms=9)
    np.testing.assert_allclose(solve(experiment, 4, models, device=device)[0], solve(experiment, 4, models)[0], 1e-4)
