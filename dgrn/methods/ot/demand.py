"""What Double OT needs of memory and disk. Bytes for each value or edge are measured peaks, rounded up."""

import os
from functools import partial
from typing import NamedTuple

from dgrn.data.conditions import Conditions
from dgrn.data.study import PIECE_VALUES
from dgrn.device.lanes import padded
from dgrn.methods.estimates import EDGE_BYTES, EDGE_TEXT, SCIPY
from dgrn.methods.known import Known
from dgrn.methods.ot import rehearsal
from dgrn.methods.ot.drivers import drivers_bytes
from dgrn.methods.ot.evidence import is_reduced
from dgrn.methods.ot.fused import edges_sought
from dgrn.methods.ot.options import OtOptions
from dgrn.methods.ot.pairing import aligner_of, why_not_aligned
from dgrn.runtime.budget import Demand, Need
from dgrn.runtime.job import MOST_HOST_THREADS
from dgrn.transport.direct import CANDIDATES
from dgrn.transport.fused.across import MOST_PAIRS
from dgrn.transport.fused.cells import CELLS_AT_ONCE, anchor_count
from dgrn.transport.fused.design import DOUBLE_UP_TO
from dgrn.transport.fused.profiles import FACTORS
from dgrn.transport.tiles import chunk_rows, tile_rows

CANDIDATE_BYTES = 60  # in a task, for each of the best edges that it looks for
STREAMING_BYTES = 40  # for each value of a piece: several are being read, prepared and used at once
CHANGE_BYTES = 110  # in the calling process, for each edge's correlations and their test
FEWER_GENES = "Or keep fewer genes, with --most-variable or --regulators."
FEWER_EDGES = "Or lower --top: Network.scores gives any other genes' scores afterwards."


class _Cost(NamedTuple):
    """The bytes in which the two costs differ."""

    earlier: list[Need]  # the stages before and after the transport
    held: float  # in the calling process, from then on
    operands: float  # in each worker
    making: float  # in a task, beside its tile
    regressing: float  # in a task of --direct
    replicate: float  # in a task that repeats the run
    edge: float  # in the calling process, for each edge
    disk: float


def will_align(data: Conditions, options: OtOptions) -> bool:
    return not data.paired if options.cost == "paper" else why_not_aligned(data) is None


