"""Starts workers through a batch system, as jobs of their own or inside the allocation, and sees that they end."""

import asyncio
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from dgrn.errors import InputError, RunError
from dgrn.runtime import tls
from dgrn.runtime.cluster_file import ClusterFile
from dgrn.runtime.progress import log
from dgrn.runtime.stopping import stopping_cleanly

SUBMIT = {"slurm": "sbatch", "pbs": "qsub", "lsf": "bsub", "sge": "qsub", "allocation": "srun"}
KEYS = {"--tls-ca-file": "ca_file", "--tls-cert": "cert", "--tls-key": "key"}
ENVIRONMENT = (
    "OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1",
    # dgrn plans the workers' memory. Dask would pause one that holds its share of the tiles.
    *(f"DASK_DISTRIBUTED__WORKER__MEMORY__{name}=False" for name in ("TARGET", "SPILL", "PAUSE")),
)
# Prints the node's own address on its route to the scheduler; nothing is sent.
OWN_ADDRESS = "import socket,sys; s=socket.socket(type=2); s.connect((sys.argv[1],9)); print(s.getsockname()[0])"


def _job_class(system: str) -> Any:
    system = "slurm" if system == "allocation" else system
    with patch("signal.signal"):  # importing dask_jobqueue takes over Ctrl-C, and so fails outside the main thread
        return getattr(import_module(f"dask_jobqueue.{system}"), f"{system.upper()}Job")


