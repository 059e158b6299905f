"""The options that say where and how a run happens. None of them changes its result."""

import re
import time
from dataclasses import dataclass, field, fields
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

from dgrn.errors import InputError
from dgrn.runtime import resources
from dgrn.runtime.cluster_file import ClusterFile, read_cluster


@dataclass(frozen=True)
class RunOptions:
    out: str | Path | None = None  # the run folder
    overwrite: bool = False
    dry_run: bool = False
    device: str = "auto"
    workers: int | None = None  # CPU cores, or GPUs
    memory: str | int | None = None  # in all, such as "4GB"
    client: Any = None  # the caller's Dask client
    scheduler: str | None = None
    cluster: str | Path | None = None  # "local" for a Dask cluster on this machine, "allocation", or a cluster file
    dashboard: str | None = None  # [HOST:]PORT, for a cluster that dgrn starts
    performance_report: str | Path | None = None
    started: float = field(default_factory=time.perf_counter, init=False, compare=False)

    def __post_init__(self) -> None:
        """Mistakes are refused here, before any data is read."""
        places = [name for name in ("client", "scheduler", "cluster") if getattr(self, name) is not None]
        if len(places) > 1:
            raise InputError(f"Give one of {' and '.join(places)}, not both: each says where the work runs.")
        if self.workers is not None and not (isinstance(self.workers, Integral) and self.workers >= 1):
            raise InputError(f"workers must be a whole number of at least 1, not {self.workers!r}.")
        if self.device not in ("auto", "cpu", "gpu"):
            raise InputError(f"device must be auto, cpu or gpu, not {self.device!r}.")
        if self.client is not None and (getattr(self.client, "status", "") != "running" or self.client.asynchronous):
            raise InputError("client must be a running, synchronous dask.distributed.Client.")
        if self.dashboard is not None and self.is_joined:
            raise InputError("--dashboard is for a cluster that dgrn starts. A running cluster has its own address.")
        if (report := self.report_path) and (report.suffix != ".html" or not self._can_hold(report)):
            raise InputError(f"--performance-report must name an .html file in a folder that exists, not {report}.")
        _ = self.memory_bytes, self.batch, self.dashboard_address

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

    @classmethod
    def take(cls, keywords: dict[str, Any]) -> "RunOptions":
        """Remove these options from a function's keywords."""
        return cls(
            **{each.name: keywords.pop(each.name) for each in fields(cls) if each.init and each.name in keywords}
        )
