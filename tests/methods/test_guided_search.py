"""The guided search as users call it."""

import numpy as np
import pandas as pd
import pytest

import dgrn
from dgrn.kinetics.guided import search as tasks
from tests.support.cuda import DEVICES
from tests.support.kinetics import aupr, judged, search, two_genes
from tests.support.thermodynamic import simulate_thermodynamic

KNOWN = {"hill": 4, "delay": 1, "stimulus_end": 11}


@pytest.fixture(scope="module")
def clean():
    series, truth = dgrn.simulate_kinetics(40, experiments=3, seed=5)
    return series, truth, search(series)


@pytest.mark.parametrize("device", DEVICES)
def test_exact_data_give_the_settings_and_true_signed_edges(clean, device):
    series, truth, network = clean
    network = network if device == "cpu" else search(series, device=device)
    assert [network.info["settings"][key] for key in KNOWN] == [4, 1, None]
    sure = judged(network, truth).query("frequency > 0.8")
    assert len(sure) >= 20
    assert sure["true"].mean() > 0.8
    assert (sure["sign"] == sure["sign_true"])[sure["true"]].mean() > 0.95
    assert len(network.edges) == 40 * 39
    np.testing.assert_allclose(network.edges.eval("activation + inhibition"), network.edges["frequency"], atol=1e-6)


def test_noisy_data_give_the_end_of_the_stimulus_and_true_edges():
    series, truth = simulate_thermodynamic(24, seed=1)
    network = search(series, trials=3000)
    assert network.info["settings"]["stimulus_end"] == 500
    assert aupr(network, truth) > 4 * len(truth) / (24 * 23)


def test_kept_models_have_the_true_constants_in_the_data_s_units():
    network = search(two_genes(16))
    assert [network.info["settings"][key] for key in KNOWN] == [2, 30, None]
    best = network.tables["models"].query("target == 'target' and model == 1")
    assert best[["regulator", "sign"]].to_numpy().tolist() == [["source", 1]]
    np.testing.assert_allclose(best[["K", "r0", "d"]].to_numpy()[0], [350, 6, 0.05], rtol=0.01)
    assert network.tables["targets"].set_index("target").loc["target", "best_error"] < 1e-6


@pytest.mark.parametrize(("points", "delay"), [(16, 30), (46, 30), (250, 30), (46, 22), (16, 0)])
def test_constants_do_not_depend_on_how_densely_time_was_sampled(points, delay):
    network = search(two_genes(points, 0.02, delay))
    assert network.info["settings"]["delay"] == pytest.approx(delay, rel=0.1)
    best = network.tables["models"].query("target == 'target' and model == 1")
    np.testing.assert_allclose(best[["K", "r0", "d"]].to_numpy(), [[350, 6, 0.05]], rtol=0.1)


def test_models_are_sorted_by_weight_and_ok_means_that_the_best_has_regulators(clean):
    network = clean[2]
    models = network.tables["models"].drop_duplicates(["target", "model"])
    weights = models.groupby("target")["weight"]
    np.testing.assert_allclose(weights.sum(), 1, rtol=1e-5)
    assert weights.is_monotonic_decreasing.all()
    best = models.query("model == 1").merge(network.tables["targets"])
    assert (best["sign"] == 0).any()
    assert (best.query("status == 'ok'")["sign"] != 0).sum() == (best["status"] == "ok").sum() > 20


def test_units_gene_order_and_workers_change_nothing(clean):
    series, _, network = clean
    other = [(table * 1234.5).rename(columns=lambda t: t * 0.3).iloc[::-1] for table in series]
    pd.testing.assert_frame_equal(search(other, workers=3).edges, network.edges)


def test_a_target_s_edges_do_not_depend_on_the_others_or_on_the_cluster(clean, two_workers):
    series, _, network = clean
    alone = search(series, targets=["G7"], client=two_workers).edges
    expected = network.edges.query("target == 'G7'")
    assert alone["regulator"].tolist() == expected["regulator"].tolist()
    np.testing.assert_array_equal(alone["score"], expected["score"])


def test_uneven_times_replicates_and_missing_points(clean):
    series, truth, network = clean
    rng = np.random.default_rng(0)
    gapped = series[0].mask(rng.random(series[0].shape) < 0.1)
    uneven = series[1].drop(columns=[6, 8, 9])
    repeated = pd.concat([series[2], series[2][[0, 3]]], axis=1).drop(columns=[11])
    assert aupr(search([gapped, uneven, repeated], **KNOWN), truth) > 0.7 * aupr(network, truth)


def test_two_time_points_are_refused():
    with pytest.raises(dgrn.InputError, match="time point"):
        search(dgrn.simulate_kinetics(8, experiments=1, times=2, noise=0.1)[0])


