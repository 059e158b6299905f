"""The report's pictures as matplotlib figures. Each function takes a Network and returns a Figure."""

from typing import Any

import numpy as np
import pandas as pd

from dgrn.errors import InputError
from dgrn.network import Network, positions
from dgrn.report import views
from dgrn.report.layout import lay_out

COLOURS = {1: "#2a6fdb", -1: "#e0592a", 0: "#8a95a5"}
CONDITIONS = "#0f9d8f", "#8b4fd0"
INK, LEAF = "#33425b", "#b9c4d4"
MOST_DRAWN = 2_000  # edges; the layout takes memory for every pair of genes
MOST_LABELS = 250


def _text(name: str) -> str:
    """A name that matplotlib will not typeset as a formula."""
    return str(name).replace("$", r"\$")


def _figure(width: float, height: float, count: int = 1, across: int = 4, **options: Any) -> tuple[Any, list[Any]]:
    """``count`` panels of this size."""
    from matplotlib import pyplot

    columns = min(count, across)
    rows = -(-count // columns)
    size = width * columns, height * rows
    figure, grid = pyplot.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False, **options)
    for spare in grid.flat[count:]:
        spare.remove()
    for axes in grid.flat[:count]:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, list(grid.flat[:count])


def _checked(network: Network) -> Network:
    if not isinstance(network, Network):
        raise InputError("Plots take a Network. dgrn.open_run(folder) gives a run's.")
    return network


def _transport(network: Network) -> Network:
    if _checked(network).transport is None:
        raise InputError("This plot needs a run of Double OT.")
    return network.transport


def _kinetics(network: Network) -> Network:
    if _checked(network).kinetics is None:
        raise InputError("This plot needs a run of ODE subnetwork search.")
    return network.kinetics


def plot_network(network: Network, top: int = 150, genes: Any = None) -> Any:
    """The ``top`` best edges, or the best of those that touch ``genes``. Blue is sign 1 and orange -1."""
    _checked(network)
    edges = (network.edges if genes is None else network.subnetwork(genes)).iloc[:top]
    edges = edges[edges["score"] > 0]
    if len(edges) > MOST_DRAWN:
        raise InputError(f"At most {MOST_DRAWN:,} edges can be drawn. For more, export GraphML for Cytoscape.")
    places = lay_out(edges)
    degree = pd.concat([edges["regulator"], edges["target"]]).value_counts().reindex(places.index)
    radius = np.minimum(9, 2 + np.sqrt(degree)) * min(1, 14 / np.sqrt(len(places) + 1))  # points
    figure, (axes,) = _figure(10, 7)
    for regulator, target, sign in edges[["regulator", "target", "sign"]].itertuples(index=False):
        style = "|-|, widthA=0, widthB=0.25" if sign < 0 else "->"
        arrow = {"arrowstyle": style, "color": COLOURS[sign], "alpha": 0.7, "shrinkB": radius[target] + 1}
        axes.annotate("", tuple(places.loc[target]), tuple(places.loc[regulator]), arrowprops=arrow, size=8, zorder=1)
    colours = np.where(places.index.isin(edges["regulator"]), INK, LEAF)
    axes.scatter(places["x"], places["y"], (2 * radius) ** 2, colours.tolist(), edgecolors="white", zorder=2)
    axes.set(aspect="equal")
    axes.invert_yaxis()  # as on the page
    axes.set_axis_off()
    figure.draw_without_rendering()
    taken: list[Any] = []
    for gene in degree.nlargest(MOST_LABELS).index:  # above the gene or below it, wherever it covers no other label
        for offset in (radius[gene] + 2, -radius[gene] - 7):
            label = axes.annotate(_text(gene), tuple(places.loc[gene]), (0, offset), textcoords="offset points")
            label.set(ha="center", size=7, in_layout=False)
            if not (box := label.get_window_extent().padded(1)).count_overlaps(taken):
                taken.append(box)
                break
            label.remove()
    return figure


def plot_hubs(network: Network, count: int = 20, top: int | None = None) -> Any:
    """The ``count`` genes with most targets among the ``top`` best edges, as ``Network.hubs`` counts them."""
    _checked(network)
    hubs = network.hubs(top).head(count)
    figure, (axes,) = _figure(6, 1 + 0.22 * len(hubs))
    parts = {1: hubs["positive"], -1: hubs["negative"], 0: hubs["targets"] - hubs["positive"] - hubs["negative"]}
    left = np.zeros(len(hubs))
    for (sign, sizes), label in zip(parts.items(), (*network.sign_words, "unknown"), strict=True):
        if sizes.any():
            axes.barh(range(len(hubs)), sizes, left=left, color=COLOURS[sign], label=label)
            left = left + sizes.to_numpy()
            axes.legend(frameon=False)
    axes.set_yticks(range(len(hubs)), map(_text, hubs["gene"]))
    axes.set(xlabel="targets")
    axes.invert_yaxis()
    return figure


