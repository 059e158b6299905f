"""One file for each sample."""

import gzip

import numpy as np
import pandas as pd
import pytest

from dgrn import read_matrix
from dgrn.errors import InputError
from tests.support.loading import load_conditions, load_time_courses
from tests.support.refusals import refusal
from tests.support.tables import assert_table

NAMES = [f"ENST0000000{n}.{n % 3 + 1}" for n in range(10, 22)]
COUNTS = pd.DataFrame(
    np.random.default_rng(0).integers(5, 900, (12, 6)), NAMES, [f"WT_{t}h_{r}" for t in (0, 2, 6) for r in (1, 2)]
)
GENES = [f"GENE{n // 3}" for n in range(12)]
TOOLS = {  # a sample's file, its first lines, a gene's line, and its last lines
    "salmon": ("{}/quant.sf", "Name\tLength\tEffectiveLength\tTPM\tNumReads\n", "{0}\t900\t700.5\t{2}\t{1}.000\n", ""),
    "kallisto": (
        "{}/out/abundance.tsv",
        "target_id\tlength\teff_length\test_counts\ttpm\n",
        "{0}\t9\t7\t{1}\t{2}\n",
        "",
    ),
    "RSEM": (
        "{}.genes.results",
        "gene_id\ttranscript_id(s)\tlength\teffective_length\texpected_count\tTPM\tFPKM\n",
        "{0}\ta,b\t900\t700\t{1}.00\t{2}\t1\n",
        "",
    ),
    "STAR": ("{}_ReadsPerGene.out.tab", "N_unmapped\t9\t9\t9\nN_noFeature\t5\t99999\t5\n", "{0}\t1\t1\t{1}\n", ""),
    "HTSeq": ("{}.htseq.counts.txt.gz", "", "{0}\t{1}\n", "__no_feature\t77\n__ambiguous\t3\n"),
    "featureCounts": (
        "{}.txt",
        "# Program\nGeneid\tChr\tStart\tEnd\tStrand\tLength\tx.bam\n",
        "{0}\t1;1\t1;5\t3;9\t+;+\t8\t{1}\n",
        "",
    ),
    "plain": ("{}.csv", "gene,count\n", "{0},{1}\n", ""),
}


