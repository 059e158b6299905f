"""What GCT files and GEO series matrices say before their tables."""

from collections import defaultdict

import pandas as pd

from dgrn.data.limits import check_shape
from dgrn.errors import InputError
from dgrn.io.text import Row


def is_gct(rows: list[Row]) -> bool:
    return bool(rows) and rows[0].cells[:1] in (["#1.2"], ["#1.3"])


def gct_layout(rows: list[Row], label: str) -> tuple[int, int, int, tuple[int, int]]:
    """The header's row, the numbers of gene annotation columns and sample annotation rows, and the shape."""
    filled = [at for at, row in enumerate(rows) if row.filled]
    sizes = " ".join(rows[filled[1]].cells).split() if len(filled) > 2 else []
    if len(sizes) not in (2, 4) or not all(size.isdecimal() for size in sizes):
        raise InputError(f"{label} starts as a GCT file, but its second line does not give the table's size.")
    genes, samples, columns, extra = [*map(int, sizes), 1, 0][:4]
    check_shape(genes, samples, label)
    if len(sizes) == 2 and rows[filled[2]].filled == samples + 1:
        columns = 0  # some writers leave out the Description column
    return filled[2], columns, extra, (genes, samples)


def geo_annotations(rows: list[Row], label: str) -> pd.DataFrame | None:
    """A series matrix's sample annotations, with a column for each characteristic; None for other files."""
    marks = [row.cells[0] for row in rows if row.filled]
    if "!series_matrix_table_begin" not in marks:
        return None
    after = marks[marks.index("!series_matrix_table_begin") + 1 :]
    if len(after) < 2 or after[1] == "!series_matrix_table_end":
        raise InputError(
            f"The table in {label} is empty: this GEO series matrix describes its samples but has no expression "
            "values, as is usual for sequencing. Download the counts from the series' supplementary files."
        )
    return geo_samples(rows)


def geo_samples(rows: list[Row]) -> pd.DataFrame:
    """The `!Sample_` lines as a sample sheet."""
    columns: dict[str, dict[int, str]] = defaultdict(dict)
    for row in rows:
        if row.filled and row.cells[0].startswith("!Sample_"):
            field = row.cells[0].removeprefix("!Sample_")
            for sample, cell in enumerate(row.cells[1:]):
                # Each cell names its own characteristic: samples need not list them in the same order.
                key, colon, value = cell.partition(":")
                if field.startswith("characteristics") and colon:
                    columns[key.strip()].setdefault(sample, value.strip())
                elif cell:
                    columns[field].setdefault(sample, cell)
    return pd.DataFrame(columns, dtype=object).sort_index().fillna("")
