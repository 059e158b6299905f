"""drivers.tsv and activity.tsv: which regulators changed their activity between the conditions."""

from typing import Any

import numpy as np
import pandas as pd

from dgrn.data.conditions import Conditions
from dgrn.data.names import positions
from dgrn.methods.known import Known
from dgrn.regulons.analysis import CORRELATED_SAMPLES, WORKING_VALUES, Analysis, Samples, analyse
from dgrn.regulons.contrast import LEAST_SUBJECTS
from dgrn.regulons.drivers import leading_targets
from dgrn.runtime.job import MOST_HOST_THREADS, Job

INFERRED_EDGES = 100_000  # without a prior, the regulons come from so many of the best edges
INFERRED_TARGETS = 50  # and have at most so many targets, as SCENIC's modules do
NAMED_TARGETS = 10
DECIMALS = 4  # of an activity, whose noise is about 1
MOST_ACTIVITIES = 200_000_000  # regulators x samples: 800 MB in memory, and more as text


def find_drivers(job: Job, data: Conditions, known: Known | None, edges: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The table "activity" and, where two conditions are compared, "drivers".

    `edges` has the columns regulator, target and sign, best first. It is used where nothing is `known`.
    """
    with job.stage("drivers"):
        genes, values = data.background or (data.genes, data.values)
        if known is not None and data.background:
            known = known.prior.among(genes, [])
        names = candidates(data, known)
        regulons = _inferred(edges, names, genes) if known is None else known.of(names).signed
        own = positions(names, genes)
        samples = Samples(data.condition if data.compared else None, data.subject, data.covariates)
        most = max(1, MOST_ACTIVITIES // len(data.samples))
        threads = job.host_threads if values.sparse else 1
        found = analyse(values.blocks, samples, regulons, own, known=known is not None, most=most, threads=threads)
    if len(found.shown) < len(names):
        job.note(f"With so many samples, activity.tsv has only the best {most:,} of the {len(names):,} regulators.")
    np.round(found.activity, DECIMALS, out=found.activity)
    activity = pd.DataFrame(found.activity, columns=pd.Index(data.samples), copy=False)
    activity.insert(0, "regulator", names[found.shown])
    if not data.compared:
        return {"activity": activity}
    if np.isnan(found.q).all():
        job.note(
            f"The drivers are ranked, but have no q_value: that takes {LEAST_SUBJECTS} independent subjects in each "
            "condition, and more with covariates."
        )
    return {"drivers": _table(found, names, own, genes), "activity": activity}


def candidates(data: Conditions, known: Known | None) -> np.ndarray:
    """The run's regulators, and the listed ones that are not measured but have known targets. Sorted."""
    names = data.genes[data.regulators]
    if known is None or data.listed is None:
        return names
    return np.union1d(names, known.regulators[positions(known.regulators, sorted(set(data.listed))) >= 0])


def drivers_bytes(data: Conditions, known: Known | None) -> int:
    """The peak memory of `find_drivers` in the calling process, with its tables."""
    activities = len(candidates(data, known)) * len(data.samples)
    genes = (data.background or data).genes
    correlated = len(genes) * min(len(data.samples), CORRELATED_SAMPLES) * (known is not None)
    edges = INFERRED_EDGES if known is None else len(known.prior.edges)
    return (
        max(
            12 * correlated,
            4 * min(activities, MOST_ACTIVITIES) + 40 * min(activities, MOST_HOST_THREADS * WORKING_VALUES),
        )
        + 80 * edges
    )


def _inferred(edges: pd.DataFrame, names: np.ndarray, genes: np.ndarray) -> Any:
    from scipy import sparse

    edges = edges.iloc[:INFERRED_EDGES]
    rows, columns = positions(edges["regulator"], names), positions(edges["target"], genes)
    best = (pd.Series(rows).groupby(rows).cumcount() < INFERRED_TARGETS).to_numpy() & (edges["sign"] != 0).to_numpy()
    signs = edges["sign"].to_numpy(float)[best]
    return sparse.csr_array((signs, (rows[best], columns[best])), (len(names), len(genes)))


def _table(found: Analysis, names: np.ndarray, own: np.ndarray, genes: np.ndarray) -> pd.DataFrame:
    ranking = found.ranking
    leading = leading_targets(found.regulons, ranking.direction, found.statistic, NAMED_TARGETS)
    columns = {
        "regulator": names,
        "score": ranking.score.astype(np.float32),
        "direction": ranking.direction,
        "q_value": np.maximum(found.q, np.finfo(float).tiny),
        "targets": np.diff(found.regulons.indptr).astype(np.int64),
        "targets_z": ranking.targets_z.astype(np.float32),
        "own_change": np.where(own >= 0, found.change[own], np.nan).astype(np.float32),
        "leading_targets": np.array([" ".join(genes[at]) for at in leading], object),
    }
    return pd.DataFrame({name: values[found.order] for name, values in columns.items()})
