"""Awkward inputs, through the public functions and the command line."""

import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import average_precision_score

import dgrn
from dgrn import InputError

BEFORE, AFTER, TRUTH = dgrn.simulate_samples(120, 40, differential=0.2)
SERIES, _ = dgrn.simulate_kinetics(8, noise=0.02)
SEARCHES = ["paper", "guided"]


def ot(before=BEFORE, after=AFTER, **options):
    return dgrn.double_ot(before, after, **{"paired": True, "top": "all", "device": "cpu", "cost": "paper"} | options)


def ode(series, search="paper", **options):
    return dgrn.ode_search(series, search=search, trials=100, device="cpu", **options)


def assert_same(found, expected):
    assert len(expected.edges)
    pd.testing.assert_frame_equal(found.edges, expected.edges, check_exact=True)


def notes(network):
    return " ".join(network.info["notes"])


def left_out(network):
    return dict(network.tables["left_out"].to_numpy())


def shuffled(table, rng):
    return table.iloc[rng.permutation(table.shape[0]), rng.permutation(table.shape[1])]


def test_genes_in_another_order():
    assert_same(ot(after=AFTER[::-1]), ot())


def test_samples_in_another_order():
    assert_same(ot(after=AFTER.iloc[:, ::-1]), ot())


@pytest.mark.parametrize("seed", range(8))
def test_order_never_changes_a_differential_network(seed):
    rng = np.random.default_rng(seed)
    pair = dgrn.simulate_samples(int(rng.integers(20, 90)), int(rng.integers(8, 30)), seed=seed)[:2]
    if seed & 2:  # counts, with ties and a repeated name
        pair = [(3 * table).round().rename({"G2": "G1"}) for table in pair]
    options = {"paired": bool(seed & 1), "align": "paper" if seed & 4 else "whitened"}
    found, expected = ot(*(shuffled(table, rng) for table in pair), **options), ot(*pair, **options)
    assert_same(found, expected)
    pd.testing.assert_frame_equal(found.pairs, expected.pairs)


@pytest.mark.parametrize("search", SEARCHES)
def test_order_never_changes_a_kinetic_network(search):
    expected = ode(SERIES, search)
    for seed in range(2):
        rng = np.random.default_rng(seed)
        assert_same(ode([shuffled(table, rng) for table in SERIES], search), expected)


def test_genes_in_only_one_table():
    found = ot(BEFORE[5:], AFTER[:-3])
    assert_same(found, ot(BEFORE[5:-3], AFTER[5:-3]))
    assert "112 genes common" in notes(found)
    with pytest.raises(InputError, match=r"2 genes in common.*G1, G10.*ENSG"):
        ot(after=AFTER.rename(lambda name: name if name in ("G1", "G2") else f"ENS{name}"))


@pytest.mark.parametrize("value", [0, 3])
@pytest.mark.parametrize("counts", [False, True])
def test_a_constant_gene(value, counts):
    before, after = ((50 * table).round() if counts else table.copy() for table in (BEFORE, AFTER))
    after.loc["G7"] = value
    found = ot(before, after)
    assert_same(found, ot(before.drop("G7"), after.drop("G7")))
    assert left_out(found) == {"G7": "constant in the after table"}


@pytest.mark.parametrize("cell", ["", "NA", "NaN", "-Inf"])
def test_a_missing_cell(tmp_path, cell):
    after = AFTER.copy()
    after.loc["G7", after.columns[3]] = np.nan
    after.to_csv(path := tmp_path / "after.csv", na_rep=cell)
    found = ot(after=path)
    assert_same(found, ot(BEFORE.drop("G7"), AFTER.drop("G7")))
    assert left_out(found)["G7"].endswith(f"after.csv, sample {after.columns[3]}")


@pytest.mark.parametrize("change", [lambda x: ((x.T - x.T.mean()) / x.T.std()).T, lambda x: np.log2(x / 4)])
def test_z_scores_and_log_ratios(change):
    with pytest.raises(InputError, match=r"z-scores or log ratios.*mass.*--equal-mass"):
        ot(change(BEFORE), change(AFTER))
    assert_same(ot(change(BEFORE), change(AFTER), equal_mass=True), ot(equal_mass=True))


def test_raw_counts_with_unequal_library_sizes():
    def aupr(network):
        true = pd.MultiIndex.from_frame(TRUTH[["regulator", "target"]])
        return average_precision_score(
            network.edges.set_index(["regulator", "target"]).index.isin(true), network.edges["score"]
        )

    rng = np.random.default_rng(0)
    pair = [(200 * table * rng.lognormal(0, 0.7, 40)).round() for table in (BEFORE, AFTER)]
    found, raw = ot(*pair), ot(*pair, normalise="off")
    assert "library size" in notes(found)
    assert "library size" not in notes(raw)
    assert aupr(found) > 0.7 * aupr(ot()) > 2 * aupr(raw)


