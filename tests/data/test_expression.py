"""Values that are read again in each pass equal those that are held."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from dgrn.data import expression, study
from dgrn.data.census import take_census
from dgrn.data.expression import Expression, Source
from dgrn.data.options.conditions import ConditionOptions
from dgrn.data.study import Stored
from dgrn.io.two_conditions import read_conditions


@pytest.mark.parametrize("store", [sparse.csr_matrix, np.asarray])
def test_an_atlas_stays_on_disk_and_gives_the_same_numbers(tmp_path, store):
    rng = np.random.default_rng(0)
    counts = (rng.poisson(0.4, (900, 50)) + (np.arange(50) == 7)).astype(np.float32)  # one gene is in every cell
    anndata.AnnData(store(counts)).write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    place, rows = np.maximum(rng.permutation(900) - 100, -1), rng.permutation(50)
    source = Source(Stored(backed.X, True, 0, 10**8), place, rows)  # said to be large, so it comes in pieces
    values, expected = Expression((50, 800), 300, sources=(source,)), counts[np.argsort(place)[100:]].T[rows]

    for census, side in zip(take_census(values)[0], np.split(expected, [300], axis=1), strict=True):
        low = side.min(axis=1)
        np.testing.assert_array_equal(census[:4], [side.sum(1), low, side.max(1), (side == low[:, None]).sum(1)])
    cells = take_census(values)[1]
    np.testing.assert_array_equal(cells, [expected.sum(0), expected.max(0), [True] * 800, (expected > 0).sum(0)])

    streamed = values.logged(cells.total).take(np.arange(0, 50, 2))
    assert streamed.nbytes == 0
    assert len(list(streamed.blocks())) > 4
    expected = np.log2(1 + expected / cells.total)[::2]
    np.testing.assert_allclose(streamed.dense(np.array([700, 3])), expected[:, [700, 3]], rtol=1e-6)
    np.testing.assert_allclose(streamed.times(np.ones((800, 1))).ravel(), expected.sum(axis=1), rtol=1e-5)
    backed.file.close()


@pytest.mark.parametrize("logged", [False, True])
@pytest.mark.parametrize("held", [0, 1e9])
def test_cells_on_disk_with_repeated_and_unusable_genes_equal_their_table(tmp_path, monkeypatch, held, logged):
    monkeypatch.setattr(expression, "DENSE_UP_TO", 0)
    monkeypatch.setattr(expression, "HELD_BYTES", held)
    monkeypatch.setattr(study, "PIECE_VALUES", 5000)
    rng = np.random.default_rng(1)
    values = rng.poisson(0.5, (1200, 40)).astype(np.float32)
    values[:, 5], values[:, 6], values[77, 8] = 0, 2, np.nan
    values = np.log1p(values) if logged else values
    genes = [f"G{k}" for k in (*rng.permutation(37), 11, 11, 20)]
    obs = pd.DataFrame({"condition": rng.choice(["control", "treated"], 1200)}, [f"c{k}" for k in range(1200)])
    cells = anndata.AnnData(sparse.csr_matrix(values), obs)
    cells.var_names = genes
    cells.write_h5ad(tmp_path / "cells.h5ad")
    table = pd.DataFrame(values.T, genes, obs.index)
    sheet = obs.rename_axis("sample").reset_index()
    ours, theirs = (
        read_conditions(ConditionOptions(source, sample_sheet=sheet), fused=True)
        for source in (tmp_path / "cells.h5ad", table)
    )
    assert ours.values.sparse and bool(ours.values.sources) == (not held)
    assert ours.genes.tolist() == theirs.genes.tolist() and ours.left_out.keys() == theirs.left_out.keys()
    np.testing.assert_allclose(ours.values.dense(), theirs.values.dense(), rtol=1e-6)
    scattered = np.array([1100, 2, 640])
    np.testing.assert_allclose(ours.values.dense(scattered), theirs.values.dense(scattered), rtol=1e-6)
