"""The run folder: what it holds, what it refuses, and what --overwrite removes."""

import json
import shutil
from functools import partial

import dask.array
import numpy as np
import pandas as pd
import pytest
import zarr
from scipy.stats import spearmanr

import dgrn
from dgrn.methods.ot.labelled_cost import open_cost
from dgrn.runtime.cost_store import ZarrCost, missing_chunks
from tests.support.runs import SEARCH, contents, interrupt, when_logged

OT = {"paired": True, "top": 500, "device": "cpu", "cost": "paper"}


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
    store.create(rows := [f"R{k}" for k in range(regulators)], columns := [f"T{k}" for k in range(50)])
    for start in range(0, regulators, 8):
        store.write(start, cost[start : start + 8])
    store.flush()
    stored = zarr.open(tmp_path, mode="r")
    np.testing.assert_array_equal(stored[:], cost)
    layout = {"shape": cost.shape, "chunks": (min(8, regulators), 50), "dimension_names": ("regulator", "target")}
    attributes = {"run": "this", "regulator": rows, "target": columns}
    own = zarr.create_array({}, dtype="f4", compressors=None, fill_value=np.nan, attributes=attributes, **layout)
    assert repr(stored.metadata) == repr(own.metadata)


def test_the_cost_matrix_opens_with_its_genes_names(run):
    network, cost = dgrn.open_run(run), open_cost(run)
    assert (list(cost.regulator), list(cost.target)) == (list(network.regulators), list(network.genes))
    row, column = network.regulators[5], network.genes[700]
    assert float(cost.sel(regulator=row, target=column)) == zarr.open(run / "cost.zarr", mode="r")[5, 700]
    assert open_cost(run / "cost.zarr").equals(cost)
    next((run / "cost.zarr" / "c").glob("*/0")).unlink()
    with pytest.raises(dgrn.InputError, match="unfinished or damaged"):
        open_cost(run)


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
    (run / "report.html").write_text('<meta name="generator" content="dgrn 0.1.0">')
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
    (run / "run.json").write_text('{"format_version": 3}')
    with pytest.raises(dgrn.InputError, match="Upgrade dgrn"):
        dgrn.open_run(run)


@pytest.mark.parametrize("name", ["targets.tsv", "models.tsv"])
def test_a_users_file_with_the_name_of_a_result_is_never_replaced(run, name):
    (run / name).write_text("G1\nG2\n")
    before = contents(run)
    with pytest.raises(dgrn.InputError, match=f"{name}.*Move it"):
        dgrn.ode_search(dgrn.simulate_kinetics(10)[0], targets=run / name, out=run, overwrite=True, **SEARCH)
    assert contents(run) == before


def test_nor_is_one_that_appears_during_the_run(tmp_path):
    series, mine = dgrn.simulate_kinetics(10)[0], tmp_path / "targets.tsv"
    with pytest.raises(dgrn.RunError, match="Move it"), when_logged({"search: started": lambda: mine.write_text("G1")}):
        dgrn.ode_search(series, out=tmp_path, **SEARCH)
    assert mine.rename(tmp_path / "mine.txt").read_text() == "G1"
    with when_logged({"search: resuming after 10": list}):
        dgrn.ode_search(series, out=tmp_path, **SEARCH)


def test_a_users_report_store_and_checkpoints_outlast_an_overwrite(samples, tmp_path):
    dgrn.double_ot(*samples, out=tmp_path, store_cost=False, **OT)
    mine = [tmp_path / name for name in ("report.html", "cost.zarr/notes", "checkpoints/notes")]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    with pytest.raises(dgrn.InputError, match=r"cost\.zarr"):
        dgrn.double_ot(*samples, out=tmp_path, overwrite=True, **OT)
    with pytest.raises(dgrn.InputError, match="not a performance report"):
        dgrn.double_ot(*samples, out=tmp_path, overwrite=True, store_cost=False, performance_report=mine[0], **OT)
    dgrn.double_ot(*samples, out=tmp_path, overwrite=True, store_cost=False, **OT)
    assert [path.read_text() for path in mine] == ["mine"] * 3


@pytest.mark.parametrize("name", ["", "edges.tsv"])
def test_an_overwrite_never_removes_its_own_input(run, name):
    before = contents(run)
    with pytest.raises(dgrn.InputError, match="which this run reads"):
        dgrn.ode_search(dgrn.simulate_kinetics(901)[0], prior=run / name, out=run, overwrite=True)
    assert contents(run) == before


def test_a_stopped_overwrite_is_resumed_by_the_same_call(samples, run):
    call = partial(dgrn.double_ot, *samples, out=run, overwrite=True, reg=0.1, **OT)
    with pytest.raises(KeyboardInterrupt), when_logged({"sinkhorn: 2": interrupt}):
        call()
    with when_logged({"sinkhorn: resuming after 2": list}):
        call()
    with when_logged({"sinkhorn: 1": list}):  # a finished run is repeated
        call()


def test_a_run_resumes_without_its_cost_matrix(samples, original, tmp_path):
    with pytest.raises(KeyboardInterrupt), when_logged({"sinkhorn: 2": interrupt}):
        dgrn.double_ot(*samples, out=tmp_path, **OT)
    with when_logged({"sinkhorn: resuming after 2": list}):
        network = dgrn.double_ot(*samples, out=tmp_path, store_cost=False, **OT)
    pd.testing.assert_frame_equal(network.edges, dgrn.open_run(original).edges)
    assert not (tmp_path / "cost.zarr").exists()
