"""An expression matrix from delimited text. The first lines give the layout, and Arrow reads the rest."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from dgrn.data import limits
from dgrn.data.names import as_names, few
from dgrn.data.options.reading import Reading
from dgrn.data.study import Study
from dgrn.errors import InputError
from dgrn.io import text
from dgrn.io.columns import GENE_HEADER, Roles, assign_roles, build_matrix, parse_columns, shape_of
from dgrn.io.numbers import MISSING, find_decimal, text_share
from dgrn.io.preambles import gct_layout, geo_annotations, is_gct
from dgrn.io.text import Row, Source, padded

BLOCK_BYTES = 1 << 24
_COMMENT_LINE = re.compile(rb"\n(?:#(?!N/A|NAME|REF)|!)[^\r\n]*\r?(?=\n|$)")
_LABEL = re.compile(
    r"(?i)^[tx]?$|gene|probe|sample|feature|symbol|transcript|protein"
    r"|(?<![a-z])(id|name|index|orf|locus|time|hour|min|day)s?(?![a-z0-9])|timepoint"
)


class Layout(NamedTuple):
    """What the first lines say about a table."""

    delimiter: str
    header: list[str]  # as wide as the rows
    body: list[Row]  # the first rows of values
    skip: int  # lines before them
    above: list[list[str]]  # rows that describe the samples


def read_delimited(source: Source, label: str, options: Reading) -> Study:
    """Read genes x samples text: plain, GCT, GEO series matrix or featureCounts."""
    head = text.read_head(source, label)
    delimiter = text.find_delimiter(head)
    with text.explained(label):
        rows = list(text.split_rows(head, delimiter))
    if not any(row.filled for row in rows):
        raise InputError(f"{label} is empty.")
    geo = geo_annotations(rows, label)
    described = 0
    if is_gct(rows):
        start, described, extra, shape = gct_layout(rows, label)
        if start + extra + 1 >= len(rows):  # more rows of sample annotations than the head holds
            head = list(islice(text.read_lines(source, label), start + extra + text.HEAD_LINES))
            rows = list(text.split_rows(head, delimiter))
        layout = _layout(rows, delimiter, start, list(range(start + 1, start + 1 + extra)), label)
    else:
        layout = _find_layout(rows, delimiter, label)

    header = layout.header
    first = list(zip(*(padded(row.cells, len(header)) for row in layout.body), strict=True))
    ignored = (*options.ignore_columns, *header[1 : 1 + described])
    roles = assign_roles(header, first, replace(options, ignore_columns=ignored), label)
    table = _read_body(source, head, layout, roles, options, label)
    genes = as_names(table.column(roles.names).to_numpy())
    values = parse_columns(
        [table.column(at) for at in roles.values],
        [header[at] for at in roles.values],
        genes,
        options.decimal,
        label,
        delimiter,
    )
    matrix = build_matrix(header, roles, lambda at: table.column(at).to_numpy(), values, genes, label)
    if is_gct(rows) and (found := int((genes != "").sum())) < shape[0]:
        raise InputError(f"{label} says it has {shape[0]:,} genes but has {found:,}. Is the file complete?")
    named = [at for at in roles.values if header[at]]
    annotations = {row[0] or f"header {n}": [row[at] for at in named] for n, row in enumerate(layout.above, 1)}
    if geo is not None and len(geo) == len(named):
        annotations.update(geo.to_dict("list"))
    return replace(
        matrix,
        annotations=pd.DataFrame(annotations, dtype=object) if annotations else None,
        oriented=geo is not None or is_gct(rows),
    )


def _numeric(row: Row) -> bool:
    """Whether a row could be a gene's: annotations may lead or trail, but it has numbers too."""
    cells = row.cells[1:]
    return text_share(cells if len(cells) < 100 else cells[:: len(cells) // 50]) < 1


def _find_layout(rows: list[Row], delimiter: str, label: str) -> Layout:
    start = text.table_start(rows)
    if start == len(rows):
        raise InputError(f"{label} has only comment lines, and no table.")
    row = rows[start]
    if row.filled < 2:
        raise InputError(
            f"{label} has one column ({few(r.cells[0] for r in rows[start:] if r.filled)}). An expression table "
            "has gene names and a column for each sample, separated by tabs, commas, semicolons or spaces."
        )
    below = [at for at in range(start + 1, len(rows)) if rows[at].filled and not rows[at].comment]
    if below and _looks_like_values(row, [rows[at] for at in below]):
        # NumPy and others write the header as a comment.
        cells = rows[start - 1].cells if start and rows[start - 1].comment else []
        cells = [cells[0].lstrip("#%!/ "), *cells[1:]] if cells else []
        cells = cells[1:] if delimiter == text.SPACES and cells and not cells[0] else cells
        if len(cells) not in (len(row.cells), len(row.cells) - 1) or len(cells) < 2:
            raise InputError(
                f"{label} seems to have no header: its table starts with {few(row.cells)}. The first row must name "
                "the samples or times. If this is that row, make its first cell 'gene'."
            )
        rows = [*rows[: start - 1], Row(cells, rows[start - 1].line), *rows[start:]]
        return _layout(rows, delimiter, start - 1, [], label)
    # Several rows of text may head a table. The one that names samples has no repeats and no gaps.
    heads = [start]
    for at in below[:5]:
        if _numeric(rows[at]) and not (GENE_HEADER.fullmatch(rows[at].cells[0]) and rows[at].filled > 1):
            break
        heads.append(at)
    if len(heads) > min(5, len(below)):
        heads = [start]
    best = max(
        heads, key=lambda at: (len(set(rows[at].cells[1:]) - {""}), bool(GENE_HEADER.fullmatch(rows[at].cells[0])))
    )
    return _layout(rows, delimiter, best, [at for at in heads if at != best], label)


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
    if _LABEL.search(name):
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


def _layout(rows: list[Row], delimiter: str, start: int, above: list[int], label: str) -> Layout:
    last = max([start, *above])
    header = rows[start].cells
    body = [row for row in rows[last + 1 :] if row.filled and not row.comment and row.cells != header]
    if not body:
        raise InputError(f"{label} has a header but no rows of values.")
    width = Counter(len(row.cells) for row in body if row.filled > 1 or len(body) == 1).most_common(1)
    widest = max(max(at + 1 for at, cell in enumerate(row.cells) if cell) for row in body[:10])
    named = max(at + 1 for at, cell in enumerate(header) if cell)
    usual = width[0][0] if width else len(header)
    names_last = len(header) == widest and text_share([row.cells[-1] for row in body]) > 0.5
    names_first = GENE_HEADER.fullmatch(header[0]) and not all(row.cells[0].isdecimal() for row in body)
    if usual > named and widest == named + 1 and header[0] and not (names_last or names_first):
        header = ["", *header]  # R's write.table has no header cell for the row names
        named += 1
    header = padded(header, max(named, usual))
    body = [row for row in body if row.filled > 1] or body
    return Layout(delimiter, header, body, rows[last].line, [padded(rows[at].cells, len(header)) for at in above])


def _read_body(source: Source, head: list[str], layout: Layout, roles: Roles, options: Reading, label: str) -> pa.Table:
    """All rows, with the value columns as numbers if they are written plainly and as text if not."""
    width, delimiter = len(layout.header), layout.delimiter
    step = max(1, len(roles.values) // 50)
    cells = [row.cells[at] for row in layout.body for at in roles.values[::step] if at < len(row.cells)]
    try:
        decimal = options.decimal or find_decimal(pa.array(cells, pa.string()), label, delimiter) or "."
        numbers = roles.values
    except InputError:
        decimal, numbers = ".", []  # later rows may settle it

    def body() -> pa.NativeFile:
        stream = text.open_bytes(source)
        stream.read(sum(len(line.encode()) for line in head[: layout.skip]))
        return stream

    # Arrow knows neither runs of spaces as one delimiter nor a space before an opening quotation mark.
    odd = r"\t|  |^ | \r?$" if delimiter == text.SPACES else re.escape(delimiter) + ' +"'
    aligned = any(" " in line and re.search(odd, line) for line in head[layout.skip :])
    with text.explained(label):
        table = None if aligned else _parse(body(), delimiter, width, numbers, decimal)
        if table is None and not aligned:
            content = body().read()
            bare = _COMMENT_LINE.sub(b"", b"\n" + content)[1:]
            if numbers and len(bare) < len(content):
                table = _parse(text.open_bytes(bare), delimiter, width, numbers, decimal)
            if table is None:
                table = _parse(text.open_bytes(bare), delimiter, width, [], decimal)
        if table is None or _interrupted(table, layout.header):
            table = _parse(text.open_bytes(_regular(source, layout, label)), "\t", width, [], decimal)
    if table is None:
        raise InputError(f"Cannot read the rows of {label}. Is a quotation mark left open?")
    limits.check_limit(table.num_rows, limits.MAX_CELLS, "rows", label)
    return table


def _parse(stream: pa.NativeFile, delimiter: str, width: int, numbers: list[int], decimal: str) -> pa.Table | None:
    """None if a row has another width, or something else than a plain number in one of the columns `numbers`."""
    names = [str(at) for at in range(width)]
    types = dict.fromkeys(names, pa.string()) | {names[at]: pa.float64() for at in numbers}
    try:
        return arrow_csv.read_csv(
            stream,
            arrow_csv.ReadOptions(column_names=names, block_size=max(BLOCK_BYTES, 64 * width)),
            arrow_csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False, newlines_in_values=not numbers),
            arrow_csv.ConvertOptions(column_types=types, null_values=MISSING, decimal_point=decimal),
        )
    except pa.ArrowInvalid:
        return None


def _interrupted(table: pa.Table, header: list[str]) -> bool:
    """Whether some rows may be comments, repeat the header, or have quotation marks that Arrow did not see as such."""
    first = table.column(0).cast(pa.string())
    if pc.any(pc.match_substring_regex(first, r'^\s*(#|!|//|%|")')).as_py():
        return True
    texts = (column for column in table.columns if pa.types.is_string(column.type))
    if any(pc.any(pc.match_substring_regex(column, r"[\r\n]")).as_py() for column in texts):
        return True
    at = 0 if header[0] else 1
    return pc.index(table.column(at).cast(pa.string()), header[at]).as_py() >= 0 and not header[at].isdigit()


def _regular(source: Source, layout: Layout, label: str) -> bytes:
    """The rows as plain tab-separated text, for files that are aligned by spaces, ragged or interrupted."""
    width = len(layout.header)
    named = max(at + 1 for at, cell in enumerate(layout.header) if cell)
    header = [cell for cell in layout.header if cell]
    out = io.StringIO()
    writer = csv.writer(out, delimiter="\t", lineterminator="\n")
    footer = None
    with text.explained(label):
        for row in text.split_rows(text.read_lines(source, label), layout.delimiter, label):
            if row.line <= layout.skip or row.comment:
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
            writer.writerow(padded(cells, width))
    return out.getvalue().encode()
