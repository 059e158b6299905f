"""The table of samples: joining a sample sheet to a study, and taking the samples that --where names."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dgrn.data.design import Disagreement, labels
from dgrn.data.names import as_names, few, flag, plural, positions
from dgrn.data.study import Study
from dgrn.errors import InputError


def _plain(name: str) -> str:
    """A sample name without what featureCounts (a path) and R's read.table (X, dots) add to it."""
    name = re.sub(r"(?i)([._]?Aligned.*|[._]sorted)?\.(bam|sam|cram)$", "", re.split(r"[/\\]", name)[-1])
    return re.sub(r"\W", ".", re.sub(r"^X(?=\d)", "", name))


def _accession(name: str) -> str:
    """GEO starts the name of each sample's file with its accession."""
    return re.sub(r"^(GSM\d+)[_.-].*", r"\1", name)


def _key(study: Study, sheet: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The column that names most samples, and the samples as it spells them."""
    best, most = None, 0
    for spell in (None, _plain, _accession):
        samples = as_names([spell(name) for name in study.samples]) if spell else study.samples
        wanted = len(set(samples))
        for _, column in sheet.items():
            key = as_names([spell(name) for name in as_names(column)]) if spell else as_names(column)
            if (count := len(set(samples[positions(samples, key) >= 0]))) > most:
                best, most = (key, samples), count
            if best and most == wanted and wanted == len(set(study.samples)):
                return best
    if best is None:
        raise InputError(
            f"No column of the sample sheet ({few(sheet.columns)}) names the samples of {study.label} "
            f"({few(study.samples)}). If that table has its samples in rows, pass --samples-in-rows."
        )
    return best


def join_sheet(study: Study, sheet: pd.DataFrame) -> Study:
    """Annotate the samples from the sheet. A sample may have several rows, as for lanes or FASTQ files."""
    key, samples = _key(study, sheet)
    rows = positions(samples, key)
    if (rows < 0).any():
        absent = np.sort(study.samples[rows < 0])
        note = f"Left out {plural(len(absent), 'sample')} of {study.label} that the sample sheet lacks: {few(absent)}."
        study, samples, rows = study.only(rows >= 0).noting(note), samples[rows >= 0], rows[rows >= 0]
    joined = sheet.iloc[rows].reset_index(drop=True)
    first = positions(key, key)
    if (first != np.arange(len(key))).any():
        joined = joined.astype(object)
        for at, (_, column) in enumerate(sheet.items()):
            cells = as_names(column)
            values: dict[int, dict[str, None]] = defaultdict(dict)
            for row in np.flatnonzero(np.isin(first, first[cells != cells[first]])):
                values[first[row]][cells[row]] = None
            for sample in np.flatnonzero(np.isin(rows, list(values))):
                joined.iat[sample, at] = Disagreement(study.samples[sample], tuple(values[rows[sample]]))
    return study.annotated(joined)


def _equal(cells: np.ndarray, value: str) -> np.ndarray:
    """As text, or as numbers: 72 is 72.0."""
    if (found := cells == value).any():
        return found
    return pd.to_numeric(cells, errors="coerce") == pd.to_numeric(value, errors="coerce")


def where(study: Study, clauses: Sequence[str]) -> Study:
    """The samples for which every column has one of the values given: COLUMN=VALUE, or not: COLUMN!=VALUE."""
    wanted: dict[tuple[str, bool], np.ndarray] = {}
    for clause in clauses:
        column, equals, value = (part.strip() for part in clause.partition("="))
        column, negated = column.removesuffix("!").strip(), column.endswith("!")
        if not (column and equals):
            raise InputError(
                f"--where takes COLUMN=VALUE, as in {flag('--where', 'cell_type=CD14 Mono')}, not {clause!r}."
            )
        cells = labels(study, column, "--where")
        value = value.removeprefix("=").strip()
        for one in [value] if _equal(cells, value).any() else map(str.strip, value.split(",")):
            if not (found := _equal(cells, one)).any() and not (negated and not one):
                levels = few(sorted(set(cells) - {""}), 20)
                raise InputError(
                    f"No sample of {study.label} has {one!r} in the column {column!r}. There are {levels}."
                )
            wanted[column, negated] = wanted.get((column, negated), found) | found
    kept = np.all([found != negated for (_, negated), found in wanted.items()], axis=0)
    if not kept.any():
        raise InputError(f"No sample of {study.label} meets all of {flag('--where', *clauses)}.")
    note = f"Kept the {kept.sum():,} of {len(kept):,} samples of {study.label} with {', '.join(clauses)}."
    return study.only(kept).noting(note)
