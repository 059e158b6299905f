"""Scale and planning: python benchmarks/scale.py [large] [forecast] [scheduling]

large       60,000 genes x 100 samples under --memory 4GB, against NumPy + POT on 20,000 genes in memory
forecast    the dry run's memory and time, against the same command's
scheduling  the share of a search over 20,000 targets that is not spent in its tasks

A local CPU run is one process, so that process's peak is the peak over all. `large` writes 15 GB under --scratch.
"""

import argparse
import json
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from measure import DGRN, command, print_table

import dgrn
from dgrn.io.tables import write_new_tables
from dgrn.runtime.job import Job

FORECAST = """
import json, sys, dgrn
method, inputs, keywords = json.loads(sys.argv[1])
print(json.dumps(getattr(dgrn, method)(*inputs, cluster="local", dry_run=True, **keywords).info["forecast"]))
"""
# Genes, samples (None for time courses) and options.
CASES: list[tuple[int, int | None, dict[str, Any]]] = [
    (500, 100, {"paired": True}),
    (6_000, 100, {"paired": True}),
    (20_000, 100, {"paired": True}),
    (20_000, 100, {"paired": True, "memory": "1GB", "store_cost": False}),
    (2_000, 100, {"paired": True, "top": "all"}),
    (12_000, 100, {"paired": True, "top": 3_000_000, "store_cost": False}),
    (4_000, 1_500, {"paired": False}),
    (8_000, 100, {"paired": True, "direct": True, "permutations": 10}),
    (8_000, 100, {"paired": True, "bootstrap": 10}),
    (500, None, {"search": "paper", "trials": 2_000}),
    (300, None, {"search": "guided"}),
]


class Measured(NamedTuple):
    seconds: float
    cpu: float
    peak: int
    output: str


def measure(*arguments: Any) -> Measured:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = command(*arguments)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return Measured(done.seconds, cpu, done.peak_bytes, done.output)


def tables(scratch: Path, genes: int, samples: int | None) -> list[str]:
    folder = scratch / f"{genes}-{samples}"
    if not folder.exists():
        made = dgrn.simulate_samples(genes, samples)[:2] if samples else dgrn.simulate_kinetics(genes)[0]
        write_new_tables({f"table{k}": table for k, table in enumerate(made)}, folder)
    return sorted(map(str, folder.glob("*.tsv")))


def flags(keywords: dict[str, Any]) -> list[str]:
    words = []
    for key, value in keywords.items():
        name = key.replace("_", "-")
        off = "--unpaired" if name == "paired" else f"--no-{name}"
        words += [f"--{name}"] if value is True else [off] if value is False else [f"--{name}", str(value)]
    return words


def run(scratch: Path, genes: int, samples: int | None, keywords: dict[str, Any]) -> tuple[dict[str, Any], Measured]:
    """The forecast, and the command itself."""
    inputs, keywords = tables(scratch, genes, samples), keywords | {"device": "cpu", "out": str(scratch / "run")}
    call = ["double_ot", inputs, keywords] if samples else ["ode_search", [inputs], keywords]
    forecast = json.loads(measure(sys.executable, "-c", FORECAST, json.dumps(call)).output)
    done = measure(*DGRN, "ot" if samples else "ode", *inputs, *flags(keywords))
    shutil.rmtree(scratch / "run")
    return forecast, done


def compared(name: str, forecast: dict[str, Any], done: Measured) -> list[Any]:
    memory = forecast["memory"] / 1e6, done.peak / 1e6, forecast["memory"] / done.peak
    return [name, *memory, forecast["seconds"], done.seconds, forecast["seconds"] / done.seconds, done.cpu]


COMPARED = ["Run", "Forecast (MB)", "Peak (MB)", "Ratio", "Forecast (s)", "Time (s)", "Ratio", "CPU (s)"]


def large(scratch: Path, options: argparse.Namespace) -> None:
    forecast, done = run(scratch, 60_000, 100, {"paired": True, "memory": "4GB"} | options.shared)
    print_table(COMPARED, [compared("60,000 x 100, --memory 4GB", forecast, done)])
    peer = measure(sys.executable, Path(__file__).with_name("double_ot.py"), "--one", "NumPy + POT")
    row = [float(peer.output), peer.peak / 1e6, done.seconds / float(peer.output)]
    print_table(["NumPy + POT, 20,000 genes, without reading (s)", "Peak (MB)", "dgrn's multiple"], [row])


def forecast(scratch: Path, options: argparse.Namespace) -> None:
    rows = []
    for genes, samples, keywords in [CASES[k] for k in options.cases] if options.cases else CASES:
        name = f"{f'ot {genes:,} x {samples:,}' if samples else f'ode {genes:,}'} {' '.join(flags(keywords))}"
        rows.append(compared(name, *run(scratch, genes, samples, keywords | options.shared)))
    print_table(COMPARED, rows)


def scheduling(scratch: Path, options: argparse.Namespace) -> None:
    """Tasks are timed inside the worker. All else during the stage (Dask, checkpoints, merging) counts against it."""
    series, real_map, clocks, tasks = dgrn.simulate_kinetics(options.targets)[0], Job.map, [], []

    def timed_task(function: Any, arguments: tuple[Any, ...], resident: Any) -> tuple[Any, None]:
        wall, cpu = time.perf_counter(), time.thread_time()
        result = function(resident.payload, *arguments)
        return result | {"clocks": np.array([time.perf_counter() - wall, time.thread_time() - cpu])}, None

    def timed_map(*arguments: Any, **more: Any) -> Any:
        tasks.clear()
        clocks[:] = [(time.perf_counter(), time.process_time())]
        for index, result in real_map(*arguments, **more):
            tasks.append(result.pop("clocks"))
            yield index, result
        clocks.append((time.perf_counter(), time.process_time()))

    keywords = {"search": options.search, "trials": options.trials} | options.shared
    with patch("dgrn.runtime.dask_pool._run", timed_task), patch.object(Job, "map", timed_map):
        slots = dgrn.ode_search(series, cluster="local", device="cpu", out=scratch / "run", **keywords).info["workers"]
    (wall, cpu), (busy, own) = (b - a for a, b in zip(*clocks, strict=True)), map(sum, zip(*tasks, strict=True))
    name = f"{options.targets:,} targets, {' '.join(flags(keywords))}"
    row = [name, len(tasks), wall, 100 * (1 - own / cpu), 100 * (1 - busy / slots / wall)]
    print_table(["Search", "Tasks", "Time (s)", "CPU outside tasks (%)", "Slots idle (%)"], [row])


def main() -> None:
    parts = {part.__name__: part for part in (large, forecast, scheduling)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    parser.add_argument("--scratch", help="where inputs and runs go (default: the temporary folder)")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--cases", type=int, nargs="+", help=f"forecast: which, from 0 to {len(CASES) - 1}")
    parser.add_argument("--targets", type=int, default=20_000, help="scheduling: default 20,000")
    parser.add_argument("--search", choices=["paper", "guided"], default="paper", help="scheduling: default paper")
    parser.add_argument("--trials", type=int, default=500, help="scheduling: fewer make tasks shorter, the worst case")
    options = parser.parse_args()
    options.shared = {"workers": options.workers} if options.workers else {}
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part is called {unknown.pop()}")
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
            parts[name](Path(scratch), options)


if __name__ == "__main__":
    main()
