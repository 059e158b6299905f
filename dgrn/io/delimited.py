"""An expression matrix from delimited text. The first lines give the layout, and Arrow reads the rest."""

import csv
import io
import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from dgrn.data import limits
from dgrn.data.options.reading import Reading
from dgrn.data.study import Study
from dgrn.errors import InputError
from dgrn.io.columns import Roles, build_study
from dgrn.io.files import TextFile, arrow_stream
from dgrn.io.layout import Layout, find_layout, layout_of, value_rows
from dgrn.io.numbers import MISSING, find_decimal, parse_columns
from dgrn.io.preambles import gct_layout, geo_annotations, is_gct
from dgrn.io.text import HEAD_LINES, SPACES, Head, read_head, split_rows

BLOCK_BYTES = 1 << 24


def read_delimited(file: TextFile, head: Head, options: Reading) -> Study:
    """Read genes x samples text: plain, GCT, GEO series matrix or featureCounts."""
    label, gct = file.label, is_gct(head.rows)
    geo = geo_annotations(head.rows, label)
    if gct:
        start, described, extra, shape = gct_layout(head.rows, label)
        if start + extra + 1 >= len(head.rows):  # more rows of sample annotations than the head holds
            head = read_head(file, start + extra + HEAD_LINES)
        layout = layout_of(head.rows, list(range(start, min(start + 1 + extra, len(head.rows)))), start, label)
        layout = layout._replace(titles=[])
        options = replace(options, ignore_columns=(*options.ignore_columns, *layout.header[1 : 1 + described]))
    else:
        layout = find_layout(head.rows, head.delimiter, label)
    most = limits.MAX_CELLS if options.samples_in_rows else limits.MAX_GENES
    if most * len(layout.header) > limits.MAX_VALUES:
        file.check_length(limits.MAX_VALUES // len(layout.header), f"That makes {limits.MAX_VALUES:,} values.")
    else:
        file.check_length(most, "" if options.samples_in_rows else "If they are cells, pass --samples-in-rows.")

    roles = layout.roles(options, label)
    notes: list[str] = []
    with file.reading():
        table = _read_body(file, head, layout, roles, options, notes)
    names = table.column(roles.names or 0)
    columns = [table.column(at) for at in roles.values]
    values = parse_columns(
        columns, roles.samples, lambda row: names[row].as_py(), options.decimal, label, head.delimiter
    )
    study = build_study(
        layout.header, roles, lambda at: pc.utf8_trim_whitespace(table.column(at)).to_numpy(), values, label
    )
    if gct and (found := pc.sum(pc.not_equal(names, "")).as_py()) < shape[0]:
        raise InputError(f"{label} says it has {shape[0]:,} genes but has {found:,}. Is the file complete?")
    study = layout.described(study, roles).noting(*notes)
    if geo is not None and len(geo) == len(study.samples):
        study = study.annotated(geo)
    return replace(study, oriented=geo is not None or gct)


def _read_body(
    file: TextFile, head: Head, layout: Layout, roles: Roles, options: Reading, notes: list[str]
) -> pa.Table:
    """All rows, with the value columns as numbers if they are written plainly and as text if not."""
    width, delimiter, top = len(layout.header), head.delimiter, head.lines[: layout.skip]
    step = max(1, len(roles.values) // 50)
    cells = [row.cells[at] for row in layout.body for at in roles.values[::step] if at < len(row.cells)]
    try:
        decimal = options.decimal or find_decimal(pa.array(cells, pa.string()), file.label, delimiter) or "."
        numbers = roles.values
    except InputError:
        decimal, numbers = ".", []  # later rows may settle it

    table = None
    if not is_aligned(head, layout.skip):
        table = parse(file.after(top), delimiter, width, numbers, decimal)
        if table is None:
            content = file.after(top).read()
            # A comment without cells, such as the last line of a GEO series matrix.
            bare = re.sub(rf"\n(?:#(?!N/A|NAME|REF)|!)[^\r\n{delimiter}]*\r?(?=\n|$)".encode(), b"", b"\n" + content)[
                1:
            ]
            if numbers and len(bare) < len(content):
                table = parse(arrow_stream(bare), delimiter, width, numbers, decimal)
            if table is None:
                table = parse(arrow_stream(bare), delimiter, width, [], decimal)
    if table is None or is_interrupted(table) or _repeats_header(table, layout.header):
        regular = io.StringIO()
        rows = value_rows(split_rows(file.lines(), delimiter, file.label), layout, file.label, notes)
        csv.writer(regular, delimiter="\t", lineterminator="\n").writerows(row.cells for row in rows)
        table = parse(arrow_stream(regular.getvalue().encode()), "\t", width, [], decimal)
    if table is None:
        raise InputError(f"Cannot read the rows of {file.label}. Is a quotation mark left open?")
    return table


def is_aligned(head: Head, skip: int) -> bool:
    """Arrow knows neither runs of spaces as one delimiter nor a space before an opening quotation mark."""
    odd = r"\t|  |^ | \r?$" if head.delimiter == SPACES else re.escape(head.delimiter) + ' +"'
    return any((" " in line or head.delimiter == SPACES) and re.search(odd, line) for line in head.lines[skip:])


def parse(stream: pa.NativeFile, delimiter: str, width: int, numbers: list[int], decimal: str = ".") -> pa.Table | None:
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


def is_interrupted(table: pa.Table) -> bool:
    """Whether some rows may be comments, or have quotation marks that Arrow did not see as such."""
    first = table.column(0).cast(pa.string())
    if pc.any(pc.match_substring_regex(first, r'^\s*(#|!|//|%|")')).as_py():
        return True
    texts = (column for column in table.columns if pa.types.is_string(column.type))
    return any(pc.any(pc.match_substring_regex(column, r"[\r\n]")).as_py() for column in texts)


def _repeats_header(table: pa.Table, header: list[str]) -> bool:
    at = 0 if header[0] else 1
    return pc.index(table.column(at).cast(pa.string()), header[at]).as_py() >= 0 and not header[at].isdigit()
