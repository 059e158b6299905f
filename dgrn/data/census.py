"""What one pass over the values tells about each gene, and another about each sample."""

from typing import Any, NamedTuple

import numpy as np

from dgrn.data.expression import Expression
from dgrn.data.study import row_blocks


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


def count_genes(values: Expression) -> list[GeneCensus]:
    """A census for each condition."""
    found: dict[bool, GeneCensus] = {}
    with np.errstate(invalid="ignore", over="ignore"):
        for columns, block in values.blocks():
            side = bool(columns[0] >= values.boundary)
            census = _dense_genes(block) if isinstance(block, np.ndarray) else _sparse_genes(block)
            found[side] = found[side].joined(census) if side in found else census
    return [found[side] for side in sorted(found)]


def _dense_genes(block: np.ndarray) -> GeneCensus:
    total, low, high = np.empty((3, len(block)))
    at_low = np.empty(len(block), np.int64)
    for rows, part in row_blocks(block):
        part = np.ascontiguousarray(part.T)  # NumPy is slow along short rows
        total[rows], high[rows] = part.sum(axis=0, dtype=float), part.max(axis=0)
        low[rows] = least = part.min(axis=0)
        at_low[rows] = (part == least).sum(axis=0)
    return GeneCensus(total, low, high, at_low, np.full(len(block), block.shape[1]))


def _sparse_genes(block: Any) -> GeneCensus:
    (genes, samples), rows, data = block.shape, block.indices.astype(np.intp), block.data
    stored = np.bincount(rows, minlength=genes)
    implied = samples - stored
    low, high = (np.where(implied, 0, start).astype(data.dtype) for start in (np.inf, -np.inf))
    np.minimum.at(low, rows, data)
    np.maximum.at(high, rows, data)
    at_low = np.bincount(rows[data == low[rows]], minlength=genes) + implied * (low == 0)
    return GeneCensus(np.bincount(rows, data, genes), low.astype(float), high.astype(float), at_low, stored)


def count_samples(values: Expression, single: np.ndarray | None) -> SampleCensus:
    """`single` masks the genes that are no average of repeated rows, which can turn counts into fractions."""
    count = values.shape[1]
    census = SampleCensus(np.zeros(count), np.zeros(count), np.ones(count, bool), np.zeros(count, np.int64))
    for columns, block in values.blocks():
        if isinstance(block, np.ndarray):
            census.total[columns], census.high[columns] = block.sum(axis=0, dtype=float), block.max(axis=0)
            for rows, part in row_blocks(block):
                census.detected[columns] += (part > 0).sum(axis=0)
                if census.whole[columns].any():
                    part = part if single is None else part[single[rows]]
                    census.whole[columns] &= (np.rint(part) == part).all(axis=0)
            continue
        filled = np.flatnonzero(np.diff(block.indptr))
        at, starts, data = columns[filled], block.indptr[filled], block.data
        fractions = np.rint(data) != data
        if single is not None:
            fractions &= single[block.indices]
        if len(at):
            census.total[at] = np.add.reduceat(data, starts, dtype=float)
            census.high[at] = np.maximum.reduceat(data, starts)
            census.whole[at] = ~np.logical_or.reduceat(fractions, starts)
            census.detected[at] = np.add.reduceat(data > 0, starts, dtype=np.int64)
    return census
