"""The pictures and the panel show the run's own numbers, on honest scales."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import dgrn
from tests.support.reports import (
    FORMAT_1,
    assert_to_scale,
    column,
    drawn,
    drawn_edges,
    ends,
    find,
    panel_figure,
    rows_found,
)


def test_lines_and_bars_have_one_scale_and_noise_is_faint(show, searched):
    page, edges = show(searched), searched.edges
    assert drawn_edges(page) == ends(searched.believed) and not page.locator(".doubted").count()
    page.uncheck("#filter-believed")
    page.select_option("#filter-size", "150")
    widths = drawn(page.locator("#graph .shaft"), "stroke-width")[::-1]
    np.testing.assert_allclose(widths, 0.4 + 3.2 * edges["score"][:150], atol=1e-3)
    assert page.locator("#graph .doubted").count() == len(widths) - len(searched.believed)
    weakest = edges.groupby("target")["score"].max().idxmin()
    find(page, weakest)
    bars = page.locator(f"#inspector .block:has(h3:text-is('Regulators of {weakest}')) .track i")
    shares = bars.evaluate_all("all => all.map(each => each.offsetWidth / each.parentNode.offsetWidth)")
    np.testing.assert_allclose(shares, edges["score"][edges["target"] == weakest][:8], atol=0.01)
    assert max(shares) < 0.8


def test_a_gene_has_one_number_of_targets_everywhere(show, compared):
    page = show(compared)
    gene = column(page, "hubs", "gene")[0]
    listed, believed = ((edges["regulator"] == gene).sum() for edges in (compared.edges, compared.believed))
    assert believed == compared.believed["regulator"].value_counts().max() < listed
    assert page.inner_text("#hub-bars button").split() == [gene, str(believed)]
    assert [column(page, "hubs", f"{kind} targets")[0] for kind in ("believed", "listed")] == [
        f"{believed}",
        f"{listed}",
    ]
    page.click("#hub-bars button")
    assert f"{believed} can be believed, of {listed} listed" in page.inner_text("#inspector .count >> nth=0")
    page.click(f"#inspector [aria-label='Show in the network: Targets of {gene}']")
    assert rows_found(page) == len(drawn_edges(page)) == believed
    page.uncheck("#filter-believed")
    assert rows_found(page) == listed


def test_show_in_the_network_is_about_the_gene_that_it_names(show, compared):
    page, (regulator, target) = show(compared), ends(compared.believed)[0]
    find(page, "R09")
    page.locator("#edges tbody tr").first.click()
    page.click(f"#inspector [aria-label='Show in the network: Regulators of {target}']")
    assert {pair[1] for pair in drawn_edges(page)} == {target}
    page.click(f"#inspector [aria-label='Show in the network: Targets of {regulator}']")
    assert {pair[0] for pair in drawn_edges(page)} == {regulator}


def test_a_search_opens_only_the_gene_that_was_typed(show, compared):
    page = show(compared)
    find(page, "r07")
    assert page.inner_text("#inspector h2") == "R07"
    find(page, "MUC1")
    assert page.inner_text("#inspector h2") == "R07" and "No gene in this run is called" in page.inner_text("#answer")
    page.click("#answer button:text-is('MUC12')")
    assert page.inner_text("#inspector h2") == "MUC12"
    assert "MUC12 was not among the candidate regulators" in page.inner_text("#inspector")
    find(page, "FLAT")
    assert "Left out: constant" in page.inner_text("#inspector")


def test_a_driver_shows_its_activity_and_targets(show, compared, study):
    page, activity = show(compared), compared.activity.set_index("regulator")
    page.click("#drivers-card [data-gene=R01]")
    points = panel_figure(page, "Activity").locator(".point")
    assert points.count() == 120
    assert_to_scale(drawn(points, "cy"), activity.loc["R01", points.all_text_contents()], -1)
    treated = study[1].set_index("sample")["condition"][points.all_text_contents()] == "treated"
    assert drawn(points, "cx")[treated].min() > drawn(points, "cx")[~treated].max()
    named = page.locator("#inspector .leading button").all_text_contents()
    assert named and set(named) <= set(study[2].query("source == 'R01'")["target"])
    tiles = page.locator("#activity .row:has(text:text-is('R00')) rect")
    higher = np.array(tiles.evaluate_all("all => all.map(each => each.classList.contains('second'))"))
    assert len(higher) == 120 and higher[60:].mean() > 0.9 and 0.3 < higher[:60].mean() < 0.7


def test_a_lost_edge_shows_both_conditions_on_one_scale(show, compared, study):
    page, values = show(compared), study[0]
    regulator, target, what = (column(page, "changes", name)[0] for name in ("regulator", "target", "what"))
    assert (regulator, what) == ("R05", "lost")
    row = compared.edges.set_index(["regulator", "target"]).loc[regulator, target]
    assert float(column(page, "changes", "r in control")[0]) == pytest.approx(row["r_before"], abs=1e-3)
    page.locator("#change-chart .row text").first.click()
    assert "lost in treated" in page.inner_text("#inspector")
    figure = panel_figure(page, "Expression")
    assert figure.locator(".title").all_text_contents() == ["control", "treated"]
    points = figure.locator(".point")
    assert_to_scale(drawn(points, "cy"), values.loc[target, points.all_text_contents()], -1)
    points = figure.locator(".panel").last.locator(".point")
    assert_to_scale(drawn(points, "cx"), values.loc[regulator, points.all_text_contents()], 1)


def test_the_papers_edge_shows_its_pairs(show, published, samples):
    page, edge = show(published), published.edges.iloc[4]
    page.locator("#edges tbody tr").nth(4).click()
    assert page.locator("#inspector h2 button").all_text_contents() == [edge.regulator, edge.target]
    points = page.locator("#inspector .point")
    x, y = (table.loc[gene, points.all_text_contents()] for table, gene in zip(samples, edge.iloc[:2], strict=True))
    assert len(x) == 30
    assert_to_scale(drawn(points, "cx"), x, 1)
    assert_to_scale(drawn(points, "cy"), y, -1)
    assert float(column(page, "edges", "correlation")[4]) == pytest.approx(spearmanr(x, y)[0], abs=1e-3)


def test_fits_share_a_scale_and_show_labels_and_replicates(show, stimulated):
    values, sheet, network = stimulated
    page, gene = show(network), values.std(axis=1).idxmax()
    find(page, gene)
    figure = panel_figure(page, "over time")
    titles = figure.locator(".title").all_text_contents()
    assert len(set(titles)) == 3 and max(map(len, titles)) < 30
    assert figure.locator(".label").all_text_contents() == ["time", f"{gene} expression"]
    pixels, measured = [], []
    for panel, course in zip(figure.locator(".panel").all(), network.info["courses"], strict=True):
        own, base = sheet["sample"][sheet["condition"] == course["condition"]], drawn(panel.locator(".grid"), "y1")[0]
        pixels += sorted(base - drawn(panel.locator(".replicate"), "cy"))
        measured += sorted(values.loc[gene, own])
    assert_to_scale(pixels, measured, 1)
    np.testing.assert_allclose(np.polyfit(measured, pixels, 1)[1], 0, atol=0.5)  # the axis starts at 0
    activity = panel_figure(page, "Activity")
    assert activity.locator("polyline").count() == 3 and "turns at" in page.inner_text("#inspector .facts >> nth=0")


@pytest.mark.parametrize("name", ["ode", "paper-search"])
def test_the_best_model_is_drawn_and_told_in_full(show, name):
    network = dgrn.open_run(FORMAT_1 / name)
    page, models = show(network), network.models
    best = models[models["model"] == models.groupby("target")["model"].transform("min")]
    stimuli = best.filter(like="stimulus_")
    target = best["target"][(stimuli != 0).sum(axis=1).idxmax()]
    find(page, target)
    text = page.inner_text("#inspector .block.model")
    for row in best[best["target"] == target].to_dict("records"):
        assert all(f"{row[name]:.3g}" in text for name in ("r0", "d"))
        assert not row["sign"] or f"{'activated' if row['sign'] > 0 else 'inhibited'} by {row['regulator']}" in text
        assert all(f"strength {abs(row[name]):.3g}" in text for name in stimuli if row[name])
    assert ("by the experiment itself" in text) == (name == "ode")
    panel, at = panel_figure(page, "over time").locator(".panel").first, network.arrays["experiment"] == 0
    line = [float(point.split(",")[1]) for point in panel.locator(".model").get_attribute("points").split()]
    row = list(network.searched).index(target)
    expected = np.append(
        network.arrays["values"][network.arrays["targets"][row], at], network.arrays["curves"][row, at]
    )
    assert_to_scale(np.append(drawn(panel.locator(".measured"), "cy"), line), expected, -1)


def test_an_edge_carries_its_cautions(show):
    network = dgrn.open_run(FORMAT_1 / "pipeline")
    page, edges = show(network), network.edges
    opposed = edges[edges["ot_sign"] * edges["ode_sign"] < 0]
    silent = edges[edges["target"].isin(network.targets.query("status == 'uninformative'")["target"])]
    page.uncheck("#filter-believed")
    for word, rows, meaning in (
        ("signs_disagree", opposed, "opposite signs"),
        ("uninformative", silent, "say nothing"),
    ):
        page.fill("#filter-genes", f"caution = {word}")
        assert drawn_edges(page) == ends(rows) != []
        assert word.replace("_", " ") in column(page, "edges", "caution")[0]
        page.locator("#edges tbody tr").first.click()
        assert meaning in " ".join(page.locator("#inspector .verdict").all_inner_texts())
    assert page.locator("#inspector figure").count() == 2  # the pairs, and the time courses


def test_knock_downs_are_the_runs_predictions(show, searched):
    page = show(searched)
    gene, moved, after = (column(page, "knock-downs", name)[0] for name in ("knocked out", "gene", "after"))
    assert gene in set(searched.believed["regulator"])
    expected = searched.predict(gene).set_index("gene")["after"][moved]
    assert float(after) == pytest.approx(expected, rel=0.05)
    assert page.text_content("#knock-down-chart .name") == moved


def test_look_alike_regulators_are_named(show, series):
    twinned = [pd.concat([table, 2 * table.loc[["G3"]].rename({"G3": "twin"})]) for table in series]
    page = show(dgrn.ode_search(twinned, hill=4, delay=1, targets=["G1"]))
    assert {"G3", "twin"} <= set(column(page, "groups", "gene"))
    find(page, "twin")
    assert "G3" in page.locator("#inspector .alike button").all_text_contents()
    assert "twin was not among the candidate targets" in page.inner_text("#inspector")
