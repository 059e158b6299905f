"""Delimited text: opening it, finding its delimiter and where its table starts, and reading it as strings."""

import csv
import io
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from dgrn.errors import InputError

Source = str | os.PathLike[str] | bytes  # a path, or the text itself
SPACES = " "  # as a delimiter: any run of spaces and tabs
COMPRESSED = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
HEAD_LINES = 60

_DELIMITERS = ("\t", ";", ",", "|", SPACES)
_COMMENT = re.compile(r'\s*"?(#|!|//|%)')


class Row(NamedTuple):
    """A row's cells without surrounding spaces, and the line on which it ends, counted from 1."""

    cells: list[str]
    line: int

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def comment(self) -> bool:
        return bool(self.cells) and is_comment(self.cells[0])


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line)) and not line.startswith(("#N/A", "#NAME", "#REF"))


def padded(cells: list[str], width: int) -> list[str]:
    return [*cells[:width], *[""] * (width - len(cells))]


def label_of(source: Source) -> str:
    return "the table" if isinstance(source, bytes) else Path(source).name


def open_bytes(source: Source) -> Any:
    """A binary stream, decompressed if the name ends in .gz, .bz2 or .zst."""
    if isinstance(source, bytes):
        # A copy that Arrow owns. Its threads may let go of it while Python exits, when they must not call Python.
        copy = pa.BufferOutputStream()
        copy.write(source)
        return pa.BufferReader(copy.getvalue())
    return pa.input_stream(Path(source).expanduser(), compression=COMPRESSED.get(Path(source).suffix.lower()))


@contextmanager
def explained(label: str) -> Iterator[None]:
    """Turn a failure to open or decode a file into a refusal."""
    try:
        yield
    except UnicodeDecodeError:
        raise not_utf8(label) from None
    except FileNotFoundError:
        raise InputError(f"There is no file {label}.") from None
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        raise InputError(f"Cannot read {label}: {error}. Is it complete, and of the kind its name says?") from None


def not_utf8(label: str) -> InputError:
    return InputError(
        f"{label} is not UTF-8 text. Save it as UTF-8 ('CSV UTF-8' in Excel); if it is compressed or in "
        "another format, give it the usual suffix (.gz, .xlsx, .h5ad)."
    )


def read_lines(source: Source, label: str) -> Iterator[str]:
    """The lines with their ends. A byte order mark stays on the first, so that bytes can be counted."""
    with explained(label), io.TextIOWrapper(open_bytes(source), encoding="utf-8", newline="") as text:
        for line in text:
            if "\0" in line:
                raise not_utf8(label)
            yield line


def read_head(source: Source, label: str) -> list[str]:
    """The first lines: all the leading comments and some of the table."""
    head, count = [], 0
    for line in read_lines(source, label):
        head.append(line)
        count += bool(line.strip()) and not is_comment(line)
        if count == HEAD_LINES:
            break
    return head


def split_rows(lines: Iterable[str], delimiter: str, label: str | None = None) -> Iterator[Row]:
    """Split lines into cells. A quoted cell may hold the delimiter or a line break; a comment is one line.

    With the file's `label`, a quotation mark that is left open, and so would swallow rows, is refused.
    """

    def prepared() -> Iterator[str]:
        for line in lines:
            line = line.lstrip("\ufeff")
            if is_comment(line) and line.count('"') % 2:
                line = line.replace('"', "")
            yield line.replace("\t", " ").strip() if delimiter == SPACES else line

    reader = csv.reader(prepared(), delimiter=delimiter, skipinitialspace=True)
    line = 0
    for cells in reader:
        if label and reader.line_num > line + 1:
            for cell in cells:
                if ("\n" in cell or "\r" in cell) and (len(cells) == 1 or cell.count(delimiter) >= len(cells) - 1):
                    raise InputError(f"A quotation mark on line {line + 1:,} of {label} is not closed. Remove it.")
        line = reader.line_num
        yield Row([cell.strip() for cell in cells], line)


def find_delimiter(head: list[str]) -> str:
    """The delimiter that gives most lines the same number of cells, preferring tab, then semicolon, then comma."""
    lines = [line for line in head if line.strip() and not is_comment(line.lstrip("\ufeff"))]
    best, best_score = "\t", 0.0
    for delimiter in _DELIMITERS:
        if not any(delimiter in line for line in lines):
            continue
        try:
            widths = [len(row.cells) for row in split_rows(lines, delimiter)]
        except csv.Error:  # a long line that this delimiter does not split
            continue
        width, count = Counter(widths[::-1]).most_common(1)[0]
        # R leaves the first cell out of a header, and some tools leave out empty cells at the end of a row.
        score = count + 0.9 * sum(1 < other != width for other in widths) * (delimiter == "\t")
        score += 0.9 * (delimiter != "\t" and width > 2 and width - 1 in widths[: widths.index(width)])
        if delimiter == SPACES and best_score:
            score /= 2  # text has spaces anyway
        if width > 1 and score > best_score:
            best, best_score = delimiter, score
    return best


def table_start(rows: list[Row]) -> int:
    """The index of the first row that is neither a comment nor a title: one about as full as those below."""
    body = [row for row in rows if row.filled and not row.comment]
    if not body:
        return len(rows)
    filled = sorted(row.filled for row in body)[len(body) // 2]
    width = Counter(len(row.cells) for row in reversed(body)).most_common(1)[0][0]
    for at, row in enumerate(rows):
        used = max((place + 1 for place, cell in enumerate(row.cells) if cell), default=0)
        corner = row.filled == used - 1 and not row.cells[0]  # a header may leave its first cell empty
        full = row.filled + corner >= min(filled, filled // 2 + 1) and len(row.cells) >= filled - 1
        if full and used <= width + 1 and not row.comment:
            return at
    return rows.index(body[0])


def read_rows(source: Source, label: str | None = None) -> Iterator[Row]:
    """The rows of a delimited file's table, header included, without titles, comments and empty lines."""
    label = label or label_of(source)
    head = read_head(source, label)
    delimiter = find_delimiter(head)
    with explained(label):
        start = table_start(list(split_rows(head, delimiter)))
        rows = islice(split_rows(read_lines(source, label), delimiter, label), start, None)
        yield from (row for row in rows if row.filled and not row.comment)


def read_strings(source: Source, label: str | None = None) -> pd.DataFrame:
    """A delimited file as a table of strings, exactly as typed but for surrounding spaces.

    A header is the first row like any other. Columns are numbered from 0, the index is the line in the file,
    and short rows are padded with "". Titles, comments and empty lines are left out.
    """
    rows = list(read_rows(source, label))
    width = max((len(row.cells) for row in rows), default=0)
    return pd.DataFrame([padded(row.cells, width) for row in rows], index=[row.line for row in rows], dtype=object)
