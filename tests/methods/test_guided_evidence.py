"""What the guided search may claim, and what it makes of a plan, a known network, knock-outs and steady states."""

import numpy as np
import pandas as pd
import pytest

import dgrn
from tests.support.kinetics import aupr, hidden_activities, independent_genes, judged, search, two_genes
from tests.support.thermodynamic import with_knockouts

QUICK = {"hill": 2, "delay": 1, "stimulus_end": 300, "trials": 4000}
EXACT = {"hill": 4, "delay": 1, "stimulus_end": 11, "trials": 8000}


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("kind", ["responses", "waves", "one rhythm", "rhythms"])
def test_genes_that_answer_one_stimulus_by_themselves_give_no_sure_edge(kind, repeats):
    network = search(independent_genes(kind, 40, repeats), **QUICK)
    assert network.edges["frequency"].max() < 0.8
    assert network.info["settings"]["repeats"] == [1] * repeats
    assert (network.tables["targets"]["status"] == "ok").sum() <= 2


@pytest.mark.parametrize("replicates", [1, 3])
def test_nearly_silent_genes_that_share_a_stray_read_give_no_sure_edge(replicates):
    rng, times = np.random.default_rng(0), np.repeat(np.arange(12), replicates)
    reads = [rng.poisson(0.08, (40, len(times))) * rng.uniform(0.9, 1.1, len(times)) for _ in range(2)]
    network = search([pd.DataFrame(each, [f"G{k}" for k in range(40)], times) for each in reads], **QUICK)
    assert network.edges["frequency"].max() < 0.8
    assert (network.tables["targets"]["status"] == "ok").sum() <= 2


def test_copies_of_an_experiment_are_not_new_evidence():
    series, _ = dgrn.simulate_kinetics(30, noise=0.05, seed=2)
    once, thrice = (search(series * times, **EXACT) for times in (1, 3))
    assert thrice.info["settings"]["repeats"] == [1, 2] * 3
    gains = [network.tables["targets"]["log_bayes_factor"].sum() for network in (once, thrice)]
    assert 30 < gains[1] < 1.25 * gains[0]


def test_a_true_edge_is_still_sure_among_genes_that_follow_an_unmeasured_input():
    pair = two_genes(24, 0.005)
    others = [independent_genes("waves", 30, 1, seed)[0].set_axis(pair[0].columns, axis=1) for seed in range(3)]
    network = search([pd.concat(both) for both in zip(pair, others, strict=True)], **QUICK | {"delay": 30})
    assert network.info["settings"]["unmeasured"] > 0.8
    assert network.edges.query("frequency > 0.8")[["regulator", "target"]].to_numpy().tolist() == [["source", "target"]]


def test_without_kinetics_the_ranking_falls_back_on_what_is_expressed_together():
    rng = np.random.default_rng(0)
    factors, module = rng.normal(0, 0.5, (8, 60)), np.repeat(np.arange(8), 6)
    sign = rng.choice([1, -1], 48)
    logs = np.vstack([factors, sign[:, None] * factors[module]]) + rng.normal(0, 0.3, (56, 60))
    names = [f"F{k}" for k in range(8)] + [f"G{k}" for k in range(48)]
    table = pd.DataFrame(np.exp(logs), names, np.repeat(np.arange(4), 15))  # all of the signal is between replicates
    network = search(table, regulators=names[:8], targets=names[8:], **QUICK)
    truth = pd.DataFrame({"regulator": np.array(names)[module], "target": names[8:], "sign": sign})
    assert aupr(network, truth) > 0.8
    assert judged(network, truth).query("true").eval("sign == sign_true").mean() > 0.95
    assert network.edges["frequency"].max() < 0.8


@pytest.fixture(scope="module")
def hidden():
    series, truth = hidden_activities()
    options = {"regulators": sorted(set(truth["regulator"])), "targets": list(truth["target"][1::2])} | QUICK
    return series, truth, options, search(series, prior=truth[::2], **options)


