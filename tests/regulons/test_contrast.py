"""The change between conditions and its error, against SciPy and against the definitions."""

import numpy as np
import pytest
from scipy import linalg, stats

from dgrn.regulons.contrast import Errors, contrast, q_values


def p_values(values, condition, subject, covariates=None, borrowed=0):
    design = contrast(condition, subject, np.zeros((len(condition), 0)) if covariates is None else covariates)
    errors, residuals = Errors(design, len(values)), values - values @ design.basis @ design.basis.T
    for columns in np.array_split(np.random.default_rng(0).permutation(len(condition)), 3):
        errors.add(columns, residuals[:, columns])
    return errors.p_values(values @ design.weights, borrowed)


def test_pairs_give_the_paired_t_test():
    values = np.random.default_rng(0).normal(size=(20, 14))
    found = p_values(values, np.repeat([0, 1], 7), np.tile(np.arange(7), 2))
    np.testing.assert_allclose(found, stats.ttest_rel(values[:, :7], values[:, 7:], axis=1).pvalue)


def test_equal_groups_give_students_t_test_and_repeats_count_once():
    values = np.random.default_rng(0).normal(size=(20, 10))
    expected = stats.ttest_ind(values[:, :5], values[:, 5:], axis=1).pvalue
    np.testing.assert_allclose(p_values(values, np.repeat([0, 1], 5), np.arange(10)), expected)
    thrice = np.repeat(values, 3, axis=1), np.repeat([0, 1], 15), np.repeat(np.arange(10), 3)
    np.testing.assert_allclose(p_values(*thrice), expected)


@pytest.mark.parametrize("seed", range(5))
def test_any_design_equals_the_estimator_written_out(seed):
    rng = np.random.default_rng(seed)
    condition, subject = rng.permutation(30) % 2, np.unique(rng.integers(16, size=30), return_inverse=True)[1]
    covariates, values = rng.normal(size=(30, 2)), rng.normal(size=(6, 30))
    model = np.column_stack([np.ones(30), covariates, condition])
    weights, rest = np.linalg.pinv(model)[-1], np.eye(30) - model @ np.linalg.pinv(model)
    members = [np.flatnonzero(subject == code) for code in range(subject.max() + 1)]
    parts = np.array([weights[at] @ linalg.inv(linalg.sqrtm(rest[np.ix_(at, at)])) @ rest[at] for at in members])
    spectrum = np.linalg.eigvalsh(parts @ parts.T)
    t = values @ weights / np.linalg.norm(values @ parts.T, axis=1)
    expected = 2 * stats.t.sf(abs(t), spectrum.sum() ** 2 / (spectrum**2).sum())
    np.testing.assert_allclose(p_values(values, condition, subject, covariates), expected)


def test_p_values_hold_for_unequal_numbers_of_cells_from_a_few_donors():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(8), [10, 40, 20, 80, 15, 30, 60, 25])
    values = rng.normal(size=(4000, 8))[:, subject] + rng.normal(size=(4000, len(subject)))
    assert (p_values(values, subject // 4, subject) < 0.05).mean() < 0.065


@pytest.mark.parametrize("unlike", [0.0, 0.4, 1.5])
def test_borrowing_between_rows_holds_and_adds_power(unlike):
    rng = np.random.default_rng(0)
    spread, design = rng.lognormal(0, unlike, (20_000, 1)), (np.repeat([0, 1], 3), np.arange(6))
    noise = spread * rng.normal(size=(20_000, 6))
    assert (p_values(noise, *design, borrowed=4) < 0.01).mean() < 0.013
    alone, together = (p_values(noise + 6 * spread * design[0], *design, borrowed=most) < 1e-3 for most in (0, 4))
    assert together.mean() > alone.mean()


def test_two_subjects_give_no_p_value():
    values = np.random.default_rng(0).normal(size=(3, 40))
    assert np.isnan(p_values(values, np.repeat([0, 1], 20), np.arange(40) // 10)).all()


def test_q_values_are_scipys():
    p = np.random.default_rng(0).random(200).round(2) ** 3
    np.testing.assert_allclose(q_values(p), stats.false_discovery_control(p))
