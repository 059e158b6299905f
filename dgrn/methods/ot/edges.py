"""Step 8 of Double OT: from the plan to ranked edges and the gene summary."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from dgrn.data.conditions import Conditions
from dgrn.methods.leading import LEADING
from dgrn.runtime.job import Job
from dgrn.transport import direct

Edges = dict[str, np.ndarray]  # row and column in the plan, score, sign, and what options add; best first


def direct_edges(job: Job, regress: Callable[[Any, range], direct.Found], task: Any) -> Edges:
    """The plan's candidates, scored by their effect given the target's other regulators."""
    sizes = [len(block) for block in task.blocks]
    parts = job.map("direct", regress, task, task.blocks, unit="targets", sizes=sizes)
    found = direct.best_of((part for _, part in parts), task.top)
    values = {name: found.pop(name).astype(float) for name in ("score", "effect", "mass") if name in found}
    return ranked(found | {"score": values["score"], "sign": np.sign(values["effect"]).astype(int)} | values)


def ranked(edges: Edges) -> Edges:
    """Best first."""
    order = np.argsort(-edges["score"])
    same = np.diff(edges["score"].take(order)) == 0
    if same.any():  # ties must not depend on how the work was split
        tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
        at = order[tied]
        order[tied] = at[np.lexsort((edges["column"][at], edges["row"][at], -edges["score"][at]))]
    return {name: values.take(order) for name, values in edges.items()}


def leading(edges: Edges, data: Conditions) -> Edges:
    """The first edges, as the dashboard takes them."""
    first = {name: values[:LEADING] for name, values in edges.items()}
    return first | {"regulator": data.regulators[first["row"]], "target": first["column"]}


def edge_table(edges: Edges, data: Conditions) -> pd.DataFrame:
    """edges.tsv."""
    names, genes = pd.Index(data.genes), {"regulator": data.regulators[edges["row"]], "target": edges["column"]}
    # Told their type, pandas does not look through the names for dates.
    ends = {end: pd.Series(names.values.take(at), dtype=names.dtype, copy=False) for end, at in genes.items()}
    return pd.DataFrame(ends | {name: c for name, c in edges.items() if name not in ("row", "column")}, copy=False)


def gene_table(edges: Edges, data: Conditions, sent: np.ndarray, incoming: np.ndarray, own: np.ndarray) -> pd.DataFrame:
    """genes.tsv: the mass that each gene sends, receives and keeps, and its degrees among these edges.

    ``sent`` and ``own`` are for the regulators.
    """
    count, regulators = len(data.genes), data.regulators
    outgoing, kept = np.zeros(count), np.zeros(count)
    outgoing[regulators], kept[regulators] = sent, own
    masses = {"outgoing_mass": outgoing, "incoming_mass": incoming, "self_mass": kept}
    ends = {"out_degree": regulators[edges["row"]], "in_degree": edges["column"]}
    degrees = {name: np.bincount(genes, minlength=count) for name, genes in ends.items()}
    return pd.DataFrame({"gene": data.genes} | masses | degrees, copy=False)
