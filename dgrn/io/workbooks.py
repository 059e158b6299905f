"""Spreadsheets. Their cells keep their types: a number is never parsed again as text."""

import re
import warnings
import zipfile
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from dgrn.data import limits
from dgrn.data.names import as_names, as_text, few, flag
from dgrn.data.options.reading import Reading
from dgrn.data.study import Study
from dgrn.errors import InputError
from dgrn.io.columns import build_study
from dgrn.io.files import unreadable
from dgrn.io.layout import find_layout, value_rows
from dgrn.io.numbers import all_numbers, parse_columns
from dgrn.io.text import HEAD_LINES, Row

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_ABOUT = re.compile(r"(?i)read ?me|notes|about|legend")  # worksheets that only explain another
_CELL_BYTES = 60  # of a worksheet's XML, at most, for a cell that holds a number


def is_workbook(path: Path) -> bool:
    """By suffix. Sequencing providers often call plain text .xls, and a real one starts with these bytes."""
    if path.suffix.lower() == ".xls" and path.is_file():
        with path.open("rb") as file:
            return file.read(2) in (b"\xd0\xcf", b"PK")
    return path.suffix.lower() in SUFFIXES


def _check_extent(path: Path, label: str) -> None:
    """A worksheet is held whole, up to its last cell, and one stray cell far away would end the process."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                extent = _EXTENT.search(file.read(2_000))
            columns = reduce(lambda total, letter: 26 * total + letter - 64, extent[1], 0) if extent else 0
            cells = max(member.file_size // _CELL_BYTES, columns * int(extent[2]) if extent else 0)
            remedy = "Delete any stray cells far from the table, or save it as CSV."
            limits.check_limit(cells, limits.MAX_WORKSHEET, "cells in a worksheet", label, remedy)


def read_cells(path: Path, label: str, wanted: str | None = None, likely: str | None = None) -> list[list[Any]]:
    """The rows of the worksheet asked for, or else of the only one with content.

    Of several, it is the one whose name matches `likely` or, without that, the one with a table of numbers.
    """
    import python_calamine as calamine

    with unreadable(label, "a spreadsheet"):
        if path.suffix.lower() in SUFFIXES[:2]:
            _check_extent(path, label)
    try:
        book = calamine.CalamineWorkbook.from_path(str(path))
        if wanted is not None and wanted not in book.sheet_names:
            raise InputError(f"{label} has no worksheet {wanted!r}. It has {few(book.sheet_names, 20)}.")
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about merged cells, unused here
            sheets = {name: book.get_sheet_by_name(name) for name in ([wanted] if wanted else book.sheet_names)}
        found = {name: sheet for name, sheet in sheets.items() if sheet.height}
        if len(found) > 1 and likely is None:
            found = {name: sheet for name, sheet in found.items() if _has_numbers(sheet.to_python(nrows=60))} or found
        elif len(found) > 1:
            found = {name: sheet for name, sheet in found.items() if not _ABOUT.search(name)} or found
            found = {name: sheet for name, sheet in found.items() if re.search(f"(?i){likely}", name)} or found
        if len(found) > 1:
            choose = f"Choose one, as in {flag('--worksheet', next(iter(found)))}."
            remedy = choose if likely is None else "Save the one that is meant as a file of its own."
            raise InputError(f"{label} has several worksheets ({few(found, 20)}). {remedy}")
        return next(iter(found.values())).to_python() if found else []
    except calamine.CalamineError as error:
        raise InputError(f"Cannot read {label} as a spreadsheet: {error}. Save it again, or as CSV UTF-8.") from None


def _has_numbers(rows: list[list[Any]]) -> bool:
    return sum(sum(type(cell) in (int, float) for cell in row) >= 3 for row in rows) >= 2


def as_row(cells: list[Any], line: int) -> Row:
    return Row([" ".join(as_text(cell).splitlines()) for cell in cells], line)


def read_worksheet(path: Path, label: str, options: Reading) -> Study:
    """Read a worksheet of genes x samples."""
    cells = read_cells(path, label, next(iter(options.worksheet), None))
    layout = find_layout([as_row(row, line) for line, row in enumerate(cells[: 2 * HEAD_LINES], 1)], "\t", label)
    roles = layout.roles(options, label)
    notes: list[str] = []
    # To tell a gene's row from a remark, it does not matter which number a cell holds.
    outlines = (Row([c.strip() if type(c) is str else "0" for c in row], line) for line, row in enumerate(cells, 1))
    kept = list(value_rows(outlines, layout, label, notes))
    body = np.full((len(kept), len(layout.header)), "", object)
    for own, row in zip(body, kept, strict=True):
        if row.filled:
            own[: len(cells[0])] = cells[row.line - 1]
    names = body[:, roles.names or 0]
    values = parse_columns([body[:, at] for at in roles.values], roles.samples, names.item, options.decimal, label, ",")

    def column(at: int) -> np.ndarray:
        return body[:, at] if all_numbers(body[:, at]) else as_names(body[:, at])

    study = layout.described(build_study(layout.header, roles, column, values, label), roles).noting(*notes)
    heads = np.array(cells[layout.heads[layout.main].line - 1], object)[
        [at for at in roles.values if at < len(cells[0])]
    ]
    typed_genes = not study.numbered and all_numbers(names)
    return replace(study, typed_genes=typed_genes, typed_samples=len(layout.heads) == 1 and all_numbers(heads))
