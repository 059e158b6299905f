"""Data with no links between different genes, and q-values from how often they score as high as the real data."""

from typing import NamedTuple

import numpy as np

from dgrn.device import get_device
from dgrn.transport.factors import MOST_FACTORS, find_factors, inverse_spread, standardise
from dgrn.transport.ranks import rank_genes


class Null(NamedTuple):
    """The ranks after, split into what is no link between two genes and the rest. All are (genes, pairs).

    Shuffling whole samples would be the wrong null. It also cuts each gene's link to itself, so every gene that is
    co-expressed with a target, or shares its batch or subtype, would pass for its regulator.
    """

    kept: np.ndarray  # what the gene's own level before and the broad factors before explain
    rest: np.ndarray
    own: np.ndarray  # the gene's own level before, less the factors, with a mean square of 1
    factors: np.ndarray  # (pairs, factors), orthonormal
    values: np.ndarray  # each gene's values after, increasing
    subject: np.ndarray | None  # (pairs,) codes from 0, if any subject has several pairs

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """Each gene's own values after, in a new order: the rest is shuffled, for all genes alike (Freedman-Lane).

        Shuffling would part a subject's repeated samples, so there each subject's rest gets a random sign instead.
        """
        if self.subject is None:
            rest = self.rest.take(rng.permutation(self.rest.shape[1]), axis=1)
        else:
            rest = self.rest * rng.choice(np.array([-1, 1], np.float32), self.subject.max() + 1)[self.subject]
            rest -= rest.mean(axis=1, keepdims=True)
        _take_out(rest, self.own, self.factors)
        rest *= inverse_spread(rest) * np.sqrt(np.vecdot(self.rest, self.rest) / rest.shape[1])[:, None]
        rest += self.kept
        out = np.empty_like(self.values)
        np.put_along_axis(out, np.argsort(rest, axis=1), self.values, axis=1)
        return out


def null_model(before: np.ndarray, after: np.ndarray, subject: np.ndarray | None = None) -> Null:
    """From paired or aligned (genes, pairs) matrices, and the code of each pair's subject."""
    genes, pairs = before.shape
    own, ranks = (standardise(rank_genes(values, get_device("cpu")).centred[:genes]) for values in (before, after))
    factors = find_factors(own, min(MOST_FACTORS, pairs // 4)).scores
    own -= own @ factors @ factors.T
    own *= inverse_spread(own)
    rest = ranks.copy()
    _take_out(rest, own, factors)
    repeated = subject is not None and len(np.unique(subject)) < pairs
    return Null(ranks - rest, rest, own, factors, np.sort(after, axis=1), subject if repeated else None)


def _take_out(ranks: np.ndarray, own: np.ndarray, factors: np.ndarray) -> None:
    ranks -= ranks @ factors @ factors.T
    ranks -= own * (np.vecdot(ranks, own) / ranks.shape[1])[:, None]


def checked_ranks(edges: int) -> np.ndarray:
    """The places in the ranking, from 0, at which replicates are counted: the first thousand, then each 0.1% on."""
    sparse = np.exp(np.arange(np.log(1000), np.log(max(edges, 1000)), 0.001)).astype(np.int64)
    return np.unique(np.concatenate([np.arange(min(edges, 1000)), sparse[sparse < edges], [edges - 1]]))


def count_reaching(scores: np.ndarray, bars: np.ndarray) -> np.ndarray:
    """How many of the scores reach each bar."""
    return len(scores) - np.searchsorted(np.sort(scores), bars)


def q_values(scores: np.ndarray, null_counts: np.ndarray, replicates: int) -> np.ndarray:
    """For each of the decreasing scores, the least estimated false share of any list of top edges that holds it.

    ``null_counts`` sums ``count_reaching`` at ``checked_ranks`` over the replicates. The real data count as one
    more replicate, as in any permutation test, so no q is below 1 / (replicates + 1). The counts are raised
    by their standard error, so that having few replicates makes no edge look better.
    """
    places = checked_ranks(len(scores))
    found = count_reaching(scores, scores[places])
    false_share = np.minimum((found + null_counts + np.sqrt(null_counts + 1)) / (found * (replicates + 1)), 1)
    least = np.minimum.accumulate(false_share[::-1])[::-1]
    return least[np.searchsorted(-scores[places], -scores)]
