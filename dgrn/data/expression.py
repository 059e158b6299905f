"""Genes x samples values in blocks of samples, so that cells stay sparse and an atlas stays on disk."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dgrn.data.study import PIECE_VALUES, Stored, dense, float_type, row_blocks

DENSE_UP_TO = 1 << 24  # genes x samples; dense, the values take 64 MB and their order in the source changes no bit
HELD_BYTES = 2.5e9  # of prepared blocks; past that they are read again in each pass

Block = tuple[np.ndarray, Any]  # the samples' positions, and their values: an ndarray, or CSC


class Source(NamedTuple):
    """A study's values, as they lie in the caller's sparse matrix or on disk."""

    values: Stored  # cheap to slice by sample
    place: np.ndarray  # (its samples,) each one's position in the Expression, or -1
    rows: np.ndarray  # the rows to use, in order
    merge: Callable[[Any], Any] | None  # averages the rows of repeated genes, before `rows` are taken


@dataclass(frozen=True)
class Expression:
    """The values of all samples. No block mixes the conditions."""

    shape: tuple[int, int]
    boundary: int  # samples in the first condition
    held: tuple[Block, ...] = ()
    sources: tuple[Source, ...] = ()  # read in each pass, which only the calling process can do
    sizes: np.ndarray | None = None  # (samples,) what the sources' counts are divided by, before log2(1 + x)

    @property
    def sparse(self) -> bool:
        """Whether the values are sparse or on disk, so that `dense` would be a large copy."""
        return bool(self.sources) or any(not isinstance(block, np.ndarray) for _, block in self.held)

    @property
    def nbytes(self) -> int:
        """The memory that it holds."""
        return sum(_bytes(block) for _, block in self.held)

    def blocks(self) -> Iterator[Block]:
        """Yield (columns, genes x len(columns) values) until every sample has come once."""
        step = max(1, PIECE_VALUES // max(1, self.shape[0]))
        for columns, block in self.held:
            if isinstance(block, np.ndarray):
                for start in range(0, len(columns), step):
                    yield columns[start : start + step], block[:, start : start + step]
            else:
                yield columns, block
        for source in self.sources:
            yield from self._read(source)

    def dense(self, columns: np.ndarray | None = None) -> np.ndarray:
        """These distinct samples, or all, as a genes x samples array in C order. Do not write to it."""
        columns = np.arange(self.shape[1]) if columns is None else columns
        for own, block in self.held:
            if isinstance(block, np.ndarray) and np.array_equal(own, columns):
                return block
        place = np.full(self.shape[1], -1)
        place[columns] = np.arange(len(columns))
        kind = np.result_type(np.float32, *(float_type(block) for _, block in self.held))
        if self.sizes is None and any(_double(source.values.array) for source in self.sources):
            kind = np.dtype(np.float64)
        out = np.empty((self.shape[0], len(columns)), kind)
        for own, block in self.blocks():
            wanted = np.flatnonzero(place[own] >= 0)
            if len(wanted):
                to = place[own[wanted]]
                run = slice(to[0], to[-1] + 1) if (np.diff(to) == 1).all() else to
                out[:, run] = dense(block if len(wanted) == len(own) else block[:, wanted])
        return out

    def times(self, right: np.ndarray) -> np.ndarray:
        """The values times a (samples, k) array: (genes, k) in float64."""
        out = np.zeros((self.shape[0], right.shape[1]))
        for columns, block in self.blocks():
            out += block @ right[columns].astype(float)
        return out

    def take(self, rows: np.ndarray) -> "Expression":
        """Only these genes."""
        held = tuple((columns, block[rows]) for columns, block in self.held)
        sources = tuple(source._replace(rows=source.rows[rows]) for source in self.sources)
        return replace(self, shape=(len(rows), self.shape[1]), held=held, sources=sources)

    def logged(self, sizes: np.ndarray) -> "Expression":
        """log2(1 + value / its sample's size), in float32."""
        held = tuple((columns, _logged(block, sizes[columns])) for columns, block in self.held)
        return replace(self, held=held, sizes=sizes)

    def settled(self, stored: int, *, as_dense: bool = False) -> "Expression":
        """The same values in the quickest form that fits, given how many of them are `stored` rather than implied."""
        if not self.sources:
            return self
        if as_dense or self.shape[0] * self.shape[1] <= DENSE_UP_TO:
            sides = [side for side in np.split(np.arange(self.shape[1]), [self.boundary]) if len(side)]
            return Expression(self.shape, self.boundary, tuple((side, self.dense(side)) for side in sides))
        if 8 * stored > HELD_BYTES:
            return self
        blocks = ((columns, block.astype(np.float32, copy=False)) for columns, block in self.blocks())
        return Expression(self.shape, self.boundary, tuple(blocks))

    def _read(self, source: Source) -> Iterator[Block]:
        for _, samples, piece in source.values.pieces():
            place = source.place[samples]
            if not isinstance(piece, np.ndarray):
                piece = piece.tocsc()
                piece.sum_duplicates()
            for side in ((place >= 0) & (place < self.boundary), place >= self.boundary):
                if not side.any():
                    continue
                block = piece if side.all() else piece[:, np.flatnonzero(side)]
                block = (source.merge(block) if source.merge else block)[source.rows]
                block = block.astype(float_type(block), copy=False) if self.sizes is None else block
                yield place[side], block if self.sizes is None else _logged(block, self.sizes[place[side]])


def _double(values: Any) -> bool:
    return float_type(values) is np.float64


def _bytes(block: Any) -> int:
    return block.nbytes if isinstance(block, np.ndarray) else block.data.nbytes + block.indices.nbytes


def _logged(block: Any, sizes: np.ndarray) -> Any:
    if isinstance(block, np.ndarray):
        out = np.empty(block.shape, np.float32)
        for rows, part in row_blocks(block):
            out[rows] = np.log2(1 + part / sizes)
        return out
    data = np.repeat(sizes, np.diff(block.indptr))
    np.divide(block.data, data, out=data)
    data += 1
    return type(block)((np.log2(data, out=data).astype(np.float32), block.indices, block.indptr), block.shape)
