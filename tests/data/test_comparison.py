"""The designs that the fused cost takes: one condition, covariates, subjects, few samples and sparse cells."""

import tracemalloc

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from dgrn.errors import InputError
from tests.support.loading import load_conditions

GENES = [f"G{n:03}" for n in range(200)]


def study(**columns):
    """A matrix of noise on a log scale, and its sample sheet."""
    sheet = pd.DataFrame(columns)
    sheet.insert(0, "sample", [f"s{n:02}" for n in range(len(sheet))])
    return pd.DataFrame(np.random.default_rng(0).normal(5, 1, (200, len(sheet))), GENES, sheet["sample"]), sheet


def halves(before, after):
    return ["control"] * before + ["treated"] * after


def load(values, sheet=None, **options):
    return load_conditions(values, sample_sheet=sheet, fused=True, **options)


def test_one_table_is_one_condition():
    values, sheet = study(condition=halves(8, 8))
    data = load(values)
    assert not data.compared
    np.testing.assert_array_equal(data.values.dense(), values)
    assert list(load(values, sheet, where="condition=treated").samples) == list(values.columns[8:])
    for options in ({"paired": True}, {"compare": ["a", "b"]}):
        with pytest.raises(InputError, match="Two conditions are needed"):
            load(values, **options)
    with pytest.raises(InputError, match="'treated', and the others in none"):
        load(values, sheet.replace("control", ""))


def test_a_gene_that_is_silent_in_one_condition_stays_and_a_rare_one_goes():
    values, sheet = study(condition=halves(12, 12))
    values.iloc[0, :12], values.iloc[1], values.iloc[2, 3:] = 0, 0, 0
    data = load(values, sheet, regulators=GENES[:4])
    assert data.left_out == {"G001": "constant in all samples", "G002": "seen in fewer than 6 samples"}
    assert list(data.genes[data.regulators]) == ["G000", "G003"]


def test_z_scores_need_no_flag():
    values, sheet = study(condition=halves(8, 8))
    np.testing.assert_array_equal(load(values - 5, sheet).values.dense(), values - 5)


def test_few_samples_need_a_prior():
    assert load(*study(condition=halves(2, 2)), prior_regulators=["G001", "X"]).regulators.tolist() == [1]
    assert len(load(*study(condition=halves(4, 4))).samples) == 8
    with pytest.raises(InputError, match=r"at least 7 samples.*--prior"):
        load(*study(condition=halves(3, 3)))
    with pytest.raises(InputError, match="at least 2 samples"):
        load(*study(condition=halves(1, 9)), prior_regulators=["G001"])


def test_partly_paired_samples_are_all_used_with_the_pairs_first():
    values, sheet = study(condition=halves(4, 5), who=[*"dcba", *"zbxdy"])
    data = load(values, sheet, subject="who")
    assert (data.pairs, "".join(data.before_samples), "".join(data.after_samples)) == (2, "bdac", "bdxyz")
    assert data.subject.tolist() == [0, 1, 2, 3, 0, 1, 4, 5, 6]
    np.testing.assert_array_equal(data.values.dense(), values[data.samples])
    assert len(set(load(values, sheet, subject="who", paired=False).subject)) == 9


def test_repeats_of_a_subject_share_its_code_and_more_columns_make_pairs():
    values, sheet = study(condition=halves(6, 6), donor=[*"aabbcc"] * 2, hour=[1, 2] * 6)
    for options in ({}, {"paired": True}, {"subject": "donor"}):
        data = load(values, sheet, **options)
        assert (data.pairs, data.subject.tolist()) == (0, [0, 0, 1, 1, 2, 2] * 2)
    assert load(values, sheet, paired=False).subject.tolist() == np.repeat(range(6), 2).tolist()
    assert load(values, sheet, subject=["donor", "hour"]).pairs == 6


