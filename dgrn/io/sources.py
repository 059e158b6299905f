"""Choosing the reader for a source."""

import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn.data.limits import check_shape
from dgrn.data.names import few, plural
from dgrn.data.options.reading import Reading
from dgrn.data.study import Study
from dgrn.errors import InputError
from dgrn.io import single_cell, tenx, text
from dgrn.io.delimited import read_delimited
from dgrn.io.frames import read_frame
from dgrn.io.workbooks import SUFFIXES, is_workbook, worksheet_text

HDF5 = (".h5ad", ".h5", ".hdf5", ".loom")
ARROW = (".parquet", ".pq", ".feather", ".arrow")
_R_OBJECTS = (".rds", ".rdata", ".rda", ".qs", ".h5seurat")


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def existing(source: Any) -> Path:
    path = Path(source).expanduser()
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        raise InputError(f"There is no file {source}.")
    return path


def read_source(source: Any, label: str, options: Reading) -> Study:
    """Read a path, DataFrame or AnnData object as genes x samples."""
    if isinstance(source, pd.DataFrame):
        table = read_frame(source, label, options)
    elif is_path(source):
        table = _read_path(existing(source), label, options)
    elif hasattr(source, "obs_names") and hasattr(source, "layers"):
        table = single_cell.read_anndata(source, label, options)
    else:
        raise InputError(
            f"Cannot read {label}, a {type(source).__name__}: genes and samples are matched by name. Give a path, "
            "an AnnData object or a genes x samples DataFrame (pandas.DataFrame.sparse.from_spmatrix keeps a "
            "sparse matrix sparse)."
        )
    if options.samples_in_rows is not None and not table.oriented:
        table = table.transposed() if options.samples_in_rows else replace(table, oriented=True)
    if table.layers and (nameless := table.genes == "").any():
        table = table.with_genes(np.flatnonzero(~nameless))
        table = table.noting(f"Left out {plural(int(nameless.sum()), 'gene')} without a name in {label}.")
    if not (len(table.genes) and len(table.samples)):
        raise InputError(f"There are no values in {label}.")
    if not table.oriented:  # it may yet be turned
        check_shape(min(table.values.shape), max(table.values.shape), label)
    return table


def _read_path(path: Path, label: str, options: Reading) -> Study:
    suffix = path.suffix.lower()
    if suffix in _R_OBJECTS:
        raise InputError(f"{label} is an R object. In R, save its matrix with write.csv, or the object as h5ad.")
    if suffix in text.COMPRESSED and Path(path.stem).suffix.lower() in (
        *HDF5,
        *ARROW,
        *SUFFIXES[:3],
        *_R_OBJECTS,
        ".tar",
    ):
        raise InputError(f"{label} cannot be read while it is compressed. Unpack it first.")
    if suffix in ARROW:
        return read_frame(read_arrow(path, label), label, options)
    if path.is_dir() and any((path / name).exists() for name in ("zarr.json", ".zgroup", ".zarray")):
        import zarr

        with _unreadable(label, "an AnnData Zarr store"):
            return single_cell.read_anndata_store(zarr.open_group(path, mode="r"), path, label, options)
    if path.is_dir() or tenx.is_mtx(path):
        with _unreadable(label, "a 10x matrix"):
            return tenx.read_tenx_mtx(tenx.find_matrix(path) if path.is_dir() else path, label, options)
    if suffix in HDF5:
        with _unreadable(label, "an h5ad, loom or 10x file"):
            return _read_hdf5(path, label, options)
    if is_workbook(path):
        return read_delimited(
            worksheet_text(path, label, next(iter(options.worksheet), None), numbers=True), label, options
        )
    return read_delimited(as_readable_text(path, label), label, options)


def _read_hdf5(path: Path, label: str, options: Reading) -> Study:
    import h5py

    file = h5py.File(path, "r")  # it closes when its values are let go
    if "obs" in file and "var" in file:
        return single_cell.read_anndata_store(file, path, label, options)
    if "row_attrs" in file and "matrix" in file:
        return single_cell.read_loom(file, label, options)
    if tenx.is_tenx_h5(file):
        return tenx.read_tenx_h5(file, label, options)
    raise InputError(f"{label} is an HDF5 file, but not h5ad, loom or a 10x matrix. It holds {few(file, 8)}.")


def read_arrow(path: Path, label: str) -> pd.DataFrame:
    """A Parquet or Feather file, as pandas sees it."""
    with _unreadable(label, f"a {path.suffix} file"):
        return pd.read_feather(path) if path.suffix.lower() in ARROW[2:] else pd.read_parquet(path)


def as_readable_text(path: Path, label: str) -> text.Source:
    """The path itself, or its content if Arrow cannot unpack it or it can be read only once, as a pipe."""
    with _unreadable(label, "a text file"):
        if path.suffix.lower() == ".xz":
            return lzma.decompress(path.read_bytes())
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
                if len(names) != 1:
                    raise InputError(f"{label} holds {plural(len(names), 'file')} ({few(names)}). Unpack it first.")
                return archive.read(names[0])
        return path if path.is_file() else path.read_bytes()


@contextmanager
def _unreadable(label: str, kind: str) -> Iterator[None]:
    """Turn what a format's library raises on a damaged or foreign file into a refusal."""
    try:
        yield
    except InputError:
        raise
    except (OSError, EOFError, KeyError, ValueError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {label} as {kind}: {error}. Is it complete, and of that kind?") from None
