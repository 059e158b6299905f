"""What a pass over the values tells about each gene and each sample."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from dgrn.data.expression import Block, Expression
from dgrn.data.study import row_blocks
from dgrn.device import csc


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


def count_genes(values: Expression, blocks: Iterable[Block] | None = None) -> list[GeneCensus]:
    """A census for each condition."""
    found: dict[bool, GeneCensus] = {}
    with np.errstate(invalid="ignore", over="ignore"):
        for columns, block in blocks or values.blocks():
            side = bool(columns[0] >= values.boundary)
            census = _dense_genes(block) if isinstance(block, np.ndarray) else _sparse_genes(block)
            found[side] = found[side].joined(census) if side in found else census
    return [found[side] for side in sorted(found)]


def count_samples(values: Expression, single: np.ndarray) -> SampleCensus:
    """`single` masks the genes that are no average of repeated rows, which can turn counts into fractions."""
    census = _no_samples(values.shape[1])
    for block in values.blocks():
        _enter(census, block, single)
    return census


def count_both(values: Expression, single: np.ndarray) -> tuple[list[GeneCensus], SampleCensus]:
    """Both of those in one pass."""
    census = _no_samples(values.shape[1])
    return count_genes(values, (_enter(census, block, single) for block in values.blocks())), census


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
    total, least, largest, at_least, stored = csc.row_extremes(block)
    implied = block.shape[1] - stored
    low, high = np.where(implied, np.minimum(least, 0), least), np.where(implied, np.maximum(largest, 0), largest)
    at_low = at_least * (least == low) + implied * (low == 0)
    return GeneCensus(total, low, high, at_low.astype(np.int64), stored.astype(np.int64))


def _no_samples(count: int) -> SampleCensus:
    return SampleCensus(np.zeros(count), np.zeros(count), np.ones(count, bool), np.zeros(count, np.int64))


def _enter(census: SampleCensus, block: Block, single: np.ndarray) -> Block:
    columns, values = block
    if not isinstance(values, np.ndarray):
        census.total[columns], census.high[columns], fractions, census.detected[columns] = csc.column_extremes(
            values, single
        )
        census.whole[columns] = fractions == 0
        return block
    census.total[columns], census.high[columns] = values.sum(axis=0, dtype=float), values.max(axis=0)
    for rows, part in row_blocks(values):
        census.detected[columns] += (part > 0).sum(axis=0)
        if census.whole[columns].any():
            census.whole[columns] &= (np.rint(part) == part)[single[rows]].all(axis=0)
    return block
