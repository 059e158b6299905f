"""Worker jobs in a batch system's queue: submitted, watched, replaced when they end early, and cancelled."""

import time
from collections import Counter
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from dgrn.errors import InputError, RunError
from dgrn.runtime.batch_systems import SYSTEMS, State, Unanswered
from dgrn.runtime.cluster_file import ClusterFile
from dgrn.runtime.directives import directives
from dgrn.runtime.progress import log
from dgrn.runtime.waiting import result_of
from dgrn.runtime.worker_script import Meeting, last_words, worker_script

# Seconds between questions to the batch system, which every user shares: few after a change, and then ever more.
SOONEST, LATEST = 2.0, 30.0


@dataclass
class _Job:
    name: str  # dgrn's
    number: str  # the batch system's
    state: State
    ended: bool = False  # said so twice running: a job that is new or being requeued can be missing for a moment


class Jobs:
    """The batch system alone knows which are alive: a job can be killed without warning, or come back after its end."""

    def __init__(self, spec: ClusterFile, meeting: Meeting) -> None:
        self.spec, self.meeting, self._system = spec, meeting, SYSTEMS[spec.system]
        self._directives, self._jobs, self._spare = directives(spec), list[_Job](), spec.resubmit
        # Commands run in threads, where no signal interrupts them and a slow answer holds up no work.
        self._orders, self._questions = ThreadPoolExecutor(1, "dgrn-batch"), ThreadPoolExecutor(1, "dgrn-queue")
        self._answer: Future[dict[str, State]] | None = None
        self._asked = self._changed = time.monotonic()
        self._working, self._trouble = set[str](), ""

    @property
    def _live(self) -> list[_Job]:
        return [job for job in self._jobs if not job.ended]

    def _submit_now(self) -> str:
        name = self.meeting.name(len(self._jobs) + 1)
        script = self.meeting.private / f"{name}.sh"
        script.write_text(worker_script(self.spec, self.meeting, name, self.spec.gpus, self._directives))
        self._jobs.append(job := _Job(name, self._system.submit(script), State("queued")))
        self._changed = time.monotonic()
        return job.number

    def _submit(self) -> str:
        return result_of(self._orders.submit(self._submit_now), f"{self._system.submitter} to take a job")

    def start(self) -> None:
        numbers = [self._submit() for _ in range(self.spec.jobs)]
        log.info("Submitted job%s %s. Logs: %s", "s" * (len(numbers) > 1), ", ".join(numbers), self.meeting.logs)

    def _note(self, states: dict[str, State]) -> None:
        """Take in an answer. A job whose workers are connected is alive, whatever is said of it."""
        for job in self._live:
            if (state := states.get(job.number)) and job.name not in self._working:
                if state.phase != job.state.phase:
                    self._changed = time.monotonic()
                job.ended = state.phase == job.state.phase == "ended"
                job.state = job.state if job.ended else state
                if job.ended:
                    log.info("Job %s has ended%s.", job.number, f" ({job.state.reason})" * bool(job.state.reason))
                    self._orders.submit(self._system.cancel, [job.number])  # one in an error state stays queued

    def _ask(self) -> None:
        """Nothing is asked while every job has a worker."""
        now = time.monotonic()
        if self._answer and self._answer.done():
            answer, self._answer, self._asked = self._answer, None, now
            try:
                self._note(answer.result())
                self._trouble = ""
            except Unanswered as error:
                self._trouble = f" Their state is unknown: {error}."
        idle = [job.number for job in self._live if job.name not in self._working]
        if idle and not self._answer and now - self._asked > min(LATEST, SOONEST + (self._asked - self._changed) / 4):
            self._answer = self._questions.submit(self._system.states, idle)

    def _replace(self) -> None:
        while self._spare and len(self._live) < self.spec.jobs:
            self._spare -= 1
            try:
                log.info("Submitted job %s in its place.", self._submit())
            except InputError as error:  # the other jobs can still finish the run
                log.warning("%s", error)
                self._spare = 0

    def tend(self, workers: Collection[str]) -> str:
        """Given the connected workers' names, say how the jobs stand. Raises once no worker can come any more."""
        working = {"-".join(name.split("-")[:3]) for name in workers}
        if working != self._working:
            self._working, self._changed = working, time.monotonic()
        for job in self._live:
            if job.name in working:
                job.state = State("running")
        self._ask()
        self._replace()
        if not self._live:
            last = self._jobs[-1]
            reason = f", the last with: {last.state.reason}" * bool(last.state.reason)
            words = last_words(self.meeting.logs, last.name)
            raise RunError(f"Every worker job has ended{reason}. {words} The same command resumes the run.")
        counts = Counter(job.state for job in self._live)
        parts = (f"{n} {state.phase}" + f" ({state.reason})" * bool(state.reason) for state, n in counts.items())
        return f" Jobs: {', '.join(parts)}.{self._trouble}"

    def _cancel(self) -> None:
        if numbers := [job.number for job in self._live]:
            try:
                self._system.cancel(numbers)
            except Unanswered as error:
                log.warning("%s. These jobs may still be in the queue: %s.", error, ", ".join(numbers))

    def close(self) -> None:
        """After any submission that is under way, so that its job is cancelled too."""
        self._questions.shutdown(wait=False)
        cancelling = self._orders.submit(self._cancel)
        self._orders.shutdown(wait=False)
        result_of(cancelling, f"{self._system.canceller} to cancel the jobs")
