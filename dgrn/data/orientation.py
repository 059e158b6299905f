"""Telling from names whether a table has its samples in rows."""

import heapq
import re
from collections.abc import Sequence

import numpy as np

from dgrn.data.names import few
from dgrn.data.study import Study
from dgrn.errors import InputError

_SAMPLE_WORDS = "sample|patient|subject|donor|cell|individual|barcode"
_SAMPLE_CORNER = re.compile(rf"(?i)({_SAMPLE_WORDS})s?([ _.]?(id|name))?")
_SAMPLE = re.compile(
    rf"(?i:{_SAMPLE_WORDS}|ind|s|normal|tumou?r|control|ctrl|case|before|after|rep)[ _.-]?\d+"
    r"|(GSM|[SED]R[RXS]|SAMN)\d+|(TCGA|GTEX)[-.].+|.*[ACGT]{12}.*"
)
_GENE = re.compile(r"(?i:g|gene)[ _.-]?\d+|(ENS[A-Z]*[GT]|FBgn|WBGene|AT\dG|ILMN_|[NX][MR]_)\d+.*|.+_at")
_SYMBOL = re.compile(r"[A-Z][A-Za-z0-9]{1,9}(-[A-Za-z0-9]{1,4})?")
_FRACTION = re.compile(r"-?\d+[.,]\d+")
_MANY_SHARED = 1_000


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
        labelled = bool(_SAMPLE_CORNER.fullmatch(table.corner))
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
