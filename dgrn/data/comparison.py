"""Which samples are compared: one study or two, split into conditions, with their subjects, pairs and covariates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from dgrn.data import design, limits
from dgrn.data.names import as_names, as_text, few, plural, positions, sort_names
from dgrn.data.options.conditions import ConditionOptions
from dgrn.data.study import Study
from dgrn.data.sums import sum_cells
from dgrn.errors import InputError

CONFOUNDED = 1e-6  # the share of the conditions' contrast that is left by covariates which repeat it


class Side(NamedTuple):
    """The samples of one condition, in the order in which they are used."""

    study: int  # which of the studies holds them
    columns: np.ndarray
    keys: np.ndarray  # the name of each one's subject if that has no other sample here, or else its own
    level: str  # the condition's name
    label: str  # how messages name it

    def take(self, at: np.ndarray) -> "Side":
        return self._replace(columns=self.columns[at], keys=self.keys[at])


class Comparison(NamedTuple):
    """The design of a run. Arrays have an entry for each sample, those of the first condition first."""

    studies: list[Study]
    sides: list[Side]  # one or two
    pairs: int  # so many leading samples of each side are the same subjects, in the same order
    samples: np.ndarray  # distinct names
    subject: np.ndarray  # codes, as far as names and annotations tell
    covariates: design.Covariates
    unused: dict[str, int]  # reason -> samples left out
    notes: list[str]


def compare(studies: Sequence[Study], fused: bool, options: ConditionOptions) -> Comparison:
    """Choose and order the samples. Without `fused`, there must be two conditions, and pairs leave the others out."""
    paired = options.paired
    if options.covariates and not fused:
        raise InputError("--cost paper cannot remove --covariates. Leave out one of the two flags.")
    notes: list[str] = []
    studies, sides = (_two_tables if len(studies) == 2 else _one_table)(list(studies), options, notes)
    if len(sides) == 1 and (paired or not fused):
        raise _no_conditions(studies[0], "--paired" if fused else "--cost paper")
    for side in sides:
        remedy = "Sum cells per donor with --sum-by."
        most = limits.MAX_CELLS if fused else limits.MAX_SAMPLES
        limits.check_limit(len(side.columns), most, "samples", side.label, remedy)

    read, chosen = sum(len(study.samples) for study in studies), sum(len(side.columns) for side in sides)
    subjects = [design.subjects(study, options.subject) for study in studies]
    named = None if any(own is None for own in subjects) else subjects
    paired = True if paired is None and options.subject and len(sides) == 2 and _shared(sides, named) else paired
    sides, repeated = _keyed(sides, named, paired, fused, options)
    sides, pairs = _paired(sides, paired, repeated, fused, notes)
    if len(sides) == 2:
        first, second = (side.level if len(studies) == 1 else side.label for side in sides)
        sizes = " and ".join(f"{len(side.columns):,}" for side in sides)
        in_pairs = f", in {plural(pairs, 'pair')}" * bool(pairs)
        notes.insert(0, f"Compared {first} (before) with {second} (after): {sizes} samples{in_pairs}.")
    subject = _subject_codes(sides, named if repeated else None, paired is not False, pairs)
    if repeated:
        notes.append(f"Counted the {len(subject):,} samples as repeats of {plural(subject.max() + 1, 'subject')}.")
    covariates = _covariates(studies, sides, options.covariates, notes)
    unused = {"in neither condition": read - chosen, "without a partner": chosen - len(subject)}
    unused = {reason: count for reason, count in unused.items() if count}
    return Comparison(studies, sides, pairs, _distinct_names(studies, sides), subject, covariates, unused, notes)


def _two_tables(studies: list[Study], options: ConditionOptions, notes: list[str]) -> tuple[list[Study], list[Side]]:
    if options.condition is not None or options.compare is not None:
        raise InputError("--condition and --compare split one matrix in two, but two were given. Give one.")
    if options.sum_by is not None:
        studies = [sum_cells(study, [design.labels(study, options.sum_by, "--sum-by")])[0] for study in studies]
    return studies, [_whole(at, studies[at], level) for at, level in enumerate(("before", "after"))]


def _one_table(studies: list[Study], options: ConditionOptions, notes: list[str]) -> tuple[list[Study], list[Side]]:
    (study,) = studies
    condition = design.conditions(study, options.condition)
    if condition is None and options.compare is not None:
        raise _no_conditions(study, "--compare")
    asked = options.condition is not None or options.compare is not None
    if condition is None or (len(set(condition)) == 1 and not asked):
        if options.sum_by is not None:
            study = sum_cells(study, [design.labels(study, options.sum_by, "--sum-by")])[0]
        columns = [] if study.annotations is None else study.annotations.columns
        choices = f" To compare two, name their column with --condition ({few(columns, 8)})." * bool(len(columns))
        notes.append(f"The samples of {study.label} are in one condition, so nothing is compared.{choices}")
        return [study], [_whole(0, study, "all")]
    levels = _compared(condition, options.compare, study)
    other = (condition != levels[0]) & (condition != levels[1])
    if other.any():
        notes.append(f"Left out {plural(int(other.sum()), 'sample')} in neither condition.")
    if options.sum_by is not None:
        donors = design.labels(study, options.sum_by, "--sum-by")
        study, (condition, _) = sum_cells(study, [np.where(other, "", condition), donors])
    members = [np.flatnonzero(condition == level) for level in levels]
    return [study], [
        Side(0, at, study.samples[at], level, f"{study.label} ({level})")
        for at, level in zip(members, levels, strict=True)
    ]


def _whole(at: int, study: Study, level: str) -> Side:
    return Side(at, np.arange(len(study.samples)), study.samples, level, study.label)


def _no_conditions(study: Study, flag: str) -> InputError:
    columns = "" if study.annotations is None else f" (one of {few(study.annotations.columns, 20)})"
    return InputError(
        f"Two conditions are needed for {flag}, and {study.label} does not say which sample is in which. Give a "
        f"second table, a --sample-sheet with a column 'condition', or the column to use with --condition{columns}."
    )


def _compared(condition: np.ndarray, wanted: Sequence[str] | None, study: Study) -> list[str]:
    levels = sorted(set(condition) - {""})
    if wanted is not None:
        wanted = [as_text(name) for name in wanted]
        for name in wanted:
            if name not in levels:
                raise InputError(f"No sample of {study.label} is in condition {name!r}. There are {few(levels, 20)}.")
        return wanted
    if len(levels) == 2 and (baseline := design.baseline(levels)) is not None:
        return sorted(levels, key=lambda name: name != baseline)
    if len(levels) == 1 and "" in set(condition):
        raise InputError(
            f"Some samples of {study.label} are in condition {levels[0]!r}, and the others in none. Name their "
            "condition too, or leave them out with --where."
        )
    raise InputError(
        f"The samples of {study.label} are in {plural(len(levels), 'condition')} ({few(levels, 20)}). "
        "Say which is before and which after with --compare BEFORE AFTER."
    )


def _subjects_of(side: Side, subjects: list) -> np.ndarray:
    """A sample without a subject is one of its own."""
    names = subjects[side.study][side.columns].astype(object)
    unknown = np.flatnonzero(names == "")
    names[unknown] = [f"{name} (no subject, {side.label})" for name in side.keys[unknown]]
    return names


def _shared(sides: list[Side], subjects: list | None) -> bool:
    """Whether any subject, or else any name, is on both sides."""
    first, second = (side.keys if subjects is None else _subjects_of(side, subjects) for side in sides)
    return not set(first).isdisjoint(second)


def _keyed(
    sides: list[Side], subjects: list | None, paired: bool | None, fused: bool, options: ConditionOptions
) -> tuple[list[Side], bool]:
    """Name the samples by subject where each has one at most in a condition. Says whether any has more."""
    if subjects is None:
        return sides, False
    two_tables = sides[-1].study == 1
    by_name = two_tables and options.sample_sheet is None and not options.subject and _shared(sides, None)
    names = [_subjects_of(side, subjects) for side in sides]
    for side, own in zip(sides, names, strict=True):
        if repeated := sort_names(own).repeats:
            if paired and not fused and not by_name:
                raise InputError(
                    f"Subjects have more than one sample in {side.label}: {few(repeated)}. Keep one each, sum "
                    "them with --sum-by, name more --subject columns, or pass --unpaired."
                )
            return sides, True
    if len(sides) == 1 or by_name or paired is False:
        return sides, False
    unasked = two_tables and options.sample_sheet is None  # an AnnData's own column is used only for --paired
    if paired is None and (unasked or not _shared(sides, subjects)):
        return sides, False
    return [side._replace(keys=own) for side, own in zip(sides, names, strict=True)], False


def _paired(
    sides: list[Side], paired: bool | None, repeated: bool, fused: bool, notes: list[str]
) -> tuple[list[Side], int]:
    """Sort each side by name, with the samples that have a partner first."""
    each = [sort_names(side.keys) for side in sides]
    for side, own in zip(sides, each, strict=True):
        if own.repeats:
            raise InputError(
                f"Sample names are repeated in {side.label}: {few(own.repeats)}. Give each sample its own name."
            )
    sides = [side.take(own.at) for side, own in zip(sides, each, strict=True)]
    if len(sides) == 1 or paired is False:
        return sides, 0
    first, second = sides
    matched = [positions(first.keys, second.keys) >= 0, positions(second.keys, first.keys) >= 0]
    shared = first.keys[matched[0]]
    if paired is None and len(shared):
        raise InputError(
            f"The two conditions share {plural(len(shared), 'sample name')} ({few(shared)}). If a name means "
            "the same subject in both, pass --paired (paired=True); if not, pass --unpaired (paired=False)."
        )
    if paired is None or (repeated and fused and not len(shared)):
        return sides, 0
    least = limits.MIN_REPLICATES if fused else limits.MIN_SAMPLES
    if len(shared) < least <= min(len(first.keys), len(second.keys)):
        raise InputError(
            f"Pairing needs at least {least} samples named alike in both conditions, and there are "
            f"{len(shared)}: {first.label} has {few(first.keys)} and {second.label} has {few(second.keys)}. "
            "Name each subject's samples alike, give a sample sheet with a subject column, or pass --unpaired."
        )
    lone = len(first.keys) + len(second.keys) - 2 * len(shared)
    if fused or len(shared) < least:  # too few samples are refused later, for what they are
        if lone:
            notes.append(f"Paired {plural(len(shared), 'subject')}; also used the {lone:,} without a partner.")
        order = [np.argsort(~own, kind="stable") for own in matched]
    else:
        if lone:
            notes.append(
                f"Used the {len(shared):,} samples named in both conditions; left out {lone:,} without a partner."
            )
        order = [np.flatnonzero(own) for own in matched]
    return [side.take(at) for side, at in zip(sides, order, strict=True)], len(shared)


def _subject_codes(sides: list[Side], subjects: list | None, across: bool, pairs: int) -> np.ndarray:
    """With `across`, a subject's name means the same in both conditions."""
    sizes = [len(side.columns) for side in sides]
    if subjects is None:
        return np.concatenate([np.arange(sizes[0]), np.arange(pairs), sizes[0] + np.arange(sum(sizes[1:]) - pairs)])
    codes, names = pd.factorize(np.concatenate([_subjects_of(side, subjects) for side in sides]), sort=True)
    if not across:
        codes[sizes[0] :] += len(names)
    return np.unique(codes, return_inverse=True)[1]


