"""Reads a cluster file: which batch system starts the workers, and what each job asks for."""

import difflib
import re
import tomllib
from dataclasses import dataclass, field, fields, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dgrn.errors import DeviceError, InputError
from dgrn.runtime import resources
from dgrn.runtime.allocation import Node, allocated_nodes

SYSTEMS = ("slurm", "pbs", "lsf", "sge", "allocation")
MOST_JOBS = 10_000
THREADS_PER_PROCESS = 16  # with more, the Python between kernel launches queues for the GIL
_WORD = r"[\w.:,@+=/*-]+"  # values that stand in a directive; none of these characters ends one or starts another
_PER_JOB = ("jobs", "cores", "memory", "gpus", "walltime", "queue", "account", "resource_spec", "resubmit")
_NOT_FOR = {
    "slurm": ("resource_spec", "lsf_units"),
    "pbs": ("lsf_units",),
    "sge": ("lsf_units",),
    "lsf": ("resource_spec",),
    "allocation": (*_PER_JOB, "job_extra_directives", "job_directives_skip", "lsf_units"),
}
_FOUND = ("nodes", "why_cpu")  # fields that are no keys of the file


@dataclass(frozen=True)
class ClusterFile:
    """docs/clusters.md describes each key. Those that dask-jobqueue has keep its names."""

    system: str  # or "local", for this machine's GPUs
    jobs: int = 1  # in an allocation, its nodes
    cores: int = 0  # of one job
    memory: int = 0  # of one job, in bytes
    gpus: int = 0  # of one job
    walltime: str = ""
    queue: str = ""
    account: str = ""
    resource_spec: str = ""
    lsf_units: str = ""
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
    nodes: tuple[Node, ...] = ()  # of an allocation, with what each is to use
    why_cpu: str | None = None  # why an allocation's GPUs stay idle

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

    @property
    def workers(self) -> int:
        """Worker processes in all."""
        return sum(node.gpus for node in self.nodes) or self.jobs * self.processes

    def limited(self, device: str, workers: int | None, memory: int | None) -> "ClusterFile":
        """These workers under --device, --workers and --memory."""
        if device == "gpu" and not (self.gpus or any(node.gpus for node in self.nodes)):
            source = "this allocation has none" if self.nodes else "the cluster file sets no gpus"
            raise DeviceError(f"The GPU was asked for, but {source}.")
        if self.nodes:
            spec = self._on_nodes(device, workers)
        else:
            spec = replace(self, gpus=0) if device == "cpu" else self
            spec = spec if workers is None else spec._sized(workers, MOST_JOBS)
        share = spec.memory if memory is None else memory * spec.processes // spec.workers
        return replace(spec, memory=min(spec.memory, share))

    def _sized(self, workers: int, most_jobs: int) -> "ClusterFile":
        jobs = min(-(-workers // (self.gpus or self.cores)), most_jobs)
        each = "gpus" if self.gpus else "cores"
        changes: dict[str, Any] = {"jobs": jobs, each: min(getattr(self, each), workers // jobs)}
        return replace(self, **changes)

    def _on_nodes(self, device: str, workers: int | None) -> "ClusterFile":
        """Every GPU gets a worker, however they lie. CPU workers all get the cores and memory of the smallest node."""
        from dgrn.device.choice import build_problem, install_advice  # its package loads NumPy

        has_gpus, why_cpu = any(node.gpus for node in self.nodes), None
        if has_gpus and device == "auto":  # the first node's cards stand for all, if the command runs there
            why_cpu = build_problem() if find_spec("dask_cuda") else f"dask-cuda is not installed; {install_advice()}"
        if has_gpus and device != "cpu" and not why_cpu:
            used, left = [], workers or sum(node.gpus for node in self.nodes)
            for node in self.nodes:
                used += [node._replace(gpus=taken)] if (taken := min(node.gpus, left)) else []
                left -= taken
            gpus, each = max(node.gpus for node in used), min(node.memory // node.gpus for node in used)
            return replace(self, nodes=tuple(used), jobs=len(used), gpus=gpus, memory=each * gpus)
        cores, memory = min(node.cores for node in self.nodes), min(node.memory for node in self.nodes)
        spec = replace(self, jobs=len(self.nodes), cores=cores, memory=memory, why_cpu=why_cpu)
        spec = spec if workers is None else spec._sized(workers, spec.jobs)
        return replace(spec, nodes=tuple(node._replace(gpus=0) for node in self.nodes[: spec.jobs]))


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
    elif name == "lsf_units":
        good, wanted = bool(re.fullmatch("(?i)[kmgt]b?", str(value))), '"KB", "MB", "GB" or "TB"'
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
    kinds = {each.name: each.type for each in fields(ClusterFile) if each.name not in _FOUND}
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
        settings.update(nodes=allocated_nodes(), wait=settings.get("wait", 300.0))
    elif missing := [name for name in ("cores", "memory", "walltime") if name not in settings]:
        raise InputError(f"{source} must set {' and '.join(missing)}, for one job.")
    return ClusterFile(**settings)
