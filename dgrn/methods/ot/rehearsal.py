"""Double OT's time, for a dry run."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dgrn.data.conditions import Conditions
from dgrn.methods.estimates import EDGE_SECONDS, speed_of, timed
from dgrn.methods.known import Known
from dgrn.methods.ot import evidence, paper
from dgrn.methods.ot.options import OtOptions
from dgrn.runtime.budget import Budget
from dgrn.transport import sinkhorn
from dgrn.transport.align import align
from dgrn.transport.fused import plan
from dgrn.transport.fused.across import spaced
from dgrn.transport.fused.cells import anchor_count
from dgrn.transport.fused.design import Design, residuals
from dgrn.transport.fused.problem import FusedProblem
from dgrn.transport.fused.profiles import FACTORS, make_profiles
from dgrn.transport.problem import Problem
from dgrn.transport.tiles import Tiles, chunk_rows

# Assumed, since a dry run writes nothing.
DISK_RATE = 1e9  # bytes a second, for one process
PAGE_RATE = 1.5e9  # bytes a second of memory that one thread touches for the first time
MEMORY_CHANNELS = 8  # threads beyond so many do not speed up a pass over kept tiles
PASS_SECONDS = 0.01  # Dask's round trip and the checkpoint
VALUE_SECONDS = 4e-8  # for a stage's passes over one stored value
SPARSE_SHARE = 0.08  # of the values of cells on disk that are not zero
REHEARSED_SAMPLES = 256


class Size(NamedTuple):
    pairs: int
    aligned: bool
    edges: int
    tiles: int
    stored: int  # bytes of cost.zarr


class _Rates(NamedTuple):
    """CPU seconds for the whole problem."""

    operands: float  # to make what tiles are made from
    build: float  # a pass that makes the tiles
    read: float  # a pass over kept ones
    passes: int
    width: int  # the length of a product
    others: dict[str, float]  # stages in the calling process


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


def _part(data: Conditions, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Genes for the rows and the columns of about one tile, whose products are ``width`` long."""
    genes = len(data.genes)
    columns = spaced(np.arange(genes), max(2048, 6_000_000 // width))
    return spaced(data.regulators, chunk_rows((genes, len(columns)))), columns


def _timed_passes(tiles: Tiles, solve: Callable[[Tiles, sinkhorn.Spread], Any], scale: float) -> list[float]:
    times = list[float]()

    def spread(*arguments: Any) -> list[Any]:
        spent, results = timed(lambda: sinkhorn.in_process(tiles)(*arguments))
        times.append(scale * spent)
        return results

    solve(tiles, spread)
    return times


def _paper_rates(data: Conditions, options: OtOptions, pairs: int) -> _Rates:
    """Solve one tile's worth of the problem, which gives the number of passes and the cost of each kind."""
    regulators, genes, (rows, columns) = len(data.regulators), len(data.genes), _part(data, pairs)
    settings = *paper.regularisation(options), options.equal_mass
    problem = Problem(data.before[rows, :pairs], data.after[columns, :pairs], np.zeros(len(rows), int), *settings)
    tiles = Tiles(problem)
    passes = len(sinkhorn.solve(tiles, sinkhorn.in_process(tiles)).changes)  # which also loads the kernels
    tiles = Tiles(problem)
    ranking = timed(lambda: tiles.operands)[0] * (regulators + genes) / (len(rows) + len(columns))
    times = _timed_passes(tiles, sinkhorn.solve, regulators * genes / (len(rows) * len(columns)))
    # After the search for the largest cost, the first pass builds the tiles.
    return _Rates(ranking, times[1], min(times[1:]), passes, pairs, {})


def _fused_rates(data: Conditions, known: Known | None, size: Size) -> _Rates:
    """Time one tile of random profiles, and a product of the kind that the other stages are made of."""
    regulators, genes, samples, sides = len(data.regulators), len(data.genes), len(data.samples), len(data.levels)
    reduced = evidence.is_reduced(data)
    width = sides * anchor_count(regulators) if reduced else samples
    rows, columns = (len(each) for each in _part(data, width))
    values = np.random.default_rng(0).standard_normal((max(rows, columns), min(width, REHEARSED_SAMPLES)))
    design = Design(values.shape[1] // sides, np.zeros((values.shape[1], 0)), np.arange(values.shape[1]))
    spent, (profiles, _) = timed(lambda: make_profiles(residuals(values, design)))
    wider, problem = width / values.shape[1], FusedProblem(profiles, np.arange(rows))
    plan.solve_here(problem)  # loads the kernels
    tiles = Tiles(problem)
    operands = timed(lambda: tiles.operands)[0] * wider * (regulators + genes) / (rows + len(values))
    build, read = (_timed_passes(tiles, plan.solve, regulators * genes / (rows * len(values)))[0] for _ in range(2))
    square = np.ones((512, 512), np.float32)
    product = min(timed(lambda: square @ square)[0] for _ in range(3)) / 512**3  # seconds for one multiply-add
    build += product * regulators * genes * (width - values.shape[1])

    stored = data.values.nbytes / 8 or SPARSE_SHARE * genes * samples if data.values.sparse else genes * samples
    others = {"profiles": spent * wider * genes / len(values), "drivers": VALUE_SECONDS * stored + 0.1}
    if reduced:
        anchors = width // sides
        others["profiles"] += stored * (VALUE_SECONDS + product * anchors * (2 if data.values.sparse else 1))
        others["profiles"] += product * sides * anchors**2 * (genes + 25 * anchors)
    if known is not None:
        # A voter is weighed against each gene once for each tile of the regulators that it speaks for.
        voters, vote = min(known.weights.nnz + regulators, genes), genes * product * (FACTORS + 100)
        others["prior"] = 2 * build + 6 * voters * vote + 20 * known.weights.nnz * genes * product
        build += min(known.weights.nnz + regulators, voters * size.tiles) * vote
    if data.compared:
        others["changes"] = size.edges * width * 1e-9 + reduced * samples * (size.edges + 2 * genes) * 1e-9
    return _Rates(operands, build, read, 2, width + size.pairs, others)


def transport_seconds(
    data: Conditions, known: Known | None, options: OtOptions, size: Size, budget: Budget
) -> dict[str, float]:
    """Each stage's wall time."""
    regulators, genes, edges = len(data.regulators), len(data.genes), size.edges
    rates = _paper_rates(data, options, size.pairs) if options.cost == "paper" else _fused_rates(data, known, size)
    ranking, build, read, passes, width, others = rates

    capacity, speed, matrix = budget.capacity, speed_of(budget), 4 * regulators * genes
    slots = min(budget.slots, size.tiles) if capacity.device == "cpu" else budget.slots * speed
    readers = min(slots, capacity.processes * MEMORY_CHANNELS * speed)
    kept = min(1, budget.room * capacity.processes / matrix)
    one_pass = kept * read / readers + (1 - kept) * build / slots + PASS_SECONDS
    seconds = ({"align": _alignment_seconds(data, options)} if size.aligned else {}) | others
    # A replicate of the paper's cost pairs its samples, but does not judge the pairs.
    aligning = seconds.get("align", 0) / 2 * (options.cost == "paper")
    seconds["sinkhorn"] = ranking / speed + (build + kept * matrix / PAGE_RATE) / slots + (passes - 1) * one_pass
    if size.stored:
        seconds["cost.zarr"] = size.stored / DISK_RATE / capacity.processes
    seconds["edges"] = one_pass * (not options.direct) + edges * EDGE_SECONDS
    regressing = (build + 25e-6 * genes * max(1, width / 100)) * options.direct
    if regressing:
        seconds["direct"] = regressing / slots
    kept = min(1, budget.room / capacity.threads / matrix)
    later_passes = 0.6 * passes * (kept * read + (1 - kept) * build)
    replicates = {
        "permutations": (0 if regressing else build) + edges * EDGE_SECONDS / 3,
        "bootstrap": build + later_passes + others.get("prior", 0),
    }
    for name, work in replicates.items():
        if count := getattr(options, name):
            each = aligning + 1e-8 * genes * width + (ranking + work + regressing) / speed
            seconds[name] = -(-count // budget.slots) * each
    return seconds
