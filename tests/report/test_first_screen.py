"""What the page says before any click, and that it opens for every kind and size of run."""

import re

import numpy as np
import pandas as pd
import pytest

import dgrn
from dgrn.cli import main
from tests.support.regulons import perturb
from tests.support.reports import FORMAT_1, PHONE, column, drawn_edges, ends, find, on_screen, rows_found

MARKUP = ["</script><b id=x>", "<img src=x onerror=alert(1)>", "<!--<script>", "{{ 7*7 }}", "\"'&amp;", "__proto__"]


def test_it_says_what_was_compared_and_found(show, compared):
    page, edges = show(compared), compared.edges
    assert {"R00", "R01"} <= set(re.findall(r"R\d\d", page.inner_text("h1")))
    assert "between control and treated" in page.inner_text("h1")
    drivers = dict(line.split("\n")[:2] for line in page.locator("#drivers-card li").all_inner_texts())
    assert (drivers["R00"], drivers["R01"]) == ("more active in treated", "less active in treated")
    assert len(drivers) == (compared.drivers["q_value"] < 0.05).sum()
    facts = page.inner_text("#compared")
    for part in (
        "treated (60 samples) against control (60 samples)",
        "3 in neither condition",
        "tumours.tsv",
        "1 left",
    ):
        assert part in facts
    assert f"{(edges['q_value'] < 0.05).sum():,} edges can be believed" in page.inner_text("#network-card")
    assert "q < 0.05" in page.inner_text("#network-card") and "3,000" not in page.inner_text("#summary")
    assert f"{(edges['change_q'] < 0.05).sum()} edges changed" in page.inner_text("#changes-card")
    assert 1 <= page.locator("#cautions li").count() <= 2
    assert all(on_screen(page, part) for part in ("#drivers-card", "#network-card", "#compared", "#cautions"))
    sections = page.locator("section").evaluate_all("all => all.map(each => each.id)")
    assert sections[:4] == ["summary", "drivers", "changes", "network"]


def test_the_command_ends_with_the_same_words(show, compared, stimulated):
    for network in (compared, stimulated[2]):
        page, printed = show(network), "\n".join(network.closing_lines())
        for card in page.locator("#summary .card:has(.claim)").all():
            assert f"{card.locator('.claim').inner_text()}. {card.locator('p.hint').inner_text()}" in printed
        assert page.inner_text("#drivers-card li .gene") == network.closing_lines()[2].split()[0]


def test_it_needs_no_script_and_names_the_drivers_on_a_phone(chromium, compared, tmp_path):
    page = chromium.new_page(viewport=PHONE, java_script_enabled=False)
    page.goto(dgrn.write_report(compared, tmp_path / "report.html").as_uri())
    assert on_screen(page, "#drivers-card") and "R00" in page.inner_text("#drivers-card")
    page.close()


def test_two_halves_of_one_condition_give_nothing(show):
    values, sheet, prior, _ = perturb((30, 30), ())
    network = dgrn.double_ot(values, sample_sheet=sheet, prior=prior)
    page = show(network)
    assert page.inner_text("h1") == "Nothing was found: no regulator stands out between control and treated"
    assert network.closing_lines()[1] == page.inner_text("h1") + "."
    assert not page.locator("#summary .gene, #activity svg, #inspector h2, #drivers tr.pick:not(.faint)").count()


def test_untested_results_are_not_called_findings(show, published):
    page = show(published)
    assert "ranked, but not tested" in page.inner_text("#network-card") and "only a cut-off" in page.inner_text(
        "#network-card"
    )
    assert "3,000" not in page.inner_text("#summary")
    values, sheet, prior, _ = perturb((2, 2), (6,))
    page = show(dgrn.double_ot(values, sample_sheet=sheet, prior=prior))
    assert "untested" in page.inner_text("h1") and "4 samples" in page.inner_text("#cautions")


def test_cells_are_not_passed_off_as_independent_donors(show):
    values, sheet, prior, _ = perturb((60, 60))
    counts = pd.DataFrame(np.random.default_rng(0).poisson(2 ** (values - 10)), values.index, values.columns)
    page = show(dgrn.double_ot(counts, sample_sheet=sheet, prior=prior))
    assert "60 cells" in page.inner_text("#compared") and "not of other donors" in page.inner_text("#cautions")


