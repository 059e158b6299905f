"""Double OT with its default cost, from tables to edges."""

import numpy as np
import pandas as pd
import pytest
import zarr
from scipy import sparse
from sklearn.metrics import average_precision_score

import dgrn
from tests.support.cuda import DEVICES
from tests.support.rewiring import simulate_rewiring
from tests.support.runs import interrupt, when_logged

ENDS = ["regulator", "target"]
REGULATORS = [f"G{k:05}" for k in range(1, 41)]


@pytest.fixture(scope="module")
def study():
    return simulate_rewiring(400)


@pytest.fixture(scope="module")
def plain(study):
    return run(*study[:2], top="all")


def run(*tables, **options):
    return dgrn.double_ot(*tables, **{"regulators": REGULATORS, "device": "cpu"} | options)


def table(values, label="S"):
    return pd.DataFrame(values, [f"G{k + 1:05}" for k in range(len(values))]).add_prefix(label)


def aupr(network, truth, **options):
    return dgrn.evaluate(network, truth[ENDS], **options).aupr


def fisher(before, after, edges):
    at = before.index.get_indexer(edges.regulator), before.index.get_indexer(edges.target)
    return [np.arctanh(np.corrcoef(values)[at]) for values in (before, after)]


def test_edges_and_their_changes_beat_plain_correlation(study, plain):
    edges = plain.edges.merge(study[2], how="left", on=ENDS)
    assert list(plain.edges) == [*ENDS, "score", "sign", "r_before", "r_after", "change", "change_q"]
    true, rewired, (first, second) = edges.sign_y.notna(), edges.rewired.eq(True), fisher(*study[:2], edges)
    assert average_precision_score(true, edges.score) > 1.5 * average_precision_score(true, abs(first + second))
    assert average_precision_score(rewired, -edges.change_q) > 1.5 * average_precision_score(
        rewired, abs(second - first)
    )
    assert (edges.sign_x == edges.sign_y)[:300][true].mean() > 0.98
    assert rewired[edges.change_q < 0.05].mean() > 0.9
    np.testing.assert_array_equal(edges.change, edges.r_after - edges.r_before)


def test_a_short_list_is_the_head_of_the_long_one(study, plain):
    short = run(*study[:2], top=50)
    pd.testing.assert_frame_equal(short.edges, plain.edges[:50])
    pd.testing.assert_frame_equal(short.drivers, plain.drivers)


def test_one_table_gives_a_network_whatever_its_scale(study):
    network = run(study[1])
    assert list(network.edges) == [*ENDS, "score", "sign"]
    z = study[1].sub(study[1].mean(axis=1), axis=0)
    assert min(aupr(network, study[2]), aupr(run(z), study[2])) > 0.5


def test_the_difference_between_the_conditions_is_evidence_but_no_link_by_itself():
    rng = np.random.default_rng(0)
    before, after = 6 + rng.normal(size=(2, 300, 40))
    after[:20] += 20
    for values in (before, after):
        values[200] += values[30] - 6
    edges = run(table(before, "B"), table(after, "A"), normalise="off").edges
    assert edges.loc[0, ENDS].tolist() == ["G00031", "G00201"]


@pytest.mark.parametrize("direct", [False, True])
def test_an_edge_that_rests_on_a_few_samples_ranks_low(study, direct):
    values = study[1].copy()
    values.iloc[[0, 1, 398, 399], [3, 17]] += 30
    edges = run(values, direct=direct, normalise="off").edges[:100]
    assert not (edges.regulator.isin(values.index[:2]) & edges.target.isin(values.index[[0, 1, 398, 399]])).any()


def test_covariates_are_taken_out_of_edges_and_changes():
    rng = np.random.default_rng(0)
    batch, values = np.arange(160) % 2, 6 + rng.normal(size=(300, 160))
    values[[0, 100]] += 4 * batch * (np.arange(160) >= 80)
    values = table(values)
    sheet = pd.DataFrame({"sample": values.columns, "condition": np.repeat(["control", "treated"], 80), "batch": batch})
    kept, removed = (
        run(values, sample_sheet=sheet, covariates=names, top="all").edges.set_index(ENDS).loc["G00001", "G00101"]
        for names in ([], ["batch"])
    )
    assert (kept.r_after > 0.6, kept.change_q < 0.05) == (True, True)
    assert (abs(removed.r_after) < 0.3, removed.change_q > 0.5) == (True, True)


