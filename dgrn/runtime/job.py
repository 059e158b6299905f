"""One run from start to finish: its folder, its workers, its stages and its record."""

import hashlib
import platform
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from dgrn._version import __version__
from dgrn.errors import RunError
from dgrn.network import Network
from dgrn.runtime import resources
from dgrn.runtime.clusters import local_device, open_pool
from dgrn.runtime.folder import FORMAT_VERSION, Arrays, RunFolder, open_run
from dgrn.runtime.options import RunOptions
from dgrn.runtime.pools import Pool, Task
from dgrn.runtime.progress import Progress, log

LIBRARIES = ("dask", "distributed", "numba", "numpy", "pandas", "pot", "scipy", "zarr")


class Job:
    """What a method sees of the runtime."""

    def __init__(self, pool: Pool, device: str, folder: RunFolder | None, room: float, info: dict[str, Any]) -> None:
        self.pool, self.device, self.info = pool, device, info
        self.room = room  # the bytes of tiles that each worker process may keep
        self._folder = folder

    @property
    def path(self) -> Path | None:
        return self._folder.path if self._folder else None

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Record the time that a stage takes."""
        start = time.perf_counter()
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
        return self._folder.load(name) if self._folder and self._folder.earlier else None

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
        with self.stage(name):
            for index in range(len(items)):
                if (result := self.load(f"{name}-{index}")) is None:
                    left.append(index)
                else:
                    yield index, result
            progress = Progress(name, unit, sum(sizes), sum(sizes) - sum(sizes[index] for index in left))
            for position, result in self.pool.map(name, function, shared, [items[index] for index in left]):
                self.save(f"{name}-{left[position]}", result)
                progress.advance(sizes[left[position]])
                yield left[position], result

    def spread(self, shared: Any, count: int) -> Callable[..., list[Any]]:
        """Passes over ``count`` tiles of ``shared``, each where it lives; see ``Pool.spread``."""
        return lambda name, function, *arguments: self.pool.spread(name, function, shared, count, *arguments)


def _digest(arrays: Sequence[np.ndarray]) -> str:
    summary = hashlib.sha256()
    for array in arrays:
        summary.update(f"{array.shape}".encode())
        summary.update("\0".join(array).encode() if array.dtype.kind in "OU" else np.ascontiguousarray(array).data)
    return summary.hexdigest()


def run_job(
    method: str,
    parameters: dict[str, Any],
    inputs: dict[str, Sequence[np.ndarray]],
    notes: list[str],
    options: RunOptions,
    work: Callable[[Job], Network],
) -> Network:
    """Run ``work``, or resume it, or return its result if the folder already holds that.

    ``parameters`` (JSON) and ``inputs`` are all that decides the result.
    """
    start = time.perf_counter()
    for note in notes:
        log.warning(note)
    info: dict[str, Any] = {"format_version": FORMAT_VERSION, "status": "running", "method": method}
    info |= {"parameters": parameters, "seed": parameters["seed"], "notes": list(notes), "seconds": {}}
    info["versions"] = {"dgrn": __version__, "python": platform.python_version()}
    info["device"] = device = local_device(options) if options.is_local else None
    room = 0.6 * resources.memory(options.memory)
    try:
        with ExitStack() as stack:
            folder = None
            if options.folder:
                info["inputs"] = {name: _digest(arrays) for name, arrays in inputs.items()}
                info["versions"] |= {name: metadata.version(name) for name in LIBRARIES}
                folder = stack.enter_context(closing(RunFolder(options.folder, info, overwrite=options.overwrite)))
                if folder.complete:
                    log.info("%s already holds this run.", options.out)
                    return open_run(folder.path)
            pool, device = stack.enter_context(open_pool(options, device))
            if folder:
                folder.begin(info | {"device": device})
            info |= {"device": device, "workers": pool.slots}
            network = work(Job(pool, device, folder, room, info))
            info["status"], info["seconds"]["total"] = "complete", round(time.perf_counter() - start, 4)
            if folder:
                folder.finish(network)
            return network
    except OSError as error:
        raise RunError(f"{error}. Once that is mended, the same command resumes the run.") from error
