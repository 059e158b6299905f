"""A known network as a guide: a gene goes to the regulators whose known targets it resembles.

That is one linearised Gromov-Wasserstein step, with the known network as the plan that it starts from. It needs the
genes x genes likenesses only a strip at a time.
"""

from typing import Any, NamedTuple

import numpy as np

from dgrn.device import Device
from dgrn.device.lanes import Array, padded
from dgrn.transport.fused import kernels
from dgrn.transport.fused.profiles import LENGTH
from dgrn.transport.sparse import STRIP, add_product

_STRIP_VALUES = {"cpu": 1 << 20, "gpu": 1 << 27}


class Guide(NamedTuple):
    """An edge's mass is the data's own, plus the support of the target's neighbours, a floor, and a known edge's."""

    likeness: np.ndarray  # (genes, factors) int16 rows of LENGTH: the profiles on their leading directions
    weights: Any  # (regulators, genes) CSR: how much each known target, and the regulator's own gene, speaks for it
    column_scale: np.ndarray  # (genes,) turns a column's support into its share of the mass
    floor: np.ndarray  # (regulators,) mass for any target, by the regulator's number of known ones
    regulated: np.ndarray  # (genes,) the share of that floor which each target takes
    known: Any  # (regulators, genes) CSR: the mass of the known edges themselves
    log_v: np.ndarray  # (genes,) the scalings of the plan without a prior, with that plan's share
    activity: np.ndarray  # (regulators, factors) the signed sum of the known targets' likenesses; 0 if it gives no sign
    trust: float  # that the prior applies to these data
    borne_out: float  # the share of its edges that they support


def support(device: Device, likeness: np.ndarray, weights: Any, columns: np.ndarray, scale: np.ndarray) -> Array:
    """(rows, columns padded to STRIP): each row's weights on the genes, summed over those that resemble each column.

    No gene is its own neighbour, so a known edge is supported only by the regulator's other targets. ``columns`` are
    increasing, and ``scale`` multiplies each.
    """
    width, used = padded(len(columns), STRIP), np.unique(weights.indices)
    out = device.xp.zeros((weights.shape[0], width), np.float32)
    if not len(used):
        return out
    weights, left = weights[:, used], device.put(likeness[used], np.float32)
    right = device.put(np.pad(likeness[columns], ((0, width - len(columns)), (0, 0))), np.float32)
    scale = device.put(np.pad(scale, (0, width - len(columns))), np.float32)
    _, own_row, own_column = np.intersect1d(used, columns, assume_unique=True, return_indices=True)
    step = min(padded(max(_STRIP_VALUES[device.name] // len(used), 1), STRIP), width)
    buffer = device.empty(len(used) * step)
    for start in range(0, width, step):
        stop = min(start + step, width)
        near = buffer[: len(used) * (stop - start)].reshape(len(used), -1)
        device.xp.matmul(left, right[start:stop].T, out=near)
        device.launch(kernels.liken, len(used), near, LENGTH**-2.0, scale[start:stop])
        own = slice(*np.searchsorted(own_column, [start, stop]))
        near[device.put(own_row[own]), device.put(own_column[own] - start)] = 0
        add_product(device, weights, near, out, start)
    return out


def apply_guide(device: Device, guide: Guide, rows: np.ndarray, columns: np.ndarray, tile: Array) -> None:
    """Blend the data's strengths for these rows and increasing columns with the prior, in place."""
    mass = support(device, guide.likeness, guide.weights[rows], columns, guide.column_scale[columns])
    known = guide.known[rows][:, columns].tocoo()
    mass[device.put(known.row), device.put(known.col)] += device.put(known.data, np.float32)
    spare = 0, tile.shape[1] - len(columns)
    vectors = (device.put(np.pad(each[columns], spare), np.float32) for each in (guide.log_v, guide.regulated))
    device.launch(kernels.blend, len(rows), tile, mass, *vectors, device.put(guide.floor[rows], np.float32))
