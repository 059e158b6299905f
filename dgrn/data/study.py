"""A study as it was read, and the few operations that serve dense, sparse and on-disk values alike."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from dgrn.data.limits import MAX_VALUES, check_limit

BLOCK_VALUES = 1 << 16  # a block of rows stays in the processor's cache
PIECE_VALUES = 1 << 24  # read from disk at a time
SCATTERED = 200  # where fewer than one sample in so many is wanted, each is read by itself


@dataclass(frozen=True)
class Stored:
    """Genes x samples values that are still on disk, in anything that can be sliced along one axis."""

    array: Any
    transposed: bool  # the array is samples x genes
    axis: int  # the array's axis that is cheap to slice
    size: int  # values actually stored
    kept: np.ndarray | None = None  # the samples in use, increasing; None for all

    @property
    def shape(self) -> tuple[int, int]:
        genes, samples = self.array.shape[::-1] if self.transposed else self.array.shape
        return genes, samples if self.kept is None else len(self.kept)

    def only(self, at: np.ndarray) -> "Stored":
        """These of its samples, in increasing order."""
        return self if len(at) == self.shape[1] else replace(self, kept=at if self.kept is None else self.kept[at])

    def pieces(self) -> Iterator[tuple[slice, slice, Any]]:
        """Yield (genes, samples, values) for pieces that together cover the matrix."""
        length = self.array.shape[self.axis]
        step = max(1, PIECE_VALUES * length // max(1, self.size))
        starts: Any = range(0, length, step)
        if self.kept is not None and self.axis != self.transposed and SCATTERED * len(self.kept) < length:
            starts, step = self.kept.tolist(), 1
        for start in starts:
            part = slice(start, min(start + step, length))
            at = (part, slice(None)) if self.axis == 0 else (slice(None), part)
            genes, samples = at[::-1] if self.transposed else at
            chosen = None
            if self.kept is not None:
                first = samples.start or 0
                low, high = np.searchsorted(self.kept, [first, np.inf if samples.stop is None else samples.stop])
                if low == high:
                    continue
                samples, chosen = slice(int(low), int(high)), self.kept[low:high] - first
            piece = _computed(self.array[at])
            piece = piece.T if self.transposed else piece
            yield genes, samples, piece if chosen is None or len(chosen) == piece.shape[1] else piece[:, chosen]

    def load(self) -> Any:
        if self.kept is not None:
            from scipy import sparse

            pieces, along = [piece for *_, piece in self.pieces()], self.axis ^ self.transposed
            if isinstance(pieces[0], np.ndarray):
                return np.concatenate(pieces, axis=along)
            return sparse.hstack(pieces, format="csc") if along else sparse.vstack(pieces, format="csr")
        values = self.array.to_memory() if hasattr(self.array, "to_memory") else _computed(self.array[...])
        return values.T if self.transposed else values


def _computed(values: Any) -> Any:
    """AnnData may hold a Dask array."""
    return values.compute() if hasattr(values, "compute") else values


@dataclass(frozen=True)
class Study:
    """Expression, its genes and the table of its samples, in the order of the source.

    Names may repeat and values may be missing. `dgrn.data.design` says what the table of samples means.
    """

    values: Any  # (genes, samples): an ndarray, a SciPy sparse matrix or Stored
    genes: np.ndarray  # of str
    samples: np.ndarray
    label: str  # how messages name the source
    annotations: pd.DataFrame | None = None  # the table of samples: one row for each, in order
    gene_annotations: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    oriented: bool = False  # the format says which axis holds the genes
    turned: bool = False  # the source had its samples in rows
    corner: str = ""  # a table's first header cell
    breaks: tuple[int, ...] = ()  # a table's rows that follow an empty line
    layers: tuple[str, ...] = ()  # other values that the source holds
    logged: float | None = None  # the base, where the source says that the values are log(1 + x)
    counts: bool = False  # the format says that the values are read counts, though they may be fractions
    numbered: bool = False  # the source has no names for its samples, which are called row1, row2 and so on
    typed_genes: bool = False  # the source holds these names as numbers, not as text
    typed_samples: bool = False

    def transposed(self) -> "Study":
        """The same table read with its samples in rows. Its first column is then an annotation too."""
        annotations = self.gene_annotations
        if self.corner:
            annotations = pd.DataFrame(index=range(len(self.genes))) if annotations is None else annotations
            annotations = annotations.assign(
                **{self.corner: self.genes.astype(float) if self.typed_genes else self.genes}
            )
        return replace(
            self,
            values=self.values.T,
            genes=self.samples,
            samples=self.genes,
            annotations=annotations,
            gene_annotations=self.annotations,
            oriented=True,
            turned=True,
            typed_genes=self.typed_samples,
            typed_samples=self.typed_genes,
        )

    def loaded(self) -> "Study":
        if not isinstance(self.values, Stored):
            return self
        check_limit(self.values.size, MAX_VALUES, "values", self.label, "Sum cells per donor with --sum-by.")
        return replace(self, values=self.values.load())

    def with_samples(self, at: np.ndarray) -> "Study":
        values = self.loaded().values
        annotations = None if self.annotations is None else self.annotations.iloc[at]
        if isinstance(values, np.ndarray):
            values = values.take(at, axis=1) if values.flags.c_contiguous else values[:, at]
        else:
            values = values.tocsc()[:, at]
        return replace(self, values=values, samples=self.samples[at], annotations=annotations)

    def only(self, wanted: np.ndarray) -> "Study":
        """The samples for which `wanted`, (samples,) of bool, is true. Values on disk stay there."""
        at, values = np.flatnonzero(wanted), self.values
        if len(at) == len(wanted):
            return self
        breaks = tuple(np.unique(np.searchsorted(at, self.breaks)).tolist()) if self.turned else self.breaks
        if not isinstance(values, Stored):
            return replace(self.with_samples(at), breaks=breaks)
        annotations = None if self.annotations is None else self.annotations.iloc[at]
        return replace(self, values=values.only(at), samples=self.samples[at], annotations=annotations)

    def annotated(self, columns: pd.DataFrame) -> "Study":
        """With these columns first in the table of samples, in place of any of the same names."""
        parts = [columns.reset_index(drop=True)]
        if self.annotations is not None:
            parts.append(self.annotations.drop(columns=columns.columns, errors="ignore").reset_index(drop=True))
        return replace(self, annotations=pd.concat(parts, axis=1))

    def with_genes(self, at: np.ndarray) -> "Study":
        values = self.loaded().values
        annotations = None if self.gene_annotations is None else self.gene_annotations.iloc[at]
        values = values[at] if isinstance(values, np.ndarray) else values.tocsr()[at]
        return replace(self, values=values, genes=self.genes[at], gene_annotations=annotations)

    def noting(self, *notes: str) -> "Study":
        return replace(self, notes=[*self.notes, *notes])


def float_type(values: Any) -> type:
    return np.float32 if values.dtype == np.float32 else np.float64


def dense(values: Any) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.toarray(order="C")


def row_blocks(values: Any) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield (rows, dense block) down an ndarray or CSR matrix, so that both go through the same arithmetic."""
    step = max(1, BLOCK_VALUES // max(1, values.shape[1]))
    for start in range(0, values.shape[0], step):
        rows = slice(start, start + step)
        yield rows, dense(values[rows])


def gather(values: Any, rows: np.ndarray, columns: np.ndarray) -> Any:
    """A floating-point copy of `values[rows][:, columns]` in C order, or CSR if sparse. No row may repeat."""
    if not isinstance(values, np.ndarray):
        chosen = values.tocsr()[rows][:, columns].astype(float_type(values), copy=False)
        chosen.sum_duplicates()
        return chosen
    out: np.ndarray = np.empty((len(rows), len(columns)), float_type(values))
    in_order = np.array_equal(columns, np.arange(values.shape[1]))
    if values.strides[1] <= values.strides[0]:
        for part, block in row_blocks(out):
            block[:] = values[rows[part]] if in_order else values[rows[part]].take(columns, axis=1)
        return out
    # A DataFrame keeps each sample together. Read it in its own order and scatter whole rows.
    place = np.full(len(values), -1)
    place[rows] = np.arange(len(rows))
    step = max(64, BLOCK_VALUES // max(1, len(columns)))
    for start in range(0, len(values), step):
        to = place[start : start + step]
        block = values.T[slice(None) if in_order else columns, start : start + step].T
        if to.min() < 0:
            to, block = to[to >= 0], block[to >= 0]
        out[to] = block
    return out
