"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dgrn.data.names import as_names, as_text, few, flag
from dgrn.errors import InputError

MISSING = [
    *("", "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "null", "NULL", "Null", "None", "<NA>"),
    *("#N/A", "#NV", "#NUM!", "#DIV/0!", "#VALUE!", "#REF!", "-", "--", "\u2013", "\u2014", ".", "?", "ND", "n.d."),
]
NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
_GAP = "[ '\u2019\u00a0\u202f\u2009]"  # between groups of three digits
# A number, or a slip in one, such as <0.1 or 12%. Not 7301X1, 17q21 or 0h.
_NUMBER_LIKE = re.compile(rf"(?i)[-+\u2212<>~($'=\"]*\s*([.,]?\d([\d.,]|{_GAP})*(e[-+]?\d*)?|inf(inity)?)[\s%*)\"?]*$")
_MISSING = frozenset(MISSING)


def text_share(cells: Sequence[str]) -> float:
    """The share of the cells with a value that are nothing like a number; 0 if none has a value."""
    if "".join(cells).replace(".", "").isdecimal():
        return 0
    present = [cell for cell in cells if cell not in _MISSING]
    return sum(not _NUMBER_LIKE.match(cell) for cell in present) / max(1, len(present))


def _any(cells: pa.Array, pattern: str) -> str | None:
    found = cells.filter(pc.match_substring_regex(cells, pattern))
    return found[0].as_py() if len(found) else None


def find_decimal(cells: pa.Array, label: str, delimiter: str) -> str | None:
    """The decimal mark that the cells prove; None if they have no mark. Refuses where 1,234 could be either.

    `delimiter` is the file's: between commas, a point is taken for the decimal mark unless the cells say otherwise.
    """
    if not pc.any(pc.match_substring_regex(cells, "[.,]")).as_py():
        return None
    proof = {}
    for mark, other in ((".", ","), (",", ".")):
        decimal = rf"^[-+]?(0?|\d{{4,}})[{mark}]\d|^[-+]?\d+[{mark}](\d\d?|\d{{4,}}|\d+[eE].*)$"
        grouped = rf"\d([{other}]|{_GAP})\d{{3}}[{mark}]\d+$|\d[{other}]\d{{3}}[{other}]\d{{3}}$"
        proof[mark] = _any(cells, f"{decimal}|{grouped}")
    if proof["."] and proof[","]:
        raise InputError(
            f"{label} has both decimal points ({proof['.']}) and decimal commas ({proof[',']}). Use one of them."
        )
    if proof["."] or proof[","]:
        return "." if proof["."] else ","
    dot, comma = (_any(cells, rf"^[-+]?\d+[{mark}]\d{{3}}$") for mark in ".,")
    if not comma and (not dot or delimiter == ","):
        return "." if dot else None
    # Every mark has three digits after it. Counts with grouped thousands would have small values too.
    if not (dot and comma) and delimiter != "," and not _any(cells, r"^[-+]?[1-9]\d{0,2}$"):
        return "." if dot else ","
    raise InputError(
        f"In {label}, {comma or dot} could have a decimal mark or a thousands separator. Say which character is "
        "the decimal mark, with --decimal . or --decimal ,"
    )


def to_numbers(cells: pa.Array, decimal: str) -> tuple[pa.Array, int | None]:
    """Trimmed cells as float64, null where missing; and the position of the first that is not a number."""
    cells = pc.if_else(pc.is_in(cells, pa.array(MISSING)), pa.scalar(None, cells.type), cells)
    if decimal == ".":
        try:
            return cells.cast(pa.float64()), None
        except pa.ArrowInvalid:
            pass
    group = f"([{',' if decimal == '.' else '.'}]|{_GAP})"
    cells = pc.replace_substring(cells, "\u2212", "-")
    grouped = pc.match_substring_regex(cells, rf"^[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+([{decimal}]\d*)?$")
    cells = pc.if_else(grouped, pc.replace_substring_regex(cells, group, ""), cells)
    if decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    wrong = pc.index(pc.match_substring_regex(cells, NUMBER), False).as_py()
    return (cells, wrong) if wrong >= 0 else (cells.cast(pa.float64()), None)


def all_numbers(cells: np.ndarray) -> bool:
    """Whether the cells that are not empty are typed as numbers, and there are some."""
    if cells.dtype == object and pd.api.types.infer_dtype(cells) in ("mixed", "mixed-integer"):
        cells = cells[as_names(cells) != ""]
    return len(cells) > 0 and pd.api.types.infer_dtype(cells) in ("integer", "floating", "mixed-integer-float")


def _typed_and_text(cells: np.ndarray) -> tuple[np.ndarray | None, pa.Array]:
    """The cells that are typed as numbers, with NaN for the others; and those others as text."""
    kind = pd.api.types.infer_dtype(cells, skipna=False)
    if kind in ("integer", "floating", "mixed-integer-float"):
        return None, pa.array(cells.astype(np.float64))
    if kind == "string":
        return None, pa.array(cells, pa.string())
    typed = np.fromiter((isinstance(cell, Real) and not isinstance(cell, bool) for cell in cells), bool, len(cells))
    numbers, texts = np.full(len(cells), np.nan), np.full(len(cells), "", object)
    numbers[typed], texts[~typed] = cells[typed], as_names(cells[~typed])
    return numbers, pa.array(texts, pa.string())


def parse_columns(
    columns: Sequence[Any],
    header: Sequence[str],
    row_name: Callable[[int], Any],
    decimal: str | None,
    label: str,
    delimiter: str,
) -> np.ndarray:
    """Arrow or NumPy columns of numbers, text or both as one float64 array, (rows, columns), NaN where missing."""
    split = [_typed_and_text(own) if isinstance(own, np.ndarray) else (None, own) for own in columns]
    arrays, length = [array for _, array in split], len(columns[0])
    texts = [at for at, array in enumerate(arrays) if pa.types.is_string(array.type)]
    for at in texts:
        arrays[at] = pc.utf8_trim_whitespace(arrays[at])
    if texts and decimal is None:
        step = max(1, length * len(texts) // 1_000_000)
        chunks = [chunk for at in texts[::step] for chunk in getattr(arrays[at], "chunks", [arrays[at]])]
        decimal = find_decimal(pa.chunked_array(chunks, pa.string()), label, delimiter)
    for at in texts:
        numbers, wrong = to_numbers(arrays[at], decimal or ".")
        if wrong is not None:
            raise InputError(
                f"In {label}, row {as_text(row_name(wrong))}, column {header[at]}: "
                f"{few([repr(arrays[at][wrong].as_py())])} is not a number. Correct it, or leave the cell empty if "
                f"it is missing. If the column is not expression, pass {flag('--ignore-columns', header[at])}."
            )
        arrays[at] = numbers
    values = np.empty((length, len(arrays)))
    start = 0
    for batch in pa.Table.from_arrays(arrays, names=[""] * len(arrays)).to_batches():
        if batch.num_rows:
            values[start : start + batch.num_rows] = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
            start += batch.num_rows
    for at, (typed, _) in enumerate(split):
        if typed is not None:
            values[:, at] = np.where(np.isnan(typed), values[:, at], typed)
    return values
