"""Which regulators drive the response to a stimulus, and when each turns.

Every treated sample is set against the control arm at its time, in its own donor where there is one. Each time is then
judged as a comparison of two conditions would be, so that a passing driver counts as a lasting one does.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dgrn.data.arms import grouped
from dgrn.data.courses import TimeCourses
from dgrn.data.levels import noise_floor
from dgrn.data.names import positions
from dgrn.data.roughness import roughness
from dgrn.methods.known import Prior
from dgrn.regulons.activity import Readout, gene_scales
from dgrn.regulons.contrast import LEAST_FREEDOM, q_values
from dgrn.regulons.drivers import leading_targets, rank_known
from dgrn.regulons.weights import weigh_targets

LEAST_FREQUENCY = 0.1  # of an inferred edge, to count towards its regulator's activity
LEADING = 10  # targets named for each regulator
LEAST_NOISE = 0.01  # in natural logs: exact data do not make every last digit significant


class _Comparison(NamedTuple):
    """Treated samples against the control. A *moment* is one time of one treatment, in the order of both."""

    weights: Any  # sparse (samples, differences): values @ weights gives each treated sample less its control
    moment: np.ndarray  # (differences,)
    treatment: np.ndarray  # (moments,): the number of its first course
    time: np.ndarray  # (moments,)
    error: np.ndarray  # (moments,): of the mean difference, over the standard deviation of one

    def means(self, differences: np.ndarray) -> np.ndarray:
        return differences @ (self.moment[:, None] == np.arange(len(self.time))) / np.bincount(self.moment)

    def residuals(self, differences: np.ndarray) -> tuple[np.ndarray, int]:
        """Noise in these rows of differences, and its degrees of freedom: among repeats, else along time."""
        if (freedom := len(self.moment) - len(self.time)) > 1:
            return differences - self.means(differences)[:, self.moment], freedom
        courses = list(grouped(self.treatment).values())
        jumps = roughness(self.means(differences), self.time, courses)[0] / np.sqrt(1.5)
        return jumps, jumps.shape[1]


def driver_tables(data: TimeCourses, prior: Prior | None, edges: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The tables `drivers` and `activity`; none without a control. Targets are the known ones, else the inferred."""
    from scipy.special import logsumexp, stdtr

    if not any(course.control for course in data.courses):
        return {}
    data = data.whole or data
    known = None if prior is None else prior.among(data.genes, [])
    logs, compared = _logs(data), _compare(data)
    differences = logs @ compared.weights
    residuals, freedom = compared.residuals(differences)
    scales = gene_scales(np.maximum(_spread(residuals, freedom), LEAST_NOISE))
    changes = compared.means(differences) / scales[:, None]
    names = data.genes[data.regulators]
    if known is None:
        regulons = _inferred(data, edges)
        activity = _own_and_targets(regulons, data.regulators) @ (logs / scales[:, None])
        scores = np.log1p(np.abs(compared.means(activity @ compared.weights)))
        p = np.zeros(scores.shape)
    else:
        if len(names) == len(data.genes):  # none were listed, so those that were not measured are candidates too
            names = np.union1d(names, known.regulators)
        known = known.of(names)
        regulons = weigh_targets(known.signed, known.gene, residuals, freedom)
        rankings = [rank_known(regulons, known.gene, change) for change in changes.T]
        scores, p = (np.column_stack([getattr(each, name) for each in rankings]) for name in ("score", "p"))
        activity = Readout(rankings[0].readout, scales)(logs)

    moved = activity @ compared.weights
    shifts, spread = compared.means(moved), _spread(*compared.residuals(moved))
    sizes = np.abs(shifts) / (np.maximum(spread, 1e-9)[:, None] * compared.error)
    left = min(freedom, _independent(residuals))
    # With a prior, a driver must also stand out among the regulators that have known targets.
    tested, q = np.diff(regulons.indptr) > 0 if known else np.ones(len(names), bool), np.ones(len(names))
    q[tested] = np.maximum(*(q_values(_at_any(each[tested])) for each in (p, 2 * stdtr(max(left, 1), -sizes))))
    best, rows = scores.argmax(axis=1), np.arange(len(names))
    direction = np.where(shifts[rows, best] < 0, -1, 1)
    leading = np.empty(len(names), object)
    for moment in np.unique(best):
        own = np.flatnonzero(best == moment)
        found = leading_targets(regulons[own], direction[own], changes[:, moment], LEADING)
        leading[own] = [" ".join(data.genes[targets]) for targets in found]
    treatments = np.array([course.condition or course.name for course in data.courses], object)
    drivers = pd.DataFrame(
        {
            "regulator": names,
            "score": (logsumexp(scores, axis=1) - np.log(scores.shape[1])).astype(np.float32),
            "direction": direction,
            "q_value": np.maximum(q, np.finfo(float).tiny) if left > LEAST_FREEDOM else np.nan,
            "time": _turning_times(shifts * direction[:, None], best, compared, data).astype(np.float32),
            "condition": treatments[compared.treatment[best]],
            "targets": np.diff(regulons.indptr).astype(np.int64),
            "leading_targets": leading,
        }
    ).sort_values("score", ascending=False, kind="stable")
    controls = np.concatenate([at for at, c in zip(data.samples.members, data.courses, strict=True) if c.control])
    activity = (activity - activity[:, controls].mean(axis=1, keepdims=True)).astype(np.float32)
    table = pd.DataFrame(activity[drivers.index], columns=data.samples.names)
    table.insert(0, "regulator", names[drivers.index])
    return {"drivers": drivers.reset_index(drop=True), "activity": table}


