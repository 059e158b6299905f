"""Spreadsheets, Parquet and the single-cell formats, and the public sample files against other readers."""

import gzip

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from dgrn.data import study
from dgrn.errors import InputError
from dgrn.io import read_matrix
from dgrn.io.sheets import read_sample_sheet
from tests.support.loading import load_conditions, load_time_courses
from tests.support.tables import GENES, TABLE, assert_table

COUNTS = pd.DataFrame(np.random.default_rng(1).poisson(1, (10, 14)), GENES, [f"cell{n}" for n in range(14)])
IDS = [f"ENSG{n}" for n in range(10)]
pytestmark = pytest.mark.filterwarnings("ignore:.*[zZ]arr")


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(study, "PIECE_VALUES", 30)


def annotated(values):
    obs = pd.DataFrame({"donor": pd.Categorical(list("ab") * 7)}, COUNTS.columns)
    return anndata.AnnData(values, obs, pd.DataFrame({"gene_ids": IDS}, COUNTS.index))


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("suffix", ["parquet", "feather", "xlsx"])
def test_files_that_pandas_writes(tmp_path, suffix, index):
    frame = TABLE if index else TABLE.reset_index()
    getattr(frame, {"xlsx": "to_excel"}.get(suffix, f"to_{suffix}"))(path := tmp_path / f"table.{suffix}")
    assert_table(read_matrix(path))


def test_worksheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame(["About this study"]).to_excel(book, sheet_name="notes", index=False)
        TABLE.to_excel(book, sheet_name="normal", startrow=3, startcol=2)
    assert_table(read_matrix(path))
    with pd.ExcelWriter(path, mode="a") as book:
        (TABLE / 2).to_excel(book, sheet_name="tumour")
    with pytest.raises(InputError, match=r"several worksheets \(normal, tumour\)"):
        read_matrix(path)
    data = load_conditions(path, path, worksheet=["normal", "tumour"], paired=True, normalise="off")
    np.testing.assert_array_equal(data.before, 2 * data.after)


def test_dates_in_a_spreadsheet_are_pointed_out(tmp_path):
    TABLE.rename({"SEPT2": pd.Timestamp("2021-09-02")}).to_excel(path := tmp_path / "book.xlsx")
    assert any("2021-09-02" in note and "Excel" in note for note in load_conditions(path, path, paired=True).notes)


def test_text_that_calls_itself_xls(tmp_path):
    TABLE.to_csv(path := tmp_path / "counts.xls", sep="\t")
    assert_table(read_matrix(path))


@pytest.mark.parametrize(
    "frame",
    [
        TABLE.reset_index(),
        TABLE.astype(str),
        TABLE.astype("Float64"),
        TABLE.convert_dtypes(dtype_backend="pyarrow"),
        TABLE.astype(pd.SparseDtype(float, 0)),
        TABLE.assign(description="text"),
        TABLE.assign(id=IDS).set_index("id", append=True),
        TABLE.set_axis(pd.CategoricalIndex(GENES)),
    ],
)
def test_frames_of_any_type(frame):
    assert_table(read_matrix(frame))


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("place", ["memory", "view", "backed", "h5ad", "zarr"])
def test_anndata_layers_and_sums(tmp_path, kind, place):
    data = annotated(kind(COUNTS.to_numpy().T))
    data.raw = data.copy()
    data = data[:, :8].copy()
    data.layers["double"] = data.X * 2
    source = data[:] if place == "view" else data
    if place in ("h5ad", "backed"):
        data.write_h5ad(source := tmp_path / "cells.h5ad")
        source = anndata.read_h5ad(source, backed="r") if place == "backed" else source
    elif place == "zarr":
        data.write_zarr(source := tmp_path / "cells.zarr")
    assert_table(read_matrix(source), COUNTS[:8])
    assert_table(read_matrix(source, layer="double"), 2 * COUNTS[:8])
    assert_table(read_matrix(source, layer="raw", gene_column="gene_ids"), COUNTS.set_axis(IDS))
    assert_table(read_matrix(source, sum_by="donor"), COUNTS[:8].T.groupby(list("ab") * 7).sum().T)
    with pytest.raises(InputError, match=r"no layer 'counts'.*double"):
        read_matrix(source, layer="counts")


