"""Values that are read again in each pass equal those that are held."""

import anndata
import numpy as np
import pytest
from scipy import sparse

from dgrn.data.census import take_census
from dgrn.data.expression import Expression, Source
from dgrn.data.study import Stored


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
