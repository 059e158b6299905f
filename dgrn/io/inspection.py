"""What dgrn understands of a file, in the words with which a run starts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn.data import design, schedule
from dgrn.data.conditions import make_conditions
from dgrn.data.named_times import times_in_names
from dgrn.data.names import few, plural
from dgrn.data.options.conditions import ConditionOptions
from dgrn.data.options.inspection import InspectOptions
from dgrn.data.options.reading import Preparing
from dgrn.data.orientation import check_orientation, look, mostly_times, orient_series
from dgrn.data.scale import stored_values, whole_numbers
from dgrn.data.study import Study
from dgrn.data.sums import pieces
from dgrn.data.vocabulary import SAMPLE_HEADER
from dgrn.errors import InputError
from dgrn.io import edge_columns, edge_formats
from dgrn.io.edges import header_of, read_edges
from dgrn.io.files import is_path, suffix_of
from dgrn.io.grids import Grid, first_rows
from dgrn.io.lists import is_list_header, read_names
from dgrn.io.load import describe_samples, merged, read_sources
from dgrn.io.numbers import text_share
from dgrn.io.sheets import read_sample_sheet, usual_names
from dgrn.io.sources import is_text
from dgrn.io.time_courses import read_time_courses
from dgrn.io.workbooks import is_workbook
from dgrn.options import takes

_MOST_LEVELS = 12  # a column with more is not shown as groups of samples


@dataclass(frozen=True)
class Inspection:
    """Sentences on what was understood. Printing it gives one a line."""

    lines: list[str]

    def __str__(self) -> str:
        return "\n".join(self.lines)

    __repr__ = __str__


@takes(InspectOptions)
def inspect(options: InspectOptions) -> Inspection:
    """Say what is understood of each file, as a run would read it, and run nothing.

    For expression: genes, samples by condition, times with their unit and replicates, scale, and columns set aside.
    For an edge table: which columns are the regulator, the target, the sign and the score.
    """
    sources = list(options.series) if isinstance(options.series, list | tuple) else [options.series]
    readers = [_reader(source, options) for source in sources]
    matrices = [source for source, reader in zip(sources, readers, strict=True) if reader is None]
    lines = _expression(matrices, options) if matrices else []
    for source, reader in zip(sources, readers, strict=True):
        lines += reader(source, options) if reader else []
    return Inspection(list(dict.fromkeys(lines)))


def _reader(source: Any, options: InspectOptions) -> Callable[[Any, InspectOptions], list[str]] | None:
    """How to describe a source that is not expression, by its first rows."""
    if isinstance(source, pd.DataFrame):
        return _edges if edge_columns.by_name(list(source.columns)) else None
    if not (is_path(source) and (path := Path(source).expanduser()).is_file()) or options.worksheet:
        return None
    if suffix_of(path) in (".gmt", ".sif"):
        return _edges
    if not (is_text(path) or is_workbook(path)) or (grid := first_rows(path, options)).rows.empty:
        return None
    rows = grid.rows.loc[:, (grid.rows != "").any()]
    first = list(rows.iloc[0])
    numeric = [text_share(list(column[1:])) <= 0.5 for _, column in rows.items()]
    if header_of(grid)[0] or options.edge_columns or _is_edge_matrix(grid, options):
        return _edges
    if len(first) == 1 or len(rows) == 1:
        return None if "/" in first[0] or (path.parent / first[0][:255]).is_file() else _list
    if not options.samples_in_rows and usual_names(first) and not is_list_header(first[:1]):
        described = sum(bool(usual_names([name])) or not own for name, own in zip(first, numeric, strict=True))
        named = SAMPLE_HEADER.fullmatch(first[0]) and described > 2 and look(np.array(first)) <= 0
        if (named or 2 * described > len(first)) and _distinct_column(rows):
            return _sheet
    if is_list_header(first) and not any(numeric):
        return _list
    return (
        _edges
        if not any(numeric[:2]) and sum(numeric) <= 2 and not is_list_header(first) and not usual_names(first)
        else None
    )


def _distinct_column(rows: pd.DataFrame) -> bool:
    """Whether some column of text could name the samples, as none does in a table in long form."""
    return any(column.is_unique and text_share(list(column[1:])) > 0.5 for _, column in rows.items())


def _is_edge_matrix(grid: Grid, options: InspectOptions) -> bool:
    """Zeros and signs under the names of genes, or the same names on both sides."""
    matrix = edge_formats.as_matrix(grid.rows)
    if matrix is None:
        return False
    cells = set(matrix.to_numpy().ravel())
    signs = all(re.fullmatch(r"-?[01](\.0+)?", cell) for cell in cells)
    genes = look(matrix.columns.to_numpy()) > 0 or not set(matrix.columns).isdisjoint(matrix.index)
    square = list(matrix.index[:3]) == list(matrix.columns[:3]) and text_share(list(matrix.index[:3])) > 0
    return bool(options.regulators_in or square or (signs and (genes or "-1" in cells)))


def _edges(source: Any, options: InspectOptions) -> list[str]:
    edges = read_edges(source, options)
    first = (f"{regulator} -> {target}" for regulator, target in edges.iloc[:4, :2].itertuples(index=False))
    return [*edges.attrs["notes"], f"Edges: {few(first, 3) or 'none'}."]


def _list(source: Any, options: InspectOptions) -> list[str]:
    names = read_names(source, options)
    return [f"Read {Path(source).name} as a list of {plural(len(names), 'name')}: {few(names)}.", *names.notes]


def _sheet(source: Any, options: InspectOptions) -> list[str]:
    sheet = read_sample_sheet(source, options)
    return [f"Read {Path(source).name} as a sample sheet of {plural(len(sheet), 'row')}.", *_columns(sheet)]


def _columns(table: pd.DataFrame | None) -> list[str]:
    """A line for each column that sorts the samples into a few groups, and one for the others."""
    lines: list[str] = []
    others = []
    for name, column in [] if table is None else table.items():
        values = design.as_labels(column)
        if 1 < len(set(values)) <= min(_MOST_LEVELS, len(values) - 1) and len(lines) < _MOST_LEVELS:
            lines.append(f"  {str(name).strip()}: {design.tally(values, _MOST_LEVELS)}")
        else:
            others.append(str(name).strip() or "(no name)")
    return lines + [f"  {'also ' * bool(lines)}{few(others, _MOST_LEVELS)}"] * bool(others)


def _expression(sources: Sequence[Any], options: InspectOptions) -> list[str]:
    sources = merged(sources, options)
    studies = read_sources(sources, [f"table {number}" for number in range(1, len(sources) + 1)], options)
    if options.sample_sheet is None:
        studies = [orient_series(study, options.time) for study in studies]
    check_orientation(studies)
    studies = describe_samples(studies, options)
    lines, timed = [], []
    for source, study in zip(sources, studies, strict=True):
        lines += [
            *study.notes,
            f"Genes of {study.label}: {few(study.genes)}. Samples: {few(study.samples)}.",
            _values(study),
        ]
        if described := _columns(study.annotations):
            lines += [f"The samples of {study.label} are described by:", *described]
        if not _is_timed(study, options):
            lines += _as_samples(study, options)
            continue
        timed.append(source)
        if options.pseudotime is None:
            columns = options.time, options.experiment, options.condition, options.subject
            lines += schedule.courses(study, *columns, cells=options.sum_by is not None).notes
    if timed:
        lines += _run_would_say("dgrn ode", lambda: read_time_courses(replace(options, series=timed)).notes)
    return lines


def _is_timed(study: Study, options: InspectOptions) -> bool:
    own = set(options.declared()) - set(Preparing.declared()) - {"series"}
    if any(getattr(options, name) is not options.declared()[name].default for name in own):
        return True
    if design.usual_column(study, "time") or mostly_times(study.samples):
        return True
    try:
        return len(set(times_in_names(list(study.samples[:1_000]), study.label).times)) > 2
    except InputError:
        return False


def _as_samples(study: Study, options: InspectOptions) -> list[str]:
    """The conditions and subjects, and the scale on which Double OT would take the values."""
    lines = []
    if (conditions := design.conditions(study, options.condition)) is not None:
        lines.append(f"Conditions in {study.label}: {design.tally(conditions, 20)}.")
    if (subjects := design.subjects(study, options.subject)) is not None:
        lines.append(f"{plural(len(set(subjects) - {''}), 'subject')} in {study.label}: {design.tally(subjects, 4)}.")
    shared = {name: getattr(options, name) for name in Preparing.declared() if name not in ("condition", "subject")}
    donors = {} if options.sum_by is None else {options.sum_by: design.labels(study, options.sum_by, "--sum-by")}
    alone = replace(study, annotations=pd.DataFrame(donors) if donors else None, notes=[])
    listed = None if options.regulators is None else read_names(options.regulators, options)

    def notes() -> list[str]:
        found = make_conditions([alone], ConditionOptions.of(shared, None), True, listed, None).notes
        return [note for note in found if "in one condition" not in note]

    return lines + _run_would_say("dgrn ot", notes)


def _run_would_say(command: str, notes: Callable[[], list[str]]) -> list[str]:
    try:
        return notes()
    except InputError as refusal:
        return [f"With nothing else, {command} would stop: {refusal}"]


def _values(study: Study) -> str:
    low, high, whole, missing, nonzero = np.inf, -np.inf, True, 0, 0
    for *_, piece in pieces(study.values):
        values = stored_values(piece)
        present = values[np.isfinite(values)]
        missing, nonzero = missing + values.size - present.size, nonzero + int(np.count_nonzero(present))
        if present.size:
            low, high = min(low, float(present.min())), max(high, float(present.max()))
        whole = whole and whole_numbers(values)
    total = len(study.genes) * len(study.samples)
    if missing == total:
        return f"Values of {study.label}: all are missing."
    if zeros := total - missing - nonzero:
        low, high = min(low, 0), max(high, 0)
    shares = f"; {zeros / total:.0%} are 0" * bool(zeros) + f"; {missing:,} are missing" * bool(missing)
    kind, digits = ("whole numbers", ",.0f") if whole else ("fractions", ",.6g")
    return f"Values of {study.label}: {kind} from {low:{digits}} to {high:{digits}}{shares}."
