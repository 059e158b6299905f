"""Reads a cluster file: which batch system starts the workers, and what each job asks for."""

import difflib
import os
import re
import tomllib
from dataclasses import dataclass, field, fields, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dgrn.errors import DeviceError, InputError
from dgrn.runtime import resources

SYSTEMS = ("slurm", "pbs", "lsf", "sge", "allocation")
MOST_JOBS = 10_000
THREADS_PER_PROCESS = 16  # with more, the Python between kernel launches queues for the GIL
_WORD = r"[\w.:,@+=/*-]+"  # values that stand in a directive; none of these characters ends one or starts another
_PER_JOB = ("jobs", "cores", "memory", "gpus", "walltime", "queue", "account", "resource_spec", "resubmit")
_NOT_FOR = {
    "slurm": ("resource_spec",),
    "lsf": ("resource_spec",),
    "allocation": (*_PER_JOB, "job_extra_directives", "job_directives_skip"),
}


@dataclass(frozen=True)
class ClusterFile:
    """docs/clusters.md describes each key. Those that dask-jobqueue has keep its names."""

    system: str
    jobs: int = 1  # in an allocation, its nodes
    cores: int = 0  # of one job
    memory: int = 0  # of one job, in bytes
    gpus: int = 0  # of one job
    walltime: str = ""
    queue: str = ""
    account: str = ""
    resource_spec: str = ""
    job_extra_directives: list[str] = field(default_factory=list)
    job_directives_skip: list[str] = field(default_factory=list)
    job_script_prologue: list[str] = field(default_factory=list)
    worker_extra_args: list[str] = field(default_factory=list)
    python: str = ""
    interface: str = ""
    host: str = ""
    tls: bool = True
    wait: float = 3600.0  # seconds without any worker
    resubmit: int = 0

    @property
    def device(self) -> str:
        return "gpu" if self.gpus else "cpu"

    @property
    def processes(self) -> int:
        """Worker processes in one job."""
        return self.gpus or -(-self.cores // THREADS_PER_PROCESS)

    @property
    def threads(self) -> int:
        """Tasks that one process runs at once."""
        return 1 if self.gpus else self.cores // self.processes

    def limited(self, device: str, workers: int | None, memory: int | None) -> "ClusterFile":
        """These workers under --device, --workers and --memory."""
        if device == "gpu" and not self.gpus:
            source = "this allocation has none" if self.system == "allocation" else "the cluster file sets no gpus"
            raise DeviceError(f"The GPU was asked for, but {source}.")
        if device == "auto" and self.system == "allocation" and not find_spec("dask_cuda"):
            device = "cpu"
        spec = replace(self, gpus=0) if device == "cpu" else self
        if workers is not None:
            jobs = -(-workers // (spec.gpus or spec.cores))
            jobs = min(jobs, spec.jobs if spec.system == "allocation" else MOST_JOBS)
            each = "gpus" if spec.gpus else "cores"
            changes: dict[str, Any] = {"jobs": jobs, each: min(getattr(spec, each), workers // jobs)}
            spec = replace(spec, **changes)
        return spec if memory is None else replace(spec, memory=min(spec.memory, memory // spec.jobs))


def _seconds(value: Any, where: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(s|m|min|h|d)", str(value))
    if not match:
        raise InputError(f'{where} must be a time with its unit, such as "30min" or "12h", not {value!r}.')
    return float(match[1]) * {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}[match[2]]


def _checked(name: str, value: Any, kind: Any, where: str) -> Any:
    if name == "memory":
        return resources.parse_size(value, where)
    if name == "wait":
        return _seconds(value, where)
    if kind is int:
        least = int(name in ("jobs", "cores"))
        good, wanted = type(value) is int and least <= value <= MOST_JOBS, f"a number from {least} to {MOST_JOBS:,}"
    elif kind is bool:
        good, wanted = isinstance(value, bool), "true or false"
    elif name == "python":
        good, wanted = isinstance(value, str) and "\n" not in value, "one line of text in quotes"
    elif kind is str:
        good, wanted = isinstance(value, str) and bool(re.fullmatch(_WORD, value)), "one word in quotes"
    else:
        good = isinstance(value, list) and all(isinstance(line, str) and "\n" not in line for line in value)
        wanted = 'a list of single lines, such as ["first", "second"]'
    if not good:
        raise InputError(f"{where} must be {wanted}, not {value!r}.")
    return value


def _allocation() -> dict[str, int]:
    """What the smallest node of the Slurm job around this process has."""
    if not (nodes := resources.variable("SLURM_JOB_NUM_NODES")):
        raise InputError(
            "There is no Slurm allocation here. Run this inside sbatch or salloc, or give a cluster file. "
            "On one node of any batch system, leave --cluster out."
        )
    counts = re.findall(r"(?:^|,)(\d+)", os.environ.get("SLURM_JOB_CPUS_PER_NODE", "1"))  # such as 72(x2),36
    cores = min(map(int, counts))
    memory = resources.slurm_memory(cores) or resources.free_memory()
    return {"jobs": nodes, "cores": cores, "memory": memory, "gpus": resources.variable("SLURM_GPUS_ON_NODE")}


def _load(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.expanduser().read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the cluster file {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f'{path} is not TOML, with lines such as system = "slurm": {error}.') from error


def read_cluster(source: str | Path) -> ClusterFile:
    """The file's settings, checked. The word "allocation" stands for a file that says only that."""
    given = {"system": source} if source == "allocation" else _load(Path(source))
    kinds = {each.name: each.type for each in fields(ClusterFile)}
    settings: dict[str, Any] = {}
    for key, value in given.items():
        if (name := key.replace("-", "_")) not in kinds:
            close = difflib.get_close_matches(name, kinds, 1)
            hint = f"Is {close[0]} meant?" if close else f"The keys are {', '.join(kinds)}."
            raise InputError(f"{source} has an unknown key, {key}. {hint}")
        settings[name] = _checked(name, value, kinds[name], f"{name} in {source}")
    system = settings["system"] = settings.get("system", "").lower()
    if system not in SYSTEMS:
        raise InputError(f"{source} must set system to one of {', '.join(SYSTEMS)}.")
    if misplaced := [name for name in _NOT_FOR.get(system, ()) if name in settings]:
        raise InputError(f'{misplaced[0]} in {source} has no meaning with system = "{system}". Remove it.')
    if "interface" in settings and "host" in settings:
        raise InputError(f"{source} sets both interface and host. Give one: each says where the scheduler listens.")
    if system == "allocation":
        settings.update(_allocation(), wait=settings.get("wait", 300.0))
    elif missing := [name for name in ("cores", "memory", "walltime") if name not in settings]:
        raise InputError(f"{source} must set {' and '.join(missing)}, for one job.")
    return ClusterFile(**settings)
