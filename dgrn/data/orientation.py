"""Telling from names whether a table has its samples in rows."""

import heapq
import re
from collections.abc import Sequence

import numpy as np

from dgrn.data.name_numbers import says_time
from dgrn.data.names import few
from dgrn.data.study import Study
from dgrn.data.times import plain_time
from dgrn.data.vocabulary import SAMPLE_HEADER, TIME_HEADER, USUAL_COLUMNS
from dgrn.errors import InputError

_SAMPLE_WORDS = "sample|patient|subject|donor|cell|individual|barcode"
_SAMPLE = re.compile(
    rf"(?i:{_SAMPLE_WORDS}|ind|s|normal|tumou?r|control|ctrl|case|before|after|rep)[ _.-]?\d+"
    r"|(GSM|[SED]R[RXS]|SAMN)\d+|(TCGA|GTEX)[-.].+|.*[ACGT]{12}.*"
)
_GENE = re.compile(r"(?i:g|gene)[ _.-]?\d+|(ENS[A-Z]*[GT]|FBgn|WBGene|AT\dG|ILMN_|[NX][MR]_)\d+.*|.+_at")
_SYMBOL = re.compile(r"[A-Z][A-Za-z0-9]{1,9}(-[A-Za-z0-9]{1,4})?")
_FRACTION = re.compile(r"-?\d+[.,]\d+")
_REPLICATE_SUFFIX = re.compile(r"(?i)(?<=.)([ _.-]*(r|rep|replicate)[ _.]?\d+|_\d\d?|[ _.-][a-f])$")
_MANY_SHARED = 1_000
_LOOKED_AT = 500  # names, which is enough to tell what most of them are


def look(names: np.ndarray) -> int:
    """Above 0 if the names look like genes, below 0 if like samples."""
    some = list(names) if len(names) <= 200 else heapq.nsmallest(200, names, key=lambda name: name[::-1])
    if sum(bool(_GENE.fullmatch(name)) for name in some) > 0.8 * len(some):
        return 2
    if sum(bool(_SAMPLE.fullmatch(name)) for name in some) > 0.8 * len(some):
        return -2
    # Gene symbols are short and unlike each other; sample names follow a pattern.
    stems = {re.sub(r"\d+", "", name) for name in some if _SYMBOL.fullmatch(name)}
    return 1 if len(stems) > max(5, 0.5 * len(some)) else 0


def check_orientation(tables: Sequence[Study]) -> None:
    """Refuse tables that seem to be samples x genes."""
    for table in tables:
        rows, columns = len(table.genes), len(table.samples)
        if table.oriented:
            continue
        if all(_FRACTION.fullmatch(name) for name in table.genes[:50]):
            raise InputError(
                f"The rows of {table.label} are named {few(table.genes, 3)}, which are values or times, not genes. "
                "The first column must name the genes."
            )
        heads = look(table.samples)
        wide = columns > rows
        labelled = bool(SAMPLE_HEADER.fullmatch(table.corner))
        if not (heads > 0 or wide or labelled):
            continue
        sides = look(table.genes)
        # Two cohorts share their genes, so very many shared column names are unlikely to be samples.
        shared = (
            len(tables) == 2
            and columns >= max(_MANY_SHARED, 5 * rows)
            and 2 * len(set(tables[0].samples) & set(tables[1].samples)) > columns
        )
        if sides <= 0 and heads >= 0 and (heads - sides >= 2 or (wide and (heads or labelled)) or shared):
            raise InputError(
                f"{table.label} seems transposed, with samples in rows ({few(table.genes, 3)}) and genes in "
                f"columns ({few(table.samples, 3)}). If so, pass --samples-in-rows (samples_in_rows=True); "
                "if the rows are genes, pass --no-samples-in-rows."
            )


def mostly_times(names: np.ndarray) -> bool:
    some = names[:: 1 + len(names) // _LOOKED_AT]
    return 2 * sum(bool(plain_time(_REPLICATE_SUFFIX.sub("", name)) or says_time(name)) for name in some) > len(some)


def _from_zero(names: np.ndarray) -> bool:
    times = (plain_time(_REPLICATE_SUFFIX.sub("", name)) for name in names if "0" in name)
    return any(time and not time.number for time in times)


def _times_in_rows(table: Study, column: str | None) -> bool:
    if table.oriented:
        return False
    described = () if table.gene_annotations is None else table.gene_annotations.columns
    if any(name == column or re.fullmatch(USUAL_COLUMNS["time"], name, re.IGNORECASE) for name in described):
        return True
    if not mostly_times(table.genes):
        return False
    headed = table.corner == column or bool(TIME_HEADER.fullmatch(table.corner))
    if not mostly_times(table.samples):
        if headed:
            return True
        heads, from_zero = look(table.samples), _from_zero(table.genes)
        # Rows that are numbered, and are many, are genes with numeric IDs.
        likely = from_zero or says_time(table.genes[0]) or len(table.genes) <= len(table.samples)
        return likely and (heads > 0 or (not table.corner and heads >= 0))
    # Numbers on both sides: the genes are numbered.
    if not headed:
        return False
    in_rows, in_columns = _from_zero(table.genes), _from_zero(table.samples)
    if in_rows == in_columns:
        raise InputError(
            f"Both the rows and the columns of {table.label} are named by numbers. Pass --samples-in-rows if "
            "the rows are times, or --no-samples-in-rows if they are genes."
        )
    return in_rows


def orient_series(table: Study, column: str | None) -> Study:
    """Turn a table whose rows are times, as in the DREAM layout. `column` is the one that --time names."""
    return table.transposed() if _times_in_rows(table, column) else table
