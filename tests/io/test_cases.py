"""Made-up files in the layouts of public ones. Each was once misread in silence, or refused though ordinary."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dgrn
from dgrn.cli import main
from dgrn.io import read_names
from dgrn.io.edges import read_edges
from tests.support.loading import load_conditions, load_time_courses
from tests.support.refusals import offered, refusal

CASES = Path(__file__).parent / "cases"
GENES = ["ABC1", "DEF2", "GHK3", "LMN4", "PQR5", "STV6", "WXY7", "BCD8"]


def times(source, **options):
    """Each course's times, and its most replicates."""
    data = load_time_courses(source, linear=True, **options)
    return [(list(course.times), course.counts.max()) for course in data.experiments]


def pairs(edges):
    return list(edges.itertuples(index=False, name=None))


@pytest.fixture
def case(request, monkeypatch):
    monkeypatch.chdir(CASES / request.node.originalname.removeprefix("test_").replace("_", "-"))


pytestmark = pytest.mark.usefixtures("case")


def test_blank_means_zero():
    message = refusal(load_conditions, "before.tsv", "after.tsv", paired=True)
    assert offered(message, "--ignore-columns") == ["soft tissue"]
    assert "--empty-as-zero" in message
    assert load_conditions("before.tsv", "after.tsv", paired=True, ignore_columns="soft tissue").pairs == 6
    data = load_conditions("before.tsv", "after.tsv", paired=True, empty_as_zero=True)
    assert (len(data.genes), data.pairs) == (8, 7)
    assert dgrn.read_matrix("before.tsv", empty_as_zero=True).loc["ABC1", "soft tissue"] == 0


def test_commented_edge_header():
    assert list(read_edges("string.tsv")["score"]) == [0.99, 0.7, 0.5, 0.4]
    assert dgrn.evaluate("string.tsv", "reference.tsv").aupr == 1


def test_conditions_averaged():
    assert times("matrix.tsv", sample_sheet="samples.csv") == times("matrix.tsv") == [([0, 2, 6, 24], 2)] * 2
    data = load_time_courses("merged.xlsx", linear=True)
    found = {
        course.condition: own.values[0].tolist() for course, own in zip(data.courses, data.experiments, strict=True)
    }
    assert found == {"WT": [6.99, 8.17, 2.01, 2.47], "KO": [7.4, 6.16, 6.77, 8.97]}


def test_digit_led_ids():
    assert "long form" in refusal(times, "long.tsv")


@pytest.mark.parametrize(("name", "true"), [("course.csv", ([2, 6, 10, 14], 3)), ("renamed.csv", ([0, 4, 8, 12], 2))])
def test_dotted_replicates(name, true):
    replicates, decimals = offered(refusal(times, name), "--name-pattern")
    assert times(name, name_pattern=replicates) == [true]
    assert len(times(name, name_pattern=decimals)[0][0]) == 4 * true[1]


@pytest.mark.parametrize(("name", "encoding"), [("unicode_text.txt", "utf-16"), ("windows.csv", "cp1252")])
def test_excel_encodings(name, encoding):
    assert encoding in offered(refusal(dgrn.read_matrix, name), "--encoding")
    for given in (encoding, ["utf-8", f"{name}={encoding}"]):
        assert dgrn.read_matrix(name, encoding=given).loc["ABC1"].tolist() == [5.29, 5.05, 3.94, 7.92, 8.21, 2.28]


def test_file_per_sample():
    for source in ("quants", "quants/*/quant.sf", ["quants/s1/quant.sf", "quants/s2/quant.sf"]):
        assert dgrn.read_matrix(source).loc["ABC1"].to_dict() == {"s1": 8.18, "s2": 1.28}
    for pair in (("quants/s1/quant.sf", "quants/s2/quant.sf"), ("htseq.txt", "star.tab"), ("star.tab", "htseq.txt")):
        assert "one sample's output" in refusal(load_conditions, *pair)


