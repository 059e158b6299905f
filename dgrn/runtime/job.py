"""One run from start to finish: its folder, its workers, its stages and its record."""

import hashlib
import json
import pickle
import platform
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn._version import __version__
from dgrn.errors import RunError
from dgrn.kinetics.findings import unpack
from dgrn.network import METHODS, Network
from dgrn.runtime import planning
from dgrn.runtime.clusters import one_blas_thread, open_pool, own_device
from dgrn.runtime.folder import FORMAT_VERSION, Arrays, RunFolder
from dgrn.runtime.options import RunOptions
from dgrn.runtime.planning import Budget, Demand
from dgrn.runtime.pools import Pool, Task
from dgrn.runtime.progress import Board, Progress, duration, log

LIBRARIES = ("dask", "distributed", "numba", "numpy", "pandas", "pot", "scipy", "zarr")


class Job:
    """What a method sees of the runtime."""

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

        def checkpoint(index: int) -> str:
            # Named after the item too, so an attempt that cuts the work differently cannot take it for its own.
            return f"{name}-{index}-{zlib.crc32(pickle.dumps(items[index], 4)):08x}"

        def shown(index: int, result: Arrays) -> tuple[int, Arrays]:
            if "edges.score" in result:
                self.board.lead(unpack(result, "edges"))
            return index, result

        with self.stage(name):
            for index in range(len(items)):
                if (result := self.load(checkpoint(index))) is None:
                    left.append(index)
                else:
                    yield shown(index, result)
            progress = Progress(self.board, name, unit, sum(sizes), sum(sizes) - sum(sizes[index] for index in left))
            for position, result in self.pool.map(name, function, shared, [items[index] for index in left]):
                self.save(checkpoint(left[position]), result)
                progress.advance(sizes[left[position]])
                yield shown(left[position], result)

    def spread(self, shared: Any, count: int) -> Callable[..., list[Any]]:
        """Passes over ``count`` tiles of ``shared``, each where it lives; see ``Pool.spread``."""
        return lambda name, function, *arguments: self.pool.spread(name, function, shared, count, *arguments)


def _digest(arrays: Sequence[np.ndarray]) -> str:
    summary = hashlib.sha256()
    for array in arrays:
        summary.update(f"{array.shape}".encode())
        summary.update("\0".join(array).encode() if array.dtype.kind in "OU" else np.ascontiguousarray(array).data)
    return summary.hexdigest()


def _planned(
    options: RunOptions, demand_on: Callable[[str], Demand], board: Board, stack: ExitStack
) -> tuple[Demand, Budget, Any]:
    """What the run needs and may use, and the pool if the plan had to ask one. Refuses before any worker starts."""
    if device := own_device(options):
        demand, pool = demand_on(device), None
        capacity = planning.own_capacity(options, device, demand)
    else:
        joined: Any = stack.enter_context(open_pool(options, None, board=None if options.dry_run else board))
        pool, demand = joined[0], demand_on(joined[1])
        capacity = pool.roster.capacity(options.memory_bytes)
    return demand, planning.fit(demand, capacity, options), pool


def _dry_run(info: dict[str, Any], demand: Demand, budget: Budget, options: RunOptions, reading: float) -> Network:
    with one_blas_thread():
        info |= {"status": "dry run", "forecast": planning.forecast(demand, budget, options, reading)}
    edges = pd.DataFrame({"regulator": [], "target": [], "score": [], "sign": []})
    return Network(edges.astype({"regulator": str, "target": str, "sign": int}), info, {}, {"genes": demand.genes})


def run_job(
    method: str,
    parameters: dict[str, Any],
    inputs: Mapping[str, Sequence[np.ndarray]],
    notes: list[str],
    options: RunOptions,
    work: Callable[[Job], Network],
    demand_on: Callable[[str], Demand],
) -> Network:
    """Run ``work``, or resume it, or return its result if the folder already holds that.

    ``parameters`` (JSON) and ``inputs`` are all that decides the result. ``demand_on`` says what a device must give.
    """
    start = time.perf_counter()
    for note in notes:
        log.warning(note)
    info: dict[str, Any] = {"format_version": FORMAT_VERSION, "status": "running", "method": method}
    info |= {"parameters": parameters, "seed": parameters["seed"], "notes": list(notes)}
    info["seconds"] = {"read": round(start - options.started, 4)}
    info["versions"] = {"dgrn": __version__, "python": platform.python_version()}
    board = Board(METHODS[method] + (f": {options.folder.name}" if options.folder else ""))
    try:
        with ExitStack() as stack:
            folder = None
            if options.folder and not options.dry_run:
                info["inputs"] = {name: _digest(arrays) for name, arrays in inputs.items()}
                info["versions"] |= {name: metadata.version(name) for name in LIBRARIES}
                folder = stack.enter_context(closing(RunFolder(options.folder, info, overwrite=options.overwrite)))
                if (finished := folder.finished()) is not None:
                    log.info("%s already holds this run.", options.out)
                    return finished
            demand, budget, pool = _planned(options, demand_on, board, stack)
            info["device"], board.genes = budget.capacity.device, demand.genes
            if options.dry_run:
                return _dry_run(info, demand, budget, options, start - options.started)
            if folder:
                folder.check_resumable(info)
            if pool is None:
                pool, _ = stack.enter_context(open_pool(options, info["device"], budget.capacity.threads, board))
            info |= {"workers": budget.slots, "plan": planning.describe(demand, budget, options)}
            if folder:
                folder.begin(info)
            job = Job(pool, info["device"], folder, budget.room, info, board)
            network = work(job)
            info["status"], info["seconds"]["total"] = "complete", round(time.perf_counter() - options.started, 4)
            if folder:
                board.enter("write")
                folder.finish(network)
            log.info("Finished in %s.", duration(info["seconds"]["total"]))
            return network
    except OSError as error:
        raise RunError(f"{error}. Once that is mended, the same command resumes the run.") from error
    except MemoryError as error:
        raise RunError("The run is out of memory. The same command with a lower --memory resumes it.") from error
