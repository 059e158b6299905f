"""An earlier network as the guided search's prior."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn.errors import InputError
from dgrn.methods.runs import open_run
from dgrn.network import Network

FULL_WEIGHT_PER_GENE = 2


def load_prior(source: Any, genes: np.ndarray) -> tuple[Any, str]:
    """A sparse regulators x targets matrix of weights in (0, 1] from a run or an edge table, and a note on it.

    Only the order of scores counts, so any method's will do. The best edges, two for each gene, have full weight,
    as have all edges of a table without scores; after those the weight falls as 1 / rank.
    """
    from scipy import sparse

    from dgrn.io.edges import read_edges

    if isinstance(source, str | Path) and Path(source).expanduser().is_dir():
        source = open_run(source)
    edges = source.edges if isinstance(source, Network) else read_edges(source)
    index = pd.Index(genes)
    rows, columns = index.get_indexer(edges["regulator"]), index.get_indexer(edges["target"])
    usable = (rows >= 0) & (columns >= 0) & (rows != columns)
    if not usable.any():
        raise InputError(
            f"No edge of the prior joins two genes of the time courses. It names "
            f"{', '.join(edges['regulator'].unique()[:3]) or 'none'}; they name {', '.join(genes[:3])}."
        )
    scores = edges["score"].to_numpy(float)[usable] if "score" in edges else np.ones(usable.sum())
    best = pd.Series(scores).groupby([rows[usable], columns[usable]]).max()
    weights = np.minimum(1, FULL_WEIGHT_PER_GENE * len(genes) / best.rank(method="min", ascending=False).to_numpy())
    ends = best.index.get_level_values(0), best.index.get_level_values(1)
    note = f"The prior has {len(best):,} edges among these genes; {(~usable).sum():,} others were left out."
    return sparse.csr_array((weights, ends), shape=(len(genes), len(genes))), note
