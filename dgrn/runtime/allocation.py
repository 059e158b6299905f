"""The nodes of the Slurm job around this process, and the srun commands that put one task on each."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from dgrn.errors import InputError
from dgrn.runtime import resources
from dgrn.runtime.batch_systems import Unanswered, ask

# The job's own shape, which srun would take as its request, in conflict with one task for each node.
SHAPE = re.compile(
    r"SLURM_(NTASKS.*|NPROCS|NNODES|GPUS.*|GPU_BIND|GRES.*|TRES_.*|CPUS_PER_(TASK|GPU)|MEM_PER_.*|DISTRIBUTION)"
    r"|SRUN_CPUS_PER_TASK"
)


class Node(NamedTuple):
    name: str  # empty if Slurm could not be asked
    cores: int
    memory: int  # bytes
    gpus: int
    uneven: bool = False  # whether the job's nodes differ in their GPUs


def _count(ranges: str) -> int:
    """Of a list such as 0-3,8."""
    return sum(int(last or first) - int(first) + 1 for first, last in re.findall(r"(\d+)(?:-(\d+))?", ranges))


def _from_controller(job: str) -> Iterator[Node]:
    """Only the controller knows each node's share: the environment describes the first node, and under salloc none."""
    details = ask("scontrol", "--details", "show", "job", job)
    for names, cpus, memory, gres in re.findall(r"(?m)^ +Nodes=(\S+) CPU_IDs=(\S+) Mem=(\d+) GRES=(\S*)", details):
        gpus = sum(map(int, re.findall(r"(?:^|,)gpu(?::[^:(,]+)?(?::|\(CNT:)(\d+)", gres)))  # gpu:a100:2(IDX:0-1)
        for name in ask("scontrol", "show", "hostnames", names).split() if re.search(r"[,\[]", names) else [names]:
            yield Node(name, _count(cpus), int(memory) << 20, gpus)


def _from_environment(count: int) -> list[Node]:
    """Every node is taken to have the cores of the smallest, and the GPUs of this one."""
    cores = min(map(int, re.findall(r"(?:^|,)(\d+)", os.environ.get("SLURM_JOB_CPUS_PER_NODE", "1"))))  # 72(x2),36
    return [Node("", cores, resources.slurm_memory(cores), resources.variable("SLURM_GPUS_ON_NODE"))] * count


def allocated_nodes() -> tuple[Node, ...]:
    """Where Slurm does not count memory, each node is taken to have what is free on this one."""
    if not (count := resources.variable("SLURM_JOB_NUM_NODES")):
        raise InputError(
            "There is no Slurm allocation here. Run this inside sbatch or salloc, or give a cluster file. "
            "On one node of any batch system, leave --cluster out."
        )
    nodes = []
    with suppress(Unanswered, KeyError):
        nodes = list(_from_controller(os.environ["SLURM_JOB_ID"]))
    nodes = nodes or _from_environment(count)
    uneven, free = len({node.gpus for node in nodes}) > 1, resources.free_memory()
    return tuple(node._replace(memory=node.memory or free, uneven=uneven) for node in nodes)


def _srun(nodes: Sequence[Node], gpus: str) -> list[str]:
    count, cores = len(nodes), min(node.cores for node in nodes)
    shape = [f"--nodes={count}", f"--ntasks={count}", "--ntasks-per-node=1", f"--cpus-per-task={cores}", gpus]
    shape += [f"--nodelist={','.join(node.name for node in nodes)}"] * bool(nodes[0].name)
    lasting = ["--overlap", "--no-kill", "--kill-on-bad-exit=0", "--wait=0"]  # one lost node does not end the rest
    return ["srun", *shape, "--mem=0", *lasting, "--export=ALL", "--job-name=dgrn-worker"]  # 0 is all of the job's


def steps(nodes: Sequence[Node]) -> list[tuple[list[str], int]]:
    """Commands that between them run a program once on each node, each with the GPUs that it gives a node."""
    if not any(node.gpus and node.uneven for node in nodes):
        groups = [(gpus, list(alike)) for gpus, alike in groupby(nodes, lambda node: node.gpus)]
        return [(_srun(alike, f"--gres=gpu:{gpus}" if gpus else "--gres=none"), gpus) for gpus, alike in groups]
    # Slurm refuses a --gres beyond the job's poorest node, and spreads --gpus over several nodes as it likes.
    return [(_srun([node], f"--gpus={node.gpus}"), node.gpus) for node in nodes]


def step_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not SHAPE.fullmatch(name)}
