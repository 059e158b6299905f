"""The published method: Algorithm 1 of Li et al., "Double optimal transport for differential GRN inference"."""

from dataclasses import replace

import numpy as np

from dgrn.data.conditions import Conditions
from dgrn.methods.leading import Leading
from dgrn.methods.ot import kept, resampling
from dgrn.methods.ot.edges import direct_edges, edge_table, gene_table, leading, ranked
from dgrn.methods.ot.gene_transport import transport_genes
from dgrn.methods.ot.options import OtOptions
from dgrn.methods.ot.pairing import pair_samples
from dgrn.methods.tables import left_out_table
from dgrn.runtime.job import Job
from dgrn.runtime.stored import Stored
from dgrn.transport import direct
from dgrn.transport.plan import marginals, plan_of
from dgrn.transport.problem import Problem, check_regularisation
from dgrn.transport.replicates import PaperRun
from dgrn.transport.significance import null_model
from dgrn.transport.top import top_entries


def regularisation(options: OtOptions) -> tuple[float, float]:
    """reg and relax, as given or else the paper's."""
    reg = Problem.reg if options.reg is None else options.reg
    relax = Problem.relax if options.relax is None else options.relax
    check_regularisation(reg, relax)
    return reg, relax


def infer(data: Conditions, options: OtOptions, job: Job) -> Stored:
    # Steps 1 to 6: pair the samples.
    pairing = pair_samples(job, data, options)
    data, before, after, aligned = pairing.data, pairing.before, pairing.after, pairing.alignment

    # Step 7: transport expression from the regulators before to the genes after.
    sources = before if len(data.regulators) == len(data.genes) else before[data.regulators]
    problem = Problem(sources, after, data.regulators, *regularisation(options), options.equal_mass, job.host_threads)
    tiles, state = transport_genes(job, problem, data.genes, store_cost=options.store_cost)

    # Step 8: the plan's entries are the scores, or else the candidates for direct edges.
    with job.stage("edges"):
        spread = job.spread(tiles, tiles.count)
        plan = plan_of(tiles, state, spread)
        if not options.direct:
            rows, columns, _ = top_entries(tiles, state, spread, options.top, plan.likely_bar(options.top))
            mass, r = plan.entries(rows, columns, job.host_threads)
            edges = ranked({"row": rows, "column": columns, "score": mass, "sign": np.sign(r).astype(int)})
    del tiles, spread

    # Beyond the paper: direct edges, and which edges to believe.
    if options.direct or options.permutations or options.bootstrap:
        first, second = np.split(data.subject, [data.values.boundary])
        subjects = (first, second) if aligned is None else (first[aligned.before], second[aligned.after])
    if options.direct:
        task = direct.regressions(plan, before, after, data.regulators, options.top, job.device, subjects[0])
        edges = direct_edges(job, direct.regress, task)
        edges["mass"] = plan.entries(edges["row"], edges["column"])[0]
        del task
    Leading(job.board, data.genes).offer(leading(edges, data))
    if options.permutations or options.bootstrap:
        how = options.direct, options.seed, job.device, job.task_room
        run = PaperRun(data.before, data.after, first, aligned, problem, state, *how)
    if options.permutations:
        null = null_model(before, after, subjects[1])
        edges["q_value"] = resampling.q_values(job, replace(run, null=null), edges["score"], options.permutations)
    if options.bootstrap:
        edges["stability"] = resampling.stability(job, run, edges, options.bootstrap)

    own = plan.entries(np.arange(len(data.regulators)), data.regulators)[0]
    genes = gene_table(edges, data, *marginals(problem, state), own)
    tables = {"pairs": pairing.table, "genes": genes, "left_out": left_out_table(data.left_out)}
    arrays = {"genes": data.genes.astype(str), "regulators": data.regulators, "before": before, "after": after}
    arrays |= {name: np.asarray(value) for name, value in plan._asdict().items()}
    job.info["design"] = kept.design_record(data, options)
    return Stored(job.info, tables | {"edges": edge_table(edges, data)}, arrays)