def _distinct_names(studies: list[Study], sides: list[Side]) -> np.ndarray:
    """The samples' own names, after their condition's if both conditions use a name."""
    for names in ([studies[side.study].samples[side.columns] for side in sides], [side.keys for side in sides]):
        if not any(pd.Index(own).has_duplicates for own in names):
            break
    if pd.Index(["regulator", *(joined := np.concatenate(names))]).is_unique:  # as they head activity.tsv
        return joined
    return as_names([f"{side.level}:{name}" for side, own in zip(sides, names, strict=True) for name in own])


def _covariates(studies: list[Study], sides: list[Side], columns: Sequence[str], notes: list[str]) -> design.Covariates:
    sizes = [len(side.columns) for side in sides]
    if not columns:
        return design.Covariates(np.zeros((sum(sizes), 0)), [])
    covariates = design.covariates([_described(studies[side.study], side) for side in sides], columns)
    matrix = covariates.matrix
    if len(sides) == 2 and matrix.shape[1]:
        contrast = np.repeat([-1 / sizes[0], 1 / sizes[1]], sizes)
        left = contrast - matrix @ np.linalg.lstsq(matrix, contrast)[0]
        if left @ left < CONFOUNDED * (contrast @ contrast):
            raise InputError(
                f"The covariates ({few(columns, 8)}) tell which condition each sample is in, so removing them would "
                "remove the whole difference. Leave out the one that follows the conditions."
            )
    notes.append(f"Removed the effects of {few(columns, 8)} ({plural(matrix.shape[1], 'term')}).")
    return covariates


def _described(study: Study, side: Side) -> Study:
    """The side's annotations, without reading any value."""
    annotations = None if study.annotations is None else study.annotations.iloc[side.columns]
    nothing = np.empty((0, len(side.columns)))
    return replace(study, values=nothing, samples=study.samples[side.columns], annotations=annotations)
