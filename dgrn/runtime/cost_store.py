"""cost.zarr: each worker writes the chunks of the tiles it builds.

The array has no codec (costs are noise to a compressor, which saves 8%), so by the Zarr 3 specification a chunk is its
rows' bytes. They are written as they are: zarr-python's import and its copies of each chunk would make a whole
command half as long again, and take memory from the tiles.
"""

import json
import threading
import uuid
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from dgrn.errors import RunError
from dgrn.io.output import replacing, sync

HEAD = 4096  # characters of zarr.json that hold all but the genes' names
# Background writers. A CPU task writes its own chunks; a GPU makes them far faster than one thread writes them.
WRITERS = {"cpu": 0, "gpu": 4}


def missing_chunks(path: Path) -> int:
    """How many chunks of the array at this path are absent or cut short; 1 if its description is unreadable."""
    try:
        described = json.loads((path / "zarr.json").read_bytes())
        rows = described["chunk_grid"]["configuration"]["chunk_shape"][0]
        store = ZarrCost(path, described["shape"], rows, 0, "")
    except (OSError, ValueError, KeyError):
        return 1
    return sum(not store.has(start) for start in range(0, store.shape[0], rows))


class ZarrCost:
    """A chunked float32 array of whole rows. ``run`` identifies the data and parameters that it belongs to."""

    def __init__(self, path: Path, shape: tuple[int, int], rows: int, writers: int, run: str) -> None:
        self.path, self.shape, self.rows, self.writers, self.run = path, shape, min(rows, shape[0]), writers, run
        self._lock = threading.Lock()
        self._pool = ThreadPoolExecutor(max(writers, 1), "dgrn-zarr")
        self._queue: deque[Future[None]] = deque()
        self._queued: set[int] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return ZarrCost, (self.path, self.shape, self.rows, self.writers, self.run)

    def create(self, regulators: Iterable[str] = (), targets: Iterable[str] = ()) -> None:
        """Describe the array, with the genes of its rows and columns.

        Chunks from an earlier attempt at this run stay; its half-written files go.
        """
        description = {
            "zarr_format": 3,
            "node_type": "array",
            "shape": self.shape,
            "data_type": "float32",
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": (self.rows, self.shape[1])}},
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
            "fill_value": "NaN",
            "codecs": [{"name": "bytes", "configuration": {"endian": "little"}}],
            "dimension_names": ("regulator", "target"),
            "attributes": {"run": self.run, "regulator": list(map(str, regulators)), "target": list(map(str, targets))},
        }
        (self.path / "c").mkdir(parents=True, exist_ok=True)
        with replacing(self.path / "zarr.json") as partial:
            partial.write_text(json.dumps(description, indent=2) + "\n")
            sync(partial)
        self.tidy()

    def tidy(self) -> None:
        """Remove what killed workers left."""
        for partial in self.path.glob("c/*.partial"):
            partial.unlink(missing_ok=True)

    def _chunk(self, start: int) -> Path:
        return self.path / "c" / str(start // self.rows) / "0"

    def has(self, start: int) -> bool:
        chunk = self._chunk(start)
        return start in self._queued or (chunk.exists() and chunk.stat().st_size == 4 * self.rows * self.shape[1])

    def _put(self, start: int, cost: np.ndarray) -> None:
        chunk, partial = self._chunk(start), self.path / "c" / f"{uuid.uuid4().hex}.partial"
        try:
            with partial.open("wb", buffering=1 << 20) as file:
                file.writelines(cost.astype("<f4", copy=False))  # a row at a time: rows are padded in memory
                file.truncate(4 * self.rows * self.shape[1])  # the last chunk is stored at full size too
            # A task of a stopped run can outlive it on a shared cluster, and must not write into its successor.
            with (self.path / "zarr.json").open() as description:
                is_ours = self.run in description.read(HEAD)
            if is_ours:
                chunk.parent.mkdir(exist_ok=True)
                partial.replace(chunk)
        except FileNotFoundError as error:
            raise RunError(f"A worker cannot see {self.path}. Use a shared folder, or --no-store-cost.") from error
        finally:
            partial.unlink(missing_ok=True)
            self._queued.discard(start)

    def write(self, start: int, cost: np.ndarray) -> None:
        if not self.writers:
            return self._put(start, cost)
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
