"""How the guided search shares out its chains: over forms of model, and to the targets that are hard."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

import dgrn

TIMES = np.arange(21.0)


def driven(hills):
    """Each target follows a regulator of its own, with this Hill coefficient and a K of 1."""
    rng, count, tables = np.random.default_rng(0), len(hills), []
    names = [f"{role}{k}" for role in "rt" for k in range(count)]
    for _ in range(4):
        made = np.exp(rng.uniform(-1.5, 1.2, count))

        def slope(t, x, made=made):
            return 0.5 * (np.append(made if t < 10 else 1 + 0 * made, 2 / (1 + x[:count] ** -hills)) - x)

        values = solve_ivp(slope, (0, 20), np.ones(2 * count), t_eval=TIMES, rtol=1e-7, max_step=0.2).y
        tables.append(pd.DataFrame(values * rng.lognormal(0, 0.01, values.shape), names, TIMES))
    return dgrn.ode_search(tables, delay=0, stimulus_end=10, targets=names[count:], workers=1)


def test_genes_that_differ_in_steepness_each_get_their_own():
    hills = np.tile([1.0, 2.0, 4.0], 4)
    network = driven(hills)
    best = network.models.query("model == 1").set_index(["target", "regulator"])
    best = best.loc[[(f"t{k}", f"r{k}") for k in range(len(hills))]]
    assert network.info["settings"]["forms"] > 1
    assert np.mean(best["hill"].to_numpy() == hills) >= 0.75
    plain = best[(best["hill"] == hills) & (best["offset"] == 0)]
    assert len(plain) >= 6 and plain["K"].median() == pytest.approx(1, rel=0.1)


def test_genes_of_one_form_are_searched_in_that_alone_and_hard_ones_for_longer():
    series, truth = dgrn.simulate_kinetics(60, seed=2)
    network = dgrn.ode_search(series, workers=1)
    assert network.info["settings"]["forms"] == 1
    tried = network.targets.set_index("target")["tried"]
    activators = truth.query("sign == 1")["target"].value_counts().reindex(tried.index, fill_value=0)
    assert tried[activators >= 3].median() > 3 * tried[activators == 0].median()
