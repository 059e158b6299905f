"""What a run keeps so that its report can say what was compared, and draw the samples."""

from typing import Any

import numpy as np
import pandas as pd

from dgrn.data.conditions import Conditions
from dgrn.report.views import MOST_SAMPLES, evenly
from dgrn.runtime.stored import Arrays


def design_record(data: Conditions, options: Any) -> dict[str, Any]:
    """The key `design` of run.json."""
    return {
        "conditions": dict(zip(data.levels, np.bincount(data.condition).tolist(), strict=True)),
        "subjects": int(data.subject.max()) + 1,
        "cells": data.values.sparse,
        "covariates": list(options.covariates),
        "unused": data.unused,
        "files": [path.name for path in options.paths()],
        "prior": getattr(options, "prior", None) is not None,
    }


def sample_arrays(data: Conditions, pairs: pd.DataFrame | None) -> Arrays:
    """An even choice of the samples of each condition, pairs first. `pairs` is pairs.tsv."""
    pairs = pd.DataFrame(columns=["before", "after", "confidence"]) if pairs is None else pairs
    each = MOST_SAMPLES // len(data.levels)
    pairs = pairs.iloc[evenly(len(pairs), each)]
    first = pd.Index(data.before_samples).get_indexer(pairs["before"])
    second = pd.Index(data.after_samples).get_indexer(pairs["after"]) + len(data.before_samples)
    chosen = np.union1d(first, second)
    for side in range(len(data.levels)):
        others = np.setdiff1d(np.flatnonzero(data.condition == side), chosen)
        room = MOST_SAMPLES if len(data.samples) <= MOST_SAMPLES else each - len(pairs)
        chosen = np.union1d(chosen, others[evenly(len(others), room)])
    return {
        "sample_values": data.values.dense(chosen).astype(np.float32),
        "sample_names": data.samples[chosen].astype(str),
        "sample_condition": data.condition[chosen],
        "sample_pairs": np.searchsorted(chosen, np.column_stack([first, second])),
        "sample_confidence": pairs["confidence"].to_numpy(float),
    }
