"""Sample annotations: joining a sample sheet, splitting a matrix into conditions, and summing cells."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from dgrn.data import limits
from dgrn.data.matrix import Matrix, Stored, dense
from dgrn.data.names import as_names, as_text, few, plural, positions, sort_names
from dgrn.data.options import ConditionOptions
from dgrn.data.scale import stored_values, whole_numbers
from dgrn.errors import InputError

USUAL_COLUMNS = {
    "condition": "condition|group|treatment",
    "subject": "(subject|patient|donor|individual)([ _.]?id)?",
    "time": r"time([ _.]?points?)?([ _.]*(\(.*\)|\[.*\]|s|min|h|hr|hours|d|days))?",
    "experiment": "experiment|series",
    "replicate": "replicate",
}
_BASELINE = re.compile(
    r"(?i)before|pre|baseline|normal|healthy|control|ctrl|untreated|unstimulated|vehicle|mock|wt|wild[ _-]?type"
)
_UNSET = ("", "NA", "N/A", "nan", "NaN", "#N/A")


def _plain(name: str) -> str:
    """A sample name without what featureCounts (a path) and R's read.table (X, dots) add to it."""
    name = re.sub(r"(?i)([._]?Aligned.*|[._]sorted)?\.(bam|sam|cram)$", "", re.split(r"[/\\]", name)[-1])
    return re.sub(r"\W", ".", re.sub(r"^X(?=\d)", "", name))


def join_sheet(table: Matrix, sheet: pd.DataFrame) -> Matrix:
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


def annotation(table: Matrix, role: str, name: str | None) -> np.ndarray | None:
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


def sum_cells(table: Matrix, keys: Sequence[np.ndarray]) -> tuple[Matrix, list[np.ndarray]]:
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


def split_conditions(tables: Sequence[Matrix], paired: bool | None, options: ConditionOptions) -> list[Matrix]:
    """The two conditions, from one table or two, with samples named by subject where that is known."""
    if len(tables) == 2:
        if options.condition is not None or options.compare is not None:
            raise InputError("--condition and --compare split one matrix in two, but two were given. Give one.")
        if options.sum_by is not None:
            return [sum_cells(table, [_donors(table, options)])[0] for table in tables]
        usual = options.sample_sheet is not None or (
            paired is True and not set(tables[0].samples) & set(tables[1].samples)
        )
        return _name_by_subject(tables, paired, options.subject) if usual or options.subject else list(tables)

    (table,) = tables
    condition = annotation(table, "condition", options.condition)
    if condition is None:
        columns = "" if table.annotations is None else f" (one of {few(table.annotations.columns, 20)})"
        raise InputError(
            f"Two conditions are needed, and {table.label} does not say which sample is in which. Give a second "
            f"table, a --sample-sheet with a column 'condition', or the column to use with --condition{columns}."
        )
    compared = _compared(condition, options.compare, table)
    table = table.noting(f"Compared {compared[0]} (before) with {compared[1]} (after).")
    other = (condition != compared[0]) & (condition != compared[1])
    if other.any():
        table = table.noting(f"Left out {plural(int(other.sum()), 'sample')} in neither condition.")
    if options.sum_by is not None:
        table, (condition, _) = sum_cells(table, [np.where(other, "", condition), _donors(table, options)])
    table = table.loaded()
    halves = [
        replace(table.with_samples(np.flatnonzero(condition == name)), label=f"{table.label} ({name})")
        for name in compared
    ]
    return halves if options.sum_by is not None else _name_by_subject(halves, paired, options.subject)


def _donors(table: Matrix, options: ConditionOptions) -> Any:
    if options.subject not in (None, options.sum_by):
        raise InputError("--sum-by also names the subjects. Leave out --subject, or sum by that column.")
    return annotation(table, "sum-by", options.sum_by)


def _compared(condition: np.ndarray, compare: Sequence[str] | None, table: Matrix) -> list[str]:
    levels = sorted(set(condition) - {""})
    if compare is not None:
        wanted = [as_text(name) for name in compare]
        for name in wanted:
            if name not in levels:
                raise InputError(f"No sample of {table.label} is in condition {name!r}. There are {few(levels, 20)}.")
        return wanted
    baseline = [name for name in levels if _BASELINE.fullmatch(name)]
    if len(levels) == 2 and len(baseline) == 1:
        return sorted(levels, key=lambda name: name not in baseline)
    raise InputError(
        f"The samples of {table.label} are in {plural(len(levels), 'condition')} ({few(levels, 20)}). "
        "Say which is before and which after with --compare BEFORE AFTER."
    )


def _name_by_subject(tables: Sequence[Matrix], paired: bool | None, column: str | None) -> list[Matrix]:
    named = []
    for table in tables:
        subjects = annotation(table, "subject", column)
        if subjects is None or paired is False:
            return list(tables)
        repeated = [name for name in sort_names(subjects).repeats if name]
        if repeated and paired is None and column is None:
            return list(tables)
        if repeated:
            raise InputError(
                f"Subjects have more than one sample in {table.label}: {few(repeated)}. Keep one each, sum "
                "them with --sum-by, or pass --unpaired."
            )
        unknown = as_names([f"{name} (no subject, {table.label})" for name in table.samples])
        named.append(replace(table, samples=np.where(subjects == "", unknown, subjects)))
    if paired is None and not set(named[0].samples) & set(named[1].samples):
        return list(tables)
    return named
