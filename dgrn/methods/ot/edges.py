"""Step 8 of Double OT: from the plan to ranked edges and the gene summary."""

import numpy as np
import pandas as pd

from dgrn.data.conditions import Conditions
from dgrn.methods.leading import LEADING
from dgrn.methods.ot.pairing import Pairing
from dgrn.runtime.job import Job
from dgrn.transport import direct
from dgrn.transport.plan import Plan, marginals
from dgrn.transport.problem import Problem
from dgrn.transport.sinkhorn import Spread, State
from dgrn.transport.tiles import Tiles
from dgrn.transport.top import top_entries

Edges = dict[str, np.ndarray]  # row and column in the plan, score, sign, and what options add; best first


def mass_edges(tiles: Tiles, state: State, spread: Spread, plan: Plan, top: int | None) -> Edges:
    """The plan's entries are the scores."""
    rows, columns, _ = top_entries(tiles, state, spread, top)
    mass, r = plan.entries(rows, columns)
    return _ranked({"row": rows, "column": columns, "score": mass, "sign": np.sign(r).astype(int)})


def direct_edges(job: Job, pairing: Pairing, plan: Plan, top: int | None) -> Edges:
    """The plan's candidates, scored by their effect given the target's other regulators."""
    task = direct.regressions(plan, pairing.before, pairing.after, pairing.data.regulators, top, job.device)
    sizes = [len(block) for block in task.blocks]
    parts = job.map("direct", direct.regress, task, task.blocks, unit="targets", sizes=sizes)
    found = direct.best_of((part for _, part in parts), top)
    effect = found.pop("effect").astype(float)
    mass = plan.entries(found["row"], found["column"])[0]
    scores = {"score": found["score"].astype(float), "sign": np.sign(effect).astype(int)}
    return _ranked(found | scores | {"effect": effect, "mass": mass})


def _ranked(edges: Edges) -> Edges:
    order = np.argsort(-edges["score"])
    if (np.diff(edges["score"][order]) == 0).any():  # ties must not depend on how the work was split
        run = np.cumsum(np.diff(edges["score"][order], prepend=np.inf) != 0)
        tied = np.flatnonzero(np.bincount(run)[run] > 1)
        at = order[tied]
        order[tied] = at[np.lexsort((edges["column"][at], edges["row"][at], run[tied]))]
    return {name: values[order] for name, values in edges.items()}


def leading(edges: Edges, data: Conditions) -> Edges:
    """The first edges, as the dashboard takes them."""
    first = {name: values[:LEADING] for name, values in edges.items()}
    return first | {"regulator": data.regulators[first["row"]], "target": first["column"]}


def edge_table(edges: Edges, data: Conditions) -> pd.DataFrame:
    """edges.tsv."""
    names = pd.Index(data.genes).array
    ends = {"regulator": names.take(data.regulators[edges["row"]]), "target": names.take(edges["column"])}
    return pd.DataFrame(ends | {name: c for name, c in edges.items() if name not in ("row", "column")}, copy=False)


def gene_table(edges: Edges, data: Conditions, problem: Problem, state: State, plan: Plan) -> pd.DataFrame:
    """genes.tsv: the mass that each gene sends, receives and keeps, and its degrees among these edges."""
    count, regulators = len(data.genes), data.regulators
    outgoing, kept = np.zeros(count), np.zeros(count)
    outgoing[regulators], incoming = marginals(problem, state)
    kept[regulators] = plan.entries(np.arange(len(regulators)), regulators)[0]
    masses = {"outgoing_mass": outgoing, "incoming_mass": incoming, "self_mass": kept}
    ends = {"out_degree": regulators[edges["row"]], "in_degree": edges["column"]}
    degrees = {name: np.bincount(genes, minlength=count) for name, genes in ends.items()}
    return pd.DataFrame({"gene": data.genes} | masses | degrees, copy=False)
