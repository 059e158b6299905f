"""Knock-outs as evidence, donors behind each edge, and drivers in time."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from sklearn.metrics import average_precision_score

import dgrn
from dgrn.methods.known import read_prior
from dgrn.methods.ode.drivers import driver_tables
from dgrn.methods.ode.perturbations import weigh_knockouts
from tests.support.loading import load_time_courses

GENES = [f"g{n:02}" for n in range(30)]


def knockout_odds(data):
    return weigh_knockouts(data).outside


def knocked_out(seed=0):
    """g00 activates g01, which inhibits g02; the rest stand apart. Returns a course, and every knock-out."""
    rng = np.random.default_rng(seed)
    course, knockouts = rng.normal(1, 0.05, (30, 12)), np.ones((30, 30)) - np.eye(30)
    knockouts[1, 0], knockouts[2, :2] = 0.1, (1.9, 2.0)
    return pd.DataFrame(course, GENES), pd.DataFrame(knockouts * rng.normal(1, 0.05, (30, 30)), GENES, GENES)


def test_a_knockout_speaks_for_direct_edges_with_their_signs():
    course, knockouts = knocked_out()
    odds = knockout_odds(load_time_courses(course, knockouts=knockouts)).log_odds
    assert odds[1, 0, 0] > 4 and odds[2, 1, 1] > 4
    assert odds[1, 1, 0] < 0 and odds[2, 0, 1] < 0
    assert odds[2, 1, 0] < odds[2, 1, 1] - 2  # g00 reaches g02 only through g01
    assert np.median(odds[3:]) < -0.5 and odds[3:].max() < 3
    scaled = knockout_odds(load_time_courses(1e3 * course, knockouts=1e3 * knockouts.iloc[::-1, ::-1])).log_odds
    np.testing.assert_allclose(scaled, odds, atol=1e-4)


@pytest.mark.parametrize("wild_type", [False, True])
def test_one_knockout_is_enough(wild_type):
    course, knockouts = knocked_out()
    table = knockouts[["g01", "g09"]].rename(columns={"g09": "wt"}).iloc[:5, : 1 + wild_type]
    found = knockout_odds(load_time_courses(course, knockouts=table, regulators=["g00", "g01"]))
    assert found.regulators.tolist() == [1]
    assert found.log_odds[2, 1, 0] > 2 and (found.log_odds[3:5] < 1).all() and not found.log_odds[5:].any()
    assert weigh_knockouts(load_time_courses(course, knockouts=table, regulators=["g00"])) is None


def test_dream4_knockouts_alone_beat_their_z_scores(shared_data):
    stem = shared_data / "dream4" / "insilico_size100_1"
    table = pd.read_csv(f"{stem}_knockouts.tsv", sep="\t")
    data = load_time_courses(f"{stem}_timeseries.tsv", knockouts=f"{stem}_knockouts.tsv")
    truth = pd.read_csv(f"{stem}_goldstandard_signed.tsv", sep="\t").iloc[:, :2]
    true = pd.crosstab(truth.iloc[:, 1], truth.iloc[:, 0]).reindex(index=data.genes, columns=data.genes).fillna(0) > 0
    z = ((table - table.mean()) / table.std()).abs().set_axis(table.columns).T.loc[data.genes, data.genes]
    others = ~np.eye(100, dtype=bool)
    ours, plain = (
        average_precision_score(true.to_numpy()[others], each[others])
        for each in (knockout_odds(data).log_odds.max(axis=1), z.to_numpy())
    )
    assert ours > 1.1 * plain


def sheet_of(courses):
    """One matrix and its sheet, from {(condition, donor): genes x times}."""
    whole = pd.concat(courses, axis=1, names=["condition", "donor", "time"])
    sheet = whole.columns.to_frame(index=False).set_axis([f"lib{n}" for n in range(whole.shape[1])])
    return whole.set_axis(sheet.index, axis=1), sheet


def test_an_edge_says_in_how_many_donors_it_holds():
    rng, times, courses = np.random.default_rng(0), np.arange(16.0), {}
    for number, donor in enumerate("wxyz"):

        def slope(t, x, number=number):
            made = 2 * x[0] ** 2 / (2 + x[0] ** 2)
            return np.array([1.2 + np.sin((0.5 + 0.1 * number) * t + number), made, 2 - made if number else 1.1]) - x

        values = solve_ivp(slope, (0, 15), [1, 1, 1], t_eval=times, rtol=1e-8).y
        courses["treated", donor] = pd.DataFrame(
            values * rng.normal(1, 0.02, values.shape), ["a", "all", "most"], times
        )
    table, sheet = sheet_of(courses)
    network = dgrn.ode_search(table, sample_sheet=sheet, regulators=["a"], hill=2, delay=0, workers=1)
    assert dict(zip(network.edges["target"], network.edges["donors"], strict=True)) == {"all": 4, "most": 3}
    assert "donors" not in dgrn.ode_search(courses["treated", "w"], hill=2, delay=0, workers=1).edges


def stimulated(effect, donors="wxyz", seed=0, **options):
    """40 regulators of 10 targets each. r00's rise by hour 3 and r01's fall by hour 9; no regulator's mRNA moves."""
    rng, times = np.random.default_rng(seed), np.array([0, 2, 4, 6, 8, 10, 12, 24])
    regulators, targets = [f"r{n:02}" for n in range(40)], [f"t{n:03}" for n in range(400)]
    prior = pd.DataFrame({"regulator": np.repeat(regulators, 10), "target": targets, "sign": rng.choice([-1, 1], 400)})
    activity = np.zeros((40, len(times)))
    activity[0], activity[1] = effect * (times > 3) * (times < 11), -effect * (times > 9)
    response = np.vstack([0 * activity, np.repeat(activity, 10, axis=0) * prior[["sign"]].to_numpy()])
    base, drift = rng.normal(5, 1, (440, 1)), rng.normal(0, 0.03, (440, 1)) * times  # both arms drift
    courses = {}
    for donor in donors:
        own = base + drift + rng.normal(0, 0.3, (440, 1))
        for arm in ("drug", "mock"):
            lasting = rng.normal(0, 0.1, (440, 1)) + np.repeat(rng.normal(0, 0.1, (44, 1)), 10, axis=0)
            logs = own + (arm == "drug") * response + lasting + rng.normal(0, 0.1, response.shape)
            courses[arm, donor] = pd.DataFrame(np.exp(logs), regulators + targets, times).iloc[:, int(arm == "drug") :]
    table, sheet = sheet_of(courses)
    data = load_time_courses(table, sample_sheet=sheet, control="mock", regulators=regulators, **options)
    return data, prior


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("donors", ["wxyz", "w"])
def test_drivers_have_their_directions_and_times(known, donors):
    data, prior = stimulated(1.5, donors)
    edges = prior.assign(frequency=0.9)
    tables = driver_tables(data, read_prior(prior) if known else None, edges)
    drivers, activity = tables["drivers"], tables["activity"].set_index("regulator")
    assert list(drivers.columns[:5]) == ["regulator", "score", "direction", "q_value", "time"] and len(drivers) == 40
    best = drivers[:2].sort_values("regulator")
    assert best[["regulator", "direction", "condition"]].to_numpy().tolist() == [
        ["r00", 1, "drug"],
        ["r01", -1, "drug"],
    ]
    assert best["time"].tolist() == pytest.approx([3, 9], abs=0.4)
    if len(donors) > 1:
        assert (best["q_value"] < 0.05).all() and (drivers["q_value"][2:] < 0.05).sum() <= 1
    assert list(activity.columns) == list(data.samples.names)
    raised = (data.samples.times > 3) & (data.samples.times < 11) & (data.samples.course < len(donors))
    assert activity.loc["r00", raised].min() > activity.loc["r00", ~raised].max()


