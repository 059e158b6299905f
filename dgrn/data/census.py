"""What one pass over the values tells about each gene and each sample."""

from typing import Any, NamedTuple

import numpy as np

from dgrn.data.expression import Expression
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
            with np.errstate(invalid="ignore", over="ignore"):
                genes, samples[:, columns] = _dense(block, single)
        else:
            genes, samples[:, columns] = _sparse_genes(block), csc.column_extremes(block, single)
        side = bool(columns[0] >= values.boundary)
        found[side] = found[side].joined(genes) if side in found else genes
    total, high, fractions, detected = samples
    return [found[side] for side in sorted(found)], SampleCensus(total, high, fractions == 0, detected.astype(np.int64))


def _dense(block: np.ndarray, single: np.ndarray) -> tuple[GeneCensus, np.ndarray]:
    genes, samples = np.empty((4, len(block))), np.zeros((4, block.shape[1]))
    samples[1] = -np.inf
    for rows, part in row_blocks(block):
        part = np.asarray(part.T, order="C" if len(part) > part.shape[1] else "K")  # NumPy is slow along short rows
        least = part.min(axis=0)
        genes[:, rows] = part.sum(axis=0, dtype=float), least, part.max(axis=0), _count(part == least, 0)
        samples[0] += part.sum(axis=1, dtype=float)
        np.maximum(samples[1], part.max(axis=1), out=samples[1])
        if not samples[2].all():
            samples[2] += ((np.rint(part) != part) & single[rows]).any(axis=1)
        samples[3] += _count(part > 0, 1)
    total, low, high, at_low = genes
    return GeneCensus(total, low, high, at_low.astype(np.int64), np.full(len(block), block.shape[1])), samples


def _count(mask: np.ndarray, axis: int) -> np.ndarray:
    return mask.view(np.uint8).sum(axis=axis, dtype=np.int32)


def _sparse_genes(block: Any) -> GeneCensus:
    total, least, largest, at_least, stored = csc.row_extremes(block)
    implied = block.shape[1] - stored
    low = np.minimum(least, np.where(implied > 0, 0, np.inf))
    high = np.maximum(largest, np.where(implied > 0, 0, -np.inf))
    at_low = at_least * (least == low) + implied * (low == 0)
    return GeneCensus(total, low, high, at_low.astype(np.int64), stored.astype(np.int64))
