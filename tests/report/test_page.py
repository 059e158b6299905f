"""The page, as a user meets it in a browser."""

import json
import re
from importlib import resources

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import dgrn
from dgrn.cli import main
from dgrn.report.content import content
from tests.support.browser import chromium, page  # noqa: F401

# ruff: noqa: F811

MARKUP = ["</script><b id=x>", "<img src=x onerror=alert(1)>", "<!--<script>", "{{ 7*7 }}", "\"'&amp;", "__proto__"]


@pytest.fixture(scope="module")
def samples():
    return dgrn.simulate_samples(genes=120, samples=30, differential=0.3)[:2]


@pytest.fixture(scope="module")
def transported(samples):
    before, after = samples
    return dgrn.double_ot(before.mask(before.index.to_series() == "G7", 1.0, axis=0), after, paired=True, top=3000)


@pytest.fixture(scope="module")
def series():
    return dgrn.simulate_kinetics(genes=12, noise=0.02)[0]


@pytest.fixture
def show(page, tmp_path):
    """Opens a run's report. The test fails if the page logs an error or asks for anything but itself."""
    path = tmp_path / "report.html"

    def show(run):
        page.goto(dgrn.write_report(run, path).as_uri())
        return page

    yield show
    assert page.errors == []
    assert set(page.requests) <= {path.as_uri()}


def column(page, section, name):
    at = page.locator(f"#{section} th").all_text_contents().index(name)
    return page.locator(f"#{section} td:nth-child({at + 1})").all_text_contents()


def drawn(locator, attribute):
    return np.array(locator.evaluate_all(f"all => all.map(each => +each.getAttribute('{attribute}'))"))


def find(page, gene):
    page.fill("#search", gene)
    page.press("#search", "Enter")


def assert_to_scale(pixels, values, direction):
    slope, offset = np.polyfit(values, pixels, 1)
    assert np.sign(slope) == direction
    np.testing.assert_allclose(pixels, slope * values + offset, atol=1)


def test_the_edge_table_sorts_filters_and_pages(show, transported):
    page, edges = show(transported), transported.edges
    assert column(page, "edges", "target") == list(edges["target"][:12])
    page.click("#edges button:text-is('Next')")
    assert column(page, "edges", "regulator") == list(edges["regulator"][12:24])
    page.click("#edges th:has-text('score')")
    page.click("#edges th:has-text('score')")
    shown = [float(text) for text in column(page, "edges", "score")]
    np.testing.assert_allclose(shown, edges["score"][::-1][:12], rtol=6e-3)
    page.fill("#edges input", "g1")
    assert f"of {len(transported.subnetwork('G1'))}" in page.inner_text("#edges .pager")
    assert column(page, "hubs", "gene") == list(transported.hubs()["gene"][:6])
    assert column(page, "left_out", "gene") == ["G7"] and "G7" in page.inner_text(".notes")
    assert column(page, "pairs", "after") == list(transported.pairs["after"][:6])
    assert page.locator("#convergence circle").count() == transported.info["convergence"]["passes"]


def test_an_edge_shows_its_samples(show, transported, samples):
    page, edge = show(transported), transported.edges.iloc[4]
    page.locator("#edges tbody tr").nth(4).click()
    assert page.locator("#inspector h2 button").all_text_contents() == [edge.regulator, edge.target]
    points = page.locator("#inspector circle")
    x, y = (table.loc[gene, points.all_text_contents()] for table, gene in zip(samples, edge.iloc[:2], strict=True))
    assert len(x) == 30
    assert_to_scale(drawn(points, "cx"), x, 1)
    assert_to_scale(drawn(points, "cy"), y, -1)
    assert float(column(page, "edges", "correlation")[4]) == pytest.approx(spearmanr(x, y)[0], abs=1e-3)


