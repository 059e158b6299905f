"""Telling raw counts and TPM from logged values, and normalising them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dgrn.data.names import few
from dgrn.data.study import Study, row_blocks
from dgrn.errors import InputError

# No log scale reaches either bound. One table alone must pass the higher, since a condition may have a few
# very large values on a scale that is fine.
HIGH_IN_BOTH = 50
HIGH_IN_ONE = 100
HIGH_SHARE = 0.01


def stored_values(values: Any) -> np.ndarray:
    """A 2-D view of the values that are not implied zeros."""
    return values if isinstance(values, np.ndarray) else values.data[:, None]


def whole_numbers(values: Any) -> bool:
    """Whether every value that is present is a whole number."""
    values = stored_values(values)
    if values.dtype.kind != "f":
        return True
    return not any(np.isfinite(block[np.rint(block) != block]).any() for _, block in row_blocks(values))


class Scale(NamedTuple):
    """What the rule needs to know about one condition."""

    whole: bool
    above_lower: bool
    above_higher: bool
    negative: bool


def measure_scale(values: Any, whole: bool) -> Scale:
    """Measure a matrix whose values are all finite."""
    values = stored_values(values)
    if not values.size or (not whole and values.max() <= HIGH_IN_BOTH):
        return Scale(False, False, False, False)
    if whole:
        return Scale(True, False, False, bool(values.min() < 0))
    counts = np.zeros(3, np.int64)
    for _, block in row_blocks(values):
        counts += [np.count_nonzero(block > bound) for bound in (0, HIGH_IN_BOTH, HIGH_IN_ONE)]
    lower, higher = counts[1:] > HIGH_SHARE * counts[0]
    return Scale(False, bool(lower), bool(higher), bool(values.min() < 0))


def why_unlogged(scales: Sequence[Scale]) -> list[str | None]:
    """For each condition, the reason to think that it is not logged, or None."""
    both = all(scale.whole or scale.above_lower for scale in scales)
    reasons: list[str | None] = []
    for scale in scales:
        if scale.negative:
            reasons.append(None)
        elif scale.whole:
            reasons.append("all its values are whole numbers")
        elif scale.above_higher or both:
            bound = HIGH_IN_ONE if scale.above_higher else HIGH_IN_BOTH
            reasons.append(f"over {HIGH_SHARE:.0%} of its positive values exceed {bound}")
        else:
            reasons.append(None)
    return reasons


def per_million(values: Any, table: Study, samples: np.ndarray) -> np.ndarray:
    """Each sample's library size in millions, (samples,). Missing values count as nothing."""
    totals = np.zeros(values.shape[1])
    for _, block in row_blocks(values):
        if (block < 0).any():
            raise InputError(f"There are negative values in {table.label}, so it cannot be normalised as counts.")
        sums = block.sum(axis=0, dtype=np.float64)
        totals += np.nansum(block, axis=0, dtype=np.float64) if np.isnan(sums).any() else sums
    if not totals.all():
        raise InputError(
            f"There are samples without any counts in {table.label}: {few(samples[totals == 0])}. "
            "Remove them, or leave them out with --ignore-columns."
        )
    return totals / 1e6


def log_normalised(values: Any, millions: np.ndarray) -> Any:
    """log2(1 + counts per million) in float32, sparse if the counts are."""
    if isinstance(values, np.ndarray):
        out = np.empty(values.shape, np.float32)
        for rows, block in row_blocks(values):
            out[rows] = np.log2(1 + block / millions)
        return out
    logged = values.astype(np.float32)
    for part, block in row_blocks(values.data[:, None]):
        logged.data[part] = np.log2(1 + block[:, 0] / millions[values.indices[part]])
    return logged