@pytest.mark.parametrize("times", [3, 4])
def test_very_short_series_claim_nothing(times):
    edges = search(dgrn.simulate_kinetics(8, experiments=1, times=times, noise=0.1)[0]).edges
    assert len(edges) == 8 * 7
    assert edges["score"].between(0, 0.8).all()


def test_series_shuffled_in_time_give_no_sure_edges():
    rng = np.random.default_rng(0)
    series = [table.apply(rng.permutation, axis=1, result_type="expand") for table in dgrn.simulate_kinetics(60)[0]]
    network = search(series, **KNOWN)
    assert network.edges["frequency"].max() < 0.8
    assert (network.tables["targets"]["status"] == "ok").mean() < 0.1


def test_a_good_prior_helps_a_random_one_costs_little_and_neither_excludes():
    series, truth = dgrn.simulate_kinetics(60, noise=0.05, seed=6)
    plain = search(series, **KNOWN)
    pairs = judged(plain, truth).sort_values(["regulator", "target"])
    good = pairs.groupby("true").sample(len(truth) // 2, random_state=0)[["regulator", "target"]]
    random = pairs.sample(len(good), random_state=0)[["regulator", "target"]]
    helped, misled = (search(series, prior=prior, **KNOWN) for prior in (good, random))
    assert aupr(helped, truth) > 1.3 * aupr(plain, truth)
    assert aupr(misled, truth) > 0.9 * aupr(plain, truth)
    assert helped.info["settings"]["prior_trust"] > misled.info["settings"]["prior_trust"]
    assert (helped.edges["score"] > 0).all()


def test_statuses_and_groups(clean):
    series, truth, network = clean
    best = judged(network, truth).query("true").iloc[0]
    for_all = {"flat": np.full(12, 2.0), "zero": np.zeros(12), "fading": np.exp(-0.37 * np.arange(12))}
    added = [pd.DataFrame(for_all | {"twin": 2 * table.loc[best["regulator"]]}).T for table in series]
    network = search([pd.concat(pair) for pair in zip(series, added, strict=True)], **KNOWN)
    status = network.tables["targets"].set_index("target")["status"]
    assert status[best["target"]] == "ok"
    assert status["fading"] == "uninformative"
    assert (status[["flat", "zero"]] == "uninformative").all()
    assert (network.edges.query("regulator in ['flat', 'zero'] or target in ['flat', 'zero']")["score"] < 1e-9).all()
    group = network.tables["groups"].set_index("gene")["group"]
    assert group["twin"] == group[best["regulator"]]
    shares = network.edges.query("target == @best.target and group == @group.twin")["frequency"]
    assert shares.sum() > 0.9
    assert shares.max() < 0.9


def test_a_target_that_is_the_only_regulator_has_no_edges(clean):
    network = search(clean[0], regulators=["G1"], targets=["G1", "G2"], keep=0, **KNOWN)
    assert network.edges["target"].tolist() == ["G2"]
    assert network.tables["models"].empty


def test_trials_set_the_effort(clean):
    for trials in (2_000, 100_000):
        tried = search(clean[0], targets=["G1", "G2", "G3", "G4"], trials=trials, **KNOWN).tables["targets"]["tried"]
        assert trials / 3 < tried.mean() < 3 * trials


def test_a_failed_gene_is_an_error(clean, monkeypatch):
    def overflowing(*arguments):
        found = explore(*arguments)
        found.posterior[0] = np.nan
        return found

    explore = tasks.explore
    monkeypatch.setattr(tasks, "explore", overflowing)
    with pytest.raises(dgrn.RunError, match=r"search for G\d+ failed"):
        search(clean[0])


def test_g359_is_g645_s_top_activator(shared_data):
    network = search(sorted(shared_data.glob("kinetic-paper/genes1000-*")), targets=["G645"])
    assert network.edges.iloc[0][["regulator", "sign"]].tolist() == ["G359", 1]


def test_a_long_series_is_smoothed_in_pieces_as_well_as_a_short_one():
    from dgrn.kinetics.guided.noise import denoise

    rng, times = np.random.default_rng(0), [np.arange(700.0), np.arange(40.0)]
    clean = [2 + np.sin(each / 30 + rng.uniform(0, 6, (12, 1))) for each in times]
    noise, smooth = denoise(times, [table * np.exp(rng.normal(0, 0.1, table.shape)) for table in clean])
    assert noise.level * (2 + noise.floor) == pytest.approx(0.2, rel=0.25)
    assert all(np.std(np.log(found / true)) < 0.04 for found, true in zip(smooth, clean, strict=True))
