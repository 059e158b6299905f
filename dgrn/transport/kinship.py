"""The evidence that a sample before and a sample after come from the same subject."""

import numpy as np

from dgrn.transport.factors import MOST_FACTORS, inverse_spread, whiten

_FOLDS = 8
_ROUNDS = 5
_MANY = 1000  # with more samples than this, each round is dear and the first learns most
_SHARPNESS = 2.5  # of the soft pairing: the z-score at which a true pair starts to stand out
_AGREEMENTS = np.linspace(0, 0.9, 10)  # a gene's possible correlations between a subject's two samples
_SEPARATIONS = (3.5, 5.0, 7.0, 10.0)  # a true pair's possible mean z-scores; at less it looks like a chance pair
_TESTED = 256  # samples of one condition that suffice to judge a whole cohort


def profiles(values: np.ndarray, most: int = MOST_FACTORS) -> np.ndarray:
    """What is each sample's own: genes x samples, whitened, with no outliers and columns of equal size."""
    out = whiten(values, most)
    out *= inverse_spread(out.T).T
    np.clip(out, -3, 3, out=out)
    out -= out.mean(axis=1, keepdims=True)
    return out


def agreement(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(genes,) how much each gene tells of who a sample is from, learned from two sets of profiles."""
    return _learn(x, y) if x.shape[1] <= y.shape[1] else _learn(y, x)


def held_out_kinship(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Similarities to judge a pairing by: N(0, 1) for samples of different subjects.

    Over the rounds of `agreement`, chance pairs come to vouch for one another. Here each sample is
    compared under gene weights that were learned without it.
    """
    n, m = x.shape[1], y.shape[1]
    if n > m:
        return held_out_kinship(y, x).T
    z = np.empty((n, m), np.float32)
    folds = min(n, _FOLDS if n <= _TESTED else 2)
    for start in range(folds):
        held = np.arange(n) % folds == start
        rest = x[:, ~held]
        rest -= rest.mean(axis=1, keepdims=True)  # or their sum would give the held samples away
        weights = _learn(rest, y)
        z[held] = _z_scores((x[:, held] * weights[:, None]).T @ y)
    return z


def _learn(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Weight genes by how well they agree across a soft pairing, compare the samples again, and repeat.

    Returns the weights. Between rounds, no sample's own pair counts towards those that it is compared under.
    """
    z = _z_scores(x.T @ y)
    folds = [slice(start, None, _FOLDS) for start in range(min(_FOLDS, len(z)))]
    for _ in range(_ROUNDS if len(z) <= _MANY else 2):
        pairing = _soft_pairing(z)
        products = np.array([np.einsum("gs,gs->g", x[:, fold], y @ pairing[fold].T) for fold in folds])
        pairs = np.array([np.square(pairing[fold]).sum() for fold in folds])
        if pairing.max(axis=1).min() > 0.99:
            break
        for fold, product, count in zip(folds, products, pairs, strict=True):
            weights = _gene_weights(products.sum(axis=0) - product, pairs.sum() - count)
            z[fold] = _z_scores((x[:, fold] * weights[:, None]).T @ y)
    return _gene_weights(products.sum(axis=0), pairs.sum())


def excess(z: np.ndarray, rng: np.random.Generator, draws: int = 30) -> float:
    """By how many standard deviations the best pairing stands out more than between unrelated cohorts.

    It is measured against the runner-up that shares no pair with it: subtypes or sex help both alike,
    and only true pairs open a gap. Rotating one condition's samples at random makes unrelated
    subjects with the same gene covariance.
    """
    from scipy.optimize import linear_sum_assignment

    def gap(similarity: np.ndarray) -> float:
        similarity = similarity * inverse_spread(similarity)
        pairs = linear_sum_assignment(similarity, maximize=True)
        best = similarity[pairs].mean()
        similarity[pairs] = -np.inf
        return best - similarity[linear_sum_assignment(similarity, maximize=True)].mean()

    z = _some_rows(z, rng)
    z = z * inverse_spread(z.T).T
    null = [gap(np.linalg.qr(rng.standard_normal((len(z), len(z))))[0] @ z) for _ in range(draws)]
    return float((gap(z) - np.mean(null)) / max(np.std(null), 1e-6))


def confidence(z: np.ndarray, rows: np.ndarray, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The probability that each given pair is one subject, when any sample may have no partner.

    How many samples have a partner, and how far true pairs stand out, is fitted by EM. Belief
    propagation then lets the pairs compete, since a sample has one partner at most.
    """
    some = _some_rows(z, rng)
    fits = [_likelihood_ratio(some, mean).mean(axis=1) for mean in _SEPARATIONS]
    shares = _mixture(np.column_stack([np.ones(len(some)), *fits]), np.ones(len(some)), 100)
    alone = max(shares[0], 1 / len(some))
    free = max(z.shape) - min(z.shape) * (1 - alone)
    odds = np.zeros(z.shape)
    for mean, share in zip(_SEPARATIONS, shares[1:], strict=True):
        odds += _likelihood_ratio(z, mean) * (share / (alone * free))
    available = np.ones(z.shape)
    for _ in range(12):
        wanted = odds * _unclaimed(odds * available, axis=1)
        available = _unclaimed(wanted, axis=0)
    belief = (wanted * available)[rows, columns]
    return belief / (1 + belief)


def _unclaimed(claims: np.ndarray, axis: int) -> np.ndarray:
    """1 / (1 + the other claims along the axis)."""
    out = claims.sum(axis=axis, keepdims=True) - claims
    out += 1
    return np.reciprocal(out, out=out)


def _likelihood_ratio(z: np.ndarray, mean: float) -> np.ndarray:
    """N(mean, 1) against N(0, 1). The cap keeps sums of these exact enough to subtract from."""
    return np.exp(np.minimum(mean * z - mean**2 / 2, 25), dtype=float)


def _some_rows(z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    z = z if z.shape[0] <= z.shape[1] else z.T
    return z[np.sort(rng.permutation(len(z))[:_TESTED])]


def _z_scores(similarity: np.ndarray) -> np.ndarray:
    """Scale each row by its spread, not counting its largest entry, which may be a true pair."""
    count = similarity.shape[1]
    best = similarity.max(axis=1, keepdims=True)
    similarity += best / (count - 1)  # rows sum to 0, so this centres the other entries
    spread = (np.square(similarity).sum(axis=1, keepdims=True) - (best * count / (count - 1)) ** 2) / (count - 1)
    return similarity / np.sqrt(np.maximum(spread, 1e-4 * best**2 + 1e-20))


def _soft_pairing(z: np.ndarray) -> np.ndarray:
    """An entropic transport plan for n <= m samples: rows sum to 1, columns to about 1 at most."""
    plan = np.exp(_SHARPNESS * np.maximum(z - z.max(axis=1, keepdims=True), -12))
    columns = np.ones(z.shape[1], np.float32)
    for _ in range(20):
        columns = 1 / np.maximum((1 / (plan @ columns)) @ plan, 1)
    plan *= columns
    plan /= plan.sum(axis=1, keepdims=True)
    return plan


def _gene_weights(products: np.ndarray, pairs: float) -> np.ndarray:
    """Each gene's posterior mean of r / (1 - r^2), from its sum of products over so many pairs."""
    grid = np.linspace(-0.5, 1.5, 201)
    nearest = np.rint(np.clip((products / pairs + 0.5) * 100, 0, 200)).astype(np.intp)
    fit = -0.5 * pairs * (grid[:, None] - _AGREEMENTS) ** 2
    fit = np.exp(np.maximum(fit - fit.max(axis=1, keepdims=True), -30))
    fit *= _mixture(fit, np.bincount(nearest, minlength=len(grid)), 30)
    weights = fit @ (_AGREEMENTS / (1 - _AGREEMENTS**2)) / fit.sum(axis=1)
    return (weights / weights.max() + 1e-6).astype(np.float32)[nearest]


def _mixture(fit: np.ndarray, counts: np.ndarray, steps: int) -> np.ndarray:
    """Mixing shares by EM, from the likelihood of each observation (row) under each component."""
    shares = np.full(fit.shape[1], 1 / fit.shape[1])
    for _ in range(steps):
        shares = shares * ((counts / (fit @ shares)) @ fit) / counts.sum() + 1e-12
    return shares
