"""What the methods' estimates of memory and time share.

A dry run times a small part of the real work on this machine, and scales it up. The clock is
CPU time, which other users of a login node do not stretch.
"""

import time
from collections.abc import Callable
from typing import Any

from dgrn.runtime.budget import Budget

# What cannot be timed without a GPU or without writing is assumed.
CORES_PER_GPU = 100
EDGE_SECONDS = 6e-7  # to select, sort, name and write one
# Bytes are measured peaks, rounded up.
EDGE_BYTES = 115  # in the calling process, while the table is sorted, named and written
EDGE_TEXT = 60  # on disk
SCIPY = 70e6  # its optimisers, interpolants and distributions, or POT, once imported


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.thread_time()
    result = call()
    return time.thread_time() - start, result


def speed_of(budget: Budget) -> int:
    return CORES_PER_GPU if budget.capacity.device == "gpu" else 1
