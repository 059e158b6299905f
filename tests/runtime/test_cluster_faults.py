"""A real Dask cluster whose workers and scheduler fail, and what a run leaves on one that does not."""

import asyncio
import copy
import ctypes
import logging
import os
import pickle
import signal
import socket
import ssl
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import dask
import pytest
from distributed import Client, LocalCluster, SchedulerPlugin, Security
from distributed.utils import key_split
from tornado.iostream import SSLIOStream, StreamClosedError

import dgrn
from dgrn.runtime import dask_pool, delivery, roster, tls
from dgrn.runtime.clusters import open_pool
from dgrn.runtime.options import RunOptions
from tests.support.runs import SEARCH, assert_same_cost, assert_same_edges, running, until, when_logged
from tests.support.workers import LOOPBACK

OT = {"paired": True, "top": 2000, "bootstrap": 6, "device": "cpu", "cost": "paper"}


@pytest.fixture(scope="module")
def samples():
    return dgrn.simulate_samples(1500, 24)[:2]


@pytest.fixture(scope="module")
def undisturbed(samples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    return dgrn.double_ot(*samples, out=folder, **OT), folder


@pytest.fixture(scope="module")
def series():
    return dgrn.simulate_kinetics(200)[0][:1]


@pytest.fixture(scope="module", autouse=True)
def patient_cluster():
    """LocalCluster would give up on a worker that is restarting 15 s after an earlier kill."""
    with dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}):
        yield


@pytest.fixture
def client(two_workers):
    two_workers.wait_for_workers(2, timeout=60)
    return two_workers


def kill(client, which=slice(None)):
    """SIGKILL, as for want of memory. The worker that was sent the inputs is the first."""
    for _, pid in sorted(client.run(os.getpid, on_error="ignore").items())[which]:
        os.kill(pid, signal.SIGKILL)


class Recorder(SchedulerPlugin):
    def __init__(self):
        self.task_bytes, self.result_bytes, self.workers = {}, [], {}

    def transition(self, key, start, finish, *arguments, **details):
        task = self.scheduler.tasks.get(key)
        if finish == "memory" and task.run_spec is not None:
            self.task_bytes[key] = len(pickle.dumps(task.run_spec))
            self.result_bytes.append(task.nbytes)
            self.workers.setdefault(key_split(key), set()).add(details["worker"])


@pytest.fixture
def recorder(client):
    plugin = Recorder()
    plugin.scheduler = client.cluster.scheduler
    plugin.scheduler.add_plugin(plugin, name="recorder")
    yield plugin
    plugin.scheduler.remove_plugin("recorder")


def residents():
    return len(delivery.RESIDENTS)


def test_a_run_sends_only_vectors_and_leaves_nothing_behind(client, recorder):
    before, after, _ = dgrn.simulate_samples(1500, 200)
    config, handler = copy.deepcopy(dask.config.config), signal.getsignal(signal.SIGINT)
    found = dgrn.double_ot(before, after, paired=True, top=2000, client=client)
    assert_same_edges(found, dgrn.double_ot(before, after, paired=True, top=2000, device=found.info["device"]))

    assert set(recorder.workers) == {"hold", "sinkhorn", "top-edges"}
    assert len(recorder.workers["sinkhorn"]) == 2
    assert max(recorder.task_bytes.values()) < before.to_numpy().nbytes / 20
    assert max(recorder.result_bytes) < 1500 * 1500 * 4 / 3

    scheduler = client.cluster.scheduler
    until(lambda: not scheduler.tasks and not any(client.run(residents).values()), 10)
    assert not any(client.run(lambda dask_worker: len(dask_worker.data)).values())
    assert not scheduler.extensions["dgrn"].boards
    assert (dask.config.config, signal.getsignal(signal.SIGINT), client.status) == (config, handler, "running")


def fail(shared, item):
    raise dgrn.RunError(f"gene {item} failed")


