"""Which samples form one time course."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from dgrn.data.limits import MAX_EXPERIMENTS, MIN_TIMES, check_limit
from dgrn.data.names import few, plural
from dgrn.data.options.series import SeriesOptions
from dgrn.data.sheet import annotation, sum_cells
from dgrn.data.study import Study
from dgrn.data.times import check_renamed_replicates, parse_times
from dgrn.errors import InputError


class Series(NamedTuple):
    """One experiment as it was read: a time for each sample, in any order, repeated for replicates."""

    table: Study
    times: np.ndarray
    unit: int | None  # seconds in one unit of `times`, where the names say
    summed: bool = False


def _blocks(times: np.ndarray, breaks: Sequence[int]) -> list[np.ndarray]:
    """The rows of each experiment in the DREAM layout. One ends where time starts again."""
    starts: list[int] = []
    seen: set[float] = set()
    latest = -np.inf
    for start, end in pairwise([0, *(at for at in breaks if 0 < at < len(times)), len(times)]):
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


def split_series(table: Study, options: SeriesOptions) -> list[Series]:
    """The experiments of one source, whose samples are in columns."""
    labels = annotation(table, "time", options.time)
    experiments = annotation(table, "experiment", options.experiment)
    if labels is not None and (labels == "").any() and labels.any():
        table = table.noting(f"Left out {plural(int((labels == '').sum()), 'sample')} of {table.label} without a time.")
    if experiments is not None and (lacking := (experiments == "") & (labels != "")).any():
        raise InputError(f"Samples of {table.label} have no experiment: {few(table.samples[lacking])}.")
    if options.sum_by is not None:
        if labels is None:
            raise InputError(f"--sum-by needs each cell's time in {table.label}. Name its column with --time.")
        groups = np.full(len(labels), "1", object) if experiments is None else experiments
        donors = annotation(table, "sum-by", options.sum_by)
        table, (groups, labels, _) = sum_cells(table, [groups, labels, groups if donors is None else donors])
        experiments = None if experiments is None else groups
    table = table.loaded()
    if labels is None:
        check_renamed_replicates(table)
        labels = table.samples
    used = np.flatnonzero(labels != "") if labels.any() else np.arange(len(labels))
    times, unit = parse_times(labels[used], table.label)
    if experiments is not None:
        parts = dict(sorted(pd.Series(experiments[used]).groupby(experiments[used]).indices.items()))
    elif table.turned and annotation(table, "replicate", None) is None:
        parts = {f"#{number}": rows for number, rows in enumerate(_blocks(times, table.breaks), 1)}
    else:
        parts = {"": np.arange(len(times))}
    check_limit(len(parts), MAX_EXPERIMENTS, "experiments", table.label)
    return [
        Series(
            replace(table.with_samples(used[at]), label=f"{table.label} {name}" if len(parts) > 1 else table.label),
            times[at],
            unit,
            options.sum_by is not None,
        )
        for name, at in parts.items()
    ]
