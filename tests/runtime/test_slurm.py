"""A real Slurm on loopback, which these tests start and stop. Debian: slurmctld slurmd slurm-client munge."""

import getpass
import os
import shlex
import shutil
import signal
import socket
import stat
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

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

DEPLOY = ROOT / "deploy"
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=5
NodeName=one NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=2 RealMemory=8000
NodeName=two NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=2 RealMemory=8000
PartitionName=debug Nodes=ALL Default=YES State=UP
PartitionName=closed Nodes=ALL State=DOWN
"""


def ask(*command):
    return subprocess.run([*map(str, command)], capture_output=True, text=True).stdout.split()


def queue(*filters):
    return ask("squeue", "-h", "-o", "%i", *filters)


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@pytest.fixture(scope="module", autouse=True)
def slurm():
    """Two nodes of two cores, both this machine."""
    if missing := [name for name in ("munged", "mungekey", "slurmctld", "slurmd", "sbatch") if not shutil.which(name)]:
        pytest.skip(f"Slurm is not installed: no {missing[0]}")
    if os.geteuid():
        pytest.skip("slurmd starts jobs only as root")
    host = socket.gethostname().partition(".")[0]
    hosts = map(str.split, Path("/etc/hosts").read_text().splitlines())
    if not any(words[:1] == ["127.0.0.1"] and host in words for words in hosts):
        pytest.skip(f"Slurm would listen outside loopback: /etc/hosts does not give {host} as 127.0.0.1")
    try:
        socket.getaddrinfo("127.0.0.1", None, socket.AF_INET, flags=socket.AI_ADDRCONFIG)
    except OSError:
        pytest.skip("Slurm cannot resolve addresses on a machine that has none but 127.0.0.1")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        folder.chmod(0o755)
        settings = CONFIGURATION.format(host=host, folder=folder, user=getpass.getuser(), ports=free_ports(3))
        (folder / "slurm.conf").write_text(settings)
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        for name in [name for name in os.environ if name.startswith(("SLURM", "SBATCH"))]:
            patch.delenv(name)
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        subprocess.run(["mungekey", "-c", "-k", folder / "munge.key"], check=True)
        files = {"socket": "sock", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        munge = ["munged", "-F", *(f"--{flag}={folder}/munge.{end}" for flag, end in files.items())]
        stack.enter_context(running(munge, folder / "munged.log"))
        until((folder / "munge.sock").exists)
        commands = enumerate(["slurmctld -D -c", "slurmd -D -N one", "slurmd -D -N two"])
        daemons = [stack.enter_context(running(command.split(), folder / f"{k}.log")) for k, command in commands]
        until(lambda: ask("sinfo", "-h", "-N", "-p", "debug", "-o", "%t") == ["idle", "idle"])
        assert {address.ip for daemon in daemons for address in listening(daemon.process.pid)} == {"127.0.0.1"}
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


def cluster_file(folder, *lines, jobs=1):
    text = f'system = "slurm"\njobs = {jobs}\ncores = 1\nmemory = "1GB"\nwalltime = "00:05:00"\n' + "\n".join(lines)
    (folder / "cluster.toml").write_text(text)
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
        (['queue = "closed"', 'wait = "1s"'], dgrn.RunError, "no worker for 1.* Jobs queued or starting: 1"),
        (['queue = "misspelt"'], dgrn.InputError, "sbatch refused the job: .*invalid partition"),
        (['python = "/no/python"', "resubmit = 1"], dgrn.RunError, "job has ended.*-2.log ends: .*/no/python: No such"),
    ],
)
def test_workers_that_never_come_give_a_clear_error(local, tmp_path, lines, error, message):
    with pytest.raises(error, match=message):
        dgrn.ode_search([local["series"]], out=tmp_path / "run", cluster=cluster_file(tmp_path, *lines), **SEARCH)
    until(lambda: not queue(), 10)
