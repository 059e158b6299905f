"""The two-condition simulator."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dgrn import InputError, simulate_samples


def self_correlation(before, after):
    return np.array([np.corrcoef(x, y)[0, 1] for x, y in zip(np.asarray(before), np.asarray(after), strict=True)])


def test_it_draws_from_the_same_distribution_as_the_authors_simulator():
    ot_grn = pytest.importorskip("ot_grn")
    np.random.seed(0)
    *theirs, links = ot_grn.generate_simulated_data(1000, 60, diffgene=0.4, indegree=5)
    *ours, truth = simulate_samples(1000, 60, differential=0.4, parents=5)
    for measure in (self_correlation, lambda x, y: np.mean(y, axis=1), lambda x, y: np.std(y, axis=1)):
        assert stats.ks_2samp(measure(*theirs), measure(*ours)).pvalue > 0.01
    assert len(truth) == pytest.approx(links.sum() - 1000, rel=0.1)


def test_the_truth_joins_differential_genes_and_samples_have_equal_sums():
    before, after, truth = simulate_samples(200, 30, differential=0.1, seed=3)
    assert len({*truth["regulator"], *truth["target"]}) <= 20
    assert not (truth["regulator"] == truth["target"]).any()
    assert not truth.duplicated(["regulator", "target"]).any()
    for table in (before, after):
        np.testing.assert_allclose(table.sum(), table.sum().mean())
    pd.testing.assert_frame_equal(after, simulate_samples(200, 30, differential=0.1, seed=3)[1])
    assert simulate_samples(200, 30, differential=0)[2].empty


def test_a_given_networks_signs_hold():
    network = pd.DataFrame({"regulator": [f"G{i}" for i in range(1, 31)], "target": [f"G{i}" for i in range(31, 61)]})
    network["sign"] = [1, -1] * 15
    before, after, truth = simulate_samples(400, 3000, network=network)
    assert truth.to_numpy().tolist() == network.to_numpy().tolist()
    r = self_correlation(before.loc[network["regulator"]], after.loc[network["target"]])
    assert np.sign(r).tolist() == network["sign"].tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"genes": 1},
        {"differential": 2},
        {"parents": 0},
        {"network": pd.DataFrame({"regulator": ["a"], "target": ["G1"]})},
    ],
)
def test_refusals(options):
    with pytest.raises(InputError):
        simulate_samples(**options)
