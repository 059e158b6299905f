"""Lists of gene names, and sample sheets."""

from typing import Any

import pandas as pd

from dgrn.data.names import as_text
from dgrn.io import text
from dgrn.io.sources import existing, is_path


def read_names(source: Any) -> list[str]:
    """Gene names from a file with one a line, or from any iterable; in order, without repeats."""
    if is_path(source):
        source = [row.cells[0] for row in text.read_rows(existing(source))]
    return [name for name in dict.fromkeys(map(as_text, source)) if name]


def read_sample_sheet(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source.reset_index()
    rows = text.read_strings(existing(source))
    return rows.iloc[1:].set_axis(list(rows.iloc[0]), axis=1)
