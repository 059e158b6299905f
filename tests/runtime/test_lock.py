"""The run folder's lock, on file systems that have no flock or keep it to each node."""

import errno
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

import dgrn
from dgrn.runtime import lock
from tests.support.runs import interrupt, when_logged

ELSEWHERE = "node7 another-boot 1 token 000000000003\n"


@pytest.fixture(autouse=True)
def no_flock(monkeypatch):
    def flock(file, operation):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(lock.fcntl, "flock", flock)
    monkeypatch.setattr(lock, "BEAT", 0.02)


def taken(folder):
    held = lock.Lock(folder)
    try:
        held.take()
    except BaseException:
        held.close()
        raise
    return closing(held)


def test_a_run_stops_resumes_and_leaves_no_lease(tmp_path):
    samples, keywords = dgrn.simulate_samples(60, 12)[:2], {"paired": True, "out": tmp_path / "run", "device": "cpu"}
    with pytest.raises(KeyboardInterrupt), when_logged({"sinkhorn: 1 of": interrupt}):
        dgrn.double_ot(*samples, **keywords)
    assert len(dgrn.double_ot(*samples, **keywords).edges) > 0
    assert [path.name for path in (tmp_path / "run").glob(".*")] == [".lock"]


def test_a_second_run_is_refused_while_the_first_lives(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "EXPIRY", 3000)
    with taken(tmp_path), pytest.raises(dgrn.InputError, match=r"Another run \(on "):
        taken(tmp_path)
    with taken(tmp_path):
        assert (tmp_path / ".lease").exists()


def test_the_lease_of_a_run_that_was_killed_here_is_taken_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "EXPIRY", 10**9)
    code = "import os, pathlib; from dgrn.runtime.lock import _Lease; _Lease(pathlib.Path()).take(); os._exit(0)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    left = (tmp_path / ".lease").read_text()
    with taken(tmp_path):
        assert (tmp_path / ".lease").read_text() != left


@pytest.mark.parametrize("left", [ELSEWHERE, ""])
def test_of_several_runs_that_find_a_lease_over_one_gets_it(tmp_path, monkeypatch, left):
    monkeypatch.setattr(lock, "EXPIRY", 100)
    (tmp_path / ".lease").write_text(left)
    with when_logged({"Waiting for a sign that the last run": list}), ThreadPoolExecutor(4) as threads:
        attempts = [threads.submit(taken, tmp_path) for _ in range(4)]
    (winner,) = (attempt for attempt in attempts if not isinstance(attempt.exception(), dgrn.InputError))
    with winner.result() as held:
        held.check()


def test_a_run_that_lost_its_lease_writes_no_more(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "BEAT", 1000)
    lease = tmp_path / ".lease"
    with (
        pytest.raises(dgrn.RunError, match="Another run took over"),
        when_logged({"sinkhorn: started": lambda: lease.write_text(ELSEWHERE)}),
    ):
        dgrn.double_ot(*dgrn.simulate_samples(60, 12)[:2], paired=True, out=tmp_path, device="cpu")
    assert lease.read_text() == ELSEWHERE
    assert not (tmp_path / "edges.tsv").exists()


@pytest.mark.parametrize(("options", "leased"), [("rw,localflock", True), ("rw,local_lock=all", True), ("rw", False)])
def test_a_lock_that_other_nodes_cannot_see_is_not_trusted(tmp_path, monkeypatch, options, leased):
    mounts = [SimpleNamespace(mountpoint=str(tmp_path), opts=options), SimpleNamespace(mountpoint="/", opts="nolock")]
    monkeypatch.setattr(lock.fcntl, "flock", lambda file, operation: None)
    monkeypatch.setattr(lock.psutil, "disk_partitions", lambda all: mounts)
    with taken(tmp_path):
        assert (tmp_path / ".lease").exists() == leased
