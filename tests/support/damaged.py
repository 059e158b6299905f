"""Damaged and oversized files, each with the words that its refusal must have."""

import gzip

import anndata
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
from scipy import sparse

CAUSES = {
    "indices.h5ad": "indices outside 0 to 9",
    "negative.h5ad": "indices outside 0 to 9",
    "pointers.h5ad": "row pointers",
    "shape.h5ad": "its matrix is 14 x 5,000",
    "huge.h5ad": "the limit is 1,000,000",
    "dense.h5ad": "its matrix is 40,000 x 90,000",
    "short.h5ad": "Is it complete",
    "chunk.h5ad": "Is it complete",
    "indices.h5": "indices outside 0 to 9",
    "many/matrix.mtx": "entries, which it cannot hold",
    "few/matrix.mtx": "Cannot read",
    "outside/matrix.mtx": "Cannot read",
    "rows.tsv.zst": "too many rows; the limit is 1,000,000",
    "values.tsv.zst": "4,000,000,000 values",
    "line.tsv.zst": "too long",
    "blank.tsv.zst": "no table within its first",
    "edges.tsv.zst": "too many rows; the limit is 100,000,000",
    "list.txt.zst": "too many rows; the limit is 1,000,000",
    "short.tsv.gz": "Is it complete",
    "stray.xlsx": "stray cells",
    "rows.parquet": "the limit is 1,000,000",
}


def repeat(path, first, block, times):
    """Frames of zstd may follow each other, so a huge file takes no time to write."""
    path.write_bytes(pa.compress(first + block, "zstd", True) + pa.compress(block, "zstd", True) * (times - 1))


def write_files(folder):
    values = np.random.default_rng(0).poisson(2, (14, 10)).astype(np.float32)
    for name, place, at, value in (
        ("indices", "indices", 5, 2**30),
        ("negative", "indices", 5, -7),
        ("pointers", "indptr", 3, 2**30),
    ):
        anndata.AnnData(sparse.csr_matrix(values)).write_h5ad(folder / f"{name}.h5ad")
        with h5py.File(folder / f"{name}.h5ad", "r+") as file:
            file["X"][place][at] = value
    for name, shape in (("shape", (14, 5_000)), ("huge", (14, 2**40)), ("dense", None), ("short", None)):
        anndata.AnnData(sparse.csr_matrix(values)).write_h5ad(folder / f"{name}.h5ad")
        with h5py.File(folder / f"{name}.h5ad", "r+") as file:
            if shape:
                file["X"].attrs["shape"] = shape
            elif name == "dense":
                del file["X"]
                file.create_dataset("X", (40_000, 90_000), "f4", chunks=(100, 100))
    (folder / "short.h5ad").write_bytes((folder / "short.h5ad").read_bytes()[:5_000])
    anndata.AnnData(values).write_h5ad(folder / "chunk.h5ad", compression="gzip")
    with h5py.File(folder / "chunk.h5ad", "r+") as file:
        file["X"].id.write_direct_chunk((0, 0), b"not gzip")
    with h5py.File(folder / "indices.h5", "w") as file:
        columns = sparse.csc_matrix(values.T)
        columns.indices[3] = 10
        for part in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{part}"] = getattr(columns, part)
        file["matrix/genes"], file["matrix/barcodes"] = list("ABCDEFGHIJ"), list("abcdefghijklmn")
    for name, body in {
        "many": "3 2 3000000000\n1 1 5\n",
        "few": "3 2 1\n1 1 5\n2 1 5\n",
        "outside": "3 2 1\n9 1 5\n",
    }.items():
        (folder / name).mkdir()
        (folder / name / "matrix.mtx").write_text("%%MatrixMarket matrix coordinate integer general\n" + body)
        (folder / name / "genes.tsv").write_text("A\nB\nC\n")
        (folder / name / "barcodes.tsv").write_text("a\nb\n")
    repeat(folder / "rows.tsv.zst", b"gene\ta\tb\n", b"G\t1\t2\n" * 10**6, 300)
    header = "\t".join(["gene", *(f"S{n}" for n in range(400_000))]).encode() + b"\n"
    repeat(folder / "values.tsv.zst", header, (b"G" + b"\t1" * 400_000 + b"\n") * 20, 600)
    repeat(folder / "line.tsv.zst", b"gene", b"\t1" * 10**6, 3_000)
    repeat(folder / "blank.tsv.zst", b"", b"\n" * 10**6, 3_000)
    repeat(folder / "edges.tsv.zst", b"regulator\ttarget\n", b"A\tB\n" * 10**6, 300)
    repeat(folder / "list.txt.zst", b"", b"TP53\n" * 10**6, 300)
    (folder / "short.tsv.gz").write_bytes(
        gzip.compress(pd.DataFrame(np.tile(values, (50, 1))).to_csv().encode())[:-200]
    )
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "gene", 1
    book.save(folder / "stray.xlsx")
    pd.DataFrame({"gene": "G", "a": np.zeros(1_100_000, np.int8)}).to_parquet(folder / "rows.parquet")
