"""The compiled passes over sparse matrices, against NumPy on the dense ones."""

import numpy as np
import pytest
from scipy import sparse

from dgrn.device import csc
from dgrn.device.host import in_order

ROWS, COLUMNS = 40, 30


def scrambled(rng, dtype, repeats=False):
    """With its rows in any order, stored zeros, and an empty column."""
    rows = [rng.choice(ROWS, rng.integers(ROWS) * (k != 3), replace=repeats) for k in range(COLUMNS)]
    starts = np.cumsum([0, *map(len, rows)])
    data = rng.choice([0, 1, 2, 15, 16, 40, 0.5, 3e10 if dtype != np.int32 else 7], starts[-1]).astype(dtype)
    return sparse.csc_array((data, np.concatenate(rows), starts), (ROWS, COLUMNS))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
@pytest.mark.parametrize("seed", range(3))
def test_select_reorders_drops_sums_repeats_and_takes_other_rows(seed, dtype):
    rng = np.random.default_rng(seed)
    matrix, rows, columns = scrambled(rng, dtype, True), rng.permutation(ROWS)[:25], rng.permutation(COLUMNS)[:20]
    expected, more = matrix.toarray()[np.ix_(rows, columns)].astype(float), np.zeros((25, 20))
    rows[4], expected[4] = -1, rng.integers(3, size=20)
    more[4] = expected[4]
    found = csc.select(matrix, rows, columns, sparse.csc_array(more))
    np.testing.assert_allclose(found.toarray(), expected, rtol=1e-6)
    stored = found.nnz
    found.sum_duplicates()
    assert found.nnz == stored


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(3))
def test_each_pass_equals_numpy_s(seed, dtype):
    rng = np.random.default_rng(seed)
    matrix = scrambled(rng, dtype)
    whole, sizes, right = matrix.toarray().astype(float), rng.uniform(0.5, 2, COLUMNS), rng.normal(size=(COLUMNS, 3))
    stored = sparse.csc_array((np.ones(matrix.nnz), matrix.indices, matrix.indptr), matrix.shape).toarray() > 0
    np.testing.assert_array_equal(csc.logged(matrix, sizes).toarray(), np.log2(1 + whole / sizes).astype(np.float32))
    low, high = np.zeros(ROWS), rng.integers(20, size=ROWS)
    np.testing.assert_array_equal(csc.clipped(matrix, low, high).toarray(), np.minimum(whole, high[:, None]))
    np.testing.assert_array_equal(csc.part(matrix, slice(2, 99)).toarray(), whole[:, 2:])

    least, largest = whole.min(1, where=stored, initial=np.inf), whole.max(1, where=stored, initial=-np.inf)
    expected = whole.sum(1), least, largest, (stored & (whole == least[:, None])).sum(1), stored.sum(1)
    np.testing.assert_allclose(csc.row_extremes(matrix), expected)
    judged = rng.random(ROWS) < 0.5
    expected = whole.sum(0), whole.max(0), (whole % 1 > 0)[judged].sum(0), (whole > 0).sum(0)
    np.testing.assert_allclose(csc.column_extremes(matrix, judged), expected)

    weights = sparse.random_array((7, ROWS), density=0.3, rng=rng, format="csc")
    for form in (matrix, whole):
        products, squares = csc.row_sums(form, right)
        np.testing.assert_allclose(products, whole @ right)
        np.testing.assert_allclose(squares, (whole**2).sum(1))
        csc.add_weighted(weights, form, out := np.ones((COLUMNS, 7)))
        np.testing.assert_allclose(out, 1 + (weights @ whole).T)


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_keep_the_order_and_take_few_arguments_ahead(threads):
    taken = []
    arguments = ((taken.append(k) or k,) for k in range(20))
    for k, square in enumerate(in_order(lambda x: x * x, arguments, threads)):
        assert square == k * k and len(taken) <= k + threads
    assert k == 19
