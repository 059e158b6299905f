"""Starts a run's worker processes, under a key of their own: as jobs, in the allocation, or on this machine's GPUs."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from dgrn.errors import InputError, RunError
from dgrn.runtime import allocation
from dgrn.runtime.batch import Jobs
from dgrn.runtime.batch_systems import SYSTEMS
from dgrn.runtime.cluster_file import ClusterFile
from dgrn.runtime.progress import log
from dgrn.runtime.stopping import stopping_cleanly
from dgrn.runtime.worker_script import KEYS, Meeting, last_words, worker_script

END_SECONDS = 30  # for srun to end its step


class Children:
    """Workers under processes of this one: srun in an allocation, or else the shell.

    Each is a new program. One that multiprocessing started would run the caller's script again.
    """

    def __init__(self, spec: ClusterFile, meeting: Meeting) -> None:
        self.spec, self.meeting = spec, meeting
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._reported: set[str] = set()

    def _launch(self, launcher: list[str], gpus: int, environment: dict[str, str]) -> None:
        name = self.meeting.name(len(self._children) + 1)
        (script := self.meeting.private / f"{name}.sh").write_text(worker_script(self.spec, self.meeting, name, gpus))
        with (self.meeting.logs / f"{name}{'-srun' * bool(launcher)}.log").open("ab") as output:
            self._children[name] = subprocess.Popen(
                [*launcher, "bash", str(script)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment,
                start_new_session=True,
            )

    def start(self) -> None:
        nodes = self.spec.nodes
        if not nodes:
            same_modules = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"}
            self._launch([], self.spec.gpus, dict(os.environ) | same_modules)
            return
        for srun, gpus in allocation.steps(nodes):
            self._launch(srun, gpus, allocation.step_environment())
        count, logs = len(nodes), self.meeting.logs
        log.info("Starting workers on %d node%s of this allocation. Logs: %s", count, "s" * (count > 1), logs)

    def tend(self, workers: Collection[str]) -> str:
        """Raises once no worker can come any more. While there is none, returns what srun last said."""
        ended = [name for name, child in self._children.items() if child.poll() is not None]
        if len(ended) == len(self._children):
            words = last_words(self.meeting.logs, ended[0])
            raise RunError(f"Every worker has ended. {words} The same command resumes the run.")
        for name in set(ended) - self._reported:
            log.warning("One node's workers have ended. %s", last_words(self.meeting.logs, name))
            self._reported.add(name)
        logs = (self.meeting.logs / f"{name}-srun.log" for name in self._children if self.spec.nodes and not workers)
        said = [line for path in logs for line in path.read_text(errors="replace").splitlines()]
        return f" {said[-1]}" if said else ""

    def close(self) -> None:
        for child in self._children.values():
            if self.spec.nodes:
                child.terminate()  # srun passes this on as SIGKILL
            elif child.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGTERM)
        for child in self._children.values():
            with suppress(subprocess.TimeoutExpired):
                child.wait(END_SECONDS)


def check_system(spec: ClusterFile) -> None:
    command = "srun" if spec.nodes else SYSTEMS[spec.system].submitter
    if not shutil.which(command):
        raise InputError(f"There is no {command} on this machine's PATH. Run dgrn where jobs can be submitted.")


@contextmanager
def running_workers(spec: ClusterFile, cluster: Any, shared: Path | None) -> Iterator[Jobs | Children]:
    """The key and the logs go to the run folder; without one, to the current folder, which other nodes see too."""
    with stopping_cleanly(), ExitStack() as stack:
        home = shared or (None if spec.system == "local" else Path.cwd())
        private = Path(tempfile.mkdtemp(prefix=".dgrn-key-", dir=home))  # mode 0700
        stack.callback(shutil.rmtree, private, ignore_errors=True)
        meeting = Meeting(cluster.scheduler_address, private, shared / "logs" if shared else private)
        meeting.logs.mkdir(exist_ok=True)
        for file in KEYS.values() if spec.tls else ():
            (private / file).touch(0o600)
            (private / file).write_text(cluster.security.get_tls_config_for_role("worker")[file])
        workers = Jobs(spec, meeting) if spec.system in SYSTEMS else Children(spec, meeting)
        stack.enter_context(closing(workers)).start()
        yield workers
