"""From the user's files, DataFrames or AnnData objects to studies."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn.data import limits
from dgrn.data.names import few
from dgrn.data.options.reading import Reading
from dgrn.data.sheet import annotation, join_sheet, sum_cells
from dgrn.data.study import Study
from dgrn.errors import InputError
from dgrn.io.lists import read_sample_sheet
from dgrn.io.sources import is_path, read_source


def read_matrix(source: Any, **reading: Any) -> pd.DataFrame:
    """Read any supported source as a genes x samples DataFrame, in its own order and with its own values.

    A sparse source gives sparse columns. `reading` takes the fields of `Reading`, such as `layer`.
    """
    options = Reading.of(reading)
    (table,) = annotated(read_studies([source], ["the matrix"], options), options)
    donors = None if options.sum_by is None else annotation(table, "sum-by", options.sum_by)
    table = table.loaded() if donors is None else sum_cells(table, [donors])[0]
    index, columns = pd.Index(table.genes.tolist()), pd.Index(table.samples.tolist())
    if isinstance(table.values, np.ndarray):
        return pd.DataFrame(table.values, index, columns, copy=not is_path(source))
    frame = pd.DataFrame.sparse.from_spmatrix(table.values, index, columns)
    if pd.isna(frame.dtypes.iloc[0].fill_value):  # pandas 3 would show the zeros as NaN
        arrays = (column.array for _, column in frame.items())
        zeros = [pd.arrays.SparseArray(a.sp_values, sparse_index=a.sp_index, fill_value=0) for a in arrays]
        frame = pd.DataFrame(dict(enumerate(zeros)), index).set_axis(columns, axis=1)
    return frame


def read_studies(sources: Sequence[Any], defaults: Sequence[str], options: Reading) -> list[Study]:
    """Read every source, refusing options that none of them can honour."""
    sheets = list(options.worksheet) or [None]
    if len(sheets) not in (1, len(sources)):
        raise InputError(f"--worksheet takes one name, or one for each of the {len(sources)} files.")
    labels = _labels(sources, defaults)
    if len(sheets) > 1:
        labels = [f"{label} ({sheet})" for label, sheet in zip(labels, sheets, strict=True)]
    tables = [
        read_source(source, label, replace(options, worksheet=sheet))
        for source, label, sheet in zip(sources, labels, cycle(sheets))
    ]
    if options.layer is not None and not any(table.layers for table in tables):
        raise InputError(f"--layer is for AnnData and loom; {tables[0].label} has no layers.")
    unknown = set(options.ignore_columns)
    for at, table in enumerate(tables if unknown else ()):
        for described in (table.annotations, table.gene_annotations):
            unknown -= set(() if described is None else described.columns)
        unknown -= set(table.samples)
        if (ignored := np.isin(table.samples, options.ignore_columns)).any():
            tables[at] = table.with_samples(np.flatnonzero(~ignored))
    if unknown:
        raise InputError(f"--ignore-columns names {few(sorted(unknown))}, but the input has no such column.")
    return tables


def _labels(sources: Sequence[Any], defaults: Sequence[str]) -> list[str]:
    """How messages name each source: by its file name, with its folder if that is needed to tell it apart."""
    names = [Path(source).name if is_path(source) else name for source, name in zip(sources, defaults, strict=True)]
    uses = Counter(names)
    return [name if name and uses[name] == 1 else str(source) for source, name in zip(sources, names, strict=True)]


def annotated(tables: list[Study], options: Reading) -> list[Study]:
    for table in tables:
        limits.check_shape(len(table.genes), len(table.samples), table.label)
    if options.sample_sheet is None:
        return tables
    sheet = read_sample_sheet(options.sample_sheet)
    return [join_sheet(table, sheet) for table in tables]
