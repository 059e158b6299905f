"""Sample annotations: joining a sample sheet, and summing cells."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from dgrn.data import limits
from dgrn.data.names import as_names, few, plural, positions, sort_names
from dgrn.data.scale import stored_values, whole_numbers
from dgrn.data.study import Stored, Study, dense
from dgrn.errors import InputError

USUAL_COLUMNS = {
    "condition": "condition|group|treatment",
    "subject": "(subject|patient|donor|individual)([ _.]?id)?",
    "time": r"time([ _.]?points?)?([ _.]*(\(.*\)|\[.*\]|s|min|h|hr|hours|d|days))?",
    "experiment": "experiment|series",
    "replicate": "replicate",
}
_UNSET = ("", "NA", "N/A", "nan", "NaN", "#N/A")


def _plain(name: str) -> str:
    """A sample name without what featureCounts (a path) and R's read.table (X, dots) add to it."""
    name = re.sub(r"(?i)([._]?Aligned.*|[._]sorted)?\.(bam|sam|cram)$", "", re.split(r"[/\\]", name)[-1])
    return re.sub(r"\W", ".", re.sub(r"^X(?=\d)", "", name))


def join_sheet(table: Study, sheet: pd.DataFrame) -> Study:
    """Annotate the samples from the sheet, whose column of sample names is the one that matches most."""
    best, best_key, best_count = None, None, 0
    for spell in (str, _plain):
        samples = as_names([spell(name) for name in table.samples])
        for column in range(sheet.shape[1]):
            key = sort_names(as_names([spell(name) for name in as_names(sheet.iloc[:, column])]))
            at = positions(samples, key.names)
            if (count := len(np.unique(at[at >= 0]))) > best_count:
                best, best_key, best_count = at, key, count
        if best_count == len(samples):
            break
    if best is None or best_key is None:
        raise InputError(
            f"No column of the sample sheet ({few(sheet.columns)}) names the samples of {table.label} "
            f"({few(table.samples)}). If that table has its samples in rows, pass --samples-in-rows."
        )
    used = set(best_key.names[best[best >= 0]])
    for name, rows in best_key.repeats.items():
        if name in used and len(sheet.iloc[rows].astype(str).drop_duplicates()) > 1:
            raise InputError(f"The sample sheet has different rows for sample {name}. Keep one.")
    joined = sheet.iloc[best_key.at[best]].reset_index(drop=True).astype(object)
    joined.loc[best < 0] = ""
    if table.annotations is not None:
        own = table.annotations.drop(columns=sheet.columns, errors="ignore").reset_index(drop=True)
        joined = pd.concat([joined, own], axis=1)
    table = replace(table, annotations=joined)
    if (best < 0).any():
        absent = np.sort(table.samples[best < 0])
        note = f"Left out {plural(len(absent), 'sample')} of {table.label} that the sample sheet lacks: {few(absent)}."
        # Values on disk stay there: the samples have no annotations, so no group takes them.
        table = (table if isinstance(table.values, Stored) else table.with_samples(np.flatnonzero(best >= 0))).noting(
            note
        )
    return table


def annotation(table: Study, role: str, name: str | None) -> np.ndarray | None:
    """The named column of sample annotations as text, else the one usual for the role, else None."""
    columns = [] if table.annotations is None else [str(column) for column in table.annotations.columns]
    if name is None:
        found = [
            column
            for pattern in (role, USUAL_COLUMNS[role])
            for column in sorted(columns)
            if re.fullmatch(pattern, column, re.IGNORECASE)
        ]
    else:
        found = [name] if name in columns else [c for c in columns if c.casefold() == str(name).casefold()]
        if not found:
            has = f"Its annotations are {few(columns, 20)}." if columns else "Give a --sample-sheet that has it."
            raise InputError(f"--{role} names {name!r}, but the samples of {table.label} have no such column. {has}")
    if not found or table.annotations is None:
        return None
    codes, levels = pd.factorize(table.annotations.iloc[:, columns.index(found[0])], use_na_sentinel=False)
    names = as_names(["" if text in _UNSET else normalize("NFC", text) for text in as_names(levels)])
    if role in ("condition", "experiment"):
        spellings: dict[str, str] = {}
        for one in sorted(names):
            if (other := spellings.setdefault(normalize("NFKC", one).casefold().rstrip("."), one)) != one:
                raise InputError(f"The column {found[0]!r} has both {other!r} and {one!r}. Spell each {role} one way.")
    return names[codes]


def sum_cells(table: Study, keys: Sequence[np.ndarray]) -> tuple[Study, list[np.ndarray]]:
    """Sum the samples that agree in every key, reading a piece at a time. Those with an empty key are left out.

    Returns the sums, named by the last key, and each key's value for each sum.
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
    for rows, columns, piece in table.values.pieces() if isinstance(table.values, Stored) else _pieces(table.values):
        piece = piece.astype(np.float64)
        if not whole_numbers(piece):
            # Split into two parts on fixed grids. Their sums are exact, so the order of cells changes no bit.
            counts = False
            rest = piece.copy()
            stored_values(piece)[:] = np.rint(stored_values(piece) * 2.0**10) / 2.0**10
            stored_values(rest)[:] = np.rint((stored_values(rest) - stored_values(piece)) * 2.0**40) / 2.0**40
            fine[rows] += dense(rest @ member[columns])
        coarse[rows] += dense(piece @ member[columns])
    values = coarse if counts else (coarse + fine) / np.bincount(codes)
    note = f"Summed {len(used):,} cells of {table.label} into {plural(len(groups), 'sample')}."
    if not counts:
        layers = f" To sum counts, choose a --layer ({few(table.layers)})." if len(table.layers) > 1 else ""
        note = f"{note[:-1].replace('Summed', 'Averaged', 1)}, as its values are not counts.{layers}"
    levels = [as_names(groups.get_level_values(level)) for level in range(len(keys))]
    return replace(table, values=values, samples=levels[-1], annotations=None).noting(note), levels


def _pieces(values: Any) -> Any:
    by_column = getattr(values, "format", "") == "csc"
    values = values if by_column or isinstance(values, np.ndarray) else values.tocsr()
    return Stored(values, False, int(by_column), values.size).pieces()
