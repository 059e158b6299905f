"""A run with the fused cost, made again from data without links or from resampled subjects."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dgrn.transport.direct import best_of
from dgrn.transport.fused import direct
from dgrn.transport.fused.across import Across
from dgrn.transport.fused.design import ratio, squares
from dgrn.transport.fused.learning import learn_guide, unguided
from dgrn.transport.fused.plan import FusedPlan, solve, solve_here, state_of
from dgrn.transport.fused.problem import FusedProblem
from dgrn.transport.replicates import Ranked
from dgrn.transport.sinkhorn import in_process
from dgrn.transport.tiles import Tiles
from dgrn.transport.top import top_entries


@dataclass(frozen=True)
class FusedRun:
    plan: FusedPlan
    prior: Any  # regulators x genes CSR, or None
    direct: bool
    seed: int
    device: str
    room: float  # bytes of tiles that one replicate may keep

    @property
    def shape(self) -> tuple[int, int]:
        return self.plan.problem.shape

    def without_prior(self) -> "FusedRun":
        return replace(self, plan=solve_here(replace(self.plan.problem, guide=None), self.device), prior=None)

    def without_links(self, rng: np.random.Generator, top: int) -> Ranked:
        """Each subject's regulators get a random sign. Repeats, outliers and the change between conditions stay."""
        return self.edges(replace(self.plan.problem, shuffle=int(rng.integers(2**62))), top, self.plan.log_v)

    def resampled(self, rng: np.random.Generator, top: int) -> Ranked:
        """The damping and the weight of the evidence across stay; the trust in a prior is learned again."""
        problem = self.plan.problem
        subjects = max(each.subject.max() for each in (problem.profiles, problem.across) if each) + 1
        times = np.bincount(rng.integers(subjects, size=subjects), minlength=subjects)
        across = problem.across and _resampled(problem.across, times)
        problem = replace(problem, profiles=problem.profiles.resampled(times), across=across, guide=None)
        if self.prior is not None:
            guide = learn_guide(solve_here(unguided(problem), self.device), self.prior, self.device)
            problem = replace(problem, guide=guide)
        return self.edges(problem, top)

    def edges(self, problem: FusedProblem, top: int, log_v: np.ndarray | None = None) -> Ranked:
        """The best edges of a problem: under these scalings, or solved afresh."""
        tiles = Tiles(problem, self.device, room=self.room if log_v is None and not self.direct else 0)
        state = solve(tiles, in_process(tiles)) if log_v is None else state_of(problem, log_v)
        if self.direct:
            task = direct.Regressions(FusedPlan(problem, state.log_v), top, self.device)
            found = best_of((direct.regress(task, block) for block in task.blocks), top)
            return found["row"], found["column"], found["score"]
        rows, columns, log_mass = top_entries(tiles, state, in_process(tiles), top)
        return rows, columns, np.exp(log_mass, dtype=float)


def _resampled(across: Across, times: np.ndarray) -> Across:
    weights = np.sqrt(times[across.subject], dtype=np.float32)
    before, after = np.rint(across.before * weights), np.rint(across.after * weights)
    scales = [ratio(1.0, np.sqrt(squares(ranks))) for ranks in (before, after)]
    return across._replace(before=before, before_scale=scales[0], after=after, after_scale=scales[1])
