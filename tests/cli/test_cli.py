"""The command line, as a user runs it."""

import re
import subprocess
import sys

import pandas as pd
import pytest

import dgrn
from dgrn.cli import main
from tests.support.cuda import NO_GPU


def command(folder, *arguments):
    return subprocess.run([sys.executable, "-m", "dgrn", *arguments], cwd=folder, capture_output=True, text=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    assert main(["simulate", "samples", "--genes", "80", "--samples", "20", "-o", str(folder / "s")]) == 0
    assert main(["simulate", "kinetics", "--genes", "15", "-o", str(folder / "k")]) == 0
    return folder


def test_help_imports_nothing_heavy():
    code = "import sys; from dgrn.cli import build_parser; build_parser().format_help(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pandas", "dask", "numba"} & set(modules)


def test_ot_starts_a_cluster_and_gives_the_python_result(folder):
    done = command(
        folder, "ot", "s/before.tsv", "s/after.tsv", "--paired", "--top", "1e3", "--device", "cpu", "-o", "ot"
    )
    assert done.returncode == 0, done.stderr
    assert re.search(r"Dashboard: http://127\.0\.0\.1:\d+", done.stderr)
    assert re.search(r"sinkhorn: 1 of \d+ passes", done.stderr)
    expected = dgrn.double_ot(*dgrn.simulate_samples(80, 20)[:2], paired=True, top=1000, device="cpu").edges
    pd.testing.assert_frame_equal(
        pd.read_csv(folder / "ot" / "edges.tsv", sep="\t", dtype={"change_q": float}), expected, rtol=1e-6
    )


def test_ode_joins_a_scheduler_and_gives_the_python_result(folder, two_workers):
    series = "k/experiment1.tsv", "k/experiment2.tsv"
    where = "--scheduler", two_workers.scheduler.address, "--device", "cpu"
    done = command(folder, "ode", *series, "--search", "paper", "--trials", "100", *where, "-o", "ode")
    assert done.returncode == 0, done.stderr
    assert "15 of 15 genes" in done.stderr
    expected = dgrn.ode_search(dgrn.simulate_kinetics(15)[0], search="paper", trials=100, device="cpu")
    pd.testing.assert_frame_equal(dgrn.open_run(folder / "ode").edges, expected.edges)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ot s/before.tsv s/after.tsv", "--paired"),
        ("ot s/before.tsv s/nothing.tsv --paired", "nothing.tsv"),
        ("ot s/before.tsv s/after.tsv --paired --memory lots", "4GB"),
        ("ot s/before.tsv s/after.tsv --paired --workers 0", "workers"),
        ("ot s/before.tsv s/after.tsv --paired --reg 1e-6", "reg"),
        ("ode k/experiment1.tsv --search paper --prior k/truth.tsv", "--search guided"),
        ("ode k/experiment1.tsv --delay 60", "delay of 60"),
        ("ode k/experiment1.tsv --hill nan", "hill"),
        pytest.param("ode k/experiment1.tsv --device gpu", "GPU", marks=pytest.mark.skipif(not NO_GPU, reason="a GPU")),
    ],
)
def test_refusals_are_one_message_before_any_cluster(folder, arguments, cause, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    assert main([*arguments.split(), "-o", "refused"]) == 2
    printed = capsys.readouterr().err
    assert cause in printed.splitlines()[-1]
    assert "Dashboard" not in printed
    assert not (folder / "refused").exists()


def test_simulate_replaces_no_other_data(folder):
    before = (folder / "s" / "truth.tsv").read_bytes()
    assert main(["simulate", "kinetics", "-o", str(folder / "s")]) == 2
    assert (folder / "s" / "truth.tsv").read_bytes() == before
    assert not (folder / "s" / "experiment1.tsv").exists()


def test_the_demo_beats_chance(tmp_path):
    done = command(tmp_path, "demo", "-o", "demo")
    assert done.returncode == 0, done.stderr
    _, transport, _, _, search, _ = re.findall(r"([\d.]+) \(([\d.]+)\)", done.stdout)
    assert all(float(aupr) > 3 * float(chance) for aupr, chance in (transport, search))
    assert [dgrn.open_run(tmp_path / "demo" / name).info["method"] for name in ("ot", "ode")] == ["ot", "ode"]
