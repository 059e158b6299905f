"""q-values and stability."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

import dgrn
from dgrn.methods.ot import resampling
from dgrn.transport import significance
from dgrn.transport.align import Aligner
from tests.support.cohorts import simulate_cohorts
from tests.support.cuda import DEVICES
from tests.support.transport import by_paper


def is_true(edges, truth):
    ends = ["regulator", "target"]
    return pd.MultiIndex.from_frame(edges[ends]).isin(pd.MultiIndex.from_frame(truth[ends]))


def co_expressed(seed):
    """Modules of ten genes, each of which follows only itself."""
    rng = np.random.default_rng(seed)
    before = 8 + np.repeat(rng.standard_normal((12, 40)), 10, axis=0) + 0.5 * rng.standard_normal((120, 40))
    names = [f"G{i}" for i in range(120)], [f"S{k}" for k in range(40)]
    return pd.DataFrame(before, *names), pd.DataFrame(before + 0.5 * rng.standard_normal((120, 40)), *names)


def strangers(seed):
    return simulate_cohorts(120, (30, 30), common=0, subtype=2, seed=seed)[:2]


@pytest.mark.parametrize("direct", [False, True])
@pytest.mark.parametrize(
    ("make", "options"),
    [
        (co_expressed, {"paired": True}),
        (strangers, {"paired": False}),
        (strangers, {"paired": False, "align": "paper", "align_reg": 0}),
    ],
)
def test_data_with_no_links_rarely_give_a_discovery(make, options, direct):
    runs = [by_paper(*make(seed), permutations=40, top=500, direct=direct, **options) for seed in range(5)]
    assert np.median([run.edges["q_value"].min() for run in runs]) > 0.15
    assert sum(run.edges["q_value"].min() < 0.05 for run in runs) <= 1


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("direct", [False, True])
def test_true_links_are_found_with_few_false_ones_and_are_stable(device, direct):
    before, after, truth = dgrn.simulate_samples(300, 80, differential=0.2, parents=3)
    options = {"permutations": 30, "bootstrap": 20, "direct": direct, "top": 2000, "device": device}
    edges = by_paper(before, after, paired=True, **options).edges
    true, found = is_true(edges, truth), edges["q_value"] < 0.1
    assert true[found].sum() > len(truth) / 4
    assert true[found].mean() >= 0.85
    assert edges["q_value"].is_monotonic_increasing
    assert edges["q_value"].between(1 / 31, 1).all()
    assert edges["stability"][found & true].mean() > 0.75 > 0.2 > edges["stability"][~true].mean()


def test_a_null_draw_keeps_each_genes_values_and_its_link_to_itself_and_cuts_the_others():
    before, after = (table.to_numpy().copy() for table in dgrn.simulate_samples(200, 200, differential=0)[:2])
    after[1] = before[0]
    drawn = significance.null_model(before, after).draw(np.random.default_rng(0))
    np.testing.assert_array_equal(np.sort(drawn), np.sort(after))
    real, null = (np.corrcoef(rankdata(before, axis=1), rankdata(y, axis=1))[:200, 200:] for y in (after, drawn))
    np.testing.assert_allclose(np.diag(null), np.diag(real), atol=0.04)
    assert abs(null[0, 1]) < 0.3


@pytest.mark.parametrize("count", [1, 40, 1000, 3000])
def test_q_values_equal_their_definition(count):
    rng = np.random.default_rng(count)
    scores = -np.sort(-rng.exponential(1.5, count).round(2))
    nulls = rng.exponential(1, (9, count))
    bars = scores[significance.checked_ranks(count)]
    q = significance.q_values(scores, sum(significance.count_reaching(null, bars) for null in nulls), 9)
    found, false = (np.array([np.sum(values >= bar) for bar in scores]) for values in (scores, nulls))
    share = (found + false + np.sqrt(false + 1)) / 10 / found
    expected = np.array([min(share[scores <= score].min(), 1) for score in scores])
    np.testing.assert_allclose(q, expected, rtol=1e-12 if count <= 1000 else 0.01)


def test_every_replicate_aligns_again(monkeypatch):
    calls, pair = [], Aligner.pair
    monkeypatch.setattr(Aligner, "pair", lambda *arguments: calls.append(1) or pair(*arguments))
    network = by_paper(*dgrn.simulate_samples(60, 20)[:2], paired=False, permutations=3, bootstrap=4)
    assert len(calls) == 1 + 3 + 4
    assert any("below 1 / 4" in note for note in network.info["notes"])


def test_a_cluster_gives_the_same_result_and_stores_one_cost_matrix(two_workers, tmp_path):
    data = dgrn.simulate_samples(150, 30)[:2]
    options = {"paired": False, "direct": True, "permutations": 6, "bootstrap": 5, "top": 400, "device": "cpu"}
    here = by_paper(*data, **options, workers=1)
    by_paper(*data, **options, client=two_workers, out=tmp_path / "run")
    there = dgrn.open_run(tmp_path / "run")
    pd.testing.assert_frame_equal(here.edges, there.edges, rtol=1e-4, check_dtype=False)
    assert [path.name for path in tmp_path.rglob("*.zarr")] == ["cost.zarr"]
    assert not by_paper(*data, **options, seed=1).edges["stability"].equals(here.edges["stability"])


def test_a_stopped_run_resumes_without_aligning_or_permuting_again(monkeypatch, tmp_path):
    data = dgrn.simulate_samples(80, 20)[:2]
    options = {"paired": False, "permutations": 4, "bootstrap": 3, "top": 100, "workers": 1}
    whole = by_paper(*data, **options)

    def stop(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(resampling, "stability", stop)
        by_paper(*data, **options, out=tmp_path / "run")
    monkeypatch.setattr("dgrn.methods.ot.pairing.align", None)
    monkeypatch.setattr(resampling, "null_replicate", None)
    resumed = by_paper(*data, **options, out=tmp_path / "run")
    assert resumed.edges.equals(whole.edges)
    assert resumed.pairs.equals(whole.pairs)
