import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import dgrn
from dgrn import InputError
from dgrn.cli import main


@pytest.fixture(scope="module")
def samples():
    return dgrn.simulate_samples(genes=90, samples=30, differential=0.3, seed=3)


def all_pairs(regulators, targets):
    pairs = pd.MultiIndex.from_product([regulators, targets], names=["regulator", "target"]).to_frame(index=False)
    return pairs[pairs["regulator"] != pairs["target"]].reset_index(drop=True)


def labels(edges, truth):
    true = set(zip(truth["regulator"], truth["target"], strict=True))
    return np.array([pair in true for pair in zip(edges["regulator"], edges["target"], strict=True)])


def assert_as_sklearn(found, edges, truth, error=1e-12):
    true = labels(edges, truth)
    assert (found.candidates, found.true_edges, found.complete) == (len(edges), true.sum(), True)
    assert found.auroc == pytest.approx(roc_auc_score(true, edges["score"]), abs=error)
    assert found.aupr == pytest.approx(average_precision_score(true, edges["score"]), abs=error)
    assert found.aupr_chance == found.early_precision_chance == true.mean()


@pytest.mark.parametrize("levels", [1, 2, 7, 10**9])
def test_ties_count_as_in_scikit_learn_in_any_order(levels):
    rng, genes = np.random.default_rng(levels), [f"G{k}" for k in range(25)]
    edges = all_pairs(genes, genes)
    true = rng.random(len(edges)) < 0.1
    edges["score"] = np.floor(rng.random(len(edges)) ** np.where(true, 0.4, 1) * levels) - 3.5
    found = dgrn.evaluate(edges, edges.loc[true, ["regulator", "target"]])
    assert_as_sklearn(found, edges, edges[true])
    shuffled = dgrn.evaluate(edges.sample(frac=1, random_state=0), edges.loc[true, ["regulator", "target"]])
    assert shuffled.to_json() == found.to_json()
    orders = (np.lexsort((rng.random(len(true)), -edges["score"])) for _ in range(2000))
    assert found.early_precision == pytest.approx(np.mean([true[at[: true.sum()]].mean() for at in orders]), abs=4e-3)


@pytest.mark.parametrize("restrict", ["none", "genes", "regulators"])
@pytest.mark.parametrize("listed", [False, True])
# The fused cost's listed scores come from float32 tiles, so near ties can swap against the rebuilt plan.
@pytest.mark.parametrize(("cost", "error"), [("paper", 1e-12), ("fused", 1e-5)])
def test_double_ot_is_scored_in_full_whatever_its_top(samples, monkeypatch, restrict, listed, cost, error):
    monkeypatch.setattr("dgrn.transport.plan.BLOCK", 700)
    monkeypatch.setattr("dgrn.transport.fused.plan.BLOCK", 700)
    before, after, truth = samples
    truth = truth[truth["regulator"] != truth["regulator"].iloc[0]]
    options = {"paired": True, "cost": cost, "regulators": list(before.index[::2]) if listed else None}
    edges = dgrn.double_ot(before, after, top="all", **options).edges
    known = {*truth["regulator"], *truth["target"]}
    if restrict != "none":
        sources = known if restrict == "genes" else truth["regulator"]
        edges = edges[edges["regulator"].isin(sources) & edges["target"].isin(known)]
    found = dgrn.evaluate(dgrn.double_ot(before, after, top=10, **options), truth, restrict=restrict)
    assert_as_sklearn(found, edges, truth, error)
    assert found.early_precision == pytest.approx(labels(edges, truth)[: found.true_edges].mean())


def test_a_top_k_table_has_no_auroc_but_tight_bounds(samples):
    before, after, truth = samples
    edges = dgrn.double_ot(before, after, paired=True, top="all").edges
    found, true = dgrn.evaluate(edges[:600], truth), labels(edges, truth)
    assert found.candidates == len(edges)
    assert np.isnan(found.auroc) and not found.complete and "Partial ranking" in str(found)
    worst, best, tied = (np.append(edges["score"][:600], rest[600:] - 2) for rest in (1 - true, 1 * true, 0 * true))
    assert found.auroc_range == pytest.approx((roc_auc_score(true, worst), roc_auc_score(true, best)))
    assert found.aupr == pytest.approx(average_precision_score(true, tied))
    assert json.loads(found.to_json())["auroc"] is None


def test_direct_runs_are_scored_by_their_own_score(samples):
    before, after, truth = samples
    network = dgrn.double_ot(before, after, paired=True, direct=True, top="all")
    edges = all_pairs(network.genes, network.genes).merge(network.edges, how="left").fillna({"score": -1})
    assert_as_sklearn(dgrn.evaluate(network, truth), edges, truth)
    assert not dgrn.evaluate(dgrn.double_ot(before, after, paired=True, direct=True, top=50), truth).complete


def test_only_searched_targets_are_candidates():
    series, truth = dgrn.simulate_kinetics(genes=12)
    targets = list(truth["target"].unique()[:3])
    options = {"search": "paper", "trials": 300, "targets": targets}
    network = dgrn.ode_search(series, **options)
    edges = all_pairs(network.genes, targets).merge(network.edges, how="left").fillna({"score": -1})
    assert_as_sklearn(dgrn.evaluate(network, truth), edges, truth)
    assert not dgrn.evaluate(dgrn.ode_search(series, top=5, **options), truth).complete


def test_the_command_reads_a_dream_gold_standard(tmp_path, capsys):
    (tmp_path / "gold.tsv").write_text("A\tB\t1\nA\tB\t1\nB\tC\t1\nC\tC\t1\nB\tA\t0\nA\tD\t0\n")
    (tmp_path / "ranked.csv").write_text("Gene1\tGene2\tEdgeWeight\nA\tB\t9\nB\tA\t5\nB\tC\t2\n")
    assert main(["evaluate", str(tmp_path / "ranked.csv"), str(tmp_path / "gold.tsv"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["candidates"], found["true_edges"], found["early_precision"]) == (12, 2, 0.5)
    assert found["aupr"] == pytest.approx((1 + 2 / 3) / 2)


def test_signs_are_compared_on_the_edges_found_early():
    edges = pd.DataFrame({"regulator": list("AAAB"), "target": list("BCDA"), "score": [5, 4, 3, 2], "sign": 1})
    found = dgrn.evaluate(edges, edges[:3].assign(sign=[1, -1, 0]))
    assert (found.signed, found.sign_accuracy) == (2, 0.5)


def test_a_reference_whose_regulators_match_nothing_is_refused():
    edges = pd.DataFrame({"regulator": list("AAB"), "target": list("CDC"), "score": [3, 2, 1]})
    for wrong, cause in (
        ({"regulator": "ID1"}, "regulators"),
        ({"target": "ID2"}, "targets"),
        ({"regulator": "D"}, "regulators"),
    ):
        with pytest.raises(InputError, match=f"None of the reference's {cause}"):
            dgrn.evaluate(edges, edges[:1].assign(**wrong))


def test_a_reference_of_other_genes_is_refused(samples):
    before, after, truth = samples
    network = dgrn.double_ot(before, after, paired=True, top=10)
    mouse = truth.assign(regulator=truth["regulator"].str.lower(), target=truth["target"].str.lower())
    for ranking in (network, network.edges):
        for restrict in ("none", "genes"):
            with pytest.raises(InputError, match="letter case"):
                dgrn.evaluate(ranking, mouse, restrict=restrict)
    with pytest.raises(InputError, match="None of the listed targets"):
        dgrn.evaluate(network, truth, targets=["nothing"])
