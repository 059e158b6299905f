"""Broad factors of one condition (batches, subtypes, tissue make-up): finding them, and damping them."""

from typing import NamedTuple

import numpy as np

MOST_FACTORS = 64
_EXACT_UP_TO = 512  # genes or samples; beyond it, subspace iteration is cheaper than a full decomposition


class Factors(NamedTuple):
    """The singular directions that stand out of the noise, strongest first."""

    scores: np.ndarray  # (samples, factors), orthonormal columns
    strength: np.ndarray  # (factors,) singular values
    edge: float  # the largest singular value that noise alone would give


def standardise(values: np.ndarray) -> np.ndarray:
    """A float32 copy of genes x samples with mean 0 and variance 1 in each row. Constant rows become 0."""
    out = np.empty(values.shape, np.float32)
    np.subtract(values, values[:, :1], out=out, casting="same_kind")  # exact for a constant row
    out -= out.mean(axis=1, keepdims=True)
    out *= inverse_spread(out)
    return out


def inverse_spread(centred: np.ndarray) -> np.ndarray:
    """(rows, 1): one over each row's root mean square, or 0 where that is 0."""
    spread = np.sqrt(np.einsum("gs,gs->g", centred, centred) / centred.shape[1])[:, None]
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)


def find_factors(centred: np.ndarray, most: int = MOST_FACTORS) -> Factors:
    """Take directions of genes x samples while each exceeds the Marchenko-Pastur edge of the rest."""
    genes, samples = centred.shape
    rank, long = sorted((genes, samples - 1))
    most = min(most, rank // 2)
    variance, scores = leading_directions(centred, most + 1)
    taken = np.arange(len(variance))
    rest = np.einsum("gs,gs->g", centred, centred).sum(dtype=float) - np.cumsum(variance) + variance
    edges = np.maximum(rest, 0) / (rank - taken) * (1 + np.sqrt((rank - taken) / long)) ** 2
    count = int(np.argmin(np.append(variance[:-1] > edges[:-1], False)))
    return Factors(scores[:, :count], np.sqrt(variance[:count]), float(np.sqrt(edges[count])))


def whiten(values: np.ndarray, most: int = MOST_FACTORS) -> np.ndarray:
    """Genes x samples times the inverse of their covariance under a factor model, rows standardised.

    The inverse, and not its square root, is what the likelihood ratio of "same subject" asks for.
    Each round measures the genes in units of their own noise, as the round before estimated it.
    """
    scaled = standardise(values)
    out = np.empty_like(scaled)
    for _ in range(3):
        scores, strength, edge = find_factors(scaled, most)
        removed = (1 - (edge / strength) ** 2).astype(np.float32)
        np.matmul(scaled @ (scores * removed), scores.T, out=out)
        np.subtract(scaled, out, out=out)
        scale = inverse_spread(out)
        if not len(strength):
            break
        scaled *= scale
    out *= scale
    return out


def shared_coordinates(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's place, (samples, shared), on the factors that load on the same genes in both conditions.

    Subtypes and cell types are such factors. A batch or a process of one condition alone is not.
    """
    found = []
    for values in (before, after):
        scaled = standardise(values)
        scores, strength, _ = find_factors(scaled)
        found.append((scaled @ scores / strength, scores * strength))
    (loadings, first), (other_loadings, second) = found
    left, cosines, right = np.linalg.svd(loadings.T @ other_loadings, full_matrices=False)
    first, second = (first @ left)[:, cosines > 0.5], (second @ right.T)[:, cosines > 0.5]
    return standardise(first.T).T, standardise(second.T).T


def leading_directions(centred: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` largest squared singular values, and their right singular vectors as columns."""
    genes, samples = centred.shape
    if samples <= _EXACT_UP_TO:
        basis, reduced = np.eye(samples, dtype=np.float32), centred
    else:
        width = min(count + 16, genes)
        reduced = np.random.default_rng(0).standard_normal((genes, width), np.float32)
        for _ in range(4):
            basis = np.linalg.qr(centred.T @ reduced)[0]
            reduced = centred @ basis
    variance, vectors = np.linalg.eigh((reduced.T @ reduced).astype(float))
    return np.maximum(variance[::-1][:count], 0), basis @ vectors[:, ::-1][:, :count].astype(np.float32)
