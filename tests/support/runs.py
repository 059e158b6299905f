"""The command line as a process of its own, for tests that watch, signal or kill it."""

import logging
import re
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import psutil

import dgrn
from dgrn.io.tables import write_new_tables

DGRN = [sys.executable, "-m", "dgrn"]
SEARCH = {"search": "paper", "trials": 600, "threshold": 0.05}
SEARCH_FLAGS = [word for name, value in SEARCH.items() for word in (f"--{name}", str(value))]


def write_samples(folder, genes=1200, samples=24):
    """Returns the two tables' paths."""
    before, after, _ = dgrn.simulate_samples(genes, samples)
    write_new_tables({"before": before, "after": after}, folder)
    return [str(folder / "before.tsv"), str(folder / "after.tsv")]


def write_series(folder, genes=100):
    write_new_tables({"series": dgrn.simulate_kinetics(genes)[0][0]}, folder)
    return str(folder / "series.tsv")


def assert_same_edges(found, expected):
    """Sums over tiles are grouped by worker, so scores may differ in their last bits, and near ties may swap."""
    found, expected = (network.edges.set_index(["regulator", "target"]).sort_index() for network in (found, expected))
    assert len(expected) > 0
    pd.testing.assert_frame_equal(found, expected, rtol=1e-5, atol=0)


def assert_same_cost(found, expected):
    import zarr

    np.testing.assert_array_equal(*(zarr.open(folder / "cost.zarr", mode="r")[:] for folder in (found, expected)))


def peak_bytes(*arguments):
    """A command's resident memory. A process inherits its parent's peak, so a small one starts it."""
    launcher = "import resource as r, subprocess, sys; subprocess.check_call(sys.argv[1:]); "
    launcher += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    printed = subprocess.check_output([sys.executable, "-c", launcher, *DGRN, *map(str, arguments)], text=True)
    return 1024 * int(printed.split()[-1])


def until(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def listening(process):
    """The addresses at which a process and its children accept connections."""
    found, family = [], []
    with suppress(psutil.NoSuchProcess):
        family = [psutil.Process(process), *psutil.Process(process).children(recursive=True)]
    for member in family:
        with suppress(psutil.NoSuchProcess):
            found += [each.laddr for each in member.net_connections() if each.status == "LISTEN"]
    return found


class Running:
    def __init__(self, process, log):
        self.process, self._log = process, log

    @property
    def log(self):
        return self._log.read_text()

    def says(self, pattern):
        """Wait for this in the log."""

        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.log)
            assert match or not ended, self.log
            return match

        return until(found)

    def ends(self, status):
        assert self.process.wait(120) == status, self.log
        assert "Traceback" not in self.log, self.log
        return self.log


@contextmanager
def running(command, log, **keywords):
    with log.open("w") as output:
        process = subprocess.Popen([*map(str, command)], stdout=output, stderr=output, **keywords)
    try:
        yield Running(process, log)
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        process.kill()
        process.wait()


class _Listener(logging.Handler):
    def __init__(self, actions):
        super().__init__()
        self.actions, self.lines = dict(actions), []

    def emit(self, record):
        self.lines.append(line := record.getMessage())
        for start in [start for start in self.actions if line.startswith(start)]:
            self.actions.pop(start)()


@contextmanager
def when_logged(actions):
    """Do each action once, at the first message that starts with its key. Gives the messages."""
    log, listener = logging.getLogger("dgrn"), _Listener(actions)
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(listener)
    try:
        yield listener.lines
    finally:
        log.removeHandler(listener)
        log.setLevel(level)
    assert not listener.actions, listener.lines


def interrupt():
    raise KeyboardInterrupt


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}
