"""Direct edges, against least squares on SciPy's ranks; and the gene summary."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

import dgrn
from dgrn.transport import direct
from tests.support.cuda import DEVICES
from tests.support.transport import by_paper


def partial_correlation(x, y, given):
    design = np.column_stack([np.ones(len(y)), *given])
    both = np.column_stack([x, y])
    return np.corrcoef((both - design @ np.linalg.lstsq(design, both)[0]).T)[0, 1]


def forward_selection(own, y, candidates, prior):
    """Each candidate's score and effect, with a fresh least-squares fit for every one."""
    chosen = []
    while True:
        others = [[own, *(candidates[c] for c in chosen if c != k)] for k in range(len(candidates))]
        r = np.array([partial_correlation(x, y, given) for x, given in zip(candidates, others, strict=True)])
        odds = prior - 0.5 * (len(y) - 1 - np.array(list(map(len, others)))) * np.log(1 - r**2)
        unused = np.where(np.isin(np.arange(len(r)), chosen), -np.inf, odds)
        if unused.max() <= 0 or len(chosen) == min(direct.MOST_CHOSEN, len(y) // 4):
            return np.logaddexp(0, odds), r, len(chosen)
        chosen.append(unused.argmax())


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("genes", "samples", "listed"), [(40, 70, 40), (150, 33, 150), (60, 64, 33)])
def test_scores_equal_forward_selection_by_least_squares(device, genes, samples, listed):
    before, after, truth = dgrn.simulate_samples(genes, samples, differential=0.4)
    before, after = before.round(1), after.round(1)  # ties
    options = {"paired": True, "top": "all", "regulators": list(before.index[:listed]), "normalise": "off"}
    network = by_paper(before, after, direct=True, device=device, **options)
    x, y = (pd.DataFrame(rankdata(table, axis=1), table.index) for table in (before, after))
    prior = pd.Series(direct.log_prior(before.values, after.values, x.corrwith(y, axis=1).values), before.index)
    most = 0
    for target in [*truth["target"].unique()[-8:], "G1"]:
        edges = network.edges[network.edges["target"] == target]
        odds = prior[edges["regulator"]].values + prior[target] - np.log(listed) - 0.5 * np.log(samples)
        score, r, chosen = forward_selection(x.loc[target], y.loc[target], x.loc[edges["regulator"]].values, odds)
        np.testing.assert_allclose(edges["effect"], r, atol=1e-4)
        np.testing.assert_allclose(edges["score"], score, rtol=2e-3)
        most = max(most, chosen)
    assert most >= 2


@pytest.mark.parametrize("device", DEVICES)
def test_candidates_are_those_that_send_each_target_most_mass(device):
    before, after, _ = dgrn.simulate_samples(1100, 20)
    network = by_paper(before, after, paired=True, direct=True, top="all", device=device)
    edges, plan = network.edges, network.scores()
    mass = plan.to_numpy() * (1 - np.eye(1100))
    assert (edges["target"].value_counts() == direct.CANDIDATES).all()
    assert not edges.duplicated(["regulator", "target"]).any()
    at = plan.index.get_indexer(edges["regulator"]), plan.columns.get_indexer(edges["target"])
    np.testing.assert_allclose(edges["mass"], mass[at], rtol=1e-9)
    least = edges.groupby("target")["mass"].min()[plan.columns]
    np.testing.assert_allclose(least, np.sort(mass, axis=0)[-direct.CANDIDATES], rtol=1e-4)
    assert edges["score"].is_monotonic_decreasing
    assert by_paper(before, after, paired=True, direct=True, top=77, device=device).edges.equals(edges[:77])


@pytest.mark.parametrize("device", DEVICES)
def test_identical_genes_tie_without_harm(device):
    before, after, _ = dgrn.simulate_samples(300, 12)
    before.iloc[:200] = before.iloc[0]
    edges = by_paper(
        before, before + after * (np.arange(300) % 2)[:, None], paired=True, direct=True, device=device
    ).edges
    assert len(edges) == 300 * direct.CANDIDATES
    assert not (edges["regulator"] == edges["target"]).any()
    assert np.isfinite(edges[["score", "effect"]]).all(axis=None)


def test_a_bystander_falls_and_a_masked_regulator_rises():
    before, after, _ = dgrn.simulate_samples(100, 100, differential=0)
    cause, twin, weak, noise = np.random.default_rng(0).standard_normal((4, 100))
    before.loc[["G1", "G2", "G3"]] = np.array([cause, cause + 0.5 * twin, weak]) + 6
    after.loc["G9"] = 6 + cause - 0.4 * weak + 0.2 * noise
    plain, edges = (by_paper(before, after, paired=True, direct=on).edges for on in (False, True))
    assert set(plain[plain["target"] == "G9"]["regulator"][:2]) == {"G1", "G2"}
    assert edges[["regulator", "target", "sign"]][:2].values.tolist() == [["G1", "G9", 1], ["G3", "G9", -1]]
    assert edges.set_index(["regulator", "target"])["score"]["G2", "G9"] < edges["score"][1] / 20


def test_direct_edges_are_more_accurate_on_the_papers_simulation():
    before, after, truth = dgrn.simulate_samples(500, 40, differential=0.1, parents=5)
    plain, better = (by_paper(before, after, paired=True, direct=on, top="all") for on in (False, True))
    assert dgrn.evaluate(better, truth).aupr > 1.4 * dgrn.evaluate(plain, truth).aupr


@pytest.mark.parametrize("regulators", [None, ["G3", "G40", "G5"], ["G7"]])
@pytest.mark.parametrize("is_direct", [False, True])
def test_the_gene_summary_adds_up_the_plan_and_the_edges(regulators, is_direct):
    before, after, _ = dgrn.simulate_samples(90, 30)
    network = by_paper(before, after, paired=True, top=60, regulators=regulators, relax=0.1, direct=is_direct)
    genes, plan = network.tables["genes"].set_index("gene"), network.scores()
    expected = {
        "outgoing_mass": plan.sum(axis=1),
        "incoming_mass": plan.sum(),
        "self_mass": pd.Series({gene: plan.loc[gene, gene] for gene in plan.index}),
        "out_degree": network.edges["regulator"].value_counts(),
        "in_degree": network.edges["target"].value_counts(),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(genes[name], values.reindex(genes.index, fill_value=0), rtol=1e-4, err_msg=name)


def test_an_edge_table_that_cannot_fit_is_refused():
    before, after, _ = dgrn.simulate_samples(20_000, 8)
    with pytest.raises(dgrn.InputError, match="400,000,000 edges"):
        by_paper(before, after, paired=True, top="all", memory="4GB")


def test_swapping_the_conditions_reverses_every_edge():
    before, after, _ = dgrn.simulate_samples(80, 30)
    forward, backward = by_paper(before, after, paired=True), by_paper(after, before, paired=True)
    np.testing.assert_allclose(forward.scores(), backward.scores().T, rtol=1e-4)
