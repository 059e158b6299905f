"""Which Double OT edges to believe: permutation and bootstrap replicates, mapped over the workers."""

import numpy as np

from dgrn.methods.ot.edges import Edges
from dgrn.runtime.job import Job
from dgrn.transport import significance
from dgrn.transport.replicates import Repeatable, bootstrap_replicate, null_replicate

LEAST_NULL_EDGES = 2_000  # counted in each replicate, however short the run's own list
ENOUGH_PERMUTATIONS = 20


def q_values(job: Job, run: Repeatable, scores: np.ndarray, permutations: int) -> np.ndarray:
    """The false discovery rate at each of the decreasing scores, against data in which no gene is linked to another."""
    if permutations < ENOUGH_PERMUTATIONS:
        job.note(
            f"No q_value can be below 1 / {permutations + 1}. "
            f"Reaching 0.05 takes --permutations {ENOUGH_PERMUTATIONS} or more."
        )
    shared = run, scores[significance.checked_ranks(len(scores))], max(len(scores), LEAST_NULL_EDGES)
    results = job.map("permutations", null_replicate, shared, range(permutations), unit="replicates")
    return significance.q_values(scores, np.sum([result["counts"] for _, result in results], axis=0), permutations)


def stability(job: Job, run: Repeatable, edges: Edges, resamples: int) -> np.ndarray:
    """The share of resamples in which each edge is among the best, counting one of those for each gene.

    With few regulators that would be most edges, so it is at most a tenth of all.
    """
    regulators, genes = run.shape
    best = max(1, min(genes, regulators * (genes - 1) // 10))
    wanted = edges["row"].astype(np.int64) * genes + edges["column"]
    order = np.argsort(wanted)
    wanted, hits = wanted[order], np.zeros(len(order))
    for _, result in job.map("bootstrap", bootstrap_replicate, (run, best), range(resamples), unit="replicates"):
        at = np.minimum(np.searchsorted(wanted, result["edges"]), len(wanted) - 1)
        hits[order[at[wanted[at] == result["edges"]]]] += 1
    return hits / resamples
