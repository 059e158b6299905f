"""Reading large inputs: python benchmarks/reading.py [csv] [cells] [frames] [refusals]"""

import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from measure import command, print_table, seconds
from pyarrow import csv as arrow_csv

from dgrn.io import read_matrix
from tests.support.damaged import CAUSES, write_files
from tests.support.loading import load_conditions


def names(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in np.random.default_rng(0).permutation(count)]


def csv(folder: Path, genes: int = 20_000, samples: int = 1_000) -> None:
    """One file read as it is, and loaded as two conditions with every check, each beside Arrow's bare read."""
    rng = np.random.default_rng(0)
    sheet = pd.DataFrame({"sample": names("S", samples), "condition": ["before", "after"] * (samples // 2)})
    kinds = {
        "logged, 6 decimals": lambda: rng.uniform(2, 15, genes).round(6),
        "counts": lambda: rng.negative_binomial(2, 0.01, genes),
    }
    rows = []
    for kind, column in kinds.items():
        path = folder / "matrix.csv"
        table = pa.table({"gene": names("G", genes)} | {name: column() for name in sheet["sample"]})
        arrow_csv.write_csv(table, path)
        calls = [
            partial(call, path)
            for call in (arrow_csv.read_csv, read_matrix, partial(load_conditions, sample_sheet=sheet))
        ]
        rounds = [[seconds(call, 1, warm=not turn) for call in calls] for turn in range(5)]
        arrow, *ours = map(statistics.median, zip(*rounds, strict=True))
        rows.append((kind, arrow, *ours, *(time / arrow for time in ours)))
    header = ["pyarrow s", "read_matrix s", "load_conditions s", "read_matrix / pyarrow", "load_conditions / pyarrow"]
    print_table([f"CSV, {genes:,} x {samples:,}", *header], rows)


def cells(folder: Path, count: int = 100_000, genes: int = 20_000, detected: int = 2_000, donors: int = 50) -> None:
    """Single cells summed per donor and condition, in a process of its own for its peak memory."""
    import anndata
    from scipy import sparse

    rng = np.random.default_rng(0)
    step = genes // detected
    indices = rng.integers(0, step, (count, detected), np.int32)
    indices += np.arange(0, genes, step, np.int32)
    data = rng.integers(1, 9, count * detected, np.int8).astype(np.float32)
    values = sparse.csr_matrix((data, indices.ravel(), np.arange(count + 1) * detected), (count, genes))
    obs = pd.DataFrame(index=names("cell", count))
    obs["donor"] = pd.Categorical(rng.choice(names("D", donors), count))
    obs["condition"] = pd.Categorical(rng.choice(["before", "after"], count))
    path = folder / "cells.h5ad"
    anndata.AnnData(values, obs, pd.DataFrame(index=names("G", genes))).write_h5ad(path)
    del values, data, indices
    load = "import sys, tests.support.loading as m; "
    load += "print(m.load_conditions(sys.argv[1], sum_by='donor', paired=True).after.shape)"
    run = command(sys.executable, "-c", load, path)
    row = (f"{detected:,} genes a cell", path.stat().st_size / 1e9, run.output, run.seconds, run.peak_bytes / 1e9)
    print_table([f"h5ad, {count:,} cells x {genes:,} genes", "file GB", "each condition", "seconds", "peak GB"], [row])


def frames(folder: Path) -> None:
    """The checks alone, on DataFrames in memory."""
    rng = np.random.default_rng(0)
    rows = []
    for genes, widths in ((6_276, (43, 100)), (60_000, (100, 100))):
        tables = [pd.DataFrame(rng.uniform(2, 15, (genes, n)), names("G", genes), names("S", n)) for n in widths]
        rows.append((f"{genes:,} x {widths}", 1e3 * seconds(partial(load_conditions, *tables, paired=True))))
    print_table(["Two DataFrames", "ms"], rows)


def refusals(folder: Path) -> None:
    """Each damaged or oversized file, given to `dgrn ot` (an edge table to `evaluate`) under a cap of 2 GB."""
    write_files(folder)
    rows = []
    for name, cause in CAUSES.items():
        path = folder / name
        given = ["inspect", path] if name.startswith("list") else ["ot", path, "-o", folder / "run"]
        given = ["evaluate", path, path] if name.startswith("edges") else given
        start = time.perf_counter()
        capped = ["sh", "-c", 'ulimit -v 2097152 && exec "$@"', "sh", sys.executable, "-m", "dgrn", *given]
        done = subprocess.run(capped, capture_output=True, text=True)
        rows.append((name, done.returncode, cause in done.stderr, time.perf_counter() - start))
    print_table(["File", "status", "names the cause", "seconds"], rows)


if __name__ == "__main__":
    parts = {"csv": csv, "cells": cells, "frames": frames, "refusals": refusals}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
