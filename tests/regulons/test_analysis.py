"""Drivers and activities on arrays."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from dgrn.regulons.analysis import Samples, analyse
from dgrn.regulons.enrichment import enrichment
from dgrn.regulons.weights import weigh_targets
from tests.support.regulons import REGULATORS, perturb

OWN = np.arange(REGULATORS)


def regulons_of(study):
    prior, genes = study.prior, study.values.index
    return sparse.csr_array((prior["weight"], [genes.get_indexer(prior[end]) for end in ("source", "target")]))


def run(study, values=None, regulons=None, covariates=None, pieces=1, store=np.asarray, most=REGULATORS):
    values = np.asarray(study.values if values is None else values)
    regulons = regulons_of(study) if regulons is None else regulons
    regulons.resize(REGULATORS, len(values))
    count = values.shape[1]
    covariates = np.zeros((count, 0)) if covariates is None else covariates
    samples = Samples((study.sheet["condition"] == "treated").to_numpy(int), np.arange(count), covariates)
    blocks = [(at, store(values[:, at])) for at in np.array_split(np.arange(count)[::-1], pieces)]
    return analyse(lambda: blocks, samples, regulons, OWN, known=True, most=most)


def test_enrichment_is_the_correlation_of_weights_and_changes():
    rng = np.random.default_rng(0)
    regulons, statistic = sparse.random_array((5, 300), density=0.1, rng=rng, format="csr"), rng.normal(size=300)
    expected = [stats.pearsonr(row, statistic).statistic * np.sqrt(300) for row in regulons.toarray()]
    np.testing.assert_allclose(enrichment(regulons, statistic), expected)


@pytest.mark.parametrize("samples", [(2, 2), (5, 5), (8, 40)])
def test_drivers_are_found_though_their_mrna_shows_nothing(samples):
    found = run(perturb(samples, (5, -5)))
    assert set(found.order[:2]) == {0, 1}
    assert found.ranking.direction[:2].tolist() == [1, -1]
    assert np.isnan(found.q).all() if samples == (2, 2) else np.flatnonzero(found.q < 0.05).tolist() == [0, 1]


def test_a_regulators_own_change_adds_to_the_evidence():
    hidden, shown = (run(perturb(in_mrna=in_mrna)).ranking.score[:2] for in_mrna in (False, True))
    assert (shown > hidden + 1).all()


@pytest.mark.parametrize("samples", [(3, 3), (10, 10), (5, 40)])
def test_q_values_hold_when_nothing_changed(samples):
    assert sum((run(perturb(samples, (), seed=seed)).q < 0.05).any() for seed in range(60)) <= 3


def test_q_values_hold_among_true_drivers():
    called = np.array([run(perturb((8, 8), (3, -3, 3, 2, -2), seed=seed)).q < 0.05 for seed in range(150)])
    assert called[:, :3].mean() > 0.8
    assert (called[:, 5:].sum(axis=1) / np.maximum(called.sum(axis=1), 1)).mean() < 0.05


def test_activities_follow_the_truth_and_the_direction():
    study = perturb((20, 20))
    found = run(study)
    assert (
        np.median([np.corrcoef(*rows)[0, 1] for rows in zip(found.activity, study.activity.to_numpy(), strict=True)])
        > 0.95
    )
    change = found.activity[:, 20:].mean(axis=1) - found.activity[:, :20].mean(axis=1)
    np.testing.assert_array_equal(np.sign(change), found.ranking.direction)


def test_a_covariate_that_leans_to_one_condition_changes_nothing():
    study = perturb((12, 12), ())
    batch = np.r_[np.zeros(10), np.ones(2), np.zeros(2), np.ones(10)][:, None] - 0.5
    effect = regulons_of(study)[[7]].toarray().ravel()
    moved = study.values + 5 * np.outer(np.pad(effect, (0, len(study.values) - len(effect))), batch)
    assert run(study, moved).order[0] == 7
    clean, adjusted = (run(study, values, covariates=batch) for values in (None, moved))
    np.testing.assert_allclose(adjusted.ranking.score, clean.ranking.score, rtol=1e-4)
    np.testing.assert_allclose(adjusted.activity, clean.activity, atol=1e-3)


def test_one_target_makes_no_driver():
    study = perturb(shifts=(2,))
    values, regulons = study.values.copy(), regulons_of(study).tolil()
    regulons[5] = 0
    regulons[5, 100] = 1
    values.iloc[100, 10:] += 20
    found = run(study, values, regulons.tocsr())
    assert found.q[5] > 0.5
    assert found.ranking.score[5] < found.ranking.score[0]


def test_enough_samples_reverse_a_wrong_sign():
    study = perturb((100, 100), ())
    regulons, residuals = regulons_of(study), study.values.sub(study.values.mean(axis=1), axis=0).to_numpy()
    regulons.resize(REGULATORS, len(residuals))
    assert (np.sign(weigh_targets(abs(regulons), OWN, residuals, 199).data) == regulons.data).mean() > 0.95


def test_blocks_and_sparsity_change_nothing_and_only_the_best_activities_are_kept():
    study = perturb()
    whole, split = run(study), run(study, pieces=4, store=sparse.csc_array, most=2)
    pd.testing.assert_series_equal(pd.Series(split.q), pd.Series(whole.q), rtol=1e-4)
    np.testing.assert_allclose(split.activity, whole.activity[:2], atol=1e-3)
