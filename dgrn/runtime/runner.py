"""Runs work from start to finish, or resumes it: its folder, its budget, its workers and its record."""

import hashlib
import platform
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from dgrn._version import __version__
from dgrn.errors import RunError
from dgrn.runtime import address_space
from dgrn.runtime import budget as budgeting
from dgrn.runtime.budget import Budget, Demand
from dgrn.runtime.clusters import one_blas_thread, open_pool, own_device
from dgrn.runtime.folder import Claim, Replace, RunFolder
from dgrn.runtime.job import Job
from dgrn.runtime.options import RunOptions
from dgrn.runtime.progress import Board, duration, log
from dgrn.runtime.stored import FORMAT_VERSION, Stored

LIBRARIES = ("dask", "distributed", "numba", "numpy", "pandas", "pot", "scipy", "zarr")


@dataclass(frozen=True)
class Work:
    """A run whose input has been read and accepted."""

    method: str
    title: str
    parameters: dict[str, Any]  # JSON; with the inputs, all that decides the result
    inputs: Mapping[str, Sequence[np.ndarray]]
    notes: list[str]
    claim: Claim
    genes: np.ndarray  # names, for a dry run's result
    demand: Callable[[str], Demand]  # what a device must give
    compute: Callable[[Job], Stored]


def _digest(arrays: Sequence[np.ndarray]) -> str:
    summary = hashlib.sha256()
    for array in arrays:
        summary.update(f"{array.shape}".encode())
        summary.update("\0".join(array).encode() if array.dtype.kind in "OU" else np.ascontiguousarray(array).data)
    return summary.hexdigest()


def new_record(method: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """run.json as every run starts it."""
    info = {"format_version": FORMAT_VERSION, "status": "running", "method": method, "parameters": parameters}
    return info | {"inputs": {}, "versions": {"dgrn": __version__, "python": platform.python_version()}}


class Runner:
    """One set of workers and one dashboard, for one piece of work or several in turn. Workers start when needed."""

    def __init__(self, options: RunOptions, title: str, stack: ExitStack) -> None:
        self.options, self._stack, self._since = options, stack, options.started
        self.board = Board(title + (f": {options.folder.name}" if options.folder else ""))
        self._pool: Any = None
        self._budgets: dict[str, tuple[Demand, Budget]] = {}

    @property
    def replace(self) -> Replace:
        return Replace.ANY if self.options.overwrite else Replace.NONE

    @cached_property
    def device(self) -> str:
        """Only a running cluster's workers can tell which they have."""
        if device := own_device(self.options):
            return device
        board = None if self.options.dry_run else self.board
        self._pool, device = self._stack.enter_context(open_pool(self.options, None, board=board))
        return device

    def admit(self, work: Work) -> tuple[Demand, Budget]:
        """What the work needs and may use. Refuses before any worker is started."""
        if work.method not in self._budgets:
            options, demand = self.options, work.demand(self.device)
            if options.is_joined:
                capacity = self._pool.roster.capacity(options.memory_bytes)
            else:
                capacity = budgeting.own_capacity(options, self.device, demand)
            self._budgets[work.method] = demand, budgeting.fit(demand, capacity, options)
        return self._budgets[work.method]

    def start(self) -> None:
        """Have a worker for all the work that has been admitted."""
        if self._pool is None:
            threads = min(budget.capacity.threads for _, budget in self._budgets.values())
            self._pool, _ = self._stack.enter_context(open_pool(self.options, self.device, threads, self.board))
            if self.options.batch:
                self._keep_under(self._pool.roster.ceiling())

    def _keep_under(self, ceiling: float) -> None:
        """A job's ulimit is known only once its first worker is there."""
        for method, (demand, budget) in self._budgets.items():
            if ceiling < budget.capacity.memory:
                capacity = budget.capacity._replace(memory=ceiling, remedy=address_space.REMEDY)
                self._budgets[method] = demand, budgeting.fit(demand, capacity, self.options)

    def hold(self, path: Path, info: dict[str, Any], claim: Claim, replace: Replace) -> RunFolder:
        """The folder, until the runner ends."""
        return self._stack.enter_context(closing(RunFolder(path, info, claim, replace)))

    def run(self, work: Work, path: Path | None, replace: Replace) -> Stored:
        """Do the work, or resume it, or return its result if the folder already holds that."""
        options, reading, folder = self.options, time.perf_counter() - self._since, None
        for note in work.notes:
            log.warning(note)
        info = new_record(work.method, work.parameters)
        info |= {"seed": work.parameters["seed"], "notes": list(work.notes), "seconds": {"read": round(reading, 4)}}
        if path and not options.dry_run:
            info["inputs"] = {name: _digest(arrays) for name, arrays in work.inputs.items()}
            info["versions"] |= {name: metadata.version(name) for name in LIBRARIES}
            folder = self.hold(path, info, work.claim, replace)
            if (finished := folder.finished()) is not None:
                log.info("%s already holds this run.", path)
                return finished
        demand, budget = self.admit(work)
        info["device"] = budget.capacity.device
        if options.dry_run:
            with one_blas_thread():
                info |= {"status": "dry run", "forecast": budgeting.forecast(demand, budget, options, reading)}
            self._since = time.perf_counter()
            return Stored(info, {}, {"genes": work.genes})
        if folder:
            folder.check_resumable(info)
        self.start()
        demand, budget = self.admit(work)
        info |= {"workers": budget.slots, "plan": budgeting.describe(demand, budget, options)}
        if folder:
            folder.begin(info)
        self.board.begin(work.title, resumed=bool(folder and folder.earlier))
        stored = work.compute(Job(self._pool, info["device"], folder, budget.room, info, self.board))
        info["status"], info["seconds"]["total"] = "complete", round(time.perf_counter() - self._since, 4)
        if folder:
            self.board.enter("write")
            folder.finish(stored)
        log.info("Finished in %s.", duration(info["seconds"]["total"]))
        self._since = time.perf_counter()
        return stored


@contextmanager
def running(options: RunOptions, title: str) -> Iterator[Runner]:
    """A runner, whose workers end and whose folders are let go when this does."""
    try:
        with ExitStack() as stack:
            yield Runner(options, title, stack)
    except OSError as error:
        raise RunError(f"{error}. Once that is mended, the same command resumes the run.") from error
    except MemoryError as error:
        raise RunError("The run is out of memory. The same command with a lower --memory resumes it.") from error
