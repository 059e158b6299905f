"""The cores and memory that this process may use: those of its allocation, not of the whole node."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

import psutil

from dgrn.errors import InputError

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# The cores on this node, as Slurm, PBS Pro, Torque and Grid Engine state them.
CORE_VARIABLES = ("SLURM_CPUS_ON_NODE", "NCPUS", "PBS_NUM_PPN", "NSLOTS")
# For cgroups version 2 and 1: the limit, the use, and the line of memory.stat that the kernel can take back.
MEMORY_FILES = (
    ("memory.max", "memory.current", r"^(?:in)?active_file (\d+)"),
    ("memory.high", "memory.current", r"^(?:in)?active_file (\d+)"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", r"^total_(?:in)?active_file (\d+)"),
)


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def _groups(controller: str) -> Iterator[Path]:
    """This process's control group and those above it. Batch systems set the limit on the job's, not the task's."""
    for line in _read(MEMBERSHIP).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            yield from (CGROUPS / controllers / each for each in (group, *group.parents))


def variable(name: str) -> int:
    """A whole number from the environment, or 0."""
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() else 0


def cores() -> int:
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    limits += map(variable, CORE_VARIABLES)
    limits += map(int, os.environ.get("LSB_MCPU_HOSTS", "").split()[1:2])  # LSF: this host, its cores, the next...
    for group in _groups("cpu"):
        quota = _read(group / "cpu.max").split() or [_read(group / f"cpu.cfs_{k}_us") for k in ("quota", "period")]
        if quota[0].isdecimal():
            limits.append(math.ceil(int(quota[0]) / int(quota[1])))
    return min(filter(None, limits))


def slurm_memory(node_cores: int) -> int:
    """The bytes that Slurm allotted on a node with so many allotted cores, or 0. Some sites enforce it by polling."""
    return (
        variable("SLURM_MEM_PER_NODE")
        or variable("SLURM_MEM_PER_CPU") * node_cores
        or variable("SLURM_MEM_PER_GPU") * variable("SLURM_GPUS_ON_NODE")
    ) << 20


def in_use() -> int:
    """This process's resident bytes."""
    return psutil.Process().memory_info().rss


def free_memory() -> int:
    """The bytes by which this process can grow."""
    machine = psutil.virtual_memory()
    free = [machine.available]
    if allotted := slurm_memory(variable("SLURM_CPUS_ON_NODE")):
        free.append(allotted - in_use())
    for group in _groups("memory"):
        for limit_file, use_file, cached in MEMORY_FILES:
            if (limit := _read(group / limit_file)).isdecimal() and int(limit) < machine.total:
                spare = sum(map(int, re.findall(cached, _read(group / "memory.stat"), re.MULTILINE)))
                free.append(int(limit) - int(_read(group / use_file) or 0) + spare)
    return max(0, min(free))


def parse_size(size: object, name: str = "memory") -> int:
    """Bytes, from a number or from text such as 4GB."""
    from dask.utils import parse_bytes

    try:
        count = parse_bytes(size)
    except (ValueError, TypeError, AttributeError, OverflowError):
        count = 0
    if count < 1e6:
        raise InputError(f"{name} must be a size with its unit, such as 4GB, not {size!r}.")
    return count
