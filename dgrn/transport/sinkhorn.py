"""Unbalanced Sinkhorn over tiles. Scalings are float64 logarithms here, and only vectors travel.

The plan is u K v with K = exp(-cost / reg); the masses a and b are inside u and v. It is POT's
``sinkhorn_unbalanced`` with ``reg_type="kl"``.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from dgrn.device.lanes import LANES
from dgrn.errors import InputError, RunError
from dgrn.transport import kernels
from dgrn.transport.problem import Problem
from dgrn.transport.tiles import Gibbs, Tiles, weakest_correlation

TOLERANCE = 2e-5  # on the logarithm of any score
ROUNDING = 2e-6  # float32 sums do not settle more closely than this
MAX_PASSES = 5000
MAX_DRIFT = 25.0  # how far log v may stray from the tiles' base before they are rebuilt around it

# spread(name, function, *arguments) calls function(tiles, share, *arguments) for consecutive shares of the
# tile numbers, wherever those tiles live, and returns the results in order.
Spread = Callable[..., list[Any]]


def in_process(tiles: Tiles) -> Spread:
    """All tiles on the calling thread."""
    return lambda name, function, *arguments: [function(tiles, range(tiles.count), *arguments)]


class State(NamedTuple):
    """Where the iteration stands after a pass; enough to resume it."""

    log_u: np.ndarray  # (regulators,)
    log_v: np.ndarray  # (genes,)
    guess: np.ndarray  # the log v that the next pass starts from
    step: np.ndarray  # how far that guess moved
    gibbs: Gibbs
    changes: list[float]  # for each pass, the range of the change in log v
    converged: bool


def sweep(
    tiles: Tiles, share: Sequence[int], gibbs: Gibbs, mass: np.ndarray, weights: np.ndarray, slack: float
) -> tuple[np.ndarray, np.ndarray]:
    """One pass over these tiles: the log of their row sums, and their part of the column sums."""
    device, xp = tiles.device, tiles.device.xp
    row_mass, v = tiles.pad(mass), tiles.pad(weights)
    log_sums, u, columns = device.empty(len(row_mass)), device.empty(tiles.rows), xp.zeros(len(v))
    for span, values, peaks in tiles.visit(share, gibbs):
        groups, by_rows = len(values) // kernels.ROW_GROUP, (values, peaks, row_mass[span], slack, v, log_sums[span], u)
        if device.name == "cpu":
            sums = np.zeros(len(v), np.float32)
            device.launch(kernels.sweep_in_cache, groups, *by_rows, sums)
        else:
            parts = device.empty(-(-len(values) // kernels.ROW_BLOCK), len(v))
            device.launch(kernels.scale_rows, groups, *by_rows)
            device.launch(kernels.sum_columns, parts.size // LANES, values, u, parts)
            sums = xp.ones(len(parts), np.float32) @ parts
        columns += sums
    mine = slice(share[0] * tiles.rows, min((share[-1] + 1) * tiles.rows, len(mass)))
    return device.get(log_sums[mine]), device.get(columns[: len(weights)])


def _log_sum_exp(x: np.ndarray) -> float:
    return float(x.max() + np.log(np.exp(x - x.max()).sum()))


def _momentum(phi: float) -> tuple[float, float]:
    """Polyak's step and momentum for a map whose Jacobian has its eigenvalues in 0..phi^2, as Sinkhorn's does.

    The condition number is capped at 9: far from the optimum, stronger momentum can cycle.
    """
    root = max(1 - phi * phi, 1 / 9) ** 0.5
    return 4 / (1 + root) ** 2, ((1 - root) / (1 + root)) ** 2


def _advance(state: State, log_a: np.ndarray, log_b: np.ndarray, phi: float, spread: Spread, tolerance: float) -> State:
    guess, gibbs = state.guess, state.gibbs._replace(visit=state.gibbs.visit + 1)
    if np.ptp(guess - gibbs.base) > MAX_DRIFT:
        gibbs = gibbs._replace(base=guess - guess.max(), version=gibbs.version + 1)
    base = gibbs.base
    shift = (guess - base).max()
    mass, weights = np.exp(log_a - log_a.max()), np.exp(guess - base - shift)
    results = spread("sinkhorn", sweep, gibbs, mass.astype(np.float32), weights.astype(np.float32), 1 - phi)

    log_sums = np.concatenate([rows for rows, _ in results]).astype(float)
    columns = np.sum([columns for _, columns in results], axis=0)
    f = -phi * (log_sums + shift)
    with np.errstate(divide="ignore", invalid="ignore"):
        g = -phi * (np.log(np.maximum(columns, 1e-300)) - base + log_a.max() - phi * shift)
    # Plain Sinkhorn spends most passes on a constant traded between f and g. At the optimum both marginals have the
    # same total, which gives that constant at once.
    excess = _log_sum_exp(log_a - f * (1 - phi) / phi) - _log_sum_exp(log_b - g * (1 - phi) / phi)
    offset = excess / (1 - phi * phi)
    log_u, log_v = log_a + f + phi * offset, log_b + g - phi * phi * offset

    changes = [*state.changes, float(np.ptp(log_v - guess))]
    converged = changes[-1] < max(tolerance * (1 - phi * phi), ROUNDING)
    floor = max(np.exp(kernels.LOG_FLOOR) * (columns * weights).sum() / weights.min(), 1e-38)
    if not np.isfinite(changes[-1] + offset) or (converged and columns.min() < 1e4 * floor):
        raise RunError("The gene-level transport left the range of float32. Raise --reg or --relax.")
    stride, momentum = _momentum(phi)
    step = stride * (log_v - guess - (log_v - guess).mean()) + momentum * state.step
    return State(log_u, log_v, guess + step, step, gibbs, changes, converged)


def solve(
    tiles: Tiles,
    spread: Spread,
    resume: State | None = None,
    after_pass: Callable[[State], None] = lambda state: None,
    max_passes: int = MAX_PASSES,
    tolerance: float = TOLERANCE,
) -> State:
    """Iterate to convergence, or raise."""
    problem = cast(Problem, tiles.problem)
    log_a, log_b = problem.log_masses
    state = resume
    if state is None:
        span = 1 - min(spread("cost-range", weakest_correlation))
        if span < 1e-6:
            raise InputError("Every gene ranks the samples alike, so all costs are zero. Are samples in the columns?")
        gibbs = Gibbs(span, 1 / (problem.reg * span), log_b - log_b.max(), version=0, visit=0)
        state = State(log_a, log_b, log_b, np.zeros_like(log_b), gibbs, [], converged=False)
    while not state.converged:
        if len(state.changes) >= max_passes:
            raise RunError(
                f"Sinkhorn did not converge in {max_passes} passes (the last changed the scalings by "
                f"{state.changes[-1]:.1e}). Raise --reg or lower --relax."
            )
        state = _advance(state, log_a, log_b, problem.relax / (problem.relax + problem.reg), spread, tolerance)
        after_pass(state)
    return state
