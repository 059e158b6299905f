"""Bringing studies onto one sorted list of genes, with one row for each name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from dgrn.data.limits import MIN_GENES
from dgrn.data.listed import why_unmatched
from dgrn.data.names import Sorted, few, plural, positions, sort_names
from dgrn.data.study import Study, dense, gather
from dgrn.errors import InputError

# Excel shows SEPT2 as 2-Sep or Sep-02, and may save it as a whole date. SEPT2 and Sep15 are gene names.
_MONTH = "(jan|feb|mar|mär|mrz|apr|may|mai|jun|jul|aug|sep|sept|oct|okt|nov|dec|dez)"
_DATE = (
    rf"(?i)^(\d\d?[-/. ]+{_MONTH}\.?([-/ ]\d{{2,4}})?|{_MONTH}[-/ ]\d\d"
    r"|\d{4}-\d\d-\d\d([ T]00:00:00)?|\d\d?/\d\d?/\d{2,4}|\d\d\.\d\d\.\d{4})$"
)


def common_genes(
    tables: Sequence[Study], notes: list[str], left_out: dict[str, str]
) -> tuple[np.ndarray, list[Sorted]]:
    """The sorted genes that every table has, and for each table where they are."""
    each: list[Sorted] = []
    for table in tables:
        same = each and np.array_equal(table.genes, tables[0].genes)
        each.append(each[0] if same else sort_names(table.genes))
    dates: set[str] = set()
    for own in {id(own): own for own in each}.values():
        dates.update(own.text.filter(pc.match_substring_regex(own.text, _DATE)).to_pylist())
    if dates:
        notes.append(
            f"Gene names look like dates ({few(sorted(dates))}): Excel does this to names such as SEPT2 "
            "and MARCH1. They are used as they stand; restore them from the original file."
        )
    if all(own is each[0] for own in each):
        return each[0].names, each

    genes = each[0].names
    for table, own in zip(tables[1:], each[1:], strict=True):
        shared = genes[positions(genes, own.names) >= 0]
        if len(shared) < max(MIN_GENES, 0.1 * min(len(genes), len(own.names))):
            raise InputError(
                f"The tables have {plural(len(shared), 'gene')} in common: {tables[0].label} has {few(genes)} "
                f"and {table.label} has {few(own.names)}. {why_unmatched(own.names, tables[0], table)}"
            )
        genes = shared
    placed = []
    for table, own in zip(tables, each, strict=True):
        at = positions(genes, own.names)
        placed.append(own._replace(names=genes, at=own.at[at]))
        for gene in np.delete(own.names, at):
            left_out.setdefault(gene, "not in every table")
        if len(at) < len(own.names):
            notes.append(
                f"Used the {len(genes):,} genes common to all tables; "
                f"left out {plural(len(own.names) - len(at), 'other')} in {table.label}."
            )
    return genes, placed


def repeats_in(genes: Sorted) -> dict[str, int]:
    """The place of each repeated name that is among the sorted genes."""
    found = zip(genes.repeats, positions(list(genes.repeats), genes.names), strict=True) if genes.repeats else ()
    return {name: at for name, at in found if at >= 0}


def averaged_note(table: Study, names: list[str]) -> str:
    return f"Averaged the rows of {plural(len(names), 'repeated gene name')} in {table.label}: {few(names)}."


def mean_row(rows: np.ndarray) -> np.ndarray:
    """The mean of those rows of one gene that lack the fewest values."""
    rows = rows.astype(np.float64)
    missing = (~np.isfinite(rows)).sum(axis=1)
    rows = np.sort(rows[missing == missing.min()], axis=0)  # sorted, so row order cannot change the sum
    return np.where(rows[0] == rows[-1], rows[0], rows.mean(axis=0))


def sorted_values(table: Study, genes: Sorted, columns: np.ndarray, notes: list[str]) -> Any:
    """The table's values for the sorted genes, with the rows of a repeated name averaged."""
    source = table.values if isinstance(table.values, np.ndarray) else table.values.tocsr()
    values = gather(source, genes.at, columns)
    repeated = repeats_in(genes)
    if not repeated:
        return values
    means = np.empty((len(repeated), len(columns)), values.dtype)
    for mean, name in zip(means, repeated, strict=True):
        mean[:] = mean_row(dense(source[genes.repeats[name]])[:, columns])
    notes.append(averaged_note(table, list(repeated)))
    at = np.array(list(repeated.values()))
    if isinstance(values, np.ndarray):
        values[at] = means
        return values
    from scipy import sparse

    order = np.arange(values.shape[0])
    order[at] = values.shape[0] + np.arange(len(at))
    return sparse.vstack([values, sparse.csr_array(means)], format="csr")[order]