def test_one_table_compares_nothing(show, samples):
    page = show(dgrn.double_ot(samples[0]))
    assert "nothing is compared" in page.inner_text("#compared") and not page.locator("#drivers, #changes").count()
    assert page.locator("#inspector .panel").count() == 1


@pytest.mark.parametrize("search", ["paper", "guided"])
def test_a_run_without_edges_says_so(show, series, search):
    page = show(dgrn.ode_search([table * 0 + 1 for table in series], search=search, trials=50))
    assert page.inner_text("h1") == "Nothing was found" and not page.locator("#graph .edge:not(.doubted)").count()
    assert page.locator("#graph .edge").count() or "no edges" in page.inner_text("#message")
    assert set(column(page, "fits", "status")) == {"uninformative"}


def assert_all_is_explained(page):
    for toggle in page.locator("button:text-is('All columns')").all():
        toggle.click()
    for place in page.locator("section:has(table)").all():
        terms, meanings = (place.locator(f".glossary {tag}").all_inner_texts() for tag in ("dt", "dd"))
        explained = {term for term, meaning in zip(terms, meanings, strict=True) if meaning}
        assert set(place.locator("th, td .badge").all_text_contents()) <= explained
    assert all(page.locator("#inspector dd").all_text_contents())
    stages = page.locator("#run dt:has(+ .time)").all_text_contents()
    assert all(stage[0].isupper() for stage in stages[:-1]), stages


def test_every_column_and_status_is_explained(show, compared, stimulated):
    for network in (compared, stimulated[2]):
        assert_all_is_explained(show(network))


@pytest.mark.parametrize("name", ["ot", "ode", "paper-search", "pipeline"])
def test_format_1_runs_have_whole_reports(show, name):
    page, network = show(FORMAT_1 / name), dgrn.open_run(FORMAT_1 / name)
    expected = ends(network.believed if len(network.believed) else network.edges)
    assert drawn_edges(page) == expected[:25] and rows_found(page) == len(expected)
    assert_all_is_explained(page)
    for gene in network.genes[[0, -1]]:
        find(page, gene)
        assert page.inner_text("#inspector h2") == gene and page.locator("#inspector .point").count()


def test_a_pipeline_tells_of_both_methods(show, series, tmp_path):
    tables = dict(zip(("normal", "tumour"), dgrn.simulate_samples(30, 20), strict=False)) | {"course": series[0]}
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.tsv", sep="\t")
    (tmp_path / "run.toml").write_text(
        '[ot]\nbefore = "normal.tsv"\nafter = "tumour.tsv"\npaired = true\ndirect = true\npermutations = 20\n'
        '[ode]\nseries = "course.tsv"\nhill = 4\ndelay = 1\nkeep = 0\n'
    )
    page = show(dgrn.run_pipeline(tmp_path / "run.toml"))
    assert "tumour.tsv (20 samples) against normal.tsv" in page.inner_text("#compared")
    assert "course.tsv" in page.inner_text("#compared") and page.locator("#drivers, #fits, #samples").count() == 3
    find(page, "G25")
    assert "not in the time courses" in page.inner_text("#inspector") and page.locator("#inspector .point").count()
    assert_all_is_explained(page)


def test_names_stay_text(show):
    values, sheet, prior, _ = perturb((6, 6), (5,) * 6)
    names = dict(zip(values.index, MARKUP, strict=False))
    sheet = sheet.replace({"control": MARKUP[0], "treated": MARKUP[1]})
    network = dgrn.double_ot(values.rename(names), sample_sheet=sheet, compare=MARKUP[:2], prior=prior.replace(names))
    network.info["notes"] += MARKUP
    page = show(network)
    assert set(column(page, "drivers", "regulator")[:6]) == set(MARKUP)
    assert page.locator(".notes li").all_text_contents()[-6:] == MARKUP and MARKUP[1] in page.inner_text("h1")
    for name in MARKUP:
        find(page, name)
        assert page.inner_text("#inspector h2") == name
    page.locator("#drivers-card .gene").first.click()
    assert page.inner_text("#inspector h2") == network.drivers["regulator"][0]
    assert page.locator("img, #x").count() == 0 and page.locator("script").count() == 2


