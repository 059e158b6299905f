"""What acts on the targets: each candidate regulator's own expression, or an activity that stands in for it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from dgrn.device.lanes import padded
from dgrn.kinetics.guided.noise import Noise
from dgrn.kinetics.guided.profiles import alike, decay_rates, interpolate
from dgrn.kinetics.guided.timeline import Timeline

LEAST_DIFFERENCE = 0.01  # between profiles that count as different, however exact the data
LEAST_LEVEL = 1e-7  # in a table; keeps its powers clear of subnormal numbers
LEAST_SIZE = 1e-3
OFFSET = 0.08  # of a regulator's peak: in a joint model, one near zero must not outweigh all else
TABLES_KEPT = 4
USUAL_WEIGHT = 0.2  # log(size / K) of a regulator at the upper quartile of abundance
MOST_ADVANTAGE = 1.5  # that abundance gives or takes: K adapts to it


@dataclass(frozen=True)
class Regulators:
    """The candidates' profiles without noise, at the points of a timeline.

    An activity is read from a regulator's known targets, so a target must not be explained by one that it helped to
    make. There is then a set of profiles for each fold of the genes, made without that fold.
    """

    genes: np.ndarray  # (regulators,) indices
    profiles: np.ndarray  # (1 or FOLDS, regulators, points), over `peaks`
    peaks: np.ndarray  # (regulators,), in the data's unit; an activity has none
    decay: np.ndarray  # (regulators,), for interpolation
    is_activity: np.ndarray  # (regulators,)
    timeline: Timeline
    _latest: dict[tuple[float, int, bool], np.ndarray] = field(
        default_factory=dict
    )  # tables that a stage's tasks share

    def __len__(self) -> int:
        return len(self.genes)

    @property
    def width(self) -> int:
        return padded(len(self))

    @cached_property
    def mean(self) -> np.ndarray:
        """The profiles over all folds, (regulators, points)."""
        return self.profiles.mean(axis=0)

    @cached_property
    def flat(self) -> np.ndarray:
        """Whether each is constant, and so does nothing that the basal term cannot."""
        return np.ptp(self.mean, axis=1) <= 1e-6

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each regulator's size over its peak. A high power of the profile is what acts on a target."""
        return np.maximum(np.mean(self.mean**4, axis=1) ** 0.25, LEAST_SIZE)

    def folds(self, targets: np.ndarray) -> np.ndarray:
        """The set of profiles that each of these genes sees."""
        return targets % len(self.profiles)

    @cached_property
    def lack_sizes(self) -> np.ndarray:
        """The same for 1 / (profile + OFFSET), which is what acts in a joint model."""
        return np.mean((self.mean + OFFSET) ** -4, axis=1) ** 0.25

    def table(self, delay: float, fold: int, joint: bool) -> np.ndarray:
        """Each regulator, or its lack, over its size, `delay` before each node, (nodes, width).

        An activity acts at once.
        """
        if (table := self._latest.get((delay, fold, joint))) is not None:
            return table
        profiles, timeline = self.profiles[fold] / self.sizes[:, None], self.timeline
        levels = np.repeat(profiles[:, :, None], timeline.nodes.shape[1], axis=2)  # as they stay in a steady state
        for rows, lag in ((~self.is_activity, delay), (self.is_activity, 0)):
            for span in timeline.courses if rows.any() else ():
                nodes = timeline.nodes[span] - lag
                found = interpolate(timeline.times[span], profiles[rows, span], self.decay[rows], nodes.ravel())
                levels[rows, span] = found.reshape(-1, *nodes.shape)
        table = np.zeros((timeline.nodes.size, self.width), np.float32)
        levels = levels.reshape(len(self), -1).T
        table[:, : len(self)] = np.maximum(
            1 / (levels * self.sizes + OFFSET) / self.lack_sizes if joint else levels, LEAST_LEVEL
        )
        if len(self._latest) >= max(len(self.profiles), TABLES_KEPT):
            self._latest.clear()
        self._latest[delay, fold, joint] = table
        return table

    def centres(self) -> np.ndarray:
        """The prior's centre for log(regulator's size / K), (width,).

        An abundant regulator is more likely to be near or above its K.
        """
        advantage, measured = np.zeros(self.width), np.flatnonzero(~self.is_activity)
        if len(measured):
            logs = np.log(self.sizes * self.peaks)[measured]
            advantage[measured] = np.clip(logs - np.quantile(logs, 0.75), -MOST_ADVANTAGE, MOST_ADVANTAGE)
        return USUAL_WEIGHT + advantage

    def groups(self, noise: Noise) -> np.ndarray:
        """Each regulator's group of those that cannot be told apart, or 0. K absorbs any constant factor."""
        usual = np.median(noise.floor / self.peaks * ~self.is_activity)  # one for all, or a factor would show
        floor = max(float(usual), LEAST_SIZE)
        return alike(np.log(self.mean + floor), max(LEAST_DIFFERENCE, 0.5 * noise.level))

    def with_activities(self, which: np.ndarray, activities: np.ndarray) -> "Regulators":
        """The regulators in the mask `which` act through their rows of `activities`, (FOLDS, regulators, points)."""
        if not which.any():
            return self
        peaks = np.where(which, activities.mean(axis=0).max(axis=1), self.peaks)
        profiles = np.where(which[:, None], rounded(activities / peaks[:, None]), self.profiles)
        decay = self.decay.copy()
        decay[which] = _decay(profiles.mean(axis=0)[which], self.timeline)
        return replace(self, profiles=profiles, peaks=peaks, decay=decay, is_activity=which, _latest={})


def rounded(values: np.ndarray) -> np.ndarray:
    """Single precision, in which a change of unit or of processor leaves no trace."""
    return values.astype(np.float32).astype(float)


def _decay(profiles: np.ndarray, timeline: Timeline) -> np.ndarray:
    return decay_rates([timeline.times[s] for s in timeline.courses], [profiles[:, s] for s in timeline.courses])


def expressed(genes: np.ndarray, profiles: np.ndarray, peaks: np.ndarray, timeline: Timeline) -> Regulators:
    """Regulators that act through their own expression, which is (regulators, points)."""
    return Regulators(genes, profiles[None], peaks, _decay(profiles, timeline), np.zeros(len(genes), bool), timeline)
