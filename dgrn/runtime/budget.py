"""Fits what a run needs to what its workers have: before any work, and without importing anything heavy."""

import math
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from dgrn.errors import InputError
from dgrn.runtime import address_space, resources
from dgrn.runtime.options import RunOptions
from dgrn.runtime.progress import duration, size

# Resident bytes, measured on Linux.
READER = 200e6  # the most that Python, pandas and pyarrow take, before any data
ENGINE = 150e6  # what numba, BLAS and Dask add to that
WORKER = 260e6  # a worker process with all of these
NANNY = 60e6  # the process that restarts a worker
SAFE = 0.9  # the share of a limit that is planned; the rest covers what the allocator holds back
START_SECONDS = {"process": 1.0, "machine": 10.0, "node": 4.0, "": 0.5}


class Need(NamedTuple):
    """The bytes that one stage takes at its peak, tiles apart."""

    what: str
    remedy: str  # how to need less
    client: float = 0  # in the calling process
    worker: float = 0  # in each worker process
    task: float = 0  # for each running task
    tasks: float = math.inf  # the most that can run at once
    matrices: int = 1  # sets of tiles held meanwhile: 0, 1 spread over the workers, or -1 for one in each task
    returned: float = 0  # in the calling process, for each task of a pass
    divided: float = 0  # among the worker processes


class Demand(NamedTuple):
    """What a method needs on a given device."""

    inputs: int  # bytes of data
    needs: list[Need]
    disk: float
    seconds: Callable[["Budget"], dict[str, float]]  # for each stage; may rehearse the work for a second or two
    tiles: int = 0
    tile_bytes: int = 0
    disk_remedy: str = "Free some space"


class Capacity(NamedTuple):
    """The workers of a run."""

    device: str
    processes: int
    threads: int  # tasks that one process runs at once
    memory: float  # the limit of one process
    remedy: str  # how to get more
    shares: str = ""  # what the calling process has in common with the workers: "process", "machine" or "node"
    neighbours: int = 1  # the processes that leave it part of their memory, if so
    safe: float = SAFE
    held: float = WORKER  # what a process holds before any work
    per_thread: float = 0  # what each thread takes of the limit, besides its task


class Budget(NamedTuple):
    capacity: Capacity
    room: float  # the bytes of tiles that one process may keep
    worker_peak: float
    client_peak: float
    peak: float  # over all processes

    @property
    def slots(self) -> int:
        return self.capacity.processes * self.capacity.threads


def _own_bytes(demand: Demand) -> float:
    """What of this process counts toward the run. The rest of a notebook's memory does not."""
    return min(resources.in_use(), READER + 8 * demand.inputs)


def _own_ceiling(demand: Demand) -> float:
    """What ulimit allows the run in this process."""
    return address_space.ceiling(0) - resources.in_use() + _own_bytes(demand)


def own_capacity(options: RunOptions, device: str, demand: Demand) -> Capacity:
    """The workers that dgrn would start."""
    if batch := options.batch:
        inside = batch.system == "allocation"
        remedy = "Ask for more memory for each core " + ("in the allocation" if inside else "in the cluster file")
        workers = batch.workers, batch.threads, batch.memory / batch.processes
        return Capacity(device, *workers, remedy, "node" if inside else "", batch.processes, held=WORKER + NANNY)
    there_is = resources.free_memory() + _own_bytes(demand)
    memory = min(options.memory_bytes or math.inf, there_is)
    remedy = "Raise --memory" if memory < there_is else "Ask for a job or a machine with more memory"
    if device == "gpu" and options.uses_dask:
        cards = visible_gpus(options.workers)
        return Capacity(device, cards, 1, memory / cards, remedy, "machine", cards, held=WORKER + NANNY)
    threads = options.workers or resources.cores() if device == "cpu" else 1
    ceiling, per_thread = _own_ceiling(demand), 0.0
    if ceiling - threads * address_space.THREAD < memory:
        memory, remedy, per_thread = min(memory, ceiling), address_space.REMEDY, address_space.THREAD
    remedy += ", or lower --workers" * (threads > 1)
    return Capacity(device, 1, threads, memory, remedy, "process", per_thread=per_thread)


def visible_gpus(asked: int | None) -> int:
    import cupy

    if (asked or 0) > (count := cupy.cuda.runtime.getDeviceCount()):
        raise InputError(f"--workers {asked} asks for more GPUs than the {count} that this process can see.")
    return asked or count


