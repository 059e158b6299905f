"""How far to believe a prior, and each of its edges. Every known edge is judged by the others, never by itself."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dgrn.device import Device, get_device
from dgrn.transport.factors import leading_directions
from dgrn.transport.fused.across import OUTWEIGHED, spaced
from dgrn.transport.fused.design import precision, random_signs, ratio, squares
from dgrn.transport.fused.guide import Guide, support
from dgrn.transport.fused.plan import FusedPlan
from dgrn.transport.fused.problem import REG, RELAX, FusedProblem
from dgrn.transport.fused.profiles import FACTORS, LENGTH, Profiles, whole_numbers

CAUTION = 3  # an edge votes with this power of its chance of being true, since false edges would vouch for each other
# What is expected of a real prior, as a median and the standard deviation of its logarithm:
COHERENCE = 0.3, 1.5  # how far a regulator's known targets stand out as each other's neighbours, in standard deviations
OWN_SHARE = 0.5, 0.7  # how far the regulator's own gene does, as a share of that
SHOWN = 1.0, 0.7  # how far known edges stand out by the data alone, where that is all that speaks for them
LABELS_RIGHT = 3.0  # the odds that coherent regulons are under the right names
FEW_SAMPLES = 12.0  # degrees of freedom at which data are half able to speak against a prior
LEAST_PLAIN = 0.02  # of the mass stays with the data alone, for regulation that the prior knows nothing of
_ROWS = 512


class _Edges(NamedTuple):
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
        for start in range(0, len(active), _ROWS):
            rows = active[start : start + _ROWS]
            part = slice(*np.searchsorted(self.rows, [rows[0], rows[-1] + 1]))
            yield rows, part, np.searchsorted(rows, self.rows[part])


class _Verdicts(NamedTuple):
    """For each known edge."""

    share: np.ndarray  # its regulator's share of its target
    lift: np.ndarray  # that over the regulator's usual share
    z: np.ndarray  # the same in standard deviations


def _verdicts(edges: _Edges, shares: Callable[[np.ndarray], np.ndarray]) -> _Verdicts:
    """``shares`` gives some rows x the prior's targets. Usual is what shuffling the targets would give."""
    _, column, times = np.unique(edges.columns, return_inverse=True, return_counts=True)
    found, often = _Verdicts(*np.empty((3, len(column)))), times / times.sum()
    for rows, part, row in edges.blocks():
        block, at = shares(rows), (row, column[part])
        weights = often.astype(block.dtype)
        found.share[part] = block[at]
        block *= ratio(1.0, block @ weights)[:, None]
        found.lift[part] = block[at]
        block = np.log1p(block, out=block)
        block -= (block @ weights)[:, None]
        found.z[part] = ratio(block[at], np.sqrt(np.square(block, out=block) @ weights)[row])
    return found


class _Neighbours:
    """Each gene's neighbours, among which it shares out one vote."""

    def __init__(self, device: Device, likeness: np.ndarray, edges: _Edges) -> None:
        from scipy import sparse

        self.device, self.likeness, self.edges = device, likeness, edges
        voters, self.vote = np.union1d(edges.columns, edges.own), np.zeros(edges.genes, np.float32)
        everyone = sparse.csr_array(np.ones((1, edges.genes), np.float32))
        self.vote[voters] = ratio(1.0, self.support(everyone, voters)[0])

    def support(self, weights: Any, columns: np.ndarray, scale: np.ndarray | None = None) -> np.ndarray:
        scale = np.ones(len(columns)) if scale is None else scale
        return self.device.get(support(self.device, self.likeness, weights, columns, scale))[:, : len(columns)]

    def votes(self, weights: np.ndarray, columns: np.ndarray) -> tuple[Any, np.ndarray]:
        """The edges' weights as votes, and what makes the support for each of the columns sum to 1."""
        votes = self.edges.matrix(weights, weights.mean())
        votes.data *= self.vote[votes.indices]
        return votes, ratio(1.0, self.support(type(votes)(votes.sum(axis=0)[None]), columns)[0])

    def judge(self, weights: np.ndarray) -> _Verdicts:
        """Each known edge by the regulator's other targets."""
        targets = np.unique(self.edges.columns)
        votes, scale = self.votes(weights, targets)
        return _verdicts(self.edges, lambda rows: self.support(votes[rows], targets, scale))


