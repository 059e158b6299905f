"""Stand-ins for what test machines lack: NVIDIA's management library, dask-cuda, and commands of LSF and PBS."""

import os
from pathlib import Path

import dgrn

NVML = """
from types import SimpleNamespace

class NVMLError(Exception): ...

nvmlInit = lambda: None
nvmlDeviceGetCount = lambda: 4
nvmlDeviceGetHandleByIndex = lambda index: index
nvmlDeviceGetUUID = lambda card: f"GPU-{node}-{{card}}"
nvmlDeviceGetMemoryInfo = lambda card: SimpleNamespace(used=10**9 * (card == 0))
nvmlDeviceGetComputeRunningProcesses = lambda card: ["someone else's"] * (card == 0)
"""
# The real command starts a worker for each card in this variable, or without it for every card of the node.
WORKER_COMMAND = """
import os, sys
print("dask-cuda would use", os.environ.get("CUDA_VISIBLE_DEVICES", "0,1,2,3"), flush=True)
sys.stdin.read()
"""


def gpu_node(folder):
    """Settings for ``env`` that give Python a node with four cards, the first of them busy, and a dask-cuda that
    prints its cards and lasts as long as its input."""
    (folder / "dask_cuda").mkdir(parents=True)
    (folder / "dask_cuda" / "__init__.py").touch()
    (folder / "dask_cuda" / "cli.py").write_text(WORKER_COMMAND)
    (folder / "pynvml.py").write_text(NVML.format(node=os.urandom(8).hex()))
    modules = os.pathsep.join([str(folder), str(Path(dgrn.__file__).parents[1])])
    return [f"PYTHONPATH={modules}", "DASK_DISTRIBUTED__DIAGNOSTICS__NVML=False"]


def commands(folder, monkeypatch, **scripts):
    """Put these shell scripts first on the PATH. Each adds its name and arguments to the file that is returned."""
    folder.mkdir(exist_ok=True)
    for name, script in scripts.items():
        (folder / name).write_text(f'#!/bin/sh\ncd "{folder}"\necho {name} "$@" >> calls\n{script}\n')
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    return folder / "calls"
