"""Edge tables, for priors, references and other methods' rankings."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from dgrn.data import limits
from dgrn.data.names import as_names, as_text, few, plural
from dgrn.data.options.reading import EdgeReading
from dgrn.errors import InputError
from dgrn.io import edge_columns, edge_formats, numbers
from dgrn.io.edge_columns import NUMERALS, SIGNS, Roles, by_name, in_words, key, lower_is_better
from dgrn.io.files import existing, is_path, suffix_of
from dgrn.io.frames import ARROW, read_arrow
from dgrn.io.grids import Grid, open_text, read_grid
from dgrn.io.tables import MARKED

WORKSHEET = "edge|network|interaction|regulon"


class Table(NamedTuple):
    """A row for each edge, as the source has it."""

    rows: pd.DataFrame  # the columns have the header's names, or empty ones
    roles: Roles
    form: str = ""  # how it was read, if not from columns
    genes: Sequence[str] = ()  # that it names without an edge


def read_edges(source: Any, options: EdgeReading | None = None, option: str = "--edge-columns") -> pd.DataFrame:
    """``regulator`` and ``target``, with ``score`` and ``sign`` where the file or DataFrame has them.

    A pair is listed once, with its best score, and sign 0 if its rows disagree. Listed non-edges are left out, but
    ``attrs["genes"]`` names every gene. A weight that can be negative is split into its size and its sign.
    ``attrs["notes"]`` says what was understood. `option` is the flag by which the user can name the columns.
    """
    options = options or EdgeReading()
    if isinstance(source, pd.DataFrame):
        label, table = "the edge table", _from_frame(source, options, "the edge table", option)
    elif is_path(source):
        label = existing(source).name
        table = _from_file(source, options, option)
    else:
        raise InputError(f"Edges come from a file or a DataFrame, not from {type(source).__name__}.")

    rows, roles = table.rows, _with_verdicts(table, options)
    ends = {"regulator": rows.iloc[:, roles.regulator], "target": rows.iloc[:, roles.target]}
    edges = pd.DataFrame({end: _names(column, is_path(source)) for end, column in ends.items()}, rows.index)
    if (blank := (edges == "").any(axis=1).to_numpy()).any():
        raise InputError(f"Row {edges.index[blank][0]} of {label} does not name both a regulator and a target.")
    genes = tuple(dict.fromkeys([*pd.unique(edges.to_numpy().ravel()), *table.genes]))
    listed = _add_signs(edges, rows, roles, label)
    if roles.score is not None:
        listed &= _add_scores(edges, rows.iloc[:, roles.score], label)
    distinct = _distinct(edges[listed])
    distinct.attrs["genes"] = genes
    distinct.attrs["notes"] = _notes(distinct, table._replace(roles=roles), int(listed.sum()), label)
    return distinct


def _from_file(source: Any, options: EdgeReading, option: str) -> Table:
    path = existing(source)
    label, suffix = path.name, suffix_of(path)
    if suffix in ARROW:
        return _from_frame(read_arrow(path, label, limits.MAX_EDGES), options, label, option)
    if suffix in (".sif", ".gmt"):
        rows = (edge_formats.read_sif if suffix == ".sif" else edge_formats.read_gmt)(open_text(path, options))
        form = "as SIF" if suffix == ".sif" else "as gene sets, each named after its regulator"
        table = Table(rows, by_name(list(rows.columns)) or Roles(0, 1), form)
    else:
        table = _from_grid(read_grid(path, options, limits.MAX_EDGES, WORKSHEET), options, label, option)
    if table.rows.empty and table.form:
        raise InputError(f"{label} lists no edges.")
    return table


def header_of(grid: Grid) -> tuple[list[str] | None, pd.DataFrame]:
    """The header that names both ends of an edge, in the first row or in comments, and the rows under it."""
    rows, width = grid.rows, grid.rows.shape[1]
    first, body = list(rows.iloc[0]), rows.iloc[1:]
    if first[0] and not first[-1] and (body.iloc[:, -1] != "").any() and body.iloc[:, 0].str.isdigit().all():
        first = ["", *first[:-1]]  # R writes no name for its row numbers
    if by_name(first):
        again = body[body.iloc[:, -1] == rows.iloc[0, -1]]  # files joined end to end repeat their header
        return first, body.drop(again.index[(again == rows.iloc[0]).all(axis=1)])
    for header in (grid.commented_header or [], edge_columns.described_columns(grid.comments)):
        if by_name(header := [*header, *[""] * width][:width]):
            return header, rows
    return None, rows


def _from_grid(grid: Grid, options: EdgeReading, label: str, option: str) -> Table:
    if grid.rows.empty:
        raise InputError(f"{label} lists no edges.")
    header, rows = header_of(grid := grid.from_header(by_name))
    if header is None or options.regulators_in:
        used = grid.rows.loc[:, (grid.rows != "").any()]
        if not options.edge_columns and (found := _from_matrix(edge_formats.as_matrix(used), options, label)):
            return found
    if header is None:
        commented, first = grid.commented_header, list(used.iloc[0])
        if edge_columns.is_header(first, used.iloc[1:]):
            header, rows = first, used.iloc[1:]
        elif (
            commented
            and (len(commented) > 3 or " " not in "".join(commented))
            and edge_columns.is_header(commented, rows)
        ):
            header = commented
        else:
            header, rows = [""] * used.shape[1], used
    return _from_columns(rows.set_axis(header, axis=1), options, label, option)


def _from_frame(frame: pd.DataFrame, options: EdgeReading, label: str, option: str) -> Table:
    if not by_name(list(frame.columns)):
        if frame.index.nlevels == 2:
            return _from_frame(frame.reset_index(), options, label, option)
        numeric = all(dtype.kind in "fiub" for dtype in frame.dtypes) and not isinstance(frame.index, pd.RangeIndex)
        if numeric and (found := _from_matrix(frame.astype(float), options, label)):
            return found
        frame = frame.rename(columns=lambda name: name if isinstance(name, str) else "")
    return _from_columns(frame, options, label, option)


def _from_matrix(matrix: pd.DataFrame | None, options: EdgeReading, label: str) -> Table | None:
    if matrix is None or not (found := edge_formats.matrix_edges(matrix, options.regulators_in, label)):
        return None
    return Table(found[0], Roles(0, 1, 2), f"as a matrix with the regulators in {found[1]}", found[2])


def _from_columns(rows: pd.DataFrame, options: EdgeReading, label: str, option: str) -> Table:
    if options.edge_columns:
        return Table(rows, edge_columns.as_told(rows, options.edge_columns, label, option))
    return Table(rows, by_name(list(rows.columns)) or edge_columns.by_position(rows, label, option))


def _with_verdicts(table: Table, options: EdgeReading) -> Roles:
    """Whatever it is called, a column of ones and zeros after the genes says which pairs are edges."""
    roles, after = table.roles, max(table.roles[:2]) + 1  # type: ignore[type-var, operator]
    if options.edge_columns or roles[2:] != (None, None) or after >= table.rows.shape[1] or _effects(table.rows):
        return roles
    values = {as_text(value).lower() for value in table.rows.iloc[:, after].unique()}
    return roles._replace(sign=after) if values <= {"1", "0", "1.0", "0.0", "-1", "+", "-", *NUMERALS} else roles


def _effects(rows: pd.DataFrame) -> list[int]:
    """OmniPath's two columns that give the sign together."""
    keys, names = [key(name) for name in rows.columns], ("isstimulation", "isinhibition")
    return [keys.index(name) for name in names] if set(names) <= set(keys) else []