def test_a_prior_reaches_unlisted_genes_through_activities_with_the_right_sign(hidden):
    series, truth, options, network = hidden
    assert aupr(search(series, **options), truth) < 0.4
    assert aupr(network, truth) > 0.95
    assert judged(network, truth).query("true").eval("sign == sign_true").mean() > 0.95
    assert network.info["settings"]["activities"] == network.arrays["is_activity"].sum() == 6
    assert network.arrays["inputs"].shape == (6, 48)


def test_the_signs_of_a_prior_say_which_way_an_activity_points(hidden):
    series, truth, options, _ = hidden
    network = search(series, prior=truth[::2].assign(sign=-truth["sign"][::2]), **options)
    assert judged(network, truth).query("true").eval("sign == -sign_true").mean() > 0.95


def test_without_kinetics_a_plain_member_of_a_known_regulon_can_be_believed():
    rng = np.random.default_rng(0)
    factors, module = rng.normal(0, 0.5, (8, 60)), np.tile(np.arange(8), 16)
    logs = np.vstack([np.zeros((8, 60)), factors[module], np.zeros((40, 60))]) + rng.normal(0, 0.3, (176, 60))
    names = np.array([f"F{k}" for k in range(8)] + [f"G{k}" for k in range(168)])
    table = pd.DataFrame(np.exp(logs), names, np.repeat(np.arange(4), 15))
    truth = pd.DataFrame({"regulator": names[module], "target": names[8:136]})
    listed, options = truth[:64], {"regulators": names[:8], "targets": names[72:]} | QUICK

    network = search(table, prior=listed, **options)
    assert len(network.believed) == len(network.believed.merge(truth)) > 50
    assert not network.edges["known"].any()
    both = search(table, prior=listed, **options | {"targets": names[68:76]}).edges
    assert sorted(both.query("known")["target"]) == list(names[68:72])
    assert "not from timing" in network.story.edges.rule
    # Neither a shuffled network nor another method's ranking makes any edge sure.
    for prior in (listed.assign(target=rng.permutation(listed["target"])), listed.assign(score=rng.random(64))):
        assert search(table, prior=prior, **options).edges["frequency"].max() < 0.8


def test_a_listed_gene_does_not_vouch_for_its_own_edge():
    series = independent_genes("rhythms", 30, 1, seed=1)
    series[0].loc["factor"] = 1.0
    listed = pd.DataFrame({"regulator": "factor", "target": ["G1", "G2", "G3"], "sign": 1})
    network = search(series, prior=listed, regulators=["factor"], targets=list(listed["target"]), **QUICK)
    assert network.info["settings"]["activities"] == 1
    assert (network.tables["targets"]["log_bayes_factor"] < 4).all()


def test_knockouts_sharpen_the_edges():
    series, truth, knockouts = with_knockouts(20, seed=3)
    options = {"hill": 2, "delay": 50, "stimulus_end": 500, "trials": 2000}
    assert aupr(search(series, knockouts=knockouts, **options), truth) > 1.2 * aupr(search(series, **options), truth)


def test_steady_states_are_fitted_beside_a_course_too_short_to_tell():
    rng, course = np.random.default_rng(0), two_genes(3, 0.02)[0]
    source = np.geomspace(60, 1500, 20)
    steady = np.array([source, 120 / (1 + (350 / source) ** 2)]) * rng.lognormal(0, 0.02, (2, 20))
    steady = pd.DataFrame(steady, course.index, [f"s{k}" for k in range(20)])
    network = search(course, steady=steady, targets=["target"], hill=2, delay=30)
    best = network.tables["models"].iloc[0]
    assert (best["regulator"], best["sign"]) == ("source", 1)
    assert [best["K"], best["r0"] / best["d"]] == pytest.approx([350, 120], rel=0.1)
    assert network.arrays["curves"].shape == (1, 3)
    assert search(course, targets=["target"], hill=2, delay=30).edges["frequency"].max() < 0.8
