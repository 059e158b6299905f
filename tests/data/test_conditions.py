"""Checking, matching, normalising and filtering two conditions."""

import tracemalloc
from importlib.resources import files

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from dgrn.data import limits
from dgrn.errors import InputError
from tests.support.loading import load_conditions

GENES = [f"G{n:02}" for n in range(40)]
SAMPLES = [f"S{n}" for n in range(8)]


def tables(draw=lambda rng, shape: rng.uniform(2, 9, shape), seed=0):
    rng = np.random.default_rng(seed)
    return [pd.DataFrame(draw(rng, (40, 8)), GENES, SAMPLES) for _ in range(2)]


def counts(rng, shape):
    return rng.poisson(rng.uniform(1, 200, (shape[0], 1)) * rng.uniform(0.3, 3, shape[1])).astype(float)


def log_cpm(table):
    return np.log2(1 + 1e6 * table / table.sum())


def assert_same(found, expected):
    for name in ("genes", "before", "after", "before_samples", "after_samples", "regulators"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), strict=True)


def test_pairing_is_never_guessed():
    before, after = tables()
    after = after.rename(columns={"S0": "T0"})
    with pytest.raises(InputError, match=r"share 7 sample names.*--paired.*--unpaired"):
        load_conditions(before, after)
    data = load_conditions(before, after, paired=True)
    assert list(data.before_samples) == list(data.after_samples) == SAMPLES[1:]
    assert load_conditions(before, after, paired=False).after.shape == (40, 8)
    assert not load_conditions(before, after.add_prefix("x")).paired
    with pytest.raises(InputError, match="named alike"):
        load_conditions(before, after.add_prefix("x"), paired=True)
    with pytest.raises(InputError, match="repeated in the after table: S1"):
        load_conditions(before, after.rename(columns={"S2": "S1"}), paired=True)


def test_genes_are_judged_on_the_samples_used():
    before, after = tables()
    after["extra"] = 5.0
    after.loc["G01", SAMPLES], after.loc["G02", "extra"] = 3.0, np.nan
    assert list(load_conditions(before, after, paired=True).left_out) == ["G01"]
    assert list(load_conditions(before, after, paired=False).left_out) == ["G02"]


def test_an_empty_sample_is_named():
    before, after = tables()
    with pytest.raises(InputError, match="Sample S3 of the after table has no value for 40 of 40"):
        load_conditions(before, after.assign(S3=np.nan), paired=True)


def test_the_gastric_data_and_the_papers_simulation_pass_unchanged():
    from ot_grn.generate_simulated_data import generate_simulated_data

    paths = [files("ot_grn") / "data" / f"{kind}_data_source1.csv" for kind in ("normal", "tumor")]
    data = load_conditions(*paths, paired=True)
    for found, path in zip((data.before, data.after), paths, strict=True):
        expected = pd.read_csv(path, index_col=0, dtype=str).astype(float)
        np.testing.assert_array_equal(found, expected.loc[data.genes, data.before_samples])
    assert data.before.shape == (6276, 43)
    np.random.seed(0)
    for genes, share, parents in [(20, 0.5, 3), (50, 0.5, 10), (200, 0.2, 5), (200, 0.8, 20)] * 10:
        arrays = generate_simulated_data(genes, 20, share, parents)[:2]
        data = load_conditions(
            *(pd.DataFrame(x).rename("G{:03}".format).rename(columns="{:02}".format) for x in arrays), paired=True
        )
        np.testing.assert_array_equal([data.before, data.after], arrays)


@pytest.mark.parametrize("unit", ["counts", "TPM"])
def test_unlogged_values_are_normalised(unit):
    before, after = (table if unit == "counts" else 1e6 * table / table.sum() for table in tables(counts))
    data = load_conditions(before, after, paired=True)
    np.testing.assert_allclose([data.before, data.after], [log_cpm(before), log_cpm(after)], rtol=1e-6)
    assert sum("Normalised" in note for note in data.notes) == 1
    np.testing.assert_array_equal(load_conditions(before, after, paired=True, normalise="off").after, after)


def test_both_conditions_are_treated_alike_and_the_notes_say_how():
    logged, raw = tables()[0], tables(counts)[1]
    strong = logged * np.where(np.arange(40) < 4, 30, 1)[:, None]  # a few large responses are no other scale
    data = load_conditions(logged, strong, paired=True)
    np.testing.assert_array_equal([data.before, data.after], [logged, strong])
    assert any("as they are, because" in note for note in data.notes)
    data = load_conditions(raw + 0.5, raw, paired=True)  # estimated counts beside whole ones
    np.testing.assert_allclose([data.before, data.after], [log_cpm(raw + 0.5), log_cpm(raw)], rtol=1e-6)
    np.testing.assert_allclose(load_conditions(logged, raw, paired=True, normalise="on").before, log_cpm(logged), 1e-6)


