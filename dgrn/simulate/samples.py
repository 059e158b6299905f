"""Paired samples in two conditions with a known differential network, as the Double OT paper makes them."""

import numpy as np
import pandas as pd

from dgrn.errors import InputError
from dgrn.options import takes
from dgrn.simulate.options import SampleSimulation


@takes(SampleSimulation)
def simulate_samples(options: SampleSimulation) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return `before` and `after` (genes x samples) and the true edges (regulator, target, sign).

    Before, genes are independent. After, an unchanged gene is itself plus noise, and a differential
    gene is the absolute value of a weighted sum over itself and its regulators, plus noise.

    A given `network` joins genes named G1, G2, ... Its targets are the differential genes, and they get a basal level
    that keeps the sum positive, so that the given signs hold.
    """
    genes, samples, network, rng = options.genes, options.samples, options.network, np.random.default_rng(options.seed)
    names = pd.Index([f"G{i + 1}" for i in range(genes)], name="gene")

    mean, variance = rng.uniform(2, 5, (genes, 1)), rng.uniform(0.1, 2, (genes, 1))
    before = np.abs(mean + np.sqrt(variance) * rng.standard_normal((genes, samples)))
    error = options.noise * before.std(axis=1, keepdims=True) * rng.standard_normal((genes, samples))

    if network is None:
        changed = np.sort(rng.choice(genes, int(options.differential * genes), replace=False))
        regulator, target = _random_edges(changed, options.parents, rng)
        sign = rng.choice([-1, 1], len(target))
    else:
        regulator, target, sign = _given_edges(network, names, rng)
        changed = np.unique(target)

    after = before.copy()
    after[changed] = rng.choice([-1, 1], (len(changed), 1)) * _responses(before[changed], rng)
    np.add.at(after, target, sign[:, None] * _responses(before[regulator], rng))
    if network is None:
        # The absolute value turns round every effect on a gene whose sum is negative.
        sign = sign * np.where(np.median(after, axis=1) < 0, -1, 1)[target]
    else:
        after[changed] += mean[changed] - np.minimum(after[changed].min(axis=1, keepdims=True), 0)
    after = np.abs(after + error)

    columns = [f"S{k + 1}" for k in range(samples)]
    truth = pd.DataFrame({"regulator": names[regulator], "target": names[target], "sign": sign})
    return (
        pd.DataFrame(_equal_sums(before), index=names, columns=columns),
        pd.DataFrame(_equal_sums(after), index=names, columns=columns),
        truth,
    )


def _random_edges(changed: np.ndarray, parents: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each differential gene is regulated by Poisson(parents - 1) other differential genes."""
    others = max(len(changed) - 1, 0)
    counts = np.minimum(rng.poisson(parents - 1, len(changed)), others)
    target = np.repeat(np.arange(len(changed)), counts)
    draws = [np.sort(rng.choice(others, count, replace=False)) for count in counts]
    regulator = np.concatenate([np.zeros(0, int), *draws])
    return changed[regulator + (regulator >= target)], changed[target]


def _given_edges(
    network: pd.DataFrame, names: pd.Index, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gene indices and signs of a table's edges. An unknown sign is drawn."""
    if not {"regulator", "target"} <= set(network.columns):
        raise InputError("The network needs the columns regulator and target.")
    edges = network[network["regulator"] != network["target"]].drop_duplicates(["regulator", "target"])
    unknown = sorted(map(str, {*edges["regulator"], *edges["target"]} - set(names)))
    if unknown:
        raise InputError(
            f"The network names genes other than G1 to G{len(names)}, such as {', '.join(unknown[:3])}. "
            "Rename them, or simulate more genes."
        )
    sign = np.sign(edges["sign"].fillna(0).to_numpy(float)) if "sign" in edges else np.zeros(len(edges))
    sign = np.where(sign == 0, rng.choice([-1, 1], len(edges)), sign).astype(int)
    return names.get_indexer(edges["regulator"]), names.get_indexer(edges["target"]), sign


def _responses(levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row through x, 0.02 exp(x) or 0.5 sqrt(x), at random, times a weight from U(0.5, 2)."""
    shape = rng.integers(3, size=len(levels))
    out = levels.copy()
    out[shape == 1] = 0.02 * np.exp(levels[shape == 1])
    out[shape == 2] = 0.5 * np.sqrt(levels[shape == 2])
    return rng.uniform(0.5, 2, (len(levels), 1)) * out


def _equal_sums(values: np.ndarray) -> np.ndarray:
    sums = values.sum(axis=0)
    return values * (sums.mean() / sums)
