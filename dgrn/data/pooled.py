"""The samples of all sources in one matrix, on one linear scale, with their courses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dgrn.data import levels, limits, logs
from dgrn.data.arms import Arm, Layout, form_arms, grouped
from dgrn.data.experiments import Series
from dgrn.data.merge import common_genes, sorted_values
from dgrn.data.names import few, plural, positions
from dgrn.data.options.series import SeriesOptions
from dgrn.data.study import dense
from dgrn.errors import InputError


class Pooled(NamedTuple):
    genes: np.ndarray  # sorted
    values: np.ndarray  # (genes, samples), float64, NaN where missing
    layout: Layout  # sorted by source, labels and time
    arms: list[Arm]


def pool_samples(
    series: Sequence[Series],
    beside: Sequence[Series],
    options: SeriesOptions,
    notes: list[str],
    left_out: dict[str, str],
) -> Pooled:
    """The genes are those of all the `series`. The tables `beside` them may lack some."""
    sources = [*series, *beside]
    labels = [one.study.label for one in sources]
    genes, values, layout = _joined(series, beside, notes, left_out)
    courses = [arm.samples for arm in form_arms(layout, labels, options.control, [])]
    if (failed := levels.failed_samples(values, layout.times, courses)).all():
        raise InputError(f"Every value of {few(labels)} is zero or missing.")
    if failed.any():
        for (number,), at in grouped(layout.sources[failed]).items():
            notes.append(
                f"Left out {plural(len(at), 'failed sample')} of {labels[number]}, with no or next to no expression: "
                f"{few(layout.names[failed][at])}."
            )
        values, layout = values[:, ~failed], layout.take(np.flatnonzero(~failed))
    arms = form_arms(layout, labels, options.control, notes)
    limits.check_limit(len(arms), limits.MAX_EXPERIMENTS, "experiments", "the input")
    pooled = Pooled(genes, values, layout, arms)
    for number, one in enumerate(sources):
        if not one.unlogged and not one.summed and not options.linear:
            logs.check_linear(*_part(pooled, layout.sources == number), labels[number], notes)
    if arms:
        _to_one_scale(pooled, sources, options, notes)
    return pooled


def _joined(
    series: Sequence[Series], beside: Sequence[Series], notes: list[str], left_out: dict[str, str]
) -> tuple[np.ndarray, np.ndarray, Layout]:
    genes, rows = common_genes([one.study for one in series], notes, left_out)
    count = sum(len(one.layout.names) for one in (*series, *beside))
    limits.check_limit(len(genes) * count, limits.MAX_VALUES, "values", "the input", "For cells, see --pseudotime.")
    for one in beside:
        rows.append(common_genes([series[0].study, one.study], [], {})[1][1])
    least = min((one.unit for one in series if one.unit), default=None)
    values, layouts, start = np.full((len(genes), count), np.nan), [], 0
    for number, (one, own) in enumerate(zip((*series, *beside), rows, strict=True)):
        read = dense(sorted_values(one.study, own, np.arange(len(one.layout.names)), notes))
        logs.check_not_negative(read, own.names, one.layout.names, one.study.label)
        read = np.where(np.isposinf(read), np.nan, read)
        times = one.layout.times * (one.unit / least if one.unit and least else 1)
        layout = one.layout._replace(sources=np.full(len(times), number), times=times)
        # The sums order samples that share a name, so that their order in the file changes no bit.
        keys = np.nansum(read, axis=0), layout.names, times, layout.subjects, layout.conditions, layout.experiments
        order, at = np.lexsort(keys), positions(own.names, genes)
        values[at[at >= 0], start : start + len(times)] = read[np.ix_(at >= 0, order)]
        if (lacking := len(genes) - int((at >= 0).sum())) > 0:
            notes.append(f"{one.study.label} lacks {plural(lacking, 'gene')} of the time courses.")
        layouts.append(layout.take(order))
        start += len(times)
    return genes, values, Layout(*map(np.concatenate, zip(*layouts, strict=True)))


def _part(pooled: Pooled, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The values, times and courses of some samples."""
    place = np.cumsum(chosen) - 1
    courses = [place[arm.samples[chosen[arm.samples]]] for arm in pooled.arms if chosen[arm.samples].any()]
    return pooled.values[:, chosen], pooled.layout.times[chosen], courses


def _to_one_scale(pooled: Pooled, sources: Sequence[Series], options: SeriesOptions, notes: list[str]) -> None:
    """Correct the values in place, for depth or else for units."""
    if options.normalise == "off":
        return
    values, layout = pooled.values, pooled.layout
    shown = (values > 0).any(axis=0)
    if options.normalise == "on" or any(one.summed for one in sources):
        values[:, shown] /= levels.totals_of(values[:, shown]) / 1e6
        notes.append("Scaled each sample to counts per million.")
        return
    for number, one in enumerate(sources):
        own = shown & (layout.sources == number)
        if own.any() and (one.study.counts or levels.unequal_depths(*_part(pooled, own), one.study.label)):
            sizes = levels.library_sizes(values[:, shown])
            values[:, shown] /= sizes
            notes.append(
                f"The samples of {one.study.label} differ in depth, as raw counts do (by up to "
                f"{sizes.max() / sizes.min():.2g} times). Scaled every sample to about a million counts, by the median "
                "of ratios. --normalise off leaves the values as they are."
            )
            return
    names, parts = zip(*_apart(pooled, sources), strict=True)
    found = [levels.level_of(name, values[:, at], layout.times[at]) for name, at in zip(names, parts, strict=True)]
    for name, at, factor in zip(names, parts, levels.unit_factors(found), strict=True):
        if factor != 1:
            values[:, at] /= factor
            notes.append(
                f"The genes of {name} are all about {factor:.3g} times those of {names[0]}. Took that for another "
                "unit, and divided by it. --normalise off leaves the values as they are."
            )


def _apart(pooled: Pooled, sources: Sequence[Series]) -> list[tuple[str, np.ndarray]]:
    """The sets of samples that might each have a unit of their own, named. Arms that share a sample are one."""
    arms = pooled.arms
    owner = len(arms) + pooled.layout.sources
    for number, arm in enumerate(arms):
        joined = np.unique(owner[arm.samples])
        joined = joined[joined < len(arms)]
        owner[arm.samples] = owner[np.isin(owner, joined)] = joined.min(initial=number)
    names = [*(arm.course.name for arm in arms), *(one.study.label for one in sources)]
    return [(names[number], at) for (number,), at in grouped(owner).items()]
