"""What each method needs of memory and disk. Bytes for each value or edge are measured peaks, rounded up."""

from collections.abc import Callable
from functools import partial
from typing import Any

from dgrn.data.conditions import Conditions
from dgrn.data.courses import TimeCourses
from dgrn.device.lanes import padded
from dgrn.kinetics.findings import edges_per_target
from dgrn.methods import rehearsal
from dgrn.network import Network
from dgrn.runtime.planning import Demand, Need
from dgrn.transport.align import Aligner
from dgrn.transport.direct import CANDIDATES
from dgrn.transport.tiles import chunk_rows, tile_rows

EDGE_BYTES = 115  # in the calling process, while the table is sorted, named and written
CANDIDATE_BYTES = 60  # in a task, for each of the best edges that it looks for
EDGE_TEXT = 60  # on disk
SCIPY = 70e6  # its optimisers, interpolants and distributions, or POT, once imported
FEWER_GENES = "Or keep fewer genes, with --most-variable or --regulators."
FEWER_EDGES = "Or lower --top: Network.scores gives any other genes' scores afterwards."


def transport_demand(data: Conditions, parameters: dict[str, Any], device: str) -> Demand:
    shape = regulators, genes = len(data.regulators), len(data.genes)
    samples = data.before.shape[1], data.after.shape[1]
    pairs = samples[0] if data.paired else parameters["budget"] or min(samples)
    rows, chunk = tile_rows(shape, device), 4 * chunk_rows(shape) * padded(genes)
    tiles = -(-regulators // rows)

    inputs, values = data.before.nbytes + data.after.nbytes, (regulators + genes) * pairs
    ranks, paired = 4 * values, data.before.itemsize * values
    copies = (0 if regulators == genes else paired // 2) if data.paired else paired
    # Ranking sorts a million values at a time, and a pass holds a few vectors in each task.
    solver, vectors = ranks + min(20e6, 12 * values), 60 * genes + 4e6
    most = (min(regulators, CANDIDATES) if parameters["direct"] else regulators) * genes
    edges = min(parameters["top"] or most, most)
    table = EDGE_BYTES * edges
    storing = chunk * parameters["store_cost"] * (1 if device == "cpu" else 6)

    needs = [Need("The transport", FEWER_GENES, copies, solver, vectors + storing, tiles)]
    if parameters["direct"]:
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
        aligner = Aligner(*(parameters[name] for name in ("align", "budget", "components", "align_reg")))
        aligning = aligner.bytes_needed(genes, *samples)
        remedy = "Or sum cells by donor with --sum-by, keep fewer genes with --most-variable, or use fewer cells."
        needs.insert(
            0, Need(f"Aligning {samples[0]:,} samples with {samples[1]:,}", remedy, SCIPY + aligning, matrices=0)
        )
    replicate = aligning + 2 * paired + solver + vectors + 2 * ranks * parameters["direct"]
    kept = copies + ranks + table / 2
    if count := parameters["permutations"]:
        task = replicate + paired / 2 + CANDIDATE_BYTES * edges + chunk
        needs += [Need("--permutations", FEWER_GENES, kept + paired, 0, task, count, matrices=0)]
    if count := parameters["bootstrap"]:
        needs += [Need("--bootstrap", FEWER_GENES, kept, 0, replicate + CANDIDATE_BYTES * genes, count, matrices=-1)]

    cost = 4 * genes * padded(regulators, min(chunk_rows(shape), regulators)) * parameters["store_cost"]
    checkpoints = genes * (8 * parameters["bootstrap"] + 20 * CANDIDATES * parameters["direct"] + 100)
    disk = cost + 2 * data.before.itemsize * genes * pairs + ranks + EDGE_TEXT * edges + checkpoints + 200 * genes
    seconds = partial(rehearsal.transport_seconds, data, parameters, pairs, edges, tiles, cost)
    remedy = "Give --no-store-cost" if 2 * cost > disk else "Lower --top"
    return Demand(data.genes, inputs, needs, disk, seconds, tiles, 4 * rows * padded(genes), remedy)


def search_demand(
    run: Callable[..., Network], data: TimeCourses, search: str, keywords: dict[str, Any], device: str
) -> Demand:
    """``run(data, search, keywords, job)`` is the search."""
    targets, regulators, top = len(data.targets), len(data.regulators), keywords["top"]
    inputs = sum(experiment.values.nbytes for experiment in data.experiments)
    found = targets * min(regulators, edges_per_target(top, targets) or regulators)
    edges = min(found, top or found)
    terms = 3 * targets * keywords["keep"] * len(data.experiments)  # rows of models.tsv, at most about
    what = f"The search, with a table of {edges:,} edges,"
    client = SCIPY / 2 + 6 * inputs + EDGE_BYTES * min(found, 2 * edges) + 200 * terms
    needs = [Need(what, "Or lower --top or --keep.", client, 6 * inputs, 25e6, targets, matrices=0)]
    disk = inputs + 40 * found + EDGE_TEXT * edges + 150 * terms
    return Demand(
        data.genes, inputs, needs, disk, partial(rehearsal.search_seconds, run, data, search, keywords, edges)
    )
