"""AnnData (in memory, h5ad, Zarr) and loom. Values stay on disk until it is known how much of them is needed."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn.data.limits import MAX_CELLS, check_limit, check_shape
from dgrn.data.names import as_names, few
from dgrn.data.options.reading import Reading
from dgrn.data.study import Stored, Study
from dgrn.errors import InputError
from dgrn.io.compressed import Compressed, Dense, check_indices, damaged

_LOOM_GENES = ("Gene", "var_names", "gene_names", "gene_name", "GeneName", "gene_symbol", "Accession", "ensembl_ids")
_LOOM_CELLS = ("CellID", "obs_names", "cell_names", "cell_id", "CellName", "Cell", "Barcode", "barcode")


def choose_layer(layers: Mapping[str, Any], wanted: str | None, label: str) -> str:
    """The layer asked for, or else the main one, X."""
    if wanted is None and "X" not in layers:
        raise InputError(f"{label} has no main matrix, X. Choose one of its layers with --layer: {few(layers, 20)}.")
    if wanted is not None and wanted not in layers:
        raise InputError(f"{label} has no layer {wanted!r}. It has {few(layers, 20)}.")
    return wanted or "X"


def gene_names(usual: Any, described: pd.DataFrame, options: Reading, label: str) -> np.ndarray:
    """The usual names, unless --gene-column picks one of the gene annotations."""
    if options.gene_column is None or options.gene_map is not None:
        return as_names(usual)
    if options.gene_column not in described:
        raise InputError(
            f"The genes of {label} have no column {options.gene_column!r} for --gene-column. "
            f"They have {few(described.columns, 20) or 'none'}."
        )
    return as_names(described[options.gene_column])


def _annotated(
    values: Any, obs: pd.DataFrame, var: pd.DataFrame, layers: Mapping[str, Any], label: str, options: Reading
) -> Study:
    """From cells x genes values, in memory or not."""
    check_shape(len(var), len(obs), label)
    if tuple(values.shape) != (len(obs), len(var)):
        raise _mismatch(values.shape, len(obs), len(var), label)
    if hasattr(values, "group"):  # backed by its file
        values = Compressed(values.group, values.shape, int(values.format == "csc"), label)
    if isinstance(values, Compressed):
        values = Stored(values, True, values.axis, values.size)
    elif isinstance(values, np.ndarray) or hasattr(values, "tocsr"):
        if hasattr(values, "indptr"):
            check_indices(values.indptr, values.indices, values.shape[values.format == "csr"], label)
        values = np.asarray(values).T if isinstance(values, np.ndarray) else values.T
    else:
        values = Stored(Dense(values, label), True, 0, len(obs) * len(var))
    names = var.index
    if numbered := [name for name in ("_index", "features") if name in var and _numbered(names)]:
        names = var[numbered[0]]  # SeuratDisk
    genes = gene_names(names, var, options, label)
    return Study(values, genes, as_names(obs.index), label, obs, var, oriented=True, layers=tuple(layers))


def _numbered(names: pd.Index) -> bool:
    return list(as_names(names[:100])) == [str(number) for number in range(min(100, len(names)))]


def _mismatch(shape: Any, cells: int, genes: int, label: str) -> InputError:
    stated = " x ".join(f"{int(size):,}" for size in shape)
    return damaged(label, f"its matrix is {stated}, but it names {cells:,} cells and {genes:,} genes")


def _logged(study: Study, record: Any, layer: str) -> Study:
    """Scanpy's log1p leaves a record. It is about X, which may have been scaled since."""
    if layer != "X" or not isinstance(record, Mapping):
        return study
    return replace(study, logged=float(record.get("base") or math.e))


def read_anndata(data: Any, label: str, options: Reading) -> Study:
    """Read an AnnData object, which is cells or samples x genes."""
    layers = {name: data.layers for name in data.layers if name is not None}
    if data.raw is not None:
        layers.setdefault("raw", None)
    if (main := data.X) is not None:
        layers = {"X": None, **layers}
    name = choose_layer(layers, options.layer, label)
    if layers[name] is not None:
        values, var = data.layers[name], data.var
    else:
        values, var = (main, data.var) if name == "X" else (data.raw.X, data.raw.var)
    return _logged(_annotated(values, data.obs, var, layers, label, options), data.uns.get("log1p"), name)


