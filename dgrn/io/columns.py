"""From a table's columns to a matrix: which column names the genes, which describe them, which are values."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dgrn.data.names import as_names, few, plural
from dgrn.data.options.reading import Reading
from dgrn.data.study import Study, dense
from dgrn.data.vocabulary import TIME_HEADER, USUAL_COLUMNS
from dgrn.errors import InputError
from dgrn.io.numbers import find_decimal, text_share, to_numbers

GENE_HEADER = re.compile(
    r"(?i)(gene|probe|feature|transcript|target|tracking|hugo|hgnc|mgi|ensembl|entrez|external)s?"
    r"([ _.]?(gene|set|stable|short))?([ _.]?(id|name|symbol)s?)?|id|id_ref|name|symbol|orf|locus([ _.]?tag)?"
)
# Columns that hold numbers and yet are not expression. No gene has one of these names, as MAX does.
_DESCRIPTIVE = re.compile(
    r"(?i)chr|chrom|chromosome([ _.]name)?|seqnames?|strand|(gene[ _.]?|tx)?(start|end|stop)([ _.]position)?|width"
    r"|(gene|exon|transcript|eff|effective)?[ _.]?length|gc([ _.]content)|description|gweight|tax[ _.]?id|cytoband"
    r"|(grand )?total|sum|mean|average|median|basemean|log2?[ _.]?(fc|fold[ _.]?change)|logcpm|aveexpr|lfcse"
    r"|p[ _.-]?val(ue)?|padj|adj\.p\.val|fdr|q[ _.-]?value|batch|notes?|comments?|"
    + "|".join(USUAL_COLUMNS[role] for role in ("condition", "subject", "time", "experiment"))
    + "|replicate"
)
_POSITION = re.compile(r"(?i)chr|chrom|chromosome|seqnames?")
_UNNAMED = re.compile(r"|Unnamed: \d+|\.\.\.1|X|V1|index|__index_level_0__|#|(?i:no\.?|row)")
# HTSeq's and STAR's counts of reads that belong to no gene, and a spreadsheet's last row.
_SUMMARY = (
    r"^((__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)|(?i:(grand )?totals?:?)|Sum|Mean|Average|EWEIGHT)$"
)


class Roles(NamedTuple):
    """Positions of a table's columns."""

    names: int
    annotations: list[int]
    values: list[int]


def assign_roles(header: Sequence[str], first: Sequence[Sequence[str] | None], options: Reading, label: str) -> Roles:
    """Sort the columns by their headers and `first` cells, which are None for a column known to be numbers."""
    named = {*options.ignore_columns, *options.sample_columns()}
    text = [cells is not None and text_share(cells) > 0.5 for cells in first]
    gene_like = [bool(GENE_HEADER.fullmatch(name)) for name in header]
    if options.gene_column is not None and options.gene_column not in header:
        raise InputError(f"{label} has no column {options.gene_column!r} for --gene-column. It has {few(header, 8)}.")
    names = (
        _name_column(header, first, text, label) if options.gene_column is None else header.index(options.gene_column)
    )
    annotations: list[int] = []
    values: list[int] = []
    for at, name in enumerate(header):
        if at == names:
            continue
        leading = at < names and (at == 0 and _UNNAMED.fullmatch(name))
        describes = text[at] or gene_like[at] or leading or name in named or _DESCRIPTIVE.fullmatch(name)
        (annotations if describes else values).append(at)
    keys = [
        name for name in header if re.fullmatch(rf"(?i)sample([ _.]?(id|name))?|variable|{USUAL_COLUMNS['time']}", name)
    ]
    if len(values) == 1 and keys and any(gene_like):
        raise InputError(
            f"{label} is in long form, with one value a row. Pivot it to a row for each gene and a column for each "
            f"{keys[0]} (pivot in pandas, pivot_wider in R)."
        )
    if not values:
        raise InputError(
            f"{label} has no columns of numbers; its header is {few(header, 6)}. An expression table has gene "
            "names in its first column and a column for each sample."
        )
    return Roles(names, annotations, values)


