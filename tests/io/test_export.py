import csv
from dataclasses import replace

import networkx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dgrn
from dgrn import InputError
from dgrn.cli import main
from dgrn.io.edges import read_edges
from dgrn.io.tables import read_table, write_table

NAMES = ["=1+1", "@SUM(A1)", "-x", "'tis", 'a "b", c', "a;=2", "<b>&amp;</b>", "NA", "0012", "1e5", "β-cat 1"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    before, after, _ = dgrn.simulate_samples(genes=260, samples=20)
    folder = tmp_path_factory.mktemp("export") / "run"
    dgrn.double_ot(before, after, paired=True, top=100, regulators=list(before.index[::10]), out=folder, workers=1)
    return folder


@pytest.fixture(scope="module")
def awkward():
    before, after, _ = dgrn.simulate_samples(genes=len(NAMES), samples=20, differential=0.5)
    return dgrn.double_ot(before.set_axis(NAMES), after.set_axis(NAMES), paired=True, top="all")


def pairs(edges):
    return list(zip(edges["regulator"], edges["target"], strict=True))


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.tsv", "\t"), ("a.csv.gz", ",")])
def test_pyscenic_gets_each_regulators_best_from_the_whole_plan(run, tmp_path, monkeypatch, name, delimiter):
    monkeypatch.setattr("dgrn.transport.fused.plan.BLOCK", 1000)
    assert main(["export", str(run), "--format", "pyscenic", "-o", str(tmp_path / name)]) == 0
    table, scores = pd.read_csv(tmp_path / name, sep=delimiter), dgrn.open_run(run).scores()
    assert list(table) == ["TF", "target", "importance"] and table["importance"].is_monotonic_decreasing
    assert set(table["TF"]) == set(scores.index)
    for factor, rows in table.groupby("TF"):
        best = scores.loc[factor].drop(factor).nlargest(200)
        np.testing.assert_allclose(rows["importance"], best)
        np.testing.assert_allclose(rows["importance"], scores.loc[factor, rows["target"]])


def test_pyscenic_is_warned_of_modules_that_it_will_drop(tmp_path, caplog):
    before, after, _ = dgrn.simulate_samples(genes=60, samples=20)
    network = dgrn.double_ot(before, after, paired=True, direct=True, top=100)
    table = pd.read_csv(dgrn.export(network, tmp_path / "a.csv", "pyscenic", top=2))
    assert table["TF"].value_counts().max() == 2 and "60 of the 60 regulators" in caplog.text
    assert table["importance"][0] == pytest.approx(network.edges["score"][0])


def test_beeline_and_sif(run, tmp_path):
    edges = dgrn.open_run(run).edges
    table = pd.read_csv(dgrn.export(run, tmp_path / "rankedEdges.csv", "beeline"), sep="\t")
    pd.testing.assert_frame_equal(table, edges.iloc[:, :3].set_axis(["Gene1", "Gene2", "EdgeWeight"], axis=1))
    lines = dgrn.export(run, tmp_path / "a.sif", "sif", top=30).read_text().splitlines()
    verbs = {1: "positive", -1: "negative"}  # a correlation shows no mechanism
    assert lines == [f"{row.regulator}\t{verbs[row.sign]}\t{row.target}" for row in edges[:30].itertuples()]


def test_graphml_keeps_names_and_scores(awkward, tmp_path):
    graph = networkx.read_graphml(dgrn.export(awkward, tmp_path / "a.graphml", "graphml"))
    assert graph.is_directed() and dict(graph.nodes(data="name")) == {name: name for name in NAMES}
    for row in awkward.edges.itertuples():
        assert graph.edges[row.regulator, row.target].items() >= {"score": row.score, "sign": row.sign}.items()


@pytest.mark.parametrize(("format", "name"), [("beeline", "a.csv"), ("pyscenic", "a.csv"), ("sif", "a.sif")])
def test_exports_read_back_with_their_names(awkward, tmp_path, format, name):
    assert sorted(pairs(read_edges(dgrn.export(awkward, tmp_path / name, format)))) == sorted(pairs(awkward.edges))


@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_no_cell_starts_a_formula(tmp_path, delimiter):
    names = [*NAMES, "+1", " =1", "\t=1", "a\n=1", "a,=1", ""]
    table = pd.DataFrame({"gene": names, "=sample": 0.1 + np.arange(len(names))})
    write_table(table, tmp_path / "table", delimiter)
    with (tmp_path / "table").open(newline="", encoding="utf-8") as file:
        rows = list(csv.reader(file, delimiter=delimiter))
    assert [row[0].removeprefix("'") for row in rows[1:]] == names
    assert not [cell for row in rows for cell in row if cell.strip().startswith(tuple("=+-@"))]
    table = table.rename(columns={"=sample": "value"})
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.tsv", write_table(table, tmp_path / "t.tsv")), table)


def test_nothing_is_overwritten_unasked(run, tmp_path, capsys):
    (path := tmp_path / "mine.sif").write_text("mine")
    command = ["export", str(run), "--format", "sif", "-o", str(path)]
    assert main(command) == 2 and "--overwrite" in capsys.readouterr().err
    with pytest.raises(InputError, match="None of the listed regulators"):
        dgrn.export(run, path, "sif", regulators=["Tp53"], overwrite=True)
    with pytest.raises(InputError, match="is a folder"):
        dgrn.export(run, tmp_path, "sif", overwrite=True)
    assert path.read_text() == "mine"
    assert main([*command, "--overwrite"]) == 0 and len(path.read_text().splitlines()) == 100
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("format", ["sif", "graphml"])
def test_a_name_that_the_format_cannot_hold_is_refused(run, tmp_path, format):
    network = dgrn.open_run(run)
    network.edges.loc[0, "target"] = "two\nlines"
    with pytest.raises(InputError, match="control character"):
        dgrn.export(network, tmp_path / "a", format)
    assert not list(tmp_path.iterdir())


def test_a_network_in_a_notebook_and_in_networkx(awkward):
    html = replace(awkward, edges=awkward.subnetwork("<b>&amp;</b>"))._repr_html_()
    assert "on 11 genes" in html and "&lt;b&gt;&amp;amp;" in html and "<b>&amp;" not in html
    graph = awkward.to_networkx(top=20)
    assert set(graph.edges) == set(pairs(awkward.edges[:20]))
    hubs = awkward.hubs(20).set_index("gene")
    assert hubs["targets"].to_dict() == dict(graph.out_degree) and hubs["regulators"].to_dict() == dict(graph.in_degree)


def test_decoupler_gets_signed_weights_in_the_order_of_the_scores(run, tmp_path):
    assert main(["export", str(run), "--format", "decoupler", "--top", "60", "-o", str(tmp_path / "net.csv")]) == 0
    net, edges = pd.read_csv(tmp_path / "net.csv"), dgrn.open_run(run).edges[:60]
    assert list(net.columns) == ["source", "target", "weight"]
    assert list(zip(net["source"], net["target"], strict=True)) == pairs(edges)
    np.testing.assert_allclose(net["weight"], edges["sign"] * stats.rankdata(edges["score"], "max") / 60)


def test_graphml_keeps_a_column_of_yes_and_no(awkward, tmp_path):
    networkx = pytest.importorskip("networkx")
    edges = awkward.edges[:6].assign(known=[True, False] * 3)
    graph = networkx.read_graphml(dgrn.export(replace(awkward, edges=edges), tmp_path / "a.graphml", "graphml"))
    assert [graph.edges[pair]["known"] for pair in pairs(edges)] == [True, False] * 3
