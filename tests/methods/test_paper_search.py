"""dgrn.ode_search(search="paper")."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dgrn
from dgrn.device import get_device
from dgrn.kinetics.paper import ensemble, search
from dgrn.kinetics.paper.course import lay_out
from dgrn.kinetics.paper.frequencies import surprise, target_edges
from tests.support import oracles
from tests.support.cuda import DEVICES, needs_gpu
from tests.support.kinetics import experiment_of


@pytest.fixture(scope="module")
def series():
    return dgrn.simulate_kinetics(25, seed=2)[0]


def run(series, **keywords):
    return dgrn.ode_search(series, **{"search": "paper", "trials": 300, "device": "cpu"} | keywords)


def trials_of(series, device, count, target=3):
    course = lay_out(experiment_of(series[0]), np.arange(25), np.arange(25), 1, 1)
    which = np.array([target])
    return course, ensemble.Trials(get_device(device), course, which, which, np.array([[1, 2]]), count, 4)


@pytest.mark.parametrize("device", DEVICES)
def test_counts_are_those_of_the_accepted_models(series, device):
    course, trials = trials_of(series, device, 1000)
    threshold = float(np.median(trials.search(1.0, 1000).errors))
    found = trials.search(threshold, 1000)
    errors = ensemble.simulate(get_device(device), course, np.array([3]), found.models, 4)[0]
    np.testing.assert_allclose(errors, found.errors, rtol=1e-3, atol=1e-9)
    accepted = found.errors[0] < threshold
    assert found.accepted[0] == accepted.sum() == 500
    members = (found.models.members * (found.models.parameters[:, :, 3:] > np.log(0.05)))[0, accepted]
    expected = [[(members == sign * (gene + 1)).sum() for gene in range(25)] for sign in (1, -1)]
    np.testing.assert_array_equal(found.counts[0], expected)


@pytest.mark.parametrize("device", DEVICES)
def test_trials_follow_the_papers_random_walk(series, device):
    members = trials_of(series, device, 4000)[1].search(1.0, 4000).models.members[0]
    assert all(len(set(abs(row[row != 0]))) == (row != 0).sum() for row in members)
    uses = np.array([[(members == sign * (gene + 1)).sum() for gene in range(25)] for sign in (1, -1)])
    assert not uses[:, 3].any()
    assert stats.chisquare(np.delete(uses, 3, axis=1).ravel()).pvalue > 0.001

    rng, sizes = np.random.default_rng(0), np.zeros(4000, int)
    lengths = rng.integers(50, 201, len(sizes))
    for move in range(200):
        sizes = (sizes + rng.choice([1, -1, 0], len(sizes), p=[0.45, 0.45, 0.1]) * (move < lengths)).clip(0, 24)
    assert stats.ks_2samp(sizes, (members != 0).sum(axis=1)).pvalue > 0.01


def test_results_depend_on_the_seed_alone(series, two_workers, monkeypatch):
    first = run(series, workers=1)
    monkeypatch.setitem(ensemble.TRIALS_PER_LAUNCH, "cpu", 2000)
    for other in (run(series, workers=3), run(series, client=two_workers)):
        for table in ("edges", "targets", "models"):
            pd.testing.assert_frame_equal(getattr(other, table), getattr(first, table), check_exact=True)
    alone = run(series, targets=["G7"]).edges
    pd.testing.assert_frame_equal(alone, first.edges.query("target == 'G7'").reset_index(drop=True), check_exact=True)
    assert not run(series, seed=1).edges.equals(first.edges)


def test_units_change_no_ranking(series):
    rescaled = [(table * 1024).set_axis(table.columns.astype(float) * 60, axis=1) for table in series]
    pd.testing.assert_frame_equal(run(rescaled).edges, run(series).edges)


def test_kept_models_are_in_the_users_units(series):
    table = (series[0] * 7).set_axis(series[0].columns.astype(float) * 10, axis=1).sort_index()
    network = run(table, targets=["G5"], keep=3, threshold=1)
    assert network.models.model.unique().tolist() == [1, 2, 3]
    terms, means = network.models.query("model == 1"), table.mean(axis=1)
    members = (table.index.get_indexer(terms.regulator) + 1) * terms.sign.to_numpy()
    rates = [terms.r0.iloc[0] / means["G5"], terms.d.iloc[0], terms.e.iloc[0]]
    parameters = np.log([*rates, *(means[terms.regulator].to_numpy() / terms.K)])
    path = oracles.trajectory(*experiment_of(table)[:2], table.index.get_loc("G5"), members, parameters, 4, 10)
    np.testing.assert_allclose(network.arrays["curves"][0], path * means["G5"], atol=1e-3 * means["G5"])


def test_each_target_has_a_status(series):
    table = series[0].copy()
    table.loc["G1"] = 5 + 0.01 * np.arange(12)
    table.loc["G2"] = 1 + 9 * (np.arange(12) % 2)
    network = run(table, trials=333)
    targets = network.targets.set_index("target")
    assert list(network.targets.columns[:5]) == ["target", "status", "tried", "accepted", "best_error"]
    assert targets.status[["G1", "G2"]].tolist() == ["uninformative", "no_fit"]
    assert (targets.tried == 333).all()
    assert set(network.edges.target) == set(targets.index[targets.status == "ok"])


def test_a_failed_gene_is_an_error(series, monkeypatch, tmp_path):
    def poisoned(device, course, *arguments):
        return ensemble.Trials(device, course._replace(goals=course.goals * np.nan), *arguments)

    monkeypatch.setattr(search, "Trials", poisoned)
    with pytest.raises(dgrn.RunError, match="search for G7 failed"):
        run(series, targets=["G7"], out=tmp_path)
    assert not (tmp_path / "edges.tsv").exists()


@pytest.mark.parametrize(("accepted", "chance"), [(10, 0.3), (5000, 0.004), (3000, 0.4), (7, 0.0)])
def test_p_values_are_binomial_tails(accepted, chance):
    from scipy.special import logsumexp

    counts = np.unique(np.linspace(0, accepted if chance else 0, 30).astype(int))
    tails = [logsumexp(stats.binom.logpmf(np.arange(k, accepted + 1), accepted, chance)) for k in counts]
    np.testing.assert_allclose(surprise(counts, accepted, chance), -np.array(tails) / np.log(10), rtol=1e-5, atol=1e-9)


def test_experiments_combine_as_the_paper_says():
    counts = np.full((3, 2, 10), 10)
    counts[0, 1, 4], counts[1, 1, 4] = 60, 30
    edges = target_edges(counts, np.array([100, 100, 100]), np.array([True, True, False]), 10, "cv")
    tails = [stats.binom.sf(k - 1, 100, (90 + k) / 1000) for k in (60, 30, 10)]
    found = [edges[name][4] for name in ("p_union", "p_cv", "p_intersection", "frequency", "sign", "score")]
    np.testing.assert_allclose(found, [*tails, 0.45, -1, -np.log10(tails[1])])


@pytest.mark.parametrize("device", [pytest.param("gpu", marks=needs_gpu)])
def test_the_gpu_gives_the_cpus_frequencies(series, device):
    cpu, gpu = (run(series[0], trials=20_000, targets=["G3", "G4", "G5"], device=name) for name in ("cpu", device))
    both = cpu.edges.merge(gpu.edges, on=["regulator", "target"]).merge(cpu.targets, on="target")
    assert len(both) == len(cpu.edges) > 0
    assert (abs(both.activation_x - both.activation_y) < 4 * np.sqrt(0.5 / both.accepted)).all()


def test_the_papers_gene_4(shared_data):
    edges = run(shared_data / "kinetic-paper" / "genes10.tsv", targets=["G4"], trials=None).edges
    assert edges.query("sign == 1").regulator.iloc[0] == edges.regulator[edges.activation.idxmax()] == "G8"
    assert "G3" in edges.query("sign == -1").regulator.iloc[:2].tolist()
    assert "G3" in edges.nlargest(2, "inhibition").regulator.tolist()


def test_the_papers_gene_645(shared_data):
    experiments = [shared_data / "kinetic-paper" / f"genes1000-experiment{k}.tsv" for k in (1, 2)]
    edge = run(experiments, targets=["G645"], trials=None).edges.set_index("regulator").loc["G359"]
    assert edge.sign == 1
    assert max(edge.p_1, edge.p_2) < 0.01
