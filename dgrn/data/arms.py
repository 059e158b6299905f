"""Which samples form one time course: each condition and donor has its own, and they may share their start."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd

from dgrn.data.limits import MAX_EXPERIMENTS, check_limit
from dgrn.data.names import few, plural
from dgrn.errors import InputError

# Not "wt" or "normal": a mutant that lacks its first sample did not start as the wild type did.
_UNTREATED = re.compile(r"(?i)control|ctrl?|untreated|unstim(ulated)?|vehicle|mock|none|dmso|pbs")


class Layout(NamedTuple):
    """What is known of each sample, as arrays of one length. A label that was not given is ""."""

    names: np.ndarray
    sources: np.ndarray  # the number of its file or table
    times: np.ndarray  # NaN for a steady state or a knock-out
    experiments: np.ndarray
    conditions: np.ndarray
    subjects: np.ndarray

    def take(self, at: np.ndarray) -> "Layout":
        return Layout(*(column[at] for column in self))


class Course(NamedTuple):
    """What one experiment of a `TimeCourses` is."""

    name: str
    condition: str
    subject: str
    stimulus: int  # equal for repeats of one treatment, such as its donors
    control: bool  # it had no stimulus


class Arm(NamedTuple):
    """A course and its samples. A shared start is in several arms."""

    course: Course
    samples: np.ndarray  # positions in the layout


class _Key(NamedTuple):
    source: int
    experiment: str
    condition: str


def grouped(*columns: np.ndarray) -> dict[tuple, np.ndarray]:
    """The positions that hold each combination of values, in the order of the values."""
    codes = pd.DataFrame(dict(enumerate(columns))).groupby(list(range(len(columns))), dropna=False).ngroup().to_numpy()
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return {tuple(column[at[0]] for column in columns): at for at in members if len(at)}


def form_arms(layout: Layout, labels: Sequence[str], control: str | None, notes: list[str]) -> list[Arm]:
    """The courses with two times or more. `labels` name the sources, and `control` the arm without a stimulus."""
    timed = np.flatnonzero(np.isfinite(layout.times))
    keys = layout.sources[timed], layout.experiments[timed], layout.conditions[timed]
    groups = {_Key(*key): timed[at] for key, at in grouped(*keys).items()}
    check_limit(len(groups), MAX_EXPERIMENTS, "experiments and conditions", "the input")
    # Blocks of a file are numbered, and #10 follows #9.
    groups = dict(sorted(groups.items(), key=lambda item: (item[0].source, _block_number(item[0].experiment))))
    controls = set() if control is None else _controls(list(groups), labels, control)
    shared = _with_shared_starts(groups, layout, controls, notes)
    found = [(key, *part) for key, at in shared.items() for part in _by_subject(at, layout, notes)]
    found = [(key, subject, at) for key, subject, at in found if np.ptp(layout.times[at])]
    if lone := np.setdiff1d(timed, np.concatenate([timed[:0], *(at for _, _, at in found)])).tolist():
        notes.append(
            f"{plural(len(lone), 'sample')} with no other time in the same course will count only towards "
            f"which genes vary together: {few(layout.names[lone])}."
        )
    if control is not None and len({key in controls for key, _, _ in found}) < 2:
        raise InputError(f"--control needs a course in {control!r} and one in another condition, each with two times.")

    names = _course_names([(labels[key.source], *key[1:], subject) for key, subject, _ in found])
    stimuli: dict[_Key, int] = {}
    arms = []
    for name, (key, subject, at) in zip(names, found, strict=True):
        # Two files may call different treatments "treated", unless they are told apart as donors.
        stimulus = stimuli.setdefault(key._replace(source=-1) if subject and any(key[1:]) else key, len(stimuli))
        arms.append(Arm(Course(name, key.condition, subject, stimulus, key in controls), at))
    return arms


def _block_number(experiment: str) -> int:
    return int(experiment[1:]) if re.fullmatch(r"#[0-9]{1,9}", experiment) else 0


def _controls(keys: list[_Key], labels: Sequence[str], control: str) -> set[_Key]:
    """The groups that `control` names: as a condition, else as an experiment, else as a file."""
    files = [labels[key.source] for key in keys]
    kinds = [key.condition for key in keys], [key.experiment for key in keys], files
    for names in (*kinds, [PurePath(name).name.partition(".")[0] for name in files]):
        for spell in (str, str.casefold):
            wanted = {spell(control), spell(PurePath(control).name)}
            if found := {key for key, name in zip(keys, names, strict=True) if name and spell(name) in wanted}:
                return found
    known = next(names for names in kinds if any(names))
    raise InputError(
        f"--control names {control!r}, but the courses are {few(dict.fromkeys(filter(None, known)), 12)}. "
        "--condition names the column of the sample sheet that holds the conditions."
    )


def _with_shared_starts(
    groups: dict[_Key, np.ndarray], layout: Layout, controls: set[_Key], notes: list[str]
) -> dict[_Key, np.ndarray]:
    """Give a group that starts late the samples taken before the arms parted.

    Those are a group that has only the earliest time, or the untreated arm's samples at time zero.
    """
    spans = {key: (layout.times[at].min(), layout.times[at].max()) for key, at in groups.items()}
    whole: dict[int, tuple[float, float]] = {}
    for key, (first, last) in spans.items():
        so_far = whole.get(key.source, (first, last))
        whole[key.source] = min(first, so_far[0]), max(last, so_far[1])
    alone = [key for key, (first, last) in spans.items() if first == last == whole[key.source][0]]
    untreated = [
        key for key in groups if not spans[key][0] and (key in controls or _UNTREATED.fullmatch(key.condition))
    ]

    def serves(lender: _Key, key: _Key) -> bool:
        whole_file = whole[lender.source] == spans[lender] == (0, 0)
        return spans[lender][0] < spans[key][0] and (lender.source == key.source or whole_file)

    result = dict(groups)
    for key, at in groups.items():
        lenders = [] if key in alone else [lender for lender in alone if serves(lender, key)]
        lenders = lenders or [lender for lender in untreated if lender[:2] == key[:2] and serves(lender, key)]
        # In a factorial design, WT_LPS starts from WT_none and not from KO_none.
        likeness = [len(_words(lender) & _words(key)) for lender in lenders]
        if not lenders or likeness.count(max(likeness)) > 1:
            continue
        lender = lenders[int(np.argmax(likeness))]
        start = groups[lender][layout.times[groups[lender]] == spans[lender][0]]
        own = np.isin(layout.subjects[start], [*layout.subjects[at], ""])
        result[key] = np.concatenate([start[own] if own.any() else start, at])
        notes.append(
            f"Started {_spoken(key)} from the samples at time {spans[lender][0]:g} of {_spoken(lender)}, "
            "which the arms share."
        )
    return result


def _words(key: _Key) -> set[str]:
    return set(re.findall(r"[^\W_]+", f"{key.experiment} {key.condition}"))


def _spoken(key: _Key) -> str:
    return " ".join(filter(None, key[1:])) or f"table {key.source + 1}"


def _by_subject(at: np.ndarray, layout: Layout, notes: list[str]) -> list[tuple[str, np.ndarray]]:
    """A course for each subject, unless subjects were sampled once each, as animals often are."""
    subjects, times = layout.subjects[at], layout.times[at]
    common = at[(subjects == "") & (times == times.min())]
    parts = {name: at[own] for (name,), own in grouped(subjects).items()}
    followed = sum(len(own) for name, own in parts.items() if name and np.ptp(layout.times[own]))
    if 2 * followed <= np.count_nonzero(subjects != ""):
        if len(parts) > 1 and np.ptp(times):
            notes.append("Most subjects were sampled at one time only, so those at the same time are replicates.")
        return [("", at)]
    return [
        (name, np.concatenate([common, own]) if name and layout.times[own].min() > times.min() else own)
        for name, own in parts.items()
    ]


def _course_names(parts: list[tuple[str, ...]]) -> list[str]:
    """Each course's source, and then those of its labels that differ within that source."""
    values: dict[tuple[str, int], set[str]] = {}
    for labels in parts:
        for place, label in enumerate(labels):
            values.setdefault((labels[0], place), set()).add(label)
    names = [
        " ".join(label for at, label in enumerate(labels) if label and (not at or len(values[labels[0], at]) > 1))
        for labels in parts
    ]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} ({number})" for number, name in enumerate(names, 1)]
