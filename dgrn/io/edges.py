"""Edge tables, for priors and references: dgrn's own, DREAM, BEELINE, TRRUST, pySCENIC, SIF and plain lists."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dgrn.data.names import as_names, as_text, few
from dgrn.errors import InputError
from dgrn.io import numbers, text
from dgrn.io.sources import existing, is_path
from dgrn.io.tables import MARKED

# Column names in lower case without punctuation, the likeliest first.
_HEADERS = {
    "regulator": "regulator tf sourcegenesymbol source regulatorygene regulatorgene sourcegene transcriptionfactor "
    "tfname factor from gene1 node1 genea parent regulators tfs",
    "target": "targetgenesymbol target targetgene targetname to gene2 node2 geneb child tg gene targets",
    "score": "score importance edgeweight weight coef coefficient correlation strength probability value",
    "sign": "sign type mode mor effect regulation modeofregulation interaction direction label edge",
}
_SIGNS = {
    1: r"\+|->|activ\w*|stimul\w*|induc\w*|promot\w*|up\W?(regul\w*)?|pos|positive",
    -1: r"[-\u2212\u2013]|-\||inhib\w*|repress\w*|suppress\w*|down\W?(regul\w*)?|neg|negative",
}
_INTERACTION = "|".join([*_SIGNS.values(), r"regulates|unknown|p[pd]|interacts.*|\?"])
_NUMERALS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def read_edges(source: Any, options: Any = None) -> pd.DataFrame:
    """``regulator`` and ``target``, with ``score`` and ``sign`` where the file or DataFrame has them.

    A pair is listed once, with its best score, and sign 0 if its rows disagree. Listed non-edges are left out, but
    ``attrs["genes"]`` names every gene. A weight that can be negative is split into its size and its sign.
    """
    if isinstance(source, pd.DataFrame):
        label, columns = "the edge table", _frame_columns(source)
    elif is_path(source):
        path = existing(source)
        label = path.name
        rows = _sif_rows(path) if ".sif" in map(str.lower, path.suffixes) else text.read_strings(path)
        columns = _file_columns(rows, label)
        for end in ("regulator", "target"):
            marked = [name for name in columns[end].unique() if re.match(MARKED, name)]
            columns[end] = columns[end].replace({name: name[1:] for name in marked})
    else:
        raise InputError(f"Edges come from a file or a DataFrame, not from {type(source).__name__}.")

    edges = pd.DataFrame({end: as_names(columns[end]) for end in ("regulator", "target")}, columns["target"].index)
    if (blank := (edges == "").any(axis=1).to_numpy()).any():
        raise InputError(f"Row {edges.index[blank][0]} of {label} does not name both a regulator and a target.")
    genes = tuple(pd.unique(edges.to_numpy().ravel()))
    listed = np.ones(len(edges), bool)
    if "sign" in columns:
        column = columns["sign"]
        words = not pd.api.types.is_numeric_dtype(column) and _in_words(column)
        values = _signs(column) if words else _numbers(column, label)
        edges["sign"] = np.sign(np.nan_to_num(values)).astype(int)
        if _key(column.name) != "sign":  # under "sign", 0 stands for unknown; elsewhere for no edge
            listed &= values != 0
            if not words and not (values < 0).any():
                del edges["sign"]
    if "score" in columns:
        values = _numbers(columns["score"], label, required=True)
        if _key(columns["score"].name) != "score" and (values < 0).any():
            edges["sign"], values = edges.get("sign", np.sign(values).astype(int)), np.abs(values)
        if np.isin(values, (0, 1)).all():
            listed &= values != 0
        else:
            edges.insert(2, "score", values)
    edges = _distinct(edges[listed])
    edges.attrs["genes"], edges.attrs["notes"] = genes, []
    return edges


def _key(name: Any) -> str:
    return re.sub("[^a-z0-9]", "", as_text(name).lower())


def _roles(header: list[Any]) -> dict[str, int]:
    """Where each role's column is; empty unless this row names both ends of an edge."""
    keys, roles = [_key(name) for name in header], dict[str, int]()
    for role, names in _HEADERS.items():
        if found := [keys.index(name) for name in names.split() if name in keys]:
            roles[role] = found[0]
    return roles if {"regulator", "target"} <= set(roles) else {}


def _frame_columns(frame: pd.DataFrame) -> dict[str, pd.Series]:
    if roles := _roles(list(frame.columns)):
        return _by_name(frame, roles)
    if frame.index.nlevels == 2:
        return _frame_columns(frame.reset_index())
    return _by_position(frame.apply(lambda column: column.map(as_text)), "the edge table")


def _file_columns(rows: pd.DataFrame, label: str) -> dict[str, pd.Series]:
    if rows.empty:
        raise InputError(f"{label} lists no edges.")
    rows = rows.loc[:, (rows != "").any()]
    header, body = list(rows.iloc[0]), rows.iloc[1:]
    if header[-1] == "" and _roles(header) and body.iloc[:, 0].str.isdigit().all():
        header = ["", *header[:-1]]  # R writes no name for its row numbers
    if roles := _roles(header):
        body = body[(body != rows.iloc[0]).any(axis=1)]  # files joined end to end repeat their header
        return _by_name(body.set_axis(header, axis=1), roles)
    titled = len(header) > 2 and numbers.text_share(header[2:3]) and len(body) and not _in_words(body.iloc[:, 2])
    if titled and header[2].lower() not in _NUMERALS and not body.iloc[:, :2].isin(header[:2]).any(axis=None):
        rows = body  # a header in other words, over a column of numbers
    return _by_position(rows, label)


