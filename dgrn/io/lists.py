"""Lists of gene names."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from dgrn.data import limits
from dgrn.data.listed import Listed
from dgrn.data.names import as_names, few, plural
from dgrn.data.options.reading import Decoding
from dgrn.errors import InputError
from dgrn.io.column_names import GENE_HEADER
from dgrn.io.files import existing, is_path
from dgrn.io.grids import Grid, read_grid

# TF alone is also transferrin's symbol, so it is a header only beside other columns.
_LIST_HEADER = re.compile(r"(?i)tfs|tf[ _.]?(name|symbol)s?|regulators?|transcription[ _.]factors?|x")
_VERDICT = re.compile(r"(?i)(is[ _.]?(a[ _.])?)?(tf|regulator|transcription[ _.]factor)[?.]?|include|use|keep")
_YES, _NO = ("yes", "y", "true", "1"), ("no", "n", "false", "0", "")


def read_names(source: Any, options: Decoding | None = None) -> Listed:
    """Gene names, in order and without repeats, from an iterable or from a file with one a line.

    A file may have comments, a header and further columns, or all its names on one line.
    """
    notes: list[str] = []
    if is_path(source):
        try:
            path = existing(source)
        except InputError as error:
            raise InputError(f"{error} A list of genes is a file with one name a line or, in Python, a list.") from None
        names: Iterable[Any] = _listed(
            read_grid(path, options, limits.MAX_GENES, "gene|tf|regulator|list"), path.name, notes
        )
    elif isinstance(source, pd.DataFrame):
        names = _from_table(source, "the list", notes) if source.shape[1] else source.index
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        names = source
    else:
        raise InputError(f"A list of genes is a path or a list of names, not {source!r}.")
    listed = Listed(name for name in dict.fromkeys(as_names(list(names))) if name)
    listed.notes = source.notes if isinstance(source, Listed) else notes
    return listed


def _name_column(header: list[str]) -> int | None:
    found = [
        at
        for at, name in enumerate(header)
        if GENE_HEADER.fullmatch(name) or _LIST_HEADER.fullmatch(name) or (name.upper() == "TF" and len(header) > 1)
    ]
    return min(found, key=lambda at: not re.search("(?i)symbol|name|tf|reg", header[at]), default=None)


def is_list_header(header: list[str]) -> bool:
    return _name_column(header) is not None or any(map(_VERDICT.fullmatch, header[1:]))


def _from_table(table: pd.DataFrame, label: str, notes: list[str]) -> list[str]:
    """The column of names, less the rows that a column such as 'Is TF?' denies."""
    header = list(as_names(table.columns))
    answers = {
        at: pd.Series(as_names(table.iloc[:, at]), dtype=object).str.lower()
        for at, name in enumerate(header)
        if _VERDICT.fullmatch(name)
    }
    verdict = next((at for at, own in answers.items() if own.isin(_YES + _NO).all() and len(header) > 1), None)
    column = _name_column(["" if at == verdict else name for at, name in enumerate(header)]) or 0
    names = as_names(table.iloc[:, column])
    if verdict is not None:
        wanted = answers[verdict].isin(_YES).to_numpy()
        if not wanted.all():
            notes.append(
                f"Left out {plural(int((~wanted).sum()), 'row')} of {label} without a yes under {header[verdict]!r}."
            )
        names = names[wanted]
    if others := [name for at, name in enumerate(header) if name and at not in (column, verdict)]:
        notes.append(f"Took the names in {label} from its column {header[column]!r}, and ignored {few(others)}.")
    return list(names)


def _listed(grid: Grid, label: str, notes: list[str]) -> list[str]:
    rows = grid.rows.loc[:, (grid.rows != "").any()]
    if len(rows) <= 1:
        return rows.to_numpy().ravel().tolist()
    header = list(rows.iloc[0])
    if is_list_header(header):
        short = header[-1] == "" and rows.iloc[1, -1] != "" and rows.iloc[1, 0].isdecimal()  # R's row numbers
        names = _from_table(rows.iloc[1:].set_axis(["", *header[:-1]] if short else header, axis=1), label, notes)
    elif (commented := grid.commented_header) and _name_column(commented) is not None:
        names = _from_table(grid.rows.set_axis(commented, axis=1), label, notes)
    else:
        numbered = rows.shape[1] > 1 and list(rows.iloc[:, 0]) == [str(n) for n in range(1, len(rows) + 1)]
        names = list(rows.iloc[:, int(numbered)])
        if rows.shape[1] > 1 + numbered:
            notes.append(f"Took the names in {label} from column {1 + numbered} of its {rows.shape[1]}.")
    return [re.sub(r"\s+#.*|[,;]$", "", name) for name in names]
