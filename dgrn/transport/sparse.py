"""A sparse matrix times a dense one, on either device, at several times the speed of SciPy's product."""

from typing import Any

import numpy as np

from dgrn.device import Device
from dgrn.device.lanes import LANES, Array, i32, load, store

STRIP = 4 * LANES  # columns whose sums stay in registers; dense operands are padded to a multiple of it


def add_row(row: int, starts: Array, indices: Array, data: Array, strip: Array, first: int, out: Array) -> None:
    """Add one sparse row times a strip of the dense matrix to ``out``, from column ``first``."""
    line = out[row]
    s0, s1 = load(line, first), load(line, first + LANES)
    s2, s3 = load(line, first + 2 * LANES), load(line, first + 3 * LANES)
    for k in range(i32(starts[row]), i32(starts[row + 1])):
        other, weight = strip[indices[k]], data[k]
        s0 += weight * load(other, 0)
        s1 += weight * load(other, LANES)
        s2 += weight * load(other, 2 * LANES)
        s3 += weight * load(other, 3 * LANES)
    store(line, first, s0)
    store(line, first + LANES, s1)
    store(line, first + 2 * LANES, s2)
    store(line, first + 3 * LANES, s3)


def add_product(device: Device, left: Any, right: Array, out: Array, first: int = 0) -> None:
    """``out[:, first:] += left @ right``, for a CSR matrix on the host and float32 arrays on the device."""
    parts = device.put(left.indptr, np.int32), device.put(left.indices, np.int32), device.put(left.data, np.float32)
    strip = device.empty(len(right), STRIP)  # contiguous, so that it stays in cache
    for start in range(0, right.shape[1], STRIP):
        strip[:] = right[:, start : start + STRIP]
        device.launch(add_row, left.shape[0], *parts, strip, first + start, out)
