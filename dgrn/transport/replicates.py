"""One permutation or bootstrap replicate, from start to finish on the calling thread. It stores no cost matrix."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from dgrn.transport import direct
from dgrn.transport.align import Alignment
from dgrn.transport.plan import plan_of
from dgrn.transport.problem import Problem
from dgrn.transport.significance import Null, count_reaching
from dgrn.transport.sinkhorn import State, in_process, solve
from dgrn.transport.tiles import Tiles
from dgrn.transport.top import top_entries

_NULL, _BOOTSTRAP = 1, 2  # random streams
_TOLERANCE = 0.05  # on a log score, which resampling moves by about 2

Ranked = tuple[np.ndarray, np.ndarray, np.ndarray]  # rows, columns and scores


class Repeatable(Protocol):
    """A run that can be made again from other data. Both give its ``top`` best edges, in no order."""

    @property
    def seed(self) -> int: ...

    @property
    def shape(self) -> tuple[int, int]: ...

    def without_links(self, rng: np.random.Generator, top: int) -> Ranked:
        """The run's scalings are kept: they are what its false edges were scored with. Solving again would hand the
        mass of the true edges to false ones, and overstate the false share.
        """

    def resampled(self, rng: np.random.Generator, top: int) -> Ranked:
        """For subjects drawn with replacement."""


@dataclass(frozen=True)
class PaperRun:
    """What a replicate needs of a run with the paper's cost."""

    before: np.ndarray  # (genes, samples), before any alignment
    after: np.ndarray
    subject: np.ndarray  # (samples before,) codes
    alignment: Alignment | None
    problem: Problem
    state: State
    direct: bool
    seed: int
    device: str
    room: float  # bytes of tiles that one replicate may keep
    null: Null | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.problem.shape

    def without_links(self, rng: np.random.Generator, top: int) -> Ranked:
        """Unpaired samples are aligned again, since aligning by itself makes correlation."""
        assert self.null is not None
        after = drawn = self.null.draw(rng)
        if self.alignment is not None:
            after = self.after.copy()
            after[:, self.alignment.after] = drawn
        first, second = self._pairs(self.before, after)
        return self._edges(self.before.take(first, 1), after.take(second, 1), self.subject[first], top, self.state)

    def resampled(self, rng: np.random.Generator, top: int) -> Ranked:
        """Unpaired samples are first aligned again on genes drawn with replacement, so doubtful pairs count less."""
        count = len(self.before)
        genes = slice(None) if self.alignment is None else np.sort(rng.integers(count, size=count))
        first, second = self._pairs(self.before[genes], self.after[genes])
        codes, subject = np.unique(self.subject[first], return_inverse=True)
        drawn = rng.integers(len(codes), size=len(codes))
        if len(codes) < len(first):
            drawn = np.repeat(np.arange(len(first)), np.bincount(drawn, minlength=len(codes))[subject])
        return self._edges(self.before.take(first[drawn], axis=1), self.after.take(second[drawn], axis=1), None, top)

    def _pairs(self, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Column indices that pair these data as the run's were paired."""
        if self.alignment is None:
            return np.arange(before.shape[1]), np.arange(after.shape[1])
        return self.alignment.aligner.pair(before, after, self.alignment.standing)

    def _edges(
        self, before: np.ndarray, after: np.ndarray, subject: np.ndarray | None, top: int, state: State | None = None
    ) -> Ranked:
        """The best edges for paired data: under these scalings, or solved afresh."""
        regulators = self.problem.regulators
        problem = replace(self.problem, before=before[regulators], after=after)
        tiles = Tiles(problem, self.device, room=0 if state else self.room)
        spread = in_process(tiles)
        state = state or solve(tiles, spread, tolerance=_TOLERANCE)
        plan = plan_of(tiles, state, spread)
        if self.direct:
            task = direct.regressions(plan, before, after, regulators, top, self.device, subject)
            found = direct.best_of((direct.regress(task, block) for block in task.blocks), top)
            return found["row"], found["column"], found["score"]
        rows, columns, _ = top_entries(tiles, state, spread, top)
        return rows, columns, plan.entries(rows, columns)[0]


def null_replicate(shared: tuple[Repeatable, np.ndarray, int], number: int) -> dict[str, np.ndarray]:
    """How many of the ``top`` best edges reach each of the bars, in data with no links."""
    run, bars, top = shared
    return {"counts": count_reaching(run.without_links(np.random.default_rng([run.seed, _NULL, number]), top)[2], bars)}


def bootstrap_replicate(shared: tuple[Repeatable, int], number: int) -> dict[str, np.ndarray]:
    """The ``top`` best edges of resampled data, as row x genes + column."""
    run, top = shared
    rows, columns, _ = run.resampled(np.random.default_rng([run.seed, _BOOTSTRAP, number]), top)
    return {"edges": rows.astype(np.int64) * run.shape[1] + columns}
