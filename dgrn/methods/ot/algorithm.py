"""Double OT: Algorithm 1 of Li, Zhu, Meng and Fan, "Double optimal transport for differential GRN inference"."""

from functools import partial

import numpy as np

from dgrn.data.conditions import Conditions
from dgrn.io.two_conditions import read_conditions
from dgrn.methods.leading import Leading
from dgrn.methods.ot import resampling
from dgrn.methods.ot.demand import transport_demand
from dgrn.methods.ot.edges import direct_edges, edge_table, gene_table, leading, mass_edges
from dgrn.methods.ot.gene_transport import COST, transport_genes
from dgrn.methods.ot.options import OtOptions
from dgrn.methods.ot.pairing import aligner_of, pair_samples
from dgrn.methods.ot.result import OtNetwork
from dgrn.methods.runs import run_work
from dgrn.methods.tables import left_out_table
from dgrn.options import takes
from dgrn.runtime.folder import Claim
from dgrn.runtime.job import Job
from dgrn.runtime.runner import Work
from dgrn.runtime.stored import Stored
from dgrn.transport.plan import plan_of
from dgrn.transport.problem import Problem, check_regularisation


@takes(OtOptions)
def double_ot(options: OtOptions) -> OtNetwork:
    """Infer the differential network between two conditions. Genes and samples are matched by name.

    Each keyword is the flag of ``dgrn ot`` with the same name. Unless told where to run, it uses local threads;
    without ``out`` it writes nothing.
    """
    return run_work(prepare(options), options)


def prepare(options: OtOptions) -> Work:
    """Read the input, and refuse what cannot run."""
    check_regularisation(options.reg, options.relax)
    data = read_conditions(options)
    if not data.paired:
        aligner_of(options).check(data.before.shape[1], data.after.shape[1])
    elif options.align != "whitened":
        data.notes.append("The samples are paired by name, so --align is not used.")
    return Work(
        method="ot",
        title=OtNetwork.title,
        parameters=options.parameters() | {"paired": data.paired},
        inputs={
            "before": [data.genes, data.before_samples, data.before],
            "after": [data.genes, data.after_samples, data.after],
            "regulators": [data.regulators],
        },
        notes=data.notes,
        claim=Claim(
            OtNetwork.written,
            stores=(COST,) * options.store_cost,
            reads=tuple(options.paths()),
            formerly=options.former_parameters(),
        ),
        genes=data.genes,
        demand=partial(transport_demand, data, options),
        compute=partial(_algorithm, data, options),
    )


def _algorithm(data: Conditions, options: OtOptions, job: Job) -> Stored:
    # Steps 1 to 6: pair the samples.
    pairing = pair_samples(job, data, options)
    data, before, after = pairing.data, pairing.before, pairing.after

    # Step 7: transport expression from the regulators before to the genes after.
    sources = before if len(data.regulators) == len(data.genes) else before[data.regulators]
    problem = Problem(sources, after, data.regulators, options.reg, options.relax, options.equal_mass)
    tiles, state = transport_genes(job, problem, data.genes, store_cost=options.store_cost)

    # Step 8: the plan's entries are the scores, or else the candidates for direct edges.
    with job.stage("edges"):
        spread = job.spread(tiles, tiles.count)
        plan = plan_of(tiles, state, spread)
        if not options.direct:
            edges = mass_edges(tiles, state, spread, plan, options.top)
    del tiles, spread
    if options.direct:
        edges = direct_edges(job, pairing, plan, options.top)
    Leading(job.board, data.genes).offer(leading(edges, data))

    # Beyond the paper: which edges to believe.
    run = resampling.run_to_repeat(job, pairing, problem, state, options.direct, options.seed)
    if options.permutations:
        edges["q_value"] = resampling.q_values(job, run, pairing, edges, options.permutations)
    if options.bootstrap:
        edges["stability"] = resampling.stability(job, run, edges, options.bootstrap)

    genes = gene_table(edges, data, problem, state, plan)
    tables = {"pairs": pairing.table, "genes": genes, "left_out": left_out_table(data.left_out)}
    arrays = {"genes": data.genes.astype(str), "regulators": data.regulators, "before": before, "after": after}
    arrays |= {name: np.asarray(value) for name, value in plan._asdict().items()}
    return Stored(job.info, tables | {"edges": edge_table(edges, data)}, arrays)
