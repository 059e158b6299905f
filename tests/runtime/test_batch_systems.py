"""LSF and PBS, through scripts that print what their manuals show; and batch systems that misbehave."""

import logging
import re

import pytest

import dgrn
from dgrn.runtime import batch, waiting
from dgrn.runtime.batch_systems import SYSTEMS, State, Unanswered
from dgrn.runtime.cluster_file import ClusterFile
from dgrn.runtime.worker_script import Meeting
from tests.support.runs import until
from tests.support.stand_ins import commands

BANNER = "echo 'Maintenance on 17 March. Project 4242 has used 93% of its hours.'; echo 2027; "
BJOBS = """echo 'JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME
11      ada     PEND  normal     login1      -           dgrn-worker Jan  2 10:00
12      ada     RUN   normal     login1      4*node7     dgrn-worker Jan  2 10:00
13      ada     SSUSP normal     login1      4*node8     dgrn-worker Jan  2 10:00
14      ada     EXIT  normal     login1      4*node9     dgrn-worker Jan  2 10:00'
echo 'Job <15> is not found' >&2; exit 255"""
QSTAT = r"""printf 'Job Id: 11.pbs\n    job_state = Q\n    comment = Not Running: Insuffic\n\tient ngpus\n\n'
printf 'Job Id: 12.pbs\n    job_state = R\n\nJob Id: 13.pbs\n    job_state = S\n\nJob Id: 14.pbs\n    job_state = C\n'
echo 'qstat: 15.pbs Job has finished, use -x or -H to obtain historical job information' >&2; exit 35"""


@pytest.fixture
def lsf(tmp_path, monkeypatch):
    """Makes the jobs of a run, given scripts in place of a well-behaved LSF's. Gives the file of calls too."""
    monkeypatch.setattr(batch, "SOONEST", 0.0)
    bsub = BANNER + 'cat > script; echo "Job <$((10 + $(grep -c bsub calls)))> is submitted to queue <normal>."'

    def make(resubmit=0, **scripts):
        calls = commands(tmp_path / "bin", monkeypatch, **{"bsub": bsub, "bjobs": BJOBS, "bkill": ""} | scripts)
        spec = ClusterFile("lsf", cores=1, memory=10**9, walltime="1", lsf_units="MB", resubmit=resubmit)
        jobs = batch.Jobs(spec, Meeting("tls://127.0.0.1:1", tmp_path, tmp_path))
        jobs.start()
        return jobs, calls

    return make


@pytest.mark.parametrize(
    ("system", "receipt", "job"),
    [
        ("lsf", "Job <77> is submitted to default queue <normal>.", "77"),
        ("pbs", "77.pbs01.cluster", "77.pbs01.cluster"),
        ("sge", 'Your job 77 ("dgrn-worker") has been submitted', "77"),
        ("slurm", "Submitted batch job 77", "77"),
        ("slurm", "Submitted batch job 77 on cluster gpu", "77;gpu"),
    ],
)
def test_a_sites_banner_is_not_taken_for_the_job(tmp_path, monkeypatch, system, receipt, job):
    system = SYSTEMS[system]
    scripts = {system.submitter: f"{BANNER}echo '{receipt}'; {BANNER}", system.canceller: ""}
    calls = commands(tmp_path, monkeypatch, **scripts)
    (tmp_path / "job.sh").touch()
    assert system.submit(tmp_path / "job.sh") == job
    system.cancel([job])
    assert calls.read_text().splitlines()[-1] == f"{system.canceller} " + job.replace("77;gpu", "--clusters=gpu 77")


@pytest.mark.parametrize(
    ("bsub", "message"),
    [
        ("echo 'short: No such queue. Job not submitted.' >&2; exit 255", "refused the job: short: No such queue"),
        ("echo 'Project 12 is over its quota'; exit 255", "refused the job: Project 12 is over its quota"),
        (BANNER, "gave no job number"),
    ],
)
def test_a_refusal_is_quoted(lsf, bsub, message):
    with pytest.raises(dgrn.InputError, match=message):
        lsf(bsub=bsub)


@pytest.mark.parametrize(("system", "suffix"), [("lsf", ""), ("pbs", ".pbs")])
def test_jobs_states_are_read(tmp_path, monkeypatch, system, suffix):
    commands(tmp_path, monkeypatch, bjobs=BANNER + BJOBS, qstat=BANNER + QSTAT)
    states = list(SYSTEMS[system].states([f"{number}{suffix}" for number in range(11, 16)]).values())
    assert [state.phase for state in states] == ["queued", "running", "suspended", "ended", "ended"]
    assert states[0] == State("queued", "Not Running: Insufficient ngpus" * (system == "pbs"))


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_controller_that_is_down_says_nothing_of_its_jobs(tmp_path, monkeypatch, system):
    commands(tmp_path, monkeypatch, **dict.fromkeys(("squeue", "qstat", "bjobs"), "echo cannot connect >&2; exit 1"))
    with pytest.raises(Unanswered, match="cannot connect"):
        SYSTEMS[system].states(["11"])


def asked(calls, jobs, times, workers=()):
    """Tend the jobs until the batch system has been asked so often. Returns how they stand."""
    until(lambda: jobs.tend(workers) and calls.read_text().count("bjobs") >= times)
    return jobs.tend(workers)


def test_jobs_are_kept_while_the_batch_system_cannot_be_asked(lsf):
    jobs, calls = lsf(resubmit=1, bjobs="echo 'LSF is down. Please wait' >&2; exit 255")
    assert re.fullmatch(r" Jobs: 1 queued\. Their state is unknown: .*LSF is down.*", asked(calls, jobs, 4))
    jobs.close()
    assert [line for line in calls.read_text().splitlines() if "bjobs" not in line] == ["bsub", "bkill 11"]


def test_a_job_that_is_missing_for_a_moment_is_not_given_up(lsf):
    jobs, calls = lsf(bjobs=f"[ $(grep -c bjobs calls) = 2 ] && exit 0; {BJOBS}")
    assert asked(calls, jobs, 5) == " Jobs: 1 queued."


def test_a_job_that_vanishes_is_replaced_as_often_as_allowed(lsf):
    jobs, calls = lsf(resubmit=2, bjobs="echo 'Job <11> is not found' >&2; exit 255")
    with pytest.raises(dgrn.RunError, match="Every worker job has ended"):
        asked(calls, jobs, 99)
    assert calls.read_text().count("bsub") == 3


def test_a_slow_submission_is_mentioned(lsf, monkeypatch, caplog):
    monkeypatch.setattr(waiting, "NOTICE", 0.05)
    monkeypatch.setattr(waiting, "WARNING_INTERVAL", 0.1)
    with caplog.at_level(logging.WARNING, "dgrn"):
        lsf(bsub="sleep 1; echo 'Job <11> is submitted to queue <normal>.'")
    assert "Waiting for bsub to take a job" in caplog.text
