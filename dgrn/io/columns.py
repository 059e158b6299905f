"""From a table's columns to a study: which column names the genes, which describe them, which are values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dgrn.data.name_numbers import says_time
from dgrn.data.names import as_names, few, flag, plural, shape_of
from dgrn.data.options.reading import Reading
from dgrn.data.orientation import look
from dgrn.data.study import Study, dense
from dgrn.data.vocabulary import BIOLOGICAL, CATEGORICAL, SAMPLE_HEADER, TIME_HEADER, USUAL_COLUMNS
from dgrn.errors import InputError
from dgrn.io.column_names import GENE_HEADER, descriptive, one_measure
from dgrn.io.numbers import text_share

_POSITION = re.compile(r"(?i)chr|chrom|chromosome|seqnames?")
_UNNAMED = re.compile(r"|Unnamed: \d+|\.\.\.1|X|V1|index|__index_level_0__|#|(?i:no\.?|row)")
# HTSeq's and STAR's counts of reads that belong to no gene, and a spreadsheet's last row.
SUMMARY = (
    r"^((__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)|(?i:(grand )?totals?:?)|Sum|Mean|Average|EWEIGHT)$"
)
_LONG_FORM_VALUES = 5  # a table in long form has a few measures, such as a count and a TPM


class Roles(NamedTuple):
    """Positions of a table's columns."""

    names: int | None  # None if the rows have no names
    annotations: list[int]
    values: list[int]
    samples: list[str]  # the name of each column of values


def assign_roles(header: Sequence[str], first: Sequence[Sequence[str] | None], options: Reading, label: str) -> Roles:
    """Sort the columns by their headers and `first` cells, which may be None for a column known to be numbers."""
    named = {*options.ignore_columns, *options.sample_columns()}
    text = [cells is not None and text_share(cells) > 0.5 for cells in first]
    wanted = options.gene_column if options.gene_map is None else None
    if wanted is not None and wanted not in header:
        raise InputError(f"{label} has no column {wanted!r} for --gene-column. It has {few(header, 8)}.")
    names = _name_column(header, first, text, options) if wanted is None else header.index(wanted)
    annotations: list[int] = []
    values: list[int] = []
    for at, (name, describes) in enumerate(zip(header, descriptive(header), strict=True)):
        # Row numbers or numeric IDs may stand before the names.
        leading = names and at < names and (names < 3 < len(header) - names or (not at and _UNNAMED.fullmatch(name)))
        if at != names:
            (annotations if text[at] or describes or leading or name in named else values).append(at)
    keys = [
        name for name in header if re.fullmatch(rf"(?i)sample([ _.]?(id|name))?|variable|{USUAL_COLUMNS['time']}", name)
    ]
    if len(values) == 1 and keys and any(map(GENE_HEADER.fullmatch, header)):
        raise _long_form(label, keys[0])
    if not values:
        raise InputError(
            f"{label} has no columns of numbers; its header is {few(header, 6)}. An expression table has gene "
            "names in its first column and a column for each sample."
        )
    if chosen := one_measure([header[at] for at in values], options.measure, label):
        annotations += [at for place, at in enumerate(values) if place not in chosen]
        return Roles(names, annotations, [values[place] for place in chosen], list(chosen.values()))
    return Roles(names, annotations, values, [header[at] for at in values])


def _long_form(label: str, key: str) -> InputError:
    return InputError(
        f"{label} is in long form, with one value a row. Pivot it to a row for each gene and a column for each "
        f"{key} (pivot in pandas, pivot_wider in R)."
    )


def _identifiers(cells: Sequence[str] | None) -> bool:
    """Whether these are whole numbers, all different."""
    return bool(cells and all(cell.isdecimal() for cell in cells) and len(set(cells)) == len(cells))


def _counting(cells: Sequence[str]) -> bool:
    numbers = sorted(map(int, cells))
    return not numbers or (numbers[0] <= 1 and numbers[-1] - numbers[0] == len(numbers) - 1)


def _name_column(header: Sequence[str], first: Sequence[Any], text: list[bool], options: Reading) -> int | None:
    """The first column, unless it is empty, numbers the rows, or is something else while another names the rows."""
    time = getattr(options, "time", None)
    naming = [bool(GENE_HEADER.fullmatch(name) or TIME_HEADER.fullmatch(name)) or name == time for name in header]
    if len(header) == 1:
        return 0
    cells = [cell for cell in first[0] or () if cell]
    if naming[0]:
        return int(header[0] == "id" and naming[1] and text[1] and cells[:2] in (["0", "1"], ["1", "2"]))  # GTEx
    if _UNNAMED.fullmatch(header[0]):
        if not all(cell.isdecimal() for cell in cells):
            return 0
        # Numeric IDs stand out by a header that is unlike those of the samples, or of the genes if rows are samples.
        unlike = len(header) > 2 and shape_of(header[1]) != shape_of(header[2]) and not says_time(header[1])
        numbered = unlike and _identifiers(first[1]) and not options.samples_in_rows and look(np.array(header[1:])) <= 0
        return int(naming[1] or (_counting(cells) and (text[1] or numbered)))
    if text[0] and not _POSITION.fullmatch(header[0]):
        return 0
    if any(naming):
        return naming.index(True)
    if text[-1] and _UNNAMED.fullmatch(header[-1]):
        return len(header) - 1
    if SAMPLE_HEADER.fullmatch(header[0]) or CATEGORICAL.fullmatch(header[0]) or header[0] in options.sample_columns():
        return 0
    if re.search(r"\d", header[0]) and shape_of(header[0]) == shape_of(header[1]):
        return None
    gene_heads = (look(np.array(header)) > 0 or options.samples_in_rows) and header[0].isupper() == header[1].isupper()
    return (
        0 if _identifiers(cells) and (_counting(cells) or not (gene_heads or _POSITION.fullmatch(header[0]))) else None
    )


