"""A known network, given as --prior: from an edge table or an earlier run to a signed sparse matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn.data.names import few, plural, positions
from dgrn.data.options.reading import EdgeReading
from dgrn.errors import InputError
from dgrn.io.edges import read_edges
from dgrn.methods.runs import open_run
from dgrn.network import Network

FULL_WEIGHT_PER_GENE = 2  # about as many edges as curated networks hold; a longer ranked list is a guess past that
GRADES = 5  # different scores that a curated network may have, for its levels of confidence
OTHER_CASE = 4  # a few symbols, such as C2 or F3, are spelled alike in mouse and human; most are not


@dataclass(frozen=True)
class Known:
    """The known edges into the genes of one study. A regulator need not be among those genes itself."""

    regulators: np.ndarray  # (regulators,) names
    gene: np.ndarray  # (regulators,) each one's own index among the genes, or -1
    weights: Any  # (regulators, genes) CSR, float32 in (0, 1], without self-edges
    signs: np.ndarray  # int8, one for each of weights.data: 1, -1, or 0 where unknown
    genes: np.ndarray  # (genes,) names
    prior: "Prior"  # which has the edges into other genes too

    @property
    def signed(self) -> Any:
        """The weights, negative for repression. An edge of unknown sign counts as activation, as most are."""
        return self._filled(np.where(self.signs < 0, -self.weights.data, self.weights.data))

    def of(self, names: Sequence[str] | np.ndarray) -> "Known":
        """The same edges with a row for each of these names, in their order. An unlisted name's row is empty."""
        from scipy import sparse

        names = np.asarray(names, object)
        edges = self._filled(np.arange(1, self.weights.nnz + 1))
        edges = sparse.vstack([edges, sparse.csr_array((1, len(self.genes)), dtype=edges.dtype)], format="csr")
        edges = edges[positions(names, self.regulators)]  # -1 takes the empty row
        weights = sparse.csr_array((self.weights.data[edges.data - 1], edges.indices, edges.indptr), edges.shape)
        return Known(names, positions(names, self.genes), weights, self.signs[edges.data - 1], self.genes, self.prior)

    def lists(self, edges: pd.DataFrame) -> np.ndarray:
        """Which rows of an edge table are known edges."""
        ends = ["regulator", "target"]
        return pd.MultiIndex.from_frame(edges[ends]).isin(pd.MultiIndex.from_frame(self.prior.edges[ends]))

    def identity(self) -> list[np.ndarray]:
        """Arrays that tell this prior from any other."""
        whole = pd.util.hash_pandas_object(self.prior.edges, index=False).to_numpy().sum(keepdims=True)
        places = self.weights.indptr.astype(np.int64), self.weights.indices.astype(np.int64)
        return [self.regulators, *places, self.weights.data, self.signs, whole]

    def _filled(self, data: np.ndarray) -> Any:
        return type(self.weights)((data, self.weights.indices, self.weights.indptr), self.weights.shape)


@dataclass(frozen=True)
class Prior:
    """A known network as it was read, before it meets a study's genes."""

    edges: pd.DataFrame  # regulator and target, and perhaps score and sign; each pair once

    @property
    def regulators(self) -> list[str]:
        return sorted(self.edges["regulator"].unique())

    @property
    def ranked(self) -> bool:
        """Whether it is a method's ranking, and so a guess itself, and not a list of established edges."""
        return "score" in self.edges and self.edges["score"].nunique() > GRADES

    def among(self, genes: np.ndarray, notes: list[str]) -> Known:
        """The edges into these genes, with their regulators sorted by name. Adds to `notes` what was used.

        Only the order of scores counts, so any method's will do. The best edges, two for each gene, have full
        weight, as have all edges of a table without scores; after those the weight falls as 1 / rank.
        """
        from scipy import sparse

        genes = np.asarray(genes, object)
        sources, targets = (self.edges[end].to_numpy(object) for end in ("regulator", "target"))
        columns = positions(targets, genes)
        usable = (columns >= 0) & (sources != targets)
        _check_spelling(targets, usable, genes)
        edges = self.edges[usable]
        rows, regulators = pd.factorize(sources[usable], sort=True)
        weights = np.ones(len(edges), np.float32)
        if "score" in edges:
            rank = edges["score"].rank(method="min", ascending=False).to_numpy(np.float32)
            weights = np.minimum(weights, FULL_WEIGHT_PER_GENE * len(genes) / rank)
        signs = edges["sign"].to_numpy(np.int8) if "sign" in edges else np.zeros(len(edges), np.int8)
        order = np.lexsort((columns[usable], rows))
        starts = np.append(0, np.cumsum(np.bincount(rows)))
        matrix = sparse.csr_array((weights[order], columns[usable][order], starts), (len(regulators), len(genes)))
        others = f"; {(~usable).sum():,} others were left out" * (not usable.all())
        notes += self.edges.attrs.get("notes", [])
        notes.append(
            f"The prior has {plural(len(edges), 'edge')} from {plural(len(regulators), 'regulator')} "
            f"into these genes{others}."
        )
        return Known(regulators, positions(regulators, genes), matrix, signs[order], genes, self)


def read_prior(source: Any, options: EdgeReading | None = None) -> Prior:
    """Read an edge table (a path, or a DataFrame such as decoupler's), a run folder or a `Network`."""
    if isinstance(source, str | Path) and Path(source).expanduser().is_dir():
        source = open_run(source)
    if isinstance(source, Network):
        return Prior(source.edges[["regulator", "target", "score", "sign"]])
    return Prior(read_edges(source, options))


def _check_spelling(targets: np.ndarray, usable: np.ndarray, genes: np.ndarray) -> None:
    found, missed = len(set(targets[usable])), pd.unique(targets[~usable])
    alike = len({name.casefold() for name in genes} & {name.casefold() for name in set(missed) - set(genes)})
    if found and alike <= OTHER_CASE * found:
        return
    advice = "Use the same kind of gene identifier in both."
    if alike:
        advice = "They differ in letter case, as mouse (Trp53) and human (TP53) symbols do. Spell them alike."
    raise InputError(
        f"{'Hardly any' if found else 'No'} edge of the prior leads to a gene of the data. "
        f"Its targets are {few(missed) or 'none'}; the genes are {few(genes)}. {advice}"
    )
