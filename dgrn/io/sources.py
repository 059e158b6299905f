"""Choosing the reader for a source."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn.data.limits import check_shape
from dgrn.data.matrix import Matrix
from dgrn.data.options import Reading
from dgrn.errors import InputError
from dgrn.io.delimited import read_delimited
from dgrn.io.frames import read_frame, read_parquet


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def existing(source: Any) -> Path:
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"There is no file {source}.")
    return path


def read_source(source: Any, label: str, options: Reading) -> Matrix:
    if isinstance(source, pd.DataFrame):
        table = read_frame(source, label, options)
    else:
        table = read_delimited(existing(source), label, options)
    if options.samples_in_rows is not None and not table.oriented:
        table = table.transposed() if options.samples_in_rows else replace(table, oriented=True)
    return table
