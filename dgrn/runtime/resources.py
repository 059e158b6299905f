"""The cores and memory that this process may use."""

import os

from dgrn.errors import InputError


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory(asked: str | int | None) -> int:
    """Bytes for the whole run: what was asked for, or else what is available."""
    if asked is None:
        import psutil

        return psutil.virtual_memory().available
    from dask.utils import parse_bytes

    try:
        return parse_bytes(asked)
    except ValueError as error:
        raise InputError(f"memory must be a size such as 4GB, not {asked!r}.") from error
