"""dgrn inspect says what a run would understand."""

import numpy as np
import pandas as pd
import pytest

import dgrn
from dgrn.cli import main
from tests.support.loading import load_time_courses

NAMES = [f"{arm}_{time}_{n}" for arm in ("WT", "KO") for time in ("0min", "30min", "2h") for n in (1, 2)]
COUNTS = pd.DataFrame(np.random.default_rng(0).poisson(200, (30, 12)), [f"G{n}" for n in range(30)], NAMES)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    COUNTS.assign(padj=0.5).to_csv("course.csv")
    COUNTS.set_axis([f"lib{n}" for n in range(12)], axis=1).to_csv("matrix.csv")
    sheet = {"sample": [f"lib{n}" for n in range(12)], "condition": ["ctrl", "drug"] * 6, "age": range(40, 52)}
    pd.DataFrame(sheet).to_csv("samples.csv", index=False)
    (tmp_path / "prior.tsv").write_text("#target\tTF\tmode\tpvalue\tpmid\nG1\tG0\t+\t0.01\t7\nG2\tG0\t-\t0.1\t8\n")
    (tmp_path / "plain.tsv").write_text("G0\tG1\t1\nG0\tG2\t0\nG1\tG2\t1\n")
    (tmp_path / "tfs.txt").write_text("G0\nG1\n")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (
            "course.csv",
            ["30 genes x 12 samples", "not read as expression: padj", "0, 30, 120 min; 2 replicates", "KO (6), WT (6)"],
        ),
        ("matrix.csv --sample-sheet samples.csv", ["ctrl (6), drug (6)", "whole numbers from", "values are counts"]),
        ("matrix.csv --sample-sheet samples.csv --where condition=drug", ["Kept the 6 of 12"]),
        ("prior.tsv", ["regulator 'TF', target 'target', score 'pvalue' (the lower", "sign 'mode'; not used: pmid"]),
        ("plain.tsv", ["2 edges from 2 regulators", "1 row"]),
        ("samples.csv tfs.txt", ["sample sheet of 12 rows", "condition: ctrl (6)", "list of 2 names"]),
    ],
)
def test_what_is_printed(capsys, tmp_path, arguments, said):
    before = set(tmp_path.iterdir())
    assert main(["inspect", *arguments.split()]) == 0
    printed = capsys.readouterr().out
    assert [part for part in said if part not in printed] == []
    assert set(tmp_path.iterdir()) == before


def test_a_run_starts_with_the_same_lines():
    notes = load_time_courses("course.csv").notes
    assert any("0, 30, 120 min" in note for note in notes)
    assert set(notes) <= set(dgrn.inspect("course.csv").lines)


def test_a_doubt_is_the_refusal_that_a_run_gives(capsys):
    COUNTS.set_axis([f"CT{time}.{n}" for time in (2, 6, 10, 14) for n in (1, 2, 3)], axis=1).to_csv("course.csv")
    assert main(["inspect", "course.csv"]) == 2
    assert "--name-pattern" in capsys.readouterr().err
