"""A real Slurm on loopback, which these tests start and stop."""

import re
import shlex
import signal
import stat
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from distributed import Client

import dgrn
from tests.support import ROOT
from tests.support.runs import (
    DGRN,
    SEARCH,
    SEARCH_FLAGS,
    assert_same_cost,
    assert_same_edges,
    listening,
    running,
    until,
    write_samples,
    write_series,
)
from tests.support.slurm import ask, queue, slurm_site
from tests.support.stand_ins import gpu_node

DEPLOY = ROOT / "deploy"


@pytest.fixture(scope="module", autouse=True)
def slurm():
    with slurm_site():
        yield


@pytest.fixture(autouse=True)
def empty_queue(slurm):
    yield
    if left := queue():
        ask("scancel", *left)
    until(lambda: not queue())


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """Inputs, and the results of local runs on them."""
    folder = tmp_path_factory.mktemp("local")
    tables, series = write_samples(folder), write_series(folder)
    ot = dgrn.double_ot(*tables, paired=True, top=2000, device="cpu", out=folder / "ot")
    ode = dgrn.ode_search([series], device="cpu", **SEARCH)
    commands = {"ot": ["ot", *tables, "--paired", "--top", "2000"], "ode": ["ode", series, *SEARCH_FLAGS]}
    return {"folder": folder, "series": series, "commands": commands, "ot": ot, "ode": ode}


def cluster_file(folder, *lines, jobs=1, memory="1GB"):
    settings = ['system = "slurm"', f"jobs = {jobs}", "cores = 1", f'memory = "{memory}"', 'walltime = "00:05:00"']
    (folder / "cluster.toml").write_text("\n".join([*settings, *lines]))
    return folder / "cluster.toml"


def workers_of(job):
    """The Python processes of a job."""
    found = []
    for pid in filter(str.isdecimal, ask("scontrol", "listpids", job)[5::5]):
        with suppress(psutil.NoSuchProcess):
            found += [int(pid)] * ("python" in psutil.Process(int(pid)).name())
    return found


def test_double_ot_in_submitted_jobs_equals_a_local_run(local, tmp_path):
    out = tmp_path / "a run's 100% $(touch x) folder"
    command = [*DGRN, *local["commands"]["ot"], "-o", out, "--cluster", cluster_file(tmp_path, jobs=2)]
    with running(command, tmp_path / "log", cwd=tmp_path) as run:
        assert "Waiting for workers" in run.ends(0)
    assert_same_edges(dgrn.open_run(out), local["ot"])
    assert_same_cost(out, local["folder"] / "ot")
    until(lambda: not queue())
    assert {path.name for path in tmp_path.iterdir()} == {out.name, "log", "cluster.toml"}
    assert not list(out.glob(".dgrn-key-*"))
    assert "tls://127.0.0.1" in "".join(path.read_text() for path in (out / "logs").iterdir())


def test_a_search_outlives_a_cancelled_job_and_keeps_strangers_out(local, tmp_path):
    """The second job is held until the first is at work, which is then cancelled."""
    out, gate = tmp_path / "run", tmp_path / "gate"
    wait = f"mkdir {tmp_path}/first || while [ ! -e {gate} ]; do sleep 0.1; done; echo $SLURM_JOB_ID > {tmp_path}/job"
    spec = cluster_file(tmp_path, f'job_script_prologue = ["{wait}"]', jobs=2)
    with running([*DGRN, *local["commands"]["ode"], "-o", out, "--cluster", spec], tmp_path / "log") as run:
        run.says("search: started")
        job = (tmp_path / "job").read_text().strip()
        run.process.send_signal(signal.SIGSTOP)
        ports = [address for pid in (run.process.pid, *workers_of(job)) for address in listening(pid)]
        (key,) = out.glob(".dgrn-key-*")
        modes = [stat.S_IMODE(path.stat().st_mode) for path in (key, key / "key")]
        ask("scancel", job)
        run.process.send_signal(signal.SIGCONT)
        run.says("Lost 1 of 1 workers")
        logs = "".join(path.read_text() for path in (out / "logs").iterdir())
        port = logs.partition("Waiting to connect to:")[2].split()[0].rpartition(":")[2]
        with pytest.raises(OSError):
            Client(f"tcp://127.0.0.1:{port}", timeout=0.5, set_as_default=False)
        gate.touch()
        run.ends(0)
    assert len(ports) >= 5  # scheduler, dashboard, nanny, worker and the worker's HTTP
    assert {address.ip for address in ports} == {"127.0.0.1"}
    assert modes == [0o700, 0o600]
    assert_same_edges(dgrn.open_run(out), local["ode"])