@pytest.mark.parametrize("unit", ["counts", "TPM"])
def test_conditions_on_different_scales_are_refused(unit):
    logged, raw = tables()[0], tables(counts)[1]
    with pytest.raises(InputError, match="different scales: the after table has"):
        load_conditions(logged, raw if unit == "counts" else 1e6 * raw / raw.sum(), paired=True)


def test_tpm_with_few_large_values_is_not_taken_for_logarithms():
    rng = np.random.default_rng(0)
    levels = rng.lognormal(0.5, 1.2, (2000, 1))
    before, after = (pd.DataFrame(levels * rng.lognormal(0, 0.3, (2000, 8))).add_prefix("G", axis=0) for _ in range(2))
    assert (before > 50).mean(axis=None) < 0.005
    data = load_conditions(before, after, paired=True)
    np.testing.assert_allclose(data.after, log_cpm(after).loc[data.genes], rtol=1e-6)


def test_a_stray_large_value_does_not_make_logarithms_counts():
    before, after = tables()
    before.iloc[0, 0] = after.iloc[1, 1] = 999
    np.testing.assert_array_equal(load_conditions(before, after, paired=True).before, before)


def test_negative_values_are_fine_while_means_are_positive():
    before, after = tables()
    before.iloc[0, 0] = -0.5
    np.testing.assert_array_equal(load_conditions(before, after, paired=True).before, before)
    with pytest.raises(InputError, match="negative values"):
        load_conditions(before, after, paired=True, normalise="on")


def test_listed_regulators_are_spared_by_most_variable_alone():
    before, after = tables()
    before.loc[["G05", "G06"]] = after.loc[["G05", "G06"]] = np.linspace(0, 0.01, 8)
    before.loc["G07"] = after.loc["G07"] = np.eye(8)[0] / 10  # seen in too few samples to be spared
    both = pd.concat([before, after], axis=1)
    cases = [
        ({"min_mean": 1}, both.mean(axis=1) >= 1, []),
        ({"min_detected": 0.9}, (both > 0).mean(axis=1) >= 0.9, []),
        ({"most_variable": 10}, both.var(axis=1).rank(ascending=False) <= 10, ["G05"]),
    ]
    for options, passing, spared in cases:
        data = load_conditions(before, after, paired=True, regulators=["G39", "G05", "G07", "absent"], **options)
        assert list(data.genes) == sorted({*both.index[passing], *spared, "G39"})
        assert list(data.genes[data.regulators]) == [*spared, "G39"]
        assert {"G06", "G07"} <= set(data.left_out)
        np.testing.assert_array_equal(data.after, after.loc[data.genes])


@pytest.fixture
def one_matrix():
    before, after = tables()
    whole = pd.concat([after, before], axis=1).set_axis([f"lib-{n}" for n in range(16)], axis=1)
    sheet = pd.DataFrame({"name": whole.columns, "Condition": ["tumour"] * 8 + ["normal"] * 8, "patient": SAMPLES * 2})
    return whole, sheet, load_conditions(before, after, paired=True)


def test_one_matrix_with_annotations_stands_for_two(one_matrix, tmp_path):
    whole, sheet, expected = one_matrix
    sheet.sample(frac=1, random_state=0).to_csv(tmp_path / "sheet.csv", sep=";", index=False)
    sheet.to_excel(tmp_path / "sheet.xlsx", index=False)
    sheet.set_index("name").to_csv(tmp_path / "r.txt", sep="\t", index_label=False)
    for source in (sheet, sheet.set_index("name"), *(tmp_path / name for name in ("sheet.csv", "sheet.xlsx", "r.txt"))):
        assert_same(load_conditions(whole, sample_sheet=source, paired=True), expected)
    for renamed in (whole.rename(columns="mapped/{}.bam".format), whole.rename(columns=lambda n: n.replace("-", "."))):
        assert_same(load_conditions(renamed, sample_sheet=sheet, paired=True), expected)
    assert_same(load_conditions(whole.iloc[:, 8:], whole.iloc[:, :8], sample_sheet=sheet, paired=True), expected)
    assert_same(
        load_conditions(anndata.AnnData(whole.T, sheet.set_index("name").rename_axis(None)), paired=True), expected
    )
    assert_same(load_conditions(whole.T.join(sheet.set_index("name")), samples_in_rows=True, paired=True), expected)
    turned = load_conditions(whole, sample_sheet=sheet, compare=["tumour", "normal"], paired=True)
    np.testing.assert_array_equal(turned.before, expected.after)


