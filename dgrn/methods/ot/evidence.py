"""What the fused cost is made of: the genes' profiles, the evidence across conditions, and a prior's guidance."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dgrn.data.conditions import Conditions
from dgrn.methods.ot.gene_transport import make_tiles
from dgrn.methods.ot.pairing import Pairs
from dgrn.runtime.job import Job
from dgrn.transport.fused import cells, plan
from dgrn.transport.fused.across import Across, weigh_across
from dgrn.transport.fused.changes import Samples
from dgrn.transport.fused.design import Design, residuals
from dgrn.transport.fused.learning import learn_guide, unguided
from dgrn.transport.fused.problem import FusedProblem
from dgrn.transport.fused.profiles import Profiles, make_profiles


def design_of(data: Conditions) -> Design:
    return Design(data.values.boundary if data.compared else len(data.samples), data.covariates, data.subject)


def is_reduced(data: Conditions) -> bool:
    """Whether the samples are so many that fewer columns take their place."""
    return cells.worth_reducing(len(data.regulators), len(data.samples), len(data.levels))


def likely_pairs(pairs: Pairs) -> np.ndarray:
    """(2, pairs) the samples of the pairs that are more likely right than wrong."""
    return np.array([pairs.before, pairs.after])[:, pairs.confidence > 0.5]


def profiles_of(job: Job, data: Conditions, pairs: np.ndarray) -> tuple[Profiles, Samples | None]:
    """The profiles, and a way back to the single samples where the profiles' columns are not those."""
    design = design_of(data)
    with job.stage("profiles"):
        if not is_reduced(data):
            return make_profiles(residuals(data.values.dense(), design), pairs)[0], None
        if len(data.regulators) > cells.MOST_EXACT:
            job.note(
                f"With so many samples, correlations are exact for the {cells.MOST_EXACT:,} most variable regulators. "
                "Those of the others keep only what many genes share. --regulators chooses fewer."
            )
        read = cells.survey(data.values.blocks, design, len(data.genes), job.host_threads)
        found, fit = cells.reduce(read, data.regulators, job.device)
        profiles, damping = make_profiles(found)
    return profiles, partial(cells.damped_cells, read, fit, damping)


def across_of(job: Job, data: Conditions, pairs: np.ndarray) -> Across | None:
    """The evidence across conditions, if the pairs bear any out."""
    if not data.compared:
        return None
    with job.stage("profiles"):
        across = weigh_across(data.values.dense, design_of(data), data.regulators, pairs)
    job.info["evidence"] |= {"across": across.weight if across else 0.0, "within": across.within if across else 1.0}
    return across


def guided(job: Job, problem: FusedProblem, prior: Any, genes: np.ndarray) -> FusedProblem:
    """The problem with the prior's guidance, as far as the data bear the prior out."""
    with job.stage("prior"):
        plain = unguided(problem)
        tiles = make_tiles(job, plain, genes, store_cost=False)
        tiles.room = 0  # each is used once
        log_v = plan.solve(tiles, job.spread(tiles, tiles.count)).log_v
        guide = learn_guide(plan.FusedPlan(plain, log_v), prior, job.device, job.host_threads)
    job.info["evidence"] |= {"prior": guide.trust if guide else 0.0, "borne_out": guide.borne_out if guide else 0.0}
    if guide is None:
        job.note(
            "The prior does not fit these data: a regulator's known targets resemble each other, or it, no more than "
            "other genes do. The edges come from the data alone. Is the prior for this organism?"
        )
    return replace(problem, guide=guide)