@pytest.mark.parametrize("known", [True, False])
def test_arms_that_do_not_differ_have_no_drivers(known):
    found = 0
    for seed in range(10):
        data, prior = stimulated(0, seed=seed)
        regulons = read_prior(prior) if known else None
        found += (driver_tables(data, regulons, prior.assign(frequency=0.9))["drivers"]["q_value"] < 0.05).any()
    assert found <= 2


def test_most_variable_does_not_change_the_drivers():
    (whole, prior), (narrow, _) = stimulated(1.5), stimulated(1.5, most_variable=20)
    assert len(narrow.genes) == 60
    found, expected = (driver_tables(data, read_prior(prior), None)["drivers"] for data in (narrow, whole))
    pd.testing.assert_frame_equal(found, expected)


def test_a_run_with_a_control_writes_its_drivers(tmp_path):
    (treated,), _ = dgrn.simulate_kinetics(8, experiments=1, noise=0.02)
    control = 0 * treated + np.random.default_rng(0).normal(1, 0.02, treated.shape)
    table, sheet = sheet_of({("drug", "x"): treated, ("mock", "x"): control})
    network = dgrn.ode_search(table, sample_sheet=sheet, control="mock", out=tmp_path / "run", workers=1)
    pd.testing.assert_frame_equal(dgrn.open_run(tmp_path / "run").drivers, network.drivers)
    assert sorted(network.drivers["regulator"]) == sorted(treated.index) and network.activity.shape == (8, 25)


@pytest.mark.parametrize("mrna_left", [0, 1])
def test_knock_outs_are_fitted_so_a_regulator_that_never_moves_gets_its_model(mrna_left):
    """Only the knock-outs show that "top" activates "middle", and that "bottom". A frameshift may leave the mRNA."""
    series = dgrn.simulate_kinetics(20, noise=0.02, seed=1)[0]
    rng, chain = np.random.default_rng(0), ["top", "middle", "bottom"]
    series = [pd.concat([each, pd.DataFrame(rng.normal(5, 0.1, (3, 12)), chain, each.columns)]) for each in series]
    genes = series[0].index
    lost = pd.DataFrame({gene: series[0].iloc[:, -1] * rng.normal(1, 0.02, len(genes)) for gene in genes[12:]})
    lost.loc["middle", "top"], lost.loc["bottom", ["top", "middle"]] = 2, [3.5, 0.5]
    for gene in lost:
        lost.loc[gene, gene] *= mrna_left
    network = dgrn.ode_search(series, knockouts=lost, targets=chain, hill=2, delay=1, stimulus_end=11)
    best = network.models.query("model == 1 and target != 'top'")
    assert set(zip(best["regulator"], best["target"], strict=True)) == {("top", "middle"), ("middle", "bottom")}
    after = network.predict("top").set_index("gene")["after"]
    assert after[["middle", "bottom"]].tolist() == pytest.approx([2, 3.5], abs=0.6)