def _names(column: pd.Series, from_file: bool) -> np.ndarray:
    codes, names = pd.factorize(column, use_na_sentinel=False)
    return as_names([re.sub(MARKED, r"\1", name) if from_file else name for name in as_names(names)])[codes]


def _add_signs(edges: pd.DataFrame, rows: pd.DataFrame, roles: Roles, label: str) -> np.ndarray:
    """Returns which rows are edges."""
    listed = np.ones(len(edges), bool)
    if effects := _effects(rows):
        up, down = (np.nan_to_num(_numbers(rows.iloc[:, at], label)) for at in effects)
        edges["sign"] = np.sign(up - down).astype(int)
    elif roles.sign is not None:
        column = rows.iloc[:, roles.sign]
        words = not pd.api.types.is_numeric_dtype(column) and in_words(column)
        values = _signs(column) if words else _numbers(column, label)
        edges["sign"] = np.sign(np.nan_to_num(values)).astype(int)
        if "sign" not in key(column.name):  # under "sign", 0 stands for unknown; elsewhere for no edge
            listed = values != 0
            if not words and not (values < 0).any():
                del edges["sign"]
    return listed


def _add_scores(edges: pd.DataFrame, column: pd.Series, label: str) -> np.ndarray:
    """Returns which rows are edges."""
    values = _numbers(column, label, required=not lower_is_better(column.name))
    if key(column.name) == "rank":
        values = 1 / (1 + np.nan_to_num(values, nan=np.inf).clip(0, np.finfo(float).max))
    elif lower_is_better(column.name):  # never 0, which would mean no edge
        values = -np.log10(np.nan_to_num(values, nan=1).clip(np.finfo(float).tiny, np.nextafter(1, 0)))
    elif key(column.name) != "score" and (values < 0).any():
        edges["sign"], values = edges.get("sign", np.sign(values).astype(int)), np.abs(values)
    if np.isin(values, (0, 1)).all() and not lower_is_better(column.name):
        return values != 0
    edges.insert(2, "score", values)
    return np.ones(len(edges), bool)


