"""What a run keeps so that its report can say what was compared, and draw the samples."""

from pathlib import Path
from typing import Any

import numpy as np

from dgrn.data.conditions import Conditions
from dgrn.methods.ot.options import OtOptions
from dgrn.methods.ot.pairing import CELLS_DETECT, Pairs
from dgrn.methods.ot.words import UNNAMED
from dgrn.report.views import MOST_SAMPLES, evenly
from dgrn.runtime.stored import Arrays


def _file_name(source: Any) -> str:
    return Path(source).name if isinstance(source, str | Path) else ""


def _condition_names(data: Conditions, options: OtOptions) -> list[str]:
    """Two tables are called after their files. A label such as "pos" means little without its column's name."""
    if options.after is not None:
        names = [_file_name(source) for source in (options.before, options.after)]
        return names if all(names) and names[0] != names[1] else list(UNNAMED)
    column = (options.condition or "").lower()
    plain = column in ("", "condition", "group") or any(column in level.lower() for level in data.levels)
    return [level if plain else f"{options.condition} {level}" for level in data.levels]


def design_record(data: Conditions, options: OtOptions) -> dict[str, Any]:
    """The key `design` of run.json."""
    sources = options.before, options.after, options.sample_sheet
    return {
        "conditions": dict(zip(_condition_names(data, options), np.bincount(data.condition).tolist(), strict=True)),
        "subjects": int(data.named_subject.max()) + 1,
        "cells": data.detected < CELLS_DETECT,
        "covariates": list(options.covariates),
        "unused": data.unused,
        "files": list(filter(None, map(_file_name, sources))),
        "prior": None if options.prior is None else _file_name(options.prior),
    }


def sample_arrays(data: Conditions, pairs: Pairs) -> Arrays:
    """All samples, or an even choice of those of each condition, pairs first."""
    each = MOST_SAMPLES // len(data.levels)
    at = evenly(len(pairs.before), each)
    ends = np.column_stack([pairs.before[at], pairs.after[at]])
    chosen, room = np.unique(ends), MOST_SAMPLES if len(data.samples) <= MOST_SAMPLES else each - len(at)
    for side in range(len(data.levels)):
        others = np.setdiff1d(np.flatnonzero(data.condition == side), chosen)
        chosen = np.union1d(chosen, others[evenly(len(others), room)])
    return {
        "sample_values": data.values.dense(chosen).astype(np.float32),
        "sample_names": data.samples[chosen].astype(str),
        "sample_condition": data.condition[chosen],
        "sample_pairs": np.searchsorted(chosen, ends),
        "sample_confidence": pairs.confidence[at],
    }
