"""Passes over a sparse genes x samples matrix in CSC form, as it is read, each one compiled loop on the host.

An atlas is read several times over, and SciPy and NumPy take several times as long for these.
A column's rows may be in any order, and except in `select` must not repeat.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from dgrn.device.host import run_loop
from dgrn.device.lanes import Array

SMALL_COUNTS = 16  # whose logarithms are taken once for each sample


def _run(loop: Callable[..., None], columns: int, matrix: Any, *arrays: Any) -> None:
    run_loop(loop, columns, *_parts(matrix), *arrays)


def _parts(matrix: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In few types, so that little is compiled; unsigned, so that no index is tested for its sign."""
    data = np.ascontiguousarray(matrix.data, np.float32 if matrix.dtype == np.float32 else np.float64)
    return matrix.indptr.astype(np.uint64), np.ascontiguousarray(matrix.indices, np.int32).view(np.uint32), data


def _matrix(data: np.ndarray, rows: np.ndarray, starts: np.ndarray, height: int) -> Any:
    from scipy import sparse

    return sparse.csc_array(
        (data, rows, starts.astype(np.int32 if len(data) < 2**31 else np.int64)), (height, len(starts) - 1)
    )


def part(matrix: Any, columns: slice) -> Any:
    """Some adjacent columns, without a copy."""
    starts = matrix.indptr[columns.start : columns.stop + 1]
    view = type(matrix)((matrix.shape[0], len(starts) - 1), dtype=matrix.dtype)  # SciPy would copy so small a share
    stored = slice(starts[0], starts[-1])
    view.data, view.indices, view.indptr = matrix.data[stored], matrix.indices[stored], starts - starts[0]
    return view


def _select(
    j: int, starts: Array, rows: Array, data: Array, columns: Array, place: Array, seen: Array, more: tuple, out: tuple
) -> None:
    ends, new_rows, new_data = out
    first = end = ends[j]
    for k in range(starts[columns[j]], starts[columns[j] + 1]):
        row = place[rows[k]]
        if row >= 0:
            if seen[rows[k]] >= first:
                new_data[seen[rows[k]]] += data[k]
            else:
                seen[rows[k]], new_rows[end], new_data[end] = end, row, data[k]
                end += 1
    for k in range(more[0][j], more[0][j + 1]):
        new_rows[end], new_data[end] = more[1][k], more[2][k]
        end += 1
    ends[j + 1] = end


