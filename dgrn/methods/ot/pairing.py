"""Steps 1 to 6 of Double OT: which sample before goes with which after."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dgrn.data.conditions import Conditions
from dgrn.data.filters import constant_rows
from dgrn.data.limits import MIN_GENES, MIN_SAMPLES
from dgrn.data.names import few, plural
from dgrn.errors import InputError
from dgrn.methods.ot.options import OtOptions
from dgrn.runtime.job import Job
from dgrn.transport.align import Aligner, Alignment, align

MOST_ALIGNED = 2_000  # samples in a condition; more are cells, or a cohort whose subjects have names
CELLS_DETECT = 0.25  # of the genes, at most; a tissue shows nearly all


class Pairs(NamedTuple):
    before: np.ndarray  # (pairs,) columns of Conditions.values
    after: np.ndarray
    confidence: np.ndarray  # (pairs,) 1 if named, and 0 unless the alignment is informative
    table: pd.DataFrame  # pairs.tsv
    alignment: Alignment | None  # None unless the samples were aligned


class Pairing(NamedTuple):
    """The pairs' values, which are all that the paper's cost uses."""

    data: Conditions  # all samples, less the genes that are constant on the pairs
    before: np.ndarray  # (genes, pairs)
    after: np.ndarray
    table: pd.DataFrame
    alignment: Alignment | None


def aligner_of(options: OtOptions) -> Aligner:
    return Aligner(options.align, options.budget, options.components, options.align_reg)


def why_not_aligned(data: Conditions) -> str | None:
    """What keeps `find_pairs` from looking for pairs that are not named, or None if it will."""
    sizes = len(data.before_samples), len(data.after_samples)
    if data.paired or not data.compared:
        return "there is nothing to look for"
    if min(sizes) < MIN_SAMPLES:
        return f"a condition has under {MIN_SAMPLES} samples"
    if data.values.sparse or max(sizes) > MOST_ALIGNED:
        return "they are too many to be subjects whose names are lost"
    if data.detected < CELLS_DETECT:
        return "they are single cells, none of which is measured twice"
    if data.named_subject.max() + 1 < sum(sizes):
        return "their subjects are known"
    return None


def find_pairs(job: Job, data: Conditions, options: OtOptions) -> Pairs:
    """The pairs that are named, or else those that aligning finds; none where that cannot help."""
    if (reason := why_not_aligned(data)) is None:
        return _aligned(job, data, options, "The conditions were compared as separate groups.")
    if data.compared and not data.paired:
        job.info["alignment"] = {"informative": False, "excess": 0.0, "confident": 0, "skipped": reason}
        if options.budget is not None or options.align != "whitened":
            job.note(f"The samples were not aligned, because {reason}.")
    named = np.arange(data.pairs)
    return _pairs(data, named, named, np.ones(data.pairs), None)


def pair_samples(job: Job, data: Conditions, options: OtOptions) -> Pairing:
    """Take the pairs as they are named, or align the samples by partial optimal transport."""
    if data.paired:
        return Pairing(data, data.before, data.after, find_pairs(job, data, options).table, None)
    pairs = _aligned(job, data, options, "Edges reflect what the samples were paired on, such as subtype, or chance.")
    before, after = data.values.dense(pairs.before), data.values.dense(pairs.after)
    constant = constant_rows(before) | constant_rows(after)
    if constant.any():
        data, before, after = _without(job, data, constant), before[~constant], after[~constant]
    return Pairing(data, before, after, pairs.table, pairs.alignment)


def _aligned(job: Job, data: Conditions, options: OtOptions, otherwise: str) -> Pairs:
    """`otherwise` tells the user what follows if no subjects are found."""
    aligner = aligner_of(options)
    with job.stage("align"):
        if saved := job.load("align"):
            fields: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in saved.items()}
            found = Alignment(**fields, aligner=aligner)
        else:
            found = align(*data.adjusted(), **vars(aligner), seed=options.seed)
            job.save("align", {name: np.asarray(value) for name, value in found._asdict().items() if name != "aligner"})
    _report(job, found, otherwise)
    return _pairs(data, found.before, found.after, found.confidence, found)


def _pairs(
    data: Conditions, before: np.ndarray, after: np.ndarray, confidence: np.ndarray, alignment: Alignment | None
) -> Pairs:
    """`before` and `after` count within their own condition."""
    names = {"before": data.before_samples[before], "after": data.after_samples[after]}
    table = pd.DataFrame(names | {"confidence": confidence})
    return Pairs(before, data.values.boundary + after, confidence, table, alignment)


def _report(job: Job, found: Alignment, otherwise: str) -> None:
    pairs, confident = len(found.before), int((found.confidence > 0.5).sum())
    job.info["alignment"] = {"informative": found.informative, "excess": round(found.excess, 2), "confident": confident}
    if not found.informative:
        job.note(
            "No subject was found in both conditions: the best pairing is no better than between unrelated cohorts. "
            + otherwise
        )
    elif 2 * confident < pairs:
        job.note(
            f"Only {confident:,} of the {pairs:,} pairs are more likely right than wrong (see pairs.tsv). "
            "If few subjects are in both conditions, --budget keeps just the best pairs."
        )


def _without(job: Job, data: Conditions, constant: np.ndarray) -> Conditions:
    names, data = data.genes[constant], data.with_genes(~constant, "constant on the aligned samples")
    if len(data.genes) < MIN_GENES or not len(data.regulators):
        raise InputError(
            f"Too few genes or regulators vary on the aligned samples ({few(names)} do not). Raise --budget."
        )
    job.note(f"Left out {plural(len(names), 'gene')} constant on the aligned samples: {few(names)}.")
    return data
