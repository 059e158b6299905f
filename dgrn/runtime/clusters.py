"""Starts or joins the workers of a run, and settles its device."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dgrn.device import choose_device, gpu_problem, self_test_problem
from dgrn.device.choice import install_advice
from dgrn.errors import InputError
from dgrn.runtime import resources, tls
from dgrn.runtime.budget import visible_gpus
from dgrn.runtime.cluster_file import ClusterFile
from dgrn.runtime.options import RunOptions
from dgrn.runtime.pools import Pool, ThreadPool
from dgrn.runtime.progress import Board, log

if TYPE_CHECKING:
    from dgrn.runtime.roster import Roster

CONNECT_SECONDS = 10
LOCAL_PATIENCE = 300.0  # seconds for this machine's own workers, whose imports may come from a slow file server


def _local_problem(options: RunOptions) -> str | None:
    if not options.uses_dask:
        return self_test_problem()
    # The workers test their own cards: a card in exclusive mode that this process had used would be closed to them.
    return gpu_problem() or (None if find_spec("dask_cuda") else f"dask-cuda is not installed; {install_advice()}")


def own_device(options: RunOptions) -> str | None:
    """The device of the workers that dgrn would start. None for a running cluster: only its workers can tell."""
    if options.is_joined:
        return None
    if spec := options.batch:
        device, sentence = choose_device("auto" if spec.why_cpu else spec.device, spec.why_cpu)
    else:
        device, sentence = choose_device(options.device, None if options.device == "cpu" else _local_problem(options))
    log.info(sentence)
    return device


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_blas_thread() -> Any:
    """A context for work whose tasks already fill the cores."""
    return _thread_pools().limit(limits=1)


def _join(options: RunOptions, stack: ExitStack) -> "Roster":
    from distributed import Client

    from dgrn.runtime.roster import Roster

    if options.workers:
        log.warning("--workers has no effect on a running cluster: all of its workers are used.")
    if options.client is not None:
        return Roster(options.client)
    tls.isolate_errors()
    try:
        client = Client(options.scheduler, set_as_default=False, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {options.scheduler}: {error}") from error
    return Roster(stack.enter_context(client))


def _start(options: RunOptions, device: str | None, threads: int, stack: ExitStack) -> "Roster":
    from distributed import Client

    from dgrn.runtime import launching, schedulers
    from dgrn.runtime.roster import Roster

    if spec := options.batch:
        launching.check_system(spec)
    elif device == "gpu":  # with no memory limit: dgrn plans its own
        spec = ClusterFile("local", gpus=visible_gpus(options.workers), host="127.0.0.1", wait=LOCAL_PATIENCE)
    stack.enter_context(schedulers.quiet())
    with schedulers.starting(options):
        cluster = schedulers.for_workers(options, spec) if spec else schedulers.in_process(options, threads)
        stack.callback(cluster.close)
        client = stack.enter_context(Client(cluster, set_as_default=False))
    if not spec:
        return Roster(client, LOCAL_PATIENCE)
    workers = stack.enter_context(launching.running_workers(spec, cluster, options.folder))
    return Roster(client, spec.wait, workers.tend, first=1 if options.batch else spec.gpus)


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
