"""Names of genes and samples: their order, repeats, and the user's lists of them."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dgrn.data.limits import MIN_GENES
from dgrn.data.study import Study, dense, gather
from dgrn.errors import InputError

# Excel shows SEPT2 as 2-Sep or Sep-02, and may save it as a whole date. SEPT2 and Sep15 are gene names.
_MONTH = "(jan|feb|mar|mär|mrz|apr|may|mai|jun|jul|aug|sep|sept|oct|okt|nov|dec|dez)"
_DATE = (
    rf"(?i)^(\d\d?[-/. ]+{_MONTH}\.?([-/ ]\d{{2,4}})?|{_MONTH}[-/ ]\d\d"
    r"|\d{4}-\d\d-\d\d([ T]00:00:00)?|\d\d?/\d\d?/\d{2,4}|\d\d\.\d\d\.\d{4})$"
)


def few(names: Iterable[Any], limit: int = 4) -> str:
    """The first names, for a message."""
    first = [name if len(name) <= 40 else name[:37] + "..." for name in map(str, islice(names, limit + 1))]
    return ", ".join(first[:limit]) + (" and others" if len(first) > limit else "")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def as_text(value: Any) -> str:
    """A name or label as text, without surrounding spaces; empty where missing."""
    if isinstance(value, bytes):
        value = value.decode()
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, tuple):
        return "_".join(map(as_text, value))
    if value is None or pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) < 1e15:
        return str(int(value))
    return str(value)


def as_names(values: Any) -> np.ndarray:
    """`as_text` of each value, as an object array."""
    array = np.asarray(values, dtype=object) if not isinstance(values, list) else values
    try:
        return np.fromiter(map(str.strip, array), object, len(array))
    except TypeError:
        return np.fromiter(map(as_text, array), object, len(array))


class Sorted(NamedTuple):
    """Distinct names in order, and where they stand in their source."""

    names: np.ndarray
    at: np.ndarray  # the first position of each
    repeats: dict[str, np.ndarray]  # name -> all its positions
    text: pa.Array  # the names again, for Arrow's kernels


def sort_names(names: np.ndarray) -> Sorted:
    """Sort by code point, which no locale changes."""
    text = pa.array(names, pa.large_string())
    order = pc.sort_indices(text).to_numpy().astype(np.intp)
    text = text.take(order)
    first = np.ones(len(names), bool)
    first[1:] = pc.not_equal(text[1:], text[:-1]).to_numpy(zero_copy_only=False)
    if first.all():
        return Sorted(names[order], order, {}, text)
    starts = np.flatnonzero(first)
    ends = np.append(starts[1:], len(names))
    many = ends - starts > 1
    repeats = {names[order[a]]: order[a:b] for a, b in zip(starts[many], ends[many], strict=True)}
    return Sorted(names[order[starts]], order[starts], repeats, text.take(starts))


def positions(names: Any, among: Any) -> np.ndarray:
    """Where each name stands among distinct names; -1 where it does not."""
    found = pc.index_in(pa.array(names, pa.large_string()), pa.array(among, pa.large_string()))
    return found.fill_null(-1).to_numpy().astype(np.intp)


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
                f"and {table.label} has {few(own.names)}. {_why_unmatched(own.names, tables[0], table)}"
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


def _why_unmatched(names: Iterable[str], table: Study, source: Study | None = None) -> str:
    """A likely reason why these names are not the table's genes."""
    wanted = set(names)

    def matches(others: Iterable[str], key: Any = str) -> bool:
        ours, theirs = set(map(key, wanted)), set(map(key, others))
        return 2 * len(ours & theirs) >= min(len(ours), len(theirs)) > 0

    if matches(table.genes, str.casefold):
        return "They differ in letter case, as mouse (Trp53) and human (TP53) symbols do. Spell them alike."
    if matches(table.genes, lambda name: re.sub(r"\.\d+$", "", name)):
        return "They differ in version suffixes such as '.5'. Remove those."
    if matches(table.samples):
        return "Those names head the columns, so a table is transposed. See --samples-in-rows."
    for own, others in ((table, None), (source, table.genes)):
        if own is not None and own.gene_annotations is not None:
            if others is not None:
                wanted = set(others)
            for column, values in own.gene_annotations.items():
                if matches(as_names(values)):
                    return f"They match the column {column!r} of {own.label}: use --gene-column {column}."
    return "Use the same kind of gene identifier throughout."


def sorted_values(table: Study, genes: Sorted, columns: np.ndarray, notes: list[str]) -> Any:
    """The table's values for the sorted genes, with the rows of a repeated name averaged."""
    source = table.values if isinstance(table.values, np.ndarray) else table.values.tocsr()
    values = gather(source, genes.at, columns)
    found = zip(genes.repeats, positions(list(genes.repeats), genes.names), strict=True) if genes.repeats else ()
    repeated = {name: at for name, at in found if at >= 0}
    if not repeated:
        return values
    means = np.empty((len(repeated), len(columns)), values.dtype)
    for mean, name in zip(means, repeated, strict=True):
        rows = dense(source[genes.repeats[name]])[:, columns].astype(np.float64)
        missing = (~np.isfinite(rows)).sum(axis=1)
        rows = np.sort(rows[missing == missing.min()], axis=0)  # sorted, so row order cannot change the sum
        mean[:] = np.where(rows[0] == rows[-1], rows[0], rows.mean(axis=0))
    notes.append(
        f"Averaged the rows of {plural(len(repeated), 'repeated gene name')} in {table.label}: {few(repeated)}."
    )
    at = np.array(list(repeated.values()))
    if isinstance(values, np.ndarray):
        values[at] = means
        return values
    from scipy import sparse

    order = np.arange(values.shape[0])
    order[at] = values.shape[0] + np.arange(len(at))
    return sparse.vstack([values, sparse.csr_array(means)], format="csr")[order]


def find_listed(
    listed: Sequence[str], role: str, genes: np.ndarray, table: Study, left_out: dict[str, str], notes: list[str]
) -> np.ndarray:
    """Increasing indices into `genes` of the listed regulators or targets."""
    names = sorted(set(listed))
    if not names:
        raise InputError(f"The list of {role}s is empty. It should have one gene name a line.")
    at = positions(names, genes)
    absent = [name for name, place in zip(names, at, strict=True) if place < 0]
    dropped = [f"{name} ({left_out[name]})" for name in absent if name in left_out]
    found = len(names) - len(absent)
    if not found and dropped:
        raise InputError(f"Every listed {role} in the data had to be left out: {'; '.join(dropped[:4])}.")
    folded = {name.casefold() for name in absent if name not in left_out}
    other_case = [gene for gene in genes if gene.casefold() in folded] if folded else []
    # A few symbols, such as T or C2, are spelled alike in mouse and human.
    if not found or len(other_case) > max(2, 4 * found):
        raise InputError(
            f"{f'Only {found}' if found else 'None'} of the {plural(len(names), 'listed ' + role)} "
            f"({few(absent)}) {'are' if found > 1 else 'is'} among the genes of {table.label} "
            f"({few(other_case or genes)}). {_why_unmatched(absent, table)}"
        )
    if absent:
        notes.append(f"Found {found:,} of the {len(names):,} listed {role}s; not in the data used: {few(absent)}.")
    return np.sort(at[at >= 0])
