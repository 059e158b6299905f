"""When the points were measured: all experiments end to end, in a unit of time that suits the kinetics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

NODE_PLACES = 0.5 + np.sqrt(0.15) * np.array([-1, 0, 1])  # Gauss-Legendre nodes in a gap
NODE_SHARES = np.array([0, 5, 13, 18]) / 18  # each node stands for the part of a gap between two of these
DIGITS = 9  # of times that are kept; a change of unit alters only later ones
SETTLING = 100.0  # the gap before a steady state, in which any model forgets where it began
UNITS_PER_TURN = 4  # in the time that a typical gene takes to change by its standard deviation
FOLDS = 5  # into which genes are dealt, where what is learned from some is used on others


@dataclass(frozen=True)
class Timeline:
    """A *point* is one time of one experiment. Steady states come last, as an experiment with very long gaps."""

    bounds: np.ndarray  # (experiments + 1,): each experiment's first point, and the end of the last
    times: np.ndarray  # (points,)
    unit: float  # in the data's time
    stimulated: np.ndarray  # (courses,): false for a control

    @cached_property
    def spans(self) -> list[slice]:
        """The points of each experiment."""
        return [slice(start, stop) for start, stop in zip(self.bounds[:-1], self.bounds[1:], strict=True)]

    @property
    def courses(self) -> list[slice]:
        """The same without the steady states."""
        return self.spans[: len(self.stimulated)]

    @cached_property
    def gaps(self) -> np.ndarray:
        """The time since the point before; 0 at each experiment's start."""
        return np.concatenate([np.diff(self.times[span], prepend=self.times[span][0]) for span in self.spans])

    @cached_property
    def nodes(self) -> np.ndarray:
        """The times at which the gap before each point is sampled, (points, NODES)."""
        return self.times[:, None] - self.gaps[:, None] * (1 - NODE_PLACES)

    def shining(self, end: float) -> np.ndarray:
        """The share of each node's time in which there may be a stimulus, if stimuli end then, (nodes,)."""
        reached = (end - self.times[:, None]) / np.maximum(self.gaps, 1e-9)[:, None] + 1
        shares = np.clip((reached - NODE_SHARES[:-1]) / np.diff(NODE_SHARES), 0, 1)
        allowed = np.append(self.stimulated, False)[: len(self.spans)]
        return (shares * np.repeat(allowed, np.diff(self.bounds))[:, None]).ravel()


def gaps_per_unit(times: list[np.ndarray], smooth: list[np.ndarray]) -> int:
    """How many typical gaps make the unit of time: 1, unless time is sampled more finely than genes change.

    Delays, decay rates and their priors are in that unit, so denser sampling leaves them where they were.
    `times` are in gaps, and `smooth` are each experiment's values over their peaks.
    """
    spread = sum(table.var(axis=1) * np.ptp(each) for each, table in zip(times, smooth, strict=True))
    change = sum((np.diff(table) ** 2 / np.diff(each)).sum(axis=1) for each, table in zip(times, smooth, strict=True))
    turn = np.sqrt(np.sum(spread) / max(np.sum(change), 1e-30))
    return max(1, int(turn / UNITS_PER_TURN + 0.25))
