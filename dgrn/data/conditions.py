"""From two matrices to validated conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dgrn.data import limits
from dgrn.data.filters import Selection, constant_rows, filter_genes
from dgrn.data.names import common_genes, few, find_listed, plural, positions, sort_names, sorted_values
from dgrn.data.options.conditions import ConditionOptions
from dgrn.data.scale import log_normalised, measure_scale, per_million, whole_numbers, why_unlogged
from dgrn.data.study import Study, dense, row_blocks
from dgrn.errors import InputError


@dataclass(frozen=True)
class Conditions:
    """Two conditions on the same genes. Every value is finite and no gene is constant."""

    genes: np.ndarray  # (genes,) of str
    before: np.ndarray  # (genes, samples before), C order, float32 or float64
    after: np.ndarray  # (genes, samples after)
    before_samples: np.ndarray
    after_samples: np.ndarray
    paired: bool  # if so, column k of both matrices is the same subject
    regulators: np.ndarray  # increasing indices into genes
    notes: list[str]  # what was done to the input, as sentences for the user
    left_out: dict[str, str]  # gene -> reason


def make_conditions(
    tables: Sequence[Study],
    paired: bool | None,
    regulators: Sequence[str] | None,
    equal_mass: bool,
    options: ConditionOptions,
) -> Conditions:
    """Match the genes and samples of the two tables by name, check them, and normalise them if need be."""
    notes = list(dict.fromkeys(note for table in tables for note in table.notes))
    left_out: dict[str, str] = {}
    for table in tables:
        remedy = "Sum cells per donor with --sum-by."
        limits.check_limit(len(table.samples), limits.MAX_SAMPLES, "samples", table.label, remedy)
    genes, rows = common_genes(tables, notes, left_out)
    paired, columns = _choose_samples(tables, paired, notes)
    samples = [table.samples[at] for table, at in zip(tables, columns, strict=True)]
    tables = [table.loaded() for table in tables]
    values = [sorted_values(*each, notes) for each in zip(tables, rows, columns, strict=True)]

    selection = Selection(genes, notes, left_out)
    sums = [_drop_incomplete(selection, *each) for each in zip(values, tables, samples, strict=True)]
    _drop_constant(selection, values, tables)
    if not equal_mass:
        for total, table, names in zip(sums, tables, samples, strict=True):
            _check_masses(selection, total / len(names), table)
    # Averaging repeated rows can turn counts into fractions.
    merged = [positions(list(own.repeats), genes) if own.repeats else None for own in rows]
    single = [None if at is None else ~np.isin(np.arange(len(genes)), at)[selection.keep] for at in merged]
    values = selection.apply(values)

    reasons: list[str | None] = ["--normalise is on" if options.normalise == "on" else None] * 2
    if options.normalise == "auto":
        whole = [whole_numbers(x if at is None else x[at]) for x, at in zip(values, single, strict=True)]
        reasons = why_unlogged([measure_scale(*each) for each in zip(values, whole, strict=True)])
    for side, reason in enumerate(reasons):
        if reason:
            values[side] = log_normalised(values[side], per_million(values[side], tables[side], samples[side]))
            override = " --normalise off uses the values as they are." if options.normalise == "auto" else ""
            notes.append(
                f"Normalised {tables[side].label} by library size to log2(1 + counts per million), "
                f"because {reason}.{override}"
            )
    if any(reasons):
        _drop_constant(selection, values, tables)
        values = selection.apply(values)

    sources = np.zeros(0, np.intp)
    if regulators is not None:
        sources = find_listed(regulators, "regulator", selection.genes, tables[0], left_out, notes)
    filter_genes(selection, values, sources, options, relative=False)
    sources = np.cumsum(selection.keep)[sources] - 1
    values = selection.apply(values)
    limits.check_enough(len(selection.genes), limits.MIN_GENES, "gene", tables[0].label)
    for x, table in zip(values, tables, strict=True):
        remedy = "Sum cells per donor with --sum-by, or keep fewer genes with --most-variable."
        limits.check_limit(x.shape[0] * x.shape[1], limits.MAX_VALUES, "values", table.label, remedy)
    return Conditions(
        genes=selection.genes,
        before=dense(values[0]),
        after=dense(values[1]),
        before_samples=samples[0],
        after_samples=samples[1],
        paired=paired,
        regulators=np.arange(len(selection.genes)) if regulators is None else sources,
        notes=notes,
        left_out=dict(sorted(left_out.items())),
    )


def _choose_samples(tables: Sequence[Study], paired: bool | None, notes: list[str]) -> tuple[bool, list[np.ndarray]]:
    """Whether the samples are paired, and the columns to use from each table, sorted by name."""
    if paired not in (None, True, False):
        raise InputError(f"paired is True, False or None, not {paired!r}.")
    first, second = each = [sort_names(table.samples) for table in tables]
    for table, own in zip(tables, each, strict=True):
        if own.repeats:
            raise InputError(
                f"Sample names are repeated in {table.label}: {few(own.repeats)}. Give each sample its own name."
            )
        limits.check_enough(len(own.names), limits.MIN_SAMPLES, "sample", table.label, " ".join(table.notes))
    partner = positions(first.names, second.names)
    shared = first.names[partner >= 0]
    if paired is None and len(shared):
        raise InputError(
            f"The two conditions share {plural(len(shared), 'sample name')} ({few(shared)}). If a name means "
            "the same subject in both, pass --paired (paired=True); if not, pass --unpaired (paired=False)."
        )
    if not paired:
        return False, [first.at, second.at]
    if len(shared) < limits.MIN_SAMPLES:
        raise InputError(
            f"Pairing needs at least {limits.MIN_SAMPLES} samples named alike in both conditions, and there are "
            f"{len(shared)}: {tables[0].label} has {few(first.names)} and {tables[1].label} has "
            f"{few(second.names)}. Name each subject's samples alike, give a sample sheet with a subject "
            "column, or pass --unpaired."
        )
    if lone := len(first.names) + len(second.names) - 2 * len(shared):
        notes.append(f"Used the {len(shared):,} samples named in both conditions; left out {lone:,} without a partner.")
    return True, [first.at[partner >= 0], second.at[partner[partner >= 0]]]


def _drop_incomplete(selection: Selection, values: Any, table: Study, samples: np.ndarray) -> np.ndarray:
    """Leave out the genes with a missing or infinite value. Returns each gene's sum."""
    sums = np.empty(values.shape[0])
    with np.errstate(invalid="ignore", over="ignore"):
        for rows, block in row_blocks(values):
            sums[rows] = np.einsum("ij->i", block)
    incomplete = ~np.isfinite(sums)
    if not incomplete.any():
        return sums
    gaps = np.zeros(len(samples), np.int64)
    first = np.zeros(len(sums), np.intp)
    for rows, block in row_blocks(values):
        absent = ~np.isfinite(block)
        gaps += absent.sum(axis=0)
        first[rows] = absent.argmax(axis=1)
    if gaps.max() > max(2, len(sums) / 2) and gaps.min() < len(sums) / 2:
        worst = gaps.argmax()
        gene = next(
            selection.genes[rows][~np.isfinite(b[:, worst])][0]
            for rows, b in row_blocks(values)
            if not np.isfinite(b[:, worst]).all()
        )
        raise InputError(
            f"Sample {samples[worst]} of {table.label} has no value for {gaps[worst]:,} of {len(sums):,} genes, "
            f"such as {gene}. Remove the sample (--ignore-columns {samples[worst]}) or fill it in."
        )
    for at in selection.drop(incomplete, f"with a missing or infinite value in {table.label}"):
        selection.left_out[selection.genes[at]] += f", sample {samples[first[at]]}"
    return sums


def _drop_constant(selection: Selection, values: Sequence[Any], tables: Sequence[Study]) -> None:
    for x, table in zip(values, tables, strict=True):
        selection.drop(constant_rows(x), f"constant in {table.label}")


def _check_masses(selection: Selection, means: np.ndarray, table: Study) -> None:
    at = np.flatnonzero(selection.keep & (means <= 0))
    if len(at):
        layers = f", choose another --layer ({few(table.layers)})" if len(table.layers) > 1 else ""
        raise InputError(
            f"The mean expression is zero or negative for {plural(len(at), 'gene')} in {table.label} "
            f"({few(selection.genes[at], 3)}), as with z-scores or log ratios. Mean expression is the mass that "
            f"Double OT transports, so it must be positive. Use log(1 + x) values or counts{layers}, or give "
            "every gene an equal mass with --equal-mass (equal_mass=True)."
        )
