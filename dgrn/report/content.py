"""The data that the page's scripts draw. Each part has a budget, so a larger run gives no larger page."""

import base64
from typing import Any

import numpy as np
import pandas as pd

from dgrn.network import Network
from dgrn.report import views
from dgrn.report.layout import lay_out

EDGE_CELLS = 500_000
TABLE_CELLS = 70_000  # in each of the other tables
PLOTTED_VALUES = 1_800_000  # a byte each
MOST_GENES = 25_000  # named in the edges
MOST_NAMES = 65_000  # that a search can find
MOST_TIMES = 200  # of one experiment
MOST_EXPERIMENTS = 12
PICTURE_SIZES = (50, 150, 400, 1_000)  # edges
GENE_COLUMNS = ("regulator", "target", "gene")


def content(network: Network) -> dict[str, Any]:
    """Tables are columns of values; genes are positions in "genes"."""
    edges, ranks = _edges(network)
    tables = {"edges": edges, **_other_tables(network)}
    totals = {name: len(table) for name, table in tables.items()} | {"edges": len(network.edges)}
    for name in tables.keys() - {"edges"}:
        tables[name] = tables[name].iloc[: TABLE_CELLS // tables[name].shape[1]]
    named = [edges[["regulator", "target"]].to_numpy().ravel()]
    named += [table[name].to_numpy() for table in tables.values() for name in GENE_COLUMNS if name in table]
    genes = pd.Index(pd.unique(np.concatenate(named)), dtype=object)  # those of the best edges first
    genes = genes.append(pd.Index(network.genes).difference(genes)[: max(0, MOST_NAMES - len(genes))])

    first = min(150, 1.5 * len(network.genes))  # any more would be a tangle
    sizes = [*PICTURE_SIZES, *([int(first)] if first < PICTURE_SIZES[0] else [])]
    sizes = sorted({min(size, int((edges["score"] > 0).sum())) for size in sizes})
    pictures = {size: lay_out(edges.iloc[:size]) for size in sizes}
    result: dict[str, Any] = {
        "genes": genes.tolist(),
        "tables": {name: {"total": totals[name], "columns": _columns(table, genes)} for name, table in tables.items()},
        "signs": dict(zip(("up", "down"), network.sign_words, strict=True)),
        "firstPicture": max(0, sum(size <= first for size in sizes) - 1),
        "leading": int((ranks == np.arange(len(ranks))).sum()),  # the edges that are the run's best, without a gap
        "rankSteps": np.diff(ranks, prepend=-1).tolist(),
        "pictures": [
            {
                "edges": size,
                "genes": genes.get_indexer(places.index).tolist(),
                "places": places.round(2).values.tolist(),
            }
            for size, places in pictures.items()
        ],
    }
    ot, ode = network.transport, network.kinetics
    room = PLOTTED_VALUES // (4 if ot and ode else 2)
    if ot:
        result["samples"] = _samples(ot, genes, room)
        result["convergence"] = _rounded(np.array(ot.info["convergence"]["errors"]))
    if ode:
        result["courses"] = _courses(ode, genes, room)
    return result


def _edges(network: Network) -> tuple[pd.DataFrame, np.ndarray]:
    """The edges that fit, and their ranks. If not all do, half the room goes to each target's best."""
    edges, ot = network.edges, network.transport
    room, ranks = EDGE_CELLS // (edges.shape[1] + bool(ot)), np.arange(len(edges))
    if len(edges) > room:
        edges = edges.iloc[: 20 * room]
        place = edges.groupby("target", sort=False).cumcount().to_numpy()
        ranks = np.sort(np.argsort(np.where(ranks[: len(edges)] < room // 2, -1, place), kind="stable")[:room])
    ends = pd.factorize(edges.iloc[ranks][["regulator", "target"]].to_numpy().ravel())[0]
    ranks = ranks[ends.reshape(-1, 2).max(axis=1) < MOST_GENES]
    edges = edges.iloc[ranks]
    return (edges.assign(correlation=views.correlations(ot, edges)) if ot else edges), ranks


def _other_tables(network: Network) -> dict[str, pd.DataFrame]:
    hubs, tables = network.hubs(), {name: table for name, table in network.tables.items() if len(table)}
    if "genes" in tables:
        extra = tables.pop("genes").drop(columns=["out_degree", "in_degree"], errors="ignore")
        unlinked = extra["gene"][~extra["gene"].isin(hubs["gene"])]
        hubs = hubs.set_index("gene").reindex([*hubs["gene"], *unlinked], fill_value=0).reset_index()
        hubs = hubs.merge(extra, how="left", on="gene")
    if "models" in tables:
        models = tables.pop("models")
        best = models[models["model"] == models.groupby("target")["model"].transform("min")]
        tables["models"] = best.filter(["target", "regulator", "sign", "experiment"])
    leaders = pd.Index(network.edges["target"].unique())
    for name in tables.keys() & {"targets", "models"}:  # by their best edge, so that a cut takes the least wanted
        place = leaders.get_indexer(tables[name]["target"])
        tables[name] = tables[name].iloc[np.argsort(np.where(place < 0, len(leaders), place), kind="stable")]
    return {"hubs": hubs} | tables


def _rounded(values: np.ndarray) -> list[Any]:
    """Four digits; JSON has no NaN or infinity."""
    return [float(f"{value:.4g}") if abs(value) < 1e308 else None for value in values.tolist()]


def _columns(table: pd.DataFrame, genes: pd.Index) -> dict[str, list[Any]]:
    columns = {}
    for name, column in table.items():
        if name in GENE_COLUMNS:
            columns[name] = genes.get_indexer(column).tolist()
        elif pd.api.types.is_float_dtype(column):
            columns[name] = _rounded(column.to_numpy())
        else:
            columns[name] = column.astype(object).where(column.notna(), None).tolist()
    return columns


def _packed(values: np.ndarray, rows: np.ndarray, columns: np.ndarray, room: int) -> dict[str, Any]:
    """As many of the rows as fit (-1 for none), each in 254 steps from its least value to its largest."""
    rows = rows[: room // (len(columns) + 10)]
    block = np.where(rows[:, None] >= 0, values[np.ix_(rows, columns)], np.nan).astype(float)
    known = np.isfinite(block)
    low, high = block.min(axis=1, where=known, initial=np.inf), block.max(axis=1, where=known, initial=-np.inf)
    low, high = (np.where(known.any(axis=1), end, 0) for end in (low, high))
    steps = np.round((block - low[:, None]) / np.where(high > low, high - low, 1)[:, None] * 254)
    parts = {
        "steps": np.where(known, steps, 255).astype(np.uint8),
        "ranges": np.column_stack([low, high]).astype("<f4"),
    }
    return {"width": len(columns)} | {name: base64.b64encode(part.tobytes()).decode() for name, part in parts.items()}


def _samples(network: Network, genes: pd.Index, room: int) -> dict[str, Any]:
    shown, places, explained = views.pair_places(network)
    pairs = network.pairs.iloc[shown]
    rows = pd.Index(network.genes).get_indexer(genes)
    return {
        "names": pairs[["before", "after"]].values.tolist(),
        "confidence": _rounded(pairs["confidence"].to_numpy()),
        "places": [[_rounded(place) for place in side] for side in places],
        "explained": _rounded(explained),
        **{side: _packed(network.arrays[side], rows, shown, room) for side in ("before", "after")},
    }


def _courses(network: Network, genes: pd.Index, room: int) -> dict[str, Any]:
    courses = views.courses(network)
    shown = [(course, views.evenly(len(course.times), MOST_TIMES)) for course in courses[:MOST_EXPERIMENTS]]
    columns = np.concatenate([course.columns[at] for course, at in shown])
    rows, searched = (pd.Index(names).get_indexer(genes) for names in (network.genes, network.searched))
    return {
        "experiments": [{"name": course.name, "times": course.times[at].tolist()} for course, at in shown],
        "total": len(courses),
        "values": _packed(network.arrays["values"], rows, columns, room),
        "curves": _packed(network.arrays["curves"], searched, columns, room),
    }
