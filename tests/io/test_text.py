"""The ordinary ways of saving one table all read the same, and the ambiguous ones are refused with the cause."""

import csv
import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from dgrn.errors import InputError
from dgrn.io import read_matrix, read_names
from dgrn.io.grids import read_grid
from tests.support.tables import GENES, TABLE, assert_table


def read(tmp_path, content, name="table.txt", **options):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_matrix(path, **options)


@pytest.mark.parametrize(
    ("sep", "decimal"), [(",", "."), ("\t", "."), (";", ","), (";", "."), ("\t", ","), (" ", "."), (",", ",")]
)
def test_every_combination_of_saving_choices(tmp_path, sep, decimal):
    corners = ["gene", "", False]  # False is R's header, one cell short
    quotings = [csv.QUOTE_MINIMAL, csv.QUOTE_ALL]
    tops = ["", "\ufeff", "Expression in liver; batch 2\n\n", '# made by "a tool, v1\n# 1 2 3\n']
    for corner, quoting, end, top in itertools.product(corners, quotings, ["\n", "\r\n", "\r"], tops):
        saved = TABLE.to_csv(sep=sep, decimal=decimal, index_label=corner, quoting=quoting, lineterminator=end)
        assert_table(read(tmp_path, top.replace("\n", end) + saved))


def lines(change):
    return "\n".join(change(TABLE.to_csv().splitlines())) + "\n"


