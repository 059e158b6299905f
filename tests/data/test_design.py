"""Views of the table of samples."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from dgrn import read_matrix
from dgrn.data import design, study
from dgrn.data.options.reading import Reading
from dgrn.data.sums import sum_cells
from dgrn.io.load import read_studies
from tests.support.loading import load_conditions
from tests.support.refusals import offered, refusal
from tests.support.tables import assert_table

RNG = np.random.default_rng(0)
SHEET = pd.DataFrame(
    {
        "cell type": ["B", "CD4 T", "NK"] * 8,
        "condition": ["control"] * 12 + ["drug"] * 12,
        "donor": np.tile(np.repeat([1, 2, 3, 4], 3), 2),
        "age": np.tile(np.repeat([30.0, 41.5, 72.0, 55.0], 3), 2),
    },
    [f"s{n}" for n in range(24)],
)
COUNTS = pd.DataFrame(RNG.poisson(9, (5, 24)), [f"G{n}" for n in range(5)], SHEET.index)


def read(sheet=SHEET, **options):
    return read_studies([COUNTS], ["the table"], Reading(sample_sheet=sheet, **options))[0]


@pytest.mark.parametrize(
    ("clauses", "query"),
    [
        ("cell type=CD4 T", "`cell type` == 'CD4 T'"),
        (["cell type=B", "cell type=NK", "condition=drug"], "`cell type` != 'CD4 T' and condition == 'drug'"),
        ("donor=1,4", "donor in (1, 4)"),
        ("Cell Type!=B", "`cell type` != 'B'"),
        ({"age": 72.0}, "age == 72"),
    ],
)
def test_where(clauses, query):
    assert_table(read_matrix(COUNTS, sample_sheet=SHEET, where=clauses), COUNTS[SHEET.query(query).index])


def test_where_names_what_there_is():
    assert "There are B, CD4 T, NK" in refusal(read, where="cell type=T")
    assert "cell type, condition" in refusal(read, where="tissue=liver")
    assert "COLUMN=VALUE" in refusal(read, where="liver")
    assert "meets all" in refusal(read, where=["donor=1", "age=72"])


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix, sparse.csc_matrix])
def test_where_leaves_values_on_disk(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(study, "PIECE_VALUES", 20)
    anndata.AnnData(kind(COUNTS.T), SHEET, pd.DataFrame(index=COUNTS.index)).write_h5ad(path := tmp_path / "a.h5ad")
    clauses = ["cell type=B,NK", "condition=drug"]
    assert isinstance(read_studies([path], [""], Reading(where=clauses))[0].values, study.Stored)
    kept = COUNTS[SHEET.query("`cell type` != 'CD4 T' and condition == 'drug'").index]
    assert_table(read_matrix(path, where=clauses), kept)
    assert_table(read_matrix(path, where=clauses, sum_by="donor"), kept.T.groupby(SHEET["donor"].astype(str)).sum().T)


def test_subjects_named_by_two_columns():
    assert list(design.subjects(read(), ["donor", "cell type"])[:4]) == ["1_B", "1_CD4 T", "1_NK", "2_B"]
    sheet = SHEET.sample(frac=1, random_state=0)
    assert load_conditions(COUNTS, sample_sheet=sheet, subject=["donor", "cell type"], paired=True).pairs == 12
    assert len(set(design.joined([np.array(["a_b", "a"]), np.array(["c", "b_c"])]))) == 2


def test_sums_keep_the_columns_that_their_cells_share():
    whole = read()
    summed, _ = sum_cells(whole, [design.conditions(whole), design.subjects(whole)])
    assert design.column_names(summed) == ["condition", "donor", "age"]
    assert list(design.numbers(summed, "age", "--covariates")) == [30, 41.5, 72, 55] * 2


def test_covariates_span_what_dummies_do():
    found = design.covariates([read()], ["age", "cell type", "donor"])
    assert found.names == ["age", "cell type=CD4 T", "cell type=NK", "donor=2", "donor=3"]  # age repeats one donor
    dummies = pd.get_dummies(SHEET[["cell type", "donor"]].astype(str)).to_numpy(float)
    assert np.linalg.matrix_rank(np.hstack([dummies, found.matrix])) == np.linalg.matrix_rank(dummies) == 6
    np.testing.assert_allclose(found.matrix[:, 0], SHEET["age"] - SHEET["age"].mean())
    commas = SHEET.assign(age=SHEET["age"].astype(str).str.replace(".", ","))
    np.testing.assert_array_equal(design.covariates([read(commas)], ["age"]).matrix, found.matrix[:, :1])


def test_covariates_that_cannot_be_used():
    gaps = SHEET.assign(age=SHEET["age"].mask(SHEET["donor"] == 2))
    clause = offered(refusal(design.covariates, [read(gaps)], ["age"]), "--where")
    assert design.covariates([read(gaps, where=clause)], ["age"]).matrix.shape == (18, 1)
    assert "24 different labels" in refusal(design.covariates, [read(SHEET.assign(id=range(24)))], ["id"])
    slip = SHEET.assign(age=SHEET["age"].astype(object).mask(SHEET["donor"] == 2, ">40"))
    assert "'>40'" in refusal(design.covariates, [read(slip)], ["age"])


def test_columns_from_a_pattern():
    names = [f"{row.condition}-p{row.donor}.{n}" for n, row in enumerate(SHEET.itertuples())]
    (found,) = read_studies([COUNTS.set_axis(names, axis=1)], ["x"], Reading(name_pattern="{condition}-p{donor}.*"))
    assert list(design.conditions(found)) == list(SHEET["condition"])
    assert list(design.subjects(found)) == list(SHEET["donor"].astype(str))
    assert "do not fit" in refusal(read, name_pattern="{condition}_{donor}")
    assert "in braces" in refusal(read, name_pattern="{a}{a}")
