"""Runs that the report's tests share."""

import numpy as np
import pandas as pd
import pytest

import dgrn
from tests.support.browser import chromium, page  # noqa: F401
from tests.support.regulons import perturb
from tests.support.reports import LONG, ready


@pytest.fixture
def show(page, tmp_path):  # noqa: F811
    """Opens a run's report. The test fails if the page logs an error or asks for anything but itself."""
    path = tmp_path / "report.html"

    def show(run):
        if page.url != "about:blank":  # or only the part after the # would change
            page.goto("about:blank")
        page.goto(dgrn.write_report(run, path).as_uri())
        return ready(page)

    yield show
    assert page.errors == []
    assert {url.partition("#")[0] for url in page.requests if not url.startswith(("blob:", "data:"))} <= {path.as_uri()}


@pytest.fixture(scope="session")
def study():
    """R00 goes up and R01 down, and R05 loses its targets. Three samples are in a third condition."""
    values, sheet, prior, _ = perturb((63, 60), (2, -2))
    lost, rng = prior["target"][prior["source"] == "R05"], np.random.default_rng(0)
    values.loc[lost, values.columns[63:]] = rng.normal(8, 0.37, (len(lost), 60))
    values.loc["R05"] = values.loc[lost.iloc[:8]].mul(prior["weight"][lost.index[:8]].to_numpy(), axis=0).mean() + 8
    values.loc["R05", values.columns[63:]] = rng.normal(values.loc["R05"].iloc[:63].mean(), 0.3, 60)
    values.loc["FLAT"], values.loc["MUC12"] = 8.0, rng.normal(8, 0.3, values.shape[1])
    sheet.loc[:2, "condition"] = "other"
    return values, sheet, prior


@pytest.fixture(scope="session")
def compared(study, tmp_path_factory):
    (values, sheet, prior), path = study, tmp_path_factory.mktemp("study") / "tumours.tsv"
    values.to_csv(path, sep="\t")
    design = {"sample_sheet": sheet, "compare": ["control", "treated"]}
    return dgrn.double_ot(path, **design, prior=prior, permutations=30, bootstrap=5, top=3000)


@pytest.fixture(scope="session")
def samples():
    return dgrn.simulate_samples(genes=120, samples=30, differential=0.3)[:2]


@pytest.fixture(scope="session")
def published(samples):
    return dgrn.double_ot(*samples, paired=True, cost="paper", top=3000)


@pytest.fixture(scope="session")
def series():
    return dgrn.simulate_kinetics(genes=12, noise=0.02)[0]


@pytest.fixture(scope="session")
def searched(series):
    return dgrn.ode_search(series, hill=4, delay=1)


@pytest.fixture(scope="session")
def stimulated():
    """Two treatments with long names and a flat control, in three replicates: the table, its sheet and the run."""
    rng, tables = np.random.default_rng(0), dgrn.simulate_kinetics(genes=12)[0]
    arms = {LONG.format("A"): tables[0], LONG.format("B"): tables[1], "resting": tables[0] * 0 + 1}
    rows = [(name, time, copy) for name in arms for time in tables[0].columns for copy in range(3)]
    sheet = pd.DataFrame(rows, columns=["condition", "time", "replicate"]).rename(index="s{}".format)
    values = pd.DataFrame({sample: arms[row.condition][row.time] for sample, row in sheet.iterrows()})
    values *= rng.lognormal(0, 0.04, values.shape)
    sheet = sheet.rename_axis("sample").reset_index()
    return values, sheet, dgrn.ode_search(values, sample_sheet=sheet, control="resting", hill=4, delay=1)
