"""Lists of gene names, and sample sheets."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from dgrn.data.names import as_names, as_text
from dgrn.errors import InputError
from dgrn.io import text
from dgrn.io.columns import GENE_HEADER
from dgrn.io.preambles import geo_samples
from dgrn.io.sources import ARROW, as_readable_text, existing, is_path, read_arrow
from dgrn.io.workbooks import is_workbook, worksheet_text

# TF alone is also transferrin's symbol, so it is a header only beside other columns.
_LIST_HEADER = re.compile(r"(?i)tfs|tf[ _.]?(name|symbol)s?|regulators?|transcription[ _.]factors?|x")


def _text_of(source: Any) -> tuple[text.Source, str]:
    path = existing(source)
    return worksheet_text(path, path.name) if is_workbook(path) else as_readable_text(path, path.name), path.name


def read_names(source: Any, options: Any = None) -> list[str]:
    """Gene names, in order and without repeats, from an iterable or from a file with one a line.

    A file may have comments, a header and further columns, or all its names on one line.
    """
    if is_path(source):
        try:
            existing(source)
        except InputError as error:
            raise InputError(f"{error} A list of genes is a file with one name a line or, in Python, a list.") from None
        names: Iterable[Any] = _listed(text.read_strings(*_text_of(source)))
    elif isinstance(source, pd.DataFrame):
        names = source.iloc[:, _name_column(list(as_names(source.columns))) or 0] if source.shape[1] else source.index
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        names = source
    else:
        raise InputError(f"A list of genes is a path or a list of names, not {source!r}.")
    return [name for name in dict.fromkeys(map(as_text, names)) if name]


def _name_column(header: list[str]) -> int | None:
    found = [
        at
        for at, name in enumerate(header)
        if GENE_HEADER.fullmatch(name) or _LIST_HEADER.fullmatch(name) or (name.upper() == "TF" and len(header) > 1)
    ]
    return min(found, key=lambda at: not re.search("(?i)symbol|name|tf|reg", header[at]), default=None)


def _listed(rows: pd.DataFrame) -> list[str]:
    rows = rows.loc[:, (rows != "").any()]
    if len(rows) <= 1:
        return rows.to_numpy().ravel().tolist()
    column = _name_column(list(rows.iloc[0]))
    if column is None:
        numbered = rows.shape[1] > 1 and list(rows.iloc[:, 0]) == [str(n) for n in range(1, len(rows) + 1)]
        names = rows.iloc[:, int(numbered)]
    else:
        short = rows.iloc[0, -1] == "" and rows.iloc[1, -1] != ""  # R has no header cell for its row numbers
        names = rows.iloc[1:, column + int(short)]
    return [re.sub(r"\s+#.*|[,;]$", "", name) for name in names]


def read_sample_sheet(source: Any) -> pd.DataFrame:
    """A table with a row for each sample: a DataFrame, delimited text, a spreadsheet or a GEO series matrix."""
    if is_path(source) and existing(source).suffix.lower() in ARROW:
        source = read_arrow(existing(source), existing(source).name)
    if isinstance(source, pd.DataFrame):
        named = not isinstance(source.index, pd.RangeIndex)
        sheet = source.reset_index(drop=not named, allow_duplicates=True)
    elif is_path(source):
        sheet = _sheet_of_text(*_text_of(source))
    else:
        raise InputError(f"A sample sheet is a path or a DataFrame, not a {type(source).__name__}.")
    if sheet.empty:
        raise InputError("The sample sheet has no rows. It needs a header, then a row for each sample.")
    return sheet.set_axis(list(as_names(sheet.columns)), axis=1)


def _sheet_of_text(content: text.Source, label: str) -> pd.DataFrame:
    head = text.read_head(content, label)
    if any(line.startswith("!Sample_geo_accession") for line in head):
        return geo_samples(list(text.split_rows(head, "\t")))
    rows = list(text.read_rows(content, label))
    if len(rows) < 2:
        return pd.DataFrame()
    header = rows[0].cells
    if all(len(row.cells) == len(header) + 1 and row.cells[-1] for row in rows[1:]):
        header = ["", *header]  # R's write.table
    return pd.DataFrame([text.padded(row.cells, len(header)) for row in rows[1:]], columns=header, dtype=object)
