"""Time courses in the manner of DREAM4 (Marbach et al. 2010), from a model that the search does not assume.

Genes have mRNA and protein; regulators bind in modules, each with its own Hill coefficient; the dynamics are
stochastic; a third of the genes is perturbed for the first half of each experiment; and measurement adds noise.
"""

import numpy as np
import pandas as pd


def _network(genes: int, rng: np.random.Generator) -> np.ndarray:
    """Regulator x target, as in a microbe: a third of the genes regulate, and a few of those are hubs."""
    factors = rng.choice(genes, max(genes * 2 // 5, min(genes, 7)), replace=False)
    reach = rng.permutation(np.arange(1, len(factors) + 1) ** -0.9)
    linked = np.zeros((genes, genes), bool)
    for target in range(genes):
        others = reach * (factors != target)
        count = min(rng.poisson(1.1 if genes > 20 else 0.6) + (rng.random() < 0.9), len(factors) - 1)
        linked[rng.choice(factors, count, replace=False, p=others / others.sum()), target] = True
    return linked


def simulate_thermodynamic(genes: int = 100, *, seed: int = 0) -> tuple[list[pd.DataFrame], pd.DataFrame]:
    """Genes x times tables (21 points; 10 experiments, or 5 for small networks) and the true edges."""
    return with_knockouts(genes, seed)[:2]


def with_knockouts(genes: int, seed: int) -> tuple[list[pd.DataFrame], pd.DataFrame, pd.DataFrame]:
    """The same, and the measured steady state without each gene in turn: genes x knock-outs."""
    rng = np.random.default_rng(seed)
    regulator, target = np.nonzero(_network(genes, rng))
    edges, experiments = len(target), 10 if genes > 20 else 5
    sign = rng.choice([-1, 1], edges, p=[0.45, 0.55])
    binding, hill = rng.uniform(0.01, 1, edges), np.clip(rng.normal(2, 2, edges), 1, 10)
    # Regulators of the same sign may share a module, which works only when all of them are bound.
    _, first, module = np.unique(target * 4 + (sign > 0) * 2 + rng.integers(2, size=edges), True, True)
    effect = rng.uniform(0.25, 1, len(first)) * sign[first]
    rise, fall = (np.bincount(target[first], np.maximum(side * effect, 0), genes) for side in (1, -1))
    basal = np.where(rise == 0, 1.0, np.where(fall == 0, rng.uniform(0, 0.1, genes), rng.uniform(0.25, 0.75, genes)))
    room = np.where(effect > 0, ((1 - basal) / (rise + 1e-9))[target[first]], (basal / (fall + 1e-9))[target[first]])
    effect *= np.maximum(room * np.where(effect > 0, 1, 0.9), 1)
    pooling = np.eye(len(first))[module].T
    acting = np.eye(genes)[target[first]].T * effect
    mrna_decay, protein_decay = np.log(2) / np.clip(rng.normal(27.5, 7.5, (2, genes, 1)), 5, 50)

    def activity(protein: np.ndarray, shift: np.ndarray | float) -> np.ndarray:
        bound = 1 / (1 + (binding[:, None] / np.maximum(protein[regulator], 1e-6)) ** hill[:, None])
        return np.clip(basal[:, None] + shift + acting @ np.exp(pooling @ np.log(bound)), 0, 1)

    def advance(level: np.ndarray, source: np.ndarray, decay: np.ndarray) -> np.ndarray:
        jolt = 0.05 * np.sqrt(2 * decay * (source + level)) * rng.standard_normal(level.shape)
        return np.maximum(level + 2 * decay * (source - level) + jolt, 0)

    def measured(levels: np.ndarray) -> np.ndarray:
        return np.maximum(levels * rng.lognormal(0, 0.08, levels.shape) + rng.normal(0, 0.02, levels.shape), 0)

    perturbed = rng.random((genes, experiments)) < 1 / 3
    shift = perturbed * (rng.random((genes, experiments)) - basal[:, None])
    mrna = protein = np.full((genes, experiments), 0.5)
    samples = []
    for time in range(-1000, 1001, 2):
        if time >= 0 and time % 50 == 0:
            samples.append(mrna)
        source = activity(protein, shift if 0 <= time < 500 else 0.0)
        mrna, protein = advance(mrna, source, mrna_decay), advance(protein, mrna, protein_decay)
    values = measured(np.stack(samples, axis=-1))
    mrna = protein = np.tile(samples[0][:, :1], genes)
    for _ in range(750):
        source = activity(protein, 0.0) * (1 - np.eye(genes))
        mrna, protein = advance(mrna, source, mrna_decay), advance(protein, mrna, protein_decay)
    names = pd.Index([f"G{i + 1}" for i in range(genes)], name="gene")
    tables = [pd.DataFrame(values[:, k] / values.max(), names, range(0, 1001, 50)) for k in range(experiments)]
    truth = pd.DataFrame({"regulator": names[regulator], "target": names[target], "sign": sign})
    return tables, truth, pd.DataFrame(measured(mrna) / values.max(), names, names.to_list())