def select(matrix: Any, rows: np.ndarray, columns: np.ndarray, more: Any = None) -> Any:
    """These distinct rows and columns, as floats, with repeated entries summed.

    A row of -1 is empty, or else taken from `more`, which has the result's shape and nothing in other rows.
    """
    place, kind = np.full(matrix.shape[0], -1, np.int32), np.float32 if matrix.dtype == np.float32 else np.float64
    place[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
    more = type(matrix)((len(rows), len(columns)), dtype=kind) if more is None else more.astype(kind)
    room = int(np.diff(matrix.indptr)[columns].sum()) + more.nnz
    ends, new_rows, data = out = np.zeros(len(columns) + 1, np.int64), np.empty(room, np.int32), np.empty(room, kind)
    _run(_select, len(columns), matrix, columns.astype(np.int64), place, np.full(len(place), -1), _parts(more), out)
    return _matrix(data[: ends[-1]], new_rows[: ends[-1]], ends, len(rows))


def _logged(j: int, starts: Array, rows: Array, data: Array, sizes: Array, table: Array, out: Array) -> None:
    for count in range(SMALL_COUNTS):
        table[count] = math.log2(1 + count / sizes[j])
    for k in range(starts[j], starts[j + 1]):
        small = np.uint32(min(abs(data[k]), SMALL_COUNTS - 1))
        out[k] = table[small] if small == data[k] else math.log2(1 + data[k] / sizes[j])


def logged(matrix: Any, sizes: np.ndarray) -> Any:
    """log2(1 + value / its column's size), in float32."""
    out = np.empty(matrix.nnz, np.float32)
    _run(_logged, matrix.shape[1], matrix, sizes.astype(float), np.empty(SMALL_COUNTS), out)
    return _matrix(out, matrix.indices, matrix.indptr, matrix.shape[0])


def _clipped(j: int, starts: Array, rows: Array, data: Array, low: Array, high: Array, out: Array) -> None:
    for k in range(starts[j], starts[j + 1]):
        out[k] = min(max(data[k], low[rows[k]]), high[rows[k]])


def clipped(matrix: Any, low: np.ndarray, high: np.ndarray) -> Any:
    """With each row's stored values kept within its bounds, in float32."""
    out = np.empty(matrix.nnz, np.float32)
    _run(_clipped, matrix.shape[1], matrix, low.astype(np.float32), high.astype(np.float32), out)
    return _matrix(out, matrix.indices, matrix.indptr, matrix.shape[0])


def _row_extremes(j: int, starts: Array, rows: Array, data: Array, out: Array) -> None:
    for k in range(starts[j], starts[j + 1]):
        row, value = rows[k], data[k]
        low = out[row, 1]
        out[row, 0] += value
        out[row, 1] = min(low, value)
        out[row, 2] = max(out[row, 2], value)
        out[row, 3] = out[row, 3] * (value >= low) + (value <= low)
        out[row, 4] += 1


def row_extremes(matrix: Any) -> np.ndarray:
    """(5, rows), of the stored values: their sum, the least, the largest, how many are the least, and their number."""
    out = np.tile([0, np.inf, -np.inf, 0, 0], (matrix.shape[0], 1))
    _run(_row_extremes, matrix.shape[1], matrix, out)
    return out.T


def _column_extremes(j: int, starts: Array, rows: Array, data: Array, judged: Array, out: Array) -> None:
    total, high, fractions, positive = 0.0, -math.inf, 0, 0
    for k in range(starts[j], starts[j + 1]):
        value = data[k]
        total, high = total + value, max(high, value)
        fractions, positive = fractions + (judged[rows[k]] & (np.rint(value) != value)), positive + (value > 0)
    out[j, 0], out[j, 1], out[j, 2], out[j, 3] = total, high if starts[j] < starts[j + 1] else 0, fractions, positive


def column_extremes(matrix: Any, judged: np.ndarray) -> np.ndarray:
    """(4, columns), of the stored values: their sum, the largest, the fractions in `judged` rows, and those above 0."""
    out = np.empty((matrix.shape[1], 4))
    _run(_column_extremes, matrix.shape[1], matrix, judged, out)
    return out.T


def _row_sums(j: int, starts: Array, rows: Array, data: Array, right: Array, out: Array) -> None:
    width = right.shape[1]
    for k in range(starts[j], starts[j + 1]):
        row, value = rows[k], np.float64(data[k])
        for column in range(width):
            out[row, column] += value * right[j, column]
        out[row, width] += value * value


def row_sums(matrix: Any, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The product with a (columns, k) array, and each row's sum of squares, in float64. The matrix may be an array."""
    if isinstance(matrix, np.ndarray):
        return matrix @ right.astype(float), np.einsum("gs,gs->g", matrix, matrix, dtype=float)
    out = np.zeros((matrix.shape[0], right.shape[1] + 1))
    _run(_row_sums, matrix.shape[1], matrix, np.ascontiguousarray(right, float), out)
    return out[:, :-1], out[:, -1]


def _add_weighted(j: int, starts: Array, rows: Array, data: Array, weights: tuple, out: Array) -> None:
    firsts, places, factors = weights
    line = out[j]
    for k in range(starts[j], starts[j + 1]):
        for at in range(firsts[rows[k]], firsts[rows[k] + 1]):
            line[places[at]] += factors[at] * data[k]


def add_weighted(weights: Any, matrix: Any, out: np.ndarray) -> None:
    """``out += (weights @ matrix).T``, for CSC weights. The matrix may be an array."""
    if isinstance(matrix, np.ndarray):
        out += (weights @ matrix).T
    else:
        _run(_add_weighted, matrix.shape[1], matrix, _parts(weights), out)
