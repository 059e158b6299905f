"""One source's samples, each with its time and labels."""

from typing import NamedTuple

import numpy as np

from dgrn.data import design, schedule
from dgrn.data.arms import Layout
from dgrn.data.cells import bin_cells, check_not_cells, sum_groups
from dgrn.data.logs import unlogged
from dgrn.data.options.series import SeriesOptions
from dgrn.data.scale import whole_numbers
from dgrn.data.study import Study


class Series(NamedTuple):
    """One source, in any order. Its values are linear, as far as the file and the user could say."""

    study: Study
    layout: Layout
    unit: int | None  # seconds in one unit of the times, where the source says
    unlogged: bool
    summed: bool = False  # each sample is a sum of counts over cells
    untimed: int = 0  # samples that were left out for want of a time


def timed_samples(study: Study, options: SeriesOptions) -> Series:
    """The samples that have a time or are steady states. Cells are summed first."""
    study, was_logged = unlogged(study, options)
    if options.pseudotime is not None:
        study, layout = bin_cells(study, options)
        return Series(study, layout, None, was_logged, study.counts or whole_numbers(study.values))
    cells = options.sum_by is not None
    found = schedule.courses(study, options.time, options.experiment, options.condition, options.subject, cells=cells)
    study = study.noting(*found.notes)
    used = np.isfinite(found.times) | found.steady
    conditions = found.conditions
    if not conditions.any() and (usual := design.conditions(study)) is not None and len(set(usual[used])) == 1:
        conditions = usual  # it parts nothing here, but may tell this source from the others
    layout = Layout(study.samples, np.zeros(len(used), int), found.times, found.experiments, conditions, found.subjects)
    if options.sum_by is not None:
        study, layout = sum_groups(study, layout, np.where(used, design.labels(study, options.sum_by, "--sum-by"), ""))
        return Series(study, layout, found.unit, was_logged, study.counts or whole_numbers(study.values))
    study, layout = study.only(used), layout.take(used)
    if (column := options.time or design.usual_column(study, "time")) is not None:
        check_not_cells(study, layout.times, column)
    return Series(study.loaded(), layout, found.unit, was_logged, untimed=int((~used).sum()))


def untimed_samples(study: Study, options: SeriesOptions) -> Series:
    """A table of steady states or knock-outs."""
    study, was_logged = unlogged(study, options)
    count = len(study.samples)
    blank = np.full(count, "", object)
    layout = Layout(study.samples, np.zeros(count, int), np.full(count, np.nan), blank, blank, blank)
    return Series(study.loaded(), layout, None, was_logged)
