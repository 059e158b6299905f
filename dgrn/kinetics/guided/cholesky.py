"""Solves 32 small systems of normal equations at once, one in each lane."""

from dgrn.device.lanes import LANES, Array, Value, f32, fabs, load, log, maximum, sqrt, store
from dgrn.kinetics.guided.layout import FACTOR, HESSIAN, SIZE

ROUNDING = 1e-6  # a pivot below this share of its diagonal element is rounding error
LEAST_PIVOT = 1e-3  # less than any prior adds


def cell(row: int, column: int) -> int:
    """Where an element of the Hessian's lower triangle lies."""
    return HESSIAN + (row * SIZE + column) * LANES


def add(array: Array, at: int, value: Value) -> None:
    store(array, at, load(array, at) + value)


def factor(size: int, damping: Value, work: Array) -> Value:
    """The damped Hessian's Cholesky factor, with reciprocals on the diagonal. Returns half the log determinant."""
    half = damping * f32(0)
    for i in range(size):
        row = FACTOR + i * SIZE * LANES
        for j in range(i + 1):
            other = FACTOR + j * SIZE * LANES
            value = load(work, cell(i, j))
            for k in range(0, j * LANES, LANES):
                value -= load(work, row + k) * load(work, other + k)
            if j < i:
                store(work, row + j * LANES, value * load(work, other + j * LANES))
            else:
                pivot = maximum(value, fabs(load(work, cell(i, i))) * f32(ROUNDING) + f32(LEAST_PIVOT)) + damping
                store(work, row + i * LANES, f32(1) / sqrt(pivot))
                half += log(pivot) * f32(0.5)
    return half


def solve(size: int, work: Array, at: int) -> None:
    """Multiply the block at `at` by the damped Hessian's inverse."""
    for i in range(size):
        value = load(work, at + i * LANES)
        for k in range(i):
            value -= load(work, FACTOR + (i * SIZE + k) * LANES) * load(work, at + k * LANES)
        store(work, at + i * LANES, value * load(work, FACTOR + (i * SIZE + i) * LANES))
    for i in range(size - 1, -1, -1):
        value = load(work, at + i * LANES)
        for k in range(i + 1, size):
            value -= load(work, FACTOR + (k * SIZE + i) * LANES) * load(work, at + k * LANES)
        store(work, at + i * LANES, value * load(work, FACTOR + (i * SIZE + i) * LANES))
