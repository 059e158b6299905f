"""Result tables as TSV that reads back exactly."""

import csv as rows
import filecmp
import io
from itertools import chain, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from dgrn.device.host import in_order
from dgrn.errors import InputError
from dgrn.io.output import open_output

_FORMULA = r"\s*[-=+@']"  # how a formula starts, or the mark itself
MARKED = f"^'({_FORMULA})"  # a name behind the apostrophe that keeps it from running
_BREAKS = '["\r\n\t,;]'  # whichever delimiter a spreadsheet assumes, it must not start a new cell inside a name
WIDE = 2_000  # columns. Arrow spends 0.1 ms on each, so a table of cells goes by rows.
WIDE_VALUES, MOST_WRITERS = 1 << 22, 4  # of a wide table that a thread spells at a time, and threads
REST = "..."  # in a wide table's column types, stands for all columns but the first


def _is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def _write_rows(table: pa.Table, file: Any, delimiter: str) -> None:
    quote = False
    for number, column in enumerate(table.columns):
        if _is_text(column):
            names = column.unique()
            quote |= bool(pc.any(pc.match_substring_regex(names, _BREAKS)).as_py())
            if pc.any(pc.match_substring_regex(names, f"^{_FORMULA}")).as_py():
                marked = pc.replace_substring_regex(column, f"^({_FORMULA}.*)", r"'\1")
                table = table.set_column(number, table.column_names[number], marked)
    options = csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style="needed" if quote else "none")
    csv.write_csv(table, file, options)


def write_table(frame: pd.DataFrame, path: Path, delimiter: str = "\t") -> dict[str, str]:
    """Write the table and return its column types, for ``read_table``.

    A name that a spreadsheet would run as a formula gets the apostrophe that marks text there.
    """
    if frame.shape[1] > WIDE and (frame.dtypes.iloc[1:] == np.float32).all():
        return _write_wide(frame, path, delimiter)
    table = pa.Table.from_pandas(frame, preserve_index=False)
    with open_output(path) as file:
        _write_rows(pa.table({name: [name] for name in table.column_names}), file, delimiter)
        _write_rows(table, file, delimiter)
    return {
        name: "string" if _is_text(column) or pa.types.is_null(column.type) else str(column.type)
        for name, column in zip(table.column_names, table.columns, strict=True)
    }


def _quoted(names: Any, delimiter: str) -> bytes:
    """Names side by side, marked as `_write_rows` marks them."""
    marked = pc.replace_substring_regex(pa.array(names, pa.large_string()), f"^({_FORMULA}.*)", r"'\1")
    quote = pc.any(pc.match_substring_regex(marked, _BREAKS)).as_py()
    row = io.StringIO()
    rows.writer(row, delimiter=delimiter, quoting=rows.QUOTE_ALL if quote else rows.QUOTE_MINIMAL).writerow(
        marked.to_pylist()
    )
    return row.getvalue().removesuffix("\r\n").encode()


def _lines(names: np.ndarray, values: np.ndarray, delimiter: str) -> list[Any]:
    """Parts of some wide rows. Their numbers are rounded and repeat, so each is spelled only once."""
    coded = pa.array(values.ravel()).dictionary_encode()
    words = pc.binary_join_element_wise("", coded.dictionary.cast(pa.string()), delimiter)
    _, starts, text = words.take(coded.indices).buffers()
    ends = np.frombuffer(starts, np.int32, values.size + 1)[:: values.shape[1]].tolist()
    rows = (
        (_quoted([name], delimiter), text[start:end], b"\n")
        for name, (start, end) in zip(names, pairwise(ends), strict=True)
    )
    return list(chain.from_iterable(rows))


def _write_wide(frame: pd.DataFrame, path: Path, delimiter: str) -> dict[str, str]:
    """A column of names, then very many of float32."""
    step = -(-WIDE_VALUES // frame.shape[1])
    parts = (frame.iloc[at : at + step] for at in range(0, len(frame), step))
    blocks = ((part.iloc[:, 0].to_numpy(), part.iloc[:, 1:].to_numpy(), delimiter) for part in parts)
    with open_output(path) as file:
        file.write(_quoted(frame.columns, delimiter) + b"\n")
        for lines in in_order(_lines, blocks, min(pa.cpu_count(), MOST_WRITERS)):
            file.writelines(lines)
    return {frame.columns[0]: "string", REST: "float"}


def _read_wide(path: Path) -> pd.DataFrame:
    with path.open(encoding="utf-8", newline="") as file:
        lines = rows.reader(file, delimiter="\t")
        first, *header = (name.removeprefix("'") for name in next(lines))
        found = [(line[0].removeprefix("'"), pa.array(line[1:]).cast(pa.float32()).to_numpy()) for line in lines]
    frame = pd.DataFrame(np.array([values for _, values in found]), columns=header, copy=False)
    frame.insert(0, first, [name for name, _ in found])
    return frame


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
    if REST in kinds and len(kinds) == 2:
        return _read_wide(path)
    types = {spelled: pa.type_for_alias(kind) for name, kind in kinds.items() for spelled in (f"'{name}", name)}
    parsing = csv.ParseOptions(delimiter="\t", newlines_in_values=True)
    table = csv.read_csv(path, parse_options=parsing, convert_options=csv.ConvertOptions(column_types=types))
    table = table.rename_columns([name.removeprefix("'") for name in table.column_names])
    if table.column_names != list(kinds):
        raise ValueError(f"{path.name} does not have the columns {', '.join(kinds)}")
    columns = [pc.replace_substring_regex(column, "^'", "") if _is_text(column) else column for column in table.columns]
    return pa.table(columns, names=table.column_names).to_pandas()
