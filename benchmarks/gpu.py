"""The GPU tests and benchmarks in one command: python benchmarks/gpu.py [tests] [runs] [kernels] [cluster]"""

import argparse
import csv
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy
import numpy as np
from measure import DGRN, ROOT, SHARED_DATA, command, print_table, seconds
from peers import pot_top_edges

import dgrn
from dgrn.kinetics.paper.annealing import SOLVES_PER_TRIAL
from dgrn.methods.ode.batches import GPU_CHAINS
from dgrn.methods.ode.guided import LAST_ROUND

TOP = 10_000


def time_courses(data: Path) -> list[Any]:
    """The paper's two 1,000-gene experiments, or a simulation like them where those are not at hand."""
    paths = sorted(data.glob("kinetic-paper/genes1000-*.tsv"))
    return [dgrn.read_matrix(path) for path in paths] or dgrn.simulate_kinetics(1000)[0]


def double_ot(genes: int) -> Callable[..., dgrn.Network]:
    before, after, _ = dgrn.simulate_samples(genes, 100)
    return lambda **keywords: dgrn.double_ot(
        before, after, **{"paired": True, "top": TOP, "device": "gpu", "cost": "paper"} | keywords
    )


def tests(data: Path) -> None:
    files = [path for path in sorted(ROOT.glob("tests/**/test_*.py")) if "support.cuda" in path.read_text()]
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "gpu", "--tb=short", *files], cwd=ROOT)
    print(f"GPU tests {'FAILED' if done.returncode else 'passed'}.\n", flush=True)
    if done.returncode:
        sys.exit(done.returncode)


def runs(data: Path) -> None:
    rows: list[tuple[str, float, str]] = []
    large, medium = double_ot(60_000), double_ot(20_000)
    rows.append(("Double OT, 60,000 x 100, no cost.zarr", seconds(large), str(large().info["seconds"])))
    ours, arrays = seconds(medium), [table.to_numpy() for table in dgrn.simulate_samples(20_000, 100)[:2]]
    rows.append(("Double OT, 20,000 x 100", ours, str(medium().info["seconds"])))
    for name, tuned in (("SciPy's ranks, argpartition", False), ("tuned", True)):
        peer = seconds(lambda tuned=tuned: pot_top_edges(*arrays, TOP, cupy, tuned)[0].get())
        rows.append((f"... POT on CuPy arrays: {name}", peer, f"dgrn is {peer / ours:.2g} times as fast"))
    cupy.get_default_memory_pool().free_all_blocks()
    some = [f"G{k}" for k in range(1, 20_000, 20)]
    difference = abs(medium().scores(some) / medium(device="cpu").scores(some) - 1).to_numpy().max()
    rows.append(("... with --direct", seconds(lambda: medium(direct=True), 3), f"plan within {difference:.0e} of CPU"))
    with tempfile.TemporaryDirectory() as folder:
        rows.append(("... writing cost.zarr, 1.6 GB", seconds(lambda: medium(out=folder, overwrite=True), 3), ""))
    beyond = double_ot(160_000)
    rows.append(("Double OT, 160,000 x 100: 102 GB of tiles", seconds(beyond, 1), ""))

    cupy.get_default_memory_pool().free_all_blocks()
    series = time_courses(data)
    one = seconds(lambda: dgrn.ode_search(series[0], search="paper", targets=["G645"], trials=10**7, device="gpu"), 3)
    rows.append(("Paper search, 10^7 trials of one gene", one, f"{1e7 * SOLVES_PER_TRIAL / one:.2g} solves a second"))
    for search in ("paper", "guided"):
        spent = seconds(lambda search=search: dgrn.ode_search(series, search=search, device="gpu"), 1)
        rows.append((f"{search.title()} search, 1,000 genes, both experiments", spent, ""))
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{k}.tsv") for k in range(len(series))]
        for table, path in zip(series, paths, strict=True):
            table.rename_axis("gene").to_csv(path, sep="\t")
        whole = *DGRN, "ode", *paths, "--device", "gpu", "--overwrite", "-o", Path(folder, "run")
        rows.append(("... the whole `dgrn ode` command", command(*whole).seconds, "dask-cuda's start included"))
        rows.append(("... on its first use", command("env", f"CUPY_CACHE_DIR={folder}", *whole).seconds, "compiling"))
    print_table(["Run, warm", "seconds", ""], rows)


def workload(data: Path) -> None:
    """Launches every kernel at a size that fills the card, for the profiler."""
    with tempfile.TemporaryDirectory() as folder:
        double_ot(20_000)(direct=True, out=folder)
    double_ot(20_000)()
    series = time_courses(data)
    dgrn.ode_search(series[0], search="paper", targets=["G645"], trials=10**6, device="gpu")
    dgrn.ode_search(series, device="gpu")


