"""Networks that do not have a row for each edge: SIF, GMT, and matrices of targets and regulators."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dgrn.data import limits
from dgrn.data.names import as_names, as_text
from dgrn.errors import InputError
from dgrn.io import numbers
from dgrn.io.columns import SUMMARY
from dgrn.io.files import TextFile
from dgrn.io.text import SPACES, split_rows

# What pySCENIC, MSigDB, ChEA and others write after the regulator in the name of its set.
_SET_SUFFIX = re.compile(r"(?i)_?\([-+]\).*|_(target_genes|targets|regulon|extended|chea|encode)\b.*|\s.*")


def read_sif(file: TextFile) -> pd.DataFrame:
    """A line is a source, an interaction and any number of targets. Spaces separate only in a file without tabs."""
    file.check_length(limits.MAX_EDGES)
    lines = list(file.lines())
    with file.reading():
        rows = list(split_rows(lines, "\t" if any("\t" in line for line in lines) else SPACES))
    edges = [
        (row.line, *row.cells[:2], target) for row in rows if not row.comment for target in row.cells[2:] if target
    ]
    return pd.DataFrame(edges, columns=["line", "regulator", "sign", "target"], dtype=object).set_index("line")


def read_gmt(file: TextFile) -> pd.DataFrame:
    """A line is a set's name, a description, and its genes. The name starts with the regulator."""
    file.check_length(limits.MAX_GENES)
    edges = []
    for number, line in enumerate(file.lines(), 1):
        name, *cells = (cell.strip().strip('"') for cell in line.lstrip("\ufeff").split("\t"))
        sign = 1 if "(+)" in name else -1 if "(-)" in name else 0
        if not name.startswith("#"):  # Enrichr puts a weight after each gene
            edges += [(number, _SET_SUFFIX.sub("", name), gene.partition(",")[0], sign) for gene in cells[1:] if gene]
    table = pd.DataFrame(edges, columns=["line", "regulator", "target", "sign"]).set_index("line")
    return table if table["sign"].any() else table.drop(columns="sign")


def as_matrix(rows: pd.DataFrame) -> pd.DataFrame | None:
    """A grid of text as names by names, if it has a header of names over columns of numbers."""
    if rows.shape[0] < 3 or rows.shape[1] < 3:
        return None
    header, body = list(rows.iloc[0]), rows.iloc[1:]
    header = ["", *header[:-1]] if header[0] and not header[-1] else header  # as R writes it
    if not all(header[1:]) or numbers.text_share(list(body.iloc[:20, 1:200].to_numpy().ravel())) > 0:
        return None
    if not numbers.text_share(header[1:]) and ((header[0] and not numbers.text_share(header[:1])) or len(header) < 5):
        return None  # numbers throughout: an edge of numeric IDs
    return body.iloc[:, 1:].set_axis(header[1:], axis=1).set_axis(pd.Index(body.iloc[:, 0], name=header[0]))


def matrix_edges(matrix: pd.DataFrame, side: str | None, label: str) -> tuple[pd.DataFrame, str, Sequence[str]] | None:
    """The entries that are not 0, where the regulators are, and all the names. None if it looks like expression."""
    genes = [[not re.match(SUMMARY, name) for name in as_names(names)] for names in (matrix.index, matrix.columns)]
    matrix = matrix.loc[genes[0], genes[1]]  # without a spreadsheet's totals
    rows, columns = as_names(matrix.index), as_names(matrix.columns)
    cells = [column.to_numpy() for _, column in matrix.items()]
    values = np.nan_to_num(numbers.parse_columns(cells, list(columns), rows.item, None, label, ","))
    shared = 2 * len(set(rows) & set(columns)) >= min(len(rows), len(columns))
    if side is None and not (shared or np.isin(values, (-1, 0, 1)).all()):
        return None
    corner = as_text(matrix.index.name).lower()
    if side is None and re.match("tfs?$|regulator|source", corner):
        side = "rows"
    elif side is None and (corner.startswith("target") or len(rows) > len(columns)):
        side = "columns"  # there are more targets than regulators
    elif side is None:
        raise InputError(
            f"{label} is a matrix of {len(rows):,} x {len(columns):,} genes, and either side may be the regulators. "
            "Pass --regulators-in rows or --regulators-in columns."
        )
    down, across = np.nonzero(values)
    ends = (rows[down], columns[across]) if side == "rows" else (columns[across], rows[down])
    edges = pd.DataFrame({"regulator": ends[0], "target": ends[1], "weight": values[down, across]}, down + 1)
    return edges, side, [*columns, *rows]
