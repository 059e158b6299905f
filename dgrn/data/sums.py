"""Summing single cells into samples, and transcripts into genes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dgrn.data import limits
from dgrn.data.names import as_names, few, flag, plural, positions
from dgrn.data.scale import stored_values, whole_numbers
from dgrn.data.study import Stored, Study, dense
from dgrn.errors import InputError


def sum_cells(table: Study, keys: Sequence[np.ndarray]) -> tuple[Study, list[np.ndarray]]:
    """Sum the samples that agree in every key, reading a piece at a time. Those with an empty key are left out.

    Returns the sums, named by the last key, and each key's value for each sum. The table of samples keeps every
    column that has one value within each sum.
    """
    from scipy import sparse

    used = np.flatnonzero(np.all([key != "" for key in keys], axis=0))
    if not len(used):
        raise InputError(f"No cell of {table.label} has a value in every column that --sum-by groups by.")
    codes, groups = pd.MultiIndex.from_arrays([key[used] for key in keys]).factorize(sort=True)
    limits.check_limit(len(groups), limits.MAX_SAMPLES, "groups of cells", table.label)
    member = sparse.csr_array((np.ones(len(used)), (used, codes)), (len(table.samples), len(groups)))
    coarse, fine = np.zeros((2, len(table.genes), len(groups)))
    counts = True
    for rows, columns, piece in pieces(table.values):
        piece = piece.astype(np.float64)
        if not whole_numbers(piece):
            # Split into two parts on fixed grids. Their sums are exact, so the order of cells changes no bit.
            counts = False
            rest = piece.copy()
            stored_values(piece)[:] = np.rint(stored_values(piece) * 2.0**10) / 2.0**10
            stored_values(rest)[:] = np.rint((stored_values(rest) - stored_values(piece)) * 2.0**40) / 2.0**40
            fine[rows] += dense(rest @ member[columns])
        coarse[rows] += dense(piece @ member[columns])
    counts = counts or table.counts
    values = (coarse + fine) / (1 if counts else np.bincount(codes))
    note = f"Summed {len(used):,} cells of {table.label} into {plural(len(groups), 'sample')}."
    if not counts:
        layers = f" To sum counts, choose a --layer ({few(table.layers)})." if len(table.layers) > 1 else ""
        note = f"{note[:-1].replace('Summed', 'Averaged', 1)}, as its values are not counts.{layers}"
    levels = [as_names(groups.get_level_values(level)) for level in range(len(keys))]
    if unused := len(table.samples) - len(used):
        note += f" Left out {plural(unused, 'cell')} in no group."
    annotations = None if table.annotations is None else _shared(table.annotations.iloc[used], codes)
    return replace(table, values=values, samples=levels[-1], annotations=annotations).noting(note), levels


def _shared(annotations: pd.DataFrame, groups: np.ndarray) -> pd.DataFrame:
    """A row for each group, of the columns in which its members agree."""
    first = np.unique(groups, return_index=True)[1]
    codes = (pd.factorize(column)[0] for _, column in annotations.items())
    return annotations.iloc[first, [at for at, own in enumerate(codes) if (own == own[first][groups]).all()]]


def pieces(values: Any) -> Any:
    """Yield (genes, samples, values) for pieces that together cover a matrix, wherever it is."""
    if isinstance(values, Stored):
        return values.pieces()
    by_column = getattr(values, "format", "") == "csc"
    values = values if by_column or isinstance(values, np.ndarray) else values.tocsr()
    return Stored(values, False, int(by_column), values.size).pieces()


def _bare(names: Any) -> np.ndarray:
    """Transcript names without their version, or what GENCODE's FASTA files add after a bar."""
    return as_names([re.sub(r"\|.*|(?<=\d{6})\.\d+(\|.*)?$", "", name) for name in as_names(names)])


def sum_transcripts(table: Study, known: pd.DataFrame, gene_column: str | None = None) -> Study:
    """Sum the rows of each gene. `known` has a column of transcripts, found by its content, and one of genes."""
    from scipy import sparse

    transcripts = _bare(table.genes)
    places = [positions(transcripts, _bare(column)) for _, column in known.items()]
    key = max(range(len(places)), key=lambda at: (places[at] >= 0).sum())
    found = np.flatnonzero(places[key] >= 0)
    others = [at for at in range(known.shape[1]) if at != key and gene_column in (None, known.columns[at])]
    if not others:
        columns = few(known.columns, 8)
        raise InputError(
            f"The gene map needs a column of transcripts and one of genes (--gene-column): it has {columns}."
        )
    if 2 * len(found) < len(transcripts):
        raise InputError(
            f"The gene map has only {len(found):,} of the {len(transcripts):,} transcripts of {table.label} "
            f"({few(table.genes, 3)}); it starts {few(known.iloc[0], 3)}. Use the annotation that was quantified."
        )
    column = min(others, key=lambda at: not re.search("(?i)gene|symbol", str(known.columns[at])))
    pairs = pd.DataFrame({"transcript": _bare(known.iloc[:, key]), "gene": as_names(known.iloc[:, column])})
    pairs = pairs[pairs["transcript"].isin(transcripts)].drop_duplicates()
    if len(twice := pairs["transcript"][pairs["transcript"].duplicated()]):
        raise InputError(f"The gene map gives several genes for {few(twice)}. Keep one row for each transcript.")
    genes = as_names(known.iloc[places[key][found], column])
    found, genes = found[genes != ""], genes[genes != ""]
    codes, names = pd.factorize(genes)
    member = sparse.csr_array((np.ones(len(found)), (codes, found)), (len(names), len(transcripts)))
    note = f"Summed {plural(len(found), 'transcript')} of {table.label} into {plural(len(names), 'gene')}"
    if len(others) > 1:
        note += f", by {flag('--gene-column', known.columns[column])} of the map"
    if len(found) < len(transcripts):
        lacking = sorted(np.delete(table.genes, found))
        note += f"; left out {len(lacking):,} that the map lacks: {few(lacking)}"
    values = member @ table.loaded().values
    return replace(table, values=values, genes=as_names(names), gene_annotations=None).noting(note + ".")