def _fit(demand: Demand, capacity: Capacity, client_limit: float) -> Budget | str:
    """The budget, or why there is none."""
    processes, threads, together = capacity.processes, capacity.threads, capacity.shares == "process"
    own = _own_bytes(demand) + ENGINE
    # Data that arrives from another process is there twice while it is unpacked.
    worker_base = 0 if together else capacity.held + 2 * demand.inputs
    part = 1 / capacity.neighbours if capacity.shares else 0
    tile = demand.tile_bytes if capacity.device == "cpu" else 0  # a GPU's tiles are not in the host's memory
    limit, room, stages, faults = capacity.safe * capacity.memory, math.inf, [], []
    for need in demand.needs:
        running = min(threads, need.tasks)
        client = own + need.client + need.returned * min(processes * threads, need.tasks)
        worker = worker_base + need.worker + need.divided / processes + running * need.task
        spare = running * tile * bool(need.matrices)  # for the tiles that are rebuilt in every pass
        least = worker + spare + part * client + threads * capacity.per_thread
        if least > limit:
            where = "" if together else " in each worker"
            faults.append((least / capacity.safe, capacity.memory, where, capacity.remedy, need))
        if client > SAFE * client_limit:
            remedy = "Run the command in a job with more memory"
            faults.append((client / SAFE, client_limit, " where the command runs", remedy, need))
        if need.matrices:
            room = min(room, limit - least)
        wanted = tile * (running * demand.tiles if need.matrices < 0 else need.matrices * -(-demand.tiles // processes))
        stages.append((client, worker, wanted, spare))
    if faults:
        wanted, found, where, remedy, need = max(faults, key=lambda fault: fault[0] / max(fault[1], 1))
        return f"{need.what} needs {size(wanted)} of memory{where}, and has {size(found)}. {remedy}. {need.remedy}"
    peaks = [(client, worker + min(wanted, room + spare)) for client, worker, wanted, spare in stages]
    peak = max(client + processes * worker for client, worker in peaks)
    client_peak, worker_peak = (peak, peak) if together else map(max, zip(*peaks, strict=True))
    return Budget(capacity, room, worker_peak, client_peak, peak)


def _check_disk(demand: Demand, folder: Path) -> None:
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
    if demand.disk > free:  # what an earlier attempt stored is reused or replaced
        free += sum(path.stat().st_size for path in folder.glob("*.zarr/c/*/0"))
    if demand.disk > free:
        raise InputError(
            f"The run needs {size(demand.disk)} of disk, and {folder} has {size(free)}. "
            f"{demand.disk_remedy}, or choose another folder."
        )


def fit(demand: Demand, capacity: Capacity, options: RunOptions) -> Budget:
    """Refuse a run that cannot fit. Unless told how many, use fewer local threads if that makes it fit."""
    client_limit = math.inf if capacity.shares else resources.free_memory() + _own_bytes(demand)
    if capacity.shares != "process":
        client_limit = min(client_limit, _own_ceiling(demand))
    while isinstance(budget := _fit(demand, capacity, client_limit), str):
        if capacity.shares != "process" or options.workers or capacity.threads == 1:
            raise InputError(budget.strip())
        capacity = capacity._replace(threads=capacity.threads * 3 // 4, remedy=capacity.remedy.partition(",")[0])
    if options.folder:
        _check_disk(demand, options.folder)
    # A card keeps tiles for as long as it has free memory.
    return budget._replace(room=math.inf) if capacity.device == "gpu" else budget


def describe(demand: Demand, budget: Budget, options: RunOptions) -> dict[str, Any]:
    """The plan as numbers, for run.json and for a dry run."""
    capacity = budget.capacity
    kept = int(min(demand.tiles, budget.room / (demand.tile_bytes or 1) * capacity.processes))
    return {
        "processes": capacity.processes,
        "threads": capacity.threads,
        "tiles": demand.tiles,
        "tile_bytes": demand.tile_bytes,
        "tiles_kept": kept,
        "memory_limit_per_worker": int(capacity.memory),
        "memory_per_worker": int(budget.worker_peak),
        "memory_of_client": int(budget.client_peak),
        "memory": int(budget.peak),
        "disk": int(demand.disk) if options.folder else 0,
    }


def forecast(demand: Demand, budget: Budget, options: RunOptions, reading: float) -> dict[str, Any]:
    """The plan with its time, and as text. ``reading`` is the seconds that the inputs took."""
    plan, capacity = describe(demand, budget, options), budget.capacity
    stages = {"start": reading + START_SECONDS[capacity.shares]} | demand.seconds(budget)
    seconds, on_gpu = sum(stages.values()), capacity.device == "gpu"
    each = "one GPU" if on_gpu else f"{capacity.threads} thread{'s' * (capacity.threads > 1)}"
    lines = {"Workers": f"{capacity.processes} process{'es' * (capacity.processes > 1)} with {each}"}
    lines["Workers"] += " each" * (capacity.processes > 1)
    if demand.tiles:
        rebuilt = demand.tiles - plan["tiles_kept"]
        fate = f"{rebuilt:,} are rebuilt in every pass" if rebuilt else "all stay in memory"
        lines["Tiles"] = f"{demand.tiles:,} of {size(demand.tile_bytes)}; "
        lines["Tiles"] += "each GPU keeps those that fit" if on_gpu else fate
    lines["Memory"] = f"{size(budget.worker_peak)} per worker, of {size(capacity.memory)}"
    if capacity.shares != "process":
        lines["Memory"] += f"; {size(budget.client_peak)} where the command runs; {size(budget.peak)} in all"
    lines["Disk"] = size(plan["disk"])
    parts = ", ".join(f"{name} {duration(value)}" for name, value in stages.items() if value > seconds / 30)
    lines["Time"] = f"about {duration(seconds)} ({parts})" + ", once all jobs have started" * bool(options.batch)
    text = "Nothing was written." + "".join(f"\n  {name + ':':9}{line}" for name, line in lines.items())
    return plan | {"seconds": seconds, "stages": stages, "text": text}
