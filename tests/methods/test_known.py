"""A prior as a signed sparse matrix."""

import numpy as np
import pandas as pd
import pytest

import dgrn
from dgrn.methods.known import read_prior

GENES = np.array(["A", "B", "C", "D"], object)
NET = pd.DataFrame(
    [("B", "D", -1), ("B", "A", 1), ("Z", "C", 1), ("A", "A", 1), ("A", "Q", 1), ("B", "A", 1)],
    columns=["source", "target", "weight"],
)


def test_a_decoupler_table_keeps_its_signs_and_its_unmeasured_regulators():
    notes = []
    known = read_prior(NET).among(GENES, notes)
    assert list(known.regulators) == ["B", "Z"]
    assert list(known.gene) == [1, -1]
    assert known.signed.toarray().tolist() == [[1, 0, 0, -1], [0, 0, 1, 0]]
    assert "3 edges from 2 regulators into these genes; 2 others" in notes[-1]


def test_rows_can_be_had_for_any_names():
    known = read_prior(NET).among(GENES, []).of(["Z", "C", "B"])
    assert known.signed.toarray().tolist() == [[0, 0, 1, 0], [0, 0, 0, 0], [1, 0, 0, -1]]
    assert list(known.gene) == [-1, 2, 1]


def test_an_unsigned_edge_is_marked_and_counts_as_activation():
    known = read_prior(NET[["source", "target"]]).among(GENES, [])
    assert not known.signs.any()
    assert (known.signed.data == 1).all()


def test_the_order_of_rows_changes_nothing():
    first, second = (read_prior(table).among(GENES, []).identity() for table in (NET, NET[::-1]))
    for one, other in zip(first, second, strict=True):
        np.testing.assert_array_equal(one, other)


def test_a_run_is_a_prior_whose_weights_fall_with_rank(tmp_path):
    before, after, _ = dgrn.simulate_samples(20, 20)
    network = dgrn.double_ot(before, after, paired=True, top=80, out=tmp_path / "run")
    for source in (network, tmp_path / "run"):
        known = read_prior(source).among(network.genes, []).of(network.genes)
        rows, columns = (pd.Index(network.genes).get_indexer(network.edges[end]) for end in ("regulator", "target"))
        expected = np.minimum(1, 40 / network.edges["score"].rank(method="min", ascending=False))
        np.testing.assert_allclose(known.signed[rows, columns], expected * network.edges["sign"], rtol=1e-6)


@pytest.mark.parametrize(("genes", "cause"), [(["a", "b", "c", "d"], "letter case"), (["X", "Y"], "identifier")])
def test_a_prior_that_names_other_genes_is_refused(genes, cause):
    with pytest.raises(dgrn.InputError, match=cause):
        read_prior(NET).among(np.array(genes, object), [])
