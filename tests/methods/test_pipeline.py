"""dgrn run, and the examples that go with Double OT."""

import runpy
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import dgrn
from dgrn.methods.pipeline.algorithm import merge_edges, run_pipeline
from dgrn.methods.pipeline.file import read_pipeline_file
from tests.support import ROOT

EXAMPLES = ROOT / "examples"
ENDS = ["regulator", "target"]
CONFIG = """
out = "run"
seed = 3

[ot]
before = "data/before.tsv"
after = "data/after.tsv"
paired = true
direct = true
permutations = 5
store-cost = false

[ode]
series = ["data/first.tsv", "data/second.tsv"]
trials = 30
hill = 4
delay = 1
"""


@pytest.fixture
def config(tmp_path):
    series, truth = dgrn.simulate_kinetics(20)
    before, after, _ = dgrn.simulate_samples(24, 30, network=truth)  # four genes that the time courses lack
    (tmp_path / "data").mkdir()
    for name, table in zip(("before", "after", "first", "second"), (before, after, *series), strict=True):
        table.to_csv(tmp_path / "data" / f"{name}.tsv", sep="\t")
    (tmp_path / "pipeline.toml").write_text(CONFIG)
    return tmp_path / "pipeline.toml"


def edit(config, old, new):
    assert old in config.read_text()
    config.write_text(config.read_text().replace(old, new))


def test_the_table_holds_both_methods_evidence(config):
    network, data = run_pipeline(config), config.parent / "data"
    ot = dgrn.double_ot(data / "before.tsv", data / "after.tsv", paired=True, direct=True, permutations=5, seed=3)
    ode = dgrn.ode_search([data / "first.tsv", data / "second.tsv"], trials=30, hill=4, delay=1, seed=3, prior=ot)
    assert list(network.edges.columns[:4]) == [*ENDS, "score", "sign"]
    assert network.edges["score"].is_monotonic_decreasing
    merged = network.edges.set_index(ENDS)
    assert merged.index.is_unique
    for column, alone, name in (("ot_score", ot, "score"), ("ot_q_value", ot, "q_value"), ("ode_score", ode, "score")):
        assert merged[column].dropna().to_dict() == pytest.approx(alone.edges.set_index(ENDS)[name].to_dict())
    opened = dgrn.open_run(config.parent / "run")
    pd.testing.assert_frame_equal(opened.edges, network.edges, check_dtype=False)
    assert (len(opened.genes), len(opened.pairs), len(opened.targets)) == (24, 30, 20)
    assert not (config.parent / "run" / "ot" / "cost.zarr").exists()


def test_a_changed_file_is_refused_and_loses_nothing_unless_overwriting(config):
    first = run_pipeline(config)
    edit(config, "seed = 3", "seed = 3\ntop = 15")
    with pytest.raises(dgrn.InputError, match="--overwrite"):
        run_pipeline(config)
    assert len(dgrn.open_run(config.parent / "run").edges) == len(first.edges)
    run_pipeline(config, overwrite=True)
    assert len(dgrn.open_run(config.parent / "run").edges) == 15


def test_a_fault_in_the_second_stage_keeps_the_first(config, monkeypatch):
    edit(config, "hill = 4", "hill = 40")
    with pytest.raises(dgrn.InputError, match="hill"):
        run_pipeline(config)
    with pytest.raises(dgrn.InputError, match="has not finished"):
        dgrn.open_run(config.parent / "run")
    edit(config, "hill = 40", "hill = 4")
    monkeypatch.setattr("dgrn.methods.ot.algorithm.transport_genes", None)
    assert run_pipeline(config).edges["ode_score"].notna().any()


def test_a_dry_run_writes_nothing(config):
    assert "Then the ODE search" in run_pipeline(config, dry_run=True).summary()
    assert not (config.parent / "run").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("permutations", "permutation", "Did you mean 'permutations'"),
        ("direct = true", 'direct = "no"', "true or false"),
        ("direct = true", "unpaired = true", "contradict"),
        ("direct = true", "store_cost = true", "twice"),
        ("direct = true", "workers = 2", "at the top"),
        ("seed = 3", 'scheduler = "x"', "command line"),
        ("hill = 4", 'prior = "x"', "always runs"),
        ("[ode]", "[odes]", r"section \[ode\]"),
        ('"data/before.tsv"', "3", "text in quotes"),
        ('"data/before.tsv"', "data/before.tsv", "line 6"),
        ("data/second.tsv", "data/third.tsv", "third.tsv"),
    ],
)
def test_mistakes_are_named_before_any_work(config, old, new, message):
    edit(config, old, new)
    with pytest.raises(dgrn.InputError, match=message):
        run_pipeline(config)
    assert not (config.parent / "run").exists()


def test_a_file_saved_on_windows_reads_the_same(config):
    plain = read_pipeline_file(config)
    config.write_text(CONFIG, encoding="utf-8-sig", newline="\r\n")
    assert read_pipeline_file(config) == plain


def test_an_edge_of_both_methods_comes_first_with_the_kinetic_sign():
    ot = pd.DataFrame([["a", "b", 9.0, 1], ["a", "c", 8.0, 1]], columns=[*ENDS, "score", "sign"])
    ode = pd.DataFrame([["a", "c", 0.9, -1], ["b", "c", 0.8, 1]], columns=ot.columns)
    assert merge_edges(ot, ode, 3)[[*ENDS, "sign"]].values.tolist() == [["a", "c", -1], ["b", "c", 1], ["a", "b", 1]]


def test_the_pipeline_example_runs_from_the_command_line(tmp_path):
    shutil.copy(EXAMPLES / "pipeline" / "pipeline.toml", tmp_path)
    runpy.run_path(str(EXAMPLES / "pipeline" / "make_data.py"))["make_data"](tmp_path / "data")
    edit(tmp_path / "pipeline.toml", "[ode]", "[ode]\ntrials = 30\nhill = 4\ndelay = 1")
    subprocess.run([sys.executable, "-m", "dgrn", "run", tmp_path / "pipeline.toml", "--workers", "1"], check=True)
    result = dgrn.evaluate(tmp_path / "run", tmp_path / "data" / "truth.tsv")
    assert result.aupr > 5 * result.aupr_chance
    assert dgrn.write_report(tmp_path / "run").stat().st_size


def test_the_gastric_example_finds_the_papers_hub(tmp_path):
    pytest.importorskip("ot_grn")
    runpy.run_path(str(EXAMPLES / "gastric_cancer.py"))["main"](tmp_path)
    edges = pd.read_csv(tmp_path / "subnetwork.tsv", sep="\t")
    assert edges[ENDS].stack().value_counts().index[0] == "MET"
    assert (tmp_path / "subnetwork.png").stat().st_size
