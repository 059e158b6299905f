"""Planning: what the allocation gives, what a run needs, and what a dry run says."""

import json
import os
import re
import subprocess
import sys
from collections import namedtuple

import pytest

import dgrn
from dgrn.cli import main
from dgrn.runtime import resources
from tests.support.runs import SEARCH, assert_same_edges, peak_bytes, write_samples

GB = 10**9


@pytest.fixture
def node(monkeypatch, tmp_path_factory):
    """A node of 64 cores and 500 GB. Calling it lays out control groups."""
    root = tmp_path_factory.mktemp("cgroup")
    for name in [name for name in os.environ if name.startswith(("SLURM", "LSB_", *resources.CORE_VARIABLES))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("psutil.virtual_memory", lambda: namedtuple("Memory", "total available")(512 * GB, 500 * GB))
    monkeypatch.setattr(resources, "CGROUPS", root)
    monkeypatch.setattr(resources, "MEMBERSHIP", root / "membership")

    def lay_out(files):
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(f"{text}\n")

    return lay_out


@pytest.fixture(scope="module")
def samples():
    return dgrn.simulate_samples(3000, 30)[:2]


def test_without_an_allocation_the_whole_node_counts(node):
    assert (resources.cores(), resources.free_memory()) == (64, 500 * GB)


@pytest.mark.parametrize(
    "variables",
    [{"SLURM_CPUS_ON_NODE": "6"}, {"NCPUS": "6"}, {"NSLOTS": "6"}, {"LSB_MCPU_HOSTS": "node1 6 node2 16 "}],
)
def test_cores_come_from_the_batch_system(node, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert resources.cores() == 6


def test_memory_comes_from_slurm(node, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "4")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "2048")
    assert resources.free_memory() + resources.in_use() == pytest.approx(8 * 2**30, rel=0.01)


def test_limits_come_from_the_jobs_control_group_version_2(node):
    task = {"membership": "0::/slurm/job_7/task_0", "slurm/job_7/task_0/memory.max": "max"}
    job = {"memory.max": 8 * GB, "memory.current": 7 * GB, "cpu.max": "250000 100000"}
    job["memory.stat"] = f"anon {GB}\ninactive_file {4 * GB}\nactive_file {2 * GB}"
    node(task | {"slurm/job_7/task_0/cpu.max": "max 100000"} | {f"slurm/job_7/{name}": job[name] for name in job})
    assert (resources.cores(), resources.free_memory()) == (3, 7 * GB)


def test_limits_come_from_a_containers_control_group_version_1(node):
    node({"membership": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc"})
    node({"memory/memory.limit_in_bytes": 4 * GB, "memory/memory.usage_in_bytes": GB})
    node({"cpu,cpuacct/cpu.cfs_quota_us": 200000, "cpu,cpuacct/cpu.cfs_period_us": 100000})
    assert (resources.cores(), resources.free_memory()) == (2, 3 * GB)


@pytest.mark.parametrize("size", ["4", "lots", "-4GB", "4 GB of it", 0, "nanGB", "1e999GB"])
def test_a_size_without_meaning_is_refused_before_any_file_is_read(size):
    with pytest.raises(dgrn.InputError, match="such as 4GB"):
        dgrn.double_ot("absent.tsv", "absent.tsv", memory=size)


def test_a_dry_run_writes_nothing(samples, tmp_path):
    series = dgrn.simulate_kinetics(20)[0]
    where = {"out": tmp_path / "run", "dry_run": True, "device": "cpu"}
    everything = {"paired": False, "direct": True, "permutations": 5, "bootstrap": 5}
    runs = dgrn.double_ot(*samples, **everything, **where), dgrn.ode_search(series, **SEARCH, **where)
    assert not list(tmp_path.iterdir())
    for network in runs:
        assert (network.info["status"], len(network.edges)) == ("dry run", 0)
        assert all(word in network.summary() for word in ("Memory:", "Disk:", "Time:"))
        assert min(network.info["forecast"]["stages"].values()) > 0
    assert {"align", "sinkhorn", "direct", "permutations", "bootstrap"} < set(runs[0].info["forecast"]["stages"])


def test_a_dry_run_for_a_cluster_file_needs_no_batch_system(samples, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    (spec := tmp_path / "c.toml").write_text('system = "pbs"\njobs = 3\ncores = 32\nmemory = "8GB"\nwalltime = "1:00"')
    plan = dgrn.double_ot(*samples, paired=True, cluster=spec, dry_run=True).info["forecast"]
    assert (plan["processes"], plan["threads"], plan["memory_limit_per_worker"]) == (6, 16, 4 * GB)
    with pytest.raises(dgrn.InputError, match=r"in each worker, and has 250 MB\. Ask for more memory"):
        dgrn.double_ot(*samples, paired=True, cluster=spec, memory="1.5GB")
    with pytest.raises(dgrn.InputError, match="no qsub"):
        dgrn.double_ot(*samples, paired=True, cluster=spec, out=tmp_path / "run")
    assert list(tmp_path.iterdir()) == [spec]


@pytest.mark.parametrize(
    ("keywords", "remedy"),
    [({"memory": "100MB"}, "Raise --memory"), ({"memory": "800MB", "top": "all", "cost": "paper"}, "lower --top")],
)
def test_a_run_that_cannot_fit_is_refused_with_the_remedy(samples, tmp_path, keywords, remedy):
    keywords = keywords | {"paired": True, "device": "cpu", "out": tmp_path / "run"}
    with pytest.raises(dgrn.InputError, match=remedy):
        dgrn.double_ot(*samples, **keywords)
    assert not list(tmp_path.iterdir())


def test_the_memory_that_a_refusal_names_is_enough(samples):
    with pytest.raises(dgrn.InputError) as refusal:
        dgrn.double_ot(*samples, paired=True, direct=True, bootstrap=2, device="cpu", memory="100MB")
    needed = 1.01 * float(re.search(r"needs (\d+) MB", str(refusal.value))[1])
    dgrn.double_ot(*samples, paired=True, direct=True, bootstrap=2, device="cpu", memory=f"{needed}MB", dry_run=True)


def test_a_large_node_uses_fewer_threads_when_memory_is_short(node):
    samples, keywords = dgrn.simulate_samples(20_000, 8)[:2], {"paired": True, "device": "cpu", "memory": "1GB"}
    assert 1 < dgrn.double_ot(*samples, dry_run=True, **keywords).info["forecast"]["threads"] < 32
    with pytest.raises(dgrn.InputError, match="lower --workers"):
        dgrn.double_ot(*samples, workers=64, **keywords)


def test_memory_beyond_the_allocation_is_not_planned(node, samples):
    node({"membership": "0::/job", "job/memory.max": 2 * GB, "job/memory.current": GB})
    plan = dgrn.double_ot(*samples, paired=True, device="cpu", memory="100GB", dry_run=True).info["forecast"]
    assert plan["memory_limit_per_worker"] < 2 * GB


def test_the_command_stays_under_its_limit_and_near_its_forecast(tmp_path):
    """The matrix alone would take 576 MB."""
    tables = write_samples(tmp_path, 12_000, 16)
    arguments = ["ot", *tables, "--paired", "--cost", "paper", "--top", "2000", "--device", "cpu", "--workers", "2"]
    assert main([*arguments, "--no-store-cost", "-o", str(tmp_path / "roomy")]) == 0
    peak = peak_bytes(*arguments, "--memory", "600MB", "-o", tmp_path / "tight")
    roomy, tight = dgrn.open_run(tmp_path / "roomy"), dgrn.open_run(tmp_path / "tight")
    plan = tight.info["plan"]
    assert 0 < plan["tiles_kept"] < plan["tiles"] / 2
    assert peak < 600e6
    assert plan["memory"] == pytest.approx(peak, rel=0.25)
    stored = sum(path.stat().st_size for path in (tmp_path / "tight").rglob("*") if path.is_file())
    assert stored <= plan["disk"] < 1.05 * stored
    assert_same_edges(tight, roomy)
    assert not (tmp_path / "roomy" / "cost.zarr").exists()


def test_a_run_on_threads_imports_no_cluster_and_writes_nothing(tmp_path):
    code = "import sys, json, dgrn; dgrn.double_ot(*dgrn.simulate_samples(100, 20)[:2], paired=True, device='cpu')"
    code += "; print(json.dumps([name for name in ('dask', 'distributed', 'zarr', 'bokeh') if name in sys.modules]))"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(done.stdout) == []
    assert not list(tmp_path.iterdir())
