"""The guided search's numerics, against SciPy and against the simulator's known answers."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from dgrn.device import get_device
from dgrn.kinetics.guided import layout
from dgrn.kinetics.guided.ensemble import Explorer, Wave, explore
from dgrn.kinetics.guided.inputs import OFFSET
from dgrn.kinetics.guided.launch import Batch, Effort, Models, chain_keys, curves, no_models
from dgrn.kinetics.guided.priors import Prior
from dgrn.kinetics.guided.problem import Settings, prepare
from dgrn.kinetics.guided.profiles import alike, decay_rates, fill, interpolate
from dgrn.kinetics.series import Experiment
from dgrn.simulate.kinetics import simulate_kinetics
from tests.support.cuda import DEVICES, needs_gpu

PAPER = Settings(hill=4.0, delay=1.0, stimulus_end=np.inf)
UNEVEN = np.array([0, 1, 2, 2.5, 3, 4, 5, 6, 7.5, 9, 10, 11])


def problem_of(*tables, times=None):
    values = [np.asarray(table, float) for table in tables]
    times = np.arange(values[0].shape[1], dtype=float) if times is None else times
    return prepare([Experiment(times, each, 1 * ~np.isnan(each)) for each in values], np.arange(len(values[0])))


def relaxing(t, level, decay):
    return level + (1 - level) * np.exp(-decay * np.maximum(t, 0))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("hill", "stimulus"), [(1.0, 0.0), (2.0, 3.0), (2.5, -3.0), (3.0, 0.0), (4.0, 3.0)])
def test_a_model_is_integrated_as_scipy_does(device, hill, stimulus):
    shapes = [(4, 0.6), (0.2, 0.4), (2, 0.9), (2, 0.5)]
    problem = problem_of([relaxing(UNEVEN, *shape) for shape in shapes], times=UNEVEN)
    r0, decay, basal, binding, delay, end = 3.0, 0.8, 0.1, np.array([2.5, 0.7, 3.0]), 1.0, 5.0

    def slope(t, x):
        first, second, third = np.array([relaxing(t - delay, *shape) for shape in shapes[:3]]) / binding
        on = (first + third) ** hill + basal + max(stimulus, 0) * (t < end)
        return r0 * on / (1 + on + second**hill + max(-stimulus, 0) * (t < end)) - decay * x

    expected = solve_ivp(slope, (0, 11), [1.0], t_eval=UNEVEN, rtol=1e-9, atol=1e-12).y[0]
    model = no_models(problem, 1)
    model.members[0, :3] = 0, 1 + problem.width, 2
    weights = (problem.regulators.sizes * problem.peaks)[:3] / binding
    model.states[0, :6] = np.log([decay, r0 / decay / problem.peaks[3], basal, *weights])
    model.states[0, layout.STRENGTHS] = np.sign(stimulus) * np.log1p(abs(stimulus))
    batch = Batch(np.array([3]), [Settings(hill, delay, end)], model)
    np.testing.assert_allclose(curves(get_device(device), problem, batch)[0] * problem.peaks[3], expected, rtol=2e-4)


def ensemble(device, problem, targets, chains):
    batch, keys = Batch(targets, [PAPER] * len(targets)), chain_keys(targets, "test", chains)
    return explore(
        get_device(device), problem, batch, Prior().odds(problem, targets).places(problem), keys, Effort(chains, 8, 2)
    )


@pytest.mark.parametrize("device", DEVICES)
def test_batches_leave_no_trace(device):
    problem = problem_of(*simulate_kinetics(40, seed=3)[0])
    together, alone = (ensemble(device, problem, targets, 2) for targets in (np.arange(6), np.array([4])))
    np.testing.assert_allclose(together.frequency[4], alone.frequency[0], rtol=1e-5)
    np.testing.assert_array_equal(together.models.members[4], alone.models.members[0])


@pytest.mark.parametrize("device", [pytest.param("gpu", marks=needs_gpu)])
def test_the_gpu_agrees_with_the_cpu_to_sampling_error(device):
    problem = problem_of(*simulate_kinetics(30, noise=0.05, seed=3)[0])
    ours, theirs = (ensemble(name, problem, np.arange(30), 64).frequency for name in (device, "cpu"))
    assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.97


@pytest.mark.parametrize("inhibits", [False, True])
def test_the_screen_finds_the_one_regulator_among_a_thousand_in_a_few_steps(inhibits):
    rng, times, genes = np.random.default_rng(0), np.arange(24.0), np.arange(1000, 1020)
    pace, phase = rng.uniform(0.2, 0.8, (1000, 1)), rng.uniform(0, 6.3, (1000, 1))

    def slope(t, x):
        power = (1.2 + np.sin(pace[:20, 0] * max(t - 1, 0) + phase[:20, 0])) ** 4
        return (1 if inhibits else power) / (1 + power) - 0.8 * x

    targets = solve_ivp(slope, (0, 23), [0.5] * 20, t_eval=times, rtol=1e-8).y
    problem = problem_of(np.vstack([1.2 + np.sin(pace * times + phase), targets]))
    odds, keys = Prior().odds(problem, genes).places(problem), chain_keys(genes, "test", 2)
    found = explore(get_device("cpu"), problem, Batch(genes, [PAPER] * 20), odds, keys, Effort(2, 3, 2))
    true = np.arange(20) + inhibits * problem.width
    assert (found.best().members == true[:, None]).any(axis=1).sum() >= 15


@pytest.mark.parametrize("noise", [0.0, 0.05, 0.2])
def test_noise_is_estimated_and_reduced(noise):
    clean, noisy = (simulate_kinetics(100, noise=each, seed=4)[0] for each in (0, noise))
    problem = problem_of(*noisy)
    assert problem.noise.level == pytest.approx(noise, rel=0.35, abs=1e-3)
    truth = np.hstack(clean) / problem.peaks[:, None]
    assert np.abs(problem.smooth - truth).mean() < 0.9 * np.abs(problem.seen - truth).mean() + 1e-5


def test_steady_transcription_is_interpolated_and_filled_exactly():
    shapes, at = [(4, 0.3), (0, 1.7), (0.3, 0.9)], np.linspace(-2, 11, 50)
    values = np.array([relaxing(UNEVEN, *shape) for shape in shapes])
    decay = decay_rates([UNEVEN], [values])
    np.testing.assert_allclose(decay, [0.3, 1.7, 0.9], rtol=0.005)
    np.testing.assert_allclose(interpolate(UNEVEN, values, decay, at), [relaxing(at, *s) for s in shapes], atol=1e-3)
    gapped = values.copy()
    gapped[[0, 1, 1], [1, 2, 3]] = np.nan
    np.testing.assert_allclose(fill([UNEVEN], [gapped])[0], values, atol=1e-3)


def test_likeness_ignores_scale_and_does_not_spread_along_a_chain():
    shape = np.tile([1.0, -1.0], 6)
    logs = np.array([shape, shape + 3, 1.008 * shape, 1.016 * shape, -shape])
    assert alike(logs, 0.01).tolist() == [1, 1, 1, 0, 0]


@pytest.mark.parametrize("times", [60, 250])
def test_a_long_course_whose_genes_fade_keeps_its_noise_and_its_early_transient(times):
    clean, noisy = (simulate_kinetics(40, times=times, noise=each, seed=6)[0] for each in (0, 0.05))
    problem = problem_of(*noisy)
    assert problem.noise.level == pytest.approx(0.05, rel=0.3)
    truth, early = np.hstack(clean) / problem.peaks[:, None], np.tile(np.arange(times) < 6, 2)
    assert np.abs(problem.smooth - truth)[:, early].mean() < 1.2 * np.abs(problem.seen - truth)[:, early].mean()


@pytest.mark.parametrize("device", DEVICES)
def test_a_joint_model_is_integrated_as_scipy_does(device):
    shapes = [(0.2, 0.6), (3, 0.4), (2, 0.5)]
    problem = problem_of([relaxing(UNEVEN, *shape) for shape in shapes], times=UNEVEN)
    binding, offsets = np.array([0.5, 2.0]), OFFSET * problem.peaks[:2]

    def slope(t, x):
        activator, inhibitor = binding / (np.array([relaxing(t - 1, *shape) for shape in shapes[:2]]) + offsets)
        return 3 * (inhibitor**2 + 0.1) / (1.1 + inhibitor**2 + activator**2) - 0.8 * x

    expected = solve_ivp(slope, (0, 11), [1.0], t_eval=UNEVEN, rtol=1e-9, atol=1e-12).y[0]
    model = no_models(problem, 1)
    model.members[0, :2] = problem.width, 1
    weights = binding * problem.regulators.lack_sizes[:2] / problem.peaks[:2]
    model.states[0, :5] = np.log([0.8, 3 / 0.8 / problem.peaks[2], 0.1, *weights])
    batch = Batch(np.array([2]), [Settings(2.0, 1.0, np.inf, joint=True)], model)
    np.testing.assert_allclose(curves(get_device(device), problem, batch)[0] * problem.peaks[2], expected, rtol=1e-3)


def test_an_edge_that_one_chain_alone_found_is_not_sure():
    problem, records = problem_of(*simulate_kinetics(8, seed=3)[0]), 4
    tallies, heights = np.zeros((1, 6, records, 2, problem.width), np.float32), np.zeros((1, 6, records))
    tallies[0, :, :, 0, 1], tallies[0, 0, :, 0, 2], heights[0, 0] = 1, 1, 50
    explorer = Explorer(get_device("cpu"), problem, np.zeros((1, 2 * problem.width)), [PAPER])
    heights, tallies = heights.reshape(1, -1), tallies.reshape(1, -1, 2, problem.width)
    models = Models(*(array[None] for array in no_models(problem, 6 * records)))
    explorer.waves.append(Wave(np.arange(1), 6, 0 * heights.astype(int), heights, heights, models, tallies, 0))
    shared, alone = explorer.seconded(explorer.ensemble()).frequency[0, 0, 1:3]
    assert shared == pytest.approx(1) and 0.5 < alone < 0.8
