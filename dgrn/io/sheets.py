"""Sample sheets, and maps from transcripts to genes."""

import re
from typing import Any

import pandas as pd

from dgrn.data import limits
from dgrn.data.names import as_names
from dgrn.data.options.reading import Decoding
from dgrn.data.vocabulary import SAMPLE_HEADER, core
from dgrn.errors import InputError
from dgrn.io.column_names import GENE_HEADER
from dgrn.io.files import TextFile, existing, is_path, suffix_of
from dgrn.io.frames import ARROW, read_arrow
from dgrn.io.grids import Grid, open_text, read_grid
from dgrn.io.headers import describes_samples
from dgrn.io.numbers import all_numbers
from dgrn.io.preambles import geo_samples
from dgrn.io.text import read_head, split_rows
from dgrn.io.workbooks import is_workbook

_WORKSHEET = "sample|meta|design|pheno|coldata"
_ATTRIBUTE = re.compile(r'(transcript_id|gene_id|gene_name) "([^"]*)"')


def usual_names(cells: list[str]) -> int:
    """How many cells are usual names of a sheet's columns. A value may be one too, as 'drug' is."""
    return sum(bool(SAMPLE_HEADER.fullmatch(cell) or describes_samples(core(cell))) for cell in cells)


def read_sample_sheet(source: Any, options: Decoding | None = None) -> pd.DataFrame:
    """A table with a row for each sample: a DataFrame, delimited text, a spreadsheet or a GEO series matrix."""
    path = existing(source) if is_path(source) else None
    if path and path.suffix.lower() in ARROW:
        source = read_arrow(path, path.name)
    if isinstance(source, pd.DataFrame):
        named = not isinstance(source.index, pd.RangeIndex)
        sheet = source.reset_index(drop=not named, allow_duplicates=True)
    elif path is None:
        raise InputError(f"A sample sheet is a path or a DataFrame, not a {type(source).__name__}.")
    elif is_workbook(path):
        sheet = _sheet_of(read_grid(path, options, limits.MAX_CELLS, _WORKSHEET, marked=True))
    else:
        file = open_text(path, options)
        lines = read_head(file).lines
        if any(line.startswith("!Sample_geo_accession") for line in lines):
            sheet = geo_samples(list(split_rows(lines, "\t")))
        else:
            sheet = _sheet_of(read_grid(file, options, limits.MAX_CELLS, _WORKSHEET, marked=True))
    if sheet.empty:
        raise InputError("The sample sheet has no rows. It needs a header, then a row for each sample.")
    return sheet.set_axis(_distinct(list(as_names(sheet.columns))), axis=1)


def _distinct(header: list[str]) -> list[str]:
    """ArrayExpress repeats the names of some columns. The repeats get spaces after them."""
    return [name + " " * header[:at].count(name) for at, name in enumerate(header)]


def _sheet_of(grid: Grid) -> pd.DataFrame:
    if grid.rows.empty:
        return grid.rows
    grid = grid.from_header(lambda cells: usual_names(cells) > 1)
    header, body = list(grid.rows.iloc[0]), grid.rows.iloc[1:]
    if (commented := grid.commented_header) and usual_names(commented) > usual_names(header):
        header, body = commented, grid.rows
    elif header[0] and not header[-1] and grid.typed is None and (body.iloc[:, -1] != "").all():
        header = ["", *header[:-1]]  # R's write.table
    body = body[(body.iloc[:, 0] != header[0]) | (body.iloc[:, -1] != header[-1])].copy()  # the header again
    for at in range(body.shape[1] if grid.typed else 0):
        cells = pd.Series([(grid.typed or [])[line - 1][at] for line in body.index], body.index, object)
        if all_numbers(cells.to_numpy()):
            body[at] = cells
    return body.set_axis(header, axis=1).reset_index(drop=True)


def read_gene_map(source: Any, options: Decoding | None = None) -> pd.DataFrame:
    """A row for each transcript: from a DataFrame, a table with or without a header, or a GTF file."""
    if isinstance(source, pd.DataFrame):
        return read_sample_sheet(source)
    if not is_path(source):
        raise InputError(f"A gene map is a path or a DataFrame, not a {type(source).__name__}.")
    path = existing(source)
    if suffix_of(path) == ".gtf":
        table = _gtf(open_text(path, options))
    else:
        table = read_grid(path, options, limits.MAX_GENES, "gene|map").rows
        header = list(table.iloc[0]) if len(table) else []
        if any(GENE_HEADER.fullmatch(name) or re.match("(?i)tx[ _.]?(id|name)?$", name) for name in header):
            table = table.iloc[1:].set_axis(header, axis=1)
        else:
            table = table.set_axis([str(at) for at in range(1, table.shape[1] + 1)], axis=1)
    if table.empty:
        raise InputError(f"The gene map {path.name} names no transcripts.")
    return table


def _gtf(file: TextFile) -> pd.DataFrame:
    file.check_length(limits.MAX_CELLS)
    rows = {}
    for line in file.lines():
        at = line.find('transcript_id "')
        if at >= 0 and (key := line[at : line.find(";", at)]) not in rows:
            found = dict(_ATTRIBUTE.findall(line))
            gene = found.get("gene_id", "")
            rows[key] = found.get("transcript_id", ""), found.get("gene_name", gene), gene
    return pd.DataFrame(list(rows.values()), columns=["transcript_id", "gene_name", "gene_id"], dtype=object)
