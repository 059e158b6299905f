"""A known network as a guide: a gene goes to the regulators whose known targets it resembles.

That is one linearised Gromov-Wasserstein step, with the known network as the plan that it starts from. It needs the
genes x genes likenesses only a strip at a time.
"""

from typing import Any, NamedTuple

import numpy as np

from dgrn.device import Device
from dgrn.device.host import in_order
from dgrn.device.lanes import Array, padded
from dgrn.transport.fused import kernels
from dgrn.transport.fused.profiles import LENGTH
from dgrn.transport.sparse import STRIP, add_product

_STRIP_VALUES = {"cpu": 1 << 20, "gpu": 1 << 27}


class Guide(NamedTuple):
    """An edge's mass is guided x (log(1 + odds) + floor) + (1 - guided) x its mass without a prior; see learning.py."""

    likeness: np.ndarray  # (genes, factors) int16 rows of LENGTH: the profiles on their leading directions
    activity: np.ndarray  # (regulators, factors) the same for the signed sum of a regulator's known targets
    nearness: np.ndarray  # (genes, factors) the likeness, on the directions in which regulons hang together
    votes: Any  # (regulators, genes) CSR: how much each known target, and the regulator's own gene, speaks for it
    column_scale: np.ndarray  # (genes,) turns a column's votes into shares
    known: Any  # (regulators, genes) CSR: the log odds that a known edge gains
    base: np.ndarray  # (regulators,) added to a share before its logarithm is taken
    offset: float  # log odds
    floor: np.ndarray  # (regulators,) mass for any target, by the regulator's number of known ones
    log_v: np.ndarray  # (genes,) the scalings of the plan without a prior
    slopes: np.ndarray  # of the log odds: on that plan's log mass, the log share, the share, and the link to activity
    guided: float
    signed: bool  # whether activity gives an edge's sign
    trust: float  # that the prior applies to these data
    borne_out: float  # the share of its edges that they support


def support(
    device: Device, likeness: np.ndarray, weights: Any, columns: np.ndarray, scale: np.ndarray, threads: int = 1
) -> Array:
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
    threads = min(threads, -(-width // step)) if device.name == "cpu" else 1

    def add_strips(first: int) -> None:
        buffer = device.empty(len(used) * step)
        for start in range(first * step, width, threads * step):
            stop = min(start + step, width)
            near = buffer[: len(used) * (stop - start)].reshape(len(used), -1)
            device.xp.matmul(left, right[start:stop].T, out=near)
            device.launch(kernels.liken, len(used), near, LENGTH**-2.0, scale[start:stop])
            own = slice(*np.searchsorted(own_column, [start, stop]))
            near[device.put(own_row[own]), device.put(own_column[own] - start)] = 0
            add_product(device, weights, near, out, start)

    list(in_order(add_strips, zip(range(threads)), threads))
    return out


def apply_guide(device: Device, guide: Guide, rows: np.ndarray, columns: np.ndarray, tile: Array) -> None:
    """Blend the data's strengths for these rows and increasing columns with the prior, in place."""

    def put(values: np.ndarray, count: int) -> Array:
        return device.put(np.pad(values, [(0, count - len(values))] + [(0, 0)] * (values.ndim - 1)), np.float32)

    shares = support(device, guide.nearness, guide.votes[rows], columns, guide.column_scale[columns])
    odds = put(guide.activity[rows], len(rows)) @ put(guide.likeness[columns], tile.shape[1]).T
    by_row = [put(each[rows], len(rows)) for each in (guide.base, guide.floor)]
    device.launch(kernels.weigh_links, len(rows), odds, float(guide.slopes[3]) / LENGTH**2, float(guide.offset))
    known = guide.known[rows][:, columns].tocoo()
    odds[device.put(known.row), device.put(known.col)] += device.put(known.data, np.float32)
    vectors = put(guide.log_v[columns], tile.shape[1]), *by_row, device.put(guide.slopes, np.float32)
    device.launch(kernels.blend, len(rows), tile, shares, odds, *vectors, float(guide.guided))