@pytest.mark.parametrize(("copies", "noise"), [(2, 0), (2, 0.7), (3, 0.3)])
def test_near_copies_count_as_one_subject(copies, noise):
    rng = np.random.default_rng(0)
    before, after = (
        pd.DataFrame(np.repeat(rng.normal(size=(200, 10)), copies, axis=1), GENES).rename(columns="{:02}".format)
        + noise * rng.normal(size=(200, 10 * copies))
        for _ in range(2)
    )
    data = load_conditions(before, after, paired=True, fused=True)
    assert data.subject.tolist() == np.repeat(range(10), copies).tolist() * 2
    assert any("near-copies" in note for note in data.notes)


def test_batches_and_independent_samples_are_no_copies():
    values, sheet = study(condition=halves(12, 12), batch=[*"abcd"] * 6)
    assert len(set(load(values, sheet).subject)) == 24
    values += np.tile(np.random.default_rng(1).normal(0, 3, (200, 4)), 6)
    assert len(set(load(values, sheet, covariates="batch").subject)) == 24


def test_covariates_are_taken_from_the_samples_used():
    values, sheet = study(condition=[*halves(6, 6), "other"], age=[*range(12), None], lot=[*"ab"] * 6 + ["c"])
    data = load(values, sheet, compare=["control", "treated"], covariates=["age", "lot"])
    assert (data.covariate_names, data.unused) == (["age", "lot=b"], {"in neither condition": 1})
    np.testing.assert_allclose(data.covariates.T, [np.arange(12) - 5.5, [-0.5, 0.5] * 6])


def test_covariates_that_leave_nothing_are_refused():
    values, sheet = study(condition=halves(4, 4), batch=[*"aabbccdd"], age=[3, 1, 4, 1, 5, 9, 2, 6], sex=[*"fm"] * 4)
    with pytest.raises(InputError, match="tell which condition"):
        load(values, sheet, covariates="batch")
    with pytest.raises(InputError, match=r"at least 9 samples.*2 terms"):
        load(values, sheet, covariates=["age", "sex"])
    with pytest.raises(InputError, match="--cost paper cannot"):
        load_conditions(values, sample_sheet=sheet, covariates="age")


def test_names_that_both_conditions_use_are_told_apart():
    values, _ = study(condition=halves(3, 3))
    assert list(load_conditions(values, values + 1, paired=True, fused=True).samples[5:7]) == [
        "before:s05",
        "after:s00",
    ]


@pytest.fixture(scope="module")
def cells():
    rng = np.random.default_rng(0)
    counts = sparse.random_array((6000, 3000), density=0.02, rng=rng, format="csr", dtype=np.float32)
    counts.data = np.ceil(3 * counts.data)
    obs = pd.DataFrame({"condition": rng.choice(["ctrl", "stim", "other"], 6000, p=[0.49, 0.49, 0.02])})
    names = [f"G{n}" for n in rng.permutation(3000)]
    return anndata.AnnData(sparse.csr_matrix(counts), obs.rename("c{}".format), pd.DataFrame(index=names))


@pytest.mark.parametrize("on_disk", [False, True])
def test_cells_stay_sparse_and_are_scaled_to_their_median_total(cells, on_disk, tmp_path):
    if on_disk:
        cells.write_h5ad(tmp_path / "cells.h5ad")
    load(cells, compare=["ctrl", "stim"])  # loads the compiled loops
    tracemalloc.start()
    data = load(tmp_path / "cells.h5ad" if on_disk else cells, compare=["ctrl", "stim"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert data.values.sparse
    assert peak < 2 * np.prod(cells.shape)  # half of one dense copy
    counts = cells[data.samples, data.genes].X.toarray().T
    expected = np.log2(1 + counts / counts.sum(axis=0) * np.median(counts.sum(axis=0)))
    np.testing.assert_allclose(data.values.dense(), expected, rtol=1e-5)
    right = np.random.default_rng(0).normal(size=(len(data.samples), 2))
    np.testing.assert_allclose(data.values.times(right), expected @ right, atol=1e-3)
    assert all(len(set(data.condition[columns])) == 1 for columns, _ in data.values.blocks())
