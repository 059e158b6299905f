"""Starts Dask schedulers. Whoever reaches one can run code as its owner, and Dask's defaults let anyone."""

import ipaddress
import logging
import socket
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask
from distributed import Scheduler, SpecCluster, Worker
from distributed.comm import inproc
from distributed.security import Security
from distributed.utils import get_ip_interface, silence_logging_cmgr

from dgrn.errors import InputError
from dgrn.runtime import tls
from dgrn.runtime.cluster_file import ClusterFile
from dgrn.runtime.options import RunOptions
from dgrn.runtime.progress import log

# dgrn reports lost workers and failed tasks itself. Nothing about the cluster changes that its scheduler must be told.
QUIET = {"silence_logs": logging.CRITICAL, "scheduler_sync_interval": 86_400}


class _Threads(Worker):
    """The worker inside this process."""

    async def close(self, *arguments: Any, **keywords: Any) -> Any:
        # A stopped run does not wait for its tasks.
        return await super().close(**keywords | {"executor_wait": False})


def _scheduler(options: RunOptions, **more: Any) -> dict[str, Any]:
    """Dask's own pages are added when one is first asked for, which saves importing Bokeh; see dashboard.py."""
    host, port = options.dashboard_address
    return {"cls": Scheduler, "options": {"dashboard": False, "dashboard_address": f"{host}:{port}"} | more}


def quiet() -> Any:
    """A context that outlasts the cluster: its own silence ends while connections are still closing."""
    return silence_logging_cmgr(logging.CRITICAL)


@contextmanager
def starting(options: RunOptions) -> Iterator[None]:
    """The settings under which a cluster starts, and its failure as a refusal."""
    # These wake up many times a second and take the GIL from the tasks. The pool places every task itself.
    settings = {
        "distributed.worker.profile.enabled": options.report_path is not None,
        "distributed.admin.tick.interval": "500ms",
        "distributed.admin.system-monitor.interval": "2s",
        "distributed.scheduler.work-stealing": False,
    }
    try:
        with dask.config.set(settings), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Port .* is already in use")  # the port that it took instead is printed
            yield
    except (RuntimeError, OSError) as error:
        raise InputError(f"Cannot start the Dask cluster: {error}") from error


def in_process(options: RunOptions, threads: int) -> SpecCluster:
    """Threads start at once, share one copy of the inputs, and scale as processes do: no kernel holds the GIL.

    Scheduler and worker talk through queues, so there is no port by which the machine's other users could reach them.
    """
    # Only a label, which Dask would find by looking up the route to a public address, as it does if this name moves.
    if getattr(inproc.global_manager, "_ip", "") is None:
        inproc.global_manager._ip = "127.0.0.1"
    worker = {"nthreads": threads, "memory_limit": 0, "protocol": "inproc://", "dashboard_address": "127.0.0.1:0"}
    plain = {"security": Security(require_encryption=False)}
    workers = {"local": {"cls": _Threads, "options": worker | plain}}
    return SpecCluster(workers, _scheduler(options, protocol="inproc://", **plain), **QUIET, **plain)


def _host(spec: ClusterFile) -> str:
    """The one address at which the scheduler listens."""
    name = spec.host or socket.gethostname()
    try:
        address = get_ip_interface(spec.interface) if spec.interface else socket.gethostbyname(name)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No address for {spec.interface or name}: {error}. Set interface in the cluster file."
        ) from error
    if ipaddress.ip_address(address).is_loopback and not (spec.interface or spec.host):
        log.info("%s is a loopback address here. For workers on other nodes, set interface in the cluster file.", name)
    return address


def for_workers(options: RunOptions, spec: ClusterFile) -> SpecCluster:
    """A scheduler without workers, under a key that lasts for this run."""
    if spec.tls:
        tls.isolate_errors()
    security = Security.temporary() if spec.tls else Security(require_encryption=False)
    place = {"protocol": "tls://" if spec.tls else "tcp://", "host": _host(spec), "port": 0}
    return SpecCluster({}, _scheduler(options, security=security, **place), security=security, **QUIET)
