"""The run folder: what it holds, what it refuses, and what --overwrite removes."""

import json
import shutil

import dask.array
import numpy as np
import pandas as pd
import pytest
import zarr
from scipy.stats import spearmanr

import dgrn
from dgrn.runtime.cost_store import ZarrCost, missing_chunks
from tests.support import ROOT
from tests.support.runs import SEARCH, interrupt, when_logged

OT = {"paired": True, "top": 500, "device": "cpu"}


@pytest.fixture(scope="module")
def samples():
    return [table.sort_index() for table in dgrn.simulate_samples(901, 20)[:2]]


@pytest.fixture(scope="module")
def original(samples, tmp_path_factory):
    dgrn.double_ot(*samples, out=(folder := tmp_path_factory.mktemp("original")), **OT)
    return folder


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def test_zarr_and_dask_read_the_cost_matrix(samples, run):
    cost = 1 - np.abs(spearmanr(*samples, axis=1).statistic[:901, 901:])
    stored = zarr.open(run / "cost.zarr", mode="r")
    assert (stored.dtype, stored.nchunks > 1, stored.metadata.zarr_format) == (np.float32, True, 3)
    np.testing.assert_allclose(stored[:], cost / cost.max(), atol=1e-6)
    np.testing.assert_array_equal(dask.array.from_zarr(str(run / "cost.zarr")).compute(), stored[:])


@pytest.mark.parametrize("writers", [0, 4])
@pytest.mark.parametrize("regulators", [1, 5, 8, 64, 70])
def test_the_store_is_the_array_that_zarr_would_write(tmp_path, regulators, writers):
    """One short chunk, one full one, whole chunks, and a ragged last one; from rows that are padded in memory."""
    cost = np.random.default_rng(0).random((regulators, 64), np.float32)[:, :50]
    store = ZarrCost(tmp_path, cost.shape, 8, writers, "this")
    store.create()
    for start in range(0, regulators, 8):
        store.write(start, cost[start : start + 8])
    store.flush()
    stored = zarr.open(tmp_path, mode="r")
    np.testing.assert_array_equal(stored[:], cost)
    layout = {"shape": cost.shape, "chunks": (min(8, regulators), 50), "dimension_names": ("regulator", "target")}
    own = zarr.create_array({}, dtype="f4", compressors=None, fill_value=np.nan, attributes={"run": "this"}, **layout)
    assert repr(stored.metadata) == repr(own.metadata)


def test_a_task_that_outlives_its_run_cannot_write_into_the_next(tmp_path):
    old, new = (ZarrCost(tmp_path, (8, 8), 8, 0, run) for run in ("first-run", "second-run"))
    new.create()
    old.write(0, np.ones((8, 8), np.float32))
    assert missing_chunks(tmp_path) == 1


def test_the_same_run_again_changes_nothing(samples, run):
    shutil.rmtree(run / "cost.zarr")  # as users do, for the space
    before = contents(run)
    again = dgrn.double_ot(*(table[::-1] for table in samples), out=run, workers=1, memory="2GB", **OT)
    pd.testing.assert_frame_equal(again.edges, dgrn.open_run(run).edges)
    assert contents(run) == before


@pytest.mark.parametrize("finished", [True, False])
def test_other_inputs_or_parameters_are_refused(samples, run, finished):
    if not finished:
        with pytest.raises(KeyboardInterrupt), when_logged({"sinkhorn: 2": interrupt}):
            dgrn.double_ot(*samples, out=run, overwrite=True, **OT)
    before, changed = contents(run), samples[1].copy()
    changed.iloc[5, 5] += 1e-3
    with pytest.raises(dgrn.InputError, match=r"reg was 0\.05, now 0\.1.*--overwrite"):
        dgrn.double_ot(*samples, out=run, reg=0.1, **OT)
    with pytest.raises(dgrn.InputError, match="the data differ"):
        dgrn.double_ot(samples[0], changed, out=run, **OT)
    with pytest.raises(dgrn.InputError, match="the data differ"):
        dgrn.double_ot(*samples, out=run, regulators=list(changed.index[:50]), **OT)
    with pytest.raises(dgrn.InputError, match="method was ot, now ode"):
        dgrn.ode_search(dgrn.simulate_kinetics(10)[0], out=run, **SEARCH)
    assert contents(run) == before