WAYS = {
    "aligned by spaces": TABLE.rename_axis(None).to_string(),
    "no last line end": TABLE.to_csv().rstrip(),
    "space after commas": TABLE.to_csv().replace(",", ", "),
    "space after commas, quoted": TABLE.to_csv(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "trailing delimiters": lines(lambda rows: [row + ",," for row in rows]),
    "trailing delimiter below the header": lines(lambda rows: rows[:1] + [row + "," for row in rows[1:]]),
    "trailing delimiter in the header": lines(lambda rows: [rows[0] + ",", *rows[1:]]),
    "empty first column": lines(lambda rows: ["," + row for row in rows]),
    "padded title": lines(lambda rows: ["Table S1,,,,,,", "Date,2024,,,,,", ",,,,,,", *rows]),
    "sep line": "sep=;\n" + TABLE.to_csv(sep=";"),
    "commented header": "#" + TABLE.to_csv(sep="\t"),
    "savetxt header": "# " + TABLE.to_csv(sep=" "),
    "empty lines": lines(lambda rows: [*rows[:3], "", "  ", ",,,,,,", *rows[3:], "", ""]),
    "comments below": lines(lambda rows: [*rows[:3], "# checked", "#old,1,2,3,4,5,6", *rows[3:], "# end"]),
    "footnote": lines(lambda rows: [*rows, "", "Values are means"]),
    "header twice": lines(lambda rows: [*rows[:5], rows[0], *rows[5:]]),
    "group row above": lines(lambda rows: [",liver,,,kidney,,", *rows]),
    "group row below": lines(lambda rows: [rows[0], "tissue,a,a,a,b,b,b", *rows[1:]]),
    "total row": lines(lambda rows: [*rows, "Total,1,2,3,4,5,6"]),
    "HTSeq rows": lines(lambda rows: [*rows, "__no_feature,1,2,3,4,5,6", "__ambiguous,1,2,3,4,5,6"]),
    "STAR rows": lines(lambda rows: [rows[0], "N_unmapped,1,2,3,4,5,6", *rows[1:]]),
    "pandas row numbers": TABLE.reset_index().to_csv(),
    "R row numbers": TABLE.reset_index().set_axis(range(1, 11)).to_csv(sep="\t", index_label=False),
    "names last": TABLE.assign(symbol=GENES).to_csv(index=False),
    "annotations": TABLE.assign(Description="binds DNA, weakly; 3' end", Length=900, entrez_id=7, padj=0.1).to_csv(),
    "line break in an annotation": TABLE.assign(Description="binds\nDNA, weakly").to_csv(),
    "GTEx row numbers": TABLE.rename_axis("Name").reset_index().rename_axis("id").to_csv(sep="\t"),
    "exponents": TABLE.to_csv(float_format="%.10E"),
    "thousands commas": TABLE.map("{:,}".format).to_csv(),
    "thousands points": TABLE.map(lambda x: f"{x:_}".replace(".", ",").replace("_", ".")).to_csv(sep=";"),
    "thousands spaces": TABLE.map(lambda x: f"{x:_}".replace(".", ",").replace("_", "\u00a0")).to_csv(sep=";"),
    "GCT 1.2": "#1.2\n10\t6\n" + TABLE.assign(Description=range(10)).iloc[:, [6, *range(6)]].to_csv(sep="\t"),
    "GCT 1.2 from Excel": "#1.2\t\t\t\t\t\t\t\n10\t6\t\t\t\t\t\t\n"
    + TABLE.assign(Description="na").iloc[:, [6, *range(6)]].to_csv(sep="\t"),
    "GCT 1.3": "#1.3\n10\t6\t1\t1\nid\tscore\tS0\tS1\tS2\tS3\tS4\tS5\nage\tna\t1\t2\t3\t4\t5\t6\n"
    + TABLE.assign(score=0.5).iloc[:, [6, *range(6)]].to_csv(sep="\t", header=False),
}


@pytest.mark.parametrize("way", WAYS)
def test_ways_of_saving(tmp_path, way):
    assert_table(read(tmp_path, WAYS[way]))


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed(tmp_path, suffix):
    TABLE.to_csv(path := tmp_path / f"table.csv.{suffix}")
    assert_table(read_matrix(path))
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(InputError, match="Cannot read"):
        read_matrix(path)


def test_numbers_as_names_stay_as_typed(tmp_path):
    table = TABLE.set_axis([f"{n:04}" for n in range(10)]).set_axis(["01", "02", "3", "4", "1e5", "6.0"], axis=1)
    assert_table(read(tmp_path, table.to_csv()), table)


def test_what_lies_beyond_the_first_lines(tmp_path):
    table = pd.DataFrame(7.0, [f"G{n}" for n in range(200)], TABLE.columns)
    table.iloc[150, 2], table.iloc[160, 0] = 1.25, np.nan
    saved = table.to_csv(sep=";", decimal=",", float_format="%g", na_rep="#N/A")
    assert_table(read(tmp_path, saved), table)
    with pytest.raises(InputError, match="row G150, column S2: '<0,1' is not a number"):
        read(tmp_path, saved.replace("1,25", "<0,1"))


@pytest.mark.parametrize(
    ("sep", "group", "decimal"), [("\t", ",", "."), (",", ",", "."), (";", ".", ","), ("\t", ".", ",")]
)
def test_grouped_counts_need_the_decimal_mark(tmp_path, sep, group, decimal):
    counts = TABLE.round().astype(int)
    saved = counts.map(lambda x: f"{x:,}".replace(",", group)).to_csv(sep=sep)
    with pytest.raises(InputError, match="thousands separator"):
        read(tmp_path, saved)
    assert_table(read(tmp_path, saved, decimal=decimal), counts)


@pytest.mark.parametrize("decimal", ".,")
def test_three_decimals_are_not_thousands(tmp_path, decimal):
    table = (1 + TABLE / 300).round(3)
    assert_table(read(tmp_path, table.to_csv(sep=";", decimal=decimal, float_format="%.3f")), table)


REFUSED = {
    "is empty": "",
    "no rows of values": "gene,a,b\n",
    "one column": "TP53\nMYC\n",
    "no header": TABLE.to_csv(header=False),
    "no header: its table starts with DIABLO": "DIABLO,7.5,8.1,9.3\nMYC,1.1,5,3\nEGFR,4,1,2\n",
    "no header: its table starts with ID1": "ID1,10,20,33\nMYC,1,5,3\nEGFR,4,1,2\n",
    "quotation mark on line 7": TABLE.to_csv().replace("HLA-A", '"HLA-A'),
    "quotation mark on line 2": TABLE.assign(about="kinase").to_csv().replace("kinase", '"kinase', 1),
    "no gene names": TABLE.to_csv(index=False),
    "not UTF-8": TABLE.to_csv().encode("utf-16"),
    "not UTF-8 text": TABLE.rename({"MAX": "Gène"}).to_csv().encode("cp1252"),
    "Line 11 .* cut short": TABLE.to_csv()[:-25],
    "Line 7 .* delimiter inside a name": TABLE.to_csv().replace("HLA-A", "HLA,A"),
    "both decimal points": TABLE.to_csv(sep=";").replace(".", ",", 5),
    "no name in the header": TABLE.to_csv().replace("S3", ""),
    "long form": TABLE.reset_index().melt("gene", var_name="sample").to_csv(index=False),
    "says it has 12 genes": WAYS["GCT 1.2"].replace("10\t6", "12\t6"),
    "the limit is 1,000,000": WAYS["GCT 1.2"].replace("10\t6", "2000000\t6"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_cause(tmp_path, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, REFUSED[cause])


def test_choosing_and_ignoring_columns(tmp_path):
    saved = TABLE.assign(symbol=list("ABCDEFGHIJ"), band="12%").to_csv()
    with pytest.raises(InputError, match="--ignore-columns band"):
        read(tmp_path, saved)
    found = read(tmp_path, saved, gene_column="symbol", ignore_columns=["band", "S1"])
    assert_table(found, TABLE.set_axis(list("ABCDEFGHIJ")).drop(columns="S1"))
    with pytest.raises(InputError, match="S9, but the input has no such column"):
        read(tmp_path, saved, ignore_columns=["band", "S9"])


@pytest.mark.parametrize(
    "content",
    [
        "TP53\nNA\n0012\n",
        "\ufeff# factors\r\nTP53 \r\n\r\nNA\r\n0012\r\nTP53",
        "Gene symbol\nTP53\nNA\n0012\n",
        "TP53, NA, 0012\n",
        '"","x"\n"1","TP53"\n"2","NA"\n"3","0012"\n',
        '"x"\n"1" "TP53"\n"2" "NA"\n"3" "0012"\n',
        "Ensembl ID\tSymbol\nE1\tTP53\nE2\tNA\nE3\t0012\n",
        "TP53  # guardian\nNA\n0012\n",
    ],
)
def test_lists_of_names(tmp_path, content):
    (path := tmp_path / "names.txt").write_bytes(content.encode())
    assert read_names(path) == ["TP53", "NA", "0012"]


def test_a_list_in_python_is_not_a_path():
    assert read_names(pd.Index(["B", " A", "B"])) == ["B", "A"]
    with pytest.raises(InputError, match="in Python, a list"):
        read_names("G4")


def test_strings_keep_their_line_numbers(tmp_path):
    (path := tmp_path / "edges.csv").write_text('# edges\nfrom;to;weight\nNA;"a;b";1,5\n\n0012;c;\n')
    found = read_grid(path, None, 100, "").rows
    assert found.to_numpy().tolist() == [["from", "to", "weight"], ["NA", "a;b", "1,5"], ["0012", "c", ""]]
    assert list(found.index) == [2, 3, 5]


def test_reading_text_imports_no_heavy_library(tmp_path):
    TABLE.to_csv(path := tmp_path / "table.csv")
    code = (
        "import sys, tests.support.loading as m; m.load_conditions(*sys.argv[1:] * 2, paired=True); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True, check=True).stdout
    assert not {"numba", "scipy", "anndata", "h5py", "zarr", "dask"} & set(loaded.split())
