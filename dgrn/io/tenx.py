"""Cell Ranger's matrices: HDF5 files and Matrix Market folders, of version 2 and of version 3 onwards."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn.data.limits import MAX_CELLS, MAX_VALUES, check_limit, check_shape
from dgrn.data.names import as_names, few
from dgrn.data.options.reading import Reading
from dgrn.data.study import Stored, Study
from dgrn.errors import InputError
from dgrn.io import text
from dgrn.io.compressed import Compressed, damaged
from dgrn.io.files import TextFile
from dgrn.io.single_cell import gene_names

_MATRIX = re.compile(r"(.*?)(matrix)?\.mtx(\.gz)?", re.IGNORECASE)
_GZIP_RATIO = 1_032  # the most that gzip can compress


def is_tenx_h5(file: Any) -> bool:
    return bool(_matrix_groups(file))


def _matrix_groups(file: Any) -> dict[str, Any]:
    return {
        name: group for name, group in file.items() if hasattr(group, "keys") and {"indptr", "barcodes"} <= set(group)
    }


def read_tenx_h5(file: Any, label: str, options: Reading) -> Study:
    """Read an open HDF5 file. Version 2 has a matrix for each genome, which `layer` chooses between."""
    groups = _matrix_groups(file)
    if options.layer not in groups and (len(groups) > 1 or options.layer is not None):
        raise InputError(f"Choose the matrix of {label} with --layer, from {few(groups, 20)}.")
    group = groups[options.layer or next(iter(groups))]
    check_shape(int(group["shape"][0]), int(group["shape"][1]), label)
    if "features" in group:
        places = {name: f"features/{name}" for name in ("id", "name", "feature_type")}
    else:
        places = {"id": "genes", "name": "gene_names"}
    features = pd.DataFrame({name: as_names(group[place][:]) for name, place in places.items() if place in group})
    rows, notes = _gene_rows(features, label)
    barcodes, shape = as_names(group["barcodes"][:]), group["shape"][:]
    if tuple(shape) != (len(features), len(barcodes)):
        raise damaged(label, f"its matrix is {shape[0]:,} x {shape[1]:,}, unlike its features and barcodes")
    values = Stored(Compressed(group, shape, 1, label, rows), False, 1, len(group["data"]))
    layers = tuple(groups) if options.layer else ()
    return _matrix(values, features.iloc[rows], barcodes, notes, layers, label, options)


def find_matrix(folder: Path) -> Path | None:
    """The matrix in a folder, or further down as Cell Ranger lays it out."""
    for pattern in ("*", "filtered*/*", "filtered*/*/*", "outs/filtered*/*", "outs/filtered*/*/*", "*/*"):
        # A matrix that was unpacked beside its archive is one matrix.
        found = {str(path).removesuffix(".gz"): path for path in sorted(folder.glob(pattern)) if is_mtx(path)}
        if len(found) == 1:
            return found.popitem()[1]
        if found:
            names = (path.relative_to(folder) for path in found.values())
            raise InputError(f"The folder {folder} has several matrices ({few(names)}). Give the path of one.")
    return None


def is_mtx(path: Path) -> bool:
    return bool(_MATRIX.fullmatch(path.name)) and not path.name.startswith("._")


def read_tenx_mtx(path: Path, label: str, options: Reading) -> Study:
    """Read a Matrix Market file with the features and barcodes beside it, which may share a prefix, as at GEO."""
    from scipy import io

    rows, columns, entries, *_ = io.mminfo(path)
    check_shape(min(rows, columns), max(rows, columns), label)
    check_limit(entries, MAX_VALUES, "values", label)
    # SciPy takes the memory for the stated entries before it reads one.
    room = path.stat().st_size * (_GZIP_RATIO if path.suffix.lower() == ".gz" else 1) // 2
    if entries > min(rows * columns, room):
        raise damaged(label, f"it says that it has {entries:,} entries, which it cannot hold")
    features, barcodes = (_beside(path, kinds) for kinds in (("features", "genes"), ("barcodes",)))
    if len(features) == rows + 1:  # a header, as R adds
        features = features.iloc[1:]
    if len(barcodes) == columns + 1:
        barcodes = barcodes.iloc[1:]
    if (rows, columns) not in ((len(features), len(barcodes)), (len(barcodes), len(features))):
        raise InputError(
            f"The matrix of {label} is {rows:,} x {columns:,}, but the files beside it name {len(features):,} "
            f"features and {len(barcodes):,} barcodes. Are they from the same run?"
        )
    values = io.mmread(path, spmatrix=False)
    values = values if rows == len(features) else values.T
    features = pd.DataFrame(dict(zip(("id", "name", "feature_type"), features.to_numpy().T, strict=False)))
    at, notes = _gene_rows(features, label)
    values = (values if isinstance(values, np.ndarray) else values.tocsr())[at]
    return _matrix(values, features.iloc[at], as_names(barcodes[0]), notes, (), label, options)


def _beside(matrix: Path, kinds: tuple[str, ...]) -> pd.DataFrame:
    prefix = _MATRIX.sub(r"\1", matrix.name, count=1)
    stems = [f"{start}{kind}" for start in (prefix, f"{prefix}_", f"{prefix}.", "") for kind in kinds]
    for path in (
        matrix.with_name(f"{stem}{end}{gz}") for stem in stems for end in (".tsv", ".txt") for gz in (".gz", "")
    ):
        if path.is_file():
            (file := TextFile.of(path)).check_length(MAX_CELLS)
            rows = [row.cells for row in text.split_rows(file.lines(), "\t") if row.filled]
            return pd.DataFrame([text.padded(cells, len(rows[-1])) for cells in rows])
    raise InputError(f"{matrix.name} has no names of its own, and there is no {prefix}{kinds[0]}.tsv(.gz) beside it.")


def _gene_rows(features: pd.DataFrame, label: str) -> tuple[np.ndarray, list[str]]:
    """The features that are genes, and not antibodies, guides or peaks."""
    kinds = features.get("feature_type", pd.Series("", features.index))
    genes = (kinds == "Gene Expression").to_numpy()
    if genes.all() or not genes.any():
        return np.arange(len(genes)), []
    return np.flatnonzero(genes), [
        f"Left out the features of {label} that are not genes: {few(kinds[~genes].unique())}."
    ]


def _matrix(
    values: Any,
    features: pd.DataFrame,
    barcodes: np.ndarray,
    notes: list[str],
    layers: tuple[str, ...],
    label: str,
    options: Reading,
) -> Study:
    genes = gene_names(features.get("name", features["id"]), features, options, label)
    return Study(values, genes, barcodes, label, None, features, notes, oriented=True, layers=layers)
