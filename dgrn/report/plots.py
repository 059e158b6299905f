"""The report's pictures as matplotlib figures. Each function takes a Network and returns a Figure."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dgrn.errors import InputError
from dgrn.network import Genes, Network, positions
from dgrn.report import views
from dgrn.report.canvas import COLOURS, CONDITIONS, INK, LEAF, checked, kinetics_of, literal, new_figure, transport_of
from dgrn.report.layout import lay_out

MOST_DRAWN = 2_000  # edges; the layout takes memory for every pair of genes
MOST_LABELS = 250
FAINT = 0.3  # the opacity of what may be chance


def _line_width(share: float) -> float:
    return 0.3 + 2.4 * float(np.clip(share, 0, 1))


def plot_network(network: Network, top: int = 150, genes: Genes | None = None) -> Any:
    """The best edges, each as wide as its score. Those that do not pass the run's rule are dotted and faint.

    Parameters
    ----------
    network
        a run's result
    top
        how many edges to draw, up to 2,000
    genes
        draw only edges that touch these genes
    """
    from matplotlib.lines import Line2D

    story, (column, full) = checked(network).story, network.story.strength
    edges = network.edges.assign(doubted=False if story.edges.passed is None else ~story.edges.passed)
    edges = (edges if genes is None else replace(network, edges=edges).subnetwork(genes)).iloc[:top]
    edges = edges[edges["score"] > 0]
    if len(edges) > MOST_DRAWN:
        raise InputError(f"At most {MOST_DRAWN:,} edges can be drawn. For more, export GraphML for Cytoscape.")
    places = lay_out(edges)
    degree = pd.concat([edges["regulator"], edges["target"]]).value_counts().reindex(places.index)
    radius = np.minimum(9, 2 + np.sqrt(degree)) * min(1, 14 / np.sqrt(len(places) + 1))  # points
    figure, (axes,) = new_figure(10, 7)
    for regulator, target, sign, size, doubted in edges[["regulator", "target", "sign", column, "doubted"]].to_numpy():
        style = "|-|, widthA=0, widthB=0.25" if sign < 0 else "->"
        arrow = {"arrowstyle": style, "color": COLOURS[sign], "shrinkB": radius[target] + 1}
        arrow |= {"lw": _line_width(size / full), "alpha": FAINT if doubted else 0.7, "ls": ":" if doubted else "-"}
        axes.annotate("", tuple(places.loc[target]), tuple(places.loc[regulator]), arrowprops=arrow, size=8, zorder=1)
    colours = np.where(places.index.isin(edges["regulator"]), INK, LEAF)
    axes.scatter(places["x"], places["y"], (2 * radius) ** 2, colours.tolist(), edgecolors="white", zorder=2)
    axes.set(aspect="equal", title=story.edges.sentence)
    axes.set_axis_off()
    keys = [Line2D([], [], c=COLOURS[sign], label=word) for sign, word in zip((1, -1), network.sign_words, strict=True)]
    keys += [Line2D([], [], c=INK, lw=_line_width(share), label=f"{column} {share * full:.2g}") for share in (1, 0.1)]
    keys += [Line2D([], [], c=INK, ls=":", alpha=FAINT, label="may be chance")] * bool(edges["doubted"].any())
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    _label_genes(figure, axes, places, degree, radius)
    return figure


def _label_genes(figure: Any, axes: Any, places: pd.DataFrame, degree: pd.Series, radius: pd.Series) -> None:
    """Above each gene or below it, wherever the label covers no other."""
    figure.draw_without_rendering()
    taken: list[Any] = []
    for gene in degree.nlargest(MOST_LABELS).index:
        for offset in (radius[gene] + 2, -radius[gene] - 7):
            label = axes.annotate(literal(gene), tuple(places.loc[gene]), (0, offset), textcoords="offset points")
            label.set(ha="center", size=7, in_layout=False)
            if not (box := label.get_window_extent().padded(1)).count_overlaps(taken):
                taken.append(box)
                break
            label.remove()


def plot_hubs(network: Network, count: int = 20, top: int | None = None) -> Any:
    """The genes with most targets, counted as in the report: by the edges that can be believed, or all if untested.

    Parameters
    ----------
    network
        a run's result
    count
        how many genes to show
    top
        count among this many of the best edges instead
    """
    believed = top is None and checked(network).story.edges.passed is not None
    edges = network.believed if believed else checked(network).edges.iloc[:top]
    hubs = replace(network, edges=edges).hubs(len(edges)).query("targets > 0").head(count)
    figure, (axes,) = new_figure(6, 1 + 0.22 * len(hubs))
    parts = {1: hubs["positive"], -1: hubs["negative"], 0: hubs["targets"] - hubs["positive"] - hubs["negative"]}
    left = np.zeros(len(hubs))
    for (sign, sizes), label in zip(parts.items(), (*network.sign_words, "unknown"), strict=True):
        if sizes.any():
            axes.barh(range(len(hubs)), sizes, left=left, color=COLOURS[sign], label=label)
            left = left + sizes.to_numpy()
            axes.legend(frameon=False)
    axes.set_yticks(range(len(hubs)), map(literal, hubs["gene"]))
    axes.set(xlabel=f"targets among the {len(edges):,} {'edges that can be believed' if believed else 'best edges'}")
    axes.invert_yaxis()
    return figure


def plot_drivers(network: Network, count: int = 20) -> Any:
    """The best drivers' scores and directions, beside their activity in each sample. Faint bars may be chance.

    Parameters
    ----------
    network
        a run that compared two conditions, or time courses with a control
    count
        how many regulators to show
    """
    from matplotlib.colors import LinearSegmentedColormap

    if (drivers := checked(network).story.drivers) is None:
        raise InputError("This run has no drivers. They take two conditions, or time courses with --control.")
    values, conditions, condition, times, _ = views.activity(network, drivers.table["regulator"].head(count).tolist())
    passed = drivers.verdict.passed
    table = drivers.table.assign(passed=True if passed is None else passed).set_index("regulator").loc[values.index]
    figure, (scores, heat) = new_figure(4.8, 1.8 + 0.22 * len(table), 2, sharey=True, width_ratios=(1, 2))
    for place, (score, direction, sure) in enumerate(table[["score", "direction", "passed"]].to_numpy(float)):
        scores.barh(place, score * direction, color=CONDITIONS[int(direction > 0)], alpha=1 if sure else FAINT)
    scores.axvline(0, color=INK, linewidth=0.8)
    scores.set_yticks(range(len(table)), map(literal, table.index))
    scores.set(xlabel=literal(f"score; to the right,\nmore active in {drivers.conditions[1]}"))

    full = float(np.nanquantile(values.abs(), 0.97)) or 1.0
    shades = LinearSegmentedColormap.from_list("activity", [CONDITIONS[0], "white", CONDITIONS[1]])
    image = heat.imshow(values, cmap=shades, vmin=-full, vmax=full, aspect="auto", interpolation="nearest")
    ends = np.cumsum(sizes := np.bincount(condition, minlength=len(conditions)))
    heat.vlines(ends[:-1] - 0.5, -0.5, len(table) - 0.5, INK)
    heat.set_xticks(ends - sizes / 2 - 0.5, map(literal, views.short_names(conditions)))
    heat.set(xlabel="samples" if times is None else "samples, in order of time")
    figure.colorbar(image, label=literal(f"activity, less the mean in {conditions[0]}"))
    figure.suptitle(drivers.verdict.sentence)
    return figure


def plot_edge(network: Network, regulator: str, target: str) -> Any:
    """The data behind any two genes: their expression in the samples or, for time courses alone, the target's fit.

    Parameters
    ----------
    network
        a run's result
    regulator, target
        any two genes of the run
    """
    if not checked(network).transport:
        return plot_fit(network, target, regulator)
    network = transport_of(network)
    story, shown = network.story, views.samples(network)
    x, y = shown.values[positions([regulator, target], network.genes, "genes")]
    if story.across:
        first, second = story.conditions
        parts = {"": (x[shown.pairs[:, 0]], y[shown.pairs[:, 1]])}
        labels = {"xlabel": f"{regulator} in {first}", "ylabel": f"{target} in {second}"}
    else:
        own = [shown.condition == at for at in range(len(story.conditions))]
        parts = {f"{name}: ": (x[at], y[at]) for name, at in zip(story.conditions, own, strict=True)}
        labels = {"xlabel": f"{regulator} (log)", "ylabel": f"{target} (log)"}
    figure, panels = new_figure(4.5, 4, len(parts), sharex=True, sharey=True)
    for axes, colour, (title, points) in zip(panels, CONDITIONS, parts.items(), strict=False):
        r = pd.DataFrame(points).T.corr("spearman").iloc[0, 1]
        axes.scatter(*points, color=colour, alpha=0.75, edgecolors="white")
        title += "one gene is constant" if np.isnan(r) else f"Spearman's r = {r:.2f}"
        axes.set(title=literal(title), **{name: literal(label) for name, label in labels.items()})
    return figure


def plot_pairs(network: Network) -> Any:
    """The samples on two principal components, with a line for each pair; dashed if it is in doubt.

    Parameters
    ----------
    network
        a run of Double OT
    """
    network = transport_of(network)
    shown = views.samples(network)
    places, explained = views.sample_places(shown)
    figure, (axes,) = new_figure(6, 4.5)
    for pair, confidence in zip(shown.pairs, shown.confidence, strict=True):
        axes.plot(*places[pair].T, "-" if confidence > 0.5 else "--", color=COLOURS[0], linewidth=0.6, zorder=1)
    names = network.story.conditions
    dots = [axes.scatter(*places[shown.condition == at].T, c=CONDITIONS[at], ec="white") for at in range(len(names))]
    axes.set(xlabel=f"PC1 ({explained[0]:.0%})", ylabel=f"PC2 ({explained[1]:.0%})")
    axes.legend(dots, map(literal, names), frameon=False)
    return figure


def plot_convergence(network: Network) -> Any:
    """The error after each Sinkhorn pass.

    Parameters
    ----------
    network
        a run of Double OT
    """
    errors = transport_of(network).info["convergence"]["errors"]
    figure, (axes,) = new_figure(4.5, 3)
    axes.semilogy(range(1, len(errors) + 1), errors, "o-", color=COLOURS[1])
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel="Sinkhorn pass", ylabel="error")
    return figure


def plot_fit(network: Network, target: str, regulators: Genes | None = None) -> Any:
    """A target's best model over its data, as in Figure 4 of Thiagarajan et al. All experiments share one scale.

    Parameters
    ----------
    network
        a run of the ODE search
    target
        a gene that was searched
    regulators
        drawn dashed, each rescaled by one factor for all experiments; by default the best three that can be believed
    """
    network = kinetics_of(network)
    arrays, courses = network.arrays, views.courses(network)
    (row,) = positions(target, network.searched, "targets")
    gene, name = arrays["targets"][row], network.searched[row]
    if regulators is None:
        edges = network.edges if network.story.edges.passed is None else network.believed
        regulators = edges["regulator"][edges["target"] == name].head(3)
    others = positions(regulators, network.genes, "genes")
    seen, inputs, acting = arrays["values"][gene], arrays["values"][others], views.acting(network)
    active = np.isin(network.genes[others], acting.index)
    inputs[active] = acting.loc[network.genes[others][active]]
    labels = [f"{other}{' activity' * bool(own)}" for other, own in zip(network.genes[others], active, strict=True)]
    peaks = np.nanmax(inputs, axis=1, keepdims=True)
    inputs = inputs * np.nanmax(seen) / np.where(peaks > 0, peaks, 1)
    figure, panels = new_figure(4.2, 3.1, len(courses), sharex=True, sharey=True)
    keys: dict[str, Any] = {}
    for axes, (_, title, times, columns, single) in zip(panels, courses, strict=True):
        (keys["data"],) = axes.plot(times, seen[columns], "o", color=INK, alpha=0.75)
        (keys["best model"],) = axes.plot(times, arrays["curves"][row, columns], color=INK)
        for number, (other, series) in enumerate(zip(labels, inputs[:, columns], strict=True)):
            (keys[f"{other}, rescaled"],) = axes.plot(times, series, "--", color=f"C{number}")
        if len(single):
            points = arrays["sample_times"][single], arrays["sample_values"][gene, single]
            keys["replicates"] = axes.scatter(*points, 14, facecolors="none", edgecolors=INK, linewidths=0.6)
        axes.set(title=literal(title), xlabel=literal(views.time_label(network)))
    for axes in panels[::4]:
        axes.set(ylabel=f"{literal(name)} expression")
    panels[0].set_ylim(min(0, panels[0].get_ylim()[0]), 1.03 * panels[0].get_ylim()[1])
    _title_with_status(figure, network, name)
    across = min(len(keys), 2 * len(panels) + 1)
    figure.legend(keys.values(), map(literal, keys), loc="outside lower center", ncols=across, frameon=False)
    return figure


def _title_with_status(figure: Any, network: Network, target: str) -> None:
    if (status := network.targets.set_index("target")["status"][target]) != "ok":
        figure.suptitle(f"{literal(target)}: {status}\n{network.story.statuses.get(status, '')}", size=9, wrap=True)


def plot_frequencies(network: Network, target: str, count: int = 15) -> Any:
    """How often regulators activate and inhibit in a target's models, from 0 to 1, as in the paper's Figure 5.

    Parameters
    ----------
    network
        a run of the ODE search
    target
        a gene that was searched
    count
        how many regulators of each kind to show
    """
    network = kinetics_of(network)
    (name,) = network.searched[positions(target, network.searched, "targets")]
    edges = network.edges[network.edges["target"] == name].set_index("regulator")
    figure, panels = new_figure(4.5, 3.4, 2, sharey=True)
    roles = ("activation", 1, "Activators"), ("inhibition", -1, "Inhibitors")
    for axes, (column, sign, role) in zip(panels, roles, strict=True):
        best = edges[column][edges[column] > 0].nlargest(count)
        axes.bar(range(len(best)), best, color=COLOURS[sign])
        axes.set_xticks(range(len(best)), map(literal, best.index), rotation=90)
        axes.set(title=f"{role} of {literal(name)}", ylabel="share of models", ylim=(0, 1))
    _title_with_status(figure, network, name)
    return figure
