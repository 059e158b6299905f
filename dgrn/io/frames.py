"""An expression matrix from a DataFrame."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dgrn.data.limits import MAX_CELLS, check_limit
from dgrn.data.names import as_names, as_text
from dgrn.data.options.reading import Reading
from dgrn.data.study import Study
from dgrn.errors import InputError
from dgrn.io.columns import assign_roles, build_matrix, parse_columns

_FIRST = 60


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
        None if known else list(as_names(column(at).take(range(min(_FIRST, len(frame))))))
        for at, known in enumerate(numeric)
    ]
    roles = assign_roles(header, first, options, label)
    genes = as_names(column(roles.names))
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
            pa.array(column(at).to_numpy(np.float64, na_value=np.nan))
            if numeric[at]
            else pa.array(as_names(column(at)), pa.string())
            for at in roles.values
        ]
        values = parse_columns(columns, [header[at] for at in roles.values], genes, options.decimal, label, ",")
    return build_matrix(header, roles, column, values, genes, label)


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
