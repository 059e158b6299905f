"""From the experiments as they were read to validated time courses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dgrn.data import limits
from dgrn.data.experiments import Series
from dgrn.data.filters import Selection, filter_genes
from dgrn.data.names import common_genes, find_listed, plural, sorted_values
from dgrn.data.options.series import SeriesOptions
from dgrn.data.scale import per_million, whole_numbers
from dgrn.data.study import Study, dense
from dgrn.errors import InputError
from dgrn.kinetics.series import Experiment


@dataclass(frozen=True)
class TimeCourses:
    """Experiments on the same genes. Each gene has at least two values in each experiment."""

    genes: np.ndarray
    experiments: list[Experiment]
    names: list[str]  # one for each experiment
    regulators: np.ndarray  # increasing indices into genes
    targets: np.ndarray
    notes: list[str]
    left_out: dict[str, str]


def make_time_courses(
    series: Sequence[Series],
    regulators: Sequence[str] | None,
    targets: Sequence[str] | None,
    options: SeriesOptions,
) -> TimeCourses:
    """Match genes by name, sort times, and average replicates. Flat genes stay: a search reports on them."""
    limits.check_limit(len(series), limits.MAX_EXPERIMENTS, "experiments", "the input")
    for one in series:
        limits.check_limit(len(np.unique(one.times)), limits.MAX_TIMES, "time points", one.table.label)
    tables = [one.table for one in series]
    notes = [note for table in tables for note in table.notes]
    left_out: dict[str, str] = {}
    genes, rows = common_genes(tables, notes, left_out)
    least = min((one.unit for one in series if one.unit), default=None)
    selection = Selection(genes, notes, left_out)
    experiments = []
    for one, own in zip(series, rows, strict=True):
        limits.check_limit(len(genes) * len(one.times), limits.MAX_VALUES, "values", one.table.label)
        values = dense(sorted_values(one.table, own, np.arange(len(one.times)), notes)).astype(np.float64)
        values = _linear(values, genes, one, options, notes)
        times = one.times * (one.unit / least if one.unit and least else 1)
        experiment = _average_replicates(times, values)
        limits.check_enough(len(experiment.times), limits.MIN_TIMES, "time point", one.table.label)
        if experiment.counts.max() > 1:
            notes.append(f"Averaged the replicates at each time of {one.table.label}.")
        present = (experiment.counts > 0).sum(axis=1)
        selection.drop(present < 2, f"with fewer than two values in {one.table.label}")
        if gaps := int((experiment.counts[selection.keep] == 0).sum()):
            notes.append(f"Skipped {plural(gaps, 'missing value')} in {one.table.label}.")
        experiments.append(experiment)

    usable = np.flatnonzero(selection.keep)
    listed = [
        None if names is None else usable[find_listed(names, role, genes[usable], tables[0], left_out, notes)]
        for names, role in ((regulators, "regulator"), (targets, "target"))
    ]
    protected = np.concatenate([usable[:0], *(at for at in listed if at is not None)])
    filter_genes(selection, [experiment.values for experiment in experiments], protected, options, relative=True)
    kept = np.flatnonzero(selection.keep)
    limits.check_enough(len(kept), limits.MIN_GENES, "gene", tables[0].label)
    sources, sinks = (np.arange(len(kept)) if at is None else np.searchsorted(kept, at) for at in listed)
    return TimeCourses(
        genes=genes[kept],
        experiments=[Experiment(times, values[kept], counts[kept]) for times, values, counts in experiments],
        names=_distinct_labels(tables),
        regulators=sources,
        targets=sinks,
        notes=list(dict.fromkeys(notes)),
        left_out=dict(sorted(left_out.items())),
    )


def _linear(
    values: np.ndarray, genes: np.ndarray, series: Series, options: SeriesOptions, notes: list[str]
) -> np.ndarray:
    """Values on a linear scale. No rule looks at their size, since their unit must not matter."""
    table = series.table
    if options.log_base is not None:
        with np.errstate(over="ignore"):
            values = float(options.log_base) ** values
        if (values > 1e30).any():
            raise InputError(f"The values of {table.label} are too large to be logarithms. Leave out --log-base.")
    values[np.isposinf(values)] = np.nan
    if (values < 0).any():
        gene, sample = np.argwhere(values < 0)[0]
        raise InputError(
            f"There are negative values in {table.label} ({genes[gene]} is {values[gene, sample]:g} at time "
            f"{series.times[sample]:g}), as on a log scale. The rate law needs a linear scale: undo the log with "
            "--log-base 2 (or 10, or 2.718). If they are noise around zero, set them to 0."
        )
    counts = whole_numbers(values)
    if options.normalise == "on" or (options.normalise == "auto" and series.summed and counts):
        measured = ~np.isnan(values).all(axis=0)
        values[:, measured] /= per_million(values[:, measured], table, table.samples[measured])
        notes.append(f"Scaled each sample of {table.label} to counts per million.")
    elif options.normalise == "auto" and counts:
        notes.append(
            f"The values of {table.label} are whole numbers and were used as they are. If they are read "
            "counts, --normalise on corrects for library size."
        )
    return values


def _average_replicates(times: np.ndarray, values: np.ndarray) -> Experiment:
    distinct, group = np.unique(times, return_inverse=True)
    means = np.full((len(values), len(distinct)), np.nan)
    counts = np.zeros(means.shape, np.int64)
    members = np.split(np.argsort(group), np.cumsum(np.bincount(group))[:-1])
    for at, columns in enumerate(members):
        replicates = np.sort(values[:, columns], axis=1)  # sorted, so column order cannot change the sum
        counts[:, at] = np.isfinite(replicates).sum(axis=1)
        np.divide(np.nansum(replicates, axis=1), counts[:, at], out=means[:, at], where=counts[:, at] > 0)
    measured = counts.any(axis=0)
    return Experiment(distinct[measured] + 0.0, means[:, measured], counts[:, measured])


def _distinct_labels(tables: Sequence[Study]) -> list[str]:
    uses = Counter(table.label for table in tables)
    return [t.label if uses[t.label] == 1 else f"{t.label} ({number})" for number, t in enumerate(tables, 1)]
