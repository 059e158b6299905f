"""Step 7 of Double OT on a job's workers: the gene-level transport, checkpointed after every pass."""

import math

import numpy as np

from dgrn.errors import RunError
from dgrn.runtime.cost_store import WRITERS, ZarrCost
from dgrn.runtime.folder import Arrays
from dgrn.runtime.job import Job
from dgrn.runtime.progress import Progress
from dgrn.transport import sinkhorn
from dgrn.transport.problem import Problem
from dgrn.transport.sinkhorn import State
from dgrn.transport.tiles import Gibbs, Tiles, chunk_rows, finish_store, tile_rows


def _to_arrays(state: State) -> Arrays:
    fields = state._asdict()
    return {name: np.asarray(value) for name, value in (fields.pop("gibbs")._asdict() | fields).items()}


def _from_arrays(arrays: Arrays) -> State:
    fields = {name: array if array.ndim else array.item() for name, array in arrays.items()}
    gibbs = Gibbs(**{name: fields.pop(name) for name in Gibbs._fields})
    return State(**fields | {"gibbs": gibbs, "changes": arrays["changes"].tolist()})  # type: ignore[arg-type]


def _expected_passes(state: State) -> int:
    changes = state.changes
    if state.converged:
        return len(changes)
    rate = min(changes[-1] / changes[-2], 0.99) if len(changes) > 1 else 0.1
    return len(changes) + max(1, math.ceil(math.log(sinkhorn.TOLERANCE / changes[-1], rate)))


def transport_genes(job: Job, problem: Problem, *, store_cost: bool) -> tuple[Tiles, State]:
    """Solve the problem. Its tiles stay on the workers for as long as the job spreads work over them."""
    store = None
    if job.path and store_cost:
        store = ZarrCost(job.path / "cost.zarr", problem.shape, chunk_rows(problem.shape), WRITERS[job.device])
        store.create()
    rows = tile_rows(problem.shape, job.device, job.pool.slots)
    tiles = Tiles(problem, job.device, rows=rows, room=job.room, store=store)
    spread = job.spread(tiles, tiles.count)

    saved = job.load("sinkhorn")
    resume = _from_arrays(saved) if saved else None
    progress = Progress("sinkhorn", "passes", 1, len(resume.changes) if resume else 0)

    def after_pass(state: State) -> None:
        job.save("sinkhorn", _to_arrays(state))
        progress.advance(total=_expected_passes(state), detail=f"error {state.changes[-1]:.1e}")

    with job.stage("sinkhorn"):
        state = sinkhorn.solve(tiles, spread, resume, after_pass)
    job.info["convergence"] = {"converged": True, "passes": len(state.changes), "errors": state.changes}

    if store:
        with job.stage("cost.zarr"):
            for _ in range(2):  # a second round redoes the writes that a lost worker left unfinished
                spread("store-cost", finish_store, state.gibbs.span)
                if not store.missing():
                    break
            else:
                raise RunError(f"{store.path} lacks {store.missing()} chunks. Do the workers share its file system?")
    return tiles, state
