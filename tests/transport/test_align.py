"""Sample alignment: against POT and ot-grn, and on cohorts whose true pairs are known."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import ot
import pandas as pd
import pytest

import dgrn
from dgrn.transport.align import align, match
from dgrn.transport.factors import find_factors, standardise
from tests.support.cohorts import simulate_cohorts


def gastric():
    """Sorted, since ot-grn gives them in an order that changes with each process."""
    tables = pytest.importorskip("ot_grn").load_gastric_cancer_data(paired=False)
    return [table.sort_index().sort_index(axis=1) for table in tables]


def right(found, before, after):
    return np.asarray(before.columns[found.before] == after.columns[found.after])


@pytest.mark.parametrize(("n", "m", "budget"), [(9, 9, 9), (9, 9, 4), (7, 12, 7), (12, 7, 7), (12, 7, 3), (5, 8, 1)])
def test_exact_partial_transport_equals_pots(n, m, budget):
    cost = np.random.default_rng(n * budget).random((n, m))
    plan = ot.partial.partial_wasserstein(np.ones(n), np.ones(m), cost, m=budget)
    np.testing.assert_array_equal(match(cost, budget), np.nonzero(plan > 0.5))


@pytest.mark.parametrize("components", [None, 30])
def test_the_papers_alignment_equals_the_authors(components):
    ot_grn = pytest.importorskip("ot_grn")
    before, after, _ = (table.to_numpy() for table in dgrn.simulate_samples(200, 30))
    after = after[:, np.random.default_rng(0).permutation(30)]
    theirs = ot_grn.double_ot(before, after, paired=False, n_components=components, return_alignment=True)[1]
    found = align(before, after, method="paper", components=components)
    np.testing.assert_array_equal((found.before, found.after), np.nonzero(theirs))


@pytest.mark.parametrize("method", ["whitened", "paper"])
@pytest.mark.parametrize("samples", [(20, 30), (30, 20)])
def test_a_budget_gives_exactly_so_many_pairs_and_no_sample_twice(method, samples):
    before, after, _ = simulate_cohorts(300, samples)
    found = align(before.to_numpy(), after.to_numpy(), method=method, budget=11)
    assert len(found.before) == len(set(found.before)) == len(set(found.after)) == len(found.confidence) == 11


def test_tiny_regularisation_is_refused_and_zero_is_exact():
    before, after, _ = dgrn.simulate_samples(100, 20)
    with pytest.raises(dgrn.InputError, match="0 for the exact"):
        dgrn.double_ot(before, after, paired=False, align="paper", align_reg=1e-4)
    pairs = dgrn.double_ot(before, after, paired=False, align="paper", align_reg=0).pairs
    assert (pairs["before"] == pairs["after"]).all()


def test_the_papers_alignment_converges_with_an_outlying_sample():
    before, after = (table.to_numpy().copy() for table in dgrn.simulate_samples(300, 100, differential=0)[:2])
    after[:3, 5] += 300
    assert align(before, after, method="paper").after.tolist() == list(range(100))


def test_the_papers_alignment_converges_with_subtypes_in_unequal_numbers():
    before, after, _ = simulate_cohorts(common=0, subtype=2, processes=0, seed=100)
    assert len(set(align(before.to_numpy(), after.to_numpy(), method="paper").after)) == 40


@pytest.mark.parametrize("value", [np.nan, 0.5])
def test_a_failed_or_unfinished_solve_is_an_error(monkeypatch, value):
    monkeypatch.setattr(ot.partial, "entropic_partial_wasserstein", lambda *_, **__: np.full((20, 20), value))
    with pytest.raises(dgrn.RunError, match="did not converge"):
        dgrn.double_ot(*dgrn.simulate_samples(50, 20)[:2], paired=False, align="paper")


@pytest.mark.parametrize("samples", [(40, 40), (30, 60), (60, 30)])
def test_subjects_are_found_through_batch_effects(samples):
    before, after, _ = simulate_cohorts(samples=samples, personal=0.2)
    found = align(before.to_numpy(), after.to_numpy())
    assert found.informative
    assert right(found, before, after).mean() >= 0.9
    assert right(align(before.to_numpy(), after.to_numpy(), method="paper", reg=0), before, after).mean() < 0.3


def test_confidence_tells_true_pairs_from_forced_ones():
    correct, confidence = [], []
    for seed in range(4):
        before, after, _ = simulate_cohorts(samples=(50, 50), common=30, personal=0.25, seed=seed)
        found = align(before.to_numpy(), after.to_numpy())
        correct, confidence = np.append(correct, right(found, before, after)), np.append(confidence, found.confidence)
    assert correct[confidence > 0.9].mean() > 0.9
    assert correct[confidence < 0.5].mean() < 0.25
    assert confidence.mean() == pytest.approx(correct.mean(), abs=0.12)


@pytest.mark.parametrize("seed", range(4))
def test_unrelated_cohorts_are_reported_and_paired_by_subtype(seed):
    before, after, subtype = simulate_cohorts(600, (30, 60), common=0, subtype=2, processes=0, seed=seed)
    network = dgrn.double_ot(before, after, top=10)
    assert any("no better than between unrelated cohorts" in note for note in network.info["notes"])
    assert (network.pairs["confidence"] == 0).all()
    assert (subtype[network.pairs["before"]].to_numpy() == subtype[network.pairs["after"]].to_numpy()).mean() > 0.8


def test_gastric_patients_get_their_own_tumour():
    normal, tumour = gastric()
    assert right(align(normal.to_numpy(), tumour.to_numpy()), normal, tumour).sum() >= 38
    strangers = tumour.drop(columns=normal.columns)
    assert not align(normal.to_numpy(), strangers.to_numpy()).informative


def test_gastric_patients_are_found_on_half_the_genes():
    normal, tumour = gastric()
    for rng in map(np.random.default_rng, range(3)):
        genes = rng.choice(normal.index, len(normal) // 2, replace=False)
        before, after = normal.loc[genes, rng.choice(normal.columns, 30, replace=False)], tumour.loc[genes]
        assert right(align(before.to_numpy(), after.to_numpy()), before, after).sum() >= 15


def test_halves_of_one_real_cohort_are_not_informative():
    tumour = gastric()[1].to_numpy()
    splits = [np.split(np.random.default_rng(seed).permutation(100), 2) for seed in range(12)]
    found = [align(tumour[:, first], tumour[:, second]) for first, second in splits]
    assert sum(each.excess >= 4 for each in found) >= 4  # look-alikes do stand out
    assert sum(each.informative for each in found) <= 1


def test_look_alikes_within_the_conditions_too_are_no_subjects():
    rng = np.random.default_rng(0)
    twins = np.repeat(rng.normal(size=(500, 30)), 2, axis=1) + rng.normal(size=(500, 60))
    assert align(twins[:, ::2], twins[:, 1::2]).informative
    dealt = twins[:, rng.permutation(60)]
    found = align(dealt[:, :30], dealt[:, 30:])
    assert not found.informative
    assert not found.confidence.any()


@pytest.mark.parametrize("method", ["whitened", "paper"])
def test_many_cells_are_paired_in_tiles_like_with_like(method):
    rng = np.random.default_rng(0)
    kinds, markers = [rng.integers(3, size=size) for size in (300, 9000)], rng.normal(size=(60, 3))
    before, after = (markers[:, kind] + rng.normal(size=(60, len(kind))) for kind in kinds)
    found = align(before, after, method=method, budget=250, reg=0)
    assert len(set(found.before)) == len(set(found.after)) == len(found.before) == 250
    assert (kinds[0][found.before] == kinds[1][found.after]).mean() > 0.95
    assert not found.informative


def test_hidden_names_give_the_paired_result():
    before, after, _ = dgrn.simulate_samples(200, 30)
    hidden = after.set_axis([f"T{k}" for k in np.random.default_rng(0).permutation(30)], axis=1)
    aligned, paired = (
        dgrn.double_ot(before, hidden, top=500, cost="paper"),
        dgrn.double_ot(before, after, paired=True, top=500, cost="paper"),
    )
    assert aligned.edges.equals(paired.edges)
    assert aligned.pairs["confidence"].min() > 0.99
    assert aligned.info["alignment"]["informative"]


@pytest.mark.parametrize(("genes", "samples"), [(400, 60), (150, 700), (900, 600)])
def test_factors_are_those_of_the_singular_value_decomposition(genes, samples):
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((genes, samples))
    values = standardise(noise + rng.standard_normal((genes, 4)) @ rng.standard_normal((4, samples)) * 0.5)
    np.testing.assert_allclose(find_factors(values).strength[:4], np.linalg.svd(values)[1][:4], rtol=1e-3)
    assert len(find_factors(standardise(noise)).strength) <= 1


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(24))
def test_awkward_matrices_give_valid_pairs(seed):
    rng = np.random.default_rng(seed)
    genes, (n, m) = rng.choice([2, 3, 10, 200]), rng.integers(6, 20, 2)
    before, after = (np.log1p(rng.poisson(rng.choice([0.3, 20]), (genes, k))) for k in (n, m))
    if seed % 3 == 0:
        before[:, 3:] = before[:, rng.integers(3, size=n - 3)]
    if seed % 4 == 0:
        after = before
    found = align(before, after)
    assert len(set(found.before)) == len(set(found.after)) == min(before.shape[1], after.shape[1])
    assert ((found.confidence >= 0) & (found.confidence <= 1)).all()


def test_a_gene_that_is_constant_on_the_pairs_is_left_out():
    before, after, _ = dgrn.simulate_samples(200, 30)
    before = before.iloc[:, :20]
    after.loc["G7", before.columns] = 3.0
    network = dgrn.double_ot(
        before, after, paired=False, top=300, regulators=["G7", "G8", "G9"], permutations=2, cost="paper"
    )
    assert network.tables["left_out"].to_numpy().tolist() == [["G7", "constant on the aligned samples"]]
    without = dgrn.double_ot(
        before.drop("G7"), after.drop("G7"), paired=True, top=300, regulators=["G8", "G9"], cost="paper"
    )
    assert network.edges.drop(columns="q_value").equals(without.edges)


def test_an_alignment_that_cannot_fit_is_refused():
    before, after, _ = dgrn.simulate_samples(10, 2000)
    with pytest.raises(dgrn.InputError, match="Aligning 2,000 samples with 2,000"):
        dgrn.double_ot(before, after, paired=False, memory="600MB", top=10)


def test_the_default_alignment_does_not_import_pot():
    code = "import sys, dgrn; dgrn.double_ot(*dgrn.simulate_samples(40, 12)[:2], paired=False); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "dgrn.transport.align" in modules
    assert "ot" not in modules


def test_two_groups_of_one_real_cohort_share_no_subject():
    folder = Path(__file__).resolve().parents[3] / "shared" / "data" / "real" / "scanb_er"
    if not folder.exists():
        pytest.skip("the public data are not at ../shared/data")
    values, sheet = (pd.read_csv(folder / name, sep="\t", index_col=0) for name in ("expression.tsv.gz", "samples.tsv"))
    assert not align(*(values[sheet.index[sheet["nhg"] == grade]].to_numpy() for grade in ("G2", "G3"))).informative
