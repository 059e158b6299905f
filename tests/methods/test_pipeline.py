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
from tests.support.runs import contents, interrupt, when_logged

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


def write_config(tmp_path):
    series, truth = dgrn.simulate_kinetics(20)
    before, after, _ = dgrn.simulate_samples(24, 30, network=truth)  # four genes that the time courses lack
    (tmp_path / "data").mkdir()
    for name, table in zip(("before", "after", "first", "second"), (before, after, *series), strict=True):
        table.to_csv(tmp_path / "data" / f"{name}.tsv", sep="\t")
    (tmp_path / "pipeline.toml").write_text(CONFIG)
    return tmp_path / "pipeline.toml"


@pytest.fixture
def config(tmp_path):
    return write_config(tmp_path)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    run_pipeline(path := write_config(tmp_path_factory.mktemp("finished")))
    return path.parent / "run"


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


def test_a_stopped_overwrite_keeps_its_finished_stage(config, monkeypatch):
    run_pipeline(config)
    edit(config, "seed = 3", "seed = 4")
    with pytest.raises(KeyboardInterrupt), when_logged({"search: started": interrupt}):
        run_pipeline(config, overwrite=True)
    with pytest.raises(dgrn.InputError, match="has not finished"):
        dgrn.open_run(config.parent / "run")
    monkeypatch.setattr("dgrn.methods.ot.fused.infer", lambda *_: pytest.fail("repeated"))
    with when_logged({"search-round-1: resuming": list}):
        assert run_pipeline(config, overwrite=True).info["seed"] == 4


@pytest.mark.parametrize(
    ("old", "new", "keywords"),
    [
        ("data/before.tsv", "data/bfore.tsv", {}),
        ("data/second.tsv", "data/secnd.tsv", {}),
        ("hill = 4", "hill = 40", {}),
        ("delay = 1", "delay = 100", {}),
        ("trials = 30", 'targets = "run/targets.tsv"', {}),
        ("trials = 30", "trials = 31", {"memory": "50MB"}),
        ("trials = 30", "trials = 31", {"scheduler": "no such://address"}),
    ],
)
def test_an_overwrite_that_is_refused_loses_nothing(config, finished, old, new, keywords):
    before = contents(shutil.copytree(finished, config.parent / "run"))
    edit(config, old, new)
    with pytest.raises(dgrn.InputError):
        run_pipeline(config, overwrite=True, **keywords)
    assert contents(config.parent / "run") == before


def test_another_method_replaces_both_stages_and_none_of_the_users_files(config, finished):
    run, data = shutil.copytree(finished, config.parent / "run"), config.parent / "data"
    (run / "ode" / "mine.txt").write_text("notes")
    dgrn.double_ot(data / "before.tsv", data / "after.tsv", paired=True, out=run, overwrite=True)
    assert not (run / "ot").exists()
    assert {path.name for path in (run / "ode").iterdir()} == {"mine.txt", "run.json", ".lock"}


def test_the_search_alone_is_repeated_once_its_folder_is_deleted(config, finished, monkeypatch):
    shutil.rmtree(shutil.copytree(finished, config.parent / "run") / "ode")
    edit(config, "trials = 30", "trials = 60")
    monkeypatch.setattr("dgrn.methods.ot.fused.infer", lambda *_: pytest.fail("repeated"))
    run_pipeline(config)
    assert dgrn.open_run(config.parent / "run").info["parameters"]["ode"]["trials"] == 60


def test_each_input_is_read_once(config):
    code = "import sys, dgrn.io.load as m; read = m.read_source; "
    code += "m.read_source = lambda source, *rest: print(source.name) or read(source, *rest); "
    code += "import dgrn; dgrn.run_pipeline(sys.argv[1])"
    printed = subprocess.check_output([sys.executable, "-c", code, config], text=True)
    assert sorted(printed.split()) == ["after.tsv", "before.tsv", "first.tsv", "second.tsv"]


def test_a_pipeline_answers_as_its_stages_do(finished, tmp_path):
    network = dgrn.open_run(finished)
    pd.testing.assert_frame_equal(network.scores("G1"), dgrn.open_run(finished / "ot").scores("G1"))
    words = pd.read_csv(dgrn.export(network, tmp_path / "all.sif", "sif"), sep="\t", header=None)[1]
    kinetic = network.edges["ode_sign"] != 0
    assert (set(words[kinetic]), set(words[~kinetic])) == ({"activates", "inhibits"}, {"positive", "negative"})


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
    again = read_pipeline_file(config)
    assert (again.where, again.ode.series) == (plain.where, plain.ode.series)
    assert again.ot.parameters() == plain.ot.parameters()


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
