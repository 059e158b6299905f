"""Times, experiments and replicates."""

import anndata
import numpy as np
import pandas as pd
import pytest

from dgrn.data import limits
from dgrn.errors import InputError
from tests.support.loading import load_time_courses

GENES = [f"G{n}" for n in range(1, 7)]
TIMES = [0, 30, 60, 120, 240]
FIRST, SECOND = (pd.DataFrame(np.random.default_rng(n).uniform(0, 5, (6, 5)), GENES, TIMES) for n in range(2))


def assert_courses(data, *expected):
    assert list(data.genes) == list(expected[0].index)
    for experiment, table in zip(data.experiments, expected, strict=True):
        np.testing.assert_array_equal(experiment.times, table.columns)
        np.testing.assert_allclose(experiment.values, table, rtol=1e-14)


@pytest.mark.parametrize(
    "names",
    [
        "0 30 60 120 240",
        "0.0 3e1 60.0 1.2E+2 240",
        "t0 t30 t60 t120 t240",
        "X0 X30 X60 X120 X240",
        "time_0 time_30 time_60 time_120 time_240",
        "0 30min 1h 2h 4hr",
        "0min_rep1 30min_rep1 1h_rep1 2h_rep1 4h_rep1",
        "day0 day30 day60 day120 day240",
    ],
)
def test_ways_of_naming_times(tmp_path, names):
    FIRST.set_axis(names.split(), axis=1).iloc[:, ::-1].to_csv(path := tmp_path / "series.csv")
    assert_courses(load_time_courses(path), FIRST)


def test_decimal_commas_in_times(tmp_path):
    table = FIRST.set_axis([0, 0.5, 1.125, 2, 4], axis=1)
    table.rename(columns=lambda time: f"{time:g}".replace(".", ",")).to_csv(
        path := tmp_path / "a.csv", sep=";", decimal=","
    )
    assert_courses(load_time_courses(path), table)


def test_experiments_share_one_unit_of_time():
    hours = SECOND.rename(columns=lambda time: f"{time / 60}h")
    assert_courses(load_time_courses([FIRST.add_suffix(" min"), hours]), FIRST, SECOND)


@pytest.mark.parametrize("between", ["\n", "", "\t" * 6 + "\n", "\nTime\t" + "\t".join(GENES) + "\n"])
def test_the_dream_layout(tmp_path, between):
    second = SECOND.iloc[:, :4]
    blocks = (table.T.to_csv(sep="\t", header=False) for table in (FIRST, second))
    (path := tmp_path / "dream.tsv").write_text("Time\t" + "\t".join(GENES) + "\n\n" + between.join(blocks))
    assert_courses(load_time_courses(path), FIRST, second)


def test_times_in_rows(tmp_path):
    stacked = pd.concat([FIRST.T, SECOND.T]).rename_axis("Time")
    for frame in (stacked, stacked.reset_index(), stacked.rename_axis(None)):
        assert_courses(load_time_courses(frame), FIRST, SECOND)
    labelled = stacked.reset_index().assign(experiment=np.repeat([1, 2], 5)).sample(frac=1, random_state=0)
    for frame in (labelled, labelled.set_index("experiment")):
        assert_courses(load_time_courses(frame), FIRST, SECOND)
    assert_courses(load_time_courses(stacked.assign(replicate=np.repeat([1, 2], 5))), (FIRST + SECOND) / 2)
    assert_courses(load_time_courses(stacked.sort_index()), (FIRST + SECOND) / 2)
    rows = FIRST.T.rename_axis("time (min)").to_csv().splitlines(keepends=True)
    (path := tmp_path / "gap.csv").write_text("".join([*rows[:4], "\n", *rows[4:]]))
    assert_courses(load_time_courses(path), FIRST)


def test_numbered_genes(tmp_path):
    table = FIRST.set_axis([str(n) for n in range(11, 17)])
    for frame in (table.rename_axis("gene"), table.rename_axis("time"), table.T.rename_axis("time")):
        frame.to_csv(path := tmp_path / "series.csv")
        assert_courses(load_time_courses(path), table)


