"""One permutation or bootstrap replicate, from start to finish on the calling thread. It stores no cost matrix."""

from dataclasses import dataclass, replace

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


@dataclass(frozen=True)
class Run:
    """What a replicate needs of the run that it repeats."""

    before: np.ndarray  # (genes, samples), before any alignment
    after: np.ndarray
    alignment: Alignment | None
    problem: Problem
    state: State
    direct: bool
    seed: int
    device: str
    room: float  # bytes of tiles that one replicate may keep

    def pairs(self, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Column indices that pair these data as the run's were paired."""
        if self.alignment is None:
            return np.arange(before.shape[1]), np.arange(after.shape[1])
        return self.alignment.aligner.pair(before, after, self.alignment.excess)

    def edges(
        self, before: np.ndarray, after: np.ndarray, top: int, state: State | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows, columns and scores of the best edges for paired data: under these scalings, or solved afresh."""
        regulators = self.problem.regulators
        problem = replace(self.problem, before=before[regulators], after=after)
        tiles = Tiles(problem, self.device, room=0 if state else self.room)
        spread = in_process(tiles)
        state = state or solve(tiles, spread, tolerance=_TOLERANCE)
        plan = plan_of(tiles, state, spread)
        if self.direct:
            task = direct.regressions(plan, before, after, regulators, top, self.device)
            found = direct.best_of((direct.regress(task, block) for block in task.blocks), top)
            return found["row"], found["column"], found["score"]
        rows, columns, _ = top_entries(tiles, state, spread, top)
        return rows, columns, plan.entries(rows, columns)[0]


def null_replicate(shared: tuple[Run, Null, np.ndarray, int], number: int) -> dict[str, np.ndarray]:
    """How many of the ``top`` best edges reach each of the bars, in data with no links that are aligned again.

    The run's scalings are kept: they are what its false edges were scored with. Solving again would hand the mass of
    the true edges to false ones, and overstate the false share.
    """
    run, null, bars, top = shared
    after = drawn = null.draw(np.random.default_rng([run.seed, _NULL, number]))
    if run.alignment is not None:
        after = run.after.copy()
        after[:, run.alignment.after] = drawn
    first, second = run.pairs(run.before, after)
    scores = run.edges(run.before.take(first, axis=1), after.take(second, axis=1), top, run.state)[2]
    return {"counts": count_reaching(scores, bars)}


def bootstrap_replicate(shared: tuple[Run, int], number: int) -> dict[str, np.ndarray]:
    """The ``top`` best edges, as row x genes + column, for pairs drawn with replacement.

    Unpaired samples are first aligned again on genes drawn with replacement, so doubtful pairs count as doubt.
    """
    run, top = shared
    rng = np.random.default_rng([run.seed, _BOOTSTRAP, number])
    count = len(run.before)
    genes = slice(None) if run.alignment is None else np.sort(rng.integers(count, size=count))
    first, second = run.pairs(run.before[genes], run.after[genes])
    drawn = rng.integers(len(first), size=len(first))
    rows, columns, _ = run.edges(run.before.take(first[drawn], axis=1), run.after.take(second[drawn], axis=1), top)
    return {"edges": rows.astype(np.int64) * count + columns}