def _by_name(table: pd.DataFrame, roles: dict[str, int]) -> dict[str, pd.Series]:
    columns = {role: table.iloc[:, at] for role, at in roles.items()}
    if len(roles) == 2 and table.shape[1] > (after := max(roles.values()) + 1):
        # Whatever it is called, a column of ones and zeros after the genes says which pairs are edges.
        values = {as_text(value).lower() for value in table.iloc[:, after].unique()}
        if values <= {"1", "0", "1.0", "0.0", "-1", "+", "-", *_NUMERALS}:
            columns["sign"] = table.iloc[:, after]
    return columns


def _by_position(rows: pd.DataFrame, label: str) -> dict[str, pd.Series]:
    columns = [rows.iloc[:, at].rename("") for at in range(min(rows.shape[1], 3))]
    if len(columns) == 3 and columns[1].str.fullmatch(_INTERACTION, case=False).all():
        return {"regulator": columns[0], "sign": columns[1], "target": columns[2]}
    if len(columns) < 2 or not _named(columns[:2]):
        raise InputError(
            f"{label} is not a list of edges: it starts {few(rows.iloc[0]) if len(rows) else 'with nothing'}. "
            "Give a row for each edge, with columns named regulator and target."
        )
    ends = {"regulator": columns[0], "target": columns[1]}
    if len(columns) == 2:
        return ends
    return ends | {"sign" if _in_words(columns[2]) else "score": columns[2]}


def _named(ends: list[pd.Series]) -> bool:
    """Whether two columns name genes, and are not a matrix's values or signs. Entrez IDs would fill both."""
    cells = [column.iloc[:1000] for column in ends]
    cells = [column[cells[0] != ""] for column in cells]  # a matrix's header may start with an empty cell
    whole = [column.str.fullmatch(r"[1-9]\d*").mean() > 0.7 for column in cells]
    values = [column.str.fullmatch(r"[-+]?[\d.,]*([eE][-+]?\d+)?").mean() > 0.7 for column in cells]
    return all(whole) or not any(values)


def _sif_rows(path: Any) -> pd.DataFrame:
    """A line is a source, an interaction and any number of targets. Spaces separate only in a file without tabs."""
    lines = [line.lstrip("\ufeff") for line in text.read_lines(path, path.name)]
    delimiter = "\t" if any("\t" in line for line in lines) else text.SPACES
    rows = [row for row in text.split_rows(lines, delimiter) if not row.comment]
    edges = [(row.line, *row.cells[:2], target) for row in rows for target in row.cells[2:] if target]
    header = [(0, "regulator", "sign", "target")] if edges else []
    return pd.DataFrame([*header, *edges], columns=range(4), dtype=object).set_index(0)


def _in_words(column: pd.Series) -> bool:
    """Whether a column gives signs as words or symbols, not as numbers."""
    cells = pd.Series(as_names(column.iloc[:1000]), dtype=object).str.lower().replace(_NUMERALS)
    return bool(cells.isin(numbers.MISSING).all() or cells.isin(["+", "-"]).any() or numbers.text_share(cells) > 0.5)


def _numbers(column: pd.Series, label: str, required: bool = False) -> np.ndarray:
    """The column as floats; NaN where empty, unless a value is required."""
    wrong = None
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(float, na_value=np.nan)
    else:
        cells = pa.array([_NUMERALS.get(cell.lower(), cell) for cell in as_names(column)], pa.string())
        try:
            decimal = numbers.find_decimal(cells, label, ",") or "."
        except InputError:
            raise InputError(
                f"Commas in the numbers of {label} could be decimal marks or thousands separators. "
                "Save it with decimal points and no thousands separators."
            ) from None
        parsed, wrong = numbers.to_numbers(cells, decimal)
        values = parsed.to_numpy(zero_copy_only=False)
    if wrong is None and required and np.isnan(values).any():
        wrong = int(np.isnan(values).argmax())
    if wrong is not None:
        raise InputError(f"Row {column.index[wrong]} of {label} has '{as_text(column.iloc[wrong])}', not a number.")
    return values


def _signs(column: pd.Series) -> np.ndarray:
    """1, -1, 0 for a zero, and NaN for any other word."""
    codes, words = pd.factorize(as_names(column))
    known = np.full(len(words), np.nan)
    for sign, pattern in (_SIGNS | {0: "0"}).items():
        known[[bool(re.fullmatch(rf"(?i){pattern}|\+?{sign}", word)) for word in words]] = sign
    return known[codes]


def _distinct(edges: pd.DataFrame) -> pd.DataFrame:
    ends = ["regulator", "target"]
    if not edges.duplicated(ends).any():
        return edges.reset_index(drop=True)
    pairs = edges.groupby(ends, sort=False)
    merged = pairs.max()
    if "sign" in merged:
        merged["sign"] = np.sign(merged["sign"] + pairs["sign"].min())
    return merged.reset_index()
