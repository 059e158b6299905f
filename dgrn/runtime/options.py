"""The options that say where and how a run happens. None of them changes its result."""

import re
import time
from dataclasses import field
from functools import cached_property
from pathlib import Path
from typing import Any

from dgrn.errors import InputError
from dgrn.options import Choice, Effect, Object, Options, Source, Switch, Text, Whole, option, record
from dgrn.runtime import address_space, resources
from dgrn.runtime.cluster_file import ClusterFile, read_cluster


def _is_performance_report(path: Path) -> bool:
    from dgrn.io.output import starts_with_mark

    return starts_with_mark(path, b"<title>Dask Performance Report</title>")


@record("where it runs", Effect.NONE)
class RunOptions(Options):
    out: str | Path | None = option(
        Source("RUN", read=False),
        "the run folder; the same command resumes a stopped run",
        default=None,
        short="-o",
        group="",
    )
    device: str = option(Choice("auto", "cpu", "gpu"), "auto takes a GPU if there is one", default="auto")
    workers: int | None = option(Whole(1), "CPU cores or GPUs to use; else all that are allocated", default=None)
    memory: str | int | None = option(
        Text("SIZE", or_number=True), "memory in all, such as 4GB; else what is available", default=None
    )
    client: Any = option(Object(), "a dask.distributed.Client to run on", default=None)
    scheduler: str | None = option(Text("ADDRESS"), "join this running Dask cluster", default=None)
    cluster: str | Path | None = option(
        Source(read=False),
        "submit the worker jobs that this file describes; or 'allocation', in Slurm; or 'local'",
        default=None,
    )
    dashboard: str | int | None = option(
        Text("[HOST:]PORT", or_number=True), "where the dashboard listens; else 127.0.0.1, a free port", default=None
    )
    performance_report: str | Path | None = option(
        Source("FILE.html", read=False), "save Dask's performance report", default=None
    )
    dry_run: bool = option(Switch(), "print the tiles, memory, disk and time needed, and stop", default=False)
    overwrite: bool = option(Switch(), "replace the run that the folder holds", default=False)
    started: float = field(default_factory=time.perf_counter, init=False)

    def __post_init__(self) -> None:
        """Mistakes are refused here, before any data is read."""
        super().__post_init__()
        places = [name for name in ("client", "scheduler", "cluster") if getattr(self, name) is not None]
        if len(places) > 1:
            raise InputError(f"Give one of {' and '.join(places)}, not both: each says where the work runs.")
        if self.client is not None and (getattr(self.client, "status", "") != "running" or self.client.asynchronous):
            raise InputError("client must be a running, synchronous dask.distributed.Client.")
        if self.dashboard is not None and self.is_joined:
            raise InputError("--dashboard is for a cluster that dgrn starts. A running cluster has its own address.")
        if (report := self.report_path) and (report.suffix != ".html" or not self._can_hold(report)):
            raise InputError(f"--performance-report must name an .html file in a folder that exists, not {report}.")
        if report and report.exists() and not _is_performance_report(report):
            raise InputError(f"{report} exists, and is not a performance report. Choose another name.")
        _ = self.memory_bytes, self.batch, self.dashboard_address
        address_space.economise()

    def _can_hold(self, path: Path) -> bool:
        return path.parent.is_dir() or path.parent == self.folder

    @property
    def folder(self) -> Path | None:
        return None if self.out is None else Path(self.out).expanduser().resolve()

    @property
    def report_path(self) -> Path | None:
        return None if self.performance_report is None else Path(self.performance_report).expanduser().resolve()

    @cached_property
    def memory_bytes(self) -> int | None:
        return None if self.memory is None else resources.parse_size(self.memory)

    @cached_property
    def batch(self) -> ClusterFile | None:
        """The workers to start through a batch system, if any."""
        if self.cluster is None or self.cluster == "local":
            return None
        return read_cluster(self.cluster).limited(self.device, self.workers, self.memory_bytes)

    @property
    def dashboard_address(self) -> tuple[str, int]:
        """Loopback and any free port, unless others were asked for."""
        match = re.fullmatch(r"(?:([\w.-]*):)?(\d{1,5})", str(self.dashboard or 0))
        if not match or int(match[2]) > 65535:
            raise InputError(f"--dashboard must be a port or HOST:PORT, such as 8787, not {self.dashboard!r}.")
        return match[1] or "127.0.0.1", int(match[2])

    @property
    def is_joined(self) -> bool:
        """Whether the work runs on a cluster that dgrn did not start."""
        return self.client is not None or self.scheduler is not None

    @property
    def uses_dask(self) -> bool:
        return self.is_joined or any(each is not None for each in (self.cluster, self.dashboard, self.report_path))