def test_h5ad_from_before_version_0_7(tmp_path):
    values = sparse.csr_matrix(COUNTS.to_numpy().T.astype(np.float32))
    with h5py.File(path := tmp_path / "old.h5ad", "w") as file:
        file["obs"] = np.array([(name, n % 2) for n, name in enumerate(COUNTS)], [("index", "S8"), ("donor", "i1")])
        file["var"] = np.array([(name,) for name in GENES], [("index", "S8")])
        file["uns/donor_categories"] = np.array([b"a", b"b"])
        for part in ("data", "indices", "indptr"):
            file[f"X/{part}"] = getattr(values, part)
        file["X"].attrs.update(h5sparse_format="csr", h5sparse_shape=values.shape)
    assert_table(read_matrix(path), COUNTS)
    assert list(read_matrix(path, sum_by="donor")) == ["a", "b"]


@pytest.mark.parametrize(("gene", "cell"), [("Gene", "CellID"), ("var_names", "obs_names")])
def test_loom(tmp_path, gene, cell):
    with h5py.File(path := tmp_path / "cells.loom", "w") as file:
        file["matrix"], file["layers/spliced"] = COUNTS.to_numpy(np.float32), 2 * COUNTS.to_numpy(np.uint16)
        file[f"row_attrs/{gene}"], file["row_attrs/Accession"] = np.array(GENES, "S"), IDS
        file[f"col_attrs/{cell}"], file["col_attrs/umap"] = list(COUNTS), np.zeros((14, 2))
        file["col_attrs/donor"] = np.array(["a", "&#233;"] * 7, "S")
    assert_table(read_matrix(path), COUNTS)
    assert_table(read_matrix(path, layer="spliced", gene_column="Accession"), 2 * COUNTS.set_axis(IDS))
    assert_table(read_matrix(path, sum_by="donor"), COUNTS.T.groupby(["a", "é"] * 7).sum().T)


KINDS = ["Gene Expression"] * 8 + ["Antibody Capture"] * 2


@pytest.mark.parametrize("version", [2, 3])
def test_10x_hdf5(tmp_path, version):
    values = sparse.csc_matrix(COUNTS.to_numpy())
    names = {"genes": IDS, "gene_names": GENES}
    if version == 3:
        names = {"features/id": IDS, "features/name": GENES, "features/feature_type": KINDS}
    with h5py.File(path := tmp_path / "matrix.h5", "w") as file:
        group = file.create_group("matrix" if version == 3 else "GRCh38")
        for part in ("data", "indices", "indptr", "shape"):
            group[part] = getattr(values, part)
        for name, text in (names | {"barcodes": list(COUNTS)}).items():
            group[name] = np.array(text, "S")
    expected = COUNTS[: 8 if version == 3 else 10]
    assert_table(read_matrix(path), expected)
    sheet = pd.DataFrame({"donor": list("ab") * 7}, COUNTS.columns)
    assert_table(read_matrix(path, sample_sheet=sheet, sum_by="donor"), expected.T.groupby(sheet["donor"]).sum().T)


@pytest.mark.parametrize(
    ("inside", "prefix", "version"),
    [("", "", 3), ("", "GSM1_liver_", 3), ("outs/filtered_feature_bc_matrix", "", 3), ("hg19", "", 2)],
)
def test_10x_folders(tmp_path, inside, prefix, version):
    (folder := tmp_path / inside).mkdir(parents=True, exist_ok=True)
    gz, kind = (".gz", "features") if version == 3 else ("", "genes")
    with (gzip.open if gz else open)(path := folder / f"{prefix}matrix.mtx{gz}", "wb") as file:
        io.mmwrite(file, sparse.coo_matrix(COUNTS.to_numpy()))
    features = pd.DataFrame([IDS, GENES, KINDS][:version]).T
    features.to_csv(folder / f"{prefix}{kind}.tsv{gz}", sep="\t", header=False, index=False)
    pd.Series(COUNTS.columns).to_csv(barcodes := folder / f"{prefix}barcodes.tsv{gz}", header=False, index=False)
    for source in (tmp_path, path):
        assert_table(read_matrix(source), COUNTS[: 8 if version == 3 else 10])
    pd.Series(COUNTS.columns[:5]).to_csv(barcodes, header=False, index=False)
    with pytest.raises(InputError, match="5 barcodes"):
        read_matrix(path)