def kernels(data: Path) -> None:
    """Each kernel's share of the card's memory and instruction limits, from Nsight Compute's counters."""
    block, square = cupy.random.rand(1 << 29, dtype=np.float32), cupy.random.rand(8192, 8192, dtype=np.float32)
    copy, product = cupy.empty_like(block), cupy.empty_like(square)
    wait = cupy.cuda.Device().synchronize
    bandwidth = 2 * block.nbytes / seconds(lambda: (copy.data.copy_from_device(block.data, block.nbytes), wait()))
    rate = 2 * 8192**3 / seconds(lambda: (cupy.matmul(square, square, out=product), wait()))
    thin = square[:, :100].copy(), block[:6_000_000].reshape(-1, 100)
    tile = 2 * 8192 * 6e6 / seconds(lambda: (thin[0] @ thin[1].T, wait()))
    print(
        f"Copy: {bandwidth / 1e12:.2f} TB/s. Float32 product: {rate / 1e12:.0f} TFLOP/s, on a tile {tile / 1e12:.0f}.\n"
    )
    if not shutil.which("ncu"):
        print("Nsight Compute (ncu) is not installed, so the kernels' counters were not read.\n")
        return
    metrics = ["gpu__time_duration.sum"]
    metrics += [f"{unit}.avg.pct_of_peak_sustained_elapsed" for unit in ("dram__throughput", "sm__inst_executed")]
    profiler = ["ncu", "--csv", "--print-units=base", "--clock-control=none", "-k", "regex:^run_"]
    done = command(*profiler, f"--metrics={','.join(metrics)}", sys.executable, __file__, "workload", "--data", data)
    readings: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in csv.DictReader(line for line in done.output.splitlines() if line.startswith('"')):
        readings[row["Kernel Name"][4:]][row["Metric Name"]].append(float(row["Metric Value"].replace(",", "")))
    rows = []
    for name, values in readings.items():
        spent, *shares = (values[metric] for metric in metrics)
        rows.append((name, len(spent), sum(spent) / 1e6, *(float(np.average(each, weights=spent)) for each in shares)))
    print_table(["Kernel", "launches", "ms", "% of memory limit", "% of instruction limit"], rows)


def _echo(shared: Any, item: Any) -> Any:
    return item


def _costs(pool: Any, shared: Callable[[], Any], items: list[Any]) -> tuple[float, float]:
    """Wall seconds for these tasks, and the CPU seconds of the client and scheduler, which no more GPUs can share."""
    list(pool.map("echo", _echo, shared(), items))
    wall, busy = time.perf_counter(), time.process_time()
    for _ in range(5):
        list(pool.map("echo", _echo, shared(), items))
    return (time.perf_counter() - wall) / 5, (time.process_time() - busy) / 5


def cluster(data: Path) -> None:
    """Two workers on one card give the costs of tasks and traffic; the rest is arithmetic, not measurement."""
    from dgrn.runtime.clusters import open_pool
    from dgrn.runtime.options import RunOptions
    from tests.support.workers import cuda_workers

    large, series = double_ot(60_000), time_courses(data)
    alone, info = seconds(large), large().info
    on_tiles, rounds = info["seconds"]["sinkhorn"] + info["seconds"]["edges"], info["convergence"]["passes"] + 3
    stages = [dgrn.ode_search(series, device="gpu").info["seconds"] for _ in range(2)][-1]
    with cuda_workers(2) as client:
        shared = seconds(lambda: large(client=client), 3)
        with open_pool(RunOptions(client=client, device="gpu"), None) as (pool, _):
            vector, inputs = np.zeros(60_000), np.ones((120_000, 100))
            trip = _costs(pool, lambda: None, [vector] * 2)[0]
            task = _costs(pool, lambda: None, [vector] * 100)[1] / 100
            send = (_costs(pool, inputs.view, [0, 1])[0] - trip) / 2
    print(f"Double OT at 60,000 genes: {alone:.2f} s in process, {shared:.2f} s on two workers that share the card.")
    print(f"A round trip: {trip * 1e3:.0f} ms. Client and scheduler, for a task with a vector: {task * 1e3:.1f} ms.")
    print(f"Sending the inputs to a worker: {send:.2f} s.\n")
    rows, batch = [], GPU_CHAINS // LAST_ROUND.chains
    for cards in (1, 8, 64):
        # Workers fetch the inputs from one another, so the copies double. Only the search's last stage divides.
        transport = alone - on_tiles * (1 - 1 / cards) + send * np.log2(2 * cards) + rounds * (trip + task * cards)
        turns = -(-20_000 // (batch * cards))
        search = stages["total"] + stages["search"] * (turns * batch / 1000 - 1) + turns * (trip + task * cards)
        rows.append((cards, float(transport), search))
    header = ["PROJECTION: GPUs", "Double OT, 60,000 genes (s)", "Guided search, 20,000 targets x 1,000 regulators (s)"]
    print_table(header, rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tests, runs, kernels, cluster, workload)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["tests", "runs", "kernels", "cluster"])
    parser.add_argument("--data", type=Path, default=SHARED_DATA, help="the folder that holds kinetic-paper/")
    arguments, start = parser.parse_args(), time.perf_counter()
    for name in arguments.parts:
        parts[name](arguments.data)
        cupy.get_default_memory_pool().free_all_blocks()
    card = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    print(f"{card}, {time.perf_counter() - start:.0f} s in all.")