def read_anndata_store(store: Any, path: Path, label: str, options: Reading) -> Study:
    """Read an open h5ad file or Zarr group, without the embeddings, graphs and other layers beside the values."""
    import anndata

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about old formats and repeated names, which dgrn deals with itself
        if hasattr(store["obs"], "dtype"):  # written before anndata 0.7
            return read_anndata((anndata.read_zarr if path.is_dir() else anndata.read_h5ad)(path), label, options)
        places = {"X": "X", "raw": "raw/X"} | {name: f"layers/{name}" for name in store.get("layers", ())}
        layers = {name: place for name, place in places.items() if place in store}
        name = choose_layer(layers, options.layer, label)
        values = store[layers[name]]
        shape = values.shape if hasattr(values, "shape") else values.attrs["shape"]
        cells, genes = map(int, shape)
        check_shape(genes, cells, label)
        obs, var = (_table(store[place], label) for place in ("obs", "raw/var" if layers[name] == "raw/X" else "var"))
        if (cells, genes) != (len(obs), len(var)):
            raise _mismatch(shape, len(obs), len(var), label)
        if not hasattr(values, "shape"):
            values = Compressed(values, shape, int("csc" in _attribute(values, "encoding-type")), label)
        record = _element(store["uns/log1p"], label) if "uns/log1p" in store else None
    return _logged(_annotated(values, obs, var, layers, label, options), record, name)


def _element(node: Any, label: str) -> Any:
    from anndata.io import read_elem

    try:
        return read_elem(node)
    except Exception as error:  # anndata's own errors have no public class
        raise InputError(f"Cannot read {node.name} of {label}: {error}") from None


def _attribute(node: Any, name: str) -> str:
    """R writes a text attribute as an array of one."""
    return as_names(np.ravel(node.attrs.get(name, "")))[0]


def _table(group: Any, label: str) -> pd.DataFrame:
    """obs or var, also as SeuratDisk writes them: without the attributes that say what they are."""
    index = _attribute(group, "_index")
    index = index if index in group else next((name for name in ("_index", "index") if name in group), index)
    for name in group:
        check_limit(max(getattr(group[name], "shape", ()), default=0), MAX_CELLS, f"entries of {name!r}", label)
    if (
        isinstance(kind := group.attrs.get("encoding-type"), str)
        and kind == "dataframe"
        and "__categories" not in group
    ):
        return _element(group, label)
    columns = {
        name: group[name][...] if hasattr(group[name], "shape") else _element(group[name], label)
        for name in group
        if name != "__categories"
    }
    for name in group.get("__categories", ()):
        columns[name] = pd.Categorical.from_codes(columns[name], as_names(group["__categories"][name][...]))
    columns = {name: as_names(own) if own.dtype.kind in "OS" else own for name, own in columns.items()}
    names = as_names(columns.pop(index))
    return pd.DataFrame(columns, pd.RangeIndex(len(names))).set_axis(names)


def read_loom(file: Any, label: str, options: Reading) -> Study:
    """Read an open loom file, which is genes x cells."""
    layers = {"X": file["matrix"], **file.get("layers", {})}
    values = layers[choose_layer(layers, options.layer, label)]
    check_shape(values.shape[0], values.shape[1], label)
    genes, cells = (_loom_attributes(file[group]) for group in ("row_attrs", "col_attrs"))
    # The Bioconductor and loomR packages may name things in their own way.
    usual = _loom_names(genes, (*_LOOM_GENES, "rownames"), "gene")
    if usual is None and options.gene_column is None:
        raise InputError(f"Choose the gene names of {label} with --gene-column, from {few(genes.columns, 20)}.")
    names = gene_names(usual, genes, options, label)
    samples = _loom_names(cells, (*_LOOM_CELLS, "colnames"), "cell")
    if samples is None:
        samples = [f"{label} cell {number}" for number in range(1, values.shape[1] + 1)]
    if values.shape != (len(names), len(samples)):
        raise InputError(f"{label} has a {values.shape} matrix but names {len(names)} genes and {len(samples)} cells.")
    stored = Stored(Dense(values, label), False, 1, values.size)
    cells = cells.reindex(range(len(samples)))
    return Study(stored, names, as_names(samples), label, cells, genes, oriented=True, layers=tuple(layers))


def _loom_attributes(group: Any) -> pd.DataFrame:
    """The attributes that hold one value a row. loompy stores other characters than ASCII as XML references."""
    import html

    columns = {}
    for name, values in group.items():
        if getattr(values, "ndim", 0) == 1 and values.dtype.names is None:
            text = values.dtype.kind in "OS"
            columns[name] = [html.unescape(cell) for cell in as_names(values[:])] if text else values[:]
    return pd.DataFrame(columns)


def _loom_names(attributes: pd.DataFrame, usual: tuple[str, ...], word: str) -> pd.Series | None:
    text = [name for name in attributes if attributes[name].dtype.kind not in "fiub"]
    like = [name for name in text if word in name.lower() and (word == "gene" or attributes[name].is_unique)]
    found = [name for name in usual if name in attributes] + like
    return attributes[found[0]] if found else None
