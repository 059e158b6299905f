"""AnnData (in memory, h5ad, Zarr) and loom. Values stay on disk until it is known how much of them is needed."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn.data.limits import check_shape
from dgrn.data.names import as_names, few
from dgrn.data.options.reading import Reading
from dgrn.data.study import Stored, Study
from dgrn.errors import InputError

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
    if options.gene_column is None:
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
    if isinstance(values, np.ndarray) or hasattr(values, "tocsr"):
        values = np.asarray(values).T if isinstance(values, np.ndarray) else values.T
    elif hasattr(values, "to_memory"):
        values = Stored(values, True, int(values.format == "csc"), values.group["data"].shape[0])
    else:
        values = Stored(values, True, 0, len(obs) * len(var))
    genes = gene_names(var.index, var, options, label)
    return Study(values, genes, as_names(obs.index), label, obs, var, oriented=True, layers=tuple(layers))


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
    return _annotated(values, data.obs, var, layers, label, options)


def read_anndata_store(store: Any, path: Path, label: str, options: Reading) -> Study:
    """Read an open h5ad file or Zarr group, without the embeddings, graphs and other layers beside the values."""
    import anndata

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about old formats and repeated names, which dgrn deals with itself
        if "encoding-type" not in store["obs"].attrs:  # written before anndata 0.7
            return read_anndata((anndata.read_zarr if path.is_dir() else anndata.read_h5ad)(path), label, options)
        places = {"X": "X", "raw": "raw/X"} | {name: f"layers/{name}" for name in store.get("layers", ())}
        layers = {name: place for name, place in places.items() if place in store}
        place = layers[choose_layer(layers, options.layer, label)]
        values = store[place]
        cells, genes = values.shape if hasattr(values, "shape") else values.attrs["shape"]
        check_shape(genes, cells, label)
        obs = anndata.io.read_elem(store["obs"])
        var = anndata.io.read_elem(store["raw/var" if place == "raw/X" else "var"])
        if not hasattr(values, "shape"):
            values = anndata.io.sparse_dataset(values)
    return _annotated(values, obs, var, layers, label, options)


def read_loom(file: Any, label: str, options: Reading) -> Study:
    """Read an open loom file, which is genes x cells."""
    layers = {"X": file["matrix"], **file.get("layers", {})}
    values = layers[choose_layer(layers, options.layer, label)]
    genes, cells = (_loom_attributes(file[group]) for group in ("row_attrs", "col_attrs"))
    # The Bioconductor and loomR packages may name things in their own way.
    usual = _loom_names(genes, (*_LOOM_GENES, "rownames"), "gene")
    if usual is None and options.gene_column is None:
        raise InputError(f"Choose the gene names of {label} with --gene-column, from {few(genes.columns, 20)}.")
    names = gene_names(usual, genes, options, label)
    samples = _loom_names(cells, (*_LOOM_CELLS, "colnames"), "cell")
    if samples is None:
        samples = [f"{label} cell {number}" for number in range(1, values.shape[1] + 1)]
    check_shape(values.shape[0], values.shape[1], label)
    if values.shape != (len(names), len(samples)):
        raise InputError(f"{label} has a {values.shape} matrix but names {len(names)} genes and {len(samples)} cells.")
    stored = Stored(values, False, 1, values.size)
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
