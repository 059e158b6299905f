"""An expression matrix from a DataFrame, or from a Parquet or Feather file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn.data.limits import MAX_CELLS, MAX_VALUES, check_limit
from dgrn.data.names import as_names, as_text
from dgrn.data.options.reading import Reading
from dgrn.data.study import Study
from dgrn.errors import InputError
from dgrn.io.columns import assign_roles, build_study
from dgrn.io.files import unreadable
from dgrn.io.headers import read_header
from dgrn.io.numbers import all_numbers, parse_columns

ARROW = (".parquet", ".pq", ".feather", ".arrow")
_FIRST = 60


def read_arrow(path: Path, label: str, most: int = MAX_CELLS) -> pd.DataFrame:
    """A Parquet or Feather file of at most `most` rows, as pandas sees it."""
    from pyarrow import dataset

    feather = path.suffix.lower() in ARROW[2:]
    with unreadable(label, f"a {path.suffix} file"):
        file = dataset.dataset(path, format="feather" if feather else "parquet")
        rows = file.count_rows()
        check_limit(rows, most, "rows", label)
        check_limit(rows * len(file.schema), MAX_VALUES, "values", label)
        return pd.read_feather(path) if feather else pd.read_parquet(path)


def read_frame(frame: pd.DataFrame, label: str, options: Reading) -> Study:
    """Read a genes x samples DataFrame. Numbers of one type are not copied."""
    if frame.empty:
        raise InputError(f"There are no values in {label}: its shape is {frame.shape}.")
    check_limit(len(frame), MAX_CELLS, "rows", label)
    levels = frame.index.nlevels
    header = [*map(as_text, frame.index.names), *as_names(frame.columns)]
    types = frame.dtypes.tolist()

    def column(at: int) -> Any:
        return frame.index.get_level_values(at) if at < levels else frame.iloc[:, at - levels]

    numeric = [False] * levels + [dtype.kind in "fiub" for dtype in types]
    first = [
        None if known and at > 1 else list(as_names(column(at).take(range(min(_FIRST, len(frame))))))
        for at, known in enumerate(numeric)
    ]
    roles = assign_roles(header, first, options, label)
    samples = [name for at, name in zip(roles.values, roles.samples, strict=True) if at >= levels]
    roles = roles._replace(names=roles.names or 0, samples=samples)  # an index is never values
    names = np.asarray(column(roles.names or 0))
    used = [at - levels for at in roles.values if at >= levels]
    roles = roles._replace(values=[at + levels for at in used])
    part = frame if len(used) == frame.shape[1] else frame.iloc[:, used]
    kinds = {types[at] for at in used}
    if all(isinstance(kind, pd.SparseDtype) for kind in kinds):
        values = _sparse_values(part)
    elif all(numeric[at] for at in roles.values):
        plain = len(kinds) == 1 and isinstance(types[used[0]], np.dtype)
        values = part.to_numpy() if plain else part.to_numpy(np.float64, na_value=np.nan)
    else:
        columns = [
            column(at).to_numpy(np.float64, na_value=np.nan) if numeric[at] else column(at).to_numpy(object)
            for at in roles.values
        ]
        values = parse_columns(columns, samples, names.item, options.decimal, label, ",")

    def described(at: int) -> np.ndarray:
        return np.asarray(column(at)) if at == roles.names or numeric[at] else as_names(column(at))

    study = build_study(header, roles, described, values, label)
    if frame.columns.nlevels > 1 and len(study.samples) == len(used):
        heads = [
            [as_text(name), *as_names(frame.columns.get_level_values(at))]
            for at, name in enumerate(frame.columns.names)
        ]
        said = read_header(heads, len(heads) - 1, 0, [at + 1 for at in used], label)
        study = replace(study, annotations=said.annotations).noting(*said.notes)
    typed_samples = all_numbers(frame.columns.to_numpy()[used])
    return replace(study, typed_genes=all_numbers(names), typed_samples=typed_samples)


def _sparse_values(frame: pd.DataFrame) -> Any:
    """A CSC matrix, if the values left out are zeros."""
    from scipy import sparse

    arrays = [column.array for _, column in frame.items()]
    fills = pd.Series([array.fill_value for array in arrays], dtype=float)
    # From version 3, pandas shows as NaN the zeros that SciPy leaves out.
    if int(pd.__version__.partition(".")[0]) >= 3 and all(array.sp_values.all() for array in arrays):
        fills = fills.fillna(0)
    if (fills != 0).any():
        return frame.to_numpy(np.float64)
    starts = np.cumsum([0, *(array.npoints for array in arrays)])
    rows = np.concatenate([array.sp_index.to_int_index().indices for array in arrays])
    return sparse.csc_array((np.concatenate([array.sp_values for array in arrays]), rows, starts), frame.shape)
