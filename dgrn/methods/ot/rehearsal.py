"""Double OT's time, for a dry run."""

import math
from typing import Any

import numpy as np

from dgrn.data.conditions import Conditions
from dgrn.methods.estimates import EDGE_SECONDS, speed_of, timed
from dgrn.methods.ot.options import OtOptions
from dgrn.runtime.budget import Budget
from dgrn.transport import sinkhorn
from dgrn.transport.align import align
from dgrn.transport.problem import Problem
from dgrn.transport.tiles import Tiles, chunk_rows

# Assumed, since a dry run writes nothing.
DISK_RATE = 1e9  # bytes a second, for one process
PAGE_RATE = 1.5e9  # bytes a second of memory that one thread touches for the first time
MEMORY_CHANNELS = 8  # threads beyond so many do not speed up a pass over kept tiles
PASS_SECONDS = 0.01  # Dask's round trip and the checkpoint


def _alignment_seconds(data: Conditions, options: OtOptions) -> float:
    """Timed at two small sizes, which show how it grows with the samples."""
    samples, genes = math.sqrt(data.before.shape[1] * data.after.shape[1]), min(len(data.genes), 4000)
    settings: dict[str, Any] = {"method": options.align, "reg": options.align_reg}

    def at(count: int) -> float:
        return timed(lambda: align(data.before[:genes, :count], data.after[:genes, :count], **settings))[0]

    at(8)  # imports
    full, half = at(400), at(200)
    done = math.sqrt(min(400, data.before.shape[1]) * min(400, data.after.shape[1]))
    power = min(max(math.log2(full / half), 1.5), 2.5)
    return full * (samples / done) ** power * (0.5 + 0.5 * len(data.genes) / genes)


def transport_seconds(
    data: Conditions, options: OtOptions, pairs: int, edges: int, count: int, stored: int, budget: Budget
) -> dict[str, float]:
    """Solve one tile's worth of the problem, which gives the number of passes and the cost of each kind."""
    regulators, genes = len(data.regulators), len(data.genes)
    columns = np.linspace(0, genes - 1, min(genes, max(2048, 6_000_000 // pairs))).astype(int)
    rows = data.regulators[
        np.linspace(0, regulators - 1, min(regulators, chunk_rows((genes, len(columns))))).astype(int)
    ]
    settings = options.reg, options.relax, options.equal_mass
    problem = Problem(data.before[rows, :pairs], data.after[columns, :pairs], np.zeros(len(rows), int), *settings)
    tiles = Tiles(problem)
    state = sinkhorn.solve(tiles, sinkhorn.in_process(tiles))  # which also loads the kernels
    passes, scale = len(state.changes), regulators * genes / (len(rows) * len(columns))

    tiles, times = Tiles(problem), list[float]()
    ranking = timed(lambda: tiles.operands)[0] * (regulators + genes) / (len(rows) + len(columns))

    def spread(*arguments: Any) -> list[Any]:
        spent, results = timed(lambda: sinkhorn.in_process(tiles)(*arguments))
        times.append(scale * spent)
        return results

    sinkhorn.solve(tiles, spread)
    build, read = times[1], min(times[1:])  # after the search for the largest cost, the first pass builds the tiles

    capacity, speed, matrix = budget.capacity, speed_of(budget), 4 * regulators * genes
    slots = min(budget.slots, count) if capacity.device == "cpu" else budget.slots * speed
    readers = min(slots, capacity.processes * MEMORY_CHANNELS * speed)
    kept = min(1, budget.room * capacity.processes / matrix)
    one_pass = kept * read / readers + (1 - kept) * build / slots + PASS_SECONDS
    seconds = {} if data.paired else {"align": _alignment_seconds(data, options)}
    aligning = seconds.get("align", 0) / 2  # a replicate pairs its samples, but does not judge the pairs
    seconds["sinkhorn"] = ranking / speed + (build + kept * matrix / PAGE_RATE) / slots + (passes - 1) * one_pass
    if stored:
        seconds["cost.zarr"] = stored / DISK_RATE / capacity.processes
    seconds["edges"] = one_pass * (not options.direct) + edges * EDGE_SECONDS
    regressing = (build + 25e-6 * genes * max(1, pairs / 100)) * options.direct
    if regressing:
        seconds["direct"] = regressing / slots
    kept = min(1, budget.room / capacity.threads / matrix)
    later_passes = 0.6 * passes * (kept * read + (1 - kept) * build)
    replicates = {
        "permutations": (0 if regressing else build) + edges * EDGE_SECONDS / 3,
        "bootstrap": build + later_passes,
    }
    for name, work in replicates.items():
        if count := getattr(options, name):
            each = aligning + 1e-8 * genes * pairs + (ranking + work + regressing) / speed
            seconds[name] = -(-count // budget.slots) * each
    return seconds
