"""Real Dask clusters for tests, on loopback."""

import logging
import os
import subprocess
import sys
from contextlib import contextmanager

from distributed import Client, LocalCluster

LOOPBACK = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@contextmanager
def process_cluster(workers=2):
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, silence_logs=logging.ERROR, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def cuda_workers(count):
    """Workers started as users start them, with `dask cuda worker`; all on the first card."""
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    with process_cluster(0) as client:
        command = [sys.executable, "-m", "dask", "cuda", "worker", client.scheduler.address]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        workers = [subprocess.Popen(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": first}) for _ in range(count)]
        try:
            client.wait_for_workers(count, timeout=90)
            yield client
        finally:
            for worker in workers:
                worker.terminate()
            for worker in workers:
                worker.wait(30)
