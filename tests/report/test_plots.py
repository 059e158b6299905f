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
def samples():
    tables = dgrn.simulate_samples(genes=300, samples=20, differential=0.3)[:2]
    return [table.rename({"G1": FORMULA}) for table in tables]


@pytest.fixture(scope="module")
def transported(samples):
    return dgrn.double_ot(*samples, paired=True)


def axes_of(figure):
    figure.savefig(io.BytesIO(), format="svg")
    return figure.axes


def test_double_ot_figures_show_the_data(transported, samples):
    (axes,) = axes_of(dgrn.plot_edge(transported, FORMULA, "G5"))
    pairs = transported.pairs
    expected = np.column_stack([samples[0].loc[FORMULA, pairs["before"]], samples[1].loc["G5", pairs["after"]]])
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


@pytest.mark.parametrize("top", [1, 3, 40, 150, 1000])
def test_a_layout_repeats_and_puts_no_gene_on_another(transported, top):
    places = lay_out(transported.edges[:top])
    assert places.equals(lay_out(transported.edges[:top]))
    assert pdist(places).min() > 0.5
