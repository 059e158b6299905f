"""Where an expression table's header and rows are, among titles, comments and remarks."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from dgrn.data.names import as_names, few, plural, shape_of
from dgrn.data.options.reading import Reading
from dgrn.data.study import Study
from dgrn.data.vocabulary import TIME_HEADER
from dgrn.errors import InputError
from dgrn.io.column_names import GENE_HEADER
from dgrn.io.columns import Roles, assign_roles
from dgrn.io.headers import describes_samples, read_header
from dgrn.io.numbers import MISSING, text_share
from dgrn.io.text import SPACES, Row, padded, table_start

_MOST_HEADER_ROWS = 6
_LABEL = re.compile(
    r"(?i)^[tx]?$|gene|probe|sample|feature|symbol|transcript|protein"
    r"|(?<![a-z])(id|name|index|orf|locus|time|hour|min|day)s?(?![a-z0-9])|timepoint"
)


class Layout(NamedTuple):
    """What the first rows say about a table."""

    header: list[str]  # as wide as the rows
    body: list[Row]  # the first rows of values
    heads: list[Row]  # the header's rows, top to bottom
    main: int  # which of them tells the samples apart best
    titles: list[Row]  # rows above them that are no comments

    @property
    def skip(self) -> int:
        """The lines before the values."""
        return self.heads[-1].line

    def roles(self, options: Reading, label: str) -> Roles:
        first = list(zip(*(padded(row.cells, len(self.header)) for row in self.body), strict=True))
        return assign_roles(self.header, first, options, label)

    def described(self, study: Study, roles: Roles) -> Study:
        """The study with what the rows above its values say."""
        if self.titles:
            skipped = few(next(filter(None, row.cells)) for row in self.titles)
            study = study.noting(
                f"Skipped {plural(len(self.titles), 'line')} above the header of {study.label}: {skipped}."
            )
        if len(self.heads) == 1:
            return study
        columns = [at for at in roles.values if self.header[at]]
        rows = [padded(row.cells, len(self.header)) for row in self.heads]
        header = read_header(rows, self.main, roles.names or 0, columns, study.label)
        return replace(study, samples=as_names(header.samples), annotations=header.annotations).noting(*header.notes)


def _numeric(row: Row) -> bool:
    """Whether a row could be a gene's: annotations may lead or trail, but it has numbers too."""
    cells = row.cells[1:]
    return text_share(cells if len(cells) < 100 else cells[:: len(cells) // 50]) < 1


def _remark(row: Row, width: int) -> bool:
    """Whether a row under the header is a comment, and not a gene whose name starts as one does."""
    if not row.comment:
        return False
    return (
        len(row.cells) < width or row.filled < 2 or not re.match(r"[#!%/]+[^#!%/\s]", row.cells[0]) or not _numeric(row)
    )


def find_layout(rows: list[Row], delimiter: str, label: str) -> Layout:
    """From a table's first rows."""
    if not any(row.filled for row in rows):
        raise InputError(f"{label} is empty.")
    start = table_start(rows)
    if start == len(rows):
        raise InputError(f"{label} has only comment lines, and no table.")
    row = rows[start]
    if row.filled < 2:
        raise InputError(
            f"{label} has one column ({few(r.cells[0] for r in rows[start:] if r.filled)}). An expression table "
            "has gene names and a column for each sample, separated by tabs, commas, semicolons or spaces."
        )
    below = [at for at in range(start + 1, len(rows)) if rows[at].filled and not _remark(rows[at], row.filled)]
    if below and _looks_like_values(row, [rows[at] for at in below]):
        # NumPy and others write the header as a comment.
        cells = rows[start - 1].uncommented(delimiter) if start and rows[start - 1].comment else []
        if len(cells) not in (len(row.cells), len(row.cells) - 1) or len(cells) < 2:
            raise InputError(
                f"{label} seems to have no header: its table starts with {few(row.cells)}. The first row must name "
                "the samples or times. If this is that row, make its first cell 'gene'."
            )
        rows = [*rows[: start - 1], Row(cells, rows[start - 1].line), *rows[start:]]
        return layout_of(rows, [start - 1], start - 1, label)
    above = (at for at in reversed(range(start)) if rows[at].filled > 1 and delimiter != SPACES)
    heads = sorted([start, *takewhile(lambda at: _spans_columns(rows[at], row), above)])
    under: list[int] = []
    for at in below[:_MOST_HEADER_ROWS]:
        if not _continues_header(rows[at], row):
            heads += under
            break
        under.append(at)

    def telling(at: int) -> tuple[int, bool]:
        cells = rows[at].cells
        return len(set(cells[1:]) - {""}), bool(GENE_HEADER.fullmatch(cells[0]))

    return layout_of(rows, heads, max(heads, key=telling), label)


def _spans_columns(row: Row, header: Row) -> bool:
    """Whether the row above a header labels groups of its columns, and is no title."""
    if row.comment or sum(map(bool, row.cells[1:])) < 2 or len(row.cells) > len(header.cells) + 1:
        return False
    return not row.cells[0] or bool(GENE_HEADER.fullmatch(row.cells[0])) or describes_samples(row.cells[0])


def _continues_header(row: Row, header: Row) -> bool:
    if not _numeric(row) or GENE_HEADER.fullmatch(row.cells[0]):
        return True
    cells, above = [cell for cell in row.cells[1:] if cell], header.cells[1 : len(row.cells)]
    repeating = len(set(cells)) < len(cells)
    if describes_samples(row.cells[0]):
        return repeating or bool(TIME_HEADER.fullmatch(row.cells[0]))
    # Numbers without a name, under cells that are merged or repeated, tell those columns apart.
    lead = next(at for at, cell in enumerate(row.cells) if cell)
    nameless = lead > 0 and text_share(row.cells[lead : lead + 1]) == 0
    return nameless and len(set(above) - {""}) < len(cells) and (repeating or "" in above[: len(cells)])


def _looks_like_values(row: Row, below: list[Row]) -> bool:
    """Whether the first row is a gene's. A header may be numbers too, but they are times or serial numbers."""
    name, cells = row.cells[0], [cell for cell in row.cells[1:] if cell]
    if len(row.cells) < len(below[0].cells) and below[0].cells[-1]:
        return False
    try:
        numbers = [float(cell.replace(",", ".")) for cell in cells if cell not in MISSING]
    except ValueError:
        return False
    shapes = Counter(shape_of(other.cells[0]) for other in below)
    if re.search(r"\d", name) and shapes[shape_of(name)]:
        return True
    if _LABEL.search(name) or describes_samples(name):
        return False
    own, others = (
        max(
            (len(digits) for one in rows for digits in re.findall(r"[.,](\d*[1-9])", " ".join(one.cells[1:100]))),
            default=0,
        )
        for rows in ([row], below)
    )
    rising = numbers == sorted(numbers)
    serial = len(set(numbers)) == len(numbers) > 2 and not own
    return not ((own < others and (rising or serial)) or (rising and serial and numbers[0] <= 1))


def layout_of(rows: list[Row], heads: list[int], main: int, label: str) -> Layout:
    """From the positions of the header's rows."""
    header = rows[main].cells
    body = [
        row
        for row in rows[heads[-1] + 1 :]
        if row.filled and not _remark(row, rows[main].filled) and row.cells != header
    ]
    if not body:
        raise InputError(f"{label} has a header but no rows of values.")
    width = Counter(len(row.cells) for row in body if row.filled > 1 or len(body) == 1).most_common(1)
    usual = width[0][0] if width else len(header)
    own = [rows[at] for at in heads]
    if len(own) > 1:  # a cell that is empty or repeated says less than the one under it
        order = own if len(set(header[1:])) < len(header) - 1 else [*own, rows[main]]
        stacked = zip(*(padded(row.cells, max(len(row.cells) for row in own)) for row in reversed(order)), strict=True)
        header = [next(filter(None, cells), "") for cells in stacked]
        header[0] = next((row.cells[0] for row in own if GENE_HEADER.fullmatch(row.cells[0])), rows[main].cells[0])
        header[0] = "gene" if describes_samples(header[0]) else header[0]
    widest = max(max(at + 1 for at, cell in enumerate(row.cells) if cell) for row in body[:10])
    named = max(at + 1 for at, cell in enumerate(header) if cell)
    names_last = len(header) == widest and text_share([row.cells[-1] for row in body]) > 0.5
    names_first = GENE_HEADER.fullmatch(header[0]) and not all(row.cells[0].isdecimal() for row in body)
    if usual > named and widest == named + 1 and header[0] and not (names_last or names_first):
        header = ["", *header]  # R's write.table has no header cell for the row names
        own = [row._replace(cells=["", *row.cells]) if len(row.cells) < usual else row for row in own]
        named += 1
    titles = [row for at, row in enumerate(rows[: heads[-1]]) if at not in heads and row.filled and not row.comment]
    body = [row for row in body if row.filled > 1] or body
    return Layout(padded(header, max(named, usual)), body, own, heads.index(main), titles)


def value_rows(rows: Iterable[Row], layout: Layout, label: str, notes: list[str]) -> Iterator[Row]:
    """The rows under the header without comments. A repeated header or a remark at the end becomes an empty row."""
    width = len(layout.header)
    named = max(at + 1 for at, cell in enumerate(layout.header) if cell)
    header = [cell for cell in layout.header if cell]
    footer, marked, marks = None, [], set()
    for row in rows:
        if row.line <= layout.skip:
            continue
        if _remark(row, named):
            marks.add(row.cells[0][0])
            continue
        cells = row.cells
        if row.filled == len(header) and [cell for cell in cells if cell] == header and cells[0] in ("", header[0]):
            cells = []
        elif row.filled and len(cells) < named and text_share(cells[1:]) in ((0, 1) if len(cells) == 1 else (1,)):
            footer, cells = footer or row, []  # a remark, if no values follow
        elif row.filled and (footer or len(cells) < named or any(cells[width:])):
            wrong = footer or row
            raise InputError(
                f"Line {wrong.line:,} of {label} ({few(wrong.cells, 3)}) has {len(wrong.cells)} cells, and the "
                f"header calls for {named}. Is the file cut short, or is there a delimiter inside a name?"
            )
        elif row.comment:
            marked.append(row.cells[0])
            if row.cells[0][0] in marks:  # this table has comments among its rows, and this is one
                notes.append(f"Left out line {row.line:,} of {label} as a comment: {few(row.cells[:1])}.")
                marked.pop()
                continue
        yield Row(padded(cells, width), row.line)
    if marked:
        notes.append(f"Read {plural(len(marked), 'row')} of {label} as data, not as comments: {few(sorted(marked))}.")
    if footer:
        notes.append(f"Skipped the text under the table in {label}, from line {footer.line:,}.")
