"""A study seen as time courses: when each sample was taken, and which samples are replicates of each other."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from dgrn.data import design
from dgrn.data.limits import MIN_TIMES
from dgrn.data.name_parts import Parts
from dgrn.data.named_times import times_in_names
from dgrn.data.names import as_names, few, flag, plural
from dgrn.data.study import Study
from dgrn.data.times import SECONDS, STEADY, Time, check_separators, in_one_unit, unit_in_header, unit_name
from dgrn.data.vocabulary import BIOLOGICAL, CATEGORICAL, USUAL_COLUMNS, core
from dgrn.errors import InputError

_TECHNICAL = re.compile(r"(?i)index|barcode|file|fastq|date|unit|spot|bases|bytes|length|reads|instrument|layout")
_LIKE_TIME = re.compile(r"(?i)time|(?<![a-z])(hours?|hrs?|hp[if]|dp[if]|days?|min(utes)?|weeks?|age|stage|zt)(?![a-z])")
_SHOWN_TIMES = 12
_NAMES = "the names"


class Courses(NamedTuple):
    """One value for each sample. Samples are replicates only if they agree in time and in the next three labels."""

    times: np.ndarray  # NaN for a sample without a time, and for a steady state
    unit: int | None  # seconds in one unit of `times`, where the source says
    experiments: np.ndarray  # of str; all empty where the study has none
    conditions: np.ndarray
    subjects: np.ndarray
    steady: np.ndarray  # of bool
    notes: list[str]  # what was understood


def courses(
    study: Study,
    time: str | None = None,
    experiment: str | None = None,
    condition: str | None = None,
    subject: Sequence[str] = (),
    cells: bool = False,
) -> Courses:
    """Times and courses, from the named columns, or else the usual ones, or else the samples' names.

    With `cells`, the samples are single cells that will be summed, so only the usual columns part them.
    """
    column = design.usual_column(study, "time") if time is None else time
    try:
        times, unit, steady, named = _times(study, column)
    except InputError as error:
        if column is None and (likely := next(filter(_LIKE_TIME.search, design.column_names(study)), None)):
            raise InputError(
                f"{error} If the column {likely!r} has the times, pass {flag('--time', likely)}."
            ) from None
        raise
    timed = ~np.isnan(times)
    none = np.full(len(times), "", object)
    replicate = design.usual_column(study, "replicate")
    found = {"experiment": design.experiments(study, experiment), "subject": design.subjects(study, subject)}
    origins = {"experiment": experiment or design.usual_column(study, "experiment"), "condition": condition}
    origins["subject"] = ", ".join(subject) or design.usual_column(study, "subject")
    if found["subject"] is None and any(named.subjects):
        found["subject"], origins["subject"] = as_names(named.subjects), _NAMES
    if found["subject"] is not None and not subject and not _followed(found["subject"][timed], times[timed]):
        found["subject"] = None  # each animal gave one sample, so they are replicates
    found["condition"] = None if condition is None else design.conditions(study, condition)
    if found["experiment"] is not None and (lacking := (found["experiment"] == "") & timed).any():
        raise InputError(f"Samples of {study.label} have no experiment: {few(study.samples[lacking])}.")

    taken = {column, replicate, *subject, *origins.values()}
    others = {name: design.as_labels(_raw(study, name)) for name in design.column_names(study) if name not in taken}
    if column is not None and replicate is None and not cells and not any(named.conditions):
        with suppress(InputError):  # a sheet may give the times alone, while the names give the conditions
            by_name = _times(study, None)
            named = by_name[3] if np.array_equal(by_name[0], times) else named
    for name, values in _conditions(study, others, as_names(named.conditions), times, cells):
        if _splits(values[timed], times[timed], [own[timed] for own in found.values() if own is not None]):
            role = "condition" if found["condition"] is None else "experiment"
            earlier = found[role]
            found[role] = (
                values if earlier is None else design.joined([earlier, as_names([v or "none" for v in values])])
            )
            origins[role] = name if earlier is None else f"{origins[role]}, {name}"
    if study.turned and replicate is None and not any(named.replicates) and all(own is None for own in found.values()):
        blocks = _blocks(times[timed], np.searchsorted(np.flatnonzero(timed), study.breaks).tolist())
        if len(blocks) > 1:
            numbered = none.copy()
            for number, rows in enumerate(blocks, 1):
                numbered[np.flatnonzero(timed)[rows]] = f"#{number}"
            found["experiment"], origins["experiment"] = numbered, "where time starts again"
    groups = {role: none if values is None else values for role, values in found.items()}
    if not cells:
        _check_others(study, others, times, groups)

    notes = [_summary(study, column, times, unit, list(groups.values()))]
    written = study.samples if column is None else design.labels(study, column, "--time")
    if unit == SECONDS["m"] and any(re.search(r"\dm(?![A-Za-z])", text) for text in set(written)):
        notes.append(
            f"Read the 'm' in the times of {study.label} as minutes. If it is months, pass --time-unit months."
        )
    for role, values in groups.items():
        if values.any():
            notes.append(f"{role.capitalize()}s in {study.label}, from {origins[role]}: {design.tally(values[timed])}.")
    if (untimed := ~timed & ~steady).any():
        lost = few(sorted(study.samples[untimed]))
        notes.append(f"Left out {plural(int(untimed.sum()), 'sample')} of {study.label} without a time: {lost}.")
    return Courses(times, unit, groups["experiment"], groups["condition"], groups["subject"], steady, notes)


def _raw(study: Study, column: str) -> pd.Series:
    """A column in which a sample's rows in the sheet may disagree."""
    assert study.annotations is not None
    return study.annotations.iloc[:, design.column_names(study).index(column)]


