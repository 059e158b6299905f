"""Run folders that release 0.1.0 wrote from simulated data. Never regenerate them: users have folders like them."""

import json
import shutil

import pandas as pd
import pytest
import zarr

import dgrn
from tests.support import ROOT

FOLDERS = ROOT / "tests" / "format-1"
SIZES = {"ot": (20, 12), "ode": (10, 6), "paper-search": (10, 6), "pipeline": (15, 8)}  # edges and genes


@pytest.mark.parametrize("name", SIZES)
def test_every_table_opens_whole(name):
    network = dgrn.open_run(FOLDERS / name)
    assert (network.info["format_version"], len(network.edges), len(network.genes)) == (1, *SIZES[name])
    tables = network.tables | {"edges": network.edges}
    assert tables.keys() == json.loads((FOLDERS / name / "run.json").read_text())["tables"].keys()
    for table, opened in tables.items():
        plain = pd.read_csv(FOLDERS / name / f"{table}.tsv", sep="\t")
        assert (list(opened), len(opened)) == (list(plain), len(plain))
        numbers = plain.select_dtypes("number").dropna(axis=1, how="all")
        pd.testing.assert_frame_equal(opened[list(numbers)], numbers, check_dtype=False, check_column_type=False)


def test_the_plan_keeps_its_meaning():
    network = dgrn.open_run(FOLDERS / "ot")
    scores = network.scores().stack()[list(zip(network.edges["regulator"], network.edges["target"], strict=True))]
    assert scores.to_numpy() == pytest.approx(network.edges["score"].to_numpy())
    assert (len(network.pairs), zarr.open(FOLDERS / "ot" / "cost.zarr", mode="r").shape) == (8, (12, 12))


def test_a_pipeline_has_both_stages():
    network = dgrn.open_run(FOLDERS / "pipeline")
    assert network.scores().shape == (8, 8)
    assert list(network.stages["ode"].targets["target"]) == list(network.genes)


@pytest.mark.parametrize("name", SIZES)
def test_an_overwrite_leaves_nothing_of_it(name, tmp_path):
    run = shutil.copytree(FOLDERS / name, tmp_path / "run")
    new = dgrn.double_ot(*dgrn.simulate_samples(20, 12)[:2], paired=True, store_cost=False, out=run, overwrite=True)
    tables = {f"{table}.tsv" for table in new.info["tables"]}
    assert {path.name for path in run.iterdir()} == tables | {".lock", "run.json", "arrays.npz"}
