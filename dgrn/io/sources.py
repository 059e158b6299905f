"""Choosing the reader for a source."""

import glob
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn.data import limits
from dgrn.data.names import few, plural
from dgrn.data.options.reading import Reading
from dgrn.data.study import Study
from dgrn.errors import InputError
from dgrn.io import quantifications, single_cell, tenx
from dgrn.io.columns import unnamed_rows_error
from dgrn.io.delimited import read_delimited
from dgrn.io.files import COMPRESSED, TextFile, existing, is_path, suffix_of, unreadable
from dgrn.io.frames import ARROW, read_arrow, read_frame
from dgrn.io.text import Head, read_head
from dgrn.io.workbooks import SUFFIXES, is_workbook, read_worksheet

HDF5 = (".h5ad", ".h5", ".hdf5", ".loom")
_R_OBJECTS = (".rds", ".rdata", ".rda", ".qs", ".h5seurat")
_LONGEST_NAME = 255  # that a file system takes


def read_source(source: Any, label: str, options: Reading, unnamed_rows: bool = False) -> Study:
    """Read a path, a list of paths, a DataFrame or an AnnData object as genes x samples."""
    if isinstance(source, pd.DataFrame):
        table = read_frame(source, label, options)
    elif is_path(source):
        table = _read_path(source, label, options)
    elif isinstance(source, list | tuple) and source and all(map(is_path, source)):
        table = quantifications.read_quantifications([existing(path) for path in source], label, options)
    elif hasattr(source, "obs_names") and hasattr(source, "layers"):
        table = single_cell.read_anndata(source, label, options)
    else:
        raise InputError(
            f"Cannot read {label}, a {type(source).__name__}: genes and samples are matched by name. Give a path, "
            "an AnnData object or a genes x samples DataFrame (pandas.DataFrame.sparse.from_spmatrix keeps a "
            "sparse matrix sparse)."
        )
    if options.measure is not None and table.layers:
        raise InputError(f"--measure is for tables. Choose the values of {label} with --layer: {few(table.layers, 8)}.")
    if table.numbered:
        if not (options.samples_in_rows or unnamed_rows):
            raise unnamed_rows_error(table)
        table = table.transposed().noting(f"No column of {label} names its rows, so they are row1, row2 and so on.")
    if options.samples_in_rows is not None and not table.oriented:
        table = table.transposed() if options.samples_in_rows else replace(table, oriented=True)
    if table.layers and (nameless := table.genes == "").any():
        table = table.with_genes(np.flatnonzero(~nameless))
        table = table.noting(f"Left out {plural(int(nameless.sum()), 'gene')} without a name in {label}.")
    if not (len(table.genes) and len(table.samples)):
        raise InputError(f"There are no values in {label}.")
    if not table.oriented:  # it may yet be turned
        limits.check_shape(min(table.values.shape), max(table.values.shape), label)
    return table


def is_text(path: Path) -> bool:
    """Whether a path is, by its name, a file of text."""
    return not (path.is_dir() or suffix_of(path) in (*HDF5, *ARROW, *_R_OBJECTS, ".mtx") or is_workbook(path))


def is_one_sample(source: Any, options: Reading) -> bool:
    """Whether a source is the file of a single sample."""
    if not (is_path(source) and (path := Path(source).expanduser()).is_file() and is_text(path)):
        return False
    found = quantifications.format_of(read_head(TextFile.of(path, options.encoding)), path)
    return found is not None and (found.tool != "plain" or options.sample_sheet is not None)


def _read_path(source: Any, label: str, options: Reading) -> Study:
    name = str(Path(source).expanduser())
    if "*" in name and not Path(name).exists() and (matches := sorted(glob.glob(name))):  # noqa: PTH207
        if len(matches) > 1:
            return quantifications.read_quantifications([Path(match) for match in matches], label, options)
        source = matches[0]
    path = existing(source)
    suffix = path.suffix.lower()
    if suffix in _R_OBJECTS:
        raise InputError(f"{label} is an R object. In R, save its matrix with write.csv, or the object as h5ad.")
    if suffix in COMPRESSED and suffix_of(path) in (*HDF5, *ARROW, *SUFFIXES[:3], *_R_OBJECTS, ".tar"):
        raise InputError(f"{label} cannot be read while it is compressed. Unpack it first.")
    if suffix in ARROW:
        most = limits.MAX_CELLS if options.samples_in_rows else limits.MAX_GENES
        return read_frame(read_arrow(path, label, most), label, options)
    if path.is_dir():
        return _read_folder(path, label, options)
    if tenx.is_mtx(path):
        with unreadable(label, "a 10x matrix"):
            return tenx.read_tenx_mtx(path, label, options)
    if suffix in HDF5:
        with unreadable(label, "an h5ad, loom or 10x file"):
            return _read_hdf5(path, label, options)
    if is_workbook(path):
        return read_worksheet(path, label, options)
    file = TextFile.of(path, options.encoding, label)
    head = read_head(file)
    if paths := _listed_files(file, head):
        return quantifications.read_quantifications(paths, label, options)
    found = quantifications.format_of(head, path)
    if found and found.tool not in ("plain", "featureCounts"):
        file.check_length(limits.MAX_GENES)
        raise quantifications.one_sample_error(label, found)
    return read_delimited(file, head, options)


def _listed_files(file: TextFile, head: Head) -> Sequence[Path]:
    """The paths in a file that has one a line, each from the file's own folder or else the working one."""

    def place(line: str) -> Path:
        beside = file.path.parent / Path(line).expanduser()
        return beside if beside.exists() else Path(line)

    def named(lines: Any) -> Any:
        return (line for line in (line.strip().lstrip("\ufeff") for line in lines) if line and line[0] != "#")

    first = next(named(head.lines), "")
    if len(first) > _LONGEST_NAME or not place(first).is_file():
        return []
    file.check_length(limits.MAX_SAMPLES)
    return [existing(place(line)) for line in named(file.lines())]


def _read_folder(path: Path, label: str, options: Reading) -> Study:
    if any((path / name).exists() for name in ("zarr.json", ".zgroup", ".zarray")):
        import zarr

        with unreadable(label, "an AnnData Zarr store"):
            return single_cell.read_anndata_store(zarr.open_group(path, mode="r"), path, label, options)
    if matrix := tenx.find_matrix(path):
        with unreadable(label, "a 10x matrix"):
            return tenx.read_tenx_mtx(matrix, label, options)
    paths, notes = quantifications.find_files(path, options)
    if not paths:
        raise InputError(
            f"{path} is a folder, but it holds neither a 10x matrix (matrix.mtx), a Zarr store nor a file for each "
            "sample, as salmon, kallisto, RSEM, STAR and HTSeq write. Give a file."
        )
    return quantifications.read_quantifications(paths, label, options).noting(*notes)


def _read_hdf5(path: Path, label: str, options: Reading) -> Study:
    import h5py
    import hdf5plugin  # noqa: F401 (it gives HDF5 zstd, Blosc and LZ4)

    file = h5py.File(path, "r")  # it closes when its values are let go
    if "obs" in file and "var" in file:
        return single_cell.read_anndata_store(file, path, label, options)
    if "row_attrs" in file and "matrix" in file:
        return single_cell.read_loom(file, label, options)
    if tenx.is_tenx_h5(file):
        return tenx.read_tenx_h5(file, label, options)
    raise InputError(f"{label} is an HDF5 file, but not h5ad, loom or a 10x matrix. It holds {few(file, 8)}.")
