"""In how many donors each edge holds.

Within one donor, the steady level that would carry the target from each time to the next is known from its decay. An
edge holds if that level follows what the regulator adds to the target's best model with it. Where no kept model has the
edge, the regulator's own profile stands in.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dgrn.data.courses import TimeCourses
from dgrn.kinetics.prediction import Models
from dgrn.methods.ode.kept_models import models_of

CHANCE = 0.05  # that an edge which is not there holds in one donor, were errors independent
EDGES_AT_ONCE = 1 << 22  # times the intervals


class _Intervals(NamedTuple):
    """From each time point of a donor's courses to the next."""

    course: np.ndarray  # (intervals,)
    length: np.ndarray
    stimulated: np.ndarray  # 1 while the stimulus lasts
    first: np.ndarray  # (genes, intervals)
    last: np.ndarray
    inputs: np.ndarray  # each gene as its targets see it in the middle of the interval


def with_donors(
    edges: pd.DataFrame,
    kept: pd.DataFrame,
    data: TimeCourses,
    settings: dict[str, Any],
    inputs: np.ndarray | None = None,
    is_activity: np.ndarray | None = None,
) -> pd.DataFrame:
    """The edges with a column `donors`, if there are several. `kept` is the table of models.

    `inputs` are the regulators at each point of the courses end to end, where they are not simply their mRNA.
    `is_activity` marks those, which act without the delay.
    """
    donors = sorted({course.subject for course in data.courses} - {""})
    if len(donors) < 2 or "log_evidence" not in kept:
        return edges
    models = models_of(kept, data.genes, len(data.regulators), settings)
    regulators, targets = (pd.Index(data.genes).get_indexer(edges[end]) for end in ("regulator", "target"))
    signs = edges["sign"].to_numpy()
    decay = np.full(len(data.genes), 1 / settings["time_unit"])
    with_models, best = np.unique(models.gene, return_index=True)
    decay[with_models] = models.decay[best]
    chosen = _best_with(models, regulators, targets, signs)
    at_once = data.regulators[:0] if is_activity is None else data.regulators[is_activity]
    holds = np.zeros(len(edges), np.int64)
    for donor in donors:
        intervals = _intervals(data, donor, settings, inputs, at_once)
        size = max(1, EDGES_AT_ONCE // len(intervals.course))
        for part in (slice(start, start + size) for start in range(0, len(edges), size)):
            own, modelled = chosen[part], chosen[part] >= 0
            rate = decay[targets[part]]
            rate[modelled] = models.decay[own[modelled]]
            first, last = intervals.first[targets[part]], intervals.last[targets[part]]
            level = first + (last - first) / -np.expm1(-rate[:, None] * intervals.length)
            added = signs[part, None] * intervals.inputs[regulators[part]]
            full, frozen = _with_and_without(models, own[modelled], regulators[part][modelled], intervals)
            level[modelled] -= frozen
            added[modelled] = full - frozen
            holds[part] += _follows(level, added, intervals.course)
    return edges.assign(donors=holds)


def _best_with(models: Models, regulators: np.ndarray, targets: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """For each edge the first kept model that has it with its sign, or -1."""
    terms = models.terms.tocoo()
    joint, regulator = np.divmod(terms.col, len(models.offsets))
    keys = pd.MultiIndex.from_arrays([regulator, models.gene[terms.row], np.where((terms.data > 0) != joint, 1, -1)])
    first = ~keys.duplicated()
    found = keys[first].get_indexer(pd.MultiIndex.from_arrays([regulators, targets, signs]))
    return np.append(terms.row[first], -1)[found]


def _intervals(
    data: TimeCourses, donor: str, settings: dict[str, Any], inputs: np.ndarray | None, at_once: np.ndarray
) -> _Intervals:
    parts, ends = [], np.cumsum([len(experiment.times) for experiment in data.experiments])
    end = settings.get("stimulus_end")
    for number, (course, (times, values, _)) in enumerate(zip(data.courses, data.experiments, strict=True)):
        if course.subject != donor:
            continue
        seen = pd.DataFrame(values.T, times).interpolate("index", limit_direction="both").to_numpy(copy=True).T
        if inputs is not None:
            seen[data.regulators] = inputs[:, ends[number] - len(times) : ends[number]]
        middles = (times[1:] + times[:-1]) / 2
        place = np.interp(middles - settings["delay"], times, np.arange(len(times)))
        left = np.minimum(place.astype(int), len(times) - 2)
        delayed = seen[:, left] + (place - left) * np.diff(seen)[:, left]
        delayed[at_once] = (seen[at_once, 1:] + seen[at_once, :-1]) / 2
        stimulated = middles < (np.inf if end is None else end)
        parts.append(
            (np.full(len(middles), number), np.diff(times), stimulated, values[:, :-1], values[:, 1:], delayed)
        )
    return _Intervals(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))


def _with_and_without(
    models: Models, rows: np.ndarray, regulators: np.ndarray, intervals: _Intervals
) -> tuple[np.ndarray, np.ndarray]:
    """The steady levels of these models, (rows, intervals): as they are, and with one regulator held at its mean."""
    terms, readings = models.terms[rows].tocoo(), models.readings(intervals.inputs)
    held = terms.col % len(models.offsets) == regulators[terms.row]
    at_mean = models.readings(intervals.inputs.mean(axis=1))[terms.col, None]
    stimulus = models.stimuli[rows][:, intervals.course] * intervals.stimulated

    def steady(read: np.ndarray) -> np.ndarray:
        drives = np.zeros((2, *stimulus.shape))
        np.add.at(drives, ((terms.data < 0).astype(int), terms.row), np.abs(terms.data)[:, None] * read)
        return models.steady(rows[:, None], drives[0], drives[1], stimulus)

    return steady(readings[terms.col]), steady(np.where(held[:, None], at_mean, readings[terms.col]))


def _follows(level: np.ndarray, added: np.ndarray, course: np.ndarray) -> np.ndarray:
    """Whether each row of `level` rises with that of `added` within the courses, by a one-sided t test."""
    from scipy.special import stdtrit

    known = np.isfinite(level)
    centred = [np.where(known, each, 0) for each in (level, added)]
    freedom = known.sum(axis=1) - 1
    for number in np.unique(course):
        own = known & (course == number)
        freedom -= own.any(axis=1)
        for each in centred:
            each -= own * (each * own).sum(axis=1, keepdims=True) / np.maximum(own.sum(axis=1, keepdims=True), 1)
    first, second = centred
    bound = stdtrit(np.arange(1, len(course) + 1), 1 - CHANCE)[np.maximum(freedom, 1) - 1]
    least = bound / np.sqrt(bound**2 + np.maximum(freedom, 1))  # the correlation with that t
    sizes = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return (freedom > 0) & ((first * second).sum(axis=1) > least * sizes)
