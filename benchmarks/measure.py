"""What the benchmarks share: timing calls and whole commands, and printing a table."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT))  # the simulators and checks in tests/support serve here too
SHARED_DATA = ROOT.parent / "shared" / "data"
DGRN = (sys.executable, "-m", "dgrn")


def seconds(call: Callable[[], Any], repeats: int = 5, *, warm: bool = True) -> float:
    """The median wall time, after one call that loads compiled code."""
    if warm:
        call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


class Finished(NamedTuple):
    seconds: float
    peak_bytes: int  # resident memory of the largest process
    output: str


# A process inherits its parent's peak memory, so commands are started from a small one.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:])
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
sys.exit(done.returncode)
"""


def command(*arguments: str | os.PathLike[str] | int, repeats: int = 1) -> Finished:
    """Run a whole command; of several runs, the one with the median time."""
    runs = []
    for _ in range(repeats):
        done = subprocess.run([sys.executable, "-c", _LAUNCHER, *map(str, arguments)], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{arguments} failed:\n{done.stderr}")
        *output, last = done.stdout.splitlines()
        runs.append(Finished(float(last.split()[0]), int(last.split()[1]), "\n".join(output)))
    return sorted(runs)[len(runs) // 2]


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """As Markdown, numbers to three figures."""
    for row in chain([header, ["---"] * len(header)], rows):
        cells = (f"{float(f'{cell:.3g}'):,g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
