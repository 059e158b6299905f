"""Which regulators have many targets, and which none, as a search of some targets shows.

Each regulator has a factor on the odds of all its edges. Networks differ in how those factors are spread: in some, most
candidates regulate nothing and a few very much, and in others all are alike. So the spread is inferred too.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

FACTORS = np.geomspace(0.02, 40, 20)  # the least stands for a candidate that regulates nothing
IDLE_SHARES, SHAPES = (0, 0.3, 0.5, 0.7, 0.85), (0.4, 0.8, 1.6, 4, 12)  # the others' factors have a gamma distribution
MEANS = np.geomspace(0.1, 2.2, 9)  # of all factors, since genes may show more or fewer regulators than expected
# Regulators also differ in how well their edges can be seen, so the evenest spread has these log odds in its favour,
# times the root of the number of targets.
ALIKE = 0.6
SUREST = 0.9999


class Hubs(NamedTuple):
    """Each regulator's expected factor."""

    usual: np.ndarray  # (regulators,)
    sample: np.ndarray  # the targets that it was learned from, increasing
    own: np.ndarray  # (sample, regulators): from the other targets, since none has a say in its own prior

    def of(self, targets: np.ndarray) -> np.ndarray:
        factors, again = np.tile(self.usual, (len(targets), 1)), np.isin(targets, self.sample)
        factors[again] = self.own[np.searchsorted(self.sample, targets[again])]
        return factors


def _spreads(factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probability of each factor in each kind of network, (kinds, factors), and which kinds are the evenest."""
    idle, shape, mean = np.array(list(product(IDLE_SHARES, SHAPES, MEANS))).T[:, :, None]
    relative = factors * (1 - idle) / mean
    spreads = (1 - idle) * softmax(shape * (np.log(relative) - relative), axis=1) + idle * (factors == FACTORS[0])
    return spreads, ((idle == 0) & (shape == SHAPES[-1])).ravel()


def learn_hubs(sample: np.ndarray, found: np.ndarray, expected: np.ndarray, assumed: np.ndarray, most: float) -> Hubs:
    """From the (sample, regulators) probabilities of edges after a search and before it, which `assumed` such factors.

    Multiplying an edge's prior odds by b multiplies the evidence by (1 + (b - 1) found) / (1 + (b - 1) expected).
    No factor is above `most`.
    """
    factors, inverse = FACTORS[most >= FACTORS], np.divide(1, assumed, out=np.ones(assumed.shape), where=assumed > 0)
    found, expected = np.minimum(found, SUREST), np.minimum(expected, SUREST)

    def ratios(factor: float) -> np.ndarray:
        change = factor * inverse - 1
        return (1 + change * found) / (1 + change * expected)

    likelihood = softmax([np.log(ratios(factor)).sum(axis=0) for factor in factors], axis=0)
    spreads, even = _spreads(factors)
    prior = softmax(ALIKE * np.sqrt(len(sample)) * even + np.log(spreads @ likelihood + 1e-300).sum(axis=1)) @ spreads
    posterior = prior[:, None] * likelihood + 1e-300
    mass, moment = np.zeros((2, *found.shape))
    for factor, weight in zip(factors, posterior, strict=True):
        without = weight / ratios(factor)
        mass += without
        moment += factor * without
    usual = factors @ posterior / posterior.sum(axis=0)
    return Hubs(usual.astype(np.float32), sample, (moment / mass).astype(np.float32))
