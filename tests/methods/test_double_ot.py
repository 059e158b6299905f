"""The published method, from tables to edges."""

from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

import dgrn
from tests.support import oracles
from tests.support.cuda import DEVICES
from tests.support.transport import by_paper


@pytest.fixture(scope="module")
def samples():
    before, after, _ = dgrn.simulate_samples(150, 30, seed=1)
    return before.sort_index(), after.sort_index()


def lookup(matrix, edges):
    return matrix.to_numpy()[matrix.index.get_indexer(edges.regulator), matrix.columns.get_indexer(edges.target)]


@pytest.mark.parametrize("device", DEVICES)
def test_edges_are_the_plan_best_first(samples, device, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    edges = by_paper(*samples, paired=True, top="all", device=device).edges
    genes = samples[0].index
    assert list(edges.columns) == ["regulator", "target", "score", "sign"]
    assert len(edges.drop_duplicates(["regulator", "target"])) == len(edges) == 150 * 149
    assert (edges.regulator != edges.target).all()
    assert edges.score.is_monotonic_decreasing
    np.testing.assert_allclose(edges.score, lookup(pd.DataFrame(oracles.pot_plan(*samples), genes, genes), edges), 3e-5)
    r = pd.DataFrame(oracles.spearman(*samples), genes, genes)
    np.testing.assert_array_equal(edges.sign, np.sign(lookup(r, edges).round(9)))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("device", DEVICES)
def test_a_regulator_list_restricts_the_source_side(samples, device):
    before, after = samples
    listed = sorted(["G7", "G100", "G31", "G2"])
    network = by_paper(before, after, paired=True, regulators=listed, device=device)
    assert set(network.edges.regulator) == set(listed)
    np.testing.assert_allclose(network.scores(), oracles.pot_plan(before.loc[listed], after), rtol=3e-5)


@pytest.mark.parametrize("device", DEVICES)
def test_the_folder_holds_the_cost_and_gives_any_score(device, tmp_path):
    import dask.array
    import zarr

    before, after = (table.sort_index() for table in dgrn.simulate_samples(1100, 12)[:2])
    network = by_paper(before, after, paired=True, top=10, out=tmp_path, device=device)
    stored = zarr.open(tmp_path / "cost.zarr", mode="r")
    assert (stored.dtype, stored.nchunks) == (np.float32, 3)
    np.testing.assert_allclose(stored[:], oracles.gene_cost(before, after), atol=1e-6)
    np.testing.assert_array_equal(dask.array.from_zarr(str(tmp_path / "cost.zarr")), stored[:])

    reopened = dgrn.open_run(tmp_path)
    pd.testing.assert_frame_equal(reopened.edges, network.edges)
    expected = pd.DataFrame(oracles.pot_plan(before, after), before.index, after.index)
    np.testing.assert_allclose(reopened.scores(["G9", "G1"], ["G500"]), expected.loc[["G9", "G1"], ["G500"]], 3e-5)


def test_a_callers_client_gives_the_same_edges_and_stays_open(samples, two_workers):
    local = by_paper(*samples, paired=True, top=500, device="cpu")
    remote = by_paper(*samples, paired=True, top=500, device="cpu", client=two_workers)
    pd.testing.assert_frame_equal(remote.edges, local.edges, rtol=1e-6)
    assert two_workers.submit(abs, -3).result() == 3


def test_gastric_scores_match_the_authors_package():
    authors = pytest.importorskip("ot_grn")
    tables = [files(authors) / "data" / f"{kind}_data_source1.csv" for kind in ("normal", "tumor")]
    before, after = (pd.read_csv(table, index_col=0).iloc[::6] for table in tables)  # it needs 6 GB for them all
    from ot_grn.double_ot import double_ot

    plan = pd.DataFrame(double_ot(before.to_numpy(), after[before.columns].to_numpy()), before.index, after.index)
    edges = by_paper(before, after, paired=True, top=10_000).edges
    np.testing.assert_allclose(edges.score, lookup(plan, edges), rtol=1e-4)
    off_diagonal = plan.to_numpy()[~np.eye(len(plan), dtype=bool)]
    assert (lookup(plan, edges) >= np.sort(off_diagonal)[-10_000]).mean() >= 0.999


@pytest.mark.parametrize("keywords", [{"top": 0}, {"top": "many"}, {"reg": 1e-5}, {"device": "tpu"}, {"seed": -1}])
def test_bad_parameters_are_refused_before_anything_is_written(samples, keywords, tmp_path):
    with pytest.raises(dgrn.InputError, match=next(iter(keywords))):
        by_paper(*samples, paired=True, out=tmp_path / "run", **keywords)
    assert not (tmp_path / "run").exists()