def _name_column(header: Sequence[str], first: Sequence[Any], text: list[bool], label: str) -> int:
    """The first column, unless it is empty, numbers the rows, or is something else while another names the rows."""
    naming = [bool(GENE_HEADER.fullmatch(name) or TIME_HEADER.fullmatch(name)) for name in header]
    if len(header) == 1:
        return 0
    cells = [cell for cell in first[0] or () if cell]
    if naming[0]:
        return int(header[0] == "id" and naming[1] and text[1] and cells[:2] in (["0", "1"], ["1", "2"]))  # GTEx
    if _UNNAMED.fullmatch(header[0]):
        if not all(cell.isdecimal() for cell in cells):
            return 0
        numbers = sorted(map(int, cells))
        counting = not numbers or (numbers[0] <= 1 and numbers[-1] - numbers[0] == len(numbers) - 1)
        return int(naming[1] or (counting and text[1]))
    if text[0] and not _POSITION.fullmatch(header[0]):
        return 0
    if any(naming):
        return naming.index(True)
    if text[-1] and _UNNAMED.fullmatch(header[-1]):
        return len(header) - 1
    alike = re.search(r"\d", header[0]) and shape_of(header[0]) == shape_of(header[1])
    if alike or _POSITION.fullmatch(header[0]):
        raise InputError(
            f"{label} seems to have no gene names: its first column, {header[0]}, starts {few(cells, 3)}. Put the "
            "names first, or say which column has them with --gene-column."
        )
    return 0


def shape_of(name: str) -> str:
    """What names that are numbered in one series have in common."""
    return re.sub(r"\d+", "0", name)


def parse_columns(
    columns: Sequence[Any],
    header: Sequence[str],
    genes: np.ndarray,
    decimal: str | None,
    label: str,
    delimiter: str,
) -> np.ndarray:
    """Arrow columns of numbers or text as one float64 array, (rows, columns), NaN where missing."""
    columns = list(columns)
    texts = [at for at, column in enumerate(columns) if pa.types.is_string(column.type)]
    for at in texts:
        columns[at] = pc.utf8_trim_whitespace(columns[at])
    if texts and decimal is None:
        step = max(1, len(genes) * len(texts) // 1_000_000)
        decimal = find_decimal(
            pa.chunked_array([c for at in texts[::step] for c in _chunks(columns[at])], pa.string()),
            label,
            delimiter,
        )
    for at in texts:
        numbers, wrong = to_numbers(columns[at], decimal or ".")
        if wrong is not None:
            raise InputError(
                f"In {label}, row {genes[wrong]}, column {header[at]}: {few([repr(columns[at][wrong].as_py())])} is "
                "not a number. Correct it, or leave the cell empty if it is missing. If the column is not "
                "expression, pass --ignore-columns with its name."
            )
        columns[at] = numbers
    table = pa.Table.from_arrays(columns, names=[""] * len(columns))
    values = np.empty((len(genes), len(columns)))
    start = 0
    for batch in table.to_batches():
        if batch.num_rows:
            values[start : start + batch.num_rows] = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
            start += batch.num_rows
    return values


def _chunks(column: Any) -> list[pa.Array]:
    return column.chunks if isinstance(column, pa.ChunkedArray) else [column]


def tidy(table: Study) -> Study:
    """Drop a table's empty and summary rows and its empty columns, and refuse values that have no name."""
    unnamed = np.flatnonzero(table.samples == "")
    if len(unnamed):
        if not np.isnan(dense(table.with_samples(unnamed).values)).all():
            raise InputError(f"A column of {table.label} has values but no name in the header. Name or remove it.")
        table = table.with_samples(np.flatnonzero(table.samples != ""))
    names = pa.array(table.genes, pa.large_string())
    odd = np.flatnonzero(pc.match_substring_regex(names, f"^$|{_SUMMARY}").to_numpy(zero_copy_only=False))
    if len(odd):
        blank = odd[table.genes[odd] == ""]
        empty = blank[np.isnan(table.values[blank]).all(axis=1)] if isinstance(table.values, np.ndarray) else blank[:0]
        if summary := sorted(set(table.genes[odd]) - {""}):
            table = table.noting(f"Left out the summary rows of {table.label}: {few(summary)}.")
        if nameless := len(blank) - len(empty):
            table = table.noting(f"Left out {plural(nameless, 'row')} without a name in {table.label}.")
        kept = np.delete(np.arange(len(names)), odd)
        breaks = tuple(np.unique(np.searchsorted(kept, empty)).tolist())
        if not len(kept):
            raise InputError(f"The rows of {table.label} have no names. The first column must name the genes.")
        table = replace(table.with_genes(kept), breaks=breaks)
    return table


def build_matrix(header: Sequence[str], roles: Roles, column: Any, values: Any, genes: np.ndarray, label: str) -> Study:
    """Put a table together. `column(at)` gives the cells of an annotation column."""
    described = {header[at]: as_names(column(at)) for at in roles.annotations if header[at]}
    table = Study(
        values,
        genes,
        as_names([header[at] for at in roles.values]),
        label,
        gene_annotations=pd.DataFrame(described, dtype=object) if described else None,
        corner=header[roles.names],
    )
    if described:
        table = table.noting(f"Columns of {label} that are not read as expression: {few(sorted(described), 8)}.")
    return tidy(table)