def _requests(spec: ClusterFile) -> tuple[dict[str, Any], list[str]]:
    """dask-jobqueue's keywords and the directives that ask this system for one job's cores, memory and GPUs."""
    megabytes, gpus, account = -(-spec.memory // 2**20), spec.gpus, spec.account or None
    if spec.system == "pbs":
        select = f"select=1:ncpus={spec.cores}:mem={megabytes}mb" + f":ngpus={gpus}" * bool(gpus)
        return {"account": account, "resource_spec": spec.resource_spec or select}, ["-j oe"]
    if spec.system == "lsf":
        return {"project": account}, [f'-gpu "num={gpus}"'] * bool(gpus)
    if spec.system == "sge":  # for which dask-jobqueue asks for neither cores nor memory
        wanted = f"mem_free={-(-megabytes // spec.cores)}M" + f",gpu={gpus}" * bool(gpus)
        directives = ["-S /bin/bash", *[f"-pe smp {spec.cores}"] * (spec.cores > 1)]
        return {"project": account, "resource_spec": spec.resource_spec or wanted}, directives
    return {"account": account, "job_mem": f"{megabytes}M"}, [f"--gres=gpu:{gpus}"] * bool(gpus)


def make_job(spec: ClusterFile, address: str, name: str, private: Path, logs: Path) -> Any:
    """dask-jobqueue's job. It quotes nothing, so paths stay out of its directives and reach the shell quoted."""
    keywords, directives = _requests(spec)
    # A user's directive replaces dgrn's of the same name.
    given = {re.split(r"[ =]", line)[0] for line in spec.job_extra_directives}
    skipped = spec.job_directives_skip
    directives = [
        line
        for line in (*directives, "-o /dev/null")
        if re.split(r"[ =]", line)[0] not in given and not any(part in line for part in skipped)
    ]
    arguments = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--nthreads", str(spec.threads)]
    arguments += ["--memory-limit", str(spec.memory // spec.processes)]
    arguments += [word for flag, file in KEYS.items() if spec.tls for word in (flag, str(private / file))]
    arguments += ["--preload", tls.__name__, *["--preload-nanny", tls.__name__] * (not spec.gpus)]
    python, listen = spec.python or shlex.quote(sys.executable), []
    if not spec.interface and not any(
        re.match("--(interface|listen-address)", word) for word in spec.worker_extra_args
    ):
        # Without a host, a worker listens on every network that the node has.
        listen = ["--host", f'"$({python} -c {shlex.quote(OWN_ADDRESS)} {urlsplit(address).hostname})"']
    node = "-$SLURM_NODEID" if spec.system == "allocation" else ""
    prologue = [
        f"exec >> {shlex.quote(str(logs / name))}{node}.log 2>&1",
        f"trap {shlex.quote(f'touch {shlex.quote(str(private / name))}.ended 2> /dev/null')} EXIT",
        *(f"export {setting}" for setting in ENVIRONMENT),
    ]
    return _job_class(spec.system)(
        address,
        name=name + node,
        job_name="dgrn-worker",
        cores=spec.cores,
        memory=spec.memory,
        processes=spec.processes,
        queue=spec.queue or None,
        walltime=spec.walltime or None,
        interface=spec.interface or None,
        python=python,
        worker_command="dask_cuda.cli" if spec.gpus else "distributed.cli.dask_worker",
        worker_extra_args=[*listen, *map(shlex.quote, arguments + spec.worker_extra_args)],
        job_extra_directives=directives + spec.job_extra_directives,
        job_directives_skip=skipped,
        job_script_prologue=prologue + spec.job_script_prologue,
        death_timeout=60,
        shebang="#!/bin/bash",
        **keywords,
    )


class Jobs:
    """The jobs of one run. Each leaves a mark as it ends, which spares the batch system any polling."""

    def __init__(self, spec: ClusterFile, cluster: Any, private: Path, logs: Path) -> None:
        self.spec, self.cluster, self.private, self.logs = spec, cluster, private, logs
        self._jobs: dict[str, Any] = {}
        self._step: subprocess.Popen[bytes] | None = None
        self._submitting = asyncio.Lock()

    def _new(self) -> Any:
        name = f"worker-{self.private.name[-8:]}-{len(self._jobs) + 1}"
        job = self._jobs[name] = make_job(self.spec, self.cluster.scheduler_address, name, self.private, self.logs)
        return job

    async def _submit_one(self, job: Any) -> None:
        async with self._submitting:
            await job.start()

    def _submit(self) -> str:
        job = self._new()
        try:
            # Not cancelled by Ctrl-C: the job's number must be known before it can be withdrawn.
            asyncio.run_coroutine_threadsafe(self._submit_one(job), self.cluster.loop.asyncio_loop).result()
        except (RuntimeError, ValueError) as error:
            said = " ".join(str(error).rpartition("stderr:")[2].split()) or "it gave no reason"
            raise InputError(f"{SUBMIT[self.spec.system]} refused the job: {said}. Check the cluster file.") from error
        return job.job_id

    def start(self) -> None:
        spec = self.spec
        if spec.system != "allocation":
            numbers = [self._submit() for _ in range(spec.jobs)]
            log.info("Submitted job%s %s. Logs: %s", "s" * (spec.jobs > 1), ", ".join(numbers), self.logs)
            return
        (script := self.private / "worker.sh").write_text(self._new().job_script())
        shape = [
            f"--nodes={spec.jobs}",
            f"--ntasks={spec.jobs}",
            "--ntasks-per-node=1",
            f"--cpus-per-task={spec.cores}",
        ]
        lasting = ["--overlap", "--no-kill", "--kill-on-bad-exit=0", "--wait=0"]  # one lost node does not end the rest
        with (self.logs / f"{next(iter(self._jobs))}-srun.log").open("wb") as output:
            command = ["srun", *shape, *lasting, "--export=ALL", "--job-name=dgrn-worker", "bash", str(script)]
            self._step = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
            )
        log.info(
            "Starting workers on %d node%s of this allocation. Logs: %s", spec.jobs, "s" * (spec.jobs > 1), self.logs
        )

    def tend(self) -> str:
        """Replace jobs that ended, as far as the file allows. Raise once all have ended, or else say how they stand."""
        if self._step is not None:
            live = int(self._step.poll() is None)
        else:
            live = len(self._jobs) - len(list(self.private.glob("*.ended")))
            while live < self.spec.jobs and len(self._jobs) < self.spec.jobs + self.spec.resubmit:
                log.info("A job ended; submitted job %s in its place.", self._submit())
                live += 1
        if not live:
            raise RunError(f"Every worker job has ended. {self._last_words()} The same command resumes the run.")
        return "" if self._step else f" Jobs queued or starting: {live}."

    def _last_words(self) -> str:
        for path in sorted(self.logs.glob(f"{next(reversed(self._jobs))}*.log")):
            if lines := path.read_text(errors="replace").strip().splitlines():
                return f'{path} ends: "{lines[-1][-300:]}".'
        return f"See {self.logs}."

    async def _cancel(self) -> None:
        async with self._submitting:
            for job in self._jobs.values():
                await job.close()

    def close(self) -> None:
        if self._step is not None:
            self._step.terminate()  # srun passes this on as SIGKILL
            with suppress(subprocess.TimeoutExpired):
                self._step.wait(30)
        else:
            self.cluster.sync(self._cancel)


def check_system(spec: ClusterFile) -> None:
    if not shutil.which(command := SUBMIT[spec.system]):
        raise InputError(f"There is no {command} on this machine's PATH. Run dgrn where jobs can be submitted.")


def _remove(private: Path) -> None:
    """Under another name, so that jobs which are still ending cannot leave their marks in it."""
    with suppress(OSError):
        shutil.rmtree(private.rename(f"{private}-ended"))


@contextmanager
def running_jobs(spec: ClusterFile, cluster: Any, folder: Path | None) -> Iterator[Jobs]:
    """The key and the logs go to the run folder, which the workers share; without one, to the current folder."""
    home = folder or Path.cwd()
    with stopping_cleanly(), ExitStack() as stack:
        private = Path(tempfile.mkdtemp(prefix=".dgrn-key-", dir=home))  # mode 0700
        stack.callback(_remove, private)
        logs = home / "logs" if folder else private
        logs.mkdir(exist_ok=True)
        for file in KEYS.values() if spec.tls else ():
            (private / file).touch(0o600)
            (private / file).write_text(cluster.security.get_tls_config_for_role("worker")[file])
        jobs = stack.enter_context(closing(Jobs(spec, cluster, private, logs)))
        jobs.start()
        yield jobs