def test_sample_sheets_that_leave_doubt(one_matrix):
    whole, sheet, _ = one_matrix
    for changed, options, cause in [
        (None, {}, "Two conditions are needed"),
        (sheet.replace({"tumour": "A", "normal": "B"}), {}, "--compare BEFORE AFTER"),
        (sheet, {"compare": ["normal", "tumor"]}, "There are normal, tumour"),
        (sheet, {"subject": "donor"}, "no such column.*patient"),
        (sheet.assign(name="x"), {}, "No column of the sample sheet"),
        (sheet.replace({"S1": "S0"}), {}, "more than one sample"),
        (pd.concat([sheet, sheet[:1].assign(patient="S5")]), {}, "different rows for sample lib-0"),
        (sheet.assign(Condition=["Tumour", *sheet["Condition"][1:]]), {}, "both 'Tumour' and 'tumour'"),
    ]:
        with pytest.raises(InputError, match=cause):
            load_conditions(whole, sample_sheet=changed, paired=True, **options)


def test_samples_that_the_sheet_lacks_are_left_out_and_named(one_matrix):
    whole, sheet, expected = one_matrix
    data = load_conditions(whole.assign(blank=1.0), sample_sheet=sheet, paired=True)
    assert_same(data, expected)
    assert any("sample sheet lacks: blank" in note for note in data.notes)


@pytest.mark.parametrize("logged", [False, True])
def test_cells_are_summed_per_donor_and_condition(tmp_path, logged):
    rng = np.random.default_rng(0)
    cells = pd.DataFrame(rng.poisson(0.6, (600, 40)), [f"c{n}" for n in range(600)], GENES)
    cells = np.log1p(cells) if logged else cells
    obs = pd.DataFrame(
        {"who": rng.choice(SAMPLES, 600), "group": rng.choice(["ctrl", "stim", "other"], 600)}, cells.index
    )
    data = anndata.AnnData(sparse.csr_matrix(cells), obs, pd.DataFrame(index=GENES))
    data.write_h5ad(path := tmp_path / "cells.h5ad")
    options = {"sum_by": "who", "compare": ["ctrl", "stim"], "paired": True}
    found = load_conditions(path, **options)
    groups = cells.groupby([obs["group"], obs["who"]], observed=True)
    expected = groups.mean().loc["stim"].T if logged else log_cpm(groups.sum().loc["stim"].T)
    np.testing.assert_allclose(found.after, expected, rtol=1e-6)
    assert_same(load_conditions(data[rng.permutation(600), rng.permutation(40)], **options), found)


def test_a_sparse_matrix_is_not_made_dense():
    rng = np.random.default_rng(0)
    values = sparse.vstack([sparse.csr_matrix(rng.poisson(1, (50, 1_000))), sparse.csr_matrix((20_000, 1_000))])
    data = anndata.AnnData(values.T.tocsr())
    tracemalloc.start()
    found = load_conditions(data, data, paired=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.before.shape == (50, 1_000)
    assert peak < np.prod(values.shape)  # an eighth of one dense copy


@pytest.mark.parametrize("seed", range(12))
def test_order_and_storage_change_no_bit(seed):
    rng = np.random.default_rng(seed)
    draw = [counts, lambda rng, shape: rng.lognormal(4, 2, shape), lambda rng, shape: rng.uniform(1, 9, shape)][
        seed % 3
    ]
    pair = [
        table.rename({"G01": "G00", "G02": "G00"}).drop(GENES[20 + side])
        for side, table in enumerate(tables(draw, seed))
    ]
    pair[0].iloc[7], pair[1].iloc[9, 2] = 4, np.nan
    options = {"paired": bool(seed % 2), "regulators": GENES[::3], "most_variable": 25}
    expected = load_conditions(*pair, **options)
    for store in (
        lambda table: table,
        lambda table: pd.DataFrame(np.ascontiguousarray(table), table.index, table.columns, copy=False),
        lambda table: table.astype(pd.SparseDtype(float, 0)),
    ):
        shuffled = [store(table.iloc[rng.permutation(39), rng.permutation(8)]) for table in pair]
        found = load_conditions(*shuffled, **options)
        assert_same(found, expected)
        assert (found.left_out, found.notes) == (expected.left_out, expected.notes)
        assert found.before.flags.c_contiguous


def test_the_callers_tables_are_not_changed():
    before, after = (table.rename({"G01": "G00"}) for table in tables(counts))
    copy = before.copy()
    load_conditions(before, after, paired=True, normalise="off").before[:] = 0
    pd.testing.assert_frame_equal(before, copy)


@pytest.mark.parametrize(("limit", "value"), [("MAX_GENES", 39), ("MAX_SAMPLES", 7), ("MAX_VALUES", 300)])
def test_limits(monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=f"the limit is {value}"):
        load_conditions(*tables(), paired=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"normalize": "on"}, "no option 'normalize'. Did you mean 'normalise'"),
        ({"normalise": "yes"}, "auto, on or off"),
        ({"min_detected": 10}, "from 0 to 1"),
        ({"most_variable": 0}, "from 1 to"),
        ({"compare": "ab"}, "2 different names"),
        ({"layer": "counts"}, "no layers"),
        ({"min_mean": 100}, "0 usable genes"),
        ({"regulators": []}, "list of regulators is empty"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        load_conditions(*tables(), paired=True, **options)