def _judge_by_data(plain: FusedPlan, edges: _Edges) -> _Verdicts:
    """Each known edge by the plan that knows nothing of it."""
    targets = np.unique(edges.columns)
    to_shares = np.exp(plain.log_v[targets] * REG / RELAX)
    return _verdicts(edges, lambda rows: np.vstack([mass * to_shares for _, mass in plain.blocks(rows, targets)]))


def _likeness(profiles: Profiles) -> np.ndarray:
    values = profiles.values.astype(precision(profiles.values))
    if values.shape[1] > FACTORS:
        values = values @ leading_directions(values, FACTORS)[1]
    return whole_numbers(values)


def _sharpened(likeness: np.ndarray, edges: _Edges, weights: np.ndarray) -> np.ndarray:
    """Damp the directions in which the targets of one regulator differ: they say little of who regulates a gene."""
    values, matrix = likeness / LENGTH, edges.matrix(weights).astype(float)
    sums = matrix @ values
    scatter = (values.T * matrix.sum(axis=0)) @ values - (sums.T * ratio(1.0, matrix.sum(axis=1))) @ sums
    variance, directions = np.linalg.eigh(scatter)
    if variance.mean() < 1e-6:
        return likeness
    return whole_numbers(values @ ((directions / np.sqrt(variance + variance.mean())) @ directions.T))


def _by_regulator(z: np.ndarray, edges: _Edges) -> tuple[float, float]:
    """The mean over regulators of their edges' mean z, and its error. A regulator's edges are not independent."""
    sizes = np.bincount(edges.rows)
    means = np.bincount(edges.rows, z)[sizes > 0] / sizes[sizes > 0]
    return float(means.mean()), float(np.sqrt((np.square(means - means.mean()).sum() + 1) / len(means) ** 2))


def _regulators_vary(likeness: np.ndarray, edges: _Edges) -> float:
    """From 0, if the regulators' mRNAs resemble no gene more than noise would, to 1, if as much as targets' do."""
    targets = np.unique(edges.columns)
    others = likeness[targets].astype(np.float32)

    def nearest(genes: np.ndarray, signs: Any = 1) -> float:
        r = likeness[genes].astype(np.float32) * signs @ others.T
        return float(np.where(genes[:, None] == targets, 0, np.abs(r)).max(axis=1).mean())

    own, probes = spaced(edges.own[np.unique(edges.rows)], _ROWS), spaced(targets, _ROWS)
    noise = nearest(own, random_signs(np.random.default_rng(0), (len(own), likeness.shape[1])))
    return float(np.clip((nearest(own) - noise) / max(nearest(probes) - noise, 1.0), 0, 1))


def _odds(effect: float, error: float, median: float, width: float) -> float:
    """The Bayes factor for a log-normal effect against none."""
    steps = np.linspace(-4, 4, 161)
    sizes, chances = median * np.exp(width * steps) / error, np.exp(-(steps**2) / 2)
    return float(np.exp(np.minimum(sizes * (effect / error - sizes / 2), 50)) @ chances / chances.sum())


def _trust(
    z: np.ndarray, own_z: np.ndarray, weights: np.ndarray, likeness: np.ndarray, edges: _Edges, freedom: float
) -> float:
    """The belief that regulons hang together under their regulators' names, or that the data show the edges as such.

    Data that are too few to tell leave the prior believed. A doubtful prior is dropped, and a likely one taken whole.
    """
    coherence = float(z @ weights / weights.sum())
    error = float(np.sqrt(2 * weights @ weights) / weights.sum())  # two targets support each other, and count twice
    coherent = _odds(coherence, error, *COHERENCE)
    expected = OWN_SHARE[0] * max(coherence, 0) * _regulators_vary(likeness, edges)
    own = _by_regulator(own_z, edges)
    named, shown = LABELS_RIGHT * _odds(*own, expected, OWN_SHARE[1]), _odds(*own, *SHOWN)
    belief = max(coherent / (1 + coherent) * named / (1 + named), shown / (1 + shown))
    doubt = (1 - belief) * freedom**2 / (freedom**2 + FEW_SAMPLES**2)
    return float(np.clip((0.5 - doubt) / 0.25, 0, 1))


