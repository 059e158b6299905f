"""The guided kernel's derivatives against finite differences, and its evidence against a numerical integral."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from dgrn.device import get_device
from dgrn.device.lanes import LANES, f32, i32, lane, load, store
from dgrn.kinetics import rate_law
from dgrn.kinetics.guided import layout
from dgrn.kinetics.guided.filtering import set_errors
from dgrn.kinetics.guided.fit import fit
from dgrn.kinetics.guided.launch import Batch, Effort, launch_arguments, no_models
from dgrn.kinetics.guided.layout import STRENGTH, TRIAL, WEIGHTS
from dgrn.kinetics.guided.moves import hold, offer
from dgrn.kinetics.guided.problem import Settings, prepare
from dgrn.kinetics.guided.profiles import interpolate
from dgrn.kinetics.guided.walk import set_up
from dgrn.kinetics.series import Experiment

FLOOR = 0.05


def probe(item, beliefs, shared, targets, chains, scratch, fixed, drift, rounds, start, evidence):
    """Fit the chain's first `fixed` + 1 regulators. `start` has a row for each parameter, then the stimulus."""
    inputs, bench = set_up(item, beliefs, shared, targets, chains, scratch)
    hold(chains.held[item], fixed, inputs, bench.space)
    offer(i32(lane() * 0 + chains.held[item, fixed]), True, fixed, inputs, bench.space)
    for i in range(WEIGHTS + fixed + 1):
        store(bench.space.work, TRIAL + i * LANES, load(start[i], 0))
    store(bench.space.stimuli, STRENGTH, load(start[WEIGHTS + fixed + 1], 0))
    set_errors(f32(lane() * 0) + f32(FLOOR), drift, f32(0.7), bench)
    store(evidence, 0, fit(fixed, rounds, False, bench))


def probed(problem, settings, members, start, drift, rounds):
    """The evidence in each lane, and the scratch that the last round left. The last gene is the target."""
    model, device, unused = no_models(problem, 1), get_device("cpu"), np.zeros((1, problem.width))
    model.members[0, : len(members)] = members
    batch = Batch(np.array([len(problem.seen) - 1]), [settings], model)
    *given, scratch = launch_arguments(device, problem, batch, unused, unused[:, :1], Effort(1, 0, 0))[1:6]
    evidence, start = device.empty(LANES), device.put(start, np.float32)
    device.launch(probe, 1, *given, scratch, len(members) - 1, drift, rounds, start, evidence)
    return evidence, scratch


def problem_of(times, values):
    return prepare([Experiment(times, values, np.ones(values.shape))], np.arange(len(values)))


@pytest.mark.parametrize(
    ("hill", "strength", "drift", "own_inhibits"),
    [(1.0, 0.6, 0.03, False), (2.0, -0.8, 0.5, True), (2.5, 0.6, 1.0, True), (4.0, -0.8, 0.15, False)],
)
def test_the_jacobian_matches_finite_differences(hill, strength, drift, own_inhibits):
    times = np.array([0, 1, 2, 2.5, 3, 4, 5, 6, 7.5, 9, 10, 11])
    problem = problem_of(times, 1.3 + np.sin(times / np.array([[2.0], [3], [1.5], [2.5]]) + np.arange(4)[:, None]))
    members, step = [0, 1 + problem.width, 2 + own_inhibits * problem.width], 0.01
    start = np.tile(np.array([-0.4, 0.5, -1.0, -0.5, -0.2, -0.7, strength])[:, None], LANES)
    start[:, 1:15] += step * np.hstack([np.eye(7), -np.eye(7)])
    columns = probed(problem, Settings(hill, 1.0, 5.0), members, start, drift, 1)[1].columns
    columns = columns.reshape(len(times), -1, LANES)[:-1]
    residuals = columns[:, layout.RESIDUAL]
    expected = (residuals[:, 8:15] - residuals[:, 1:8]) / (2 * step)
    found = columns[:, [*range(6), layout.STIMULUS], 0]
    assert (np.abs(expected).max(axis=0) > 0.02).all()
    np.testing.assert_allclose(np.delete(found, 0, 1), np.delete(expected, 0, 1), atol=3e-4, rtol=2e-3)
    np.testing.assert_allclose(found[:, 0], expected[:, 0], atol=3e-3, rtol=0.02)  # by the quadrature, to first order


