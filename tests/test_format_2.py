"""Run folders that release 0.2.0 wrote from simulated data. Never regenerate them: users have folders like them."""

import pytest

import dgrn
from tests.support import ROOT

FOLDERS = ROOT / "tests" / "format-2"


@pytest.mark.parametrize("name", ["prior", "paired"])
def test_a_fused_plan_keeps_its_meaning(name, tmp_path):
    network = dgrn.open_run(FOLDERS / name)
    assert (network.info["format_version"], len(network.edges)) == (2, 20)
    scores = network.scores().stack()[list(zip(network.edges["regulator"], network.edges["target"], strict=True))]
    assert scores.to_numpy() == pytest.approx(network.edges["score"].to_numpy(), rel=1e-4)
    assert network.drivers["regulator"][0] in set(network.activity["regulator"])
    assert dgrn.write_report(network, tmp_path / "report.html").stat().st_size


def test_a_search_still_predicts():
    network = dgrn.open_run(FOLDERS / "ode")
    best = network.edges.iloc[0]
    changes = network.predict(knock_down=best["regulator"]).set_index("gene")["change"]
    assert changes[best["target"]] * best["sign"] < 0
