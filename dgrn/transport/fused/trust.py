"""Whether a prior applies to these data at all."""

from typing import Any

import numpy as np

from dgrn.transport.fused.across import spaced
from dgrn.transport.fused.design import ramp, random_signs
from dgrn.transport.fused.neighbours import ROWS, KnownEdges

# What is expected of a real prior, as a median and the standard deviation of its logarithm:
COHERENCE = 0.3, 1.5  # how far a regulator's known targets stand out as each other's neighbours, in standard deviations
OWN_SHARE = 0.5, 0.7  # how far the regulator's own gene does, as a share of that
SHOWN = 1.0, 0.7  # how far known edges stand out by the data alone, where that is all that speaks for them
LABELS_RIGHT = 3.0  # the odds that coherent regulons are under the right names
FEW_SAMPLES = 12.0  # degrees of freedom at which data are half able to speak against a prior


def _by_regulator(z: np.ndarray, edges: KnownEdges) -> tuple[float, float]:
    """The mean over regulators of their edges' mean z, and its error. A regulator's edges are not independent."""
    sizes = np.bincount(edges.rows)
    means = np.bincount(edges.rows, z)[sizes > 0] / sizes[sizes > 0]
    return float(means.mean()), float(np.sqrt((np.square(means - means.mean()).sum() + 1) / len(means) ** 2))


def _regulators_vary(likeness: np.ndarray, edges: KnownEdges) -> float:
    """From 0, if the regulators' mRNAs resemble no gene more than noise would, to 1, if as much as targets' do."""
    targets = np.unique(edges.columns)
    others = likeness[targets].astype(np.float32)

    def nearest(genes: np.ndarray, signs: Any = 1) -> float:
        r = likeness[genes].astype(np.float32) * signs @ others.T
        return float(np.where(genes[:, None] == targets, 0, np.abs(r)).max(axis=1).mean())

    own, probes = spaced(edges.own[np.unique(edges.rows)], ROWS), spaced(targets, ROWS)
    noise = nearest(own, random_signs(np.random.default_rng(0), (len(own), likeness.shape[1])))
    return float(np.clip((nearest(own) - noise) / max(nearest(probes) - noise, 1.0), 0, 1))


def _odds(effect: float, error: float, median: float, width: float) -> float:
    """The Bayes factor for a log-normal effect against none."""
    steps = np.linspace(-4, 4, 161)
    sizes, chances = median * np.exp(width * steps) / error, np.exp(-(steps**2) / 2)
    return float(np.exp(np.minimum(sizes * (effect / error - sizes / 2), 50)) @ chances / chances.sum())


def trust_in(
    z: np.ndarray, own_z: np.ndarray, weights: np.ndarray, likeness: np.ndarray, edges: KnownEdges, freedom: float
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
    return ramp(doubt, 0.5, 0.25)
