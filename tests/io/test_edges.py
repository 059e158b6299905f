import gzip

import pandas as pd
import pytest

from dgrn import InputError
from dgrn.data.options.reading import EdgeReading
from dgrn.io.edges import read_edges
from tests.support.refusals import refusal

PLAIN = [("TF", "NA"), ("0012", "SEPT2")]
SIGNED = [("TF", "NA", 1), ("0012", "SEPT2", -1)]
SCORED = [("TF", "NA", 2.5), ("0012", "SEPT2", 0.25)]
BOTH = [("TF", "NA", 2.5, 1), ("0012", "SEPT2", 0.25, -1)]
FILES = {
    "dgrn.tsv": ("regulator\ttarget\tscore\tsign\tq_value\nTF\tNA\t2.5\t1\t0\n0012\tSEPT2\t0.25\t-1\t1\n", BOTH),
    "unknown-sign.tsv": ("regulator\ttarget\tsign\nA\tB\t0\nB\tC\t1\n", [("A", "B", 0), ("B", "C", 1)]),
    "dream.tsv": ("TF\tNA\t1\n0012\tSEPT2\t1\nNA\tTF\t0\n", PLAIN),
    "dream-header.tsv": ("Gene1\tGene2\tType\nTF\tNA\t1\n0012\tSEPT2\t1\nNA\tTF\t0\n", PLAIN),
    "dream-signed.tsv": ("TF\tNA\t+\n0012\tSEPT2\t-\nNA\tTF\t0\n", SIGNED),
    "numbers-signed.tsv": ("TF\tNA\t1\n0012\tSEPT2\t-1\nNA\tTF\t0\n", SIGNED),
    "true-false.csv": ("TF,NA,TRUE\n0012,SEPT2,TRUE\nNA,TF,FALSE\n", PLAIN),
    "other-header.csv": ("up,down,is_true\nTF,NA,1\n0012,SEPT2,1\nNA,TF,0\n", PLAIN),
    "other-label.csv": ("TF,target,known,pmid\nTF,NA,yes,7\n0012,SEPT2,yes,8\nNA,TF,no,9\n", PLAIN),
    "refNetwork.csv": ("Gene1,Gene2,Type\nTF,NA,+\n0012,SEPT2,-\nTF,NA,+\n", SIGNED),
    "only-minus.csv": ("Gene1,Gene2,Type\nA,B,-\n", [("A", "B", -1)]),
    "rankedEdges.csv": ("Gene1\tGene2\tEdgeWeight\nTF\tNA\t2.5\n0012\tSEPT2\t-0.25\n", BOTH),
    "trrust.tsv": ("TF\tNA\tUnknown\t1\nTF\tNA\tActivation\t2;3\n0012\tSEPT2\tRepression\t4\n", SIGNED),
    "trrust-conflict.tsv": ("A\tB\tActivation\t1\nA\tB\tRepression\t2\n", [("A", "B", 0)]),
    "adjacencies.csv": (",TF,target,importance\n7,TF,NA,2.5\n3,0012,SEPT2,0.25\n4,TF,NA,0.1\n", SCORED),
    "genie3.txt": ('"regulatoryGene" "targetGene" "weight"\n"1" "TF" "NA" 2.5\n"2" "0012" "SEPT2" 0.25\n', SCORED),
    "excel.csv": ("\ufeffMy network;;\r\nTarget;Regulator;Score\r\nNA;TF;2,5\r\nSEPT2;0012;0,25\r\n;;\r\n", SCORED),
    "collectri.csv": ("source,target,weight\nTF,NA,1\n0012,SEPT2,-1\n", SIGNED),
    "list.txt": ("# edges\nTF NA\n0012 SEPT2\n", PLAIN),
    "entrez.tsv": ("7157\t4193\n4609\t1026\n1\t2\n", [("7157", "4193"), ("4609", "1026"), ("1", "2")]),
    "many.sif": ("lonely\nA pd B C\nB inhibits C\n", [("A", "B", 0), ("A", "C", 0), ("B", "C", -1)]),
    "spaces.sif": ("gene A\tactivates\tgene B\n", [("gene A", "gene B", 1)]),
    "reversed.tsv": ("#target\tregulator\tscore\nNA\tTF\t2.5\nSEPT2\t0012\t0.25\n", SCORED),
    "spaced.txt": ("# made today\n# target regulator score\nNA TF 2.5\nSEPT2 0012 0.25\n", SCORED),
    "p.tsv": ("TF\ttarget\tpvalue\nTF\tNA\t0.001\n0012\tSEPT2\t0.1\n", [("TF", "NA", 3), ("0012", "SEPT2", 1)]),
    "other-p.tsv": ("a\tb\tFDR\nTF\tNA\t0.001\n0012\tSEPT2\t0.1\n", [("TF", "NA", 3), ("0012", "SEPT2", 1)]),
    "aracne.txt": ("Regulator\tTarget\tpvalue\tMI\nTF\tNA\t0.1\t2.5\n0012\tSEPT2\t0\t0.25\n", SCORED),
    "links.txt": ("protein1 protein2 experiments combined_score\nTF NA 1 2.5\n0012 SEPT2 7 0.25\n", SCORED),
    "database.csv": ("source,gene1,gene2\nTRRUST,TF,NA\nChEA,0012,SEPT2\n", PLAIN),
    "omnipath.tsv": (
        "source\ttarget\tsource_genesymbol\ttarget_genesymbol\tis_directed\tis_stimulation\tis_inhibition\n"
        "P1\tP2\tTF\tNA\tTrue\tTrue\tFalse\nP3\tP4\t0012\tSEPT2\tTrue\tFalse\tTrue\n",
        SIGNED,
    ),
    "regulondb-10.txt": (
        "# Columns:\n# (1) Transcription Factor (TF) ID\n# (2) Transcription Factor (TF) name\n"
        "# (3) Gene ID regulated by the TF (regulated gene)\n# (4) Gene regulated by the TF (regulated gene)\n"
        "# (5) Regulatory effect of the TF on the regulated gene (+ activator, - repressor)\n# (6) Evidence\n#\n"
        "E1\tTF\tE2\tNA\t+\t[BPP, GEA]\t\nE3\t0012\tE4\tSEPT2\t-\t[GEA, SM]\t\n",
        SIGNED,
    ),
    "sets.gmt": ("TF 2329 ChIP-Seq Human\t\tNA,1.0\t\n0012_TARGET_GENES\thttp://x\tSEPT2\n", PLAIN),
    "scenic.gmt": ("TF(+)\ttf=TF\tNA\n0012(-)\ttf=0012\tSEPT2\n", SIGNED),
    "regulators-in-rows.csv": ("TF,NA,SEPT2,X\nTF,1,0,0\n0012,0,-1,0\n", SIGNED),
    "sif.txt": ("TF\tactivates\tNA\n0012\tinhibits\tSEPT2\n", SIGNED),
}


