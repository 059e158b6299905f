"""A prediction as a matplotlib figure."""

from typing import Any

import numpy as np
import pandas as pd

from dgrn.data.names import as_text, few
from dgrn.errors import InputError
from dgrn.report.canvas import COLOURS, INK, literal, new_figure

COLUMNS = "perturbed", "gene", "before", "after", "change", "after_low", "after_high"


def plot_prediction(prediction: pd.DataFrame, perturbed: str | int | None = None, count: int | None = None) -> Any:
    """The genes that a knock-down moves most, with their intervals. Several knock-downs make a heat map.

    Parameters
    ----------
    prediction
        the table of ``network.predict`` or ``dgrn predict``
    perturbed
        one knock-down of several, as the column ``perturbed`` names it
    count
        how many genes to show: 20, or 8 over time
    """
    if not isinstance(prediction, pd.DataFrame) or not set(COLUMNS) <= set(prediction.columns):
        raise InputError("plot_prediction takes the table that network.predict returns.")
    table = prediction.astype({"perturbed": str, "gene": str})
    if perturbed is not None:
        if not (chosen := table["perturbed"] == as_text(perturbed)).any():
            raise InputError(
                f"The prediction has no knock-down {perturbed}. It has {few(table['perturbed'].unique())}."
            )
        table = table[chosen]
    if table["perturbed"].nunique() > 1:
        return _heat_map(table, count or 20)
    name = table["perturbed"].iloc[0]
    others = table[~table["gene"].isin([name, *name.split("+")])]
    sizes = others["change"].abs().groupby(others["gene"], sort=False).max()
    if "time" in table:
        return _in_time(table, name, sizes.nlargest(count or 8).index if len(sizes) else table["gene"].unique())
    return _at_rest(table.set_index("gene").loc[sizes.nlargest(count or 20).index], name)


def _at_rest(rows: pd.DataFrame, name: str) -> Any:
    figure, (axes,) = new_figure(6, 1.3 + 0.22 * len(rows))
    places, colours = np.arange(len(rows)), [COLOURS[int(np.sign(change))] for change in rows["change"]]
    axes.hlines(
        places, rows["after_low"] - rows["before"], rows["after_high"] - rows["before"], colours, alpha=0.5, lw=4
    )
    axes.scatter(rows["change"], places, color=colours, zorder=2)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_yticks(places, map(literal, rows.index))
    axes.set(xlabel="change in expression, with its interval", title=f"Perturbing {literal(name)}")
    axes.invert_yaxis()
    return figure


def _in_time(table: pd.DataFrame, name: str, genes: Any) -> Any:
    figure, panels = new_figure(3, 2.3, len(genes))
    for axes, gene in zip(panels, genes, strict=True):
        rows = table[table["gene"] == gene]
        colour = COLOURS[int(np.sign(rows["change"].sum()))]
        axes.fill_between(rows["time"], rows["after_low"], rows["after_high"], color=colour, alpha=0.2, linewidth=0)
        axes.plot(rows["time"], rows["after"], ".-", color=colour)
        axes.axhline(rows["before"].iloc[0], color=INK, linewidth=0.8, linestyle="--")
        axes.set(title=literal(gene), xlabel="time")
    figure.suptitle(f"Perturbing {literal(name)}")
    return figure


def _heat_map(table: pd.DataFrame, count: int) -> Any:
    """Changes over each gene's level, at the last time, for the knock-downs and genes with the largest."""
    table = table[table["time"] == table["time"].max()] if "time" in table else table
    table = table[table["perturbed"] != table["gene"]]
    # From -1 to 1. The typical level keeps a gene that is hardly expressed from standing out.
    scale = np.maximum(table["before"], table["after"]).clip(lower=0.1 * table["before"].median() + 1e-30)
    table = table.assign(share=table["change"] / scale, size=(table["change"] / scale) ** 2)
    rows = table.groupby("perturbed")["size"].sum().nlargest(count).index
    table = table[table["perturbed"].isin(rows)]
    columns = table.groupby("gene")["size"].sum().nlargest(2 * count).index
    grid = table[table["gene"].isin(columns)].pivot(index="perturbed", columns="gene", values="share")
    grid = grid.reindex(index=rows, columns=columns)
    grid = grid.iloc[:, np.argsort(grid.abs().fillna(0).to_numpy().argmax(axis=0), kind="stable")]
    figure, (axes,) = new_figure(3 + 0.2 * len(columns), 1.5 + 0.22 * len(rows))
    image = axes.imshow(grid, cmap="RdBu", vmin=-1, vmax=1, aspect="auto")
    axes.set_xticks(range(len(columns)), map(literal, grid.columns), rotation=90, size=8)
    axes.set_yticks(range(len(rows)), map(literal, rows), size=8)
    axes.set(xlabel="gene", ylabel="perturbed")
    figure.colorbar(image, label="change over the higher level")
    return figure