def test_replicates_and_missing_points(tmp_path):
    table = pd.concat([FIRST, SECOND[[30, 240]]], axis=1)
    table.iloc[0, 1] = table.iloc[1, 2] = table.iloc[5, 1:] = np.nan
    table.to_csv(path := tmp_path / "series.csv")
    data = load_time_courses(path)
    groups = table[:5].T.groupby(level=0)
    assert_courses(data, groups.mean().T)
    np.testing.assert_array_equal(data.experiments[0].counts, groups.count().T)
    assert "fewer than two values" in data.left_out["G6"]


def test_a_sample_sheet_or_obs_gives_times_and_experiments():
    whole = pd.concat([SECOND, FIRST, FIRST], axis=1).set_axis([f"lib{n}" for n in range(15)], axis=1)
    sheet = pd.DataFrame({"minutes": TIMES * 3, "experiment": ["warm"] * 5 + ["cold"] * 10}, whole.columns)
    for source, options in ((whole, {"sample_sheet": sheet}), (anndata.AnnData(whole.T, sheet), {})):
        data = load_time_courses(source, time="minutes", **options)
        assert_courses(data, FIRST, SECOND)
        assert [each.counts.max() for each in data.experiments] == [2, 1]
        assert [name.split()[-1] for name in data.names] == ["cold", "warm"]


def test_cells_are_summed_at_each_time():
    rng = np.random.default_rng(0)
    cells = pd.DataFrame(rng.poisson(2, (200, 6)), [f"c{n}" for n in range(200)], GENES)
    obs = pd.DataFrame({"time": rng.choice(TIMES, 200), "donor": rng.choice(["a", "b"], 200)}, cells.index)
    sums = cells.groupby([obs["time"], obs["donor"]]).sum()
    expected = [(1e6 * sums.div(sums.sum(axis=1), axis=0)).xs(donor, level="donor").T for donor in "ab"]
    assert_courses(load_time_courses(anndata.AnnData(cells, obs), sum_by="donor"), *expected)
    as_wells = anndata.AnnData(cells, obs.rename(columns={"donor": "well"}))
    assert_courses(load_time_courses(as_wells, sum_by="well"), sum(expected) / 2)


def test_values_are_never_rescaled_unless_asked():
    table = (1e4 * FIRST).round()
    assert_courses(load_time_courses(table), table)
    assert_courses(load_time_courses(table, normalise="on"), 1e6 * table / table.sum())
    assert_courses(load_time_courses(np.log2(FIRST), log_base=2), FIRST)


def test_flat_genes_stay_and_filters_spare_listed_genes():
    table = FIRST.copy()
    table.iloc[:3] = 0
    assert len(load_time_courses(table).genes) == 6
    data = load_time_courses(table, regulators=["G2", "G5"], targets=["G3"], most_variable=3)
    assert list(data.genes) == GENES[1:]
    assert (list(data.genes[data.regulators]), list(data.genes[data.targets])) == (["G2", "G5"], ["G3"])


@pytest.mark.parametrize("seed", range(5))
def test_order_changes_no_bit(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.lognormal(size=(8, 20)), [*GENES, "G1", "G1"], TIMES * 4).mask(rng.random((8, 20)) < 0.1)
    options = {"normalise": "on", "most_variable": 5}
    expected = load_time_courses(table, **options)
    found = load_time_courses(table.iloc[rng.permutation(8), rng.permutation(20)], **options)
    np.testing.assert_equal([found.genes, *found.experiments], [expected.genes, *expected.experiments])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (FIRST.set_axis(["S1", "S2", "S3", "S4", "S5"], axis=1), "not times.*S1"),
        (FIRST.set_axis(["0", "30", "500", "1,000", "2,000"], axis=1), "thousands separator"),
        (FIRST.set_axis(["0", "30", "45min", "1h", "2h"], axis=1), "no unit"),
        (pd.concat([FIRST, SECOND.add_suffix(".1")], axis=1), "replicates that pandas or R renamed"),
        (FIRST.iloc[:, :2], "at least 3 time points"),
        (FIRST.iloc[:1], "at least 2 genes"),
        ([FIRST, SECOND.rename(str.lower)], "letter case"),
        ([], "No time course"),
    ],
)
def test_refusals_name_the_cause(table, cause):
    with pytest.raises(InputError, match=cause):
        load_time_courses(table)


@pytest.mark.parametrize(("limit", "value"), [("MAX_TIMES", 4), ("MAX_EXPERIMENTS", 1)])
def test_limits(monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=f"the limit is {value}"):
        load_time_courses([FIRST, SECOND])
