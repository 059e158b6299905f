"""The page's tables: which rows it holds, and what each column means."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dgrn.network import Network
from dgrn.story import Column, Columns, Story

EDGE_CELLS = 1_200_000  # about 3 bytes each, once packed
TABLE_CELLS = 120_000  # in each of the other tables
MOST_DRIVERS = 3_000  # whose rows name their targets
GENE_COLUMNS = ("regulator", "target", "gene", "perturbed")
ENDS = ("regulator", "target")
KINDS = {"sign": "sign", "direction": "direction", "status": "status", "caution": "status"}
OWN_COLUMNS: dict[str, Columns] = {
    "edges": {
        "rank": Column("The edge's row in edges.tsv; 1 is the best."),
        "believed": Column("Whether it passes the run's rule. The others are drawn faint, and may be chance."),
    },
    "genes": {
        "gene": Column("A gene of the run."),
        "believed_targets": Column("Its targets by edges that can be believed."),
        "believed_regulators": Column("Its regulators by edges that can be believed."),
        "targets": Column("Its rows as a regulator in edges.tsv, believed or not.", "listed targets"),
        "regulators": Column("Its rows as a target in edges.tsv, believed or not.", "listed regulators"),
    },
    "left_out": {"gene": Column("A gene of the input that was not used."), "reason": Column("Why not.")},
}


class HeldEdges(NamedTuple):
    table: pd.DataFrame
    unbroken: list[pd.Series]  # for regulators, then targets: by gene, how many of its best are held without a gap


def held_edges(network: Network, story: Story) -> HeldEdges:
    """The edges that fit. If not all do, half the room goes to the best and half to each gene's best."""
    room = EDGE_CELLS // (network.edges.shape[1] + 1)
    edges = network.edges.iloc[: 20 * room]
    places = [edges.groupby(end, sort=False).cumcount().to_numpy() for end in ENDS]
    turn = np.where(np.arange(len(edges)) < room // 2, -1, np.minimum(*places))
    rows = np.sort(np.argsort(turn, kind="stable")[:room])
    table, unbroken = story.annotate(edges.iloc[rows]), []
    for end, place in zip(ENDS, places, strict=True):
        in_turn = place[rows] == table.groupby(end, sort=False).cumcount().to_numpy()
        unbroken.append(table[end][in_turn].value_counts())
    marks = {} if story.edges.passed is None else {"believed": story.edges.passed[rows]}
    table = table.assign(rank=rows + 1, **marks)
    if "caution" in table and not (table["caution"] != "").any():
        table = table.drop(columns="caution")
    first = [name for name in ("rank", *ENDS, "sign", "score", "believed", "caution") if name in table]
    return HeldEdges(table[[*first, *table.columns.drop(first)]], unbroken)


def gene_table(network: Network, story: Story, genes: pd.Index) -> pd.DataFrame:
    """A row for each of these genes, counted over all the run's edges."""
    sources = {"": network.edges}
    if story.edges.passed is not None:
        sources = {"believed_": network.edges[story.edges.passed]} | sources
    counts = {
        f"{prefix}{name}": edges[end].value_counts().reindex(genes, fill_value=0).to_numpy()
        for prefix, edges in sources.items()
        for name, end in zip(("targets", "regulators"), ENDS, strict=True)
    }
    table = pd.DataFrame({"gene": genes} | counts)
    if "genes" in network.tables:
        own = network.tables["genes"].drop(columns=["out_degree", "in_degree"], errors="ignore")
        table = table.merge(own, how="left", on="gene")
    return table


def other_tables(network: Network, story: Story) -> dict[str, pd.DataFrame]:
    """Whole, with the rows that are wanted most first."""
    tables = {name: table for name, table in network.tables.items() if name in ("targets", "pairs", "groups")}
    if story.drivers:
        tables["drivers"] = story.drivers.table
    if story.changes and story.changes.found:
        tables["changes"] = story.changed()
    if network.kinetics:
        models = network.models
        tables["models"] = models[models["model"] == models.groupby("target")["model"].transform("min")]
        leaders = pd.Index(network.edges["target"].unique())
        doubtful = network.targets["target"][network.targets["status"] != "ok"]
        for name in ("targets", "models"):
            place = leaders.get_indexer(tables[name]["target"])
            order = np.lexsort((place, place < 0, tables[name]["target"].isin(doubtful)))
            tables[name] = tables[name].iloc[order]
    return {name: table for name, table in tables.items() if len(table)}


def held_rows(name: str, table: pd.DataFrame) -> pd.DataFrame:
    rows = MOST_DRIVERS if name == "drivers" else TABLE_CELLS // table.shape[1]
    if name == "models" and len(table) > rows:  # half a model would mislead
        return table.iloc[:rows][table["target"].iloc[:rows] != table["target"].iloc[rows]]
    return table.iloc[:rows]


def rounded(values: np.ndarray) -> list[Any]:
    """Four digits; JSON has no NaN or infinity."""
    return [float(f"{value:.4g}") if abs(value) < 1e308 else None for value in values.tolist()]


def explanation(name: str, columns: Columns) -> Column:
    return next((column for pattern, column in columns.items() if re.fullmatch(pattern, name)), Column(""))


def encoded(name: str, table: pd.DataFrame, total: int, story: Story, genes: pd.Index) -> dict[str, Any]:
    """A table as the scripts take it: by column, with genes as positions in `genes`."""
    words, columns = OWN_COLUMNS.get(name, {}) | story.columns.get(name, {}), []
    for key, column in table.items():
        if key in GENE_COLUMNS:
            kind, values = "gene", genes.get_indexer(column).tolist()
        elif pd.api.types.is_float_dtype(column):
            kind, values = "number", rounded(column.to_numpy())
        else:
            whole = "number" if pd.api.types.is_integer_dtype(column) else "text"
            kind = "flag" if pd.api.types.is_bool_dtype(column) else KINDS.get(key, whole)
            values = column.astype(object).where(column.notna(), None).tolist()
        meaning, label, main = explanation(key, words)
        described = {"name": key, "label": label or key.replace("_", " "), "meaning": meaning, "main": main}
        columns.append(described | {"kind": kind, "values": values})
    return {"name": name, "total": total, "columns": columns}
