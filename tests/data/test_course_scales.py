"""Logarithms, depths, failed samples and units: put right or refused, while linear values are left alone."""

import anndata
import numpy as np
import pandas as pd
import pytest

import dgrn
from dgrn.errors import InputError
from tests.support.loading import load_time_courses

TIMES = [0, 1, 2, 4, 6, 9, 12, 24]


def transcriptome(genes=600, seed=0):
    """Levels over four decades, of which a fifth respond, with 10% noise."""
    rng, level = np.random.default_rng(seed), np.random.default_rng(0).lognormal(5, 2, (genes, 1))
    pulse = np.exp(-((np.log1p(TIMES) - rng.uniform(1, 3, (genes, 1))) ** 2))
    response = rng.normal(0, 1.5, (genes, 1)) * (rng.random((genes, 1)) < 0.2) * pulse
    values = level * np.exp(response) * rng.lognormal(0, 0.1, response.shape)
    return pd.DataFrame(values, [f"g{n:04}" for n in range(genes)], TIMES)


def counts(table):
    rng = np.random.default_rng(1)
    return pd.DataFrame(rng.poisson(table * rng.uniform(0.4, 2.5, table.shape[1])), table.index, table.columns)


def values(*arguments, **options):
    return np.hstack([experiment.values for experiment in load_time_courses(*arguments, **options).experiments])


@pytest.mark.parametrize("base", [2, np.e, 10])
def test_logarithms_are_refused_with_the_flag_that_undoes_them(base):
    table = transcriptome() + 1
    logged = np.log(table) / np.log(base)
    with pytest.raises(InputError, match=r"look like logarithms.*--log-base 2.*--linear"):
        load_time_courses(logged)
    np.testing.assert_allclose(values(logged, log_base=base), table)
    np.testing.assert_allclose(values(logged, log_base=base, pseudocount=1), table - 1)
    np.testing.assert_array_equal(values(logged, linear=True), logged)


