"""Starts or joins the workers of a run, and settles its device."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any

from dgrn.device import choose_device, get_device, gpu_problem
from dgrn.device.choice import INSTALL
from dgrn.errors import InputError
from dgrn.runtime import resources
from dgrn.runtime.options import RunOptions
from dgrn.runtime.pools import Pool, ThreadPool
from dgrn.runtime.progress import log

PATIENCE = 600.0
# Whoever reaches a scheduler can run code as its owner, and Dask's defaults listen on every interface.
LOOPBACK = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def local_device(options: RunOptions) -> str:
    """The device for a run on this machine."""
    problem = None if options.device == "cpu" else gpu_problem()
    if options.device != "cpu" and problem is None and options.cluster == "local" and not find_spec("dask_cuda"):
        problem = f"dask-cuda is not installed; {INSTALL}"
    device, sentence = choose_device(options.device, problem)
    log.info(sentence)
    return device


def _worker_problem() -> str | None:
    """Run on a worker: why it cannot do GPU work, its self-test included."""
    try:
        return gpu_problem() or (get_device("gpu") and None)
    except InputError as error:
        return str(error).rstrip(".")


def _cluster_device(client: Any, asked: str) -> str:
    problems = {} if asked == "cpu" else client.run(_worker_problem)
    problem = next((f"on worker {worker} {why}" for worker, why in problems.items() if why), None)
    device, sentence = choose_device(asked, problem)
    log.info(sentence)
    return device


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _local_cluster(options: RunOptions, device: str) -> Any:
    if device == "gpu":
        from dask_cuda import LocalCUDACluster

        # dgrn plans its own memory, and tiles are not Dask's to spill.
        limits = {"memory_limit": 0, "device_memory_limit": None}
        return LocalCUDACluster(n_workers=options.workers, silence_logs=logging.ERROR, **limits, **LOOPBACK)
    from distributed import LocalCluster

    # Threads of one process start at once, share one copy of the inputs, and scale as well: no kernel holds the GIL.
    size = {"n_workers": 1, "threads_per_worker": options.workers or resources.cores(), "processes": False}
    return LocalCluster(memory_limit=0, silence_logs=logging.ERROR, **size, **LOOPBACK)


def _connect(options: RunOptions, device: str | None, stack: ExitStack) -> Any:
    from distributed import Client

    if options.client is not None:
        return options.client
    target = options.scheduler if device is None else stack.enter_context(_local_cluster(options, device))
    try:
        client = stack.enter_context(Client(target, set_as_default=False))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {target}: {error}") from error
    log.info("Dashboard: %s", client.dashboard_link)
    return client


@contextmanager
def open_pool(options: RunOptions, device: str | None) -> Iterator[tuple[Pool, str]]:
    """The pool and its device. ``device`` is None where only the workers can tell."""
    with ExitStack() as stack:
        if device == "cpu":
            stack.enter_context(_thread_pools().limit(limits=1))  # the tasks already fill the cores
        if device is not None and options.cluster is None:
            threads = options.workers or resources.cores() if device == "cpu" else 1
            stack.callback(get_device(device).release)
            yield stack.enter_context(closing(ThreadPool(threads))), device
            return
        from dgrn.runtime.dask_pool import DaskPool

        client = _connect(options, device, stack)
        pool = stack.enter_context(closing(DaskPool(client, "cpu", PATIENCE)))
        pool.threads()
        pool.device = device if device == "cpu" else _cluster_device(client, device or options.device)
        yield pool, pool.device
