"""What the samples and a known network suggest before any model is fitted: errors, likely edges and activities."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dgrn.data.courses import TimeCourses
from dgrn.kinetics.guided.priors import Listed
from dgrn.kinetics.guided.problem import Design, Problem, Steady, prepare
from dgrn.kinetics.guided.timeline import FOLDS
from dgrn.methods.known import Known
from dgrn.transport.fused import FusedPlan, fused_plan

FLOOR = 0.02  # of the typical gene's largest value, added before the logarithm so that zeros do not dominate
LEAST_TARGETS = 3  # that a regulator's activity is read from


@dataclass(frozen=True)
class SamplePlan:
    """The fused plan of Double OT, as a ``priors.Plan``."""

    fused: FusedPlan
    trust: float  # in the known network, from 0 to 1

    def log_mass(self, targets: np.ndarray) -> np.ndarray:
        rows = np.arange(self.fused.problem.shape[0])
        return np.vstack([block for _, block in self.fused.log_blocks(rows, targets)]).T

    def signs(self, targets: np.ndarray) -> np.ndarray:
        count = self.fused.problem.shape[0]
        pairs = np.tile(np.arange(count), len(targets)), np.repeat(targets, count)
        return self.fused.signs(*pairs, self.fused.correlations(*pairs)).reshape(-1, count)


def problem_of(data: TimeCourses, knocked: Steady | None = None) -> Problem:
    """The time courses and steady states, and the states of any knock-outs, in the search's units."""
    errors, samples = [], data.samples
    for (times, means, counts), members in zip(data.experiments, samples.members, strict=True):
        for k, time in enumerate(times):
            values = samples.values[:, members[samples.times[members] == time]]
            squares = np.nansum((values - means[:, k, None]) ** 2, axis=1)
            errors.append(np.sqrt(squares / np.maximum(counts[:, k] * (counts[:, k] - 1), 1)) * (counts[:, k] > 1))
    treatments, controls = np.array([(course.stimulus, course.control) for course in data.courses]).T
    steady = (
        Steady(*(np.hstack([data.steady, each]) for each in knocked)) if knocked else Steady(data.steady, data.steady)
    )
    design = Design(treatments, controls.astype(bool), steady, np.column_stack(errors))
    return prepare(data.experiments, data.regulators, design)


def _logs(values: np.ndarray) -> np.ndarray:
    """Genes x samples, each gene about its mean, where a missing value lies too."""
    peaks = np.nanmax(values, axis=1)
    unit = np.median(peaks[peaks > 0]) if peaks.any() else 1.0
    logs = np.log((values / unit).astype(np.float32) + FLOOR, dtype=float)  # rounded, so that units leave no trace
    return np.where(np.isnan(logs), np.nanmean(logs, axis=1, keepdims=True), logs)


def plan_of(data: TimeCourses, known: Known | None) -> SamplePlan:
    """From every sample. `known` has a row for each candidate regulator."""
    plan = fused_plan(_logs(data.samples.values), data.regulators, prior=None if known is None else known.signed)
    trust, guide = plan.trust, plan.problem.guide
    if guide:  # the listed edges themselves are weighed by the kinetics; the plan carries them to other genes
        plan = plan._replace(problem=replace(plan.problem, guide=guide._replace(known=guide.known * 0)))
    return SamplePlan(plan, trust)


def listed_in(known: Known) -> Listed:
    signs = known.weights.copy()
    signs.data = known.signs
    return Listed(known.weights.T.tocsr(), signs.T.tocsr())


def activities_of(problem: Problem, known: Known) -> tuple[np.ndarray, np.ndarray]:
    """Which regulators have enough known targets, and their activities, (FOLDS, regulators, points).

    An activity is the geometric mean of the fold changes of the known targets, inverted for those that it represses.
    """
    floors = np.maximum(problem.noise.floor / problem.peaks, FLOOR)[:, None]
    changes = np.log(problem.smooth + np.minimum(floors, 1))
    changes -= changes.mean(axis=1, keepdims=True)
    signed, activities = known.signed.astype(float), []
    for fold in range(FOLDS):
        used: Any = signed.multiply(np.arange(len(changes)) % FOLDS != fold).tocsr()
        activities.append(np.exp(used @ changes / np.maximum(abs(used).sum(axis=1), 1e-9)[:, None]))
    return known.weights.sum(axis=1) >= LEAST_TARGETS, np.array(activities)
