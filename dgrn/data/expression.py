"""Genes x samples values in blocks of samples, so that cells stay sparse and an atlas stays on disk."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dgrn.data.merge import mean_row
from dgrn.data.study import PIECE_VALUES, Stored, dense, float_type, row_blocks
from dgrn.device import csc
from dgrn.device.host import in_order

DENSE_UP_TO = 1 << 24  # genes x samples; dense, the values take 64 MB and their order in the source changes no bit
HELD_BYTES = 2.5e9  # of prepared blocks; past that they are read again in each pass
READERS = 2  # threads, so that one piece is prepared while the next is read

Block = tuple[np.ndarray, Any]  # the samples' positions, and their values: an ndarray, or CSC


class Source(NamedTuple):
    """A study's values, as they lie in the caller's sparse matrix or on disk."""

    values: Stored  # cheap to slice by sample
    place: np.ndarray  # (its samples,) each one's position in the Expression, or -1
    rows: np.ndarray  # the rows to use, in order
    repeats: tuple[np.ndarray, ...] = ()  # the rows of each repeated gene, whose mean takes the place of the first

    def only(self, wanted: np.ndarray) -> "Source":
        """With just the samples whose positions are in this mask."""
        at = np.flatnonzero(wanted[self.place] & (self.place >= 0))
        return self._replace(values=self.values.only(at), place=self.place[at])

    def prepared(self, piece: Any, columns: np.ndarray) -> Any:
        """Some columns of a piece of the values, with the rows to use, as floats."""
        place = np.full(piece.shape[0], -1)
        place[self.rows] = np.arange(len(self.rows))
        repeats = [rows for rows in self.repeats if place[rows[0]] >= 0]
        at = place[[rows[0] for rows in repeats]]
        if isinstance(piece, np.ndarray):
            piece = piece if len(columns) == piece.shape[1] else piece[:, columns]
            block = piece[self.rows].astype(float_type(piece), copy=False)
            for row, rows in zip(at, repeats, strict=True):
                block[row] = mean_row(piece[rows])
            return block
        if not repeats:
            return csc.select(piece, self.rows, columns)
        from scipy import sparse

        some, ends = csc.select(piece, np.concatenate(repeats), columns).tocsr(), np.cumsum([0, *map(len, repeats)])
        means = sparse.vstack([sparse.csr_array(mean_row(dense(some[a:b]))[None]) for a, b in pairwise(ends)]).tocoo()
        single = self.rows.copy()
        single[at] = -1
        more = sparse.csc_array((means.data, (at[means.row], means.col)), (len(single), len(columns)))
        return csc.select(piece, single, columns, more)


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
            for blocks in in_order(partial(self._blocks_of, source), source.values.pieces(), READERS):
                yield from blocks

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
        for own, block in replace(self, sources=tuple(each.only(place >= 0) for each in self.sources)).blocks():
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
            out += csc.row_sums(block, right[columns])[0]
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

    def _blocks_of(self, source: Source, _: slice, samples: slice, piece: Any) -> list[Block]:
        place, blocks = source.place[samples], []
        piece = piece if isinstance(piece, np.ndarray) else piece.tocsc()
        for side in ((place >= 0) & (place < self.boundary), place >= self.boundary):
            if side.any():
                block = source.prepared(piece, np.flatnonzero(side))
                blocks.append((place[side], block if self.sizes is None else _logged(block, self.sizes[place[side]])))
        return blocks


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
    return csc.logged(block, sizes)
