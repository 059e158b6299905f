"""Inputs for the kinetic kernels, and time courses whose answer is known."""

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp
from sklearn.metrics import average_precision_score

import dgrn
from dgrn.kinetics.series import Experiment


def experiment_of(table):
    return Experiment(table.columns.to_numpy(float), table.to_numpy(), np.ones(table.shape))


def search(series, **options):
    return dgrn.ode_search(series, **({"device": "cpu", "top": "all"} | options))


def judged(network, truth):
    """The edges, with a column `true`."""
    edges = network.edges.astype({"regulator": str, "target": str})
    edges = edges.merge(truth, how="left", on=["regulator", "target"], suffixes=("", "_true"))
    return edges.assign(true=edges["sign_true"].notna())


def aupr(network, truth):
    edges = judged(network, truth)
    return average_precision_score(edges["true"], edges["score"])


def independent_genes(kind, genes=100, repeats=3, seed=0):
    """Repeats of one experiment in which no gene regulates another: 24 times, with 5% noise."""
    rng, t = np.random.default_rng(seed), np.arange(24.0)

    def each(low, high):
        return rng.uniform(low, high, (genes, 1))

    peak, phase, steepness = each(2, 10), each(0, 2 * np.pi), each(1, 4)
    shapes = {
        "responses": 1 + each(1, 8) * (t / peak * np.exp(1 - t / peak)) ** steepness,
        "waves": 1 + each(1, 5) * np.exp(-(((t - each(3, 18)) / each(1.5, 5)) ** 2) / 2),
        "one rhythm": 1 + each(0.3, 0.8) * np.sin(2 * np.pi * t / 12 + phase),
        "rhythms": 1 + each(0.3, 0.8) * np.sin(2 * np.pi * t / each(6, 18) + phase),
    }
    values, names = shapes[kind] * np.exp(each(1, 5)), [f"G{k}" for k in range(genes)]
    return [pd.DataFrame(values * rng.lognormal(0, 0.05, values.shape), names, t) for _ in range(repeats)]


TWO_GENES = {"delay": 30, "K": 350, "r0": 6, "d": 0.05}


def two_genes(points, noise=0.0, delay=TWO_GENES["delay"], seed=0):
    """Three experiments of 225 minutes, in which a source settles at different levels and activates a target."""
    times, rng, tables = np.linspace(0, 225, points), np.random.default_rng(seed), []
    for level in (900, 400, 50):

        def source(t, level=level):
            return level + (200 - level) * np.exp(-0.02 * np.maximum(t, 0))

        def slope(t, x, source=source):
            return TWO_GENES["r0"] / (1 + (TWO_GENES["K"] / source(t - delay)) ** 2) - TWO_GENES["d"] * x

        target = solve_ivp(slope, (0, 225), [80.0], t_eval=times, rtol=1e-10).y[0]
        values = np.array([source(times), target]) * rng.lognormal(0, noise, (2, points))
        tables.append(pd.DataFrame(values, ["source", "target"], times))
    return tables


def hidden_activities(factors=6, targets=12, seed=0):
    """Factors whose mRNA is constant while their activity varies. Returns three experiments and the signed edges."""
    rng, fine = np.random.default_rng(seed), np.arange(0, 15.01, 0.1)
    factor, sign = np.repeat(np.arange(factors), targets), rng.choice([1, 1, -1], factors * targets)
    decay, names = rng.uniform(1, 3, len(sign)), [f"F{k}" for k in range(factors)]
    genes, tables = [f"G{k}" for k in range(len(sign))], []
    for _ in range(3):
        turns = rng.uniform(0.2, 0.7, (2, factors, 1)) * fine + rng.uniform(0, 6.3, (2, factors, 1))
        rate = 0.1 + 1 / (1 + np.exp(-1.2 * sign[:, None] * np.sin(turns).sum(axis=0)[factor]))
        path = [rate[:, 0]]
        for now in rate.T[1:]:
            path.append(now + (path[-1] - now) * np.exp(-0.1 * decay))
        values = np.vstack([np.ones((factors, 16)), np.array(path[::10]).T])
        tables.append(pd.DataFrame(100 * values * rng.lognormal(0, 0.05, values.shape), names + genes, range(16)))
    return tables, pd.DataFrame({"regulator": np.array(names)[factor], "target": genes, "sign": sign})
