"""Lines of delimited text as rows of cells, and where their table starts."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dgrn.data import limits
from dgrn.errors import InputError
from dgrn.io.files import TextFile

SPACES = " "  # as a delimiter: any run of spaces and tabs
HEAD_LINES = 60
_WIDE_HEAD = 8, 1 << 19  # lines and characters: very wide tables show their layout in a few lines
_SNIFFED = 30, 400  # lines, and characters of each, from which the delimiter is told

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

    def uncommented(self, delimiter: str) -> list[str]:
        """The cells of a header that was written as a comment."""
        cells = [self.cells[0].lstrip("#%!/ "), *self.cells[1:]]
        return cells[1:] if delimiter == SPACES and not cells[0] else cells


class Head(NamedTuple):
    """A file's first lines: all the leading comments and some of the table."""

    lines: list[str]
    delimiter: str
    rows: list[Row]


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line)) and not line.startswith(("#N/A", "#NAME", "#REF"))


def padded(cells: list[str], width: int) -> list[str]:
    return [*cells[:width], *[""] * (width - len(cells))]


def read_head(file: TextFile, length: int = HEAD_LINES) -> Head:
    lines: list[str] = []
    count = size = 0
    for line in file.lines():
        lines.append(line)
        count += bool(line.strip()) and not is_comment(line)
        size += len(line)
        if count == length or (length == HEAD_LINES and count >= _WIDE_HEAD[0] and size > _WIDE_HEAD[1]):
            break
        if len(lines) > limits.MAX_PREAMBLE or size > 4 * limits.MAX_LINE:
            if count:
                break
            raise InputError(f"{file.label} has no table within its first {len(lines) - 1:,} lines.")
    delimiter = find_delimiter(lines)
    with file.reading():
        return Head(lines, delimiter, list(split_rows(lines, delimiter)))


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
    """CleverCSV chooses, where more than one possible delimiter is in the table's lines."""
    lines = [line.lstrip("\ufeff")[: _SNIFFED[1]].rstrip("\r\n") for line in head]
    lines = [line for line in lines if line.strip() and not is_comment(line)][-_SNIFFED[0] :]
    marks = [mark for mark in _DELIMITERS if 2 * sum(mark in line for line in lines) >= len(lines) > 0]
    if len(marks) > 1:
        import clevercsv

        dialect = clevercsv.Sniffer().sniff("\n".join(lines), marks)
        marks.insert(0, (dialect and dialect.delimiter) or "")
    return next(filter(None, marks), "\t")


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
