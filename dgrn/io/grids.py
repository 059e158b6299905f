"""A file as a grid of cells in text: the first step for lists, sample sheets and edge tables."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow.compute as pc

from dgrn.data import limits
from dgrn.data.options.reading import Decoding
from dgrn.errors import InputError
from dgrn.io.delimited import is_aligned, is_interrupted, parse
from dgrn.io.files import TextFile
from dgrn.io.text import HEAD_LINES, Head, Row, padded, read_head, split_rows, table_start
from dgrn.io.workbooks import as_row, is_workbook, read_cells

_FIRST_COLUMNS = 100
_SECTION = re.compile(r"\[\w+\]")  # of Illumina's sample sheets


class Grid(NamedTuple):
    """The table of a file, without its titles, comments and empty lines."""

    rows: pd.DataFrame  # as typed but for surrounding spaces, a header included; the index is the line in the file
    comments: list[list[str]]  # the cells of the comment lines above it, without their marks
    typed: list[list[Any]] | None = None  # a worksheet's own cells, by line

    def from_header(self, is_header: Callable[[list[str]], Any]) -> "Grid":
        """Without a first row that only groups the columns of the header under it."""
        first = [list(row) for row in self.rows.iloc[:2].to_numpy()]
        grouping = len(first) == 2 and is_header(first[1]) and not is_header(first[0])
        return self._replace(rows=self.rows.iloc[1:]) if grouping else self

    @property
    def commented_header(self) -> list[str] | None:
        """The last comment, if it has a cell for each column."""
        last = self.comments[-1] if self.comments else []
        used = max((at + 1 for at, cell in enumerate(last) if cell), default=0)
        return padded(last, self.rows.shape[1]) if 1 < used <= self.rows.shape[1] <= len(last) else None


def open_text(path: Path, options: Decoding | None) -> TextFile:
    return TextFile.of(path, options.encoding if options else ())


def read_grid(source: Path | TextFile, options: Decoding | None, most: int, likely: str, marked: bool = False) -> Grid:
    """Read text or a workbook of at most `most` rows. `likely` matches the name of the worksheet that is meant.

    With `marked`, rows of the table that start as comments do are kept.
    """
    if isinstance(source, Path) and is_workbook(source):
        cells = read_cells(source, source.name, likely=likely)
        rows = [as_row(row, line) for line, row in enumerate(cells, 1)]
        start, comments = _start(Head([], "\t", rows[: 2 * HEAD_LINES]))
        return Grid(_frame(rows[start:], marked), comments, cells)
    file = open_text(source, options) if isinstance(source, Path) else source
    head = read_head(file)
    start, comments = _start(head)
    file.check_length(min(most, limits.MAX_TEXT_CELLS // max([1, *(len(row.cells) for row in head.rows[-1:])])))
    if start < len(head.rows) >= HEAD_LINES and (frame := _regular(file, head, start)) is not None:
        return Grid(frame, comments)
    with file.reading():
        return Grid(_frame(islice(split_rows(file.lines(), head.delimiter, file.label), start, None), marked), comments)


def first_rows(path: Path, options: Decoding | None) -> Grid:
    """The start of a file's table, to tell what kind it is. Empty for a workbook of several tables."""
    if is_workbook(path):
        with suppress(InputError):
            grid = read_grid(path, options, 0, "^$")
            return grid._replace(rows=grid.rows.iloc[:HEAD_LINES, :_FIRST_COLUMNS])
        return Grid(pd.DataFrame(), [])
    head = read_head(open_text(path, options))
    head = head._replace(rows=[row._replace(cells=row.cells[:_FIRST_COLUMNS]) for row in head.rows])
    start, comments = _start(head)
    return Grid(_frame(head.rows[start:], False), comments)


def _start(head: Head) -> tuple[int, list[list[str]]]:
    """The table's first row, and the comments above it."""
    data = [
        at + 1 for at, row in enumerate(head.rows) if row.filled == 1 and re.fullmatch(r"\[(\w+_)?Data\]", row.cells[0])
    ]
    start = data[0] if data else table_start(head.rows)
    return start, [row.uncommented(head.delimiter) for row in head.rows[:start] if row.comment]


def _frame(rows: Iterable[Row], marked: bool) -> pd.DataFrame:
    section = takewhile(lambda row: row.filled != 1 or not _SECTION.fullmatch(row.cells[0]), rows)
    kept = [row for row in section if row.filled and (not row.comment or (marked and row.filled > 1))]
    width = max((len(row.cells) for row in kept), default=0)
    return pd.DataFrame([padded(row.cells, width) for row in kept], index=[row.line for row in kept], dtype=object)


def _regular(file: TextFile, head: Head, start: int) -> pd.DataFrame | None:
    """A long table by Arrow; None if it is ragged or interrupted."""
    first, width = head.rows[start], len(head.rows[-1].cells)
    if is_aligned(head, first.line) or len(first.cells) > width:
        return None
    with file.reading():
        table = parse(file.after(head.lines[: first.line]), head.delimiter, width, [])
    if table is None or is_interrupted(table):
        return None
    rest = pd.DataFrame({at: pc.utf8_trim_whitespace(table[at]).to_pandas().astype(object) for at in range(width)})
    rest.index += first.line + 1
    blank = rest[rest[0] == ""]
    return pd.concat(
        [
            _frame([first._replace(cells=padded(first.cells, width))], False),
            rest.drop(blank.index[(blank == "").all(axis=1)]),
        ]
    )