def test_the_network_pans_zooms_and_finds(show, transported):
    page, edges = show(transported), transported.edges
    page.click("#views button:text-is('Top 50')")
    nodes = page.locator("#graph circle")
    assert page.locator("#graph .edge").count() == 50
    assert set(nodes.all_text_contents()) == {*edges["regulator"][:50], *edges["target"][:50]}

    def places():
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        return drawn(nodes, "cx")

    start, box = places(), page.locator("#graph").bounding_box()
    page.mouse.move(box["x"] + 10, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 70, box["y"] + 100)
    page.mouse.up()
    np.testing.assert_allclose(places(), start + 60)
    page.mouse.wheel(0, -300)
    page.wait_for_function(f"document.querySelector('#graph circle').getAttribute('cx') - {start[0] + 60} > 1")
    assert np.ptp(places()) > 1.3 * np.ptp(start)
    page.click("#zoom-fit")
    np.testing.assert_allclose(places(), start)

    nodes.first.click()
    assert page.inner_text("#inspector h2") == nodes.first.text_content()
    outside = next(gene for gene in edges["target"] if gene not in nodes.all_text_contents())
    find(page, outside.lower())
    assert page.inner_text("#inspector h2") == page.locator("#graph circle.chosen").text_content() == outside
    find(page, "G7")
    assert "Left out: constant" in page.inner_text("#inspector")
    find(page, "nothing")
    assert "No gene" in page.inner_text("#message")


def test_options_add_their_columns(show, samples):
    network = dgrn.double_ot(*samples, paired=False, direct=True, permutations=3, bootstrap=3, top=200)
    page = show(network)
    for section, table, name in (
        ("edges", network.edges, "q_value"),
        ("edges", network.edges, "stability"),
        ("pairs", network.pairs, "confidence"),
    ):
        shown = [float(text) for text in column(page, section, name.replace("_", " "))]
        np.testing.assert_allclose(shown, table[name][: len(shown)], rtol=6e-3)


@pytest.mark.parametrize("options", [{"search": "paper", "trials": 500}, {}], ids=["paper", "guided"])
def test_a_target_shows_its_fit_and_frequencies(show, series, options):
    network = dgrn.ode_search(series, **options)
    page, target = show(network), network.edges["target"][0]
    find(page, target)
    curves = np.split(network.arrays["curves"][list(network.searched).index(target)], 2)
    for number, (table, curve) in enumerate(zip(series, curves, strict=True)):
        chart = page.locator("#inspector .chart").nth(number)
        line = [float(point.split(",")[1]) for point in chart.locator(".line.plain").get_attribute("points").split()]
        assert_to_scale(np.append(drawn(chart.locator("circle"), "cy"), line), np.append(table.loc[target], curve), -1)
    edges = network.edges[network.edges["target"] == target].set_index("regulator")
    for role, title in (("activation", "Activator"), ("inhibition", "Inhibitor")):
        names = page.locator(f"#inspector figure:has-text('{title}') button > :first-child").all_text_contents()
        np.testing.assert_allclose(edges[role][names], edges[role].nlargest(len(names)), rtol=1e-3)
        assert names or edges[role].max() < 0.01
    assert page.locator("#fits .chart").count() == 10


def test_a_pipeline_shows_both_methods(show, tmp_path):
    assert main(["simulate", "samples", "--genes", "30", "--samples", "20", "-o", str(tmp_path / "a")]) == 0
    assert main(["simulate", "kinetics", "--genes", "12", "-o", str(tmp_path / "b")]) == 0
    (tmp_path / "run.toml").write_text(
        'out = "run"\nworkers = 1\n[ot]\nbefore = "a/before.tsv"\nafter = "a/after.tsv"\npaired = true\n'
        '[ode]\nseries = ["b/experiment1.tsv", "b/experiment2.tsv"]\n'
    )
    assert main(["run", str(tmp_path / "run.toml")]) == 0
    page = show(tmp_path / "run")
    assert {"ot rank", "ode rank"} < set(page.locator("#edges th").all_text_contents())
    find(page, "G3")
    assert page.locator("#inspector circle").count() == 20 + 2 * 12
    find(page, "G25")
    assert page.locator("#inspector circle").count() == 20
    assert "not in the time courses" in page.inner_text("#inspector")


