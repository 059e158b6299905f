"""Each batch system's commands: to submit a job, to ask how jobs stand, and to cancel them.

Sites wrap these commands and print banners around their answers, so only a system's own sentences are read.
"""

import os
import re
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from dgrn.errors import InputError

SUBMIT_SECONDS = 300.0  # a busy controller keeps its clients retrying for minutes
ASK_SECONDS = 40.0


class Unanswered(Exception):
    """The batch system could not be asked, which says nothing about its jobs."""


class State(NamedTuple):
    phase: Literal["queued", "running", "suspended", "ended"]
    reason: str = ""  # in the system's own words


def _tail(text: str) -> str:
    return " ".join(text.split())[-400:].rstrip(".") or "it gave no reason"


def _call(command: Sequence[str], seconds: float, stdin: str = "") -> subprocess.CompletedProcess[str]:
    # A user's defaults for these commands would hide jobs, or ask before cancelling them.
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        return subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            errors="replace",
            timeout=seconds,
            env=plain,
            start_new_session=True,  # out of Ctrl-C's reach: a job's number must be known before it can be withdrawn
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unanswered(f"{command[0]} gave no answer ({error})") from error


def ask(*command: str, harmless: str = "(?!)") -> str:
    """What the command prints. It may fail only with a complaint that matches ``harmless``."""
    done = _call(command, ASK_SECONDS)
    if done.returncode and not re.search(harmless, done.stderr + done.stdout):
        raise Unanswered(f"{command[0]} failed ({_tail(done.stdout + done.stderr)})")
    return done.stdout


def _state(code: str, reason: str, *, queued: str, suspended: str, ended: str) -> State:
    """A code that matches none of the patterns counts as running, so a job is never given up by mistake."""
    if re.fullmatch(ended, code):
        return State("ended", reason or code)
    if re.fullmatch(queued, code):
        return State("queued", reason)
    return State("suspended" if re.fullmatch(suspended, code) else "running")


def _slurm_jobs(jobs: Sequence[str]) -> list[str]:
    """A job that went to another cluster is known as "number;cluster"."""
    cluster = jobs[0].partition(";")[2]
    return [*[f"--clusters={cluster}"] * bool(cluster), *(job.partition(";")[0] for job in jobs)]


def _slurm_states(jobs: Sequence[str]) -> dict[str, State]:
    cluster, mine = _slurm_jobs(jobs)[: -len(jobs)], f"--user={os.getuid()}"
    listed = ask("squeue", *cluster, mine, "--all", "--states=all", "--noheader", "--format=%i|%T|%r")
    ended = "BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED|TIMEOUT"
    codes = {"queued": "PENDING|CONFIGURING|REQUEUE.*|.*_HOLD", "suspended": "SUSPENDED|STOPPED", "ended": ended}
    return {
        number: _state(code, reason if code == "PENDING" and reason != "None" else "", **codes)
        for number, code, reason in re.findall(r"(?m)^(\d+)\|(\w+)\|(.*)$", listed)
    }


def _pbs_states(jobs: Sequence[str]) -> dict[str, State]:
    listed = ask("qstat", "-f", *jobs, harmless="Unknown Job|has finished").replace("\n\t", "")  # it folds long lines
    states = {}
    for number, record in re.findall(r"(?ms)^Job Id: (\d+)(.*?)(?=^Job Id:|\Z)", listed):
        values = dict(re.findall(r"(?m)^\s+(job_state|comment) = (.*)$", record))
        code, comment = values.get("job_state", ""), values.get("comment", "")
        states[number] = _state(code, comment, queued="[QHWT]", suspended="[SU]", ended="[CF]")
    return states


def _lsf_states(jobs: Sequence[str]) -> dict[str, State]:
    listed = ask("bjobs", "-w", *jobs, harmless="is not found")
    codes = {"queued": "PEND|PROV|PSUSP|WAIT", "suspended": "[US]SUSP", "ended": "DONE|EXIT|ZOMBI"}
    return {number: _state(code, "", **codes) for number, code in re.findall(r"(?m)^(\d+) +\S+ +([A-Z]+)\b", listed)}


def _sge_error(number: str) -> str:
    """Why a job is in the error state, where it would stay in the queue for good."""
    found = re.search(r"(?m)^error reason.*\]: *(.*)$", ask("qstat", "-j", number, harmless="do not exist"))
    return found[1] if found else ""


def _sge_states(jobs: Sequence[str]) -> dict[str, State]:
    rows = re.findall(r"(?m)^ *(\d+) +[\d.]+ +\S+ +\S+ +([A-Za-z]+) ", ask("qstat", "-s", "prs"))
    codes = {"queued": ".*q.*", "suspended": ".*[sST].*", "ended": ".*[Ed].*"}
    return {
        number: _state(code, _sge_error(number) if "E" in code else "", **codes)
        for number, code in rows
        if number in jobs
    }


class System(NamedTuple):
    submitter: str
    receipts: tuple[str, ...]  # patterns for the line that gives a new job's name, likeliest first
    canceller: str
    listing: Callable[[Sequence[str]], dict[str, State]]  # by job number; may leave out jobs that have ended
    arguments: Callable[[Sequence[str]], list[str]] = list  # that name these jobs to the canceller
    reads_stdin: bool = False

    def submit(self, script: Path) -> str:
        """The new job's name."""
        try:
            if self.reads_stdin:
                done = _call([self.submitter], SUBMIT_SECONDS, script.read_text())
            else:
                done = _call([self.submitter, str(script)], SUBMIT_SECONDS)
        except Unanswered as error:
            raise InputError(f"{error}. Look in the queue for a job called dgrn-worker.") from error
        said = _tail(done.stdout + done.stderr)
        if done.returncode:
            raise InputError(f"{self.submitter} refused the job: {said}. Check the cluster file.")
        for receipt in self.receipts:
            if found := list(re.finditer(receipt, done.stdout, re.MULTILINE)):
                return ";".join(filter(None, found[-1].groups()))
        raise InputError(f"{self.submitter} gave no job number: {said}. Look in the queue for dgrn-worker.")

    def states(self, jobs: Sequence[str]) -> dict[str, State]:
        """How each of these jobs stands. Raises ``Unanswered``."""
        listed = self.listing(jobs)
        return {job: listed.get(re.split(r"\D", job)[0], State("ended")) for job in jobs}

    def cancel(self, jobs: Sequence[str]) -> None:
        """Some may have ended already. Raises ``Unanswered``."""
        gone = "(?i)invalid job id|unknown job|finished|not exist|no matching job|already|invalid for state"
        ask(self.canceller, *self.arguments(jobs), harmless=gone)


SYSTEMS = {
    "slurm": System(
        "sbatch",
        (r"Submitted batch job (\d+)(?: on cluster (\S+))?", r"^(\d+)(?:;(\S+))?$"),
        "scancel",
        _slurm_states,
        _slurm_jobs,
    ),
    "pbs": System("qsub", (r"^(\d+\.[A-Za-z][\w.-]*)$", r"^(\d+(?:\.[\w.-]+)?)$"), "qdel", _pbs_states),
    "lsf": System("bsub", (r"Job <(\d+)> is submitted",), "bkill", _lsf_states, reads_stdin=True),
    "sge": System("qsub", (r"Your job (\d+) \(", r"^(\d+)$"), "qdel", _sge_states),
}