def test_a_repeated_gene_symbol():
    pair = [table.rename({"G8": "G7"}) for table in (BEFORE, AFTER)]
    found = ot(*pair)
    assert_same(found, ot(*(table.groupby(level=0).mean() for table in pair)))
    assert "Averaged the rows of 1 repeated gene name in the before table: G7" in notes(found)


@pytest.mark.parametrize("genes", ["numbered", "symbols", "unlike genes"])
def test_both_tables_transposed(genes):
    letters = np.random.default_rng(0).choice(list("ABCDEFHKLMNPR"), (120, 6))
    names = {
        "numbered": BEFORE.index,
        "symbols": list(map("".join, letters)),
        "unlike genes": [f"f_{n}" for n in range(120)],
    }
    pair = [table.set_axis(names[genes]) for table in (BEFORE, AFTER)]
    with pytest.raises(InputError, match=r"transposed.*--samples-in-rows"):
        ot(pair[0].T, pair[1].T)
    assert_same(ot(pair[0].T, pair[1].T, samples_in_rows=True), ot(*pair))
    assert len(ot(pair[0].T, pair[1].T, samples_in_rows=False).genes) == 40
    assert len(ot(pair[0][:10], pair[1][:10]).genes) == 10  # more samples than genes is no evidence


def test_a_sparse_matrix():
    pair = [table.where(table > 3, 0) for table in (BEFORE, AFTER)]
    expected = ot(*pair)
    frames = [pd.DataFrame.sparse.from_spmatrix(sparse.csr_matrix(t), t.index, t.columns) for t in pair]
    assert_same(ot(*frames), expected)
    cells = [
        anndata.AnnData(sparse.csr_matrix(t.T), pd.DataFrame(index=t.columns), pd.DataFrame(index=t.index))
        for t in pair
    ]
    assert_same(ot(*cells), expected)


@pytest.mark.parametrize("paired", [True, False])
def test_three_samples(paired):
    with pytest.raises(InputError, match=r"only 3 samples.*at least 6"):
        ot(BEFORE.iloc[:, :3], AFTER.iloc[:, :3], paired=paired)


def test_names_stay_as_typed_and_dates_are_pointed_out(tmp_path):
    names = ["NA", "1e5", "0012", "SEPT2", "Sep15", "MARCH1", "2-Sep", "Mar-01"]
    for name, table in (("before", BEFORE), ("after", AFTER)):
        table[:8].set_axis(names).to_csv(tmp_path / f"{name}.csv")
    found = ot(tmp_path / "before.csv", tmp_path / "after.csv")
    assert set(found.edges["regulator"]) == set(names)
    assert "look like dates (2-Sep, Mar-01): Excel" in notes(found)


def test_a_regulator_list_that_matches_nothing():
    with pytest.raises(InputError, match=r"None of the 2 listed regulators \(g1, g2\).*\(G1, G2\).*letter case"):
        ot(regulators=["g1", "g2"])
    with pytest.raises(InputError, match=r"Only 1 of the 9.*letter case"):
        ot(regulators=["G9", *(f"g{n}" for n in range(1, 9))])
    with pytest.raises(InputError, match="--gene-column symbol"):
        ot(BEFORE.assign(symbol="X" + BEFORE.index), regulators=["XG1"])
    with pytest.raises(InputError, match=r"listed target \(TP53\)"):
        ode(SERIES, targets=["TP53"])


@pytest.mark.parametrize("search", SEARCHES)
def test_uneven_times_replicates_and_missing_points(search):
    first = SERIES[0].iloc[:, [0, 1, 2, 3, 5, 8, 11]].copy()
    first.iloc[2, 3] = first.iloc[4, 0] = np.nan
    second = pd.concat([SERIES[1].iloc[:, :9], 1.02 * SERIES[1].iloc[:, 2:5]], axis=1).iloc[:, ::-1]
    found = ode([first, second], search)
    assert len(found.targets) == 8
    assert len(found.edges)
    assert np.isfinite(found.edges["score"]).all()


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize(("time", "level"), [(60, 1), (1, 1e6), (1 / 24, 1e-3)])
def test_units_change_no_ranking(search, time, level):
    found = ode([level * table.rename(columns=lambda name: time * float(name)) for table in SERIES], search)
    columns = ["regulator", "target", "sign"]
    pd.testing.assert_frame_equal(found.edges[columns], ode(SERIES, search).edges[columns])


def test_negative_values_in_a_time_course():
    with pytest.raises(InputError, match=r"negative values.*log scale.*--log-base"):
        ode(np.log2(SERIES[0]))


def test_a_refusal_is_one_message_and_writes_nothing(tmp_path):
    BEFORE.T.to_csv(path := tmp_path / "turned.csv")
    done = subprocess.run(
        [sys.executable, "-m", "dgrn", "ot", path, path, "--paired", "-o", tmp_path / "run"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert "transposed" in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "run").exists()
