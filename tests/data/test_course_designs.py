"""Conditions, donors, shared starts, cells, steady states and knock-outs."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from dgrn.errors import InputError
from tests.support.loading import load_time_courses

GENES = ["Atf3", "Fos", "Il6", "Myc", "Sgk1", "Sgk1_2"]


def study(rows, columns=("condition", "donor", "time")):
    """Random values for a sheet with these rows."""
    sheet = pd.DataFrame(list(rows), columns=list(columns))
    sheet.index = [f"lib{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(len(sheet))]
    return pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (6, len(sheet))), GENES, sheet.index), sheet


def members(data):
    return {
        course.name.removeprefix("experiment 1").strip(): sorted(data.samples.names[at])
        for course, at in zip(data.courses, data.samples.members, strict=True)
    }


@pytest.mark.parametrize("start", ["baseline", "", "ctr"])
def test_each_donor_starts_both_arms_from_its_own_sample(start):
    rows = [(start, donor, 0) for donor in "xy"] + [(c, d, t) for c in ("act", "ctr") for d in "xy" for t in (2, 6)]
    table, sheet = study(rows)
    data = load_time_courses(table, sample_sheet=sheet, control="ctr")
    assert [course[1:] for course in data.courses] == [
        ("act", "x", 0, False),
        ("act", "y", 0, False),
        ("ctr", "x", 1, True),
        ("ctr", "y", 1, True),
    ]
    for course, experiment in zip(data.courses, data.experiments, strict=True):
        own = (sheet["donor"] == course.subject) & ((sheet["condition"] == course.condition) | (sheet["time"] == 0))
        np.testing.assert_array_equal(experiment.values, table.loc[:, own])
        assert experiment.times.tolist() == [0, 2, 6]
    assert sorted(data.samples.names) == list(table.columns)
    shuffled = load_time_courses(table.iloc[::-1, ::-1], sample_sheet=sheet.iloc[::-1], control="ctr")
    np.testing.assert_equal(shuffled.fingerprint(), data.fingerprint())


def test_a_start_is_shared_only_where_that_is_plain():
    columns = "condition", "time"
    rows = [(f"{strain}_{drug}", t) for strain in ("KO", "WT") for drug, t in [("none", 0), ("LPS", 1), ("LPS", 2)]]
    table, sheet = study(rows, columns)
    found = members(load_time_courses(table, sample_sheet=sheet))
    assert found == {"KO_LPS": list(table.columns[:3]), "WT_LPS": list(table.columns[3:])}
    table, sheet = study([("wt", 0), ("wt", 1), ("wt", 2), ("ko", 1), ("ko", 2)], columns)
    assert members(load_time_courses(table, sample_sheet=sheet))["ko"] == list(table.columns[3:])


def test_animals_sampled_once_are_replicates():
    table, sheet = study([(f"m{3 * t + n}", t) for t in range(4) for n in range(3)], ("mouse", "time"))
    (experiment,) = load_time_courses(table, sample_sheet=sheet, subject="mouse").experiments
    assert (experiment.counts == 3).all()


def test_a_file_can_be_the_control(tmp_path):
    table = study([(0,)] * 4, ["time"])[0].set_axis(range(4), axis=1)
    paths = [tmp_path / "drug.tsv", tmp_path / "mock.tsv"]
    for path in paths:
        table.to_csv(path, sep="\t")
    for name in ("mock", "mock.tsv", str(paths[1])):
        assert [course.control for course in load_time_courses(paths, control=name).courses] == [False, True]
    with pytest.raises(InputError, match=r"names 'dmso', but the courses are drug\.tsv, mock\.tsv"):
        load_time_courses(paths, control="dmso")
    with pytest.raises(InputError, match="one in another condition"):
        load_time_courses(paths[1], control="mock")


def test_short_series_and_steady_states_are_used():
    table = study([(0,)] * 9, ["time"])[0]
    long, short = table.iloc[:, :4].set_axis(range(4), axis=1), table.iloc[:, 4:6].set_axis([0, 3], axis=1)
    lone, steady = table.iloc[:, 6:7].set_axis([5], axis=1), table.iloc[1:, 7:]
    data = load_time_courses([long, short, lone], steady=steady)
    assert [len(experiment.times) for experiment in data.experiments] == [4, 2]
    assert data.samples.course.tolist() == [0, 0, 0, 0, 1, 1, -1, -1, -1]
    np.testing.assert_array_equal(data.steady, steady.reindex(GENES))
    assert len(set(data.samples.names)) == 9
    assert len(load_time_courses(short, steady=steady).experiments) == 1
    assert "samples" in data.fingerprint() and "samples" not in load_time_courses(long).fingerprint()
    with pytest.raises(InputError, match="two time points"):
        load_time_courses(lone, steady=steady)


def test_knockouts_are_found_by_name():
    names = ["Myc", "FOS_KO", "sgIl6_2", "Sgk1", "Sgk1_2", "ΔAtf3", "Myc.1", "WT_1", "Myc+Fos", "Jun"]
    table = study([(0,)] * 10, ["time"])[0]
    series = table.iloc[:, :4].set_axis(range(4), axis=1)
    data = load_time_courses(series, knockouts=table.set_axis(names, axis=1))
    found = sorted(zip(data.genes[data.knockouts.genes], data.knockouts.values[0], strict=True))
    assert found == sorted(zip(["Myc", "Fos", "Il6", "Sgk1", "Sgk1_2", "Atf3", "Myc"], table.iloc[0], strict=False))
    np.testing.assert_array_equal(data.steady, table.iloc[:, [7]])
    assert any("Jun, Myc+Fos" in note for note in data.notes)
    with pytest.raises(InputError, match="named after a gene"):
        load_time_courses(series, knockouts=table)


def cells(count=600):
    rng = np.random.default_rng(0)
    obs = pd.DataFrame({"order": rng.uniform(size=count), "donor": rng.choice(["x", "y"], count)})
    obs.index = [f"c{n}" for n in range(count)]
    rates = 0.5 + 3 * rng.uniform(size=30) * obs[["order"]].to_numpy()
    return anndata.AnnData(
        sparse.csr_matrix(rng.poisson(rates).astype(np.float32)), obs, {"var_names": [*map("g{:02}".format, range(30))]}
    )


def test_cells_are_binned_along_pseudotime_in_each_donor(tmp_path):
    whole = cells()
    whole.obs.loc["c0", "order"] = np.inf
    whole.write_h5ad(tmp_path / "cells.h5ad")
    data = load_time_courses(tmp_path / "cells.h5ad", pseudotime="order", bins=5)
    for course, experiment in zip(data.courses, data.experiments, strict=True):
        own = whole[(whole.obs["donor"] == course.subject) & np.isfinite(whole.obs["order"])]
        bins = ((own.obs["order"].rank() - 1) * 5 // len(own)).to_numpy()
        sums = own.to_df().astype(float).groupby(bins).sum().T
        np.testing.assert_allclose(experiment.values, 1e6 * sums / sums.sum())
        np.testing.assert_allclose(experiment.times, own.obs["order"].groupby(bins).mean())
    assert [len(each.times) for each in load_time_courses(whole, pseudotime="order").experiments] == [20, 20]
    assert [len(each.times) for each in load_time_courses(whole[:80].copy(), pseudotime="order").experiments] == [7]


def test_cells_are_never_time_points():
    with pytest.raises(InputError, match="--pseudotime order"):
        load_time_courses(cells(), time="order")
    with pytest.raises(InputError, match="only 2 bins"):
        load_time_courses(cells(25), pseudotime="order")


@pytest.mark.parametrize("on_disk", [False, True])
def test_logged_cells_are_averaged_on_a_linear_scale(tmp_path, on_disk):
    linear = cells()
    linear.X = linear.X * 1.5
    logged = anndata.AnnData(linear.X.log1p(), linear.obs, linear.var, uns={"log1p": {"base": None}})
    logged.write_h5ad(tmp_path / "cells.h5ad")
    found = load_time_courses(tmp_path / "cells.h5ad" if on_disk else logged, pseudotime="order", normalise="off")
    expected = load_time_courses(linear, pseudotime="order", normalise="off")
    np.testing.assert_allclose(found.samples.values, expected.samples.values, rtol=1e-5)


def test_real_studies_run_from_their_own_sheets(shared_data):
    def load(name, table, sheet, **options):
        folder = shared_data / "real" / name
        return load_time_courses(folder / table, sample_sheet=folder / sheet, **options)

    cells = load("tcell_activation", "counts.tsv.gz", "samples.tsv", control="ctr")
    assert [experiment.times.tolist() for experiment in cells.experiments] == [[0, 6, 12, 24, 48, 72]] * 8
    assert [course.condition for course in load("fission_stress", "counts.tsv.gz", "samples.tsv").courses] == [
        "mut",
        "wt",
    ]
    (binned,) = load("hesc", "cells.tsv.gz", "pseudotime.tsv", pseudotime="pseudotime").experiments
    assert len(binned.times) == 20