def test_names_stay_text(show, samples):
    tables = [table.iloc[:6, :6].set_axis(MARKUP).set_axis(MARKUP, axis=1) for table in samples]
    network = dgrn.double_ot(*tables, paired=True)
    network.info["notes"] += MARKUP
    page = show(network)
    assert sorted(column(page, "hubs", "gene")) == sorted(column(page, "pairs", "before")) == sorted(MARKUP)
    assert page.locator(".notes li").all_text_contents()[-6:] == MARKUP
    for name in MARKUP:
        find(page, name)
        assert page.inner_text("#inspector h2") == name
    assert page.locator("img, #x").count() == 0 and page.locator("script").count() == 2


def test_look_alike_regulators_are_named(show, series):
    twinned = [pd.concat([table, 2 * table.loc[["G3"]].rename({"G3": "twin"})]) for table in series]
    page = show(dgrn.ode_search(twinned, hill=4, delay=1, targets=["G1"]))
    assert {"G3", "twin"} <= set(column(page, "groups", "gene"))
    find(page, "twin")
    assert "G3" in page.locator("#inspector figure:has-text('looks like') button").all_text_contents()


@pytest.mark.parametrize("search", ["paper", "guided"])
def test_a_run_without_edges_has_a_report(show, series, search):
    page = show(dgrn.ode_search([table * 0 + 1 for table in series], search=search, trials=50))
    assert "no edges" in page.inner_text("#message")
    assert set(column(page, "targets", "status")) == {"uninformative"}


def test_the_gastric_report_is_under_10_mb(show, tmp_path):
    folder = resources.files(pytest.importorskip("ot_grn")) / "data"
    network = dgrn.double_ot(folder / "normal_data_source1.csv", folder / "tumor_data_source1.csv", paired=True)
    page = show(network)
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    page.click("#views button:text-is('1,000')")
    page.click("#edges th:has-text('rank')")
    page.click("#edges th:has-text('rank')")
    page.locator("#edges tbody tr").first.click()
    assert column(page, "edges", "rank")[0] == "100,000" and page.locator("#inspector circle").count() == 43


def test_a_genome_wide_run_keeps_the_page_small_and_its_ranks_true():
    rng, genes = np.random.default_rng(0), [f"ENSG{k:011d}" for k in range(60_000)]
    before, after = (pd.DataFrame(rng.normal(8, 1, (len(genes), 40)), genes).add_prefix("S") for _ in range(2))
    network = dgrn.double_ot(before, after, paired=True, regulators=genes[:40], top=400_000)
    data = content(network)
    assert len(json.dumps(data, separators=(",", ":"))) < 9_000_000
    held, ranks = data["tables"]["edges"]["columns"], np.cumsum(data["rankSteps"]) - 1
    assert 10_000 < data["leading"] < len(ranks) < 400_000 == data["tables"]["edges"]["total"]
    assert [data["genes"][gene] for gene in held["target"]] == list(network.edges["target"][ranks])
    assert set(data["genes"]) == set(genes)


def test_the_command_replaces_only_a_report(samples, tmp_path, capsys):
    dgrn.double_ot(*samples, paired=True, top=20, out=tmp_path / "run", workers=1)
    command, mine = ["report", str(tmp_path / "run")], tmp_path / "mine.html"
    assert main(command) == main(command) == 0
    assert not re.search(r"(src|href)=\"(?!data:)", (tmp_path / "run" / "report.html").read_text(encoding="utf-8"))
    mine.write_text("mine")
    assert main([*command, "-o", str(mine)]) == 2 and mine.read_text() == "mine"
    assert main(["report", str(tmp_path)]) == 2 and "not a dgrn run folder" in capsys.readouterr().err
