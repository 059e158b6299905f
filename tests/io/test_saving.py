"""The ordinary ways of saving a sheet, a list or an edge table all read alike."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest

from dgrn.data.names import as_names
from dgrn.data.options.reading import Reading
from dgrn.io import read_names
from dgrn.io.edges import read_edges
from dgrn.io.sheets import read_sample_sheet


def saved(table, folder, rng):
    """The table's file, saved in a random way, and the options that it needs."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    if rng.random() < 0.15:
        table.to_excel(path := folder / "table.xlsx", index=False, startrow=pick(0, 2), startcol=pick(0, 1))
        return path, Reading()
    sep, end = pick(",", "\t", ";"), pick("\n", "\r\n")
    quoting, numbered = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), pick(False, False, "pandas", "R")
    text = table.set_axis(range(1, len(table) + 1)).to_csv(
        sep=sep,
        decimal="," if sep == ";" else ".",
        quoting=quoting,
        index=bool(numbered),
        index_label=numbered != "R" and None,
    )
    lines = text.splitlines()
    if not numbered and table.shape[1] > 1:
        lines = pick(lines, lines, [line + sep for line in lines], [line.replace(sep, sep + " ") for line in lines])
        if quoting == csv.QUOTE_MINIMAL:
            lines[0] = pick("", "", "#") + lines[0]
        lines = pick([], [], ["Supplementary table 2", ""]) + lines
    lines = pick([], ["# exported from the lab's database"]) + lines + pick([], [""], ["", ""])
    if rng.random() < 0.3:
        lines.insert(-3, "")
    encoding = pick("utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252")
    content, path = (end.join(lines) + pick(end, "")).encode(encoding), folder / pick("table.txt", "table.csv.gz")
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path, Reading(encoding=() if "utf-8" in encoding else encoding)


def repeated(rng, *values):
    """Short files are split in Python, and long ones by Arrow."""
    count = rng.choice([6, 90])
    return [
        [
            value.format(n) if isinstance(value, str) else value
            for n, value in zip(range(count), own * count, strict=False)
        ]
        for own in values
    ]


@pytest.mark.parametrize("seed", range(40))
def test_sheets(tmp_path, seed):
    rng = np.random.default_rng(seed)
    columns = repeated(rng, ["lib {}", "00{}"], ["drug", "control", "5 µM drug"], [0, 0.5, 24])
    sheet = pd.DataFrame(dict(zip(("sample", "condition", "time"), columns, strict=True)))
    found = read_sample_sheet(*saved(sheet, tmp_path, rng))
    assert found[["sample", "condition"]].to_numpy().tolist() == sheet[["sample", "condition"]].to_numpy().tolist()
    assert [float(time.replace(",", ".")) for time in as_names(found["time"])] == list(sheet["time"])


@pytest.mark.parametrize("seed", range(40))
def test_lists(tmp_path, seed):
    rng = np.random.default_rng(seed)
    names, kinds = repeated(rng, ["TP{}", "00{}", "HLA-{}"], ["bZIP", "zinc finger, µ type"])
    table = pd.DataFrame({"Gene symbol": names, "family": kinds})
    assert read_names(*saved(table.iloc[:, : 1 + seed % 2], tmp_path, rng)) == names


@pytest.mark.parametrize("seed", range(40))
def test_edge_tables(tmp_path, seed):
    rng = np.random.default_rng(seed)
    columns = repeated(rng, ["TF", "NA"], ["SEPT{}", "00{}"], [2.5, 0.25, 1e-5], [1, -1], ["ChIP, weak"])
    edges = pd.DataFrame(dict(zip(("regulator", "target", "score", "sign", "evidence"), columns, strict=True)))
    found = read_edges(*saved(edges.iloc[:, rng.permutation(5)], tmp_path, rng))
    assert found.to_numpy().tolist() == edges.iloc[:, :4].to_numpy().tolist()