def test_gmt_as_edges():
    assert pairs(read_edges("regulons.gmt")) == [("abcR", "defA"), ("abcR", "defB"), ("ghkS", "lmnC")]
    assert dgrn.evaluate("ranking.tsv", "regulons.gmt").aupr == 1


def test_illumina_sheet():
    data = load_conditions("matrix.tsv", sample_sheet="SampleSheet.csv")
    assert list(data.after_samples) == [f"treated{n}" for n in range(6)]


def test_merged_time_header():
    assert times("course.xlsx") == [([0, 2, 6, 24], 3)]
    assert load_time_courses("course.xlsx", linear=True).experiments[0].values[0, 0] == pytest.approx(8.28 / 3)
    data = load_conditions("conditions.xlsx")
    assert data.before[0].tolist() == [5.43, 7.46, 4.73, 5.96, 7.55, 6.42]
    assert data.after[0].tolist() == [6.13, 4.25, 5.47, 4.17, 6.95, 4.04]


def test_no_row_names():
    assert "--samples-in-rows" in refusal(load_conditions, "before.tsv", "after.tsv", paired=False)
    assert "without row names" in refusal(times, "before.tsv")
    assert "times" in refusal(times, "before.tsv", samples_in_rows=True)
    found = dgrn.read_matrix("before.tsv", samples_in_rows=True)
    assert list(found.index) == GENES
    np.testing.assert_array_equal(found.T, pd.read_csv("before.tsv", sep="\t"))


def test_reference_id_columns():
    assert pairs(read_edges("reference.tsv"))[:2] == [("abcR", "defA", 1), ("abcR", "defB", -1)]
    assert dgrn.evaluate("ranking.tsv", "reference.tsv").aupr == 1


def test_reference_matrix_or_xlsx():
    assert pairs(read_edges("gold.tsv")) == [("abcR", "defA", 1), ("abcR", "defB", -1), ("ghkS", "lmnC", 1)]
    assert dgrn.evaluate("ranking.tsv", "gold.tsv").aupr == dgrn.evaluate("ranking.tsv", "edges.xlsx").aupr == 1


def test_reference_regulator_case(capsys):
    assert main(["evaluate", "ranking.tsv", "reference.tsv"]) == 2
    assert "only in another letter case" in capsys.readouterr().err
    assert dgrn.evaluate("ranking.tsv", "reference.tsv", ignore_case=True).aupr == 1


def test_seuratdisk_raw():
    assert list(dgrn.read_matrix("cells.h5ad", layer="raw").index) == GENES


def test_sheet_row_per_file():
    data = load_conditions("matrix.tsv", sample_sheet="samples.csv")
    assert list(data.before_samples) == [f"control{n}" for n in range(6)]
    assert "different rows" in refusal(load_conditions, "matrix.tsv", sample_sheet="samples.csv", subject="fastq_1")


def test_statistics_as_samples():
    assert list(dgrn.read_matrix("before.csv")) == [f"b{n}" for n in range(6)]


def test_tf_table_with_no_rows():
    assert read_names("tfs.csv") == ["ABC1", "DEF2"]
    data = load_conditions("before.tsv", "after.tsv", regulators="tfs.csv")
    assert any("Left out 2 rows of tfs.csv" in note for note in data.notes)


@pytest.mark.parametrize(
    ("name", "true"),
    {
        "alpha": ([0, 7, 14], 1),
        "dash": ([0, 1, 2], 2),
        "embryo": ([10.5, 11.5, 12.5], 1),
        "letter": ([0, 2, 4], 2),
        "prefix": ([0, 30, 60], 2),
        "stage": ([6, 8, 10], 1),
    }.items(),
)
def test_time_names(name, true):
    assert times(f"{name}.csv") == [true]
    assert f"from the names: {', '.join(map(str, true[0]))} " in str(dgrn.inspect(f"{name}.csv"))


def test_time_unit_column():
    assert times("matrix.tsv", sample_sheet="samples.csv") == [([0, 30, 120, 360], 1)]
