"""Evidence across the conditions: a regulator's level before against a target's after, in the same subjects.

That is the paper's evidence. In tissue it is mostly noise, or an echo of links that hold within each condition anyway,
so it counts only as far as it exceeds both.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dgrn.device import get_device
from dgrn.transport.direct import log_prior
from dgrn.transport.fused.design import Design, ramp, random_signs
from dgrn.transport.ranks import rank_genes

LEAST_PAIRS = 6  # fewer have too few orders for any correlation to stand out
MOST_PAIRS = 2000  # more add memory, and little else
FEWEST_GENES, MOST_GENES = 20, 1000  # on which the evidence is weighed
SHUFFLES = 8
DOUBTFUL, SURE = 2.0, 4.0  # standard errors, between which a weight rises from 0 to 1
FOCUSED = 0.2, 0.5  # the share of clear links that join changed genes, over which favouring those starts to pay
OUTWEIGHED = 0.6  # the part of the evidence within the conditions that is lost where all of the signal lies across


class Across(NamedTuple):
    before: np.ndarray  # (genes, pairs) as Ranks.centred
    before_scale: np.ndarray
    after: np.ndarray
    after_scale: np.ndarray
    log_changed: np.ndarray  # (genes,) the log prior weight of a gene in such an edge: high if it is differential
    subject: np.ndarray  # (pairs,)
    weight: float  # of this evidence, above 0 and at most 1
    within: float  # of the evidence within the conditions


def weigh_across(
    dense: Callable[[np.ndarray], np.ndarray], design: Design, regulators: np.ndarray, pairs: np.ndarray
) -> Across | None:
    """None if the (2, pairs) sample numbers bear nothing out. ``dense`` gives genes x some samples."""
    pairs = spaced(pairs.T, MOST_PAIRS).T
    subject = design.subject[pairs[0]]
    if len(np.unique(subject)) < LEAST_PAIRS:
        return None
    before, after = (_adjusted(dense(columns), design.covariates[columns]) for columns in pairs)
    genes = len(before)
    first, second = ([array[:genes] for array in rank_genes(x, get_device("cpu"))] for x in (before, after))
    changed = log_prior(before, after, np.vecdot(first[0], second[0]) * first[1] * second[1])
    found = Across(first[0], first[1], second[0], second[1], changed, subject, 1.0, 1.0)

    def likeliest(among: np.ndarray) -> np.ndarray:
        count = np.clip(np.exp(changed[among] - changed.max()).sum(), FEWEST_GENES, MOST_GENES)
        return among[np.argsort(-changed[among], kind="stable")[: int(count)]]

    # Among the genes that changed, a few links stand out sooner. But nearly all may have changed, so all are tried too.
    some = _excess(found, likeliest(regulators), likeliest(np.arange(genes)))
    every = _excess(found, spaced(regulators, MOST_GENES), spaced(np.arange(genes), MOST_GENES))
    if not (weight := max(some.weight, every.weight)):
        return None
    focus = 1 - every.weight * (1 - ramp(every.among_changed, *FOCUSED))
    # Slight co-expression, as normalising makes, is told from real structure by its size against the evidence across.
    structured = ramp(every.earlier / max(every.error, max(some.across, every.across) / (2 * SURE)), DOUBTFUL, SURE)
    return found._replace(log_changed=focus * changed, weight=weight, within=1 - OUTWEIGHED * weight * (1 - structured))


def spaced(items: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the items, evenly spaced."""
    return items[np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]


def _adjusted(values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    if not covariates.size:
        return np.ascontiguousarray(values)
    centred = covariates - covariates.mean(axis=0)
    return values - values @ np.linalg.pinv(centred).T @ centred.T


class _Excess(NamedTuple):
    """How far the strongest correlations exceed those of chance."""

    across: float
    earlier: float  # within the first condition
    error: float
    among_changed: float  # the share of the excess across that joins two changed genes

    @property
    def weight(self) -> float:
        return ramp((self.across - max(self.earlier, 0)) / self.error, DOUBTFUL, SURE)


def _excess(found: Across, rows: np.ndarray, columns: np.ndarray) -> _Excess:
    count, rng = max(1, min(len(rows), len(columns))), np.random.default_rng(0)
    scale = found.before_scale[rows, None] * (rows[:, None] != columns)

    def sizes(left: np.ndarray, right: np.ndarray, right_scale: np.ndarray) -> np.ndarray:
        return np.abs(left @ right[columns].T) * scale * right_scale[columns]

    def strongest(r: np.ndarray) -> np.ndarray:
        return np.sort(np.partition(r.ravel(), -count)[-count:]).astype(float)

    left, subjects = found.before[rows], len(np.unique(found.subject))
    flips = (random_signs(rng, found.subject.max() + 1)[found.subject] for _ in range(SHUFFLES))
    chance = np.array([strongest(sizes(left * flip, found.after, found.after_scale)) for flip in flips])
    # A few draws can agree by luck; the mean of the `count` largest of many correlations varies at least this much.
    error = max(float(chance.mean(axis=1).std(ddof=1)), 0.5 / np.sqrt(subjects * count))
    across, earlier = sizes(left, found.after, found.after_scale), sizes(left, found.before, found.before_scale)
    lucky, changed = -(-count // 10), found.log_changed > found.log_changed.max() - np.log(10)
    clear = across > chance[:, -lucky].mean()
    among = clear[changed[rows]][:, changed[columns]].sum() / max(clear.sum() - lucky, 1)
    excess = [float(strongest(r).mean() - chance.mean()) for r in (across, earlier)]
    return _Excess(excess[0], excess[1], error, float(among))
