"""Learning which regulators are hubs, from edges whose Bayes factors are known exactly."""

import numpy as np

from dgrn.kinetics.guided.hubs import learn_hubs

TARGETS, EVEN = 150, 0.02


def searched(factors, seed):
    """Each true edge shifts a normal score by 3, so the probabilities after the search are exact."""
    rng = np.random.default_rng(seed)
    true = rng.random((TARGETS, len(factors))) < EVEN * factors
    odds = EVEN / (1 - EVEN) * np.exp(3 * rng.normal(3 * true) - 4.5)
    return odds / (1 + odds)


def learned(found):
    return learn_hubs(np.arange(TARGETS), found, np.full(found.shape, EVEN), np.ones(found.shape), 40)


def test_hubs_and_idle_candidates_are_told_apart():
    factors = np.repeat([10.0, 0], [10, 90])
    usual = learned(searched(factors, 0)).usual
    assert 7 < usual[:10].mean() < 15 and np.median(usual[10:]) < 0.1


def test_regulators_that_are_alike_stay_alike():
    for seed in range(5):
        usual = learned(searched(np.ones(100), seed)).usual
        assert usual.std() < 0.25 * usual.mean()


def test_a_target_has_no_say_in_its_own_prior():
    found = searched(np.repeat([10.0, 0], [10, 90]), 1)
    found[:, 50], found[7, 50] = EVEN, 0.999
    hubs = learned(found)
    own, another, outsider = hubs.of(np.array([7, 8, TARGETS]))[:, 50]
    assert abs(another / outsider - 1) < 1e-5
    assert own < outsider / 5
