"""What a method sees of the runtime: stages, checkpoints, notes, and two ways to run tasks."""

import hashlib
import json
import pickle
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dgrn.runtime.folder import RunFolder
from dgrn.runtime.pools import Pool, Task
from dgrn.runtime.progress import Board, Progress, log
from dgrn.runtime.stored import Arrays

MOST_HOST_THREADS = 4  # each holds its own part of the data; and reading that is the limit


class Job:
    def __init__(
        self,
        pool: Pool,
        device: str,
        folder: RunFolder | None,
        room: float,
        info: dict[str, Any],
        board: Board | None = None,
    ) -> None:
        self.pool, self.device, self.info, self.board = pool, device, info, board or Board()
        self.room = room  # the bytes of tiles that each worker process may keep
        self._folder = folder

    @property
    def task_room(self) -> float:
        """The bytes of tiles that each running task may keep, once the run's own tiles have been let go."""
        return self.room / self.info.get("plan", {}).get("threads", self.pool.slots)

    @property
    def host_threads(self) -> int:
        """For what a process does by itself, outside the tasks."""
        return min(self.pool.slots, MOST_HOST_THREADS)

    @property
    def path(self) -> Path | None:
        return self._folder.path if self._folder else None

    @property
    def identity(self) -> str:
        """The same for every attempt at this run, and for no other run."""
        return hashlib.sha256(json.dumps([self.info["parameters"], self.info["inputs"]]).encode()).hexdigest()[:32]

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Show a stage, and record the time that it takes."""
        start = time.perf_counter()
        self.board.enter(name)
        yield
        self.info["seconds"][name] = round(self.info["seconds"].get(name, 0) + time.perf_counter() - start, 4)

    def note(self, sentence: str) -> None:
        """Tell the user something that bears on the result, and keep it in run.json."""
        log.warning(sentence)
        self.info["notes"].append(sentence)

    def save(self, name: str, arrays: Arrays) -> None:
        """Keep a checkpoint, if the run has a folder."""
        if self._folder:
            self._folder.save(name, arrays)

    def load(self, name: str) -> Arrays | None:
        """What an earlier attempt at this run saved under the name."""
        return self._folder.load(name) if self._folder else None

    def map(
        self,
        name: str,
        function: Task,
        shared: Any,
        items: Sequence[Any],
        *,
        unit: str = "tasks",
        sizes: Sequence[int] | None = None,
    ) -> Iterator[tuple[int, Arrays]]:
        """(index, function(shared, item)) for each item, in any order. Results are checkpointed as they come."""
        sizes, left = sizes or [1] * len(items), []

        def checkpoint(index: int) -> str:
            # Named after the item too, so an attempt that cuts the work differently cannot take it for its own.
            return f"{name}-{index}-{zlib.crc32(pickle.dumps(items[index], 4)):08x}"

        with self.stage(name):
            for index in range(len(items)):
                if (result := self.load(checkpoint(index))) is None:
                    left.append(index)
                else:
                    yield index, result
            progress = Progress(self.board, name, unit, sum(sizes), sum(sizes) - sum(sizes[index] for index in left))
            for position, result in self.pool.map(name, function, shared, [items[index] for index in left]):
                self.save(checkpoint(left[position]), result)
                progress.advance(sizes[left[position]])
                yield left[position], result

    def spread(self, shared: Any, count: int) -> Callable[..., list[Any]]:
        """Passes over ``count`` tiles of ``shared``, each where it lives; see ``Pool.spread``."""
        return lambda name, function, *arguments: self.pool.spread(name, function, shared, count, *arguments)