def test_a_genome_wide_report_is_under_10_mb_and_skips_no_better_edge(show, tmp_path):
    rng = np.random.default_rng(0)
    genes = [f"ENSG{number:011d}" for number in rng.choice(300_000, 60_000, replace=False)]
    before, after = (pd.DataFrame(rng.normal(8, 1, (len(genes), 24)), genes).add_prefix(side) for side in "AB")
    network = dgrn.double_ot(before, after, regulators=genes[:40], top=400_000)
    page = show(network)
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    assert "of the run's 400,000" in page.inner_text("#edges .status")
    find(page, genes[-1])
    assert page.inner_text("#inspector h2") == genes[-1]
    find(page, genes[7])
    own = network.edges[network.edges["regulator"] == genes[7]]
    assert page.inner_text("#inspector .count >> nth=0").startswith(f"{len(own):,} listed")
    page.click(f"#inspector [aria-label='Show in the network: Targets of {genes[7]}']")
    held = rows_found(page)
    assert f"the best {held:,} of the {len(own):,} targets" in page.inner_text("#edges .status")
    page.click("#edges th button:text-is('rank')")
    page.click("#edges th button:text-is('rank')")
    assert column(page, "edges", "rank")[0] == f"{own.index[held - 1] + 1:,}"


@pytest.mark.parametrize(
    ("study", "table", "design", "known"),
    [
        ("kang_ifnb", "cells.h5ad", {}, {"STAT1", "STAT2", "IRF9"}),
        ("scanb_er", "expression.tsv.gz", {"condition": "er", "compare": ["neg", "pos"]}, {"ESR1"}),
        (
            "tcell_activation",
            "counts.tsv.gz",
            {"control": "ctr", "targets": ["IL2"], "hill": 2, "delay": 0},
            {"MYC", "E2F1"},
        ),
    ],
)
def test_real_studies_name_their_drivers_on_the_first_screen(show, shared_data, study, table, design, known):
    folder, infer = shared_data / "real" / study, dgrn.ode_search if "control" in design else dgrn.double_ot
    prior = pd.read_csv(shared_data / "human" / "collectri.tsv.gz", sep="\t")
    regulators = prior.iloc[:, 0].value_counts().loc[lambda count: count >= 20].index
    page = show(
        infer(
            folder / table, sample_sheet=folder / "samples.tsv", prior=prior, regulators=regulators, top=1000, **design
        )
    )
    assert known <= set(page.locator("#drivers-card .gene").all_text_contents()) and on_screen(page, "#drivers-card")


def test_two_halves_of_real_tumours_give_nothing(show, shared_data):
    folder = shared_data / "real" / "scanb_er"
    sheet = pd.read_csv(folder / "samples.tsv", sep="\t").assign(half=np.resize(["A", "B"], 400))
    design = {"where": "er=neg", "condition": "half", "compare": ["A", "B"], "top": 1000, "most_variable": 3000}
    prior = shared_data / "human" / "collectri.tsv.gz"
    page = show(dgrn.double_ot(folder / "expression.tsv.gz", sample_sheet=sheet, prior=prior, **design))
    assert page.inner_text("h1") == "Nothing was found: no regulator stands out between half A and half B"


def test_the_command_replaces_only_a_report(tmp_path, capsys, samples):
    dgrn.double_ot(*samples, paired=True, top=20, out=tmp_path / "run", workers=1)
    command, mine = ["report", str(tmp_path / "run")], tmp_path / "mine.html"
    assert main(command) == main(command) == 0
    assert not re.search(r"(src|href)=\"(?!data:|#)", (tmp_path / "run" / "report.html").read_text(encoding="utf-8"))
    mine.write_text("mine")
    assert main([*command, "-o", str(mine)]) == 2 and mine.read_text() == "mine"
    assert main(["report", str(tmp_path)]) == 2 and "not a dgrn run folder" in capsys.readouterr().err
