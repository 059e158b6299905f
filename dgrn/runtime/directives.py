"""The directives at the head of a job script, which ask a batch system for one job's cores, memory and GPUs.

dask-jobqueue writes them. It quotes nothing, so paths stay out of them.
"""

import json
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import Any

from dgrn.errors import InputError
from dgrn.runtime.batch_systems import Unanswered, ask
from dgrn.runtime.cluster_file import ClusterFile

# Of a user's or a site's jobqueue.yaml, only the queue, the account and LSF's unit count; these would undo the plan.
IGNORED = ("job-cpu", "ncpus", "mem", "log-directory", "job-extra", "header-skip", "extra", "env-extra")
SHARE_STEP = 1e-6  # a slot's share of the GPUs is rounded down to this, so that the shares never add up to one more


def _sge_slots(spec: ClusterFile) -> int:
    """The job's slots, which a parallel environment of the user's own may set."""
    given = re.findall(r"-pe\s+\S+\s+(\d+)(?:\s|$)", "\n".join(spec.job_extra_directives))
    return int(given[-1]) if given else 1 if any(part in "-pe smp" for part in spec.job_directives_skip) else spec.cores


def _sge_gpus(gpus: int, slots: int) -> str:
    """Grid Engine multiplies a consumable by the slots, unless the site has it counted for the job or the host."""
    consumable = ["YES"]
    with suppress(Unanswered):
        rows = [line.split() for line in ask("qconf", "-sc").splitlines()]
        consumable = [row[5] for row in rows if "gpu" in row[:2] and len(row) > 5] or consumable
    share = gpus / slots if consumable[0] == "YES" else gpus
    return f"{int(share / SHARE_STEP + SHARE_STEP) * SHARE_STEP:.6f}".rstrip("0").rstrip(".")


def _requests(spec: ClusterFile) -> tuple[dict[str, Any], list[str]]:
    """dask-jobqueue's keywords for this system, and the directives that it has no keyword for."""
    megabytes, gpus, account = -(-spec.memory // 2**20), spec.gpus, spec.account or None
    if spec.system == "pbs":
        select = f"select=1:ncpus={spec.cores}:mem={megabytes}mb" + f":ngpus={gpus}" * bool(gpus)
        return {"account": account, "resource_spec": spec.resource_spec or select}, ["-j oe"]
    if spec.system == "lsf":
        return {"project": account, "lsf_units": spec.lsf_units or None}, [f'-gpu "num={gpus}"'] * bool(gpus)
    if spec.system == "sge":  # for which dask-jobqueue asks for neither cores nor memory
        slots = _sge_slots(spec)
        wanted = spec.resource_spec or f"mem_free={-(-megabytes // slots)}M"
        wanted += f",gpu={_sge_gpus(gpus, slots)}" if gpus and not spec.resource_spec else ""
        directives = ["-S /bin/bash", *[f"-pe smp {spec.cores}"] * (spec.cores > 1)]
        return {"project": account, "resource_spec": wanted}, directives
    return {"account": account, "job_mem": f"{megabytes}M"}, [f"--gres=gpu:{gpus}"] * bool(gpus)


def _written(system: str, keywords: dict[str, Any]) -> str:
    """Only for a main thread: importing dask-jobqueue takes over Ctrl-C, which this gives back."""
    import dask

    handler = signal.getsignal(signal.SIGINT)
    try:
        job = getattr(import_module(f"dask_jobqueue.{system}"), f"{system.upper()}Job")
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL if handler is None else handler)
    with dask.config.set({f"jobqueue.{system}.{name}": None for name in IGNORED}):
        try:
            return job(**keywords).job_header
        except KeyError as error:  # the unit that it found in lsf.conf
            raise InputError('Cannot tell the unit of memory limits. Set lsf_units, such as "MB".') from error


def directives(spec: ClusterFile) -> str:
    """The lines for each job of this cluster file. A user's directive replaces dgrn's of the same name."""
    keywords, own = _requests(spec)
    given = {re.split(r"[ =]", line)[0] for line in spec.job_extra_directives}
    own = [
        line
        for line in (*own, "-o /dev/null")
        if re.split(r"[ =]", line)[0] not in given and not any(part in line for part in spec.job_directives_skip)
    ]
    keywords |= {"name": "dgrn-worker", "job_name": "dgrn-worker", "cores": spec.cores, "memory": spec.memory}
    keywords |= {"processes": 1, "queue": spec.queue or None, "walltime": spec.walltime}
    keywords |= {"job_extra_directives": own + spec.job_extra_directives}
    keywords |= {"job_directives_skip": spec.job_directives_skip}
    if threading.current_thread() is threading.main_thread():
        return _written(spec.system, keywords)
    # Elsewhere that import fails, so it gets a process of its own.
    done = subprocess.run(
        [sys.executable, "-m", __name__, spec.system, json.dumps(keywords)], capture_output=True, text=True
    )
    if done.returncode:
        raise InputError(f"Cannot write the job script: {done.stderr.strip().splitlines()[-1]}")
    return done.stdout.rstrip("\n")


if __name__ == "__main__":
    print(_written(sys.argv[1], json.loads(sys.argv[2])))
