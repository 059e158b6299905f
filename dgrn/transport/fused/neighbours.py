"""How well each known edge is supported. Every edge is judged by the others, or by the data, and never by itself."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from dgrn.device import Device
from dgrn.transport.factors import leading_directions
from dgrn.transport.fused.across import spaced
from dgrn.transport.fused.design import precision, ratio
from dgrn.transport.fused.guide import support
from dgrn.transport.fused.plan import FusedPlan
from dgrn.transport.fused.profiles import FACTORS, LENGTH, Profiles, whole_numbers

ROWS = 512  # regulators judged at once


class KnownEdges(NamedTuple):
    """The known edges, in the order of the rows."""

    rows: np.ndarray
    columns: np.ndarray
    own: np.ndarray  # (regulators,) each row's own gene
    genes: int

    def matrix(self, weights: np.ndarray, own: float = 0.0) -> Any:
        """(regulators, genes) CSR of these weights, with that of each regulator's own gene."""
        from scipy import sparse

        count = len(self.own) if own else 0
        places = np.append(self.rows, np.arange(count)), np.append(self.columns, self.own[:count])
        data = np.append(weights, np.full(count, own)).astype(np.float32)
        return sparse.csr_array((data, places), (len(self.own), self.genes))

    def blocks(self) -> Iterator[tuple[np.ndarray, slice, np.ndarray]]:
        """Some of the rows that have edges, those edges, and each one's place among these rows."""
        active = np.unique(self.rows)
        for start in range(0, len(active), ROWS):
            rows = active[start : start + ROWS]
            part = slice(*np.searchsorted(self.rows, [rows[0], rows[-1] + 1]))
            yield rows, part, np.searchsorted(rows, self.rows[part])


class Verdicts(NamedTuple):
    """For each known edge."""

    lift: np.ndarray  # its regulator's share of its target, over that regulator's usual share
    z: np.ndarray  # the same in standard deviations
    low: np.ndarray  # 1 if the share is no more than the regulator's median one


def _verdicts(edges: KnownEdges, shares: Callable[[np.ndarray], np.ndarray]) -> Verdicts:
    """``shares`` gives some rows x the prior's targets. Usual is what shuffling the targets would give."""
    _, column, times = np.unique(edges.columns, return_inverse=True, return_counts=True)
    found, often = Verdicts(*np.empty((3, len(column)))), times / times.sum()
    usual = spaced(np.sort(column), 500)
    for rows, part, row in edges.blocks():
        block, at = shares(rows), (row, column[part])
        weights = often.astype(block.dtype)
        found.low[part] = block[at] <= np.median(block[:, usual], axis=1)[row]
        block *= ratio(1.0, block @ weights)[:, None]
        found.lift[part] = block[at]
        block = np.log1p(block, out=block)
        block -= (block @ weights)[:, None]
        found.z[part] = ratio(block[at], np.sqrt(np.square(block, out=block) @ weights)[row])
    return found


class Neighbours:
    """Each gene's neighbours, among which it shares out one vote."""

    def __init__(self, device: Device, likeness: np.ndarray, edges: KnownEdges, threads: int = 1) -> None:
        from scipy import sparse

        self.device, self.likeness, self.edges, self.threads = device, likeness, edges, threads
        voters, self.vote = np.union1d(edges.columns, edges.own), np.zeros(edges.genes, np.float32)
        everyone = sparse.csr_array(np.ones((1, edges.genes), np.float32))
        self.vote[voters] = ratio(1.0, self.support(everyone, voters)[0])

    def support(self, weights: Any, columns: np.ndarray, scale: np.ndarray | None = None) -> np.ndarray:
        scale = np.ones(len(columns)) if scale is None else scale
        found = support(self.device, self.likeness, weights, columns, scale, self.threads)
        return self.device.get(found)[:, : len(columns)]

    def votes(self, weights: np.ndarray, columns: np.ndarray) -> tuple[Any, np.ndarray]:
        """The edges' weights as votes, and what makes the support for each of the columns sum to 1."""
        votes = self.edges.matrix(weights, weights.mean())
        votes.data *= self.vote[votes.indices]
        return votes, ratio(1.0, self.support(type(votes)(votes.sum(axis=0)[None]), columns)[0])

    def per_voter(self, votes: Any, scale: np.ndarray) -> np.ndarray:
        """A scale for all genes that counts each neighbour once: its several regulators do not split its vote."""
        once = self.support(type(votes)(votes.max(axis=0).toarray().reshape(1, -1)), np.arange(self.edges.genes))[0]
        return ratio(1.0, once * ratio(1.0, once * scale).mean())

    def judge(self, weights: np.ndarray) -> Verdicts:
        """Each known edge by the regulator's other targets."""
        targets = np.unique(self.edges.columns)
        votes, scale = self.votes(weights, targets)
        return _verdicts(self.edges, lambda rows: self.support(votes[rows], targets, scale))


def judge_by_data(plain: FusedPlan, edges: KnownEdges) -> Verdicts:
    """Each known edge by the plan that knows nothing of it."""
    targets = np.unique(edges.columns)
    return _verdicts(edges, lambda rows: np.vstack([mass for _, mass in plain.blocks(rows, targets)]))


def likeness_of(profiles: Profiles) -> np.ndarray:
    values = profiles.values.astype(precision(profiles.values))
    if values.shape[1] > FACTORS:
        values = values @ leading_directions(values, FACTORS)[1]
    return whole_numbers(values)


def sharpened(likeness: np.ndarray, edges: KnownEdges, weights: np.ndarray) -> np.ndarray:
    """Damp the directions in which the targets of one regulator differ: they say little of who regulates a gene."""
    values, matrix = likeness / LENGTH, edges.matrix(weights).astype(float)
    sums = matrix @ values
    scatter = (values.T * matrix.sum(axis=0)) @ values - (sums.T * ratio(1.0, matrix.sum(axis=1))) @ sums
    variance, directions = np.linalg.eigh(scatter)
    if variance.mean() < 1e-6:
        return likeness
    return whole_numbers(values @ ((directions / np.sqrt(variance + variance.mean())) @ directions.T))