def _times(study: Study, column: str | None) -> tuple[np.ndarray, int | None, np.ndarray, Parts]:
    """The times, their unit, which samples are steady states, and what else the times' labels say."""
    written = pd.Series(study.samples) if column is None else design.cells(study, column, "--time")
    texts = design.as_labels(written)
    codes, levels = pd.factorize(texts)
    steady = np.array([bool(STEADY.fullmatch(text)) for text in levels], bool)
    used = np.flatnonzero((levels != "") & ~steady)
    if not len(used):
        raise InputError(f"No sample of {study.label} has a time. Name the column that has them with --time.")
    parts = np.full((3, len(levels)), "", object)
    if study.typed_samples if column is None else _typed(written[texts != ""]):
        read = [Time(float(text)) for text in levels[used]]
    else:
        read, said = times_in_names(list(levels[used]), study.label, column is not None)
        check_separators(list(levels[used]), read, study.label)
        parts[:, used] = said
    # Each sample has its own row in a column of units.
    at = np.flatnonzero(np.isin(codes, used))
    pairs, distinct = pd.MultiIndex.from_arrays(
        [np.searchsorted(used, codes[at]), _units(study, column)[at]]
    ).factorize()
    values, unit = in_one_unit([read[level] for level, _ in distinct], [unit for _, unit in distinct], study.label)
    times = np.full(len(texts), np.nan)
    times[at] = values[pairs]
    return times, unit, steady[codes], Parts(*(list(own[codes]) for own in parts))


def _typed(cells: pd.Series) -> bool:
    return pd.api.types.infer_dtype(np.asarray(cells)) in ("integer", "floating", "mixed-integer-float")


def _units(study: Study, column: str | None) -> np.ndarray:
    """What a column of units, or the header over the times, says of each sample's unit."""
    names = design.column_names(study)
    found = [at for at, name in enumerate(names) if re.fullmatch(USUAL_COLUMNS["unit"], core(name), re.IGNORECASE)]
    beside = [at for at in found if at and names[at - 1].casefold() == str(column).casefold()]
    found = beside or [at for at in found if "time" in names[at].lower()]  # a plain 'unit' may be a dose's
    header = unit_in_header(core(column or ("" if study.turned else study.corner)))
    if not found or study.annotations is None:
        return np.full(len(study.samples), header, object)
    units = design.as_labels(study.annotations.iloc[:, found[0]])
    return np.where(units == "", header, units)


def _followed(labels: np.ndarray, times: np.ndarray) -> bool:
    """Whether most samples carry a label that is also seen at another time."""
    return bool((pd.Series(times).groupby(labels).transform("nunique") > 1).mean() >= 0.5)


