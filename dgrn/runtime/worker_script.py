"""The shell script that starts one job's or one node's workers."""

import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from dgrn.runtime import node, tls
from dgrn.runtime.cluster_file import ClusterFile

KEYS = {"--tls-ca-file": "ca_file", "--tls-cert": "cert", "--tls-key": "key"}
ENVIRONMENT = (
    "OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1",
    # dgrn plans the workers' memory. Dask would pause one that holds its share of the tiles.
    *(f"DASK_DISTRIBUTED__WORKER__MEMORY__{name}=False" for name in ("TARGET", "SPILL", "PAUSE")),
)


class Meeting(NamedTuple):
    """What workers need to find their run."""

    address: str  # the scheduler's
    private: Path  # a folder with the key, which only its owner can read
    logs: Path

    def name(self, number: int) -> str:
        """Of a job, and the start of its log's and its workers' names. No other run has it."""
        return f"worker-{self.private.name[-8:]}-{number}"


def _arguments(spec: ClusterFile, meeting: Meeting, gpus: int) -> list[str]:
    """For the node module, and through it for Dask's own worker command."""
    words = ["dask_cuda.cli" if gpus else "distributed.cli.dask_worker", meeting.address]
    words += ["--gpus", str(gpus)] if gpus else ["--nworkers", str(spec.processes)]
    words += ["--nthreads", str(spec.threads), "--memory-limit", str(spec.memory // spec.processes)]
    words += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--death-timeout", str(node.PATIENCE)]
    if spec.tls:
        words += [word for flag, file in KEYS.items() for word in (flag, str(meeting.private / file))]
        words += ["--preload", tls.__name__]
    return words + ["--interface", spec.interface] * bool(spec.interface) + spec.worker_extra_args


def worker_script(spec: ClusterFile, meeting: Meeting, name: str, gpus: int, directives: str = "") -> str:
    """``name`` is from ``Meeting.name``. Paths reach the shell quoted; the cluster file's shell lines as they are."""
    each_node = "-$SLURM_NODEID" if spec.system == "allocation" else ""
    python, arguments = spec.python or shlex.quote(sys.executable), shlex.join(_arguments(spec, meeting, gpus))
    lines = [
        "#!/bin/bash",
        directives,
        f"exec >> {shlex.quote(str(meeting.logs / name))}{each_node}.log 2>&1",
        *(f"export {setting}" for setting in ENVIRONMENT),
        *spec.job_script_prologue,
        # A requeued job can be back before the scheduler has given up its earlier workers, and their names.
        f"{python} -m {node.__name__} {arguments} --name {name}-$$-$RANDOM",
    ]
    return "\n".join(filter(None, lines)) + "\n"


def last_words(logs: Path, name: str) -> str:
    """A sentence with the end of this job's log."""
    for path in sorted([*logs.glob(f"{name}.log"), *logs.glob(f"{name}-*.log")]):
        if lines := path.read_text(errors="replace").strip().splitlines():
            return f'{path} ends: "{lines[-1][-400:]}".'
    return f"There is no log of it in {logs}; do the nodes share that folder?"
