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


def grnboost2(values: Any, regulators: list[str]) -> Any:
    """GRNBoost2's recipe (Moerman et al. 2019) on scikit-learn: a regulators x genes table of importances.

    Each gene's boosting stops once the last 25 trees have not helped out of bag, and weighs by its number of trees.
    """
    from sklearn.ensemble import GradientBoostingRegressor

    def stalled(step: int, model: Any, _: Any) -> bool:
        return step >= 24 and model.oob_improvement_[step - 24 : step + 1].mean() < 0

    scores, sources = np.zeros((len(regulators), len(values))), values.loc[regulators].to_numpy().T
    for k, (gene, levels) in enumerate(zip(values.index, values.to_numpy(), strict=True)):
        others = np.array(regulators) != gene
        settings = {"learning_rate": 0.01, "n_estimators": 5000, "max_features": 0.1, "subsample": 0.9}
        model = GradientBoostingRegressor(**settings, random_state=0).fit(sources[:, others], levels, monitor=stalled)
        scores[others, k] = model.feature_importances_ * len(model.estimators_)
    return type(values)(scores, regulators, values.index)
