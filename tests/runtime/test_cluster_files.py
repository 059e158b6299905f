"""Cluster files, and the job scripts that they become. Other tests run Slurm's and Grid Engine's."""

import shlex
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import dask
import pytest

import dgrn
from dgrn.runtime.cluster_file import read_cluster
from dgrn.runtime.directives import directives
from dgrn.runtime.options import RunOptions
from dgrn.runtime.worker_script import Meeting, worker_script
from tests.support import ROOT

DEPLOY = ROOT / "deploy"
BASE = 'cores = 8\nmemory = "16GiB"\nwalltime = "02:00"\n'


def write(folder, text):
    (path := folder / "cluster.toml").write_text(text)
    return path


def script_of(path, folder=Path("/shared/run")):
    spec, meeting = read_cluster(path), Meeting("tls://127.0.0.1:1", folder / "key", folder / "logs")
    return worker_script(spec, meeting, "worker-1", spec.gpus, directives(spec))


@pytest.mark.parametrize(
    ("system", "prefix", "asks", "asks_for_gpus"),
    [
        ("slurm", "#SBATCH", ["--cpus-per-task=8", "--mem=16384M", "-t 02:00", "-p q", "-A lab"], "--gres=gpu:2"),
        (
            "pbs",
            "#PBS",
            ["-l select=1:ncpus=8:mem=16384mb", "-l walltime=02:00", "-q q", "-A lab"],
            "-l select=1:ncpus=8:mem=16384mb:ngpus=2",
        ),
        ("lsf", "#BSUB", ["-n 8", '-R "span[hosts=1]"', "-W 02:00", "-q q", '-P "lab"'], '-gpu "num=2"'),
        (
            "sge",
            "#$",
            ["-pe smp 8", "-l mem_free=2048M", "-l h_rt=02:00", "-q q", "-P lab"],
            "-l mem_free=2048M,gpu=0.25",
        ),
    ],
)
def test_each_system_is_asked_for_the_jobs_resources(tmp_path, system, prefix, asks, asks_for_gpus):
    text = f'system = "{system}"\nqueue = "q"\naccount = "lab"\n{BASE}'
    cpu, gpu = (script_of(write(tmp_path, text + more)).splitlines() for more in ("", "gpus = 2"))
    assert {f"{prefix} {line}" for line in asks} < set(cpu)
    assert f"{prefix} {asks_for_gpus}" in gpu
    for lines, module, threads, memory in ((cpu, "distributed.cli.dask_worker", 8, 16), (gpu, "dask_cuda.cli", 1, 8)):
        words = shlex.split(lines[-1])
        last = dict(pairwise(words))  # of a flag given twice, the later counts
        assert (last[last["-m"]], last["--nthreads"], last["--memory-limit"]) == (
            module,
            f"{threads}",
            f"{memory << 30}",
        )
        assert (last["--dashboard-address"], last["--tls-key"]) == ("127.0.0.1:0", "/shared/run/key/key")
        first_command = next(k for k, line in enumerate(lines) if line and not line.startswith("#"))
        assert not any(line.startswith(prefix) for line in lines[first_command:])


@pytest.mark.parametrize("path", sorted(DEPLOY.glob("*.toml")), ids=lambda path: path.name)
def test_the_example_files_give_valid_scripts_with_their_comments_switched_on(path, tmp_path):
    lines = [
        line[2:] if line.split()[2:3] == ["="] and line[0] == "#" else line for line in path.read_text().splitlines()
    ]
    for each in (path, write(tmp_path, "\n".join(lines))):
        subprocess.run(["bash", "-n"], input=script_of(each), text=True, check=True)


def test_a_users_directive_replaces_dgrns_own(tmp_path):
    script = script_of(write(tmp_path, f'system = "sge"\n{BASE}job-extra-directives = ["-pe shared 8"]'))
    assert [line for line in script.splitlines() if "-pe" in line] == ["#$ -pe shared 8"]


@pytest.mark.parametrize(
    ("setting", "request_"),
    [
        ('job_extra_directives = ["-pe shared 3"]', "mem_free=5462M,gpu=0.666666"),
        ('job_directives_skip = ["-pe"]', "mem_free=16384M,gpu=2"),
    ],
)
def test_grid_engines_requests_are_for_each_slot_that_the_job_really_has(tmp_path, setting, request_):
    assert f"#$ -l {request_}\n" in script_of(write(tmp_path, f'system = "sge"\ngpus = 2\n{BASE}{setting}'))


@pytest.mark.parametrize(("unit", "limit"), [("GB", 18), ("mb", 17180)])
def test_lsfs_unit_of_memory_can_be_set(tmp_path, unit, limit):
    assert f"#BSUB -M {limit}\n" in script_of(write(tmp_path, f'system = "lsf"\nlsf_units = "{unit}"\n{BASE}'))


