"""The flags that say where and how a run happens."""

import argparse
from typing import Any


def add_placement_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("where it runs").add_argument
    add("--device", choices=["auto", "cpu", "gpu"], help="auto takes a GPU if there is one (default)")
    add("--workers", type=int, metavar="N", help="CPU cores or GPUs to use (default: all that are allocated)")
    add("--memory", metavar="SIZE", help="memory in all, such as 4GB (default: what is available)")
    add("--scheduler", metavar="ADDRESS", help="join this running Dask cluster")
    add("--cluster", metavar="FILE", help="submit the worker jobs that this file describes; or 'allocation', in Slurm")
    add("--dashboard", metavar="[HOST:]PORT", help="where the dashboard listens (default: 127.0.0.1, a free port)")
    add("--performance-report", metavar="FILE.html", help="save Dask's performance report")
    add("--dry-run", action="store_true", help="print the tiles, memory, disk and time needed, and stop")
    add("--overwrite", action="store_true", help="replace the run that the folder holds")


def with_cluster(keywords: dict[str, Any]) -> dict[str, Any]:
    """Unless told of another, the command line starts a Dask cluster on this machine."""
    return keywords if "scheduler" in keywords else {"cluster": "local"} | keywords