def test_a_failed_task_fails_the_run_and_is_cleared_away(client):
    options = RunOptions(client=client, device="cpu")
    with pytest.raises(dgrn.RunError, match=r"gene \d failed"), open_pool(options, None) as (pool, _):
        list(pool.map("search", fail, bytes(1000), range(8)))
    until(lambda: not client.cluster.scheduler.tasks and not any(client.run(residents).values()), 10)


def test_a_run_that_stops_while_results_are_being_fetched_leaves_the_client_whole(client, monkeypatch):
    """The client fetches only a few at once, and here has no turn to give."""
    turns = asyncio.Semaphore(0)
    monkeypatch.setattr(client, "_gather_semaphore", turns)
    with open_pool(RunOptions(client=client, device="cpu"), None) as (pool, _):

        def stop_once_fetching(*arguments):
            if client._gather_future:
                raise KeyboardInterrupt

        pool._stalled = stop_once_fetching
        with pytest.raises(KeyboardInterrupt):
            list(pool.map("search", max, 0, [1]))
    client.loop.add_callback(turns.release)
    assert client.submit(abs, -3).result(60) == 3


def test_double_ot_outlives_a_killed_worker_in_every_stage(client, samples, undisturbed, tmp_path):
    def kill_first():
        client.wait_for_workers(2, timeout=60)
        kill(client, slice(1))

    moments = ("sinkhorn: 2 of", "cost.zarr: started", "edges: started", "bootstrap: 1 of")
    with when_logged(dict.fromkeys(moments, kill_first)) as lines:
        found = dgrn.double_ot(*samples, client=client, out=tmp_path, **OT)
    assert_same_edges(found, undisturbed[0])
    assert_same_cost(tmp_path, undisturbed[1])
    assert any(line.startswith("Lost 1 of") for line in lines)


def test_a_search_outlives_the_loss_of_all_workers_and_their_data(client, recorder, series):
    first = set(client.nthreads())
    with when_logged({"search: 32 of": lambda: kill(client)}) as lines:
        found = dgrn.ode_search(series, client=client, device="cpu", **SEARCH)
    assert_same_edges(found, dgrn.ode_search(series, device="cpu", **SEARCH))
    assert any(line.startswith("Lost ") for line in lines)
    assert recorder.workers["search"] - first


def hog(shared, seconds):
    """Holds the GIL, and with it the worker's heartbeats."""
    ctypes.PyDLL(None).sleep(seconds)
    return seconds


def test_a_task_that_silences_its_worker_for_long_still_ends(client):
    with when_logged({"Lost 1 of": list}), open_pool(RunOptions(client=client, device="cpu"), None) as (pool, _):
        pool.roster._longest_silence = 1.0
        assert list(pool.map("search", hog, None, [3])) == [(0, 3)]


def crash(shared, item):
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_task_that_kills_its_workers_ends_in_a_clear_error(client, monkeypatch):
    monkeypatch.setattr(dask_pool, "ATTEMPTS", 2)
    options = RunOptions(client=client, device="cpu")
    with (
        pytest.raises(dgrn.RunError, match="lost 2 times on one task of search"),
        open_pool(options, None) as (pool, _),
    ):
        list(pool.map("search", crash, None, [0]))


def test_a_late_worker_takes_its_share_of_the_tiles(client, recorder, samples, undisturbed):
    client.cluster.scale(1)
    until(lambda: len(client.nthreads()) == 1)

    def grow():
        client.cluster.scale(2)
        client.wait_for_workers(2, timeout=60)
        client.run(roster._inspect, "cpu", 1)  # its imports, so that it answers at once
        pause()

    def pause():
        """Until the next look at the cluster. One finds the worker, and the next its answer."""
        time.sleep(2 * roster.POLL)

    with when_logged({"sinkhorn: 1 of": grow, "sinkhorn: 2 of": pause}):
        found = dgrn.double_ot(*samples, client=client, **OT)
    assert_same_edges(found, undisturbed[0])
    assert len(recorder.workers["sinkhorn"]) == len(recorder.workers["bootstrap"]) == 2


