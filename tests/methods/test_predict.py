"""Predicted knock-downs, against SciPy's solution of networks whose models are known."""

import inspect
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

import dgrn
from dgrn.cli import main
from dgrn.errors import InputError
from dgrn.methods.ode.result import OdeNetwork
from dgrn.report.prediction_plots import plot_prediction

RELEASED = Path(__file__).parents[1] / "format-1"
GENES = ["A", "B", "C", "D", "E"]
# A activates B, which inhibits C; C and A activate D, which inhibits B in turn. E stands apart.
TERMS = {"B": {"A": 1.0, "D": -4.0}, "C": {"B": -1.5}, "D": {"C": 1.0, "A": 4.0}}
BASAL = np.array([1.0, 0.05, 2.0, 0.1, 1.0])
DECAY = np.array([1.0, 0.5, 0.8, 0.3, 1.0])
RATE = 3.0 * DECAY
COLUMNS = ["perturbed", "gene", "before", "after", "change", "after_low", "after_high", "probability"]


def made(levels, stimulus=0):
    on, off = np.zeros((2, 5))
    for target, terms in TERMS.items():
        for regulator, k in terms.items():
            (on if k > 0 else off)[GENES.index(target)] += levels[GENES.index(regulator)] / abs(k)
    bound = on**2 + BASAL + stimulus
    return RATE * bound / (1 + bound + off**2)


