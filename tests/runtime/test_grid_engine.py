"""A real Grid Engine, which these tests start and stop."""

import re
import signal
import subprocess

import pytest

import dgrn
from tests.support.grid_engine import grid_engine
from tests.support.runs import DGRN, SEARCH, SEARCH_FLAGS, assert_same_edges, running, until, write_series
from tests.support.stand_ins import gpu_node

# Grid Engine passes on none of the environment, and the tests may run from a checkout that is not installed.
PROLOGUE = f"export PYTHONPATH={dgrn.__path__[0]}/.."


@pytest.fixture(scope="module")
def node():
    with grid_engine() as host:
        yield host


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    return write_series(tmp_path_factory.mktemp("series"))


@pytest.fixture
def submit(node, series, tmp_path):
    def command(*lines, cores=1, walltime="0:05:00", prologue=()):
        settings = ['system = "sge"', f"cores = {cores}", 'memory = "1GB"', f'walltime = "{walltime}"', *lines]
        (tmp_path / "cluster.toml").write_text("\n".join([*settings, f"job_script_prologue = {[PROLOGUE, *prologue]}"]))
        words = [*DGRN, "ode", series, *SEARCH_FLAGS, "-o", "run", "--cluster", "cluster.toml"]
        return running(node.command(*words), tmp_path / "log", cwd=tmp_path)

    yield command
    until(lambda: not node.run("qstat"))


def test_a_job_that_is_killed_at_its_limit_is_resubmitted(node, series, submit, tmp_path):
    """The run stands still while h_rt runs out. Its second job is given the time that it needs, and a ulimit -v."""
    shim = tmp_path / ".sge_request"  # Grid Engine's own defaults for jobs from this folder
    shim.write_text("-l h_rt=8")
    with submit("resubmit = 1", 'job_directives_skip = ["h_rt"]') as run:
        run.says("Submitted job")
        shim.write_text("-l h_vmem=3G")
        until(lambda: list(tmp_path.glob("run/checkpoints/*")) or "in its place" in run.log)
        if "in its place" not in run.log:  # under load, the limit can come before any work
            run.process.send_signal(signal.SIGSTOP)
            until(lambda: not node.run("qstat"))
            run.process.send_signal(signal.SIGCONT)
        assert re.search(r"Job \d+ has ended.*\nSubmitted job \d+ in its place", run.ends(0))
    assert_same_edges(dgrn.open_run(tmp_path / "run"), dgrn.ode_search([series], device="cpu", **SEARCH))


def test_a_job_in_the_error_state_ends_the_run_with_its_reason(submit):
    with submit('job_extra_directives = ["-i /no/such/file"]') as run:
        assert re.search("Every worker job has ended, the last with: .*/no/such/file", run.ends(1))


def test_a_job_takes_as_many_gpus_as_it_asked_for_and_idle_ones(node, submit, tmp_path):
    """Two jobs of three slots share a node, and Grid Engine does not say which cards are theirs."""
    settings = " ".join(gpu_node(tmp_path / "modules"))
    subprocess.run(["mkfifo", tmp_path / "input"], check=True)
    with submit("jobs = 2", "gpus = 1", cores=3, prologue=[f"export {settings}", "exec <> input"]):

        def cards():
            return re.findall(r"would use (\S+)", "".join(path.read_text() for path in tmp_path.glob("run/logs/*")))

        until(lambda: len(cards()) == 2)
        assert sorted(cards()) == ["1", "2"]
        assert "gpu=2\n" in node.run("qstat", "-F", "gpu")
