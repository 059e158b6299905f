"""Result tables as TSV that reads back exactly, and files that are whole or absent."""

import filecmp
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from dgrn.errors import InputError

MARKED = "^'([-=+@'])"  # a name behind the apostrophe that keeps it from running as a formula


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path, which takes this one's place once it has been written."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Have the file on disk, so that a crash of the machine cannot leave it short."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


def _is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def write_table(frame: pd.DataFrame, path: Path, delimiter: str = "\t", *, header: bool = True) -> dict[str, str]:
    """Write the table and return its column types, for ``read_table``.

    A name that a spreadsheet would run as a formula gets the apostrophe that marks text there.
    """
    table = pa.Table.from_pandas(frame, preserve_index=False)
    kinds, quote = {}, False
    for number, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        kinds[name] = "string" if _is_text(column) or pa.types.is_null(column.type) else str(column.type)
        if _is_text(column):
            names = column.unique()
            quote |= bool(pc.any(pc.match_substring_regex(names, f'["\r\n\t,{delimiter}]')).as_py())
            if pc.any(pc.match_substring_regex(names, "^[-=+@']")).as_py():
                table = table.set_column(number, name, pc.replace_substring_regex(column, "^([-=+@'].*)", r"'\1"))
    options = csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style="needed" if quote else "none")
    with replacing(path) as partial, partial.open("wb") as file:
        if header:
            file.write((delimiter.join(kinds) + "\n").encode())
        csv.write_csv(table, file, options)
    return kinds


def write_new_tables(tables: dict[str, pd.DataFrame], folder: Path) -> None:
    """Write each as NAME.tsv; a table indexed by gene gets a "gene" column. No other file is ever replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".") as scratch:
        for name, table in tables.items():
            if not isinstance(table.index, pd.RangeIndex):
                table = table.rename(columns=str).rename_axis("gene").reset_index()
            write_table(table, written := Path(scratch, f"{name}.tsv"))
            if (folder / written.name).exists() and not filecmp.cmp(written, folder / written.name, shallow=False):
                raise InputError(f"{folder / written.name} exists, with other contents. Choose another folder.")
        for written in list(Path(scratch).iterdir()):
            written.replace(folder / written.name)


def read_table(path: Path, kinds: dict[str, str]) -> pd.DataFrame:
    """The table that ``write_table`` wrote."""
    types = {name: pa.type_for_alias(kind) for name, kind in kinds.items()}
    parsing = csv.ParseOptions(delimiter="\t", newlines_in_values=True)
    table = csv.read_csv(path, parse_options=parsing, convert_options=csv.ConvertOptions(column_types=types))
    columns = [pc.replace_substring_regex(column, "^'", "") if _is_text(column) else column for column in table.columns]
    return pa.table(columns, names=table.column_names).to_pandas()
