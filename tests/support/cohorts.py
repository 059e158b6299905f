"""Two cohorts with batches, subtypes and some subjects in common, and no links between genes: for judging alignment."""

import numpy as np
import pandas as pd

SUBTYPES, BATCHES = 3, 3


def simulate_cohorts(
    genes: int = 2000,
    samples: tuple[int, int] = (40, 40),
    *,
    common: int | None = None,
    personal: float = 0.15,
    batch: float = 1.0,
    subtype: float = 0.7,
    processes: float = 1.5,
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.Series]:
    """Return `before` and `after` (genes x samples, named by subject) and each subject's subtype.

    common: how many subjects are in both cohorts (by default all of the smaller).
    personal: the share of genes whose noise correlates at 0.6 between a subject's two samples.
    batch, subtype, processes: in units of the noise, the sizes of each cohort's own batch effects, of the subtypes
        that both share, and of 15 ever weaker processes that use similar genes in both and vary from sample to sample.
    """
    rng = np.random.default_rng(seed)
    n, m = samples
    common = min(n, m) if common is None else common
    subjects = n + m - common
    own = rng.standard_normal((genes, subjects))
    agreement = np.where(rng.random((genes, 1)) < personal, 0.6, 0.0)
    kind = rng.integers(SUBTYPES, size=subjects)
    markers = subtype * rng.standard_normal((genes, SUBTYPES)) * (rng.random((genes, SUBTYPES)) < 0.3)
    loadings = rng.standard_normal((genes, 15))
    sizes = processes * rng.lognormal(0, 0.5, (genes, 1)) / np.arange(1, 16)
    level, spread = rng.uniform(6, 10, (genes, 1)), 0.4 * rng.lognormal(0, 0.4, (genes, 1))

    names = np.array([f"S{k + 1}" for k in range(subjects)])
    index = pd.Index([f"G{i + 1}" for i in range(genes)], name="gene")
    tables = []
    for who in (np.arange(n), np.r_[:common, n:subjects]):
        values = np.sqrt(agreement) * own[:, who] + np.sqrt(1 - agreement) * rng.standard_normal((genes, len(who)))
        values += markers[:, kind[who]] + rng.standard_normal((genes, 1))
        values += (0.7 * (loadings + rng.standard_normal((genes, 15))) * sizes) @ rng.standard_normal((15, len(who)))
        values += batch * rng.standard_normal((genes, BATCHES))[:, rng.integers(BATCHES, size=len(who))]
        tables.append(pd.DataFrame(np.abs(level + spread * values), index, names[who]))
    return tables[0], tables[1], pd.Series(kind, names)
