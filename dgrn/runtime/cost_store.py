"""cost.zarr: each worker writes the chunks of the tiles it builds, in the background."""

import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from dgrn.errors import RunError

WRITERS = {"cpu": 1, "gpu": 4}  # a GPU makes chunks far faster than one thread writes them


class ZarrCost:
    """A chunked float32 array of whole rows. It has no codec: costs are noise to a compressor, which saves 8%."""

    def __init__(self, path: Path, shape: tuple[int, int], rows: int, writers: int) -> None:
        self.path, self.shape, self.rows, self.writers = path, shape, min(rows, shape[0]), writers
        self._lock = threading.Lock()
        self._array: Any = None
        self._pool = ThreadPoolExecutor(writers, "dgrn-zarr")
        self._queue: deque[Future[None]] = deque()
        self._queued: set[int] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return ZarrCost, (self.path, self.shape, self.rows, self.writers)

    def create(self) -> None:
        """Describe the array, unless an earlier attempt at this run has."""
        import zarr

        if not (self.path / "zarr.json").exists():
            zarr.create_array(
                str(self.path),
                shape=self.shape,
                chunks=(self.rows, self.shape[1]),
                dtype="float32",
                compressors=None,
                fill_value=np.nan,
                dimension_names=("regulator", "target"),
                overwrite=True,
            )

    def _whole(self, start: int) -> bool:
        chunk = self.path / "c" / str(start // self.rows) / "0"
        return chunk.exists() and chunk.stat().st_size == 4 * self.rows * self.shape[1]

    def has(self, start: int) -> bool:
        return start in self._queued or self._whole(start)

    def missing(self) -> int:
        """How many chunks are absent or cut short."""
        return sum(not self._whole(start) for start in range(0, self.shape[0], self.rows))

    def _put(self, start: int, cost: np.ndarray) -> None:
        try:
            if self._array is None:
                import zarr

                self._array = zarr.open_array(str(self.path), mode="r+").with_config({"write_empty_chunks": True})
            (self.path / "c" / str(start // self.rows) / "0").unlink(missing_ok=True)  # Zarr would read a short one
            self._array[start : start + len(cost)] = cost
        except FileNotFoundError as error:
            raise RunError(f"A worker cannot see {self.path}. Use a shared folder, or --no-store-cost.") from error
        finally:
            self._queued.discard(start)

    def write(self, start: int, cost: np.ndarray) -> None:
        with self._lock:
            self._queued.add(start)
            self._queue.append(self._pool.submit(self._put, start, cost))
        self._wait(self.writers)

    def _wait(self, pending: int) -> None:
        """Until so few writes are left, which bounds the memory that they hold."""
        with self._lock:
            while len(self._queue) > pending:
                self._queue.popleft().result()

    def flush(self) -> None:
        self._wait(0)
