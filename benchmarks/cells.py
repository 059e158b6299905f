"""Edges and drivers from sparse cells, beside one dense product: python benchmarks/cells.py [CELLS ...]

Each number is the cells in both conditions together (default: 100000). There are 20,000 genes, 1,600 regulators and a
prior. The file takes 13 kB a cell in the temporary folder.
"""

import sys
import tempfile
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
from measure import DGRN, command, print_table, seconds
from scipy import sparse

import dgrn

GENES, REGULATORS, TARGETS, COUNTS, REWIRED, BLOCK = 20_000, 1600, 30, 1300, 50, 2500
NAMES = np.array([f"G{k:05}" for k in range(GENES)])


def write_study(folder: Path, cells: int) -> pd.DataFrame:
    """A regulator is on in 1% of cells, and its targets with it; the first few reach them only when treated."""
    rng, own = np.random.default_rng(0), np.arange(REGULATORS)
    rows, columns = np.repeat(own, TARGETS), rng.integers(REGULATORS, GENES, REGULATORS * TARGETS)
    condition = np.where(np.arange(cells) < cells // 2, "control", "treated")
    obs = pd.DataFrame({"condition": pd.Categorical(condition)}, [f"cell{k:07}" for k in range(cells)])
    anndata.AnnData(obs=obs, var=pd.DataFrame(index=NAMES)).write_h5ad(folder / "cells.h5ad")
    with h5py.File(folder / "cells.h5ad", "a") as file:
        for start in range(0, cells, BLOCK):
            active = rows >= REWIRED * (condition[start] == "control")
            places = np.append(rows[active], own), np.append(columns[active], own)
            effects = sparse.csr_array((np.full(len(places[0]), 2, np.float32), places), (REGULATORS, GENES))
            count = min(BLOCK, cells - start)
            drawn = np.sort(rng.integers(GENES, size=(count, COUNTS), dtype=np.int32)).ravel()
            noise = np.ones(len(drawn), np.float32), drawn, np.arange(0, len(drawn) + 1, COUNTS, dtype=np.int32)
            on = sparse.random_array((count, REGULATORS), density=0.01, rng=rng, format="csr", dtype=np.float32) != 0
            block = sparse.csr_matrix(sparse.csr_array(noise, (count, GENES)) + on @ effects, dtype=np.float32)
            block.indices = block.indices.astype(np.int32)
            if start:
                anndata.io.sparse_dataset(file["X"]).append(block)
            else:
                anndata.io.write_elem(file, "X", block, dataset_kwargs={"indptr_dtype": "int64"})
    truth = pd.DataFrame({"regulator": NAMES[rows], "target": NAMES[columns]}).drop_duplicates()
    truth[::2].to_csv(folder / "prior.tsv", sep="\t", index=False)
    return truth


def dense_product(cells: int) -> float:
    """Regulators x cells x genes in float32, on all cores: timed on a block of cells, and scaled up."""
    left, right = np.ones((REGULATORS, BLOCK), np.float32), np.ones((BLOCK, GENES), np.float32)
    return seconds(lambda: left @ right, 3) * cells / BLOCK


if __name__ == "__main__":
    table = []
    for cells in map(int, sys.argv[1:] or ["100000"]):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            truth = write_study(folder, cells)
            inputs = folder / "cells.h5ad", "--prior", folder / "prior.tsv", "-o", folder / "run"
            done = command(*DGRN, "ot", *inputs, "--memory", "6GB", "--device", "cpu")
            network, product = dgrn.open_run(folder / "run"), dense_product(cells)
            changed = network.edges.query("change_q < 0.05")
            right = (changed.merge(truth)["regulator"] < NAMES[REWIRED]).sum()
            found = [dgrn.evaluate(network, truth).aupr, len(changed), right]
            table.append([f"{cells:,}", done.seconds, done.peak_bytes / 1e9, product, done.seconds / product, *found])
            print(network.info["seconds"], "planned GB:", network.info["plan"]["memory"] / 1e9, file=sys.stderr)
    print_table(
        ["Cells", "s", "peak GB", "dense product, s", "ratio", "AUPR", "changed edges", "rightly"],
        table,
    )
