"""Ranks each gene once, so that any tile of Spearman correlations is one matrix product."""

from typing import NamedTuple

import numpy as np

from dgrn.device import Device
from dgrn.device.host import in_order
from dgrn.device.lanes import LANES, Array, f32, first_lane, last_lane, maximum, padded, sqrt

WORTH_THREADS = 100_000  # values, which take a millisecond


class Ranks(NamedTuple):
    """Spearman's r of genes i and j is ``centred[i] @ centred[j] * scale[i] * scale[j]``.

    ``centred`` holds whole numbers. Up to 369 samples their float32 products are exact, so they are the same on
    every device, BLAS and tile size.
    """

    centred: Array  # (genes, samples) float32: twice the average rank, less its mean
    scale: Array  # (genes,) float32: 1 / norm, or 0 for a constant gene


class RankProducts(NamedTuple):
    """Tiles of Spearman's r between the regulators before and the genes after, but for the two scales."""

    before: Ranks
    after: Ranks
    device: Device

    @property
    def row_scale(self) -> Array:
        return self.before.scale

    @property
    def column_scale(self) -> Array:
        return self.after.scale

    def fill(self, rows: slice, out: Array) -> Array:
        return self.device.xp.matmul(self.before.centred[rows], self.after.centred.T, out=out)


def assign_ranks(item: int, values: Array, order: Array, centred: Array, scale: Array) -> None:
    """A gene to each lane; tied values share their average rank."""
    samples = values.shape[1]
    for k in range(first_lane(), last_lane()):
        gene = item * LANES + k
        if gene < values.shape[0]:
            squares = samples * 0
            start = samples * 0
            while start < samples:
                stop = start + 1
                while stop < samples and values[gene, order[gene, stop]] == values[gene, order[gene, start]]:
                    stop += 1
                rank = start + stop - samples
                for place in range(start, stop):
                    centred[gene, order[gene, place]] = f32(rank)
                squares += (stop - start) * rank * rank
                start = stop
            scale[gene] = f32(squares > 0) / sqrt(maximum(f32(squares), 1.0))


def rank_genes(values: np.ndarray, device: Device, threads: int = 1) -> Ranks:
    """Rank the rows of a (genes, samples) matrix. Its last gene is repeated up to a multiple of ``LANES``."""
    genes, samples = values.shape
    ranks = Ranks(device.empty(padded(genes), samples), device.empty(padded(genes)))
    most = max(1, (1 << 20 if device.name == "cpu" else 1 << 25) // samples)  # bounds the sort's memory
    threads = threads if device.name == "cpu" and values.size >= WORTH_THREADS else 1
    step = -(-min(most, genes) // threads)

    def rank(start: int) -> None:
        block = device.put(values[start : start + step])
        order = device.xp.argsort(block, axis=1)
        items = padded(len(block)) // LANES
        device.launch(assign_ranks, items, block, order, ranks.centred[start:], ranks.scale[start:])

    list(in_order(rank, zip(range(0, genes, step)), threads))
    for array in ranks:
        array[genes:] = array[genes - 1]
    return ranks