def test_more_noise_in_a_target_is_no_change_of_its_edges():
    before, after, _ = simulate_rewiring(300, (300, 300), rewired=0, factors=0)
    after[40:140] += np.random.default_rng(0).normal(size=(100, 300))
    assert (run(before, after).edges.change_q < 0.05).sum() <= 1


def test_a_gene_that_is_silent_before_gains_its_edge(study):
    before, after = (each.copy() for each in study[:2])
    before.iloc[-1], after.iloc[-1] = 0, after.iloc[0] + np.random.default_rng(0).normal(0, 0.1, 60)
    edge = run(before, after).edges.set_index(ENDS).loc["G00001", "G00400"]
    assert (edge.r_before, edge.r_after > 0.8, edge.change_q < 0.01) == (0, True, True)


def test_evidence_across_counts_only_where_the_data_bear_it_out(study):
    before, after, truth = dgrn.simulate_samples(300, 60, seed=1)
    paper, fused, direct = (
        dgrn.double_ot(before, after, paired=True, **options) for options in ({"cost": "paper"}, {}, {"direct": True})
    )
    assert fused.info["evidence"]["across"] == 1
    assert aupr(fused, truth) > aupr(paper, truth)
    assert aupr(direct, truth) > 1.3 * aupr(paper, truth)
    # Each subject keeps its levels, so genes that are linked within a condition also correlate across.
    again = study[0] + np.random.default_rng(0).normal(0, 0.3, study[0].shape)
    assert run(study[0], again, paired=True).info["evidence"] == {"across": 0, "within": 1}


def test_evidence_across_is_found_where_nearly_all_genes_changed():
    before, after, truth = dgrn.simulate_samples(100, 40, network=dgrn.simulate_kinetics(100, seed=2)[1], seed=2)
    paper, fused = (dgrn.double_ot(before, after, paired=True, cost=cost) for cost in ("paper", "fused"))
    assert aupr(fused, truth) > 0.85 * aupr(paper, truth)


@pytest.mark.parametrize("samples", [10, 100])
def test_a_good_prior_helps_weak_data_and_strong(samples):
    before, after, truth = simulate_rewiring(600, (samples, samples))
    prior = truth[[*ENDS, "sign"]][::2]
    guided = run(before, after, prior=prior)
    assert aupr(guided, truth) > max(aupr(run(before, after), truth), aupr(prior, truth, regulators=REGULATORS))
    assert set(map(tuple, guided.edges.loc[guided.edges.known, ENDS].values)) == set(map(tuple, prior[ENDS].values))


def test_a_prior_finds_the_targets_of_regulators_whose_mrna_says_nothing(study):
    before, after, truth = (each.copy() for each in study)
    rng = np.random.default_rng(0)
    for values in (before, after):
        values[:40] = rng.normal(6, 1, (40, 60))
    scored = before.index[40::2]
    guided = run(before, after, prior=truth.loc[~truth.target.isin(scored), [*ENDS, "sign"]])
    assert aupr(guided, truth, targets=scored) > 5 * aupr(run(before, after), truth, targets=scored)


@pytest.mark.parametrize("end", ENDS)
def test_a_shuffled_prior_is_dropped_with_a_note(study, plain, end):
    truth = study[2][ENDS]
    names = truth[end].unique()
    prior = truth.assign(
        **{end: truth[end].map(dict(zip(names, np.random.default_rng(0).permutation(names), strict=True)))}
    )
    network = run(*study[:2], prior=prior, top="all")
    assert any("prior does not fit" in note for note in network.info["notes"])
    pd.testing.assert_frame_equal(network.edges.drop(columns="known"), plain.edges)


def test_two_against_two_give_edges_but_no_test(study):
    network = run(*(each.iloc[:, :2] for each in study[:2]), prior=study[2][ENDS])
    assert network.edges.change_q.isna().all()
    assert network.edges.known[:300].mean() > 0.9