def write(folder, tool, table=COUNTS):
    name, top, line, bottom = TOOLS[tool]
    paths = [folder / name.format(sample) for sample in table]
    for path, (_, counts) in zip(paths, table.items(), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        content = (top + "".join(line.format(gene, n, n / 2) for gene, n in counts.items()) + bottom).encode()
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return paths


@pytest.mark.parametrize("tool", TOOLS)
def test_a_folder_a_pattern_or_a_list(tmp_path, tool):
    paths = write(folder := tmp_path / "quants", tool)
    (folder / "samples.tsv").write_text("sample\tcondition\na\tb\nc\td\n")
    (folder / "x.txt.summary").write_text("Status\tx.bam\nAssigned\t10\nUnassigned\t2\n")
    (listing := tmp_path / "files.txt").write_text("".join(f"{path.relative_to(tmp_path)}\n" for path in paths))
    for source in (folder, folder / TOOLS[tool][0].format("WT*"), paths, listing):
        assert_table(read_matrix(source), COUNTS)


def test_files_given_one_by_one_are_one_time_course(tmp_path):
    data = load_time_courses(write(tmp_path, "salmon"))
    assert [(list(course.times), course.counts.max()) for course in data.experiments] == [([0, 2, 6], 2)]


def test_estimated_counts_are_normalised_as_counts(tmp_path):
    for path in write(tmp_path, "salmon", COUNTS // 30):
        path.write_text(path.read_text().replace(".000", ".125"))
    notes = load_conditions(tmp_path, tmp_path, paired=True).notes
    assert any("because all values are counts" in note for note in notes)


def test_another_measure(tmp_path):
    write(tmp_path / "salmon", "salmon")
    assert_table(read_matrix(tmp_path / "salmon", measure="tpm"), COUNTS / 2)
    write(tmp_path / "star", "STAR")
    assert_table(read_matrix(tmp_path / "star", measure="unstranded"), COUNTS * 0 + 1)
    assert "NumReads" in refusal(read_matrix, tmp_path / "salmon", measure="FPKM")


def test_genes_are_matched_by_name(tmp_path):
    write(tmp_path, "kallisto")
    write(tmp_path, "kallisto", COUNTS.iloc[::-1, 1:2])
    assert_table(read_matrix(tmp_path), COUNTS)
    write(tmp_path, "kallisto", COUNTS.iloc[:9, 1:2])
    assert "lacks 3 of the 12" in refusal(read_matrix, tmp_path)
    assert read_matrix(tmp_path, empty_as_zero=True).iloc[9:, 1].tolist() == [0, 0, 0]


@pytest.mark.parametrize("kind", ["table", "headless", "frame", "gtf"])
def test_transcripts_are_summed_to_genes(tmp_path, kind):
    write(tmp_path / "quants", "salmon")
    known = pd.DataFrame({"TXNAME": [name.partition(".")[0] for name in NAMES], "GENEID": GENES})
    source = known.iloc[:, ::-1] if kind == "frame" else tmp_path / f"map.{kind}"
    if kind == "gtf":
        line = '1\tx\texon\t1\t9\t.\t+\t.\tgene_id "ENSG{1}"; transcript_id "{0}"; gene_name "{1}";\n'
        source.write_text("#!genome\n" + "".join(2 * line.format(*pair) for pair in zip(NAMES, GENES, strict=True)))
    elif kind != "frame":
        known.to_csv(source, index=False, header=kind == "table")
    assert_table(read_matrix(tmp_path / "quants", gene_map=source), COUNTS.groupby(GENES).sum())
    assert_table(read_matrix(COUNTS, gene_map=source), COUNTS.groupby(GENES).sum())


def test_a_map_that_does_not_fit():
    known = pd.DataFrame({"transcript": NAMES, "gene": GENES})
    assert "only 2 of the 12" in refusal(read_matrix, COUNTS, gene_map=known[:2])
    assert "several genes" in refusal(read_matrix, COUNTS, gene_map=pd.concat([known, known[:1].assign(gene="X")]))


@pytest.mark.parametrize(
    "text",
    [
        "a\t12\nb\t1234\nc\t0\n",
        "# by hand\r\n\r\na\t12\r\nb\t1234\r\nc\t0",
        "a ;12\nb ;1 234\nc ;0\n;\n",
        "c\t0\na\t12\n# moved\nb\t1234\n",
    ],
)
def test_a_later_file_may_be_saved_in_another_way(tmp_path, text):
    (tmp_path / "one.txt").write_text("a\t1\nb\t2\nc\t3\n")
    (tmp_path / "two.txt").write_bytes(text.encode())
    assert read_matrix(tmp_path).to_dict("list") == {"one": [1, 2, 3], "two": [12, 1234, 0]}


def test_a_point_among_a_later_files_counts_is_not_guessed(tmp_path):
    (tmp_path / "one.txt").write_text("a\t1\nb\t2\nc\t3\n")
    (tmp_path / "two.txt").write_text("a\t12\nb\t1.234\nc\t0\n")
    with pytest.raises(InputError, match="--decimal"):
        read_matrix(tmp_path)
    assert read_matrix(tmp_path, decimal=",")["two"].tolist() == [12, 1234, 0]


def test_each_files_columns_are_found_by_their_names(tmp_path):
    for path in write(tmp_path, "salmon")[1::2]:
        table = pd.read_csv(path, sep="\t")
        table[["Name", "Length", "EffectiveLength", "NumReads", "TPM"]].to_csv(path, sep="\t", index=False)
    assert_table(read_matrix(tmp_path), COUNTS)
