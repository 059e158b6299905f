import io

import numpy as np
import pytest
from matplotlib import pyplot
from scipy.spatial.distance import pdist

import dgrn
from dgrn import InputError
from dgrn.report.layout import lay_out

FORMULA = r"$\notacommand$"  # matplotlib fails on this if it takes it for mathematics


@pytest.fixture(autouse=True)
def headless():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def renamed():
    tables = dgrn.simulate_samples(genes=300, samples=20, differential=0.3)[:2]
    return [table.rename({"G1": FORMULA}) for table in tables]


@pytest.fixture(scope="module")
def transported(renamed):
    return dgrn.double_ot(*renamed, paired=True, cost="paper")


def axes_of(figure):
    figure.savefig(io.BytesIO(), format="svg")
    return figure.axes


def test_double_ot_figures_show_the_data(transported, renamed):
    (axes,) = axes_of(dgrn.plot_edge(transported, FORMULA, "G5"))
    pairs = transported.pairs
    expected = np.column_stack([renamed[0].loc[FORMULA, pairs["before"]], renamed[1].loc["G5", pairs["after"]]])
    np.testing.assert_allclose(axes.collections[0].get_offsets(), expected, rtol=1e-6)
    assert len(axes_of(dgrn.plot_pairs(transported))[0].lines) == 20
    errors = axes_of(dgrn.plot_convergence(transported))[0].lines[0].get_ydata()
    assert list(errors) == transported.info["convergence"]["errors"]
    widths = [
        [bar.get_width() for bar in bars] for bars in axes_of(dgrn.plot_hubs(transported, 5, top=900))[0].containers
    ]
    assert list(np.sum(widths, axis=0)) == list(transported.edges["regulator"][:900].value_counts()[:5])
    (axes,) = axes_of(dgrn.plot_network(transported, 12, genes=FORMULA))
    assert sum(text.arrow_patch is not None for text in axes.texts) == 12


def test_ode_figures_show_the_data():
    series = [table.rename({"G1": FORMULA}) for table in dgrn.simulate_kinetics(genes=10)[0]]
    network = dgrn.ode_search(series, search="paper", trials=500, targets=["G4", "G8"])
    curves = np.split(network.arrays["curves"][1], 2)
    for axes, table, curve in zip(axes_of(dgrn.plot_edge(network, FORMULA, "G8")), series, curves, strict=True):
        np.testing.assert_allclose(axes.lines[0].get_ydata(), table.loc["G8"])
        np.testing.assert_allclose(axes.lines[1].get_ydata(), curve)
    target = network.edges["target"][0]
    edges = network.edges[network.edges["target"] == target]
    for axes, role in zip(axes_of(dgrn.plot_frequencies(network, target)), ("activation", "inhibition"), strict=True):
        assert [bar.get_height() for bar in axes.patches] == sorted(edges[role][edges[role] > 0], reverse=True)
    with pytest.raises(InputError, match="Not among this run's targets: G5"):
        dgrn.plot_fit(network, "G5")
    with pytest.raises(InputError, match="Double OT"):
        dgrn.plot_pairs(network)


def test_lines_are_as_wide_as_their_scores_and_noise_is_faint(searched):
    (axes,) = axes_of(dgrn.plot_network(searched, 40))
    arrows = [text.arrow_patch for text in axes.texts if text.arrow_patch]
    np.testing.assert_allclose(
        [each.get_linewidth() for each in arrows], 0.3 + 2.4 * searched.edges["score"][:40], 1e-6
    )
    assert sum(each.get_linestyle() == "-" for each in arrows) == len(searched.believed) < 40
    bars = axes_of(dgrn.plot_hubs(searched))[0].patches
    assert sum(bar.get_width() for bar in bars) == len(searched.believed)
    weakest = searched.edges.groupby("target")["score"].max().idxmin()
    figure = dgrn.plot_frequencies(searched, weakest)
    assert figure.axes[0].get_ylim() == (0, 1) and "uninformative" in figure.get_suptitle()


def test_a_fit_has_one_scale_with_labels_and_replicates(stimulated):
    values, sheet, network = stimulated
    panels = axes_of(dgrn.plot_fit(network, "G3", "G5"))
    assert len({axes.get_title() for axes in panels}) == 3 and len({axes.get_ylim() for axes in panels}) == 1
    assert panels[0].get_ylim()[0] <= 0 and (panels[0].get_xlabel(), panels[0].get_ylabel()) == (
        "time",
        "G3 expression",
    )
    factors = []
    for axes, course in zip(panels, network.info["courses"], strict=True):
        own = sheet[sheet["condition"] == course["condition"]]
        points = np.sort(axes.collections[0].get_offsets()[:, 1])
        np.testing.assert_allclose(points, np.sort(values.loc["G3", own["sample"]]), rtol=1e-5)
        factors.append(axes.lines[2].get_ydata().mean() / values.loc["G5", own["sample"]].mean())
    np.testing.assert_allclose(factors, factors[0], rtol=0.01)


def test_drivers_are_drawn_with_their_direction_and_activity(compared, stimulated, searched):
    scores, heat, _ = axes_of(dgrn.plot_drivers(compared, 6))
    best = compared.drivers.head(6)
    assert [label.get_text() for label in scores.get_yticklabels()] == list(best["regulator"])
    np.testing.assert_allclose([bar.get_width() for bar in scores.patches], best["score"] * best["direction"], 1e-6)
    assert [bar.get_alpha() == 1 for bar in scores.patches] == list(best["q_value"] < 0.05)
    expected = compared.activity.set_index("regulator").loc[best["regulator"]].to_numpy()
    np.testing.assert_allclose(
        heat.images[0].get_array(), expected - expected[:, :60].mean(1, keepdims=True), atol=1e-4
    )
    assert axes_of(dgrn.plot_drivers(stimulated[2]))[1].get_xticklabels()[0].get_text() == "resting"
    with pytest.raises(InputError, match="no drivers"):
        dgrn.plot_drivers(searched)


def test_an_edge_is_drawn_within_each_condition(compared, study):
    first, second = axes_of(dgrn.plot_edge(compared, "R05", "G001"))
    assert first.get_title().startswith("control") and first.get_ylim() == second.get_ylim()
    np.testing.assert_allclose(second.collections[0].get_offsets(), study[0].loc[["R05", "G001"]].T[63:], rtol=1e-6)


@pytest.mark.parametrize("top", [1, 3, 40, 150, 1000])
def test_a_layout_repeats_and_puts_no_gene_on_another(transported, top):
    places = lay_out(transported.edges[:top])
    assert places.equals(lay_out(transported.edges[:top]))
    assert pdist(places).min() > 0.5
