"""Each edge's prior odds: even, then tilted by what a first round found and by the user's prior."""

from typing import Any, NamedTuple

import numpy as np

from dgrn.kinetics.guided.fit import HOPELESS
from dgrn.kinetics.guided.problem import Problem

DEGREE = 2.0  # regulators that a gene is expected to have
TRUST = 8.0  # by how much a listed edge is favoured, before the data have had their say
TRUSTS = np.geomspace(1, 1000, 31)


class Prior(NamedTuple):
    """What is known of the edges before a round."""

    listed: Any = None  # the user's weights: sparse, genes x regulators, a row for each target
    trust: float = 0.0  # an edge's odds are multiplied by 1 + trust * weight
    sample: np.ndarray | None = None  # the targets of the round before, increasing
    found: np.ndarray | None = None  # their edges' frequencies, (sample, regulators)

    def shares(self, problem: Problem, targets: np.ndarray) -> np.ndarray:
        """(targets, regulators), with a mean of 1 over each target's candidates."""
        shares = np.ones((len(targets), len(problem.regulators)))
        if self.sample is not None and self.found is not None:
            # A regulator of many genes is likely to regulate another. A target has no say in its own prior.
            shares *= _spare_targets(self.found) + self.found.sum(axis=0, dtype=float)
            again = np.isin(targets, self.sample)
            shares[again] -= self.found[np.searchsorted(self.sample, targets[again])]
        shares[:, problem.flat(problem.regulators)] = 0  # a constant does nothing that the basal term cannot
        shares[targets[:, None] == problem.regulators] = 0
        shares /= np.maximum(shares.sum(axis=1) / np.maximum((shares > 0).sum(axis=1), 1), 1e-9)[:, None]
        if self.listed is not None:
            tilted = shares * (1 + self.trust * self.listed[targets].toarray())
            shares = tilted / np.maximum(tilted.sum(axis=1) / np.maximum(shares.sum(axis=1), 1), 1e-9)[:, None]
        return shares

    def odds(self, problem: Problem, targets: np.ndarray) -> np.ndarray:
        """The log odds that one place in a model holds a regulator with a given sign, (targets, width)."""
        shares = self.shares(problem, targets) * even_chance(problem) / (2 * problem.most)
        odds = np.full((len(targets), problem.width), HOPELESS, np.float32)
        odds[:, : shares.shape[1]] = np.log(shares, out=np.full_like(shares, HOPELESS), where=shares > 0)
        return odds


def _spare_targets(found: np.ndarray) -> float:
    """The targets credited to every regulator besides those found: many, unless some regulators stand out as hubs.

    This is the shape of a gamma distribution of out-degrees, from the variance that chance does not explain.
    """
    degrees = found.sum(axis=0, dtype=float)
    excess = degrees.var() - np.square(found).sum(axis=0, dtype=float).mean()
    return float(np.clip(degrees.mean() ** 2 / max(excess, 1e-9), 0.3, 5))


def even_chance(problem: Problem) -> float:
    """An edge's prior odds, all else equal. A short list of regulators does not make each of them likely."""
    return DEGREE / max(len(problem.regulators), 10)


def trust_in(listed: Any, sample: np.ndarray, found: np.ndarray) -> float:
    """How much to favour listed edges: the most probable factor, given a round that did not know of them.

    Multiplying some of a target's prior odds by b, and scaling all so that their sum stays, multiplies the evidence by
    about the product over edges of 1 + (b - 1) * frequency. So a prior that the data ignore ends up nearly ignored.
    """
    weights = listed[sample].toarray()

    def log_posterior(trust: float) -> float:
        tilt = 1 + trust * weights
        tilt /= tilt.mean(axis=1, keepdims=True)
        return np.log1p((tilt - 1) * found).sum() - np.log(trust / TRUST) ** 2 / 4

    return float(max(TRUSTS, key=log_posterior))
