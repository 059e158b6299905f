"""Starts or joins the workers of a run, and settles its device."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dgrn.device import choose_device, gpu_problem
from dgrn.device.choice import INSTALL
from dgrn.errors import InputError
from dgrn.runtime import resources
from dgrn.runtime.budget import visible_gpus
from dgrn.runtime.options import RunOptions
from dgrn.runtime.pools import Pool, ThreadPool
from dgrn.runtime.progress import Board, log
from dgrn.runtime.roster import Roster

CONNECT_SECONDS = 10


def own_device(options: RunOptions) -> str | None:
    """The device of the workers that dgrn would start. None for a running cluster: only its workers can tell."""
    if options.is_joined:
        return None
    if options.batch:
        log.info("Device: %s.", options.batch.device.upper())
        return options.batch.device
    problem = None if options.device == "cpu" else gpu_problem()
    if options.device != "cpu" and problem is None and options.uses_dask and not find_spec("dask_cuda"):
        problem = f"dask-cuda is not installed; {INSTALL}"
    device, sentence = choose_device(options.device, problem)
    log.info(sentence)
    return device


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_blas_thread() -> Any:
    """A context for work whose tasks already fill the cores."""
    return _thread_pools().limit(limits=1)


def _join(options: RunOptions, stack: ExitStack) -> Roster:
    from distributed import Client

    if options.workers:
        log.warning("--workers has no effect on a running cluster: all of its workers are used.")
    if options.client is not None:
        return Roster(options.client)
    import_module("dgrn.runtime.tls")
    try:
        client = Client(options.scheduler, set_as_default=False, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {options.scheduler}: {error}") from error
    return Roster(stack.enter_context(client))


def _start(options: RunOptions, device: str | None, threads: int, stack: ExitStack) -> Roster:
    from distributed import Client

    from dgrn.runtime import schedulers

    if spec := options.batch:
        from dgrn.runtime import batch

        batch.check_system(spec)
    stack.enter_context(schedulers.quiet())
    with schedulers.starting(options):
        if spec:
            cluster = schedulers.for_batch(options, spec)
        elif device == "gpu":
            cluster = schedulers.on_local_gpus(options, visible_gpus(options.workers))
        else:
            cluster = schedulers.in_process(options, threads)
        stack.callback(cluster.close)
        client = stack.enter_context(Client(cluster, set_as_default=False))
    if not spec:
        return Roster(client, patience=60)
    return Roster(client, spec.wait, stack.enter_context(batch.running_jobs(spec, cluster, options.folder)).tend)


@contextmanager
def _performance_report(client: Any, path: Path) -> Iterator[None]:
    """Saved for a run that fails too, if the scheduler is still there."""
    from distributed import performance_report

    report = performance_report(str(path), mode="inline")  # the page then loads nothing from the internet
    with client.as_current():
        report.__enter__()
    try:
        yield
    finally:
        try:
            with client.as_current():
                report.__exit__(None, None, None)
            log.info("Dask's performance report: %s", path)
        except Exception as error:  # the run's own result or error matters more
            log.warning("Could not save the performance report: %s", error)


@contextmanager
def open_pool(
    options: RunOptions, device: str | None, threads: int | None = None, board: Board | None = None
) -> Iterator[tuple[Pool, str]]:
    """The pool and its device, once it has a worker. ``device`` is from ``own_device``; ``threads`` are local ones."""
    with ExitStack() as stack:
        stack.enter_context(one_blas_thread())
        threads = threads or (options.workers or resources.cores() if device == "cpu" else 1)
        if device is not None and not options.uses_dask:
            yield stack.enter_context(closing(ThreadPool(threads))), device
            return
        from dgrn.runtime.dashboard import showing
        from dgrn.runtime.dask_pool import DaskPool

        roster = _join(options, stack) if options.is_joined else _start(options, device, threads, stack)
        if board:
            stack.enter_context(showing(roster.client, board, options))
        sentence = roster.admit(device or options.device)
        if device is None:
            log.info(sentence)
        if options.report_path and not options.dry_run:
            stack.enter_context(_performance_report(roster.client, options.report_path))
        yield stack.enter_context(closing(DaskPool(roster))), roster.device
