"""Steps 1 to 6 of Double OT: which sample before goes with which after."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dgrn.data.conditions import Conditions
from dgrn.data.filters import constant_rows
from dgrn.data.limits import MIN_GENES
from dgrn.data.names import few, plural
from dgrn.errors import InputError
from dgrn.methods.ot.options import OtOptions
from dgrn.runtime.job import Job
from dgrn.transport.align import Aligner, Alignment, align


class Pairing(NamedTuple):
    data: Conditions  # all samples, less the genes that are constant on the pairs
    before: np.ndarray  # (genes, pairs)
    after: np.ndarray
    table: pd.DataFrame  # pairs.tsv
    alignment: Alignment | None  # None if the samples came paired


def aligner_of(options: OtOptions) -> Aligner:
    return Aligner(options.align, options.budget, options.components, options.align_reg)


def pair_samples(job: Job, data: Conditions, options: OtOptions) -> Pairing:
    """Take the pairs as they are named, or align the samples by partial optimal transport."""
    if data.paired:
        table = pd.DataFrame({"before": data.before_samples, "after": data.after_samples, "confidence": 1.0})
        return Pairing(data, data.before, data.after, table, None)

    aligner = aligner_of(options)
    with job.stage("align"):
        if saved := job.load("align"):
            fields: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in saved.items()}
            found = Alignment(**fields, aligner=aligner)
        else:
            found = align(data.before, data.after, **vars(aligner), seed=options.seed)
            job.save("align", {name: np.asarray(value) for name, value in found._asdict().items() if name != "aligner"})
    _report(job, found)
    before, after = data.before.take(found.before, axis=1), data.after.take(found.after, axis=1)
    constant = constant_rows(before) | constant_rows(after)
    if constant.any():
        data, before, after = _without(job, data, constant), before[~constant], after[~constant]
    names = {"before": data.before_samples[found.before], "after": data.after_samples[found.after]}
    return Pairing(data, before, after, pd.DataFrame(names | {"confidence": found.confidence}), found)


def _report(job: Job, found: Alignment) -> None:
    pairs, confident = len(found.before), int((found.confidence > 0.5).sum())
    job.info["alignment"] = {"informative": found.informative, "excess": round(found.excess, 2), "confident": confident}
    if not found.informative:
        job.note(
            "The pairing is no better than between unrelated cohorts, so every pair has confidence 0. Edges then "
            "reflect what the samples were paired on, such as subtype, or chance. --permutations tests them."
        )
    elif 2 * confident < pairs:
        job.note(
            f"Only {confident:,} of the {pairs:,} pairs are more likely right than wrong (see pairs.tsv). "
            "If few subjects are in both conditions, --budget keeps just the best pairs."
        )


def _without(job: Job, data: Conditions, constant: np.ndarray) -> Conditions:
    names, keep = data.genes[constant], ~constant
    regulators = (np.cumsum(keep) - 1)[data.regulators[keep[data.regulators]]]
    if keep.sum() < MIN_GENES or not len(regulators):
        raise InputError(
            f"Too few genes or regulators vary on the aligned samples ({few(names)} do not). Raise --budget."
        )
    job.note(f"Left out {plural(len(names), 'gene')} constant on the aligned samples: {few(names)}.")
    left_out = dict(sorted((data.left_out | dict.fromkeys(names, "constant on the aligned samples")).items()))
    values = {"genes": data.genes[keep], "before": data.before[keep], "after": data.after[keep]}
    return replace(data, **values, regulators=regulators, left_out=left_out)  # type: ignore[arg-type]
