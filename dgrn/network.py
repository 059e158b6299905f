"""What the results of all methods share: edges, tables and the run's record."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from dgrn.data.names import as_text
from dgrn.errors import InputError
from dgrn.story import Story

Genes = str | int | Iterable[str | int]


def _names(genes: Genes) -> list[str]:
    return [
        as_text(gene) for gene in (genes if isinstance(genes, Iterable) and not isinstance(genes, str) else [genes])
    ]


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
    """An inferred network, the same whether it was just computed or opened from its run folder.

    Each method has a subclass, which knows what its score and its sign mean.
    """

    edges: pd.DataFrame  # regulator, target, score, sign, ...; best first
    info: dict[str, Any]  # as run.json
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # the folder's other tables, by name
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # gene names, data and fitted state
    stages: dict[str, "Network"] = field(default_factory=dict)  # a pipeline's runs, by their folders' names

    title: ClassVar[str] = "Network"
    stage_words: ClassVar[dict[str, str]] = {}  # plain words for the stages whose names match these expressions
    sign_words: ClassVar[tuple[str, str]] = "positive", "negative"  # for signs 1 and -1
    written: ClassVar[tuple[str, ...]] = ()  # every table that a run of the method may write

    @property
    def story(self) -> Story:
        """What was compared and found, in the words of the report and of the command's last lines."""
        raise NotImplementedError

    @property
    def believed(self) -> pd.DataFrame:
        """The edges that pass the method's test; none if the run has no test. The rest are only a ranking."""
        passed = self.story.edges.passed
        return self.edges.iloc[:0] if passed is None else self.edges[passed]

    @property
    def transport(self) -> Any:
        """The part of this result that has a transport plan, or None."""
        return None

    @property
    def kinetics(self) -> Any:
        """The part of this result that has kinetic models, or None."""
        return None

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
    def top(self) -> int | None:
        """The most edges that the run was to keep; None for all."""
        return self.info["parameters"].get("top")

    @property
    def scores_all_pairs(self) -> bool:
        """Whether ``score_blocks`` and ``score_entries`` give the score of any pair, in or out of the edges."""
        return False

    @property
    def cut_short(self) -> bool:
        """Whether pairs that the method scored are missing from the edges."""
        if len(self.edges) == len(self.regulators) * len(self.searched) - np.isin(self.regulators, self.searched).sum():
            return False
        return self.scores_all_pairs or self._dropped_edges()

    def _dropped_edges(self) -> bool:
        """Whether ``top`` cut the list, for a method that scores only some pairs."""
        return self.top is not None and len(self.edges) >= self.top

    def interactions(self, edges: pd.DataFrame) -> pd.Series:
        """A word for the sign of each of these edges."""
        return edges["sign"].map({1: self.sign_words[0], -1: self.sign_words[1], 0: "regulates"})

    @property
    def drivers(self) -> pd.DataFrame:
        """The regulators whose activity differs between the conditions, best first."""
        return self._table("drivers")

    @property
    def activity(self) -> pd.DataFrame:
        """Each regulator's activity in each sample."""
        return self._table("activity")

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

    def _table(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            raise AttributeError(f"This run has no {name} table. It has: {', '.join(self.tables)}.")
        return self.tables[name]

    def scores(self, regulators: Genes | None = None, targets: Genes | None = None) -> pd.DataFrame:
        """The transport plan's mass, in or out of the top edges. Self-loops are included.

        Parameters
        ----------
        regulators, targets
            the genes of the rows and of the columns; all by default
        """
        raise InputError("Only a Double OT run has a transport plan.")

    def score_entries(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Score and sign at (rows[k], columns[k]), which are positions in ``regulators`` and ``genes``."""
        raise InputError("Only a Double OT run scores every pair of genes.")

    def score_blocks(self, rows: np.ndarray, columns: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """The scores of these rows x these columns, a few of the rows at a time."""
        raise InputError("Only a Double OT run scores every pair of genes.")

    def predict(self, *arguments: Any, **keywords: Any) -> pd.DataFrame:
        """The effect of knocking genes down, by the kinetic models."""
        raise InputError("Only an ODE search has the kinetic models that a prediction needs.")

    def subnetwork(self, genes: Genes, top: int | None = None) -> pd.DataFrame:
        """The edges that touch any of these genes.

        Parameters
        ----------
        genes
            a name, or several
        top
            look only among so many best edges; else among all
        """
        names, edges = self.genes[positions(genes, self.genes, "genes")], self.edges.iloc[:top]
        return edges[edges["regulator"].isin(names) | edges["target"].isin(names)]

    def hubs(self, top: int | None = None) -> pd.DataFrame:
        """Each gene's numbers of targets and regulators among the best edges, most targets first.

        Parameters
        ----------
        top
            how many edges count; else two for each searched target, since among many more every gene has many
        """
        edges = self.edges.iloc[: top or 2 * len(self.searched)]
        edges = edges[edges["score"] > 0]
        masks = {"targets": slice(None), "positive": edges["sign"] > 0, "negative": edges["sign"] < 0}
        counts = {name: edges["regulator"][mask].value_counts() for name, mask in masks.items()}
        table = pd.DataFrame(counts | {"regulators": edges["target"].value_counts()}).fillna(0).astype(int)
        table = table.rename_axis("gene").reset_index()
        return table.sort_values(["targets", "regulators", "gene"], ascending=[False, False, True], ignore_index=True)

    def to_networkx(self, top: int | None = None) -> Any:
        """The edges as a ``networkx.DiGraph``; the other columns become edge attributes.

        Parameters
        ----------
        top
            take only so many best edges; else all
        """
        import networkx

        return networkx.from_pandas_edgelist(self.edges.iloc[:top], "regulator", "target", True, networkx.DiGraph)

    def summary(self) -> str:
        """One line on what this is."""
        if self.info["status"] == "dry run":
            return f"{self.title}, dry run. {self.info['forecast']['text']}"
        return f"{self.title} on {len(self.genes):,} genes"

    def closing_lines(self) -> list[str]:
        """What a command prints at its end: the summary, then the findings."""
        return [self.summary(), *(() if self.info["status"] == "dry run" else self.story.lines())]

    def __repr__(self) -> str:
        return "\n".join(self.closing_lines()) + (
            "" if self.edges.empty else "\n" + self.edges.iloc[:5, :6].to_string(index=False)
        )

    def _repr_html_(self) -> str:
        from html import escape

        first, *rest = map(escape, self.closing_lines())
        parts = [f"<p><b>{first}</b>{''.join(f'<br>{line}' for line in rest)}</p>"]
        if self.info["notes"]:
            parts.append(f"<ul>{''.join(f'<li>{escape(note)}</li>' for note in self.info['notes'])}</ul>")
        if not self.edges.empty:
            parts.append(self.edges.iloc[:10, :8].to_html(index=False, float_format="{:.4g}".format, border=0))
            sizes = (f"{escape(name)} ({len(table):,})" for name, table in self.tables.items() if len(table))
            parts.append(f"<p>The best of <code>.edges</code>. In <code>.tables</code>: {', '.join(sizes)}.</p>")
        # The classes keep a notebook from typesetting names with dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