def test_a_requeued_job_is_waited_for_and_finishes_the_run(local, tmp_path):
    """As in pre-emption. A user's settings for dask-jobqueue and for squeue do not get in the way."""
    (tmp_path / "jobqueue.yaml").write_text("jobqueue: {slurm: {interface: ib7, job-cpu: 99, queue: debug}}")
    settings = ["/usr/bin/env", f"DASK_CONFIG={tmp_path}/jobqueue.yaml", "SQUEUE_PARTITION=closed"]
    out = tmp_path / "run"
    command = [*settings, *DGRN, *local["commands"]["ode"], "-o", out, "--cluster", cluster_file(tmp_path)]
    with running(command, tmp_path / "log") as run:
        run.says("search: started")
        run.process.send_signal(signal.SIGSTOP)
        (job,) = queue()
        ask("scontrol", "requeue", job)
        until(lambda: queue("--states=PENDING"))
        run.process.send_signal(signal.SIGCONT)
        run.says(r"(?s)Lost 1 of 1 workers.*Jobs: 1 queued \(BeginTime\)")
        ask("scontrol", "update", f"JobId={job}", "StartTime=now")  # Slurm would hold it back for two minutes
        assert "has ended" not in run.ends(0)
    assert_same_edges(dgrn.open_run(out), local["ode"])


@pytest.mark.parametrize(
    ("asked", "cards"),
    [
        ("sbatch --nodes=2 --ntasks=4 --gpus-per-task=1 --mem=6G", [1, 3]),
        ("sbatch --nodes=1 --gpus=2 --ntasks-per-gpu=2 --mem-per-gpu=2G", [2]),
        ("sbatch --nodes=2 --gpus=5 --mem=7G", [1, 4]),
        ("salloc --nodes=2 --gres=gpu:4 --mem=7G", [4, 4]),
    ],
)
def test_an_allocation_gets_one_worker_for_each_gpu_however_they_were_asked_for(local, tmp_path, asked, cards):
    program = f"""
import dgrn
options = dict(cluster="allocation", out="run", **{SEARCH})
print("planned", dgrn.ode_search([{local["series"]!r}], dry_run=True, **options).info["forecast"]["processes"])
dgrn.ode_search([{local["series"]!r}], **options)
"""
    submit, *shape = asked.split()
    command = ["/usr/bin/env", *gpu_node(tmp_path / "modules"), sys.executable, "-c", program]
    with (tmp_path / "log").open("a") as log:
        wrapped = ["--output=log", "--wrap", shlex.join(command)] if submit == "sbatch" else command
        subprocess.run([submit, "--quiet", *shape, *wrapped], cwd=tmp_path, stdout=log, stderr=log)
    until(lambda: not queue(), 120)
    log = (tmp_path / "log").read_text()
    assert f"planned {sum(cards)}\n" in log
    started = re.findall(r"would use (\S+)", "".join(path.read_text() for path in tmp_path.glob("run/logs/*")))
    assert sorted(len(set(each.split(","))) for each in started) == cards, log


