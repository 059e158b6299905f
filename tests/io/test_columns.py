"""Which columns and rows of a table are expression, and what its header says of the samples."""

import anndata
import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import dgrn
from dgrn import read_matrix
from tests.support.loading import load_conditions, load_time_courses
from tests.support.refusals import offered, refusal
from tests.support.tables import TABLE, assert_table

IDS = [61352, 7157, 4609, 1, 2064, 672, 675, 1956, 5290, 3845]


def saved(tmp_path, frame, **options):
    frame.to_csv(path := tmp_path / "table.csv", **options)
    return path


@pytest.mark.parametrize("header", ["GeneID", "EntrezGene", "NCBI Gene ID", "code", "Unnamed: 0"])
@pytest.mark.parametrize("counts", [False, True])
def test_numeric_gene_ids(tmp_path, header, counts):
    table = (TABLE.round() if counts else TABLE).set_axis(pd.Index(IDS, name=header))
    table.reset_index().to_parquet(tmp_path / "table.parquet")
    table.to_excel(tmp_path / "table.xlsx")
    expected = table.rename(str)
    for source in (table.reset_index(), tmp_path / "table.parquet", tmp_path / "table.xlsx", saved(tmp_path, table)):
        assert_table(read_matrix(source), expected)
    assert_table(read_matrix(saved(tmp_path, table.reset_index())), expected)
    table.insert(0, "symbol", list("ABCDEFGHIJ"))
    assert list(read_matrix(saved(tmp_path, table))) == list(TABLE)


@pytest.mark.parametrize(
    "genes", [["TP53", "MYC", "EGFR", "KRAS", "SOX2", "GATA3", "JUN"], [f"G{n}" for n in range(7)]]
)
@pytest.mark.parametrize("draw", ["uniform", "integers"])
def test_samples_in_rows_without_names(tmp_path, genes, draw):
    table = pd.DataFrame(getattr(np.random.default_rng(0), draw)(0, 9_000, (8, 7)), columns=genes)
    path = saved(tmp_path, table, index=False)
    assert "--samples-in-rows" in refusal(read_matrix, path)
    assert_table(read_matrix(path, samples_in_rows=True), table.T.rename(columns=lambda row: f"row{row + 1}"))


def test_rows_whose_names_start_as_comments_do(tmp_path):
    table = TABLE.rename({"TP53": "#12", "MAX": "%GC"})
    assert_table(read_matrix(path := saved(tmp_path, table)), table)
    assert "2 rows of table.csv as data, not as comments: #12, %GC" in str(dgrn.inspect(path))
    table.to_excel(tmp_path / "table.xlsx")
    assert_table(read_matrix(tmp_path / "table.xlsx"), table)
    path.write_text(TABLE.to_csv() + "# no longer used:\n#OLD,1,2,3,4,5,6\n")
    assert_table(read_matrix(path))
    assert "line 13 of table.csv as a comment: #OLD" in str(dgrn.inspect(path))


@pytest.mark.parametrize(
    "names",
    [
        "baseMean log2FoldChange lfcSE stat pvalue padj",
        "logFC AveExpr t P.Value adj.P.Val B",
        "logFC logCPM F PValue FDR",
        "logFC logCPM LR PValue FDR",
        "log2(fold_change) test_stat p_value q_value",
        "S0_count_variance S0_count_uncertainty_var S0_count_dispersion_var FPKM_conf_lo FPKM_conf_hi",
        "log2FC_KOvsWT stat_KOvsWT padj_KOvsWT",
        "WT_mean WT_sd",
    ],
)
def test_statistics_beside_the_samples(names):
    statistics = pd.DataFrame(1.5, TABLE.index, names.split())
    assert_table(read_matrix(TABLE.join(statistics)))
    assert_table(read_matrix(statistics.join(TABLE)))


def test_what_only_resembles_a_statistic():
    for names in (list("ABCDEF"), ["stat", "sd", "t", "w", "y", "B"], [f"{hour}h_mean" for hour in range(6)]):
        table = TABLE.set_axis(names, axis=1)
        assert_table(read_matrix(table), table)
    course = pd.DataFrame({"time": [0, 1, 2], "P": [1.0, 2, 3], "T": [3.0, 1, 2]})
    assert list(read_matrix(course, samples_in_rows=True).index) == ["P", "T"]
    assert list(read_matrix(TABLE.set_axis(list("ABCDEF"), axis=1).assign(padj=0.1))) == list("ABCDEF")