@pytest.mark.parametrize("noise", [0.01, 0.04])
def test_the_evidence_matches_a_numerical_integral(noise):
    rng, times, fine = np.random.default_rng(1), np.arange(40.0), 20

    def source(t):
        return np.exp(1.2 * np.sin(t / 3))

    def step(logs, state, t, source=source):
        """Equation 1 over one gap, by the midpoint rule."""
        decay, ceiling, basal, weight = np.exp(logs)
        for s in (np.arange(fine) + 0.5) / fine:
            on = (weight * source(t + s)) ** 2 + basal
            state = state + (ceiling * on / (1 + on) - state) * -np.expm1(-decay / fine)
        return state

    true, target = np.log([0.6, 1.2, 0.3, 0.7]), [0.5]
    for t in times[:-1]:
        target.append((step(true, target[-1], t) + FLOOR) * rng.lognormal(0, noise) - FLOOR)
    problem = problem_of(times, np.array([source(times), target]))
    size, seen = problem.regulators.sizes[0] * problem.peaks[0], problem.seen[1].astype(float)
    start = np.tile(np.append(true + np.array([0, 0, 0, np.log(size)]), 0)[:, None], LANES)
    evidence, scratch = probed(problem, Settings(2.0, 0.0, 0.0), [0], start, 1.0, 30)

    # With nothing but drift, each point is predicted from the one before, and all weigh the same.
    centres = np.array([*problem.beliefs[:3], problem.regulators.centres()[0]])
    tails, widths, count = np.array([4, 4, 1, 4]), np.array([1, 1, 2, 0.7]), len(times) - 1

    def measured(t):
        return interpolate(times, problem.smooth[:1], problem.regulators.decay[:1], t)[0] * problem.peaks[0]

    def log_posterior(logs):
        predicted = step((logs - [0, 0, 0, np.log(size)]).T[:, :, None], seen[:-1], times[:-1], measured)
        squares = np.square(np.log((seen[1:] + FLOOR) / (predicted + FLOOR))).sum(axis=1)
        likelihood = -count / 2 * np.log(squares / count) - np.log(seen[1:] + FLOOR).sum()
        peak = np.sqrt((tails + 1) / tails / (2 * np.pi)) / widths  # that of the normal with the same curvature
        prior = stats.t.logpdf((logs - centres) / widths, tails) - stats.t.logpdf(0, tails) + np.log(peak)
        return problem.beliefs.independence * likelihood + prior.sum(axis=1)

    mean, spread = scratch.work[0, layout.BEST :: LANES][:4], np.eye(4) * noise**2
    for _ in range(5):  # importance sampling, from a proposal that learns the posterior's shape
        proposal = stats.multivariate_t(mean, spread, df=5, seed=rng)
        draws = proposal.rvs(1500)
        weights = log_posterior(draws) - proposal.logpdf(draws)
        share = np.exp(weights - logsumexp(weights))
        mean, spread = share @ draws, np.cov(draws.T, aweights=share)
    integral = (
        logsumexp(weights) - np.log(len(draws)) + np.log1p(np.exp(problem.beliefs.stimulus_odds))
    )  # an idle stimulus, or none
    assert integral > 40
    assert evidence[0] == pytest.approx(integral, abs=0.5)


def test_the_rate_law_s_slopes_are_its_derivatives():
    active, blocked, step = np.array([0.01, 1, 30]), np.array([2, 0, 10]), 1e-6
    share, up, down = rate_law.occupancy_slopes(active, blocked, 3)
    np.testing.assert_allclose(share, 3 * rate_law.occupancy(active, blocked))
    np.testing.assert_allclose(up * step, 3 * rate_law.occupancy(active + step, blocked) - share, rtol=1e-4)
    np.testing.assert_allclose(down * step, share - 3 * rate_law.occupancy(active, blocked + step), rtol=1e-4)
