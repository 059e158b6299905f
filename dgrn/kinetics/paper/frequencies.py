"""From one target's accepted models to its edges: frequencies, binomial p-values, and their combination."""

import math

import numpy as np

from dgrn.kinetics.findings import Columns

COMBINATIONS = ("cv", "union", "intersection")
LEAST_VARIATION = 0.05  # standard deviation / mean below which an experiment says nothing about a target


def surprise(counts: np.ndarray, accepted: int, chance: float) -> np.ndarray:
    """-log10 P(X >= count) for X ~ Binomial(accepted, chance), also where the probability underflows."""
    from scipy import special

    k, back = np.unique(counts, return_inverse=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        direct = special.xlogy(1, special.bdtrc(k - 1, accepted, chance))  # NumPy's logs differ between processors
        # That far out, the tail is a geometric series in the ratio of its first two terms.
        first = special.xlogy(k, chance) + special.xlog1py(accepted - k, -chance)
        first -= math.log(accepted + 1.0) + special.betaln(k + 1, accepted - k + 1)
        far = first - special.log1p(-(accepted - k) / (k + 1) * chance / np.float64(1 - chance))
    return (0.0 - np.where(direct > -650, direct, far) / math.log(10))[back]


def target_edges(
    counts: np.ndarray, accepted: np.ndarray, varies: np.ndarray, candidates: int, combine: str
) -> Columns:
    """A row for each regulator seen in an accepted model; "regulator" is its position among the regulators.

    ``counts`` is (experiments, 2, regulators), activators then inhibitors. Random choice would spread each sign's
    counts evenly over the ``candidates``. An edge is in the union of the experiments' significant sets if its
    least p-value is significant, and in their intersection if its largest is. The CV-gated intersection leaves out
    experiments in which the target hardly ``varies`` or no model was accepted.
    """
    evidence = np.zeros(counts.shape)
    for experiment in np.flatnonzero(accepted):
        for sign, seen in enumerate(counts[experiment]):
            chance = seen.sum() / (accepted[experiment] * candidates)
            evidence[experiment, sign] = surprise(seen, int(accepted[experiment]), chance)
    informative = varies & (accepted > 0)
    combined = {
        "cv": evidence[informative].min(axis=0) if informative.any() else np.zeros(counts.shape[1:]),
        "union": evidence.max(axis=0),
        "intersection": evidence.min(axis=0),
    }
    used = informative if combine == "cv" else accepted > 0
    shares = counts / np.maximum(accepted, 1)[:, None, None]
    frequency = shares[used].sum(axis=0) / max(used.sum(), 1)

    rows = np.flatnonzero(frequency.any(axis=0))
    lead = (combined[combine][0] - combined[combine][1])[rows]
    sign = np.sign(np.where(lead != 0, lead, (frequency[0] - frequency[1])[rows])).astype(np.int8)
    chosen = (sign < 0).astype(int), rows
    return {
        "regulator": rows,
        "score": combined[combine][chosen],
        "sign": sign,
        "frequency": frequency[chosen],
        "activation": frequency[0, rows],
        "inhibition": frequency[1, rows],
        "p_value": np.float_power(10, -combined[combine][chosen]),
        **{f"p_{name}": np.float_power(10, -combined[name][chosen]) for name in COMBINATIONS},
        **{f"frequency_{k}": share[chosen] for k, share in enumerate(shares, 1)},
        **{f"p_{k}": np.float_power(10, -one[chosen]) for k, one in enumerate(evidence, 1)},
    }
