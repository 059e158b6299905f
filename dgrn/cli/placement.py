"""The flags that say where and how a run happens."""

import argparse
from typing import Any


def add_placement_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("where it runs").add_argument
    add("--device", choices=["auto", "cpu", "gpu"], help="auto takes a GPU if there is one (default)")
    add("--workers", type=int, metavar="N", help="CPU cores or GPUs to use (default: all that are allocated)")
    add("--memory", metavar="SIZE", help="memory in all, such as 4GB (default: what is available)")
    add("--scheduler", metavar="ADDRESS", help="join this running Dask cluster")
    add("--cluster", metavar="FILE", help="start workers through the batch system that this file describes")
    add("--dry-run", action="store_true", help="print the tiles, memory, disk and time needed, and stop")
    add("--overwrite", action="store_true", help="replace the run that the folder holds")


def with_cluster(keywords: dict[str, Any]) -> dict[str, Any]:
    """Unless told of another, the command line starts a Dask cluster on this machine."""
    return keywords if "scheduler" in keywords else {"cluster": "local"} | keywords
