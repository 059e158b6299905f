"""Double OT with the fused cost."""

from typing import Any

import numpy as np
import pandas as pd

from dgrn.data.conditions import Conditions
from dgrn.methods.known import Known
from dgrn.methods.leading import Leading
from dgrn.methods.ot import evidence, kept, resampling
from dgrn.methods.ot.drivers import INFERRED_EDGES, find_drivers
from dgrn.methods.ot.edges import Edges, direct_edges, edge_table, gene_table, leading, ranked
from dgrn.methods.ot.gene_transport import complete_store, make_tiles
from dgrn.methods.ot.options import OtOptions
from dgrn.methods.ot.pairing import find_pairs
from dgrn.methods.tables import left_out_table
from dgrn.runtime.job import Job
from dgrn.runtime.progress import Progress
from dgrn.runtime.stored import Stored
from dgrn.transport.fused import changes, direct
from dgrn.transport.fused.arrays import plan_arrays
from dgrn.transport.fused.plan import FusedPlan, marginals, solve, state_of
from dgrn.transport.fused.problem import FusedProblem, check_regularisation
from dgrn.transport.fused.replicates import FusedRun
from dgrn.transport.sinkhorn import State
from dgrn.transport.tiles import Tiles
from dgrn.transport.top import top_entries


def regularisation(options: OtOptions) -> tuple[float, float]:
    """reg and relax, as given or else the usual."""
    reg = FusedProblem.reg if options.reg is None else options.reg
    relax = FusedProblem.relax if options.relax is None else options.relax
    check_regularisation(reg, relax)
    return reg, relax


def edges_sought(data: Conditions, known: Known | None, options: OtOptions) -> int | None:
    """More than are kept, where drivers or changes are found among them: a short --top must change neither."""
    return max(options.top, INFERRED_EDGES) if options.top and (data.compared or known is None) else options.top


def infer(data: Conditions, known: Known | None, options: OtOptions, job: Job) -> Stored:
    job.info["evidence"] = {}
    pairs = find_pairs(job, data, options)
    likely = evidence.likely_pairs(pairs)
    profiles, samples = evidence.profiles_of(job, data, likely)
    across = evidence.across_of(job, data, likely)
    problem = FusedProblem(profiles, data.regulators, across, None, *regularisation(options))
    prior = None if known is None else known.of(data.genes[data.regulators]).signed
    if prior is not None:
        problem = evidence.guided(job, problem, prior, data.genes)

    # The plan's entries are the scores, or else the candidates for direct edges.
    tiles = make_tiles(job, problem, data.genes, store_cost=options.store_cost)
    state, sought = _solve(job, problem, tiles), edges_sought(data, known, options)
    plan, spread = FusedPlan(problem, state.log_v), job.spread(tiles, tiles.count)
    with job.stage("edges"):
        masses = marginals(tiles, state, spread)
        if not options.direct:
            rows, columns, log_mass = top_entries(tiles, state, spread, sought)
            edges = ranked({"row": rows, "column": columns, "score": np.exp(log_mass, dtype=float)})
    del tiles, spread
    if options.direct:
        edges = direct_edges(job, direct.regress, direct.Regressions(plan, sought, job.device))
    with job.stage("edges"):
        r = plan.correlations(edges["row"], edges["column"])
        if not options.direct:
            edges["sign"] = plan.signs(edges["row"], edges["column"], r)
    Leading(job.board, data.genes).offer(leading(edges, data))
    if data.compared:
        edges |= _changes(job, data, problem, edges, _settled(r[:, 1:]), samples)

    within = {name: edges[name] for name in ("row", "column")} | {"sign": np.sign(r[:, 1:] @ profiles.freedom)}
    tables = find_drivers(job, data, known, edge_table(_first(within, INFERRED_EDGES), data))
    edges = _first(edges, options.top)
    if prior is not None:
        edges["known"] = prior[edges["row"], edges["column"]] != 0

    run = FusedRun(plan, prior, options.direct, options.seed, job.device, job.task_room)
    if options.permutations:
        edges["q_value"] = _q_values(job, run, edges, options.permutations)
    if options.bootstrap:
        edges["stability"] = resampling.stability(job, run, edges, options.bootstrap)

    genes = gene_table(edges, data, *masses, np.zeros(len(data.regulators)))
    tables |= {"pairs": pairs.table, "genes": genes, "left_out": left_out_table(data.left_out)}
    arrays = {"genes": data.genes.astype(str)} | plan_arrays(plan) | kept.sample_arrays(data, pairs)
    job.info["design"] = kept.design_record(data, options)
    return Stored(job.info, tables | {"edges": edge_table(edges | {"score": _settled(edges["score"])}, data)}, arrays)


def _settled(values: np.ndarray) -> np.ndarray:
    """To the 24 bits that are computed. The further ones differ between processors, and edges.tsv must not."""
    fraction, exponent = np.frexp(values)
    return np.ldexp(fraction.astype(np.float32), exponent, dtype=float)


def _first(edges: Edges, count: int | None) -> Edges:
    return {name: values[:count] for name, values in edges.items()}


def _solve(job: Job, problem: FusedProblem, tiles: Tiles) -> State:
    with job.stage("sinkhorn"):
        if saved := job.load("sinkhorn"):
            state = state_of(problem, saved["log_v"])
        else:
            progress = Progress(job.board, "sinkhorn", "passes", 1, 0)
            state = solve(tiles, job.spread(tiles, tiles.count))
            job.save("sinkhorn", {"log_v": state.log_v})
            progress.advance()
    job.info["convergence"] = {"converged": True, "passes": len(state.changes), "errors": state.changes}
    complete_store(job, tiles, state)
    return state


def _changes(job: Job, data: Conditions, problem: FusedProblem, edges: Edges, r: np.ndarray, samples: Any) -> Edges:
    """The columns on gained and lost edges. ``r`` is (edges, 2)."""
    design, q = evidence.design_of(data), np.full(len(r), np.nan)
    if changes.testable(problem.profiles, design):
        with job.stage("changes"):
            q = changes.change_q(problem, design, edges["row"], edges["column"], r, samples)
    else:
        job.note(
            f"Changes in edges have no change_q: that takes {changes.LEAST_FREEDOM + 1} samples in each condition, "
            f"from {changes.LEAST_SUBJECTS} subjects or more, and more with covariates."
        )
    return {"r_before": r[:, 0], "r_after": r[:, 1], "change": r[:, 1] - r[:, 0], "change_q": _settled(q)}


def _q_values(job: Job, run: FusedRun, edges: Edges, permutations: int) -> np.ndarray:
    """Each edge's q-value by the data alone: a prior is no evidence about these samples."""
    problem = run.plan.problem
    if problem.guide is None:
        return resampling.q_values(job, run, edges["score"], permutations)
    with job.stage("permutations"):
        run = run.without_prior()
        found = run.edges(run.plan.problem, max(len(edges["score"]), resampling.LEAST_NULL_EDGES), run.plan.log_v)
        alone = ranked(dict(zip(("row", "column", "score"), found, strict=True)))
    q = resampling.q_values(job, run, alone["score"], permutations)
    places, wanted = (each["row"].astype(np.int64) * problem.shape[1] + each["column"] for each in (alone, edges))
    return np.append(q, 1.0)[pd.Index(places).get_indexer(wanted)]
