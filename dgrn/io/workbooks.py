"""Spreadsheets. A worksheet becomes comma-separated text, so that titles and annotations are handled in one place."""

import csv
import io
import warnings
from pathlib import Path
from typing import Any

from dgrn.data.names import as_text, few
from dgrn.errors import InputError

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def is_workbook(path: Path) -> bool:
    """By suffix. Sequencing providers often call plain text .xls, and a real one starts with these bytes."""
    if path.suffix.lower() == ".xls" and path.is_file():
        with path.open("rb") as file:
            return file.read(2) in (b"\xd0\xcf", b"PK")
    return path.suffix.lower() in SUFFIXES


def worksheet_text(path: Path, label: str, wanted: str | None = None, numbers: bool = False) -> bytes:
    """The worksheet asked for, or else the only one with content (with `numbers`: with a table of numbers)."""
    import python_calamine as calamine

    try:
        book = calamine.CalamineWorkbook.from_path(str(path))
        if wanted is not None and wanted not in book.sheet_names:
            raise InputError(f"{label} has no worksheet {wanted!r}. It has {few(book.sheet_names, 20)}.")
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about merged cells, unused here
            sheets = {name: book.get_sheet_by_name(name) for name in ([wanted] if wanted else book.sheet_names)}
        found = {name: sheet for name, sheet in sheets.items() if sheet.height}
        if numbers and len(found) > 1:
            found = {name: sheet for name, sheet in found.items() if _has_numbers(sheet.to_python(nrows=60))} or found
        if len(found) > 1:
            remedy = "Choose one with --worksheet." if numbers else "Save the one that is meant as a file of its own."
            raise InputError(f"{label} has several worksheets ({few(found, 20)}). {remedy}")
        rows = next(iter(found.values())).to_python() if found else []
    except calamine.CalamineError as error:
        raise InputError(f"Cannot read {label} as a spreadsheet: {error}. Save it again, or as CSV UTF-8.") from None
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return out.getvalue().encode()


def _has_numbers(rows: list[list[Any]]) -> bool:
    return sum(sum(type(cell) in (int, float) for cell in row) >= 3 for row in rows) >= 2


def _cell(value: Any) -> str:
    return " ".join(as_text(value).splitlines())
