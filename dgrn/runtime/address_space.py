"""``ulimit -v`` and ``-d``, with which Grid Engine and others limit a job. They count what is reserved, used or not."""

import ctypes
import math
import os
import resource
import sys
from contextlib import suppress

# Bytes that are reserved beyond what becomes resident, measured on Linux.
COMPILER = 130e6  # by numba's LLVM, as it loads
LIBRARIES = 100e6  # by SciPy, Dask and their helper threads
THREAD = 45e6  # by each thread that computes: its stack and its BLAS buffer
M_ARENA_MAX = -8  # of glibc's malloc.h
REMEDY = "Raise the job's ulimit -v (h_vmem in Grid Engine)"


def _limit(kind: int) -> float:
    soft = resource.getrlimit(kind)[0]
    return math.inf if soft == resource.RLIM_INFINITY else soft


def _is_limited() -> bool:
    return math.isfinite(min(_limit(resource.RLIMIT_AS), _limit(resource.RLIMIT_DATA)))


def economise() -> None:
    """Under a limit, stop the libraries reserving what they will not use. The sooner this is called, the more it saves.

    Arrow would take 1 GB, malloc 64 MB for each thread, and each BLAS 40 MB for each of the node's cores.
    """
    if not _is_limited():
        return
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.setdefault("MALLOC_ARENA_MAX", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # dgrn's own threads fill the cores
    with suppress(AttributeError):  # only glibc has arenas
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
    if pyarrow := sys.modules.get("pyarrow"):
        pyarrow.set_memory_pool(pyarrow.system_memory_pool())


def ceiling(threads: int) -> float:
    """The resident bytes that this process could reach with so many threads at work; infinite if it has no limit."""
    import psutil

    if not _is_limited():
        return math.inf
    now, to_come = psutil.Process().memory_info(), LIBRARIES + threads * THREAD
    mapped = _limit(resource.RLIMIT_AS) - now.vms - COMPILER * ("numba" not in sys.modules)
    written = _limit(resource.RLIMIT_DATA) - getattr(now, "data", 0)
    return max(0.0, now.rss + min(mapped, written) - to_come)