@pytest.mark.parametrize("base", [2, np.e])
@pytest.mark.parametrize("median", [2, 5, 15])
def test_logged_tpm_of_some_genes_is_refused_though_most_are_low(base, median):
    table = transcriptome()
    tpm = table * median / np.median(table)
    logged = (np.log1p(tpm) / np.log(base)).round(4)
    with pytest.raises(InputError, match=r"high genes vary little more.*--log-base 2"):
        load_time_courses(logged)
    np.testing.assert_allclose(values(logged, log_base=base, pseudocount=1), tpm, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("genes", [25, 60, 200])
@pytest.mark.parametrize("noise", ["none", "relative", "even"])
def test_small_linear_values_are_not_taken_for_logarithms(genes, noise):
    for seed in range(4):
        table = dgrn.simulate_kinetics(genes, noise=0.1 * (noise == "relative"), seed=seed)[0][0].sort_index()
        table *= 15 / table.max(axis=None)
        table = (table + np.random.default_rng(seed).normal(0, 0.1 * (noise == "even"), table.shape)).abs()
        np.testing.assert_array_equal(values(table), table)


@pytest.mark.parametrize("base", [2, np.e, 10])
@pytest.mark.parametrize("per_million", [False, True])
def test_the_log_of_counts_plus_one_is_undone(base, per_million):
    table = counts(transcriptome() / 10)
    table = 1e6 * table / table.sum() if per_million else table
    logged = (np.log1p(table) / np.log(base)).round(5)
    for options in ({}, {"log_base": base}):
        np.testing.assert_allclose(values(logged, **options), values(table), rtol=1e-3)
    assert any("+ 1), since" in note for note in load_time_courses(logged).notes)


def test_anndata_records_its_logarithm():
    table = dgrn.simulate_kinetics(10)[0][0].sort_index()
    obs, var = pd.DataFrame({"time": table.columns}, table.columns.astype(str)), table[[]]
    for base, logged in ((None, np.log1p(table)), (2, np.log2(1 + table))):
        recorded = anndata.AnnData(logged.T.to_numpy(), obs, var, uns={"log1p": {"base": base}})
        np.testing.assert_allclose(values(recorded), table, atol=1e-12)
    np.testing.assert_allclose(values(recorded, log_base=2), table, atol=1e-12)
    recorded.X = (10 * table).round().T.to_numpy()
    np.testing.assert_array_equal(values(recorded), (10 * table).round())


@pytest.mark.parametrize("unit", [1, 0.37, 1e3])
def test_unequal_depths_are_taken_out_of_counts_in_any_unit(unit):
    table = transcriptome()
    data = load_time_courses(unit * counts(table))
    abundant = table.min(axis=1) > 200
    depths = np.median(data.experiments[0].values[abundant] / table[abundant], axis=0)
    assert np.ptp(depths) < 0.06 * depths.mean()
    np.testing.assert_allclose(data.experiments[0].values, values(counts(table)))
    assert any("differ in depth" in note for note in data.notes)
    np.testing.assert_array_equal(values(counts(table), normalise="off"), counts(table))


@pytest.mark.parametrize("kind, spread", [("estimated", 0.15), ("per kilobase", 0.5)])
def test_unequal_depths_are_taken_out_of_noisy_values_that_are_not_whole(kind, spread):
    rng = np.random.default_rng(2)
    table = transcriptome() * rng.lognormal(0, 0.25, (600, 8))
    reads = rng.poisson(table * np.exp(spread * np.array([1, -1, 0, 1, -1, 1, 0, -1]))).astype(float)
    if kind == "estimated":
        reads[::2] *= rng.uniform(0.95, 1, (300, 8))
    else:
        reads /= rng.lognormal(0, 0.5, (600, 1))
    abundant = table.min(axis=1) > 200
    left = np.log(values(pd.DataFrame(reads, table.index, TIMES))[abundant] / table[abundant])
    assert np.ptp(left.sub(left.mean(axis=1), axis=0).median()) < 0.1


def test_a_few_stray_reads_are_not_the_most_variable():
    table = counts(transcriptome())
    table.iloc[:50] = 2 * np.eye(8, dtype=int)[np.arange(50) % 8]
    assert not set(load_time_courses(table, most_variable=30).genes) & set(table.index[:50])


def test_one_deep_library_is_enough():
    table = transcriptome().round()
    deep = table * np.where(table.columns == 4, 5, 1)
    assert np.median(values(deep)[:, 3] / (1 + values(deep)[:, 2])) == pytest.approx(1, abs=0.05)


def test_in_a_small_panel_depth_cannot_be_told_from_regulation():
    with pytest.raises(InputError, match=r"--normalise on.*--normalise off"):
        load_time_courses(counts(transcriptome(40)))


@pytest.mark.parametrize("genes", [30, 600])
@pytest.mark.parametrize("time", [0, 4, 24])
def test_a_failed_sample_is_left_out(genes, time):
    table = transcriptome(genes)
    data = load_time_courses(table * (table.columns != time))
    np.testing.assert_array_equal(data.experiments[0].values, table.drop(columns=time))
    assert data.unused == {"failed": 1} and any("1 failed sample" in note for note in data.notes)
    np.testing.assert_array_equal(values(pd.concat([table, 0 * table[[time]]], axis=1)), table)


def test_a_library_of_a_few_reads_has_failed_and_an_unlit_reporter_has_not():
    table = transcriptome()
    table.loc[table.index[5:], 4] = 0
    assert 4 not in load_time_courses(table).experiments[0].times
    rising = transcriptome(8) * np.array(TIMES)
    np.testing.assert_array_equal(values(rising), rising)


@pytest.mark.parametrize("unit", [1e-3, 2.5, 60, 1e6])
def test_experiments_come_to_one_unit(unit):
    for first, second in ([transcriptome(), transcriptome(seed=1)], dgrn.simulate_kinetics(30, noise=0.02)[0]):
        data = load_time_courses([first, second * unit], steady=first.iloc[:, :1].add_prefix("rest") * unit)
        exact = not np.log10(unit) % 1
        np.testing.assert_allclose(data.experiments[1].values, second.sort_index(), rtol=1e-12 if exact else 0.04)
        np.testing.assert_allclose(data.steady, first.sort_index().iloc[:, :1])
        assert any("another unit" in note for note in data.notes)


def test_donors_of_one_table_come_to_one_unit():
    first, second = transcriptome(), transcriptome(seed=1)
    table = pd.concat([first.add_prefix("D1_"), 100 * second.add_prefix("D2_")], axis=1)
    np.testing.assert_allclose(values(table, name_pattern="{subject}_{time}"), np.hstack([first, second]))


def test_a_table_that_lacks_genes_is_not_inflated_by_normalising():
    table = transcriptome()
    data = load_time_courses(table, steady=table.iloc[:300, :1].add_prefix("rest"), normalise="on")
    np.testing.assert_allclose(data.steady[:300, 0], data.experiments[0].values[:300, 0], rtol=0.1)


def test_a_unit_that_few_genes_show_is_refused():
    first, second = dgrn.simulate_kinetics(5, noise=0.05)[0]
    with pytest.raises(InputError, match=r"another unit.*--normalise off"):
        load_time_courses([first, 1e3 * second])


def test_a_panel_in_another_unit_is_refused_though_its_courses_start_apart():
    first = transcriptome(60)
    second = transcriptome(60, seed=1) * np.random.default_rng(3).lognormal(0, 1, (60, 1))
    np.testing.assert_array_equal(values([first, second]), np.hstack([first, second]))
    with pytest.raises(InputError, match=r"another unit.*--normalise off"):
        load_time_courses([first, 7 * second])


@pytest.mark.parametrize("genes", [3, 10, 25, 250])
def test_the_simulator_is_left_alone_in_any_unit(genes):
    for seed in range(8):
        tables = dgrn.simulate_kinetics(genes, noise=[0, 0.02, 0.1, 0.3][seed % 4], seed=seed)[0]
        for unit in (1, 0.3, 4, 1e3):
            scaled = [unit * table.sort_index() for table in tables]
            np.testing.assert_array_equal(values(scaled), np.hstack(scaled))


def test_public_linear_data_are_left_alone_and_their_logarithms_caught(shared_data):
    studies = ["real/bsubtilis/series_*", "real/ecoli_stress/series_*", "sos/Exp*", "kinetic-*/*experiment1*"]
    for pattern in [*studies, "dream4/*100_1_timeseries*", "dream4/*10_2_timeseries*"]:
        paths = sorted(shared_data.glob(pattern))
        for chosen in [paths] * (pattern in studies[:3]) + [[path] for path in paths]:
            tables = [dgrn.read_matrix(path) for path in chosen]
            expected = values(tables, normalise="off", linear=True)
            assert not load_time_courses(chosen).unused
            for unit in (1, 10, 1e-3):
                np.testing.assert_allclose(values([unit * table for table in tables]), unit * expected)
            if pattern.startswith("real"):
                with pytest.raises(InputError, match="--log-base"):
                    load_time_courses([np.log2(1 + table) for table in tables])