@pytest.mark.parametrize("direct", [False, True])
@pytest.mark.parametrize("cost", ["fused", "paper"])
def test_noise_measured_twice_gives_no_edges(cost, direct):
    rng = np.random.default_rng(0)
    tables = (table(8 + np.repeat(x, 2, axis=1) + rng.normal(0, 0.2, (200, 40))) for x in rng.normal(size=(2, 200, 20)))
    edges = dgrn.double_ot(*tables, paired=True, cost=cost, direct=direct, permutations=40, top=2000).edges
    assert edges.filter(["q_value", "change_q"]).min(axis=None) > 0.05


@pytest.mark.parametrize("direct", [False, True])
@pytest.mark.parametrize("guided", [False, True])
def test_q_values_hold_and_true_edges_are_stable(direct, guided):
    before, after, truth = simulate_rewiring(300, (50, 50), factors=0)
    options = {"prior": truth[ENDS][::2] if guided else None, "direct": direct, "permutations": 40, "bootstrap": 6}
    edges = run(before, after, top=3000, **options).edges.merge(truth, how="left", on=ENDS)
    true, found = edges.rewired.notna(), edges.q_value < 0.1
    assert true[found].mean() > 0.88
    assert found[true].mean() > 0.6
    assert edges.stability[true].mean() > 0.5 > 10 * edges.stability[~true].mean()


@pytest.mark.parametrize("device", DEVICES)
def test_the_folder_gives_the_cost_and_any_score_after_a_stop(study, device, tmp_path):
    options = {"prior": study[2][ENDS][::2], "top": 900, "device": device}
    with pytest.raises(KeyboardInterrupt), when_logged({"edges: started": interrupt}):
        run(*study[:2], out=tmp_path, **options)
    run(*study[:2], out=tmp_path, **options)
    network = dgrn.open_run(tmp_path)
    pd.testing.assert_frame_equal(network.edges, run(*study[:2], **options).edges)
    scores = network.scores()
    np.testing.assert_allclose(scores.stack()[list(map(tuple, network.edges[ENDS].values))], network.edges.score, 1e-5)
    np.testing.assert_allclose(50 * np.exp(-20.0 * zarr.open(tmp_path / "cost.zarr", mode="r")[:]), scores, 1e-4)
    np.testing.assert_allclose(network.tables["genes"].incoming_mass, scores.sum(), 1e-4)


def test_a_cluster_gives_the_same_edges(study, two_workers):
    options = {"prior": study[2][ENDS], "direct": True, "permutations": 2, "bootstrap": 2, "top": 300}
    options["regulators"] = list(study[0].index)  # several tiles
    here, there = (run(*study[:2], client=client, **options).edges for client in (None, two_workers))
    pd.testing.assert_frame_equal(here, there, rtol=1e-5)


def test_sparse_cells_are_reduced_and_show_only_the_true_changes():
    import anndata

    rng, count = np.random.default_rng(0), 4500
    active, rare = rng.random((2 * count, 40)) < 0.1, rng.random((2 * count, 1)) < 0.01
    rates = np.full((2 * count, 2000), 0.05, np.float32)
    rates[:, :80] += 3 * np.tile(active, 2)
    rates[count:, 80:100] += 3 * active[count:, :20]
    rates[:, [*range(30, 40), *range(1900, 2000)]] += 8 * rare  # whose correlations vary far more than Fisher has it
    names, obs = table(np.zeros(2000)).index, pd.DataFrame({"condition": np.repeat(["control", "treated"], count)})
    cells = anndata.AnnData(
        sparse.csr_matrix(rng.poisson(rates).astype(np.float32)), obs.rename(index=str), pd.DataFrame(index=names)
    )
    network = run(cells)
    assert network.arrays["profiles_values"].shape[1] < 1100
    changed = network.edges.query("change_q < 0.01")
    assert sorted(zip(changed.regulator, changed.target, strict=True)) == list(
        zip(names[:20], names[80:100], strict=True)
    )


def test_a_reg_that_float32_cannot_hold_is_refused(study):
    with pytest.raises(dgrn.InputError, match="--cost paper takes a smaller reg"):
        run(*study[:2], reg=0.005)
