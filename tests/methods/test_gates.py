"""A gene that needs two activators at once."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

import dgrn

BYSTANDERS = 8
GENES = ["a", "b", "both", "next", *(f"x{n}" for n in range(BYSTANDERS))]
TIMES = np.arange(17.0)


def slope(t, x, pressed):
    a, b, both = x[:3]
    gate = 1.2 * a**4 / (0.5**4 + a**4) * b**4 / (0.5**4 + b**4)
    made = np.array([1, 1, gate, 2 * both**2 / (1 + both**2), *np.ones(BYSTANDERS)])
    return 0.6 * (made * (pressed if t < 8 else 1) - x)


@pytest.fixture(scope="module")
def courses():
    """Each experiment represses one of the two activators, and a bystander."""
    rng, tables = np.random.default_rng(0), []
    rest = solve_ivp(slope, (9, 99), np.ones(len(GENES)), args=[1], rtol=1e-8).y[:, -1]
    for number in range(8):
        pressed = np.ones(len(GENES))
        pressed[[number % 2, 4 + number]] = rng.uniform(0.05, 0.4, 2)
        values = solve_ivp(slope, (0, 16), rest, t_eval=TIMES, args=[pressed], rtol=1e-7, max_step=0.2).y
        tables.append(pd.DataFrame(values * rng.normal(1, 0.03, values.shape), GENES, TIMES))
    return tables


def test_both_activators_are_found_and_either_knock_down_turns_the_gene_off(courses):
    network = dgrn.ode_search(courses, workers=1, delay=0, stimulus_end=8)
    best = network.models.query("target == 'both' and model == 1")
    assert sorted(best["regulator"]) == ["a", "b"] and (best["sign"] == 1).all() and (best["offset"] > 0).all()
    edges = network.edges.query("target == 'both' and frequency > 0.8")
    assert sorted(edges["regulator"]) == ["a", "b"] and (edges["activation"] > 0.8).all()
    assert network.targets["target"].tolist() == list(network.genes)
    for gene in "ab":
        for share, level in ((0, 0), (0.5, 0.5 * 1.2 / 1.0625)):
            after = network.predict(gene, to=share).set_index("gene")["after"]
            assert after["both"] == pytest.approx(level, abs=0.15)
        assert after["next"] < 0.7
    unkept = dgrn.ode_search(courses, workers=1, delay=0, stimulus_end=8, keep=0)
    pd.testing.assert_frame_equal(unkept.edges, network.edges)
