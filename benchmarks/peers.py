"""What a careful user would write with NumPy (or CuPy), POT and SciPy."""

from collections.abc import Callable
from typing import Any

import numpy as np


def pot_top_edges(
    before: np.ndarray, after: np.ndarray, top: int, xp: Any = np, tuned: bool = False
) -> tuple[Any, Any]:
    """Paired Double OT in float32 with a top-k: flat indices and scores, best first.

    It ranks with SciPy and selects with argpartition. ``tuned`` replaces both with shortcuts.
    """
    import ot
    from scipy.stats import rankdata

    def unit_ranks(values: Any) -> Any:
        if tuned:
            ranks = xp.asarray(values).argsort(axis=1).argsort(axis=1).astype(np.float32)  # wrong for tied values
        else:
            ranks = xp.asarray(rankdata(values, axis=1), np.float32)
        ranks -= ranks.mean(axis=1, keepdims=True)
        return ranks / xp.linalg.norm(ranks, axis=1, keepdims=True)

    cost = unit_ranks(before) @ unit_ranks(after).T
    xp.abs(cost, out=cost)
    xp.subtract(1, cost, out=cost)
    cost /= cost.max()
    a, b = (xp.asarray(values.mean(axis=1), np.float32) for values in (before, after))
    plan = ot.unbalanced.sinkhorn_unbalanced(a, b, cost, 0.05, 0.05, reg_type="kl")
    del cost
    xp.fill_diagonal(plan, 0)
    flat = plan.ravel()
    if tuned:
        # The top-th largest of many blocks' maxima bounds the cut from below.
        peaks = flat[: flat.size // (4 * top) * 4 * top].reshape(4 * top, -1).max(axis=1)
        chosen = xp.flatnonzero(flat >= xp.sort(peaks)[-top])
    else:
        chosen = xp.argpartition(flat, flat.size - top)[-top:]
    chosen = chosen[xp.argsort(-flat[chosen])[:top]]
    return chosen, flat[chosen]


def odeint_solver(times: np.ndarray, values: np.ndarray, target: int, seed: int) -> Callable[[], Any]:
    """One LSODA solve of equations 1 and 2 (rtol 1e-3) for a random model with four regulators."""
    from scipy.integrate import odeint
    from scipy.interpolate import PchipInterpolator

    regulators = values[np.random.default_rng(seed).choice(len(values), 4, replace=False)]
    spline, rate = PchipInterpolator(times, regulators / regulators.mean(axis=1, keepdims=True), axis=1), 2.0

    def slope(x: np.ndarray, t: float) -> Any:
        a1, a2, i1, i2 = spline(max(t - 1, 0)).tolist()
        on = (a1 + a2) ** 4 + 1
        return rate * on / (1 + on + (i1 + i2) ** 4) - x[0]

    return lambda: odeint(slope, values[target, :1], times, rtol=1e-3)
