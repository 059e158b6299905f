"""The options that say where and how a run happens. None of them changes its result."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from dgrn.errors import InputError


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
    cluster: str | Path | None = None  # "local" for a Dask cluster on this machine, or a cluster file

    def __post_init__(self) -> None:
        places = [name for name in ("client", "scheduler", "cluster") if getattr(self, name) is not None]
        if len(places) > 1:
            raise InputError(f"Give one of {' and '.join(places)}, not both: each says where the work runs.")
        if self.workers is not None and self.workers < 1:
            raise InputError(f"workers must be at least 1, not {self.workers}.")

    @property
    def folder(self) -> Path | None:
        return None if self.out is None else Path(self.out).expanduser().resolve()

    @property
    def is_local(self) -> bool:
        """Whether the work runs on this machine, in workers that dgrn starts."""
        return self.client is None and self.scheduler is None and self.cluster in (None, "local")

    @classmethod
    def take(cls, keywords: dict[str, Any]) -> "RunOptions":
        """Remove these options from a function's keywords."""
        return cls(**{field.name: keywords.pop(field.name) for field in fields(cls) if field.name in keywords})
