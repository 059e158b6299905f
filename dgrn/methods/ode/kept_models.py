"""The table of kept models, as arrays that the rate law can be run on."""

from typing import Any

import numpy as np
import pandas as pd

from dgrn.kinetics.prediction import Models

FORMER_DEGREE = 2.0  # regulators a gene, in the prior of runs whose models carry no weight


def models_of(table: pd.DataFrame, genes: np.ndarray, regulators: int, settings: dict[str, Any]) -> Models:
    """`table` is models.tsv of a guided search with this many candidate regulators. Each gene's weights sum to 1."""
    from scipy import sparse

    index = pd.Index(genes)
    table = table.assign(gene=index.get_indexer(table["target"])).sort_values(["gene", "model"], kind="stable")
    number = table.groupby(["gene", "model"]).ngroup().to_numpy()
    models, term = table.drop_duplicates(["gene", "model"]), (table["sign"] != 0).to_numpy()
    sign, k = (table[name].to_numpy(float)[term] for name in ("sign", "K"))
    regulator = index.get_indexer(table["regulator"][term])
    offset = table["offset"].to_numpy(float)[term] if "offset" in table else np.zeros(len(k))
    joint, offsets = offset > 0, np.ones(len(genes))
    offsets[regulator[joint]] = offset[joint]
    strengths, places = np.where(joint, -sign * k, sign / k), (number[term], regulator + joint * len(genes))
    gene = models["gene"].to_numpy()
    if "weight" in models:
        weight = models["weight"].to_numpy(float)
    else:
        odds = np.log(FORMER_DEGREE / max(regulators, 10) / 2)  # of one regulator with one sign
        merit = models["log_evidence"].astype(float) + odds * np.bincount(number, term)
        weight = np.exp(merit - merit.groupby(gene).transform("max")).to_numpy()
    r0, decay, basal = (models[name].to_numpy(float) for name in ("r0", "d", "e"))
    hill, delay = (
        models[name].to_numpy(float) if name in models else np.full(len(models), float(settings[name]))
        for name in ("hill", "delay")
    )
    return Models(
        gene=gene,
        weight=weight / np.maximum(np.bincount(gene, weight)[gene], np.finfo(float).tiny),
        ceiling=r0 / decay,
        decay=decay,
        basal=basal,
        stimuli=models.filter(regex=r"^stimulus_\d+$").to_numpy(float),
        terms=sparse.csr_array((strengths, places), (len(models), 2 * len(genes))),
        offsets=offsets,
        hill=hill,
        delay=delay,
    )
