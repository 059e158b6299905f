"""The data in the kernel's units: time in typical gaps between points, and each gene over its own size."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dgrn.device.lanes import padded
from dgrn.kinetics.guided.layout import MOST, NODES
from dgrn.kinetics.guided.noise import Noise, denoise
from dgrn.kinetics.guided.profiles import alike, decay_rates, fill, interpolate
from dgrn.kinetics.series import Experiment

NODE_PLACES = 0.5 + np.sqrt(0.15) * np.array([-1, 0, 1])
NODE_SHARES = np.array([0, 5, 13, 18]) / 18  # each node stands for the part of a gap between two of these
DIGITS = 9  # of times that are kept; a change of unit alters only later ones
LEAST_DIFFERENCE = 0.01  # between profiles that count as different, however exact the data


class Settings(NamedTuple):
    """What all genes share. Times are in typical gaps; a stimulus that never ends, ends at infinity."""

    hill: float
    delay: float
    stimulus_end: float


@dataclass(frozen=True)
class Problem:
    """All experiments end to end. A *point* is one time of one experiment."""

    bounds: np.ndarray  # (experiments + 1,): each experiment's first point, and the end of the last
    times: np.ndarray  # (points,)
    seen: np.ndarray  # (genes, points), over `peaks`
    smooth: np.ndarray  # the same without noise
    counts: np.ndarray  # (genes, points)
    peaks: np.ndarray  # (genes,), in the data's unit
    regulators: np.ndarray  # gene indices
    decay: np.ndarray  # (regulators,), for interpolation
    time_unit: float
    noise: Noise
    _latest: dict[float, np.ndarray] = field(default_factory=dict)  # one table, which a stage's tasks share

    @property
    def spans(self) -> list[slice]:
        return [slice(start, stop) for start, stop in zip(self.bounds[:-1], self.bounds[1:], strict=True)]

    @property
    def gaps(self) -> np.ndarray:
        """The time since the point before; 0 at each experiment's start."""
        return np.concatenate([np.diff(self.times[span], prepend=self.times[span][0]) for span in self.spans])

    @property
    def width(self) -> int:
        return padded(len(self.regulators))

    @property
    def most(self) -> int:
        """The most regulators in a model: fewer where there are few points to tell them by."""
        return int(np.clip((len(self.times) - len(self.spans) + 14) // 8, 2, MOST))

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each regulator's size over its peak. A high power of the profile is what acts on a target."""
        return np.maximum(np.mean(self.smooth[self.regulators] ** 4, axis=1) ** 0.25, 1e-3)

    def table(self, delay: float) -> np.ndarray:
        """Each regulator over its size, `delay` before each node, (points * NODES, width)."""
        if (table := self._latest.get(delay)) is not None:
            return table
        nodes = (self.times - delay)[:, None] - self.gaps[:, None] * (1 - NODE_PLACES)
        profiles = self.smooth[self.regulators] / self.sizes[:, None]
        parts = [interpolate(self.times[s], profiles[:, s], self.decay, nodes[s].ravel()) for s in self.spans]
        table = np.zeros((len(self.times) * NODES, self.width), np.float32)
        table[:, : len(self.regulators)] = np.maximum(np.concatenate(parts, axis=1), 1e-7).T
        self._latest.clear()
        self._latest[delay] = table
        return table

    def shining(self, end: float) -> np.ndarray:
        """The share of each node's time that lies before the stimulus ends, (points * NODES,)."""
        gaps = np.maximum(self.gaps, 1e-9)[:, None]
        reached = (end - self.times[:, None]) / gaps + 1
        return np.clip((reached - NODE_SHARES[:-1]) / np.diff(NODE_SHARES), 0, 1).ravel()

    def centres(self) -> np.ndarray:
        """The prior's centre for log(regulator's size / K), (width,).

        An abundant regulator is more likely to be near or above its K, but only mildly: K adapts to abundance.
        """
        logs = np.log(self.sizes * self.peaks[self.regulators])
        return np.pad(0.2 + np.clip(logs - np.quantile(logs, 0.75), -1.5, 1.5), (0, self.width - len(logs)))

    def groups(self) -> np.ndarray:
        """Each regulator's group of those that cannot be told apart, or 0. K absorbs any constant factor."""
        floor = np.maximum(self.noise.floor / self.peaks[self.regulators], 1e-3)[:, None]
        return alike(np.log(self.smooth[self.regulators] + floor), max(LEAST_DIFFERENCE, 0.5 * self.noise.level))

    def flat(self, genes: np.ndarray) -> np.ndarray:
        """Whether each of these genes has one value throughout."""
        return np.ptp(self.seen[genes], axis=1) <= 1e-6


def _rounded(values: np.ndarray) -> np.ndarray:
    """Single precision, in which a change of unit leaves no trace."""
    return values.astype(np.float32).astype(float)


def prepare(experiments: list[Experiment], regulators: np.ndarray) -> Problem:
    """Fill gaps, estimate the noise and rescale the data."""
    time_unit = float(np.median(np.concatenate([np.diff(experiment.times) for experiment in experiments])))
    times = [(experiment.times / time_unit).round(DIGITS) for experiment in experiments]
    values = fill(times, [experiment.values for experiment in experiments])
    noise, smooth = denoise(times, values)
    peaks = np.hstack(smooth).max(axis=1)
    peaks[np.hstack(values).max(axis=1) == 0] = noise.floor
    peaks = np.maximum(peaks, 1e-3 * np.hstack(values).max(axis=1))
    smooth = [_rounded(table / peaks[:, None]) for table in smooth]
    return Problem(
        bounds=np.cumsum([0, *map(len, times)]),
        times=np.concatenate(times),
        seen=(np.hstack(values) / peaks[:, None]).astype(np.float32),
        smooth=np.hstack(smooth),
        counts=np.hstack([experiment.counts for experiment in experiments]).astype(np.float32),
        peaks=peaks,
        regulators=regulators,
        decay=decay_rates(times, [table[regulators] for table in smooth]),
        time_unit=time_unit,
        noise=noise,
    )
