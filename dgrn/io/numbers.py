"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from dgrn.errors import InputError

MISSING = [
    *("", "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "null", "NULL", "Null", "None", "<NA>"),
    *("#N/A", "#NV", "#NUM!", "#DIV/0!", "#VALUE!", "#REF!", "-", "--", "\u2013", "\u2014", ".", "?", "ND", "n.d."),
]
NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
_GAP = "[ '\u2019\u00a0\u202f\u2009]"  # between groups of three digits
_NUMBER_LIKE = re.compile(r"(?i)[-+\u2212<>~($'=\"]*\s*[.,]?\d|[-+]?inf$")
_MISSING = frozenset(MISSING)


def text_share(cells: Sequence[str]) -> float:
    """The share of the cells with a value that do not even start like a number; 0 if none has a value."""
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
