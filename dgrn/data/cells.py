"""From single cells to time points: sums by a column, or bins along pseudotime. One cell alone is mostly noise."""

import re
from dataclasses import replace

import numpy as np

from dgrn.data import design, limits
from dgrn.data.arms import Layout, grouped
from dgrn.data.names import few, flag, plural
from dgrn.data.options.series import SeriesOptions
from dgrn.data.study import Study, dense
from dgrn.data.sums import sum_cells
from dgrn.errors import InputError

USUAL_BINS = 20  # pseudotime orders cells too roughly to resolve more
LEAST_CELLS = 10  # in a bin that dgrn chooses
LEAST_BINS = 5  # for a donor to be a course of its own
LIKELY_CELLS = 100  # different times, nearly one for each sample
DROPOUTS = 0.02  # the share of values that are zero between two that are not


def sum_groups(study: Study, layout: Layout, names: np.ndarray) -> tuple[Study, Layout]:
    """Sum the cells that agree in their name, time and labels. Those without a name are left out."""
    used = np.flatnonzero(names != "")
    groups = [used[at] for at in grouped(*(column[used] for column in (*layout[2:], names))).values()]
    keys = np.full(len(names), "", object)
    for number, cells in enumerate(groups):
        keys[cells] = f"{number:09}"
    study, first = sum_cells(study, [keys])[0], np.array([cells[0] for cells in groups])
    layout = layout.take(first)
    parts = zip(layout.experiments, layout.conditions, layout.subjects, names[first], layout.times, strict=True)
    samples = np.array([" ".join(dict.fromkeys(filter(None, [*texts, f"{time:g}"]))) for *texts, time in parts], object)
    return replace(study, samples=samples), layout._replace(names=samples)


def check_not_cells(study: Study, times: np.ndarray, column: str) -> None:
    """Refuse to take each cell for a time point of its own: its noise would pass for fast regulation."""
    distinct = len(np.unique(times))
    if distinct < max(LIKELY_CELLS, len(times) / 2):
        return
    if not re.search("(?i)pseudo|latent|dpt", column):
        some = np.zeros(len(times), bool)
        some[np.argsort(times, kind="stable")[(len(times) - LIKELY_CELLS) // 2 :][:LIKELY_CELLS]] = True
        shown = dense(study.only(some).loaded().values)[:, np.argsort(times[some], kind="stable")] > 0
        if np.mean(shown[:, :-2] & ~shown[:, 1:-1] & shown[:, 2:]) < DROPOUTS:
            return
    raise InputError(
        f"The samples of {study.label} have {distinct:,} different values of {column!r}, and look like single cells. "
        f"In place of --time, pass {flag('--pseudotime', column)}, which bins them; --bins says how finely."
    )


def bin_cells(study: Study, options: SeriesOptions) -> tuple[Study, Layout]:
    """Bins of equally many cells in each course, each at its cells' mean pseudotime. Tied cells share a bin."""
    assert options.pseudotime is not None
    order = design.numbers(study, options.pseudotime, "--pseudotime")
    placed, blank = np.isfinite(order), np.full(len(order), "", object)
    experiments = design.experiments(study, options.experiment)
    found = experiments, design.conditions(study, options.condition), design.subjects(study, options.subject)
    labels = [blank if each is None else each for each in found]
    for each in labels:
        placed &= (each != "") | (each == "").all()
    if not placed.all():
        lacking = plural(int((~placed).sum()), "cell")
        study = study.noting(f"Left out {lacking} of {study.label} without a pseudotime or a course.")
    used = np.flatnonzero(placed)
    limits.check_enough(len(used), limits.MIN_TIMES, "cell", f"{study.label} with a pseudotime")
    courses = grouped(*(each[used] for each in labels))
    if labels[2].any() and np.median([len(at) for at in courses.values()]) < LEAST_BINS * LEAST_CELLS:
        study = study.noting(f"The subjects of {study.label} have too few cells each, so they were binned together.")
        labels[2] = blank
        courses = grouped(*(each[used] for each in labels))

    times, counts = np.full(len(order), np.nan), []
    for at in courses.values():
        cells = used[at][np.argsort(order[used[at]], kind="stable")]
        count = options.bins or int(np.clip(len(cells) // LEAST_CELLS, 1, USUAL_BINS))
        _, bins = np.unique(np.searchsorted(order[cells], order[cells]) * count // len(cells), return_inverse=True)
        times[cells] = (np.bincount(bins, order[cells]) / np.bincount(bins))[bins]
        counts.append(bins[-1] + 1)
    if max(counts) < limits.MIN_TIMES:
        raise InputError(
            f"The {plural(len(used), 'cell')} of {study.label} make only {plural(max(counts), 'bin')} along "
            f"{options.pseudotime!r}. That needs {limits.MIN_TIMES} values or more, and {LEAST_CELLS} cells a bin "
            "unless --bins says otherwise."
        )
    study = study.noting(f"Ordered the cells of {study.label} by {options.pseudotime!r}, in {few(counts, 8)} bins.")
    return sum_groups(
        study, Layout(study.samples, np.zeros(len(order), int), times, *labels), np.where(placed, "bin", "")
    )