def _mixture(likelihoods: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The shares of the (kinds, edges) likelihoods that best explain the weighted edges, by EM."""
    shares = np.full(len(likelihoods), 1 / len(likelihoods))
    for _ in range(50):
        shares *= likelihoods @ ratio(weights, shares @ likelihoods) / weights.sum()
    return shares


def learn_guide(plain: FusedPlan, prior: Any, device_name: str = "cpu") -> Guide | None:
    """None if the data speak against the prior: a regulators x genes CSR of weights up to 1, negative for repression.

    ``plain`` is the plan without a prior, at the default regularisation.
    """
    problem, known = plain.problem, prior.tocoo()
    used = (known.data != 0) & (known.col != problem.regulators[known.row])
    if not used.any():
        return None
    edges = _Edges(known.row[used], known.col[used], problem.regulators, problem.shape[1])
    signed, device, likeness = known.data[used].astype(float), get_device(device_name), _likeness(problem.profiles)
    given = np.abs(signed)
    neighbours = _Neighbours(device, likeness, edges)
    by_others, by_data = neighbours.judge(given), _judge_by_data(plain, edges)
    trust = _trust(by_others.z, by_data.z, given, likeness, edges, problem.profiles.freedom.sum())
    if not trust:
        return None

    # The share of known edges that the data bear out in either way, and each one's chance of being among those.
    ways = _mixture(np.array([by_others.lift, by_data.lift, np.ones(len(given))]), given)
    borne_out = ways[:2].sum()

    def chance(lift: np.ndarray) -> np.ndarray:
        support = ways[0] * lift + ways[1] * by_data.lift
        return support / (support + ways[2] + 1e-12)

    likely = chance(neighbours.judge(given * (chance(by_others.lift) ** CAUTION + 1e-4)).lift)
    weights = given * (likely**CAUTION + 1e-4)

    # The data alone keep the share of the mass with which they best predict the known edges.
    degree = np.bincount(edges.rows, given, problem.shape[0]) / given.sum()
    predictions = np.array([by_data.share, by_others.share, degree[edges.rows]])
    guided = min(trust * _mixture(predictions, given)[1:].sum(), 1 - LEAST_PLAIN)

    likeness = _sharpened(likeness, edges, weights)
    votes, scale = _Neighbours(device, likeness, edges).votes(weights, np.arange(edges.genes))
    activity = edges.matrix(np.sign(signed) * weights) @ likeness.astype(np.float32)
    activity *= ratio(float(trust > 0.5 and (signed < 0).any()), np.sqrt(squares(activity)))[:, None]
    # Known edges that these data do not bear out still tell which regulators have many targets.
    blind = (1 - borne_out) ** 2
    itself = edges.matrix(trust * given * likely * borne_out ** (CAUTION + 1))
    across, regulated = problem.across, np.ones(edges.genes)
    if across:  # where edges lie across the conditions, they end at the genes that changed
        regulated = np.exp((1 - across.within) / OUTWEIGHED * (across.log_changed - across.log_changed.max()))
    parts = guided * (1 - blind) * scale * regulated, guided * blind * degree, regulated, itself
    return Guide(likeness, votes, *parts, plain.log_v + np.log(1 - guided), activity, trust, float(borne_out))


def unguided(problem: FusedProblem) -> FusedProblem:
    """The problem whose plan ``learn_guide`` starts from."""
    return replace(problem, guide=None, reg=REG, relax=RELAX)
