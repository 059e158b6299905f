"""Which samples are compared: one study or two, split into the two conditions."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dgrn.data.names import as_names, as_text, few, plural, sort_names
from dgrn.data.options.conditions import ConditionOptions
from dgrn.data.sheet import annotation, sum_cells
from dgrn.data.study import Study
from dgrn.errors import InputError

_BASELINE = re.compile(
    r"(?i)before|pre|baseline|normal|healthy|control|ctrl|untreated|unstimulated|vehicle|mock|wt|wild[ _-]?type"
)


def split_conditions(tables: Sequence[Study], paired: bool | None, options: ConditionOptions) -> list[Study]:
    """The two conditions, from one table or two, with samples named by subject where that is known."""
    if len(tables) == 2:
        if options.condition is not None or options.compare is not None:
            raise InputError("--condition and --compare split one matrix in two, but two were given. Give one.")
        if options.sum_by is not None:
            return [sum_cells(table, [_donors(table, options)])[0] for table in tables]
        usual = options.sample_sheet is not None or (
            paired is True and not set(tables[0].samples) & set(tables[1].samples)
        )
        return _name_by_subject(tables, paired, options.subject) if usual or options.subject else list(tables)

    (table,) = tables
    condition = annotation(table, "condition", options.condition)
    if condition is None:
        columns = "" if table.annotations is None else f" (one of {few(table.annotations.columns, 20)})"
        raise InputError(
            f"Two conditions are needed, and {table.label} does not say which sample is in which. Give a second "
            f"table, a --sample-sheet with a column 'condition', or the column to use with --condition{columns}."
        )
    compared = _compared(condition, options.compare, table)
    table = table.noting(f"Compared {compared[0]} (before) with {compared[1]} (after).")
    other = (condition != compared[0]) & (condition != compared[1])
    if other.any():
        table = table.noting(f"Left out {plural(int(other.sum()), 'sample')} in neither condition.")
    if options.sum_by is not None:
        table, (condition, _) = sum_cells(table, [np.where(other, "", condition), _donors(table, options)])
    table = table.loaded()
    halves = [
        replace(table.with_samples(np.flatnonzero(condition == name)), label=f"{table.label} ({name})")
        for name in compared
    ]
    return halves if options.sum_by is not None else _name_by_subject(halves, paired, options.subject)


def _donors(table: Study, options: ConditionOptions) -> Any:
    if options.subject not in (None, options.sum_by):
        raise InputError("--sum-by also names the subjects. Leave out --subject, or sum by that column.")
    return annotation(table, "sum-by", options.sum_by)


def _compared(condition: np.ndarray, compare: Sequence[str] | None, table: Study) -> list[str]:
    levels = sorted(set(condition) - {""})
    if compare is not None:
        wanted = [as_text(name) for name in compare]
        for name in wanted:
            if name not in levels:
                raise InputError(f"No sample of {table.label} is in condition {name!r}. There are {few(levels, 20)}.")
        return wanted
    baseline = [name for name in levels if _BASELINE.fullmatch(name)]
    if len(levels) == 2 and len(baseline) == 1:
        return sorted(levels, key=lambda name: name not in baseline)
    raise InputError(
        f"The samples of {table.label} are in {plural(len(levels), 'condition')} ({few(levels, 20)}). "
        "Say which is before and which after with --compare BEFORE AFTER."
    )


def _name_by_subject(tables: Sequence[Study], paired: bool | None, column: str | None) -> list[Study]:
    named = []
    for table in tables:
        subjects = annotation(table, "subject", column)
        if subjects is None or paired is False:
            return list(tables)
        repeated = [name for name in sort_names(subjects).repeats if name]
        if repeated and paired is None and column is None:
            return list(tables)
        if repeated:
            raise InputError(
                f"Subjects have more than one sample in {table.label}: {few(repeated)}. Keep one each, sum "
                "them with --sum-by, or pass --unpaired."
            )
        unknown = as_names([f"{name} (no subject, {table.label})" for name in table.samples])
        named.append(replace(table, samples=np.where(subjects == "", unknown, subjects)))
    if paired is None and not set(named[0].samples) & set(named[1].samples):
        return list(tables)
    return named