def tidy(table: Study) -> Study:
    """Drop a table's empty and summary rows and its empty columns, and refuse values that have no name."""
    unnamed = np.flatnonzero(table.samples == "")
    if len(unnamed):
        if not np.isnan(dense(table.with_samples(unnamed).values)).all():
            raise InputError(f"A column of {table.label} has values but no name in the header. Name or remove it.")
        table = table.with_samples(np.flatnonzero(table.samples != ""))
    names = pa.array(table.genes, pa.large_string())
    odd = pc.match_substring_regex(names, f"^$|{SUMMARY}").to_numpy(zero_copy_only=False)
    dense_values = isinstance(table.values, np.ndarray)
    for at in reversed(range(len(names) if dense_values else 0)):  # remarks under the table
        if not (odd[at] or (" " in table.genes[at] and np.isnan(table.values[at]).all())):
            break
        odd[at] = True
    if not odd.any():
        return table
    blank = np.flatnonzero(odd & (table.genes == ""))
    empty = blank[np.isnan(table.values[blank]).all(axis=1)] if dense_values else blank[:0]
    if summary := sorted(set(table.genes[odd]) - {""}):
        table = table.noting(f"Left out the summary rows of {table.label}: {few(summary)}.")
    if nameless := len(blank) - len(empty):
        table = table.noting(f"Left out {plural(nameless, 'row')} without a name in {table.label}.")
    kept = np.flatnonzero(~odd)
    if not len(kept):
        raise InputError(f"The rows of {table.label} have no names. The first column must name the genes.")
    return replace(table.with_genes(kept), breaks=tuple(np.unique(np.searchsorted(kept, empty)).tolist()))


def _check_long_form(table: Study) -> None:
    """Refuse a few columns of values beside two columns that name each row only together."""
    if table.gene_annotations is None or len(table.samples) > _LONG_FORM_VALUES:
        return
    distinct, corner = len(set(table.genes)), table.corner
    designs = TIME_HEADER.fullmatch(corner) or BIOLOGICAL.fullmatch(corner)
    if designs or re.fullmatch("(?i)" + "|".join(USUAL_COLUMNS.values()), corner) or 2 * distinct > len(table.genes):
        return
    for name, column in table.gene_annotations.items():
        levels, pairs = column.nunique(), len(set(zip(table.genes, column, strict=True)))
        if pairs >= 2 * distinct and 2 * pairs > distinct * levels:
            raise _long_form(table.label, f"sample: {corner!r} and {name!r} name its rows together")


def build_study(header: Sequence[str], roles: Roles, column: Callable[[int], Any], values: Any, label: str) -> Study:
    """Put a table together. `column(at)` gives the cells of a column that is not values."""
    described = {header[at]: column(at) for at in roles.annotations if header[at]}
    numbered = roles.names is None
    if roles.names is None:
        filled = ~np.isnan(values).all(axis=1)
        genes = as_names([f"row{number}" if own else "" for number, own in zip(filled.cumsum(), filled, strict=True)])
    else:
        genes = as_names(column(roles.names))
    table = Study(
        values,
        genes,
        as_names(roles.samples),
        label,
        gene_annotations=pd.DataFrame(described, dtype=object) if described else None,
        corner="" if roles.names is None else header[roles.names],
        numbered=numbered,
    )
    if roles.names and header[roles.names]:
        table = table.noting(f"The rows of {label} are named by its column {header[roles.names]!r}.")
    if described:
        table = table.noting(f"Columns of {label} that are not read as expression: {few(sorted(described), 12)}.")
    table = tidy(table)
    _check_long_form(table)
    return table


def unnamed_rows_error(table: Study) -> InputError:
    corner = table.samples[0]
    starts = few((f"{value:g}" for value in table.values[:3, 0]), 3)
    return InputError(
        f"{table.label} seems to have no gene names: its first column, {corner}, starts {starts}. If it is samples x "
        "genes without row names, as GENIE3 and DREAM5 have it, pass --samples-in-rows. If that column names the "
        f"genes, pass {flag('--gene-column', corner)}; if it holds times, {flag('--time', corner)}."
    )