def plot_edge(network: Network, regulator: str, target: str) -> Any:
    """The data behind any pair of genes. Double OT: a scatter plot of the pairs. ODE search: the target's fit."""
    if not _checked(network).transport:
        return plot_fit(network, target, regulator)
    network = _transport(network)
    row, column = positions([regulator, target], network.genes, "genes")
    x, y = network.arrays["before"][row], network.arrays["after"][column]
    r = pd.Series(x).corr(pd.Series(y), "spearman")
    figure, (axes,) = _figure(4.5, 4)
    axes.scatter(x, y, color=COLOURS[int(np.sign(r))], alpha=0.75, edgecolors="white")
    axes.set(xlabel=f"{_text(regulator)} before", ylabel=f"{_text(target)} after", title=f"Spearman's r = {r:.2f}")
    return figure


def plot_pairs(network: Network) -> Any:
    """Double OT: the samples on two principal components, with a line for each pair; dashed if it is in doubt."""
    network = _transport(network)
    rows, places, explained = views.pair_places(network)
    figure, (axes,) = _figure(6, 4.5)
    for ends, confidence in zip(places.transpose(1, 2, 0), network.pairs["confidence"].iloc[rows], strict=True):
        axes.plot(*ends, "-" if confidence > 0.5 else "--", color=COLOURS[0], linewidth=0.6, zorder=1)
    for side, colour, label in zip(places, CONDITIONS, ("before", "after"), strict=True):
        axes.scatter(*side.T, color=colour, edgecolors="white", label=label)
    axes.set(xlabel=f"PC1 ({explained[0]:.0%})", ylabel=f"PC2 ({explained[1]:.0%})")
    axes.legend(frameon=False)
    return figure


def plot_convergence(network: Network) -> Any:
    """Double OT: the error after each Sinkhorn pass."""
    network = _transport(network)
    errors = network.info["convergence"]["errors"]
    figure, (axes,) = _figure(4.5, 3)
    axes.semilogy(range(1, len(errors) + 1), errors, "o-", color=COLOURS[1])
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel="Sinkhorn pass", ylabel="error")
    return figure


def plot_fit(network: Network, target: str, regulators: Any = None) -> Any:
    """ODE search: a target's best model over its data in each experiment, as in Figure 4 of Thiagarajan et al.

    ``regulators``, by default the best three, are drawn dashed and scaled to the target's height.
    """
    network = _kinetics(network)
    values, courses = network.arrays["values"], views.courses(network)
    (row,) = positions(target, network.searched, "targets")
    if regulators is None:
        regulators = network.edges["regulator"][network.edges["target"] == target].head(3)
    others = positions(regulators, network.genes, "genes")
    figure, panels = _figure(4.5, 3.4, len(courses))
    for axes, (name, times, columns) in zip(panels, courses, strict=True):
        seen = values[network.arrays["targets"][row], columns]
        lines = axes.plot(times, seen, "o", color=INK, alpha=0.75)
        lines += axes.plot(times, network.arrays["curves"][row, columns], color=INK)
        for number, series in enumerate(values[np.ix_(others, columns)]):
            lines += axes.plot(times, series * np.nanmax(seen) / (np.nanmax(series) or 1), "--", color=f"C{number}")
        axes.set(title=_text(name), xlabel="time", ylabel=_text(target))
    labels = ["data", "best model", *(f"{_text(gene)}, scaled" for gene in network.genes[others])]
    figure.legend(lines, labels, loc="outside lower center", ncols=min(len(labels), 2 * len(panels) + 1), frameon=False)
    return figure


def plot_frequencies(network: Network, target: str, count: int = 15) -> Any:
    """ODE search: how often regulators activate and inhibit in a target's models, as in the paper's Figure 5."""
    network = _kinetics(network)
    positions(target, network.searched, "targets")
    edges = network.edges[network.edges["target"] == target].set_index("regulator")
    *shares, unit = views.frequency_columns(edges)
    figure, panels = _figure(4.5, 3.4, 2, sharey=True)
    for axes, share, sign, role in zip(panels, shares, (1, -1), ("Activators", "Inhibitors"), strict=True):
        best = share[share > 0].nlargest(count)
        axes.bar(range(len(best)), best, color=COLOURS[sign])
        axes.set_xticks(range(len(best)), map(_text, best.index), rotation=90)
        axes.set(title=f"{role} of {_text(target)}", ylabel=unit)
    return figure