def solved(start, held=(), times=(200.0,), delay=0.0, stimulus=0):
    """Levels at these times, (times, genes), by the method of steps."""
    first = start.copy()
    first[[GENES.index(gene) for gene in dict(held)]] *= list(dict(held).values())
    free = ~np.isin(GENES, list(dict(held)))
    pieces, step = [], delay or times[-1]
    while len(pieces) * step < times[-1]:
        earlier = pieces[-1] if pieces else lambda t: start

        def slope(t, x, earlier=earlier):
            return free * (made(earlier(t) if delay else x, stimulus) - DECAY * x)

        x = pieces[-1](step) if pieces else first
        pieces.append(solve_ivp(slope, (0, step), x, rtol=1e-9, atol=1e-12, dense_output=True).sol)
    return np.array([pieces[at := min(int(t // step), len(pieces) - 1)](t - at * step) for t in times])


REST = solved(np.ones(5))[0]


def network(values=None, delay=0.0, stimulus=(0,) * 5):
    values = np.tile(REST[:, None], 4) if values is None else values
    rows = [
        (gene, 1, regulator, int(np.sign(k)), abs(k) or np.nan, 0.0, 1.0, RATE[at], DECAY[at], BASAL[at], stimulus[at])
        for at, gene in enumerate(GENES)
        for regulator, k in TERMS.get(gene, {"": 0}).items()
    ]
    names = ["target", "model", "regulator", "sign", "K", "log_evidence", "weight", "r0", "d", "e", "stimulus_1"]
    settings = {"hill": 2.0, "delay": delay, "stimulus_end": None, "noise": 0.0, "noise_floor": 0.0, "time_unit": 1.0}
    info = {"status": "complete", "settings": settings, "experiments": ["one"], "parameters": {"search": "guided"}}
    arrays = {"genes": np.array(GENES), "regulators": np.arange(5), "targets": np.arange(5), "values": values}
    arrays |= {"curves": values, "times": np.arange(4.0), "experiment": np.zeros(4, int)}
    tables = {"models": pd.DataFrame(rows, columns=names), "targets": pd.DataFrame({"target": GENES})}
    edges = tables["models"].query("sign != 0")[["regulator", "target", "sign"]]
    edges = edges.assign(activation=1.0 * (edges["sign"] > 0), inhibition=1.0 * (edges["sign"] < 0))
    return OdeNetwork(edges, info, tables, arrays)


def after(table):
    return table.set_index("gene").loc[GENES, "after"].to_numpy()


@pytest.mark.parametrize("held", [{"A": 0}, {"B": 0.3}, {"A": 0.5, "C": 0.5}, {"D": 2}, {"E": 0}])
def test_the_steady_state_is_the_equations(held):
    table = network().predict(list(held), to=next(iter(held.values())))
    assert list(table.columns) == COLUMNS and set(table["perturbed"]) == {"+".join(held)}
    np.testing.assert_allclose(after(table), solved(REST, held)[0], rtol=2e-4)
    np.testing.assert_allclose(table["after"] - table["before"], table["change"], atol=1e-6)
    assert table["change"][len(held) :].abs().is_monotonic_decreasing
    assert table.set_index("gene").loc["E" if "E" not in held else "A", "change"] == 0


@pytest.mark.parametrize("delay", [0.0, 0.01, 0.7, 2.0])
def test_the_path_in_time_is_the_equations(delay):
    times = [0, 0.5, 1.3, 3, 8]
    table = network(delay=delay).predict("A", to=0.2, times=times[::-1])
    found = table.pivot(index="time", columns="gene", values="after")
    np.testing.assert_allclose(found, solved(REST, {"A": 0.2}, times, delay), rtol=0.01)


def test_each_model_counts_by_its_weight():
    whole = network()
    models = whole.models
    rival = models[models["target"] == "C"].assign(model=2, regulator="E", weight=0.3)
    whole.tables["models"] = pd.concat([models.assign(weight=np.where(models["target"] == "C", 0.7, 1)), rival])
    sure, shared = (each.predict("B").set_index("gene").loc["C"] for each in (network(), whole))
    assert (shared["change"], shared["probability"]) == pytest.approx((0.7 * sure["change"], 0.7))
    assert (shared["after_low"], shared["after_high"]) == pytest.approx((sure["before"], sure["after"]))


def test_a_gene_whose_models_are_in_doubt_answers_its_edges_as_a_switch():
    values = np.tile(REST[:, None], 4)
    values[4, 2] = 5
    doubtful = network(values)
    doubtful.tables["targets"] = doubtful.targets.assign(unmeasured=[0, 0, 0, 0, 1])
    doubtful.edges.loc[10], doubtful.edges.loc[11] = ["A", "E", 1, 0.4, 0], ["D", "E", -1, 0, 1]

    def change(gene, to):
        return doubtful.predict(gene, to=to, draws=4000, state="start").set_index("gene").loc["E", "change"]

    assert change("D", 0) == pytest.approx(5 - REST[4])
    assert change("D", 0.5) == pytest.approx((5 - REST[4]) / 4)
    doubtful.edges = doubtful.edges.drop(11)
    assert change("A", 0) == pytest.approx(-0.4 * REST[4], rel=0.06)


def test_an_activity_falls_with_its_gene():
    """The same network, with A seen by its targets in another unit."""
    scaled = network()
    scaled.models.loc[scaled.models["regulator"] == "A", "K"] *= 7
    scaled.arrays |= {"inputs": scaled.arrays["values"] * 7, "is_activity": np.arange(5) == 0}
    np.testing.assert_allclose(after(scaled.predict("A", to=0.4)), solved(REST, {"A": 0.4})[0], rtol=2e-4)


def test_courses_that_start_far_from_rest_are_knocked_down_at_their_end():
    stimulus = np.array([5.0, 0, 0, 0, 0])
    end = solved(REST, stimulus=stimulus)[0]
    stimulated = network(np.column_stack([np.full(5, 0.1), end, end, end]), stimulus=stimulus)
    np.testing.assert_allclose(after(stimulated.predict("C")), solved(end, {"C": 0}, stimulus=stimulus)[0], rtol=2e-4)
    assert stimulated.predict("C", state="start")["before"].tolist() == pytest.approx([0.1] * 5)
    stimulated.arrays["steady"] = REST[:, None]
    np.testing.assert_allclose(after(stimulated.predict("C")), solved(REST, {"C": 0})[0], rtol=2e-4)


@pytest.mark.parametrize("interval", [0.5, 0.8])
def test_the_interval_holds_its_share_of_measurements(interval):
    rng = np.random.default_rng(0)
    exact = np.tile(REST[:, None], 4000)
    noisy = network(exact * rng.normal(1, 0.1, exact.shape))
    noisy.arrays |= {"curves": exact, "times": np.tile(np.arange(4.0), 1000), "experiment": np.arange(4000) // 4}
    noisy.info["experiments"] = list(map(str, range(1000)))
    noisy.info["settings"]["stimulus_end"] = 0
    table = noisy.predict("E", interval=interval, state="start").set_index("gene").loc[GENES[:4]]
    measured = REST[:4] * rng.normal(1, 0.1, (2000, 4))
    held = (table["after_low"].to_numpy() < measured) & (measured < table["after_high"].to_numpy())
    assert held.mean() == pytest.approx(interval, abs=0.03)


def test_each_is_every_regulator_in_turn_wherever_it_runs(two_workers):
    released = dgrn.open_run(RELEASED / "ode")
    each = released.predict(each=True)
    singly = pd.concat([released.predict(gene) for gene in released.regulators], ignore_index=True)
    pd.testing.assert_frame_equal(each, singly, check_exact=True)
    pd.testing.assert_frame_equal(each, released.predict(each=True, client=two_workers), check_exact=True)
    assert each.set_index(["perturbed", "gene"]).loc[("G4", "G1"), "change"] < -6
    assert len(released.predict(each=True, top=2)) == 3 * len(released.regulators)
    assert len(dgrn.open_run(RELEASED / "pipeline").predict(each=True))


def test_a_search_predicts_the_sign_of_a_cascade_in_any_unit():
    edges = pd.DataFrame({"regulator": ["a", "b"], "target": ["b", "c"], "sign": [1, -1]})
    times = np.linspace(0, 20, 21)
    courses = []
    for height, until in ((3, 6), (1.5, 12), (-0.8, 8)):

        def slope(t, x, height=height, until=until):
            a, b, _ = x
            return np.array([1 + height * (t < until), 2 * a**2 / (2 + a**2), 2 / (1 + b**2)]) - x * [1, 0.7, 0.9]

        rest = solve_ivp(slope, (50, 100), [1, 1, 1], rtol=1e-8).y[:, -1]
        values = solve_ivp(slope, (0, 20), rest, t_eval=times, rtol=1e-8, max_step=0.1).y
        courses.append(
            pd.DataFrame(values * np.random.default_rng(until).normal(1, 0.01, values.shape), [*"abc"], times)
        )
    keywords = {"regulators": edges["regulator"], "hill": 2, "delay": 0, "workers": 1}
    table = dgrn.ode_search(courses, **keywords).predict("a").set_index("gene")
    assert table.loc[["b", "c"], "after"].tolist() == pytest.approx([0, 2 / 0.9], abs=0.25)
    other = dgrn.ode_search([1e3 * each.set_axis(times * 60, axis=1) for each in courses], **keywords).predict("a")
    np.testing.assert_allclose(other["after"], 1e3 * table["after"], rtol=1e-3, atol=1)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({}, "--knock-down"),
        ({"knock_down": "A", "each": True}, "no meaning with --each"),
        ({"knock_down": "Z"}, "Not among this run's genes: Z"),
        ({"knock_down": "A", "to": -1}, "--to must be"),
        ({"knock_down": "A", "times": [1, -1]}, "--times must be"),
        ({"knock_down": "A", "state": "steady"}, "given --steady"),
        ({"knock_down": "A", "course": "two"}, "the run has one"),
    ],
)
def test_refusals_name_the_cause(keywords, cause):
    with pytest.raises(InputError, match=cause):
        network().predict(**keywords)


def test_runs_that_cannot_predict_say_why():
    with pytest.raises(InputError, match="--search guided"):
        dgrn.open_run(RELEASED / "paper-search").predict(each=True)
    with pytest.raises(InputError, match="Only an ODE search"):
        dgrn.open_run(RELEASED / "ot").predict(each=True)
    whole = network()
    with pytest.raises(InputError, match="E among its --regulators"):
        replace(whole, arrays=whole.arrays | {"regulators": np.arange(4)}).predict("E")
    with pytest.raises(InputError, match="--keep 0"):
        replace(whole, tables=whole.tables | {"models": whole.models[:0]}).predict("A")
    assert {"knock_down", "each", "to", "times"} <= set(inspect.signature(whole.predict).parameters)


def test_the_command_writes_the_table_and_a_plot_and_replaces_nothing(tmp_path, capsys):
    out, plot = tmp_path / "effects.csv", tmp_path / "effects.svg"
    command = ["predict", str(RELEASED / "ode"), "--knock-down", "G4", "--to", "0.1", "-o", str(out)]
    assert main([*command, "--plot", str(plot)]) == 0
    expected = dgrn.open_run(RELEASED / "ode").predict("G4", to=0.1)
    pd.testing.assert_frame_equal(pd.read_csv(out), expected, check_dtype=False)
    assert "G1 down" in capsys.readouterr().out and "Perturbing G4" in plot.read_text()
    out.write_text("mine")
    assert main(command) == 2 and out.read_text() == "mine"
    assert main([*command[:-1], str(RELEASED / "ode" / "edges.tsv"), "--overwrite"]) == 2


def test_plots_show_the_prediction():
    from matplotlib import pyplot

    one = network().predict("A")
    (axes,) = plot_prediction(one, count=2).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == one["gene"][1:3].tolist()
    np.testing.assert_allclose(axes.collections[1].get_offsets()[:, 0], one["change"][1:3])
    in_time = network().predict("A", times=[0, 1, 2])
    axes = plot_prediction(in_time).axes[0]
    np.testing.assert_allclose(axes.lines[0].get_ydata(), in_time["after"][in_time["gene"] == axes.get_title()])
    each = network().predict(each=True)
    assert plot_prediction(each).axes[0].images[0].get_array().shape == (5, 5)
    assert plot_prediction(each, "B").axes[0].get_title() == "Perturbing B"
    pyplot.close("all")


def test_each_model_keeps_its_own_delay():
    slow, times = network(delay=2.0), [0.5, 1.5, 3.0, 6.0]
    mixed = network(delay=2.0)
    mixed.models["delay"] = np.where(mixed.models["target"] == "B", 1.0, 2.0)
    paths = [
        each.predict("A", times=times).query("gene == 'B'")["change"].to_numpy()
        for each in (mixed, network(delay=1.0), slow)
    ]
    np.testing.assert_allclose(paths[0][:3], paths[1][:3], rtol=1e-3)
    assert paths[0][1] != 0 == paths[2][1]
