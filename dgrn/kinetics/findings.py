"""What a search finds, as columns of arrays, and the reduction over batches of genes."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

# A table. Columns called "regulator", "target" or "gene" hold gene indices.
Columns = dict[str, np.ndarray]

# A target's status
OK = "ok"
UNINFORMATIVE = "uninformative"  # the data say nothing about its regulators
NO_FIT = "no_fit"  # it varies, but no model explains it


class Findings(NamedTuple):
    edges: Columns  # regulator, target, score, sign, ...; best first
    targets: Columns  # target, status, tried, accepted, best_error, ...
    models: Columns  # a row for each term of each kept model: target, model, regulator (-1 for none), sign, ...
    curves: np.ndarray  # (targets, the experiments' times end to end): each target's best model, NaN if none
    groups: Columns  # regulators that cannot be told apart: group, gene; {} if the search finds none
    settings: dict[str, Any]  # what was used or chosen, for run.json
    inputs: np.ndarray | None = None  # (regulators, times end to end): what acts on targets, if any is an activity
    is_activity: np.ndarray | None = None  # (regulators,)


def take(table: Columns, rows: np.ndarray) -> Columns:
    return {name: column[rows] for name, column in table.items()}


def join(tables: Iterable[Columns]) -> Columns:
    """Tables with the same columns, end to end."""
    tables = list(tables)
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def pack(**tables: Columns) -> Columns:
    """Several tables as the one flat dictionary of arrays that a task returns."""
    return {f"{table}.{name}": column for table, columns in tables.items() for name, column in columns.items()}


def unpack(packed: Columns, table: str) -> Columns:
    return {name.partition(".")[2]: column for name, column in packed.items() if name.startswith(table + ".")}


def edges_per_target(top: int | None, targets: int) -> int | None:
    """The most edges that one target contributes: ten times an even share, and at least 200.

    Without this bound a genome-wide run would send and checkpoint genes x genes scores.
    """
    return None if top is None else min(top, max(200, -(-10 * top // targets)))


def best_edges(edges: Columns, top: int | None) -> Columns:
    """Best first; ties go by gene, so the order in which batches arrived leaves no trace."""
    score = edges["score"]
    if top is not None and len(score) > top:
        edges = take(edges, np.flatnonzero(score >= np.partition(score, -top)[-top]))
    return take(edges, np.lexsort((edges["target"], edges["regulator"], -edges["score"]))[:top])


class TopEdges:
    """Keeps the best edges of batches as they arrive, in memory proportional to ``top``."""

    def __init__(self, top: int | None) -> None:
        self.top, self._parts, self._held = top, list[Columns](), 0

    def add(self, edges: Columns) -> None:
        self._parts.append(edges)
        self._held += len(edges["score"])
        if self.top is not None and self._held > 3 * self.top:
            self._parts, self._held = [self.best()], self.top

    def best(self) -> Columns:
        return best_edges(join(self._parts), self.top)


def reduce_batches(
    batches: Iterable[tuple[int, Columns]], top: int | None, groups: Columns, settings: dict[str, Any]
) -> Findings:
    """One result from numbered batches, in any order, each packed with its edges, targets, models and curves."""
    edges, rest = TopEdges(top), {}
    for index, batch in batches:
        edges.add(unpack(batch, "edges"))
        rest[index] = unpack(batch, "targets"), unpack(batch, "models"), batch["curves"]
    targets, models, curves = zip(*(rest[index] for index in sorted(rest)), strict=True)
    kept = join(models)
    kept = take(kept, np.argsort(kept["target"], kind="stable"))
    return Findings(edges.best(), join(targets), kept, np.vstack(curves), groups, settings)
