"""What one pass over the values tells about each gene and each sample."""

from typing import Any, NamedTuple

import numpy as np

from dgrn.data.expression import Expression
from dgrn.data.study import float_type
from dgrn.device import csc
from dgrn.device.host import run_loop
from dgrn.device.lanes import Array


class GeneCensus(NamedTuple):
    """Each gene in some samples: (genes,) arrays. A missing or infinite value makes its total the same."""

    total: np.ndarray
    low: np.ndarray
    high: np.ndarray
    at_low: np.ndarray  # samples that have the lowest value: for counts, those where it was not seen
    stored: np.ndarray  # values that are not implied zeros

    def joined(self, other: "GeneCensus") -> "GeneCensus":
        """The census of both sets of samples."""
        low = np.minimum(self.low, other.low)
        at_low = self.at_low * (self.low == low) + other.at_low * (other.low == low)
        with np.errstate(invalid="ignore"):
            total = self.total + other.total
        return GeneCensus(total, low, np.maximum(self.high, other.high), at_low, self.stored + other.stored)


class SampleCensus(NamedTuple):
    """Each sample over the usable genes: (samples,) arrays."""

    total: np.ndarray
    high: np.ndarray
    whole: np.ndarray  # all its values are whole numbers
    detected: np.ndarray  # genes above zero


class Gaps(NamedTuple):
    """Where values are missing or infinite."""

    genes: np.ndarray  # (samples,) how many each lacks
    first_gene: np.ndarray  # (samples,)
    first_sample: np.ndarray  # (genes,)


def find_gaps(values: Expression, start: int, count: int) -> Gaps:
    """Among so many samples from `start`, a block at a time: one bad cell must not make an atlas dense."""
    gaps = Gaps(np.zeros(count, int), np.full(count, values.shape[0]), np.full(values.shape[0], count - 1))
    for columns, block in values.blocks():
        if start <= columns[0] < start + count:
            if isinstance(block, np.ndarray):
                genes, at = np.nonzero(~np.isfinite(block))
            else:
                stored = np.flatnonzero(~np.isfinite(block.data))
                genes, at = block.indices[stored], np.searchsorted(block.indptr, stored, side="right") - 1
            samples = columns[at] - start
            np.add.at(gaps.genes, samples, 1)
            np.minimum.at(gaps.first_gene, samples, genes)
            np.minimum.at(gaps.first_sample, genes, samples)
    return gaps


def take_census(values: Expression, single: np.ndarray | None = None) -> tuple[list[GeneCensus], SampleCensus]:
    """Of the genes in each condition, and of the samples.

    `single` masks the genes that are no average of repeated rows, which can turn counts into fractions.
    """
    single = np.ones(values.shape[0], bool) if single is None else single
    found, samples = dict[bool, GeneCensus](), np.empty((4, values.shape[1]))
    for columns, block in values.blocks():
        if isinstance(block, np.ndarray):
            genes, samples[:, columns] = _dense(block, single)
        else:
            genes, samples[:, columns] = _sparse_genes(block), csc.column_extremes(block, single)
        side = bool(columns[0] >= values.boundary)
        found[side] = found[side].joined(genes) if side in found else genes
    total, high, fractions, detected = samples
    return [found[side] for side in sorted(found)], SampleCensus(total, high, fractions == 0, detected.astype(np.int64))


def _count_row(row: int, block: Array, single: Array, genes: Array, samples: Array) -> None:
    line, judged = block[row], single[row]
    total, low, high, at_low = 0.0, line[0], line[0], 0
    for k in range(len(line)):
        total, low, high = total + line[k], min(low, line[k]), max(high, line[k])
    for k in range(len(line)):
        at_low += line[k] == low
    genes[0, row], genes[1, row], genes[2, row], genes[3, row] = total, low, high, at_low
    for k in range(len(line)):
        samples[0, k] += line[k]
        samples[1, k] = max(samples[1, k], line[k])
        samples[2, k] += judged & (np.rint(line[k]) != line[k])
        samples[3, k] += line[k] > 0


def _dense(block: np.ndarray, single: np.ndarray) -> tuple[GeneCensus, np.ndarray]:
    """NumPy is slow along short rows, and would read the block eight times."""
    genes, samples = np.empty((4, len(block))), np.zeros((4, block.shape[1]))
    samples[1] = -np.inf
    run_loop(_count_row, len(block), np.ascontiguousarray(block, float_type(block)), single, genes, samples)
    total, low, high, at_low = genes
    return GeneCensus(total, low, high, at_low.astype(np.int64), np.full(len(block), block.shape[1])), samples


def _sparse_genes(block: Any) -> GeneCensus:
    total, least, largest, at_least, stored = csc.row_extremes(block)
    implied = block.shape[1] - stored
    low, high = np.where(implied, np.minimum(least, 0), least), np.where(implied, np.maximum(largest, 0), largest)
    at_low = at_least * (least == low) + implied * (low == 0)
    return GeneCensus(total, low, high, at_low.astype(np.int64), stored.astype(np.int64))
