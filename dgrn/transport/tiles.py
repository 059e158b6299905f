"""The cost matrix as an operator: tiles are built where they are used, and kept there while they fit."""

import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from dgrn.device import Device, get_device
from dgrn.device.lanes import LANES, Array, padded
from dgrn.transport import kernels

ZERO_CORRELATION = 1e-7
GPU_TILE_BYTES = 2 << 30
SLAB_BYTES = 16 << 20  # small tiles are allocated together: NumPy gets huge pages, which come far sooner, from 4 MB


def chunk_rows(shape: tuple[int, int]) -> int:
    """Rows in a CPU tile and in a stored chunk: 2 to 64 MB, and as many as a fast matrix product needs.

    A short list of regulators is cut finer, so that there are tiles for every core.
    """
    row_bytes = 4 * shape[1]
    rows = min(max(min(256, shape[0] // 16), (2 << 20) // row_bytes), (64 << 20) // row_bytes, shape[0])
    return padded(max(rows, 1))


def tile_rows(shape: tuple[int, int], device: str, workers: int = 1) -> int:
    """Rows in a tile. A GPU needs thousands at once, but each worker should get some."""
    rows = chunk_rows(shape)
    if device == "cpu":
        return rows
    return padded(min(GPU_TILE_BYTES // (4 * shape[1]), -(-shape[0] // workers)), rows)


class Operands(Protocol):
    """What one process makes tiles from. A strength, 1 less the cost, is |product| x its row's and column's scale."""

    @property
    def row_scale(self) -> Array: ...

    @property
    def column_scale(self) -> Array: ...

    def fill(self, rows: slice, out: Array) -> Array:
        """Write the products of these rows into ``out``, and return it."""


class Costs(Protocol):
    """A transport problem, as far as tiles need it. It is sent to the workers."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def regulators(self) -> np.ndarray:
        """(regulators,) each row's own column, where an edge would be a self-loop."""

    def operands(self, device: Device) -> Operands: ...


class CostStore(Protocol):
    """Somewhere to keep the cost matrix, in chunks of whole rows."""

    rows: int

    def has(self, start: int) -> bool:
        """Whether the chunk that starts at this row is stored, or on its way."""

    def write(self, start: int, cost: np.ndarray) -> None:
        """Store a chunk; may return before that is done."""

    def flush(self) -> None:
        """Wait for this process's writes."""


class Gibbs(NamedTuple):
    """Tiles hold exp(-cost / reg + base), each row divided by its largest entry."""

    span: float  # the largest 1 - |r|, by which the cost is divided
    sharpness: float  # 1 / (reg x span)
    base: np.ndarray  # (genes,) the part of log v that is absorbed into the tiles; its largest entry is 0
    version: int  # counts changes of base
    visit: int  # counts passes over the tiles


class Tile(NamedTuple):
    rows: slice  # may run into the padding
    values: Array
    peaks: Array  # the log of what each row was divided by


class Tiles:
    """A problem, and whatever of it this process holds. Only the problem is pickled."""

    def __init__(
        self,
        problem: Costs,
        device: str = "cpu",
        *,
        rows: int | None = None,
        room: float = np.inf,
        store: CostStore | None = None,
    ) -> None:
        """``room`` is the bytes of tiles that one process may keep; a GPU also stops short of its free memory."""
        self.problem, self.device_name, self.room, self.store = problem, device, room, store
        self.rows = padded(rows or tile_rows(problem.shape, device))
        self.count = -(-problem.shape[0] // self.rows)
        self.built = 0
        self._lock = threading.Lock()
        self._operands: Operands | None = None
        self._kept: dict[int, Tile] = {}
        self._used: dict[int, tuple[int, int]] = {}  # the version and visit at which each kept tile was last used

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.problem, self.device_name, self.rows, self.room, self.store)

    @property
    def device(self) -> Device:
        return get_device(self.device_name)

    @property
    def operands(self) -> Operands:
        """Made once in each process, on its device."""
        with self._lock:
            if self._operands is None:
                self._operands = self.problem.operands(self.device)
            return self._operands

    def pad(self, vector: np.ndarray, fill: float = 0.0) -> Array:
        """A vector over the rows or the columns, padded as tiles are, on the device."""
        out = np.full(padded(len(vector)), fill, np.float32)
        out[: len(vector)] = vector
        return self.device.put(out)

    def span_of(self, index: int) -> slice:
        return slice(index * self.rows, min((index + 1) * self.rows, padded(self.problem.shape[0])))

    def products(self, rows: slice, out: Array | None = None) -> Array:
        """The strengths of these rows, but for the two scales."""
        operands, count = self.operands, rows.stop - rows.start
        out = self.device.empty(count, len(operands.column_scale)) if out is None else out[:count]
        return operands.fill(rows, out)

    def visit(self, share: Sequence[int], gibbs: Gibbs) -> Iterator[Tile]:
        """The tiles with these numbers. One that is not kept lasts only until the next is asked for."""
        operands = self.operands
        base = self.pad(gibbs.base, -1e30)
        spare, free = None, list[Array]()
        for index in share:
            tile, keep = self._claim(index, gibbs)
            if tile is None:
                rows = self.span_of(index)
                if spare is None and not keep:
                    spare = self.device.empty(self.rows, len(base))
                if keep and not free:
                    count = min(max(SLAB_BYTES // (4 * self.rows * len(base)), 1), share[-1] + 1 - index)
                    free = list(
                        self.device.empty(count, self.rows if count > 1 else rows.stop - rows.start, len(base))
                    )[::-1]
                values = self.products(rows, free.pop() if keep else spare)
                self._store_cost(rows, values, gibbs.span)
                tile = Tile(rows, values, self.device.empty(len(values)))
                scales = operands.row_scale[rows], operands.column_scale
                self.device.launch(kernels.gibbs_row, len(values), values, *scales, gibbs.sharpness, base, tile.peaks)
                with self._lock:
                    self.built += 1
                    if keep and self._used.get(index) == (gibbs.version, gibbs.visit):
                        self._kept[index] = tile
            yield tile

    def _claim(self, index: int, gibbs: Gibbs) -> tuple[Tile | None, bool]:
        """The tile if it is kept, and whether there is room to keep it."""
        size = 4 * self.rows * padded(self.problem.shape[1])
        with self._lock:
            if index not in self._kept or self._used[index][0] != gibbs.version:
                # Drop what is out of date, and what a whole pass left unused: that has moved to another worker.
                for other, (version, visit) in list(self._used.items()):
                    if version != gibbs.version or visit < gibbs.visit - 1:
                        self._kept.pop(other, None)
                        del self._used[other]
                free = self.device.free_bytes()
                if (len(self._used) + 1) * size > self.room or (free is not None and free < 4 * size):
                    return None, False
            self._used[index] = gibbs.version, gibbs.visit
            return self._kept.get(index), True

    def _store_cost(self, rows: slice, products: Array | None, span: float) -> None:
        if self.store is None:
            return
        (regulators, genes), operands = self.problem.shape, self.operands
        for start in range(rows.start, min(rows.stop, regulators), self.store.rows):
            if not self.store.has(start):
                chunk = slice(start, min(start + self.store.rows, regulators))
                block = self.products(chunk) if products is None else products[start - rows.start :]
                cost = self.device.empty(chunk.stop - start, block.shape[1])
                scales = operands.row_scale[chunk], operands.column_scale
                self.device.launch(kernels.cost_row, len(cost), block, *scales, span, cost)
                self.store.write(start, self.device.get(cost)[:, :genes])


def _restore(problem: Costs, device: str, rows: int, room: float, store: CostStore | None) -> Tiles:
    return Tiles(problem, device, rows=rows, room=room, store=store)


def weakest_correlation(tiles: Tiles, share: Sequence[int]) -> float:
    """The least |r| in these tiles. Most large matrices have a zero in their first rows, which ends the search."""
    row_scale, column_scale = tiles.operands.row_scale, tiles.operands.column_scale
    weakest, step = 1.0, LANES
    for index in share:
        start, stop, _ = tiles.span_of(index).indices(len(row_scale))
        while start < stop:
            rows = slice(start, min(start + step, stop))
            products = tiles.products(rows)
            least = tiles.device.empty(len(products))
            tiles.device.launch(kernels.weakest_in_row, len(least), products, row_scale[rows], column_scale, least)
            weakest = min(weakest, float(least.min()))
            if weakest < ZERO_CORRELATION:
                return 0.0
            start, step = rows.stop, min(8 * step, tiles.rows)
    return weakest


def finish_store(tiles: Tiles, share: Sequence[int], span: float) -> None:
    """Write what the passes did not (they were resumed, or a worker was lost), and wait for the writes."""
    if tiles.store is not None:
        for index in share:
            tiles._store_cost(tiles.span_of(index), None, span)
        tiles.store.flush()
