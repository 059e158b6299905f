"""The fused plan: solved in one pass over the tiles, and held as the profiles and one vector.

The transport is semi-relaxed. Each target asks for the same mass, and regulators send whatever is asked of them, since
regulons differ in size a hundredfold. Sinkhorn's iteration then ends after its first step.
"""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from dgrn.device import get_device
from dgrn.transport.fused.kernels import LARGEST_MASS, SHARPNESS
from dgrn.transport.fused.problem import FusedProblem, Strengths
from dgrn.transport.plan import BLOCK
from dgrn.transport.sinkhorn import Spread, State, in_process, sweep
from dgrn.transport.tiles import Gibbs, Tiles


def _sums(tiles: Tiles, spread: Spread, gibbs: Gibbs, log_v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logs of K v and of K' 1."""
    weights = np.exp(log_v - log_v.max()).astype(np.float32)
    results = spread("sinkhorn", sweep, gibbs, np.ones(tiles.problem.shape[0], np.float32), weights, 1.0)
    columns = np.sum([columns for _, columns in results], axis=0)
    return np.concatenate([rows for rows, _ in results]) + log_v.max(), np.log(np.maximum(columns, 1e-38))


def state_of(problem: FusedProblem, log_v: np.ndarray) -> State:
    """The solver's state for these scalings of the targets."""
    still = np.zeros(len(log_v))
    gibbs = Gibbs(1.0, problem.sharpness, still, version=0, visit=1)
    return State(np.zeros(problem.shape[0]), log_v, log_v, still, gibbs, [0.0], converged=True)


def solve(tiles: Tiles, spread: Spread) -> State:
    """Each target's scaling, which takes out its background: a gene that resembles every regulator gains nothing."""
    problem = cast(FusedProblem, tiles.problem)
    start = state_of(problem, np.zeros(problem.shape[1]))
    log_sums = _sums(tiles, spread, start.gibbs, start.log_v)[1]
    if problem.guide:  # each target already has the mass that the prior and the data expect of it
        return state_of(problem, start.log_v + np.log(LARGEST_MASS) / (SHARPNESS * problem.reg))
    return state_of(problem, -problem.relax / (problem.relax + problem.reg) * log_sums)


def marginals(tiles: Tiles, state: State, spread: Spread) -> tuple[np.ndarray, np.ndarray]:
    """The plan's row and column sums."""
    rows, columns = _sums(tiles, spread, state.gibbs, state.log_v)
    return np.exp(rows.astype(float)), np.exp(columns + state.log_v)


class FusedPlan(NamedTuple):
    """Any of the plan's entries, made again on the host. Rows are positions among the regulators."""

    problem: FusedProblem
    log_v: np.ndarray

    @property
    def trust(self) -> float:
        """How far the prior is believed, from 0 to 1."""
        return self.problem.guide.trust if self.problem.guide else 0.0

    def log_blocks(self, rows: np.ndarray, columns: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """The log mass of these rows x these columns, a few of the rows at a time."""
        if not len(columns):
            return
        device, (distinct, back) = get_device("cpu"), np.unique(columns, return_inverse=True)
        strengths = Strengths(self.problem, device, rows, distinct)
        step = max(1, BLOCK // len(distinct))
        for start in range(0, len(rows), step):
            part = slice(start, min(start + step, len(rows)))
            tile = strengths.fill(part, device.empty(part.stop - start, len(strengths.column_scale)))
            log_mass = np.multiply(tile.take(back, axis=1), self.problem.sharpness, dtype=float)
            log_mass += self.log_v[columns] - self.problem.sharpness
            yield part, log_mass

    def blocks(self, rows: np.ndarray, columns: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """The mass of these rows x these columns, a few of the rows at a time."""
        return ((part, np.exp(block, out=block)) for part, block in self.log_blocks(rows, columns))

    def log_block(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Log mass, and the correlation of the profiles, each (rows, columns)."""
        log_mass, genes = np.empty((len(rows), len(columns))), self.problem.regulators[rows]
        for part, block in self.log_blocks(rows, columns):
            log_mass[part] = block
        values, scale = self.problem.profiles.values, self.problem.scales[0]
        products = values[genes].astype(np.float32) @ values[columns].astype(np.float32).T
        return log_mass, products * scale[genes, None] * scale[columns]

    def entries(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mass and sign at (rows[k], columns[k])."""
        return self.masses(rows, columns), self.signs(rows, columns, self.correlations(rows, columns))

    def masses(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The mass at (rows[k], columns[k])."""
        (some_rows, row), (some_columns, column) = (np.unique(x, return_inverse=True) for x in (rows, columns))
        order, out = np.argsort(row, kind="stable"), np.empty(len(rows))
        ordered = row[order]
        for part, block in self.log_blocks(some_rows, some_columns):
            at = order[slice(*np.searchsorted(ordered, [part.start, part.stop]))]
            out[at] = block[row[at] - part.start, column[at]]
        return np.exp(out)

    def correlations(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(edges, 1 + conditions) the profiles' r: over all samples, then within each condition."""
        genes, (pooled, alone) = self.problem.regulators[rows], self.problem.scales
        products = self.problem.profiles.products(genes, columns)
        over_all = products.sum(axis=1) * pooled[genes] * pooled[columns]
        return np.clip(np.column_stack([over_all, products[:, :-1] * alone[genes] * alone[columns]]), -1, 1)

    def signs(self, rows: np.ndarray, columns: np.ndarray, r: np.ndarray) -> np.ndarray:
        """The sign of each edge's clearest correlation, given ``correlations``.

        Where a signed prior gives a regulator's activity, the sign is of the correlation with that: mRNA is a poor
        witness of activity.
        """
        problem, across, guide = self.problem, self.problem.across, self.problem.guide
        freedom = problem.profiles.freedom
        evidence = r * np.sqrt(np.append(1, freedom / max(freedom.sum(), 1)))
        if across:
            genes = problem.regulators[rows]
            lagged = dots(across.before, genes, across.after, columns) * across.before_scale[genes]
            evidence = np.column_stack([across.within * evidence, across.weight * lagged * across.after_scale[columns]])
        clearest = np.take_along_axis(evidence, np.abs(evidence).argmax(axis=1)[:, None], axis=1)[:, 0]
        if guide and guide.signed:
            with_activity = dots(guide.activity, rows, guide.likeness, columns)
            clearest = np.where(with_activity != 0, with_activity, clearest)
        return np.sign(clearest).astype(int)


def dots(left: np.ndarray, rows: np.ndarray, right: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """left[rows[k]] @ right[columns[k]], in float32."""
    out, step = np.empty(len(rows), np.float32), max(1, (1 << 16) // left.shape[1])
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        out[part] = np.vecdot(*(x.take(at[part], 0).astype(np.float32) for x, at in ((left, rows), (right, columns))))
    return out


def solve_here(problem: FusedProblem, device: str = "cpu") -> FusedPlan:
    """Solve a whole problem on the calling thread, keeping no tiles."""
    tiles = Tiles(problem, device, room=0)
    return FusedPlan(problem, solve(tiles, in_process(tiles)).log_v)
