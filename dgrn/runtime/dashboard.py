"""The dgrn page of the Dask dashboard. The run sends its board to the scheduler, which serves it."""

import asyncio
import getpass
import ipaddress
import os
import shlex
import socket
import time
import uuid
from collections.abc import Callable, Iterator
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
# A page's request waits for news, because browsers slow the timers of a hidden tab to one a minute.
HOLD = 3.0  # the most seconds that it waits
FAREWELL = 1.5  # the most seconds that a run's end waits for an open page
SILENCE = 120  # seconds after which a run that was killed leaves the page
POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:"


class Runs:
    """On the scheduler: the latest board of each run, and how much of that each open page has seen."""

    def __init__(self) -> None:
        self.boards: dict[str, tuple[float, dict[str, Any]]] = {}
        self.version = 0
        self._pages: dict[str, tuple[float, int]] = {}  # when each last asked, and the version that it had
        self._news = asyncio.Condition()

    def _watching(self) -> list[int]:
        self._pages = {page: entry for page, entry in self._pages.items() if time.monotonic() - entry[0] < 2 * HOLD}
        return [version for _, version in self._pages.values()]

    async def _until(self, done: Callable[[], bool], seconds: float) -> None:
        async with self._news:
            self._news.notify_all()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait_for(done), seconds)

    async def update(self, run: str, board: dict[str, Any]) -> bool:
        """Returns whether anyone is looking. A run's last board is handed to the open pages, and then dropped."""
        self.boards[run] = time.monotonic(), board
        self.version = version = self.version + 1
        going = board["state"] == "running"
        await self._until(lambda: going or min(self._watching(), default=version) >= version, FAREWELL)
        if not going:
            self.boards.pop(run, None)
        return bool(self._watching())

    async def view(self, page: str, seen: int) -> dict[str, dict[str, Any]]:
        """The boards, as soon as there is a version that this page has not seen."""
        if page:
            self._pages[page] = time.monotonic(), seen
        await self._until(lambda: self.version != seen, HOLD)
        now = time.monotonic()
        self.boards = {run: entry for run, entry in self.boards.items() if now - entry[0] < SILENCE}
        return {run: board | {"silent": round(now - heard)} for run, (heard, board) in self.boards.items()}


class Page(web.RequestHandler):
    def get(self) -> None:
        self.set_header("Content-Security-Policy", POLICY)
        self.write(resources.files("dgrn.runtime").joinpath("dashboard.html").read_bytes())


class Status(web.RequestHandler):
    def initialize(self, scheduler: Any) -> None:
        self.scheduler = scheduler

    async def get(self) -> None:
        runs, seen = self.scheduler.extensions["dgrn"], self.get_argument("seen", "")
        boards = await runs.view(self.get_argument("page", ""), int(seen) if seen.isdecimal() else -1)
        near = ipaddress.ip_address(self.request.remote_ip or "").is_loopback
        shown = [visible(board, near=near) | {"id": run} for run, board in boards.items()]
        cluster = {"workers": len(self.scheduler.workers), "threads": self.scheduler.total_nthreads}
        self.write({"runs": shown, "version": runs.version} | cluster)


def visible(board: dict[str, Any], *, near: bool) -> dict[str, Any]:
    """Someone else's cluster may serve its dashboard to a whole network, and results are not for that."""
    return board if near or board["public"] else board | {"table": None, "outcome": [], "title": "dgrn"}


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

    async def send() -> None:
        snapshot = board.snapshot() | {"public": not options.is_joined}
        board.watched = await client.scheduler.dgrn_board(run=run, board=snapshot)

    async def publish() -> None:
        with suppress(OSError, AttributeError):  # the run itself reports a lost scheduler
            while not (ended.is_set() or board.outcome):
                await send()
                with suppress(TimeoutError):
                    await asyncio.wait_for(ended.wait(), INTERVAL)
            await ended.wait()
            await send()

    publishing = asyncio.run_coroutine_threadsafe(publish(), client.loop.asyncio_loop)
    try:
        yield
        board.outcome = board.outcome or [board.title]
    except BaseException as error:
        board.failure = str(error) or type(error).__name__
        raise
    finally:
        with suppress(TimeoutError, RuntimeError):
            client.loop.add_callback(ended.set)
            publishing.result(timeout=FAREWELL + 1)
        publishing.cancel()
