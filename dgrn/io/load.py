"""From the user's files, DataFrames or AnnData objects to studies."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn.data import design, limits
from dgrn.data.names import few, plural
from dgrn.data.options.reading import MatrixOptions, Reading
from dgrn.data.orientation import check_orientation, orient_series
from dgrn.data.patterns import columns_from
from dgrn.data.scale import stored_values
from dgrn.data.sheet import join_sheet, where
from dgrn.data.study import Stored, Study
from dgrn.data.sums import sum_cells, sum_transcripts
from dgrn.errors import InputError
from dgrn.io.files import is_path
from dgrn.io.sheets import read_gene_map, read_sample_sheet
from dgrn.io.sources import is_one_sample, read_source
from dgrn.options import takes


@takes(MatrixOptions)
def read_matrix(options: MatrixOptions) -> pd.DataFrame:
    """Read any supported source as a genes x samples DataFrame, in its own order and with its own values.

    A sparse source gives sparse columns.
    """
    source = options.source
    (study,) = describe_samples(read_sources([source], ["the matrix"], options), options)
    if options.sum_by is not None:
        study = sum_cells(study, [design.labels(study, options.sum_by, "--sum-by")])[0]
    study = study.loaded()
    index, columns = pd.Index(study.genes.tolist()), pd.Index(study.samples.tolist())
    if isinstance(study.values, np.ndarray):
        return pd.DataFrame(study.values, index, columns, copy=not is_path(source))
    frame = pd.DataFrame.sparse.from_spmatrix(study.values, index, columns)
    if pd.isna(frame.dtypes.iloc[0].fill_value):  # pandas 3 would show the zeros as NaN
        arrays = (column.array for _, column in frame.items())
        zeros = [pd.arrays.SparseArray(a.sp_values, sparse_index=a.sp_index, fill_value=0) for a in arrays]
        frame = pd.DataFrame(dict(enumerate(zeros)), index).set_axis(columns, axis=1)
    return frame


def read_studies(
    sources: Sequence[Any], defaults: Sequence[str], options: Reading, timed: bool = False, unnamed_rows: bool = False
) -> list[Study]:
    """A study for each source, genes x samples, with its table of samples and notes on what was understood.

    `defaults` name the sources that are not files. If `timed`, a table may have its times in rows, and sources that
    hold one sample each become one study. With `unnamed_rows`, a table without row names is samples x genes.
    """
    if timed and len(together := merged(sources, options)) < len(sources):
        sources, defaults = together, ["the input"]
    studies = read_sources(sources, defaults, options, unnamed_rows)
    if not timed:
        check_orientation(studies)
    elif options.sample_sheet is None:
        studies = [orient_series(study, getattr(options, "time", None)) for study in studies]
    return describe_samples(studies, options)


def merged(sources: Sequence[Any], options: Reading) -> list[Any]:
    """Files that hold one sample each as a single source."""
    together = len(sources) > 1 and all(is_one_sample(source, options) for source in sources)
    return [list(sources)] if together else list(sources)


def read_sources(
    sources: Sequence[Any], defaults: Sequence[str], options: Reading, unnamed_rows: bool = False
) -> list[Study]:
    """Each source as it stands."""
    sheets: list[tuple[str, ...]] = [(sheet,) for sheet in options.worksheet] or [()]
    if len(sheets) not in (1, len(sources)):
        raise InputError(f"--worksheet takes one name, or one for each of the {len(sources)} files.")
    labels = _labels(sources, defaults)
    if len(sheets) > 1:
        labels = [f"{label} ({sheet})" for label, (sheet,) in zip(labels, sheets, strict=True)]
    studies = [
        read_source(source, label, replace(options, worksheet=sheet) if sheet else options, unnamed_rows)
        for source, label, sheet in zip(sources, labels, cycle(sheets))
    ]
    if options.layer is not None and not any(study.layers for study in studies):
        raise InputError(f"--layer is for AnnData and loom; {studies[0].label} has no layers.")
    return studies


def _labels(sources: Sequence[Any], defaults: Sequence[str]) -> list[str]:
    """How messages name each source: by its file name, with its folder if that is needed to tell it apart."""
    names = [Path(source).name if is_path(source) else name for source, name in zip(sources, defaults, strict=True)]
    names = [
        str(source) if is_path(source) and "*" in str(source) else name
        for source, name in zip(sources, names, strict=True)
    ]
    uses = Counter(names)
    return [name if name and uses[name] == 1 else str(source) for source, name in zip(sources, names, strict=True)]


def describe_samples(studies: Sequence[Study], options: Reading) -> list[Study]:
    """Complete each study's table of samples, and keep the samples that are wanted."""
    sheet = None if options.sample_sheet is None else read_sample_sheet(options.sample_sheet, options)
    gene_map = None if options.gene_map is None else read_gene_map(options.gene_map, options)
    ignored, known = set(options.ignore_columns), set[str]()
    described = []
    for study in studies:
        limits.check_shape(len(study.genes), len(study.samples), study.label)
        study = replace(study, notes=[_headline(study, options), *study.notes])
        if ignored:
            known.update(study.samples, () if study.gene_annotations is None else study.gene_annotations.columns)
            study = _without_samples(study, ignored)
        if gene_map is not None:
            study = sum_transcripts(study, gene_map, options.gene_column)
        if options.name_pattern is not None:
            study = study.annotated(columns_from(list(study.samples), options.name_pattern, study.label))
        if sheet is not None:
            study = join_sheet(study, sheet)
        if options.time_unit is not None:
            study = study.annotated(pd.DataFrame({"time unit": [options.time_unit] * len(study.samples)}))
        if options.where:
            study = where(study, options.where)
        if ignored and study.annotations is not None:
            known.update(study.annotations.columns)
            study = replace(study, annotations=study.annotations.drop(columns=list(ignored), errors="ignore"))
        described.append(_filled(study) if options.empty_as_zero else study)
    if ignored - known:
        raise InputError(f"--ignore-columns names {few(sorted(ignored - known))}, but the input has no such column.")
    return described


def _headline(study: Study, options: Reading) -> str:
    layer = f", from {options.layer or study.layers[0]} (it has {few(study.layers, 6)})" if study.layers[1:] else ""
    rows = plural(len(study.genes), "gene" if options.gene_map is None else "transcript")
    shape = f"{rows} x {plural(len(study.samples), 'sample')}"
    return f"Read {study.label}: {shape}{', with samples in rows' * study.turned}{layer}."


def _without_samples(study: Study, ignored: set[str]) -> Study:
    wanted = np.array([name not in ignored for name in study.samples])
    if not wanted.any():
        raise InputError(f"--ignore-columns leaves no sample of {study.label}.")
    note = f"Left out {few(sorted(study.samples[~wanted]), 8)} of {study.label}, as --ignore-columns says."
    return study if wanted.all() else study.only(wanted).noting(note)


def _filled(study: Study) -> Study:
    if isinstance(study.values, Stored) or not (count := int(np.isnan(stored_values(study.values)).sum())):
        return study
    values = study.values.copy()
    stored_values(values)[np.isnan(stored_values(values))] = 0
    return replace(study, values=values).noting(f"Read {plural(count, 'empty cell')} of {study.label} as 0.")