def test_tiles_follow_the_limit_that_workers_report():
    samples, plain = dgrn.simulate_samples(9000, 16)[:2], {"paired": True, "top": 2000, "device": "cpu"}
    size = {"n_workers": 1, "threads_per_worker": 1, "memory_limit": "650MB", "silence_logs": logging.ERROR}
    with LocalCluster(**size, **LOOPBACK) as cluster, Client(cluster, set_as_default=False) as client:
        found = dgrn.double_ot(*samples, client=client, **plain)
        (status,) = client.run(lambda: open("/proc/self/status").read()).values()  # noqa: PTH123, SIM115
        with pytest.raises(dgrn.InputError, match=r"in each worker, and has 650 MB.*--memory-limit"):
            dgrn.double_ot(*samples, client=client, **plain | {"top": 5_000_000})
    plan, peak = found.info["plan"], 1024 * int(status.partition("VmHWM:")[2].split()[0])
    assert 0 < plan["tiles_kept"] < plan["tiles"]
    assert peak < 0.7 * 650e6  # where Dask would spill
    assert plan["memory_per_worker"] == pytest.approx(peak, rel=0.25)
    assert_same_edges(found, dgrn.double_ot(*samples, **plain))


def test_a_lost_scheduler_is_a_clear_error_and_the_run_resumes(samples, undisturbed, tmp_path):
    dask_command, web = [sys.executable, "-m", "dask"], ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    web += ["--host", "127.0.0.1"]
    with running([*dask_command, "scheduler", "--port", "0", *web], tmp_path / "scheduler.log") as scheduler:
        address = scheduler.says(r"Scheduler at: +(\S+)\n")[1]
        with (
            running([*dask_command, "worker", address, "--no-nanny", "--nthreads", "1", *web], tmp_path / "worker.log"),
            dask.config.set({"distributed.comm.timeouts.connect": "2s"}),
            pytest.MonkeyPatch.context() as patch,
            pytest.raises(dgrn.RunError, match="Lost the Dask scheduler"),
            when_logged({"sinkhorn: 2 of": scheduler.process.kill}),
        ):
            patch.setattr("dgrn.runtime.clusters.CONNECT_SECONDS", 2)
            dgrn.double_ot(*samples, scheduler=address, out=tmp_path / "run", **OT)
    with when_logged({"sinkhorn: resuming after 2 passes": list}):
        assert_same_edges(dgrn.double_ot(*samples, out=tmp_path / "run", **OT), undisturbed[0])
    assert_same_cost(tmp_path / "run", undisturbed[1])


def test_a_broken_tls_connection_leaves_the_others_whole():
    """Some builds of Python report one socket's error on the next."""
    security = Security.temporary()
    server_side, client_side = security.get_listen_args("scheduler"), security.get_connection_args("client")

    def connected():
        with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as thread:
            far = thread.submit(lambda: server_side["ssl_context"].wrap_socket(server.accept()[0], server_side=True))
            near = client_side["ssl_context"].wrap_socket(socket.create_connection(server.getsockname()))
            return near, far.result()

    async def check():
        (broken, gone), (peer, healthy) = connected(), connected()
        stream = SSLIOStream(broken)
        await stream.wait_for_handshake()
        gone.close()
        with pytest.raises(StreamClosedError):
            for _ in range(100):
                stream.write(b"x")
                time.sleep(0.01)
        healthy.setblocking(False)
        with healthy, peer, pytest.raises(ssl.SSLWantReadError):
            healthy.recv(1)

    tls.isolate_errors()
    asyncio.run(check())


def test_a_worker_with_another_release_is_refused(client, series):
    def pretend(version):
        roster.__version__ = version

    client.run(pretend, "0.0.1")
    try:
        with pytest.raises(dgrn.InputError, match=r"has dgrn 0\.0\.1"):
            dgrn.ode_search(series, client=client, **SEARCH)
    finally:
        client.run(pretend, dgrn.__version__)
