"""Double OT: Algorithm 1 of Li, Zhu, Meng and Fan, "Double optimal transport for differential GRN inference"."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dgrn.data.conditions import Conditions
from dgrn.data.limits import MIN_SAMPLES
from dgrn.io import load_conditions
from dgrn.methods import checks
from dgrn.methods.demand import transport_demand
from dgrn.methods.ot import resampling
from dgrn.methods.ot.edges import direct_edges, edge_table, gene_table, leading, mass_edges
from dgrn.methods.ot.gene_transport import transport_genes
from dgrn.methods.ot.pairing import aligner_of, pair_samples
from dgrn.methods.tables import left_out_table
from dgrn.network import Network
from dgrn.runtime.job import Job, run_job
from dgrn.runtime.options import RunOptions
from dgrn.transport.align import METHODS
from dgrn.transport.plan import plan_of
from dgrn.transport.problem import Problem, check_regularisation

MOST_REPLICATES = 100_000


def double_ot(
    before: Any,
    after: Any = None,
    *,
    paired: bool | None = None,
    top: int | str = 100_000,
    regulators: Any = None,
    direct: bool = False,
    permutations: int = 0,
    bootstrap: int = 0,
    align: str = "whitened",
    budget: int | None = None,
    components: int | None = None,
    align_reg: float = 0.005,
    reg: float = 0.05,
    relax: float = 0.05,
    equal_mass: bool = False,
    store_cost: bool = True,
    seed: int = 0,
    out: str | Path | None = None,
    client: Any = None,
    device: str = "auto",
    **options: Any,
) -> Network:
    """Infer the differential network between two conditions.

    ``before`` and ``after`` are genes x samples DataFrames, AnnData objects or paths; genes and samples are matched
    by name. ``paired=True`` uses the samples named in both, and ``paired=False`` aligns them. Each keyword is the
    flag of ``dgrn ot`` with the same name, and ``options`` takes the rest: those for reading files, and ``workers``,
    ``memory``, ``scheduler``, ``cluster``, ``overwrite`` and ``dry_run``. With neither ``client`` nor ``out`` the
    run uses local threads and writes nothing.
    """
    options |= {"out": out, "client": client, "device": device}
    where = RunOptions.take(options)
    parameters: dict[str, Any] = {
        "top": checks.edge_limit(top),
        "direct": bool(direct),
        "permutations": checks.whole("permutations", permutations or 0, 0, MOST_REPLICATES),
        "bootstrap": checks.whole("bootstrap", bootstrap or 0, 0, MOST_REPLICATES),
        "align": checks.one_of("align", align, METHODS),
        "budget": None if budget is None else checks.whole("budget", budget, MIN_SAMPLES),
        "components": None if components is None else checks.whole("components", components, 1),
        "align_reg": checks.number("align_reg", align_reg, 0),
        "reg": checks.number("reg", reg, 0),
        "relax": checks.number("relax", relax, 0),
        "equal_mass": bool(equal_mass),
        "store_cost": bool(store_cost),
        "seed": checks.whole("seed", seed, 0, 2**63 - 1),
    }
    check_regularisation(reg, relax)
    data = load_conditions(before, after, paired=paired, regulators=regulators, equal_mass=equal_mass, **options)
    parameters["paired"] = data.paired
    if not data.paired:
        aligner_of(parameters).check(data.before.shape[1], data.after.shape[1])
    inputs = {
        "before": [data.genes, data.before_samples, data.before],
        "after": [data.genes, data.after_samples, data.after],
        "regulators": [data.regulators],
    }
    demand = partial(transport_demand, data, parameters)
    return run_job("ot", parameters, inputs, data.notes, where, partial(_algorithm, data, parameters), demand)


def _algorithm(data: Conditions, parameters: dict[str, Any], job: Job) -> Network:
    # Steps 1 to 6: pair the samples.
    pairing = pair_samples(job, data, parameters)
    data, before, after = pairing.data, pairing.before, pairing.after

    # Step 7: transport expression from the regulators before to the genes after.
    sources = before if len(data.regulators) == len(data.genes) else before[data.regulators]
    problem = Problem(sources, after, data.regulators, parameters["reg"], parameters["relax"], parameters["equal_mass"])
    tiles, state = transport_genes(job, problem, store_cost=parameters["store_cost"])

    # Step 8: the plan's entries are the scores, or else the candidates for direct edges.
    with job.stage("edges"):
        spread = job.spread(tiles, tiles.count)
        plan = plan_of(tiles, state, spread)
        if not parameters["direct"]:
            edges = mass_edges(tiles, state, spread, plan, parameters["top"])
    del tiles, spread
    if parameters["direct"]:
        edges = direct_edges(job, pairing, plan, parameters["top"])
    job.board.lead(leading(edges, data), replace=True)

    # Beyond the paper: which edges to believe.
    run = resampling.run_to_repeat(job, pairing, problem, state, parameters["direct"], parameters["seed"])
    if parameters["permutations"]:
        edges["q_value"] = resampling.q_values(job, run, pairing, edges, parameters["permutations"])
    if parameters["bootstrap"]:
        edges["stability"] = resampling.stability(job, run, edges, parameters["bootstrap"])

    genes = gene_table(edges, data, problem, state, plan)
    tables = {"pairs": pairing.table, "genes": genes, "left_out": left_out_table(data.left_out)}
    arrays = {"genes": data.genes.astype(str), "regulators": data.regulators, "before": before, "after": after}
    arrays |= {name: np.asarray(value) for name, value in plan._asdict().items()}
    return Network(edge_table(edges, data), job.info, tables, arrays)
