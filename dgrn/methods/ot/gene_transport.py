"""Step 7 of Double OT on a job's workers: the gene-level transport, checkpointed after every pass."""

import math
import time
from typing import Any

import numpy as np

from dgrn.device import get_device
from dgrn.errors import RunError
from dgrn.methods.leading import LEADING, Leading
from dgrn.runtime.cost_store import WRITERS, ZarrCost, missing_chunks
from dgrn.runtime.job import Job
from dgrn.runtime.progress import Curve, Progress
from dgrn.runtime.stored import Arrays
from dgrn.transport import sinkhorn
from dgrn.transport.plan import Plan
from dgrn.transport.problem import Problem
from dgrn.transport.ranks import rank_genes
from dgrn.transport.sinkhorn import State
from dgrn.transport.tiles import Costs, Gibbs, Tiles, chunk_rows, finish_store, tile_rows
from dgrn.transport.top import final_tiles, top_entries

COST = "cost.zarr"
ERROR = "Sinkhorn's error"


def _to_arrays(state: State) -> Arrays:
    fields = state._asdict()
    return {name: np.asarray(value) for name, value in (fields.pop("gibbs")._asdict() | fields).items()}


def _from_arrays(arrays: Arrays) -> State:
    fields: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in arrays.items()}
    gibbs = Gibbs(**{name: fields.pop(name) for name in Gibbs._fields})
    fields.update(gibbs=gibbs, changes=arrays["changes"].tolist())
    return State(**fields)


def _expected_passes(state: State) -> int:
    changes = state.changes
    if state.converged:
        return len(changes)
    rate = min(changes[-1] / changes[-2], 0.99) if len(changes) > 1 else 0.1
    return len(changes) + max(1, math.ceil(math.log(sinkhorn.TOLERANCE / changes[-1], rate)))


def _show_leading(job: Job, genes: np.ndarray, problem: Problem, tiles: Tiles, state: State) -> None:
    """Put the best edges under the present scalings on the dashboard."""
    if final_tiles(state)[0].version != state.gibbs.version:
        return  # ranking would rebuild the tiles that the iteration is using
    cpu = get_device("cpu")
    rows, columns, _ = top_entries(tiles, state, job.spread(tiles, tiles.count), LEADING)
    before, after = rank_genes(problem.before[rows], cpu), rank_genes(problem.after[columns], cpu)
    plan = Plan(*before, *after, state.log_u[rows], state.log_v[columns], state.gibbs.sharpness)
    score, r = plan.entries(np.arange(len(rows)), np.arange(len(rows)))
    edges = {"regulator": problem.regulators[rows], "target": columns, "score": score, "sign": np.sign(r).astype(int)}
    Leading(job.board, genes).offer(edges)


def make_tiles(job: Job, problem: Costs, genes: np.ndarray, *, store_cost: bool) -> Tiles:
    """The problem's tiles, which stay on the workers for as long as the job spreads work over them."""
    store = None
    if job.path and store_cost:
        layout = problem.shape, chunk_rows(problem.shape)
        store = ZarrCost(job.path / COST, *layout, WRITERS[job.device], job.identity)
        store.create(genes[problem.regulators], genes)
    rows = tile_rows(problem.shape, job.device, job.pool.slots)
    return Tiles(problem, job.device, rows=rows, room=job.room, store=store)


def complete_store(job: Job, tiles: Tiles, state: State) -> None:
    """See that cost.zarr is whole, if there is one."""
    if not isinstance(tiles.store, ZarrCost):
        return
    with job.stage("cost.zarr"):
        for _ in range(3):  # a later round redoes the writes that a lost worker left unfinished
            job.spread(tiles, tiles.count)("store-cost", finish_store, state.gibbs.span)
            if not (missing := missing_chunks(tiles.store.path)):
                break
        else:
            raise RunError(f"{tiles.store.path} lacks {missing} chunks. Do the workers share its file system?")
        tiles.store.tidy()


def transport_genes(job: Job, problem: Problem, genes: np.ndarray, *, store_cost: bool) -> tuple[Tiles, State]:
    """Solve the problem of the paper's cost."""
    tiles = make_tiles(job, problem, genes, store_cost=store_cost)
    saved = job.load("sinkhorn")
    resume = _from_arrays(saved) if saved else None
    progress = Progress(job.board, "sinkhorn", "passes", 1, len(resume.changes) if resume else 0)
    job.board.curve = Curve(ERROR, resume.changes if resume else [])
    next_look = 0.0

    def after_pass(state: State) -> None:
        nonlocal next_look
        job.save("sinkhorn", _to_arrays(state))
        job.board.curve = Curve(ERROR, state.changes)
        progress.advance(total=_expected_passes(state), detail=f"error {state.changes[-1]:.1e}")
        # A look costs a pass, so it is taken only while the page is open, and in a fifth of the time at most.
        if job.board.watched and not state.converged and (start := time.monotonic()) > next_look:
            _show_leading(job, genes, problem, tiles, state)
            next_look = start + 5 * (time.monotonic() - start)

    with job.stage("sinkhorn"):
        state = sinkhorn.solve(tiles, job.spread(tiles, tiles.count), resume, after_pass)
    job.info["convergence"] = {"converged": True, "passes": len(state.changes), "errors": state.changes}
    complete_store(job, tiles, state)
    return tiles, state
