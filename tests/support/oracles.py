"""Independent answers, from SciPy and POT."""

import numpy as np
from scipy import integrate, interpolate, special, stats


def spearman(before, after):
    ranks = [stats.zscore(stats.rankdata(np.asarray(values), axis=1), axis=1) for values in (before, after)]
    return ranks[0] @ ranks[1].T / ranks[0].shape[1]


def gene_cost(before, after):
    cost = 1 - abs(spearman(before, after))
    return cost / cost.max()


def pot_plan(before, after, reg=0.05, relax=0.05):
    import ot

    a, b = np.asarray(before).mean(axis=1), np.asarray(after).mean(axis=1)
    return ot.unbalanced.sinkhorn_unbalanced(a, b, gene_cost(before, after), reg, relax, reg_type="kl", stopThr=1e-10)


def log_plan(before, after, reg, relax, passes):
    """Sinkhorn in the log domain and float64, for regularisation so weak that POT's kernel underflows."""
    log_a, log_b, scaled = np.log(before.mean(axis=1)), np.log(after.mean(axis=1)), gene_cost(before, after) / reg
    log_v, phi = log_b, relax / (relax + reg)
    for _ in range(passes):
        log_u = log_a - phi * special.logsumexp(log_v - scaled, axis=1)
        log_v = log_b - phi * special.logsumexp(log_u[:, None] - scaled, axis=0)
    return log_u[:, None] + log_v - scaled


def trajectory(times, values, target, members, parameters, hill, delay):
    """Equations 1 and 2 by LSODA at tight tolerance, with each gene in units of its mean."""
    values = values / values.mean(axis=1, keepdims=True)
    terms = members[members != 0]
    r0, d, e, *binding = np.exp(parameters.astype(float))
    binding = np.array(binding)[members != 0]
    spline = interpolate.PchipInterpolator(times, values[abs(terms) - 1], axis=1)

    def slope(x, t):
        bound = np.maximum(spline(max(t - delay, times[0])), 0) * binding
        on, off = bound[terms > 0].sum() ** hill + e, bound[terms < 0].sum() ** hill
        return r0 * on / (1 + on + off) - d * x

    return integrate.odeint(slope, values[target, 0], times, rtol=1e-9, atol=1e-10, mxstep=50_000)[:, 0]
