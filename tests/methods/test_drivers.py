"""drivers.tsv and activity.tsv, through the public interface."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import dgrn
from dgrn.cli import main
from tests.support.regulons import REGULATORS, perturb


def run(study, **options):
    return dgrn.double_ot(study.values, sample_sheet=study.sheet, **{"prior": study.prior, "top": 500} | options)


def called(network):
    return network.drivers.query("q_value < 0.05").set_index("regulator")["direction"].to_dict()


def test_the_command_writes_and_prints_the_drivers(tmp_path, capsys):
    study = perturb(shifts=(4, -4))
    study.values.to_csv(tmp_path / "values.csv")
    study.sheet.to_csv(tmp_path / "sheet.csv", index=False)
    study.prior.to_csv(tmp_path / "prior.csv", index=False)
    files = [f"--{flag}={tmp_path / name}" for flag, name in [("sample-sheet", "sheet.csv"), ("prior", "prior.csv")]]
    assert main(["ot", str(tmp_path / "values.csv"), *files, "-o", str(tmp_path / "run")]) == 0
    assert "R00" in "".join(capsys.readouterr())
    network = dgrn.open_run(tmp_path / "run")
    assert list(network.drivers.columns[:4]) == ["regulator", "score", "direction", "q_value"]
    assert called(network) == {"R00": 1, "R01": -1}
    assert network.drivers["score"].is_monotonic_decreasing
    best = network.drivers.iloc[0]
    assert set(best["leading_targets"].split()) < set(
        study.prior.groupby("source")["target"].agg(list)[best["regulator"]]
    )
    assert list(network.activity.columns) == ["regulator", *study.values.columns]
    pd.testing.assert_frame_equal(network.drivers, run(study).drivers)


def test_an_unmeasured_regulator_can_drive_unless_a_list_leaves_it_out():
    study = perturb(shifts=(4,))
    study = study._replace(values=study.values.drop("R00"))
    drivers = run(study).drivers
    assert (len(drivers), drivers["regulator"][0], np.isnan(drivers["own_change"][0])) == (REGULATORS, "R00", True)
    assert set(run(study, regulators=["R00", "R01", "G000"]).drivers["regulator"]) == {"R00", "R01", "G000"}
    assert set(run(study, regulators=["R01", "R02"]).drivers["regulator"]) == {"R01", "R02"}


def test_two_samples_against_two_are_ranked_without_q_values():
    network = run(perturb((2, 2), (6,)))
    assert network.drivers["regulator"][0] == "R00"
    assert network.drivers["q_value"].isna().all()
    assert any("no q_value" in note for note in network.info["notes"])


def test_without_a_prior_the_mrna_tells_and_top_changes_nothing():
    study = perturb((20, 20), (4, -4), in_mrna=True)
    few, many = (run(study, prior=None, regulators=list(study.activity.index), top=top) for top in (10, "all"))
    assert called(few) == {"R00": 1, "R01": -1}
    pd.testing.assert_frame_equal(few.drivers, many.drivers)


def test_one_condition_has_activities_and_no_drivers():
    study = perturb((30, 0), ())
    network = dgrn.double_ot(study.values, prior=study.prior, top=100)
    assert "drivers" not in network.tables
    assert network.activity.set_index("regulator").corrwith(study.activity, axis=1).min() > 0.9


def test_cells_of_a_few_donors_make_no_false_drivers():
    study, rng = perturb((4, 4), ()), np.random.default_rng(0)
    donor = np.repeat(np.arange(8), 40)
    obs = study.sheet.iloc[donor].rename(columns={"sample": "donor"}).set_axis([f"c{n}" for n in range(320)])
    counts = rng.poisson(2 ** (study.values.to_numpy()[:, donor] - 8)).T
    cells = anndata.AnnData(sparse.csr_matrix(counts), obs, pd.DataFrame(index=study.values.index))
    assert not called(dgrn.double_ot(cells, prior=study.prior, top=100))
    del cells.obs["donor"]
    assert called(dgrn.double_ot(cells, prior=study.prior, top=100))  # these very cells do differ


def test_activities_go_into_an_anndata_by_name():
    study = perturb()
    network = run(study)
    adata = anndata.AnnData(study.values.T.iloc[::-1].rename({"s003": "stranger"}))
    dgrn.add_activity(network, adata)
    expected = network.activity.set_index("regulator").T.reindex(adata.obs_names)
    pd.testing.assert_frame_equal(adata.obsm["dgrn_activity"], expected, check_names=False)


def test_names_that_both_conditions_use_need_the_condition():
    study = perturb()
    before, after = study.values.iloc[:, :10], study.values.iloc[:, 10:].set_axis(study.values.columns[:10], axis=1)
    network, adata = dgrn.double_ot(before, after, paired=True, prior=study.prior, top=10), anndata.AnnData(after.T)
    with pytest.raises(dgrn.InputError, match="condition='after' or condition='before'"):
        dgrn.add_activity(network, adata)
    dgrn.add_activity(network, adata, condition="after")
    np.testing.assert_array_equal(adata.obsm["dgrn_activity"].T, network.activity.iloc[:, 11:])


def test_most_variable_narrows_the_network_and_not_the_drivers():
    study = perturb(shifts=(4, -4))
    narrow, whole = run(study, most_variable=30), run(study)
    assert len(narrow.genes) <= 30 + REGULATORS
    pd.testing.assert_frame_equal(narrow.drivers, whole.drivers)