def _splits(values: np.ndarray, times: np.ndarray, groups: Sequence[np.ndarray]) -> float:
    """The share of the sets of would-be replicates within which the values differ."""
    sets = pd.Series(values).groupby([times, *groups])
    return float((sets.nunique() > 1).sum() / max(1, (sets.size() > 1).sum()))


def _conditions(
    study: Study, others: dict[str, np.ndarray], named: np.ndarray, times: np.ndarray, cells: bool
) -> list[tuple[str, np.ndarray]]:
    """The labels that are surely conditions, each with where it comes from: the usual column first."""
    usual, timed = design.usual_column(study, "condition"), ~np.isnan(times)
    found = []
    for name in sorted(others, key=lambda name: name != usual):
        if name == usual or (BIOLOGICAL.fullmatch(core(name)) and not cells):
            values = design.spelled_alike(
                design.labels(study, name, "--condition"), f"The column {name!r}", "condition"
            )
            if not _followed(values[timed], times[timed]):
                with suppress(InputError):  # WT_6h
                    values = values.copy()
                    values[timed] = times_in_names(list(values[timed]), study.label, True).parts.conditions
            found.append((name, values))
    found.sort(key=lambda pair: not _followed(pair[1][timed], times[timed]))
    return [*found, (_NAMES, design.spelled_alike(named, f"The header of {study.label}", "condition"))]


def _check_others(
    study: Study, others: dict[str, np.ndarray], times: np.ndarray, groups: dict[str, np.ndarray]
) -> None:
    """Refuse to average over a column of unknown meaning that sorts the samples in the same way at most times."""
    timed = ~np.isnan(times)
    for name, values in others.items():
        if CATEGORICAL.fullmatch(core(name)) or _TECHNICAL.search(name):
            continue
        spans = pd.Series(times[timed]).groupby(values[timed]).nunique().drop("", errors="ignore")
        lasting = spans[spans >= max(2, len(np.unique(times[timed])) / 2)]
        if len(lasting) < 2 or 2 * len(lasting) <= len(spans):
            continue
        if _splits(values[timed], times[timed], [own[timed] for own in groups.values()]) >= 0.5:
            free = [flag(f"--{role}", name) for role in ("condition", "experiment") if not groups[role].any()]
            raise InputError(
                f"Samples of {study.label} that were taken at the same time differ in the column {name!r} "
                f"({few(lasting.index)}). If these are conditions, pass "
                f"{free[0] if free else flag('--where', f'{name}={lasting.index[0]}')}; if they are replicates, to be "
                f"averaged, pass {flag('--ignore-columns', name)}."
            )


def _blocks(times: np.ndarray, breaks: Sequence[int]) -> list[np.ndarray]:
    """The rows of each experiment in the DREAM layout. One ends where time starts again."""
    starts: list[int] = []
    seen: set[float] = set()
    latest = -np.inf
    for start, end in pairwise([0, *sorted({at for at in breaks if 0 < at < len(times)}), len(times)]):
        part = times[start:end].tolist()
        if len(seen) >= MIN_TIMES and min(part) < latest:
            starts.append(start)
            seen, latest = set(), -np.inf
        seen.update(part)
        latest = max(latest, *part)
    blocks = np.split(np.arange(len(times)), starts)
    if len(blocks) == 1:
        runs = np.split(blocks[0], np.flatnonzero(np.diff(times) < 0) + 1)
        if all(times[run[0]] == times[0] and len(set(times[run])) >= MIN_TIMES for run in runs):
            return runs
    return blocks


def _summary(study: Study, column: str | None, times: np.ndarray, unit: int | None, groups: list[np.ndarray]) -> str:
    shown = [f"{time:g}" for time in np.unique(times[~np.isnan(times)])]
    count = len(shown)
    shown = shown if count <= _SHOWN_TIMES else [*shown[:4], "...", *shown[-2:]]
    sizes = pd.Series(times).groupby([times, *groups]).size()
    each = plural(sizes.max(), "replicate" if sizes.max() > 1 else "sample")
    return (
        f"{plural(count, 'time')} in {study.label}, from {_NAMES if column is None else repr(column)}: "
        f"{', '.join(shown)} {unit_name(unit) or '(no unit)'}; "
        f"{f'{sizes.min()} to ' * bool(sizes.min() < sizes.max())}{each} at each."
    )