def _numbers(column: pd.Series, label: str, required: bool = False) -> np.ndarray:
    """The column as floats; NaN where empty, unless a value is required."""
    wrong = None
    if pd.api.types.is_numeric_dtype(column) or numbers.all_numbers(column.to_numpy()):
        values = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    else:
        codes, texts = pd.factorize(column, use_na_sentinel=False)
        cells = pa.array([NUMERALS.get(cell.lower(), cell) for cell in as_names(texts)], pa.string())
        try:
            decimal = numbers.find_decimal(cells, label, ",") or "."
        except InputError:
            raise InputError(
                f"Commas in the numbers of {label} could be decimal marks or thousands separators. "
                "Save it with decimal points and no thousands separators."
            ) from None
        parsed, unfit = numbers.to_numbers(cells, decimal)
        values = parsed.to_numpy(zero_copy_only=False)[codes]
        wrong = None if unfit is None else int((codes == unfit).argmax())
    if wrong is None and required and np.isnan(values).any():
        wrong = int(np.isnan(values).argmax())
    if wrong is not None:
        raise InputError(f"Row {column.index[wrong]} of {label} has '{as_text(column.iloc[wrong])}', not a number.")
    return values


def _signs(column: pd.Series) -> np.ndarray:
    """1, -1, 0 for a zero, and NaN for any other word."""
    codes, words = pd.factorize(as_names(column))
    known = np.full(len(words), np.nan)
    for sign, pattern in (SIGNS | {0: "0"}).items():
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


def _notes(edges: pd.DataFrame, table: Table, listed: int, label: str) -> list[str]:
    header, roles = [as_text(name) for name in table.rows.columns], table.roles
    ends = " to ".join(plural(edges[end].nunique(), end) for end in ("regulator", "target"))
    signs = ""
    if "sign" in edges:
        signs = f"; {(edges['sign'] > 0).sum():,} activate and {(edges['sign'] < 0).sum():,} repress"
    notes = [f"Read {label}{f', {table.form}' * bool(table.form)}: {plural(len(edges), 'edge')} from {ends}{signs}."]
    if not table.form:
        named = {role: at for role, at in roles._asdict().items() if at is not None}
        if "score" in named and "score" not in edges:  # it held only ones and zeros, or signs
            named["sign" if "sign" in edges and "sign" not in named else "edge or not"] = named.pop("score")
        said = [f"{role} {repr(header[at]) if header[at] else at + 1}" for role, at in named.items()]
        turned = " (the lower, the better)" * (roles.score is not None and lower_is_better(header[roles.score]))
        said = [text + turned * text.startswith("score") for text in said]
        used = {*named.values(), *_effects(table.rows)}
        others = [name or at + 1 for at, name in enumerate(header) if at not in used and (name or not any(header))]
        notes.append(f"Columns of {label}: {', '.join(said)}{f'; not used: {few(others, 6)}' * bool(others)}.")
        if edge_columns.is_undirected(header[roles.regulator]):
            notes.append(
                f"The edges of {label} may have no direction; each is read from the first column to the second."
            )
    dropped = [
        (len(table.rows) - listed, "row", "that list no edge (0)"),
        (listed - len(edges), "row", "that repeat an edge"),
    ]
    if left := [f"{plural(count, noun)} {why}" for count, noun, why in dropped if count]:
        notes.append(f"Left out of {label}: {', and '.join(left)}.")
    return notes
