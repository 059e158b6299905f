"""Evidence across the conditions: a regulator's level before against a target's after, in the same subjects.

That is the paper's evidence. In tissue it is mostly noise, or an echo of links that hold within each condition anyway,
so it counts only as far as it exceeds both.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dgrn.device import get_device
from dgrn.transport.direct import log_prior
from dgrn.transport.fused.design import Design, random_signs
from dgrn.transport.ranks import rank_genes

LEAST_PAIRS = 6  # fewer have too few orders for any correlation to stand out
MOST_PAIRS = 2000  # more add memory, and little else
FEWEST_GENES, MOST_GENES = 20, 1000  # on which the evidence is weighed
SHUFFLES = 8
DOUBTFUL, SURE = 2.0, 4.0  # standard errors, between which a weight rises from 0 to 1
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

    across, earlier, error = _excess(found, likeliest(regulators), likeliest(np.arange(genes)))
    weight = _ramp((across - max(earlier, 0)) / error)
    if not weight:
        return None
    _, earlier, error = _excess(found, spaced(regulators, MOST_GENES), spaced(np.arange(genes), MOST_GENES))
    # Slight co-expression, as normalising makes, is told from real structure by its size against the evidence across.
    structured = _ramp(earlier / max(error, across / (2 * SURE)))
    return found._replace(weight=weight, within=1 - OUTWEIGHED * weight * (1 - structured))


def spaced(items: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the items, evenly spaced."""
    return items[np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]


def _adjusted(values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    if not covariates.size:
        return np.ascontiguousarray(values)
    centred = covariates - covariates.mean(axis=0)
    return values - values @ np.linalg.pinv(centred).T @ centred.T


def _ramp(z: float) -> float:
    return float(np.clip((z - DOUBTFUL) / (SURE - DOUBTFUL), 0, 1))


def _excess(found: Across, rows: np.ndarray, columns: np.ndarray) -> tuple[float, float, float]:
    """How far the strongest correlations exceed chance, across and within the first condition, and chance's spread."""
    others, count = rows[:, None] != columns, max(1, min(len(rows), len(columns)))

    def strongest(left: np.ndarray, right: np.ndarray, scale: np.ndarray) -> float:
        r = np.abs(left @ right[columns].T) * found.before_scale[rows, None] * scale[columns] * others
        return float(np.partition(r.ravel(), -count)[-count:].mean(dtype=float))

    left, rng, subjects = found.before[rows], np.random.default_rng(0), len(np.unique(found.subject))
    flips = (random_signs(rng, found.subject.max() + 1)[found.subject] for _ in range(SHUFFLES))
    chance = [strongest(left * flip, found.after, found.after_scale) for flip in flips]
    # A few draws can agree by luck; the mean of the `count` largest of many correlations varies at least this much.
    error = max(float(np.std(chance, ddof=1)), 0.5 / np.sqrt(subjects * count))
    across = strongest(left, found.after, found.after_scale)
    earlier = strongest(left, found.before, found.before_scale)
    return across - float(np.mean(chance)), earlier - float(np.mean(chance)), error
