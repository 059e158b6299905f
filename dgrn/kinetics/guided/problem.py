"""The data in the kernel's units: each gene over its own peak, and time as in ``timeline``."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dgrn.kinetics.guided.inputs import Regulators, expressed, rounded
from dgrn.kinetics.guided.layout import MOST
from dgrn.kinetics.guided.noise import Noise, denoise
from dgrn.kinetics.guided.profiles import fill
from dgrn.kinetics.guided.records import Beliefs
from dgrn.kinetics.guided.repeats import find_repeats
from dgrn.kinetics.guided.timeline import DIGITS, SETTLING, Timeline, gaps_per_unit
from dgrn.kinetics.series import Experiment

MOST_STEADY = 255  # steady states that models are fitted to; the plan uses all
SURELY = 0.7  # the share of a standard error that counts, since it is itself estimated from a few values
LEAST_PEAK = 1e-3  # of a gene's largest value, for one whose curve is nearly all noise


class Settings(NamedTuple):
    """The form of a model. Times are in the timeline's unit; a stimulus that never ends, ends at infinity."""

    hill: float
    delay: float
    stimulus_end: float
    joint: bool = False  # regulators enter as reciprocals, on the other side: the lack of an activator inhibits


class Steady(NamedTuple):
    """States at rest, each (genes, states)."""

    seen: np.ndarray  # NaN where missing, and where the gene itself was knocked out
    levels: np.ndarray  # what acts on other genes, with as little noise as can be; NaN where unknown


class Design(NamedTuple):
    """What is known of the experiments, besides their values."""

    treatments: np.ndarray  # (experiments,) equal for repeats of one treatment
    controls: np.ndarray  # (experiments,) true where there is no stimulus
    steady: Steady
    errors: np.ndarray  # (genes, points): standard errors of the means of replicates, 0 where there are none


@dataclass(frozen=True)
class Problem:
    timeline: Timeline
    seen: np.ndarray  # (genes, points), over `peaks`
    smooth: np.ndarray  # the same without noise
    counts: np.ndarray  # (genes, points)
    errors: np.ndarray  # (genes, points of the courses), as in the design but over `peaks`
    peaks: np.ndarray  # (genes,), in the data's unit
    regulators: Regulators
    noise: Noise
    repeats: np.ndarray  # (experiments,): the first experiment that each repeats, or itself
    beliefs: Beliefs

    @property
    def width(self) -> int:
        return self.regulators.width

    @property
    def most(self) -> int:
        """The most regulators in a model: fewer where there are few points to tell them by."""
        return int(np.clip((len(self.timeline.times) - len(self.repeats) + 14) // 8, 2, MOST))

    def residuals(self, genes: np.ndarray) -> np.ndarray:
        """How many values of each gene are predicted: all but each experiment's first."""
        return np.maximum((self.counts[genes] > 0).sum(axis=1) - len(self.repeats), 1)

    def least_floor(self, genes: np.ndarray) -> np.ndarray:
        """Each gene's limit of detection, if it has zeros. With a lower floor, predicting 0 would be a perfect fit."""
        seen = self.seen[genes]
        return np.min(seen, axis=1, where=seen > 0, initial=1) * (seen == 0).any(axis=1)

    def least_errors(self, genes: np.ndarray) -> np.ndarray:
        """What replicates and the limit of detection show of each value's error, (genes, points).

        No model can be better than that. One that seems to be has met an outlier, or a run of zeros, by chance.
        """
        errors = np.pad(self.errors[genes], ((0, 0), (0, self.seen.shape[1] - self.errors.shape[1])))
        return SURELY * np.where(self.seen[genes] == 0, self.least_floor(genes)[:, None] / 2, errors)

    def flat(self, genes: np.ndarray) -> np.ndarray:
        """Whether each of these genes has one value throughout."""
        return np.ptp(self.seen[genes], axis=1) <= 1e-6


def _steady_course(steady: Steady, usual: np.ndarray) -> tuple[Experiment, np.ndarray]:
    """Steady states as points far apart, and their levels. The first comes twice: no first point is predicted."""
    states = steady.seen.shape[1]
    kept = np.append(0, np.linspace(0, states - 1, min(states, MOST_STEADY)).astype(int))
    counts = np.isfinite(steady.seen[:, kept]).astype(int)
    counts[:, 0] = 1
    seen, levels = (np.where(np.isnan(each[:, kept]), usual, each[:, kept]) for each in steady)
    return Experiment(SETTLING * np.arange(len(kept)), seen, counts), levels


def prepare(experiments: list[Experiment], regulators: np.ndarray, design: Design | None = None) -> Problem:
    """Fill gaps, estimate the noise and rescale the data. `regulators` are gene indices."""
    count = len(experiments)
    nothing = np.zeros((len(experiments[0].values), 0))
    treatments, controls, steady, errors = design or Design(
        np.arange(count), np.zeros(count, bool), Steady(nothing, nothing), nothing
    )
    gap = float(np.median(np.concatenate([np.diff(experiment.times) for experiment in experiments])))
    times = [(experiment.times / gap).round(DIGITS) for experiment in experiments]
    values, counts = fill(times, [each.values for each in experiments]), [each.counts for each in experiments]
    noise, smooth = denoise(times, values)
    if steady.seen.size:
        rest, levels = _steady_course(steady, np.hstack(smooth).mean(axis=1, keepdims=True))
        values, smooth, counts = [*values, rest.values], [*smooth, levels], [*counts, rest.counts]

    peaks, highest = np.hstack(smooth).max(axis=1), np.hstack(values).max(axis=1)
    peaks = np.maximum(np.where(highest == 0, noise.floor, peaks), LEAST_PEAK * highest)
    smooth = [rounded(table / peaks[:, None]) for table in smooth]
    gaps = gaps_per_unit(times, smooth[:count])
    times = [(each / gaps).round(DIGITS) for each in times]
    repeats = find_repeats(times, smooth[:count], treatments, controls)
    if steady.seen.size:
        times, repeats = [*times, rest.times], np.append(repeats, count)
    timeline = Timeline(np.cumsum([0, *map(len, times)]), np.concatenate(times), gap * gaps, ~controls)

    # A model that misses one experiment misses its repeats in the same way, so together they count as one.
    lengths = np.diff(timeline.bounds) - 1
    distinct = float(np.sum(lengths / np.bincount(repeats)[repeats]) / lengths.sum())
    return Problem(
        timeline=timeline,
        seen=(np.hstack(values) / peaks[:, None]).astype(np.float32),
        smooth=np.hstack(smooth),
        counts=np.hstack(counts).astype(np.float32),
        errors=(errors / peaks[:, None]).astype(np.float32),
        peaks=peaks,
        regulators=expressed(regulators, np.hstack(smooth)[regulators], peaks[regulators], timeline),
        noise=noise,
        repeats=repeats,
        beliefs=Beliefs(independence=Beliefs().independence * distinct, distinct=distinct),
    )