def test_several_measures_of_each_sample():
    table = TABLE.round().add_suffix("_count").join(TABLE.add_suffix("_FPKM"))
    assert offered(refusal(read_matrix, table), "--measure") == ["count", "FPKM"]
    assert_table(read_matrix(table, measure="FPKM"))


def test_typed_numbers_among_text(tmp_path):
    table = (TABLE / 1_000).round(3).astype(object)
    mixed = table.copy()
    table.iloc[0, 0], mixed.iloc[0, 0] = 2.5, "2,5"
    mixed.to_excel(tmp_path / "table.xlsx")
    for source in (mixed, tmp_path / "table.xlsx"):
        assert_table(read_matrix(source), table)
        assert_table(read_matrix(source, decimal=","), table)


HEADERS = {
    "times over replicates": ["gene,0h,,2h,,6h,", ",1,2,1,2,1,2"],
    "the name below": [",0,,2,,6,", "gene,rep1,rep2,rep1,rep2,rep1,rep2"],
    "repeated": ["gene,0h,0h,2h,2h,6h,6h", ",a,b,a,b,a,b"],
    "times over samples": [",0 h,,2 h,,6 h,", "gene,S0,S1,S2,S3,S4,S5"],
    "labelled rows": ["time,0,0,2,2,6,6", "replicate,1,2,1,2,1,2"],
    "a row of times": ["gene,S0,S1,S2,S3,S4,S5", "time,0,0,2,2,6,6"],
    "pandas": ["time,0,0,2,2,6,6", "rep,1,2,1,2,1,2", "gene,,,,,,"],
    "with a gap": ["gene,0h,,2h,,6h,", ",,,,,,", ",1,2,1,2,1,2"],
    "under a title": ["Table 2,,,,,,", ",,,,,,", "gene,0h,,2h,,6h,", ",1,2,1,2,1,2"],
}


@pytest.mark.parametrize("header", HEADERS)
def test_headers_of_several_rows(tmp_path, header):
    (path := tmp_path / "table.csv").write_text("\n".join([*HEADERS[header], TABLE.to_csv(header=False)]))
    data = load_time_courses(path, linear=True)
    (course,) = data.experiments
    assert list(course.times) == [0, 2, 6]
    np.testing.assert_allclose(course.values, TABLE.T.groupby([0, 0, 2, 2, 6, 6]).mean().T.loc[data.genes])


def test_conditions_over_times_over_replicates(tmp_path):
    columns = pd.MultiIndex.from_product([["WT", "KO"], [0, 30, 60], [1, 2]])
    table = pd.concat([TABLE, 2 * TABLE], axis=1).set_axis(columns, axis=1)
    table.to_excel(tmp_path / "table.xlsx")
    for source in (table, tmp_path / "table.xlsx", saved(tmp_path, table)):
        data = load_time_courses(source, linear=True, normalise="off")
        found = {course.condition: own for course, own in zip(data.courses, data.experiments, strict=True)}
        assert [(list(own.times), own.counts.max()) for own in found.values()] == [([0, 30, 60], 2)] * 2
        np.testing.assert_allclose(found["KO"].values, 2 * found["WT"].values)
        assert load_conditions(source, normalise="off").after.sum() == pytest.approx(2 * TABLE.sum().sum())


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix])
def test_h5ad_compressed_with_zstd(tmp_path, kind):
    data = anndata.AnnData(TABLE.T.rename_axis(columns=None))
    data.X = kind(data.X)
    data.write_h5ad(tmp_path / "cells.h5ad", compression=hdf5plugin.FILTERS["zstd"])
    assert_table(read_matrix(tmp_path / "cells.h5ad"))


def test_h5ad_as_seuratdisk_writes_it(tmp_path):
    values = sparse.csr_matrix(TABLE.T)
    with h5py.File(path := tmp_path / "cells.h5ad", "w") as file:
        for part in ("data", "indices", "indptr"):
            file[f"X/{part}"] = getattr(values, part)
        file["X"].attrs.update({"encoding-type": ["csr_matrix"], "shape": values.shape})
        file["obs/_index"], file["obs/stim"], file["obs/__categories/stim"] = list(TABLE), [0, 1] * 3, ["no", "yes"]
        file["obs"].attrs["_index"] = ["_index"]
        file["var/_index"], file["var/features"] = list(map(str, range(10))), list(TABLE.index)
    assert_table(read_matrix(path, where="stim=yes"), TABLE.iloc[:, 1::2])
