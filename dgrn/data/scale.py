"""Telling raw counts and TPM from logged values, once for all samples."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dgrn.data.census import GeneCensus, SampleCensus
from dgrn.data.names import few
from dgrn.data.study import row_blocks
from dgrn.errors import InputError

if TYPE_CHECKING:
    from dgrn.data.comparison import Comparison, Side

LOG_CEILING = 50  # no log scale reaches it: log2 of any count is under 35, and PCR cycles are under 45
# One condition alone may pass the ceiling through a few strong responses. Both of these mark another scale.
FAR_BEYOND, TIMES_THE_TOTAL = 1_000, 5
MILLION = 1e6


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

    side: "Side"
    counts: bool  # whole numbers, or counts by the word of their format
    high: float  # a typical sample's largest value
    total: float  # a typical sample's sum


def library_sizes(
    census: SampleCensus, genes: GeneCensus, design: "Comparison", fused: bool, normalise: str, notes: list[str]
) -> np.ndarray | None:
    """What to divide each sample by before log2(1 + x), or None to use the values as they are. Notes which, and why."""
    negative = bool((genes.low < 0).any())
    parts = np.split(np.arange(len(census.total)), [len(design.sides[0].columns)])
    scales = []
    for side, at in zip(design.sides, parts, strict=False):
        counts = bool(census.whole[at].all()) or design.studies[side.study].counts
        scales.append(Scale(side, counts, float(np.median(census.high[at])), float(np.median(census.total[at]))))
    labels = " and ".join(dict.fromkeys(study.label for study in design.studies))
    reason = f"--normalise is {normalise}"
    unlogged = normalise == "on"
    if normalise == "auto":
        unlogged, reason = _decide(scales, negative, all(study.logged for study in design.studies))
    if not unlogged:
        notes.append(f"Used the values of {labels} as they are, because {reason}.")
        return None
    if negative:
        raise InputError(f"There are negative values in {labels}, so they cannot be normalised as counts.")
    if not census.total.all():
        raise InputError(
            f"There are samples without any counts in {labels}: {few(design.samples[census.total == 0])}. "
            "Remove them, or leave them out with --ignore-columns."
        )
    # Per million, a cell's single count would lie further from 0 than from its most abundant gene.
    cells = fused and 2 * np.median(census.detected) < len(genes.low)
    depth = min(MILLION, float(np.median(census.total))) if cells else MILLION
    unit = "million" if depth == MILLION else f"{depth:,.0f}, the median total"
    override = " --normalise off uses the values as they are." * (normalise == "auto")
    notes.append(f"Normalised {labels} by library size to log2(1 + counts per {unit}), because {reason}.{override}")
    return census.total / depth


def _decide(scales: list[Scale], negative: bool, marked_logged: bool) -> tuple[bool, str]:
    """Whether all values are unlogged, and the reason."""
    linear = [scale.counts or scale.high > LOG_CEILING for scale in scales]
    if any(linear) and not all(linear):
        raw, other = scales if linear[0] else scales[::-1]
        if raw.counts or (raw.high > FAR_BEYOND and raw.total > TIMES_THE_TOTAL * abs(other.total)):
            kind = "counts" if raw.counts else f"values up to {raw.high:,.0f} in a typical sample"
            raise InputError(
                f"The conditions are on different scales: {raw.side.label} has {kind}, and {other.side.label} has "
                f"fractions up to {other.high:.3g}, as after a logarithm. Every gene would seem to change. Give both "
                "in the same form; --normalise on or off treats them alike as they are."
            )
    if negative:
        return False, "some are negative, as on a log scale"
    if all(scale.counts for scale in scales):
        return True, "all values are counts"
    if all(linear) and not marked_logged:
        return True, f"a typical sample has values over {LOG_CEILING}, which no log scale reaches"
    if any(linear) and not marked_logged:
        return False, f"those of {scales[linear.index(False)].side.label} are in the range of a log scale"
    return False, "they are in the range of a log scale"
