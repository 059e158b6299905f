"""From the user's files, DataFrames or AnnData objects to validated inputs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn.data import limits
from dgrn.data.conditions import make_conditions
from dgrn.data.courses import make_time_courses
from dgrn.data.matrix import Matrix
from dgrn.data.names import few
from dgrn.data.options import ConditionOptions, Reading, SeriesOptions
from dgrn.data.orientation import check_orientation
from dgrn.data.sheet import annotation, join_sheet, split_conditions, sum_cells
from dgrn.data.times import orient_series, split_series
from dgrn.data.types import Conditions, TimeCourses
from dgrn.errors import InputError
from dgrn.io.lists import read_names, read_sample_sheet
from dgrn.io.sources import is_path, read_source


def load_conditions(
    before: Any,
    after: Any = None,
    *,
    paired: bool | None = None,
    regulators: Any = None,
    equal_mass: bool = False,
    **reading: Any,
) -> Conditions:
    """Read and check two conditions: two sources, or one whose samples are annotated with their condition.

    A source is a path, a genes x samples DataFrame or an AnnData object. `reading` takes the fields of
    `ConditionOptions`. `equal_mass` says that mean expression will not be used as mass, so may be negative.
    """
    options = ConditionOptions.of(reading)
    listed = None if regulators is None else read_names(regulators)
    sources = [before] if after is None else [before, after]
    defaults = ["the matrix"] if after is None else ["the before table", "the after table"]
    tables = _read(sources, defaults, options)
    check_orientation(tables)
    tables = split_conditions(_annotated(tables, options), paired, options)
    return make_conditions(tables, paired, listed, equal_mass, options)


def load_time_courses(series: Any, *, regulators: Any = None, targets: Any = None, **reading: Any) -> TimeCourses:
    """Read and check time courses: one source or a list, each holding one experiment or several.

    A source is a path, a genes x times DataFrame or an AnnData object. `reading` takes the fields of
    `SeriesOptions`.
    """
    options = SeriesOptions.of(reading)
    sources = list(series) if isinstance(series, list | tuple) else [series]
    if not sources:
        raise InputError("No time course was given.")
    limits.check_limit(len(sources), limits.MAX_EXPERIMENTS, "experiments", "the input")
    listed = [None if names is None else read_names(names) for names in (regulators, targets)]
    tables = _read(sources, [f"experiment {number}" for number in range(1, len(sources) + 1)], options)
    if options.sample_sheet is None:
        tables = [orient_series(table, options) for table in tables]
    experiments = [one for table in _annotated(tables, options) for one in split_series(table, options)]
    return make_time_courses(experiments, listed[0], listed[1], options)


def read_matrix(source: Any, **reading: Any) -> pd.DataFrame:
    """Read any supported source as a genes x samples DataFrame, in its own order and with its own values.

    A sparse source gives sparse columns. `reading` takes the fields of `Reading`, such as `layer`.
    """
    options = Reading.of(reading)
    (table,) = _annotated(_read([source], ["the matrix"], options), options)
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


def _read(sources: Sequence[Any], defaults: Sequence[str], options: Reading) -> list[Matrix]:
    """Read every source, refusing options that none of them can honour."""
    sheets = list(options.worksheet) if isinstance(options.worksheet, list | tuple) else [options.worksheet]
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


def _annotated(tables: list[Matrix], options: Reading) -> list[Matrix]:
    for table in tables:
        limits.check_shape(len(table.genes), len(table.samples), table.label)
    if options.sample_sheet is None:
        return tables
    sheet = read_sample_sheet(options.sample_sheet)
    return [join_sheet(table, sheet) for table in tables]