def test_overwrite_removes_the_earlier_run_and_none_of_the_users_files(run):
    (run / "mine.tsv").write_text("notes")
    (run / "report.html").write_text("of the earlier run")
    dgrn.ode_search(dgrn.simulate_kinetics(10)[0], out=run, overwrite=True, **SEARCH)
    tables = {f"{name}.tsv" for name in dgrn.open_run(run).info["tables"]}
    assert {path.name for path in run.iterdir()} == tables | {".lock", "run.json", "arrays.npz", "mine.tsv"}
    assert "pairs.tsv" not in tables


@pytest.mark.parametrize("fault", [{"memory": "50MB"}, {"scheduler": "no such://address"}])
def test_an_overwrite_that_is_refused_loses_nothing(samples, run, fault):
    before = contents(run)
    with pytest.raises(dgrn.InputError):
        dgrn.double_ot(*samples, out=run, overwrite=True, reg=0.1, **OT, **fault)
    assert contents(run) == before


@pytest.mark.parametrize("name", ["edges.tsv", "run.json"])
def test_a_folder_of_other_files_is_never_touched(samples, tmp_path, name):
    (tmp_path / name).write_text("{}")
    before = contents(tmp_path)
    for out in (tmp_path, tmp_path / name):
        with pytest.raises(dgrn.InputError):
            dgrn.double_ot(*samples, out=out, overwrite=True, **OT)
    assert contents(tmp_path) == before


def test_checkpoints_of_another_release_are_refused(samples, tmp_path):
    with pytest.raises(KeyboardInterrupt), when_logged({"sinkhorn: 2": interrupt}):
        dgrn.double_ot(*samples, out=tmp_path, **OT)
    info = json.loads((tmp_path / "run.json").read_text())
    (tmp_path / "run.json").write_text(json.dumps(info | {"versions": {"dgrn": "0.0.1"}}))
    with pytest.raises(dgrn.InputError, match=r"started by dgrn 0\.0\.1"):
        dgrn.double_ot(*samples, out=tmp_path, **OT)


def test_a_newer_format_is_refused(run):
    (run / "run.json").write_text('{"format_version": 2}')
    with pytest.raises(dgrn.InputError, match="Upgrade dgrn"):
        dgrn.open_run(run)


@pytest.mark.parametrize(("method", "edges", "genes"), [("ot", 20, 12), ("ode", 10, 6)])
def test_a_folder_in_format_1_still_opens(method, edges, genes, tmp_path):
    """Written by release 0.1.0 from simulated data. Never regenerate it: users have folders like it."""
    folder = ROOT / "tests" / "format-1" / method
    network = dgrn.open_run(folder)
    assert (network.info["format_version"], len(network.edges), len(network.genes)) == (1, edges, genes)
    plain = pd.read_csv(folder / "edges.tsv", sep="\t").iloc[:, :4]
    pd.testing.assert_frame_equal(network.edges.iloc[:, :4], plain, check_dtype=False)
    if method == "ot":
        best = network.edges.iloc[0]
        assert network.scores().loc[best["regulator"], best["target"]] == pytest.approx(best["score"])
        assert (len(network.pairs), zarr.open(folder / "cost.zarr", mode="r").shape) == (8, (12, 12))
    else:
        assert list(network.targets["target"]) == list(network.genes)
    dgrn.write_report(network, tmp_path / "report.html")
    assert network.edges["regulator"][0] in (tmp_path / "report.html").read_text()
