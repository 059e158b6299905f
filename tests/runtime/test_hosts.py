"""Both methods on three hosts, over a network that works, that keeps the workers apart, or that loses a link."""

import json
import os
import sys
from contextlib import ExitStack, contextmanager

import pytest

import dgrn
from tests.support.hosts import HUB, network
from tests.support.runs import (
    DGRN,
    assert_same_cost,
    assert_same_edges,
    running,
    write_samples,
    write_series,
)
from tests.support.slurm import slurm_site

DASK = [sys.executable, "-m", "dask"]
NO_PAGES = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
SCHEDULER = f"tcp://{HUB}:8786"
# The command line, which runs another command at a given line of its log.
INTERRUPTED = """
import json, subprocess, sys
from dgrn.cli import main
from tests.support.runs import when_logged
with when_logged({sys.argv[1]: lambda: subprocess.run(json.loads(sys.argv[2]), check=True)}):
    status = main(sys.argv[3:])
sys.exit(status)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with network(tmp_path_factory.mktemp("network")) as made:
        yield made


@pytest.fixture(autouse=True)
def whole(site):
    site.mend()
    site.forward(True)


@pytest.fixture(scope="module")
def local(site, tmp_path_factory):
    """For each method, its command and the folder of a local run."""
    folder = tmp_path_factory.mktemp("local")
    tables, series = write_samples(folder), write_series(folder, 60)
    dgrn.double_ot(*tables, paired=True, top=2000, device="cpu", out=folder / "ot")
    dgrn.ode_search([series], device="cpu", out=folder / "ode")
    commands = {"ot": ["ot", *tables, "--paired", "--top", "2000"], "ode": ["ode", series]}
    return {name: (command, folder / name) for name, command in commands.items()}


def assert_same_run(found, expected):
    assert_same_edges(dgrn.open_run(found), dgrn.open_run(expected))
    if (expected / "cost.zarr").exists():
        assert_same_cost(found, expected)


@contextmanager
def dask_cluster(site, logs, hosts, listen="{}"):
    """As a user starts one: a scheduler on the hub, and a worker on each of these hosts."""
    with ExitStack() as stack:
        command = site.hub.command(*DASK, "scheduler", "--host", HUB, "--port", 8786, *NO_PAGES)
        stack.enter_context(running(command, logs / "scheduler.log")).says("Scheduler at")
        workers = []
        for each in hosts:
            words = ["worker", SCHEDULER, "--no-nanny", "--nthreads", 1, "--host", listen.format(each.address)]
            command = each.command("/usr/bin/env", "OMP_NUM_THREADS=1", *DASK, *words, *NO_PAGES)
            workers.append(stack.enter_context(running(command, logs / f"{each.name}.log")))
        for worker in workers:
            worker.says("Registered to")
        yield


@pytest.fixture(scope="class")
def three_workers(site, tmp_path_factory):
    with dask_cluster(site, tmp_path_factory.mktemp("logs"), site.hosts):
        yield


@pytest.mark.usefixtures("three_workers")
class TestThreeWorkers:
    @pytest.mark.parametrize("apart", [False, True])
    @pytest.mark.parametrize("method", ["ot", "ode"])
    def test_equal_a_local_run_whether_or_not_they_see_each_other(self, site, local, tmp_path, method, apart):
        site.forward(not apart)
        command, expected = local[method]
        with running(
            site.hub.command(*DGRN, *command, "-o", tmp_path / "run", "--scheduler", SCHEDULER), tmp_path / "log"
        ) as run:
            log = run.ends(0)
        assert "each is sent its own copy" in log or not apart or method == "ode"  # whose first worker may do it all
        assert dgrn.open_run(tmp_path / "run").info["workers"] == 3
        assert_same_run(tmp_path / "run", expected)

    @pytest.mark.parametrize(("method", "moment", "cut"), [("ot", "sinkhorn: 1 of", 2), ("ode", "search: started", 0)])
    def test_outlive_a_link_that_is_cut(self, site, local, tmp_path, method, moment, cut):
        """First of a worker that holds tiles. Then of the one that is being sent the inputs for all."""
        command, expected = local[method]
        words = [moment, json.dumps(site.cutting(site.hosts[cut])), *command, "-o", tmp_path / "run"]
        words = site.hub.command(sys.executable, "-c", INTERRUPTED, *words, "--scheduler", SCHEDULER)
        sooner = os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP": "11s"}
        with running(words, tmp_path / "log", env=sooner) as run:
            log = run.ends(0)
        assert f"Waiting for a sign of life from tcp://{site.hosts[cut].address}" in log
        assert "Lost 1 of" in log
        assert_same_run(tmp_path / "run", expected)


def test_workers_that_the_scheduler_cannot_reach_stop_the_run_with_the_cause(site, local, tmp_path):
    """This one listens on its own host's loopback."""
    words = site.hub.command(*DGRN, *local["ot"][0], "-o", tmp_path / "run", "--scheduler", SCHEDULER)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "3s")
        with dask_cluster(site, tmp_path, site.hosts[:1], "127.0.0.1"), running(words, tmp_path / "log") as run:
            assert "cannot be reached from the scheduler" in run.ends(1)


def test_a_slurm_allocation_on_hosts_that_cannot_see_each_other(site, local, tmp_path):
    """Each worker finds its own way to the scheduler, and they meet under TLS."""
    command, expected = local["ot"]
    shape = ["--nodes=3", "--mem=1500M", "--time=5"]
    with slurm_site(site):
        site.forward(False)
        words = site.hub.command("salloc", *shape, *DGRN, *command, "-o", tmp_path / "run", "--cluster", "allocation")
        with running(words, tmp_path / "log") as run:
            run.ends(0)
    assert_same_run(tmp_path / "run", expected)
    logs = "".join(path.read_text() for path in (tmp_path / "run" / "logs").iterdir())
    assert f"Registered to: tls://{HUB}" in " ".join(logs.split())
    assert "Start worker at: tls://10.77." in " ".join(logs.split())
