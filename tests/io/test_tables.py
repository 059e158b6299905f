"""Tables with a column for each sample."""

import csv

import numpy as np
import pandas as pd
import pytest

from dgrn.io.tables import read_table, write_table

AWKWARD = ["=1+1", "-dox", "'tis", 'a "b", c', "tab\there", "NA", "0012", "β"]


@pytest.mark.parametrize("samples", [20, 100_000])
@pytest.mark.parametrize("names", [AWKWARD, list("ABCDEFGH")])
def test_a_table_of_samples_reads_back_exactly_and_holds_no_formula(tmp_path, samples, names):
    columns = [*names, *(f"AAACATACCAGAAA-{n}" for n in range(samples - len(names)))]
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(size=(len(names), samples)).astype(np.float32), columns=columns
    )
    frame.insert(0, "regulator", names)
    kinds = write_table(frame, path := tmp_path / "activity.tsv")
    assert read_table(path, kinds).equals(frame)
    with path.open(encoding="utf-8", newline="") as file:
        lines = list(csv.reader(file, delimiter="\t"))
    assert {len(line) for line in lines} == {samples + 1}
    assert not [name for name in [*lines[0], *(line[0] for line in lines)] if name[0] in "=-+@"]


def test_a_wide_table_is_spelled_in_blocks_as_a_narrow_one_is(tmp_path, monkeypatch):
    values = np.random.default_rng(0).normal(size=(7, 30)).round(1).astype(np.float32)
    values[2, :4] = 3e30, np.inf, -0.0, 1e-20
    frame = pd.DataFrame(values).add_prefix("cell")
    frame.insert(0, "regulator", [f"R{k}" for k in range(7)])
    write_table(frame, tmp_path / "narrow.tsv")
    monkeypatch.setattr("dgrn.io.tables.WIDE", 10)
    monkeypatch.setattr("dgrn.io.tables.WIDE_VALUES", 70)
    kinds = write_table(frame, tmp_path / "wide.tsv")
    assert (tmp_path / "wide.tsv").read_bytes() == (tmp_path / "narrow.tsv").read_bytes()
    pd.testing.assert_frame_equal(read_table(tmp_path / "wide.tsv", kinds), frame)
