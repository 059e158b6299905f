"""What Double OT needs of memory and disk. Bytes for each value or edge are measured peaks, rounded up."""

from functools import partial

from dgrn.data.conditions import Conditions
from dgrn.device.lanes import padded
from dgrn.methods.estimates import EDGE_BYTES, EDGE_TEXT, SCIPY
from dgrn.methods.ot import rehearsal
from dgrn.methods.ot.options import OtOptions
from dgrn.methods.ot.pairing import aligner_of
from dgrn.runtime.budget import Demand, Need
from dgrn.transport.direct import CANDIDATES
from dgrn.transport.tiles import chunk_rows, tile_rows

CANDIDATE_BYTES = 60  # in a task, for each of the best edges that it looks for
FEWER_GENES = "Or keep fewer genes, with --most-variable or --regulators."
FEWER_EDGES = "Or lower --top: Network.scores gives any other genes' scores afterwards."


def transport_demand(data: Conditions, options: OtOptions, device: str) -> Demand:
    shape = regulators, genes = len(data.regulators), len(data.genes)
    samples = data.before.shape[1], data.after.shape[1]
    pairs = samples[0] if data.paired else options.budget or min(samples)
    rows, chunk = tile_rows(shape, device), 4 * chunk_rows(shape) * padded(genes)
    tiles = -(-regulators // rows)

    inputs, values = data.before.nbytes + data.after.nbytes, (regulators + genes) * pairs
    ranks, paired = 4 * values, data.before.itemsize * values
    copies = (0 if regulators == genes else paired // 2) if data.paired else paired
    # Ranking sorts a million values at a time, and a pass holds a few vectors in each task.
    solver, vectors = ranks + min(20e6, 12 * values), 60 * genes + 4e6
    most = (min(regulators, CANDIDATES) if options.direct else regulators) * genes
    edges = min(options.top or most, most)
    table = EDGE_BYTES * edges
    storing = chunk * options.store_cost * (1 if device == "cpu" else 6)

    needs = [Need("The transport", FEWER_GENES, copies, solver, vectors + storing, tiles)]
    if options.direct:
        task = chunk + 8 * regulators * pairs + 10e6
        needs += [Need("--direct", FEWER_GENES, copies + 4 * ranks + table, solver + ranks, task, -(-genes // 1024))]
    else:
        # Each task keeps the best edges of its tiles. With a large --top that is all of them, however they are shared.
        what, task = f"A table of {edges:,} edges", CANDIDATE_BYTES * edges * (8 * edges < most)
        needs += [Need(what, FEWER_EDGES, copies + table, solver, vectors + task, tiles, returned=task / 3)]
        if not task:
            needs += [Need(what, FEWER_EDGES, copies + 30 * most, solver, vectors, tiles, divided=40 * most)]

    aligning = 0
    if not data.paired:
        aligner = aligner_of(options)
        aligning = aligner.bytes_needed(genes, *samples)
        remedy = "Or sum cells by donor with --sum-by, keep fewer genes with --most-variable, or use fewer cells."
        needs.insert(
            0, Need(f"Aligning {samples[0]:,} samples with {samples[1]:,}", remedy, SCIPY + aligning, matrices=0)
        )
    replicate = aligning + 2 * paired + solver + vectors + 2 * ranks * options.direct
    kept = copies + ranks + table / 2
    if count := options.permutations:
        task = replicate + paired / 2 + CANDIDATE_BYTES * edges + chunk
        needs += [Need("--permutations", FEWER_GENES, kept + paired, 0, task, count, matrices=0)]
    if count := options.bootstrap:
        needs += [Need("--bootstrap", FEWER_GENES, kept, 0, replicate + CANDIDATE_BYTES * genes, count, matrices=-1)]

    cost = 4 * genes * padded(regulators, min(chunk_rows(shape), regulators)) * options.store_cost
    checkpoints = genes * (8 * options.bootstrap + 20 * CANDIDATES * options.direct + 100)
    disk = cost + 2 * data.before.itemsize * genes * pairs + ranks + EDGE_TEXT * edges + checkpoints + 200 * genes
    seconds = partial(rehearsal.transport_seconds, data, options, pairs, edges, tiles, cost)
    remedy = "Give --no-store-cost" if 2 * cost > disk else "Lower --top"
    return Demand(inputs, needs, disk, seconds, tiles, 4 * rows * padded(genes), remedy)