def _logs(data: TimeCourses) -> np.ndarray:
    """(genes, samples). A missing value takes its course's at that time, or else its gene's mean."""
    values = data.samples.values.copy()
    if np.isnan(values).any():
        for (times, means, _), at in zip(data.experiments, data.samples.members, strict=True):
            filled = pd.DataFrame(means.T, times).interpolate("index", limit_direction="both").to_numpy().T
            usual = filled[:, np.searchsorted(times, data.samples.times[at])]
            values[:, at] = np.where(np.isnan(values[:, at]), usual, values[:, at])
        values = np.where(np.isnan(values), np.nanmean(values, axis=1, keepdims=True), values)
    return np.log1p(values / noise_floor(values))


def _spread(residuals: np.ndarray, freedom: int) -> np.ndarray:
    return np.sqrt(np.square(residuals).sum(axis=1) / max(freedom, 1))


def _independent(residuals: np.ndarray) -> float:
    """Satterthwaite's degrees of freedom of (genes, samples) noise. A donor's times are no independent repeats."""
    rows = residuals / np.maximum(np.linalg.norm(residuals, axis=1, keepdims=True), 1e-9)
    products = rows.T @ rows
    # Each gene's product with itself says nothing of what the samples share.
    return float(np.trace(products) ** 2 / max(np.square(products).sum() - np.trace(products), 1e-9))


def _at_any(p: np.ndarray) -> np.ndarray:
    """Simes's p-value for each row, that at least one of its moments differs."""
    return np.min(np.sort(p, axis=1) * p.shape[1] / np.arange(1, p.shape[1] + 1), axis=1)


def _compare(data: TimeCourses) -> _Comparison:
    from scipy import sparse

    times, arms = data.samples.times, list(zip(data.courses, data.samples.members, strict=True))
    controls = [(course.subject, at) for course, at in arms if course.control]
    untreated = np.concatenate([at for _, at in controls])
    first = {course.stimulus: number for number, course in reversed(list(enumerate(data.courses)))}
    columns, keys = [], []
    for course, at in arms:
        own = [at for subject, at in controls if subject == course.subject] or [at for _, at in controls]
        for sample in np.setdiff1d(at, untreated):
            column = -np.mean([_at_time(times, control, times[sample]) for control in own], axis=0)
            column[sample] += 1
            columns.append(sparse.csc_array(column[:, None]))
            keys.append((first[course.stimulus], times[sample]))
    moments, moment = np.unique(keys, axis=0, return_inverse=True)
    weights = sparse.hstack(columns, format="csc")
    # Replicates that share their control share its error, which their spread does not show.
    mean = weights @ (moment[:, None] == np.arange(len(moments))) / np.bincount(moment)
    apart = (weights * weights).sum() - np.square(mean).sum(axis=0) @ np.bincount(moment)
    freedom = len(moment) - len(moments)
    variance = apart / freedom if freedom > 1 else np.square(mean).sum(axis=0).mean()
    error = np.sqrt(np.square(mean).sum(axis=0) / variance)
    return _Comparison(weights, moment, moments[:, 0].astype(int), moments[:, 1], error)


def _at_time(times: np.ndarray, course: np.ndarray, time: float) -> np.ndarray:
    """Each sample's weight in this course's value at a time: along a straight line, and level beyond its ends."""
    distinct, group, counts = np.unique(times[course], return_inverse=True, return_counts=True)
    place = np.interp(time, distinct, np.arange(len(distinct)))
    weights = np.zeros(len(times))
    weights[course] = np.maximum(1 - np.abs(group - place), 0) / counts[group]
    return weights


def _inferred(data: TimeCourses, edges: pd.DataFrame) -> Any:
    """The search's edges as signed weights, (regulators, genes)."""
    from scipy import sparse

    edges = edges[edges["frequency"] >= LEAST_FREQUENCY]
    rows, columns = positions(edges["regulator"], data.genes[data.regulators]), positions(edges["target"], data.genes)
    weights = (edges["frequency"] * edges["sign"]).to_numpy(float)
    return sparse.csr_array((weights, (rows, columns)), (len(data.regulators), len(data.genes)))


def _own_and_targets(regulons: Any, own: np.ndarray) -> Any:
    """Weights of unit length, in which a regulator's own gene counts as one sure target does."""
    both = regulons + type(regulons)((np.ones(len(own)), (np.arange(len(own)), own)), regulons.shape)
    return both.multiply(1 / np.sqrt((both * both).sum(axis=1))[:, None]).tocsr()


def _turning_times(rises: np.ndarray, best: np.ndarray, compared: _Comparison, data: TimeCourses) -> np.ndarray:
    """When each row of (regulators, moments) first reaches half its peak, in the treatment of its best moment."""
    result = np.zeros(len(best))
    for (course,), moments in grouped(compared.treatment).items():
        own = np.flatnonzero(compared.treatment[best] == course)
        # A shared start is a difference of nothing; otherwise the first time is the earliest answer.
        times = np.append(min(data.experiments[course].times[0], compared.time[moments[0]]), compared.time[moments])
        curves = np.pad(rises[np.ix_(own, moments)], ((0, 0), (1, 0)))
        half, rows = curves.max(axis=1) / 2, np.arange(len(own))
        after = np.maximum(np.argmax(curves >= half[:, None], axis=1), 1)
        low, high = curves[rows, after - 1], curves[rows, after]
        share = np.divide(half - low, high - low, out=np.zeros(len(own)), where=high > low)
        result[own] = times[after - 1] + share * np.diff(times)[after - 1]
    return result
