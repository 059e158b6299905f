"""The solved plan, held as ranks and two vectors: any of its entries can be had again, and it is never whole."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from dgrn.device.host import in_order, run_loop
from dgrn.device.lanes import Array
from dgrn.transport.problem import Problem
from dgrn.transport.ranks import WORTH_THREADS, RankProducts
from dgrn.transport.sinkhorn import Spread, State, in_process, solve
from dgrn.transport.tiles import Tiles

GRID = 160  # rows and columns from which the bar for the best edges is guessed
BLOCK = 1 << 21  # entries of a plan held at once


def _product(k: int, left: Array, right: Array, rows: Array, columns: Array, out: Array) -> None:
    """Ranks are whole numbers, and sums of those may be taken in any order, which lets the loop be vectorised."""
    x, y, total = left[rows[k]], right[columns[k]], np.int64(0)
    for sample in range(len(x)):
        total += np.int64(np.int32(x[sample])) * np.int64(np.int32(y[sample]))
    out[k] = total


class Plan(NamedTuple):
    """Entry (i, j) is exp(log_u[i] + log_v[j] + sharpness (|r| - 1)). All on the host."""

    before_ranks: np.ndarray  # (regulators, pairs), as Ranks.centred
    before_scale: np.ndarray
    after_ranks: np.ndarray  # (genes, pairs)
    after_scale: np.ndarray
    log_u: np.ndarray
    log_v: np.ndarray
    sharpness: float  # 1 / (reg x the largest 1 - |r|)

    def _mass(self, rows: np.ndarray, columns: np.ndarray, products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        r = np.clip(products.astype(float) * self.before_scale[rows] * self.after_scale[columns], -1, 1)
        return np.exp(self.log_u[rows] + self.log_v[columns] + self.sharpness * (np.abs(r) - 1)), r

    def block(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mass and Spearman's r, each (rows, columns), self-loops included."""
        return self._mass(rows[:, None], columns[None, :], self.before_ranks[rows] @ self.after_ranks[columns].T)

    def blocks(self, rows: np.ndarray, columns: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """The mass of these rows x these columns, a few of the rows at a time."""
        narrow = self._replace(
            after_ranks=self.after_ranks[columns], after_scale=self.after_scale[columns], log_v=self.log_v[columns]
        )
        step = max(1, BLOCK // max(len(columns), 1))
        for start in range(0, len(rows), step):
            part = slice(start, min(start + step, len(rows)))
            yield part, narrow.block(rows[part], np.arange(len(columns)))[0]

    def likely_bar(self, top: int | None) -> float:
        """A log mass that about 1.5 ``top`` entries reach, by a grid of them; -inf if that is too coarse to tell."""
        shape = len(self.log_u), len(self.log_v)
        rows, columns = (np.arange(0, count, -(-count // GRID)) for count in shape)
        above = int(1.5 * (top or 0) * len(rows) * len(columns) / (shape[0] * shape[1]))
        if not GRID <= above < len(rows) * len(columns):
            return -np.inf
        return float(np.log(max(np.partition(self.block(rows, columns)[0].ravel(), -above)[-above], 1e-300)))

    def entries(self, rows: np.ndarray, columns: np.ndarray, threads: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Mass and Spearman's r at (rows[k], columns[k])."""
        mass, r = np.empty((2, len(rows)))

        def fill(part: slice) -> None:
            ends = rows[part].astype(np.intp), columns[part].astype(np.intp)
            products = np.empty(len(ends[0]), np.float32)
            run_loop(
                _product,
                len(products),
                *map(np.ascontiguousarray, (self.before_ranks, self.after_ranks)),
                *ends,
                products,
            )
            mass[part], r[part] = self._mass(*ends, products)

        step = -(-max(len(rows), WORTH_THREADS) // threads)
        list(
            in_order(
                fill, [(slice(at, at + step),) for at in range(0, len(rows), step)], threads if len(rows) > step else 1
            )
        )
        return mass, r


def _host_ranks(tiles: Tiles, share: Sequence[int]) -> list[np.ndarray]:
    if share[0] > 0:
        return []
    operands = cast(RankProducts, tiles.operands)
    sides = zip((operands.before, operands.after), tiles.problem.shape, strict=True)
    return [tiles.device.get(array[:count]) for ranks, count in sides for array in ranks]


def plan_of(tiles: Tiles, state: State, spread: Spread) -> Plan:
    """The plan that a converged iteration stands for."""
    before, before_scale, after, after_scale = spread("ranks", _host_ranks)[0]
    return Plan(before, before_scale, after, after_scale, state.log_u, state.log_v, state.gibbs.sharpness)


def marginals(problem: Problem, state: State) -> tuple[np.ndarray, np.ndarray]:
    """The plan's row and column sums, self-loops included. At the optimum they follow from the scalings."""
    (log_a, log_b), ratio = problem.log_masses, problem.reg / problem.relax
    return np.exp(log_a - ratio * (state.log_u - log_a)), np.exp(log_b - ratio * (state.log_v - log_b))


def solve_here(problem: Problem, device: str = "cpu", room: float = np.inf) -> tuple[Tiles, State, Plan]:
    """Solve a whole problem on the calling thread, keeping at most ``room`` bytes of tiles."""
    tiles = Tiles(problem, device, room=room)
    state = solve(tiles, in_process(tiles))
    return tiles, state, plan_of(tiles, state, in_process(tiles))
