"""The simulated RNA-seq study has the drivers that it says, and Double OT finds them."""

import numpy as np
import pytest
from scipy import stats

import dgrn


def test_only_the_drivers_targets_and_the_activated_drivers_change():
    study = dgrn.simulate_study(600, 200, regulators=40)
    logged = np.log1p(study.counts / study.counts.median())
    treated = (study.samples["condition"] == "treated").to_numpy()
    t = stats.ttest_ind(logged.loc[:, treated], logged.loc[:, ~treated], axis=1).statistic
    changed = set(study.counts.index[np.abs(t) > 6])
    targets = set(study.truth["target"][study.truth["regulator"].isin(study.drivers["regulator"])])
    assert {"TF1", "TF3"} <= changed <= targets | {"TF1", "TF3"}
    assert len(changed) > 0.8 * len(targets)


def test_the_prior_is_partial_and_partly_false():
    study = dgrn.simulate_study()
    true = len(study.prior.merge(study.truth, on=["regulator", "target"]))
    assert (true / len(study.truth), true / len(study.prior)) == pytest.approx((0.5, 2 / 3), abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_the_drivers_come_first_with_their_directions(seed):
    study = dgrn.simulate_study(seed=seed)
    network = dgrn.double_ot(study.counts, sample_sheet=study.samples, covariates="batch", prior=study.prior)
    best = network.drivers.head(3)[["regulator", "direction"]]
    assert sorted(best.values.tolist()) == study.drivers.values.tolist()