def test_both_methods_inside_an_allocation_equal_local_runs(local, tmp_path):
    """Through the batch script that users copy."""
    lines = (DEPLOY / "allocation.sbatch").read_text().splitlines()
    own = [[*DGRN, *local["commands"][name], "-o", name, "--cluster", "allocation"] for name in ("ot", "ode")]
    script = [line for line in lines if not line.startswith("exec dgrn")] + [*map(shlex.join, own)]
    (tmp_path / "job.sh").write_text("\n".join(script))
    shape = ["--nodes=2", "--cpus-per-task=1", "--mem=1500M", "--time=5", f"--output={tmp_path}/log"]
    subprocess.run(["sbatch", *shape, "job.sh"], cwd=tmp_path, check=True)
    until(lambda: (tmp_path / "ode" / "run.json").exists() or not queue())
    ports = {address.ip for job in queue() for pid in workers_of(job) for address in listening(pid)}
    until(lambda: not queue(), 120)
    assert ports == {"127.0.0.1"}  # srun's too
    assert "Traceback" not in (log := (tmp_path / "log").read_text())
    for name in ("ot", "ode"):
        assert (tmp_path / name / "edges.tsv").exists(), log
        found = dgrn.open_run(tmp_path / name)
        assert_same_edges(found, local[name])
        plan = found.info["plan"]
        assert (plan["processes"], plan["threads"], plan["memory_limit_per_worker"]) == (2, 1, 1500 * 2**20)
        assert len(list((tmp_path / name / "logs").glob("worker-*-[01].log"))) >= 2


def test_a_run_on_one_node_takes_the_allocations_cores_and_memory(local, tmp_path):
    command = shlex.join([*DGRN, *local["commands"]["ot"], "-o", "run", "--dry-run"])
    subprocess.run(["sbatch", "-c1", "--mem=900M", "-o", "log", "--wrap", command], cwd=tmp_path, check=True)
    until(lambda: not queue())
    log = (tmp_path / "log").read_text()
    assert "1 process with 1 thread\n" in log
    assert 850 < float(log.partition("per worker, of ")[2].partition(" MB")[0]) <= 944


def test_the_plan_follows_a_ulimit_that_only_the_jobs_have(tmp_path):
    samples, keywords = dgrn.simulate_samples(14_000, 12)[:2], {"paired": True, "top": 2000, "store_cost": False}
    spec = cluster_file(tmp_path, 'job_script_prologue = ["ulimit -v 1300000"]', memory="4GB")
    found = dgrn.double_ot(*samples, out=tmp_path / "run", cluster=spec, **keywords)
    assert 0 < found.info["plan"]["tiles_kept"] < found.info["plan"]["tiles"]
    assert_same_edges(found, dgrn.double_ot(*samples, device="cpu", **keywords))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_cancels_the_jobs(local, tmp_path, number):
    spec = cluster_file(tmp_path, 'queue = "closed"', jobs=2)
    command = [*DGRN, *local["commands"]["ot"], "-o", tmp_path / "run", "--cluster", spec]
    with running(command, tmp_path / "log", preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as run:
        run.says("Waiting for workers")
        assert len(queue()) == 2
        run.process.send_signal(number)
        assert "stopped" in run.ends(128 + number)
    assert not queue()
    assert not list((tmp_path / "run").glob(".dgrn-key-*"))


def test_the_jobs_of_a_killed_client_end_by_themselves(local, tmp_path):
    out = tmp_path / "run"
    with running(
        [*DGRN, *local["commands"]["ode"], "-o", out, "--cluster", cluster_file(tmp_path)], tmp_path / "log"
    ) as run:
        until(lambda: list(out.glob("checkpoints/*.npz")))
        run.process.kill()
    until(lambda: not queue())
    assert_same_edges(dgrn.ode_search([local["series"]], device="cpu", out=out, **SEARCH), local["ode"])
    assert not list(out.glob(".dgrn-key-*"))


@pytest.mark.parametrize(
    ("lines", "error", "message"),
    [
        (['queue = "closed"', 'wait = "1s"'], dgrn.RunError, "no worker for 1.* Jobs: 1 queued"),
        (['queue = "misspelt"'], dgrn.InputError, "sbatch refused the job: .*invalid partition"),
        (['python = "/no/python"', "resubmit = 1"], dgrn.RunError, "job has ended.*-2.log ends: .*/no/python: No such"),
    ],
)
def test_workers_that_never_come_give_a_clear_error(local, tmp_path, lines, error, message):
    with pytest.raises(error, match=message):
        dgrn.ode_search([local["series"]], out=tmp_path / "run", cluster=cluster_file(tmp_path, *lines), **SEARCH)
    until(lambda: not queue(), 10)
