"""The dgrn page of the Dask dashboard. The run sends its board to the scheduler, which serves it."""

import asyncio
import getpass
import ipaddress
import os
import shlex
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import resources
from typing import Any
from urllib.parse import urlsplit

from tornado import web

from dgrn._version import __version__
from dgrn.errors import InputError
from dgrn.runtime.options import RunOptions
from dgrn.runtime.progress import Board, log

INTERVAL = 0.5  # seconds between updates
SILENCE = 120  # seconds after which a run that was killed leaves the page
POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:"


class Runs:
    """On the scheduler: the latest board of each run."""

    def __init__(self) -> None:
        self.boards: dict[str, tuple[float, dict[str, Any]]] = {}
        self.viewed = -float(SILENCE)

    def update(self, run: str, board: dict[str, Any] | None) -> bool:
        """Returns whether anyone is looking."""
        if board is None:
            self.boards.pop(run, None)
        else:
            self.boards[run] = time.monotonic(), board
        return time.monotonic() - self.viewed < 5

    def view(self) -> list[dict[str, Any]]:
        self.viewed = now = time.monotonic()
        self.boards = {run: entry for run, entry in self.boards.items() if now - entry[0] < SILENCE}
        return [board | {"silent": round(now - heard)} for heard, board in self.boards.values()]


class Page(web.RequestHandler):
    def get(self) -> None:
        self.set_header("Content-Security-Policy", POLICY)
        self.write(resources.files("dgrn.runtime").joinpath("dashboard.html").read_bytes())


class Status(web.RequestHandler):
    def initialize(self, scheduler: Any) -> None:
        self.scheduler = scheduler

    def get(self) -> None:
        boards = self.scheduler.extensions["dgrn"].view()
        if not ipaddress.ip_address(self.request.remote_ip or "").is_loopback:
            # Someone else's cluster may serve its dashboard to a whole network, and results are not for that.
            boards = [
                board if board["public"] else board | {"table": None, "outcome": [], "title": "dgrn"}
                for board in boards
            ]
        self.write({"runs": boards, "workers": len(self.scheduler.workers), "threads": self.scheduler.total_nthreads})


class BokehOnDemand:
    """Stands last among the dashboard's applications. When a request gets this far, it adds Dask's own pages."""

    def __init__(self, scheduler: Any) -> None:
        self.scheduler, self.default_router, self.wildcard_router = scheduler, *[web.Application().default_router] * 2

    def find_handler(self, request: Any, **keywords: Any) -> None:
        if scheduler := self.scheduler:
            from distributed.dashboard.scheduler import connect

            self.scheduler = None
            connect(scheduler.http_application, scheduler.http_server, scheduler)


def _mount(own: bool, dask_scheduler: Any) -> tuple[str, int]:
    """Run on the scheduler. Returns its release and the dashboard's port."""
    if "dgrn" not in dask_scheduler.extensions:
        runs = dask_scheduler.extensions["dgrn"] = Runs()
        dask_scheduler.handlers["dgrn_board"] = runs.update
        routes = [("/dgrn", Page), ("/dgrn.json", Status, {"scheduler": dask_scheduler})]
        dask_scheduler.http_application.add_handlers(".*", routes)
        if own:
            dask_scheduler.http_application.add_application(BokehOnDemand(dask_scheduler))
    return __version__, dask_scheduler.http_server.port


def _announce(client: Any, options: RunOptions, port: int) -> None:
    host = urlsplit(client.scheduler.address).hostname if options.is_joined else options.dashboard_address[0]
    here = socket.gethostname()
    log.info("Dashboard: http://%s:%d/dgrn", here if host == "0.0.0.0" else host, port)
    login = os.environ.get("SLURM_SUBMIT_HOST") or os.environ.get("PBS_O_HOST") or os.environ.get("LSB_SUB_HOST")
    try:
        user = f"{getpass.getuser()}@"
    except (KeyError, OSError):  # a container's user may have no name
        user = ""
    jump = ["-J", user + login] if login and login.partition(".")[0] != here.partition(".")[0] else []
    tunnel = shlex.join(["ssh", "-N", "-L", f"8787:{host}:{port}", *jump, user + here])
    log.info("From your computer: %s, then open http://localhost:8787/dgrn", tunnel)


@contextmanager
def showing(client: Any, board: Board, options: RunOptions) -> Iterator[None]:
    """Keep the page up to date. Afterwards the scheduler holds nothing of the run."""
    try:
        version, port = client.run_on_scheduler(_mount, not options.is_joined)
    except (ImportError, AttributeError) as error:
        version = repr(error)
    if version != __version__:  # it unpacks every task, too
        raise InputError(f"The Dask scheduler needs dgrn {__version__} in its environment, and has {version}.")
    _announce(client, options, port)
    run, ended = uuid.uuid4().hex, asyncio.Event()

    async def publish() -> None:
        with suppress(OSError, AttributeError):  # the run itself reports a lost scheduler
            while not ended.is_set():
                snapshot = board.snapshot() | {"public": not options.is_joined}
                board.watched = await client.scheduler.dgrn_board(run=run, board=snapshot)
                with suppress(TimeoutError):
                    await asyncio.wait_for(ended.wait(), INTERVAL)
            await client.scheduler.dgrn_board(run=run, board=None)

    publishing = asyncio.run_coroutine_threadsafe(publish(), client.loop.asyncio_loop)
    try:
        yield
    finally:
        with suppress(TimeoutError, RuntimeError):
            client.loop.add_callback(ended.set)
            publishing.result(timeout=2)
        publishing.cancel()