def rows(edges):
    return list(edges.itertuples(index=False, name=None))


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_its_edges(tmp_path, name):
    text, expected = FILES[name]
    (tmp_path / name).write_bytes(text.encode())
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(text.encode()))
    assert rows(read_edges(tmp_path / name)) == rows(read_edges(tmp_path / f"{name}.gz")) == expected
    assert rows(read_edges(read_edges(tmp_path / name))) == expected


def test_frames_are_read_by_name_or_by_position():
    assert rows(read_edges(pd.DataFrame([*SIGNED, ("NA", "TF", 0)]))) == SIGNED
    frame = pd.DataFrame(SCORED, columns=["TF", "target", "importance"])
    assert rows(read_edges(frame.iloc[:, ::-1])) == rows(read_edges(frame.set_index(["TF", "target"]))) == SCORED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no edges"),
        ("TP53\nMYC\n", "not a list of edges"),
        ("Gene2,Type\nA,+\nB,-\nC,+\n", "not a list of edges"),
        ("gene,S1,S2\nA,0.5,1.5\nB,2.5,3.5\n", "not a list of edges"),
        ("gene,S1,S2\nA,15,150\nB,25,35\nC,0,7\n", "not a list of edges"),
        (",A,B,C\nA,0,1,0\nB,0,0,1\nC,1,0,0\n", "--regulators-in rows or --regulators-in columns"),
        ("TF;target;weight\nA;B;1,234\nB;C;12\n", "thousands separators"),
        ("regulator,target\nA,B\nC,\n", "Row 3"),
        ("A,B,NaN\nB,C,0.5\nC,A,0.25\n", "Row 1 .* 'NaN', not a number"),
        ("regulator,target,sign\nA,B,1\nB,C,1\nC,A,(1)\n", "Row 4 .* not a number"),
    ],
)
def test_what_is_no_edge_table_is_refused(tmp_path, text, message):
    (tmp_path / "edges.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_edges(tmp_path / "edges.csv")


def test_columns_that_cannot_be_told_are_asked_for(tmp_path):
    for text, columns in (
        ("TF\t7018\tNA\t4512\nMYC\t12\tSEPT2\t4735\n", ("1", "3")),
        ("target,motif\nNA,TF\nSEPT2,0012\n", ("2", "1")),
        ("E1\tTF\tE2\tNA\nE3\tAB\tE4\tSEPT2\nE1\tTF\tE5\tMYC\n", ("2", "4")),
    ):
        (path := tmp_path / "edges.txt").write_text(text)
        assert f"--edge-columns {' '.join(columns)}" in refusal(read_edges, path)
        assert rows(read_edges(path, EdgeReading(edge_columns=columns)))[0] == ("TF", "NA")
    path.write_text("TF,target,chip,direction\nTF,NA,2.5,up\n0012,SEPT2,0.25,down\n")
    assert rows(read_edges(path, EdgeReading(edge_columns=["TF", "target", "chip", "direction"]))) == BOTH
    assert "no column 'peak'" in refusal(read_edges, path, EdgeReading(edge_columns=["TF", "peak"]))


def test_a_square_matrix_needs_its_direction():
    matrix = pd.DataFrame([[0, 0.5], [-2.0, 0]], ["A", "B"], ["A", "B"])
    assert "--regulators-in" in refusal(read_edges, matrix)
    assert rows(read_edges(matrix, EdgeReading(regulators_in="rows"))) == [("A", "B", 0.5, 1), ("B", "A", 2, -1)]
    assert rows(read_edges(matrix, EdgeReading(regulators_in="columns"))) == [("B", "A", 0.5, 1), ("A", "B", 2, -1)]


def test_a_matrixs_totals_are_no_genes(tmp_path):
    (tmp_path / "net.csv").write_text("target,A,B,Total\nx,1,0,1\ny,1,1,2\nz,0,-1,-1\nTotal,2,0,2\n")
    found = sorted(row[:2] for row in rows(read_edges(tmp_path / "net.csv")))
    assert found == [("A", "x"), ("A", "y"), ("B", "y"), ("B", "z")]


def test_public_references(shared_data):
    trrust = shared_data / "human" / "trrust_rawdata.human.tsv"
    pairs = {tuple(line.split("\t")[:2]) for line in trrust.read_text().splitlines()}
    assert sorted(row[:2] for row in rows(read_edges(trrust))) == sorted(pairs)
    unsigned = read_edges(shared_data / "dream4" / "DREAM4_GoldStandard_InSilico_Size100_1.tsv")
    signed = read_edges(shared_data / "dream4" / "insilico_size100_1_goldstandard_signed.tsv")
    assert len(unsigned) == 176
    assert set(rows(unsigned)) == {row[:2] for row in rows(signed)}
