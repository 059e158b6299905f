"""The one result type."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from dgrn.errors import InputError
from dgrn.kinetics.findings import edges_per_target
from dgrn.transport.plan import Plan

Genes = str | Iterable[str]
BLOCK = 1 << 21  # entries of the plan held at once
METHODS = {"ot": "Double OT", "ode": "ODE subnetwork search", "pipeline": "Double OT, then the ODE subnetwork search"}


def _names(genes: Genes) -> list[str]:
    return [genes] if isinstance(genes, str) else list(genes)


def positions(wanted: Genes | None, known: np.ndarray, role: str) -> np.ndarray:
    """Where these genes stand among the known; None stands for all."""
    if wanted is None:
        return np.arange(len(known))
    names = _names(wanted)
    found = pd.Index(known).get_indexer(names)
    if (found < 0).any():
        raise InputError(f"Not among this run's {role}: {', '.join(map(str, np.array(names)[found < 0][:5]))}.")
    return found


@dataclass(eq=False, repr=False)
class Network:
    """An inferred network, the same whether it was just computed or opened from its run folder."""

    edges: pd.DataFrame  # regulator, target, score, sign, ...; best first
    info: dict[str, Any]  # as run.json
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # the folder's other tables, by name
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # gene names, data and fitted state
    stages: dict[str, "Network"] = field(default_factory=dict)  # a pipeline's two runs, "ot" and "ode"

    def stage(self, method: str) -> "Network | None":
        """The run of "ot" or "ode" that this is, or that this pipeline holds."""
        return self if self.info["method"] == method else self.stages.get(method)

    @property
    def genes(self) -> np.ndarray:
        """The names of all genes that took part."""
        return self.arrays["genes"]

    @property
    def regulators(self) -> np.ndarray:
        """The names of the candidate regulators."""
        return self.genes[self.arrays["regulators"]]

    @property
    def searched(self) -> np.ndarray:
        """The names of the candidate targets."""
        return self.genes[self.arrays["targets"]] if "targets" in self.arrays else self.genes

    @property
    def scored_by_plan(self) -> bool:
        """Whether ``score`` is the transport plan's mass, which can be had for pairs beyond the edges too."""
        return self.info["method"] == "ot" and not self.info["parameters"].get("direct")

    @property
    def cut_short(self) -> bool:
        """Whether pairs that the method scored are missing from the edges."""
        if len(self.edges) == len(self.regulators) * len(self.searched) - np.isin(self.regulators, self.searched).sum():
            return False
        if self.scored_by_plan or any(stage.cut_short for stage in self.stages.values()):
            return True
        # The other methods give no score to a regulator that none of a target's models has.
        top = self.info["parameters"].get("top")
        if top is None or self.edges.empty:
            return False
        most = self.edges["target"].value_counts().max() if "curves" in self.arrays else 0
        return len(self.edges) >= top or bool(most >= (edges_per_target(top, len(self.searched)) or top))

    @property
    def pairs(self) -> pd.DataFrame:
        """Double OT: the sample pairs used."""
        return self._table("pairs")

    @property
    def targets(self) -> pd.DataFrame:
        """ODE search: each target's status and counts of models."""
        return self._table("targets")

    @property
    def models(self) -> pd.DataFrame:
        """ODE search: the kept models, a row for each term."""
        return self._table("models")

    @property
    def plan(self) -> Plan:
        """Double OT: the transport plan, as ranks and two vectors."""
        if "log_u" not in self.arrays:
            raise InputError("Only a Double OT run has a transport plan.")
        return Plan._make(self.arrays[name][()] for name in Plan._fields)

    def _table(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            raise AttributeError(f"This run has no {name} table. It has: {', '.join(self.tables)}.")
        return self.tables[name]

    def scores(self, regulators: Genes | None = None, targets: Genes | None = None) -> pd.DataFrame:
        """Double OT: the plan's mass for any regulators (rows) and targets (columns), in or out of the top edges.

        None stands for all. Self-loops are included.
        """
        rows, columns = positions(regulators, self.regulators, "regulators"), positions(targets, self.genes, "genes")
        index, header = pd.Index(self.regulators[rows], name="regulator"), pd.Index(self.genes[columns], name="target")
        return pd.DataFrame(self.plan.block(rows, columns)[0], index=index, columns=header, copy=False)

    def score_blocks(self, rows: np.ndarray, columns: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Double OT: the plan's mass for positions in ``regulators`` and ``genes``, a few of the rows at a time."""
        plan, step = self.plan, max(1, BLOCK // len(columns))
        plan = plan._replace(
            after_ranks=plan.after_ranks[columns], after_scale=plan.after_scale[columns], log_v=plan.log_v[columns]
        )
        for start in range(0, len(rows), step):
            part = slice(start, min(start + step, len(rows)))
            yield part, plan.block(rows[part], np.arange(len(columns)))[0]

    def subnetwork(self, genes: Genes, top: int | None = None) -> pd.DataFrame:
        """The edges that touch any of these genes, among the ``top`` best."""
        names, edges = self.genes[positions(genes, self.genes, "genes")], self.edges.iloc[:top]
        return edges[edges["regulator"].isin(names) | edges["target"].isin(names)]

    def hubs(self, top: int | None = None) -> pd.DataFrame:
        """Each gene's numbers of targets and regulators among the ``top`` best edges, most targets first.

        The default is two edges for each searched target: among many more, every gene has many.
        """
        edges = self.edges.iloc[: top or 2 * len(self.searched)]
        edges = edges[edges["score"] > 0]
        masks = {"targets": slice(None), "positive": edges["sign"] > 0, "negative": edges["sign"] < 0}
        counts = {name: edges["regulator"][mask].value_counts() for name, mask in masks.items()}
        table = pd.DataFrame(counts | {"regulators": edges["target"].value_counts()}).fillna(0).astype(int)
        table = table.rename_axis("gene").reset_index()
        return table.sort_values(["targets", "regulators", "gene"], ascending=[False, False, True], ignore_index=True)

    def to_networkx(self, top: int | None = None) -> Any:
        """The ``top`` best edges as a ``networkx.DiGraph``; the other columns become edge attributes."""
        import networkx

        return networkx.from_pandas_edgelist(self.edges.iloc[:top], "regulator", "target", True, networkx.DiGraph)

    def summary(self) -> str:
        """One line on what this is."""
        method = METHODS[self.info["method"]]
        if self.info["status"] == "dry run":
            return f"{method}, dry run. {self.info['forecast']['text']}"
        return f"{method}: {len(self.edges):,} edges among {len(self.genes):,} genes"

    def __repr__(self) -> str:
        return self.summary() + ("" if self.edges.empty else "\n" + self.edges.iloc[:5, :6].to_string(index=False))

    def _repr_html_(self) -> str:
        from html import escape

        parts = [f"<p><b>{escape(self.summary())}</b></p>"]
        if self.info["notes"]:
            parts.append(f"<ul>{''.join(f'<li>{escape(note)}</li>' for note in self.info['notes'])}</ul>")
        if not self.edges.empty:
            parts.append(self.edges.iloc[:10, :8].to_html(index=False, float_format="{:.4g}".format, border=0))
            sizes = (f"{escape(name)} ({len(table):,})" for name, table in self.tables.items() if len(table))
            parts.append(f"<p>The best of <code>.edges</code>. In <code>.tables</code>: {', '.join(sizes)}.</p>")
        # The classes keep a notebook from typesetting names with dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
