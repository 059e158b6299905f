import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

from dgrn.errors import InputError
from dgrn.simulate.kinetics import _solve, simulate_kinetics


def test_the_network_is_built_as_the_paper_describes():
    tables, truth = simulate_kinetics(1000, seed=1)
    assert [table.shape for table in tables] == [(1000, 12)] * 2
    assert all((table[0] == 1).all() and (table.to_numpy() > 0).all() for table in tables)
    assert 3300 < len(truth) < 4200
    assert truth["target"].nunique() == 1000
    assert not truth.duplicated(["regulator", "target"]).any()
    assert (truth["regulator"] != truth["target"]).all()


def test_a_cascade_matches_scipy():
    rate, decay, stimulus = np.array([5.0, 3.0]), np.array([0.7, 1.3]), np.array([4.0, 0.0])
    values = _solve(np.array([0]), np.array([1]), np.array([1 / 3]), rate, decay, stimulus, 12)
    level = 5 * 0.8 / 0.7

    def slope(t, x):
        on = ((level + (1 - level) * np.exp(-0.7 * max(t - 1, 0))) / 3) ** 4
        return 3 * on / (1 + on) - 1.3 * x

    expected = solve_ivp(slope, (0, 11), [1.0], t_eval=np.arange(12), rtol=1e-10, atol=1e-12).y[0]
    np.testing.assert_allclose(values[1], expected, rtol=1e-5)


def test_noise_is_relative_and_changes_nothing_else():
    clean, truth = simulate_kinetics(300, seed=2)
    noisy, same = simulate_kinetics(300, seed=2, noise=0.2)
    pd.testing.assert_frame_equal(truth, same)
    assert (noisy[1] / clean[1]).to_numpy().std() == pytest.approx(0.2, rel=0.05)


def test_a_given_network_is_used():
    network = pd.DataFrame({"regulator": ["lexA"], "target": ["recA"], "sign": [-1]})
    tables, truth = simulate_kinetics(network=network)
    assert list(tables[0].index) == ["lexA", "recA"]
    assert truth.to_numpy().tolist() == [["lexA", "recA", -1]]


@pytest.mark.parametrize("options", [{"genes": 1}, {"times": 1}, {"experiments": 0}, {"noise": -0.1}])
def test_impossible_requests_are_refused(options):
    with pytest.raises(InputError):
        simulate_kinetics(**options)