def test_a_folders_name_stays_text_in_the_script(tmp_path):
    folder = tmp_path / "it's $(touch one) `touch two`; 100%\n#SBATCH -p other"
    for name in ("key", "logs"):
        (folder / name).mkdir(parents=True)
    script = script_of(write(tmp_path, f'system = "slurm"\n{BASE}python = "printf %s,"'), folder)
    subprocess.run(["bash"], input=script, text=True, cwd=tmp_path, check=True)
    assert f",--tls-key,{folder}/key/key," in (folder / "logs" / "worker-1.log").read_text()
    assert {path.name for path in tmp_path.iterdir()} == {"cluster.toml", folder.name}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("jobqueue:\n  slurm:\n    cores: 8", "is not TOML"),
        (BASE, "must set system"),
        ('system = "slurm"\ncores = 4', "must set memory and walltime"),
        (f'system = "slurm"\n{BASE}wall_time = "1"', "Is walltime meant"),
        (f'system = "slurm"\n{BASE}jobs = 0', "jobs in .* from 1 to"),
        (f'system = "slurm"\n{BASE}gpus = "2"', "gpus in .* a number"),
        (f'system = "slurm"\n{BASE}wait = 30', "with its unit"),
        (f'system = "slurm"\n{BASE}queue = "a\\nrm x"', "one word"),
        (f'system = "slurm"\n{BASE}job_script_prologue = "module load x"', "a list"),
        ('system = "slurm"\ncores = 8\nmemory = 16000\nwalltime = "1"', "with its unit"),
        ('system = "allocation"\ncores = 8', "no meaning"),
        ('system = "allocation"', "no Slurm allocation"),
    ],
)
def test_a_faulty_file_is_refused_before_any_data_is_read(tmp_path, monkeypatch, text, message):
    monkeypatch.delenv("SLURM_JOB_NUM_NODES", raising=False)
    with pytest.raises(dgrn.InputError, match=message):
        dgrn.double_ot("absent.tsv", "absent.tsv", cluster=write(tmp_path, text))


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = f'system = "Slurm"\n{BASE}'
    plain = read_cluster(write(tmp_path, text))
    (tmp_path / "windows.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert read_cluster(tmp_path / "windows.toml") == plain


def test_flags_limit_the_files_workers(tmp_path):
    path = write(tmp_path, f'system = "slurm"\njobs = 5\ngpus = 2\n{BASE}')
    spec = RunOptions(cluster=path, device="cpu", workers=16, memory="8GiB").batch
    assert (spec.jobs, spec.cores, spec.gpus, spec.memory) == (2, 8, 0, 4 << 30)
    spec = RunOptions(cluster=path, workers=1).batch
    assert (spec.jobs, spec.gpus, spec.device) == (1, 1, "gpu")
    with pytest.raises(dgrn.DeviceError, match="sets no gpus"):
        RunOptions(cluster=write(tmp_path, f'system = "slurm"\n{BASE}'), device="gpu")


def test_an_uneven_allocation_counts_its_smallest_node(monkeypatch):
    variables = {"JOB_NUM_NODES": "3", "JOB_CPUS_PER_NODE": "72(x2),36", "MEM_PER_CPU": "1024", "MEM_PER_NODE": ""}
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    spec = RunOptions(cluster="allocation", device="cpu").batch
    assert (spec.jobs, spec.cores, spec.memory, spec.processes, spec.threads) == (3, 36, 36 << 30, 3, 12)


def test_a_jobqueue_yaml_gives_only_the_queue_and_the_account(tmp_path):
    path = write(tmp_path, f'system = "slurm"\n{BASE}')
    plain = script_of(path).splitlines()
    theirs = {"interface": "ib0", "job-cpu": 1, "log-directory": str(tmp_path / "logs"), "worker-extra-args": ["-x"]}
    with dask.config.set({f"jobqueue.slurm.{name}": value for name, value in (theirs | {"queue": "long"}).items()}):
        assert set(script_of(path).splitlines()) ^ set(plain) == {"#SBATCH -p long"}


def test_dask_jobqueue_leaves_ctrl_c_alone_and_serves_any_thread():
    code = """
import signal
from concurrent.futures import ThreadPoolExecutor
from dgrn.runtime.directives import ClusterFile, directives
spec, before = ClusterFile("slurm", cores=3, memory=10**9, walltime="5"), signal.getsignal(signal.SIGINT)
in_thread = ThreadPoolExecutor().submit(directives, spec).result()
assert in_thread == directives(spec) and "--cpus-per-task=3" in in_thread
assert signal.getsignal(signal.SIGINT) is before
"""
    subprocess.run([sys.executable, "-c", code], check=True)