@pytest.mark.parametrize("name", ["a.h5ad", "a.loom", "a.xlsx", "a.parquet", "a.csv.gz", "a.mtx", "a.rds", "a.loom.gz"])
def test_files_that_are_not_what_they_say(tmp_path, name):
    (path := tmp_path / name).write_text("<html>Not found</html>")
    with pytest.raises(InputError, match=name):
        read_matrix(path)


def test_sources_without_names_are_refused(tmp_path):
    for source, cause in [(np.ones((9, 9)), "matched by name"), (tmp_path, "folder"), (tmp_path / "x", "no file")]:
        with pytest.raises(InputError, match=cause):
            read_matrix(source)


@pytest.mark.parametrize(
    ("name", "options", "skip"),
    [
        ("formats/GSE51280_series_matrix.txt.gz", {"comment": "!"}, 0),
        ("formats/counts_versioned_ids.gct", {"skiprows": [0, 1, 3]}, 0),
        ("formats/featurecounts.txt", {"comment": "#"}, 5),
        ("formats/r_write_table.txt", {}, 0),
        *((f"sos/Exp{number}.txt", {}, 0) for number in range(1, 5)),
    ],
)
def test_public_text_files(shared_data, name, options, skip):
    expected = pd.read_csv(shared_data / name, sep="\t", index_col=0, dtype=str, **options)
    assert_table(read_matrix(shared_data / name), expected.iloc[:, skip:].rename(str))


@pytest.mark.filterwarnings("ignore")
def test_public_single_cell_files(shared_data):
    folder = shared_data / "formats"
    data = anndata.read_h5ad(path := folder / "pancreas_50obs_preprocessed.h5ad")
    for layer in (None, "Ms", "unspliced"):
        assert_table(read_matrix(path, layer=layer), data.to_df(layer).T)
    with h5py.File(path := folder / "example.loom") as file:
        names = (file[place].asstr()[:] for place in ("row_attrs/Gene", "col_attrs/CellID"))
        assert_table(read_matrix(path), pd.DataFrame(file["matrix"][:], *names))
    genes, cells = (pd.read_csv(folder / f"10x_v3/{n}.tsv.gz", sep="\t", header=None) for n in ("features", "barcodes"))
    expected = pd.DataFrame(io.mmread(folder / "10x_v3/matrix.mtx.gz").toarray(), genes[1], cells[0])
    for name in ("10x_v3", "filtered_feature_bc_matrix.h5"):
        assert_table(read_matrix(folder / name), expected)


def test_public_geo_series(shared_data):
    with pytest.raises(InputError, match=r"is empty.*supplementary"):
        read_matrix(empty := shared_data / "formats/GSE99709_series_matrix.txt.gz")
    assert read_sample_sheet(empty).set_index("title").loc["EC2_6", "treated with"] == "100ng/ul CNTF"
    path = shared_data / "formats/GSE51280_series_matrix.txt.gz"
    data = load_conditions(path, condition="clinicalbenefit", compare=[0, 1], equal_mass=True)
    assert "GSM1241791" in data.before_samples
    assert "GSM1241792" in data.after_samples


def test_public_time_courses(shared_data):
    path = shared_data / "dream4/insilico_size100_1_timeseries.tsv"
    data, expected = load_time_courses(path), pd.read_csv(path, sep="\t", dtype=str).astype(float)
    np.testing.assert_array_equal(np.hstack([each.values for each in data.experiments]), expected[data.genes].T)
    assert [list(each.times) for each in data.experiments] == [list(range(0, 1001, 50))] * 10
    data = load_time_courses(sorted((shared_data / "sos").glob("Exp*.txt")))
    assert [each.values.shape for each in data.experiments] == [(8, 50)] * 4