def _paper(data: Conditions, options: OtOptions, pairs: int, chunk: int, aligning: int) -> _Cost:
    regulators, genes = len(data.regulators), len(data.genes)
    values = (regulators + genes) * pairs
    ranks, paired = 4 * values, data.before.itemsize * values
    copies = (0 if regulators == genes else paired // 2) if data.paired else paired
    operands = ranks + min(20e6, 12 * values)  # ranking sorts a million values at a time
    held = copies + 4 * ranks * options.direct + (ranks + paired) * bool(options.permutations or options.bootstrap)
    replicate = aligning + 2.5 * paired + operands + 2 * ranks * options.direct
    regressing, disk = chunk + 8 * regulators * pairs + 10e6, 2 * data.before.itemsize * genes * pairs + ranks
    return _Cost([], held, operands + ranks * options.direct, 0, regressing, replicate, EDGE_BYTES, disk)


def _fused(data: Conditions, known: Known | None, pairs: int, chunk: int, edges: int) -> _Cost:
    regulators, genes, reduced = len(data.regulators), len(data.genes), is_reduced(data)
    anchors, pairs = anchor_count(regulators), min(pairs, MOST_PAIRS)
    columns = anchors * len(data.levels) if reduced else len(data.samples)
    values, factors = genes * columns, genes * min(columns, FACTORS)
    piece = genes * CELLS_AT_ONCE * reduced * min(MOST_HOST_THREADS, os.cpu_count() or 1)
    if reduced:
        making = 14 * values + 40 * anchors**2 + (12 if data.values.sparse else 20) * piece
    else:
        making = (32 if values <= DOUBLE_UP_TO else 18) * values
    guide = 0 if known is None else 4 * factors + 24 * known.weights.nnz + 4 * regulators * FACTORS
    held = 2 * values + 8 * genes * pairs + guide + 8 * factors * reduced + 200 * len(data.samples)
    held += STREAMING_BYTES * PIECE_VALUES * bool(data.values.sources)
    operands = 2 * values + guide + 4 * (regulators + genes) * (columns + pairs) + 8 * genes * pairs
    tile = chunk * data.compared + (2 * chunk + 18 * factors + 1000 * genes + 8e6) * (known is not None)

    fewer = "Or keep fewer genes, with --most-variable or --regulators, or sum cells by donor with --sum-by."
    earlier = [Need("The genes' profiles", fewer, max(making + 24 * factors, held + 50 * genes * pairs), matrices=0)]
    learning = 0.0
    if known is not None:
        learning = max(8 * values + 16 * factors, 16 * min(regulators, 512) * genes, operands + 40e6)
        learning += 8 * values + 150 * known.weights.nnz
        earlier += [Need("Weighing the prior", FEWER_GENES, SCIPY + held + learning, operands, tile, matrices=0)]
    edge = EDGE_BYTES + CHANGE_BYTES * (1 if data.compared else 0.4)
    testing = 12 * piece + 140e6 if reduced else 30e6 + 4 * values
    later = SCIPY + held + edge * edges + max(drivers_bytes(data, known), testing * data.compared)
    earlier += [Need("Finding the drivers", fewer, later, matrices=0)]
    regressing = 4 * chunk + tile + 12 * (regulators + 1024) * (columns + pairs) + 10e6
    activity = 12 * min(regulators * len(data.samples), 2e8)
    disk = held + activity + 1600 * genes + 90 * edges * data.compared
    return _Cost(earlier, held, operands, tile, regressing, operands + 12 * values + tile + learning, edge, disk)


def transport_demand(data: Conditions, known: Known | None, options: OtOptions, device: str) -> Demand:
    shape = regulators, genes = len(data.regulators), len(data.genes)
    rows, chunk = tile_rows(shape, device), 4 * chunk_rows(shape) * padded(genes)
    tiles, paper = -(-regulators // rows), options.cost == "paper"
    most = (min(regulators, CANDIDATES) if options.direct else regulators) * genes
    edges = min((options.top if paper else edges_sought(data, known, options)) or most, most)

    needs, aligning, pairs = [], 0, data.pairs
    if aligned := will_align(data, options):
        samples = len(data.before_samples), len(data.after_samples)
        aligning, pairs = aligner_of(options).bytes_needed(genes, *samples), options.budget or min(samples)
        remedy = "Or sum cells by donor with --sum-by, keep fewer genes with --most-variable, or use fewer cells."
        needs += [Need(f"Aligning {samples[0]:,} samples with {samples[1]:,}", remedy, SCIPY + aligning, matrices=0)]
    cost = _paper(data, options, pairs, chunk, aligning) if paper else _fused(data, known, pairs, chunk, edges)
    held, operands, table = cost.held, cost.operands, cost.edge * edges
    working = 60 * genes + 4e6 + cost.making  # a pass holds a few vectors in each task
    storing = chunk * options.store_cost * (1 if device == "cpu" else 6)

    needs += [Need("The transport", FEWER_GENES, held, operands, working + storing, tiles)]
    if options.direct:
        needs += [Need("--direct", FEWER_GENES, held + table, operands, cost.regressing, -(-genes // 1024))]
    else:
        # Each task keeps the best edges of its tiles. With a large --top that is all of them, however they are shared.
        what, task = f"A table of {edges:,} edges", CANDIDATE_BYTES * edges * (8 * edges < most)
        needs += [Need(what, FEWER_EDGES, held + table, operands, working + task, tiles, returned=task / 3)]
        if not task:
            needs += [Need(what, FEWER_EDGES, held + 30 * most, operands, working, tiles, divided=40 * most)]
    needs += cost.earlier
    replicate, kept = cost.replicate + working + cost.regressing * options.direct, held + table / 2
    if count := options.permutations:
        each = replicate + CANDIDATE_BYTES * edges + chunk
        needs += [Need("--permutations", FEWER_GENES, kept, 0, each, count, matrices=0)]
    if count := options.bootstrap:
        needs += [Need("--bootstrap", FEWER_GENES, kept, 0, replicate + CANDIDATE_BYTES * genes, count, matrices=-1)]

    stored = 4 * genes * padded(regulators, min(chunk_rows(shape), regulators)) * options.store_cost
    checkpoints = genes * (8 * options.bootstrap + 20 * CANDIDATES * options.direct + 100)
    disk = stored + cost.disk + EDGE_TEXT * edges + checkpoints + 200 * genes
    size = rehearsal.Size(pairs, aligned, edges, tiles, stored)
    seconds = partial(rehearsal.transport_seconds, data, known, options, size)
    remedy = "Give --no-store-cost" if 2 * stored > disk else "Lower --top"
    return Demand(data.values.nbytes, needs, disk, seconds, tiles, 4 * rows * padded(genes), remedy)
