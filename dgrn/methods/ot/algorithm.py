"""Double OT: from the user's options to the work of one of its two costs."""

from dataclasses import replace
from functools import partial

from dgrn.io.two_conditions import read_conditions
from dgrn.methods.known import read_prior
from dgrn.methods.ot import fused, paper
from dgrn.methods.ot.demand import transport_demand, will_align
from dgrn.methods.ot.drivers import candidates
from dgrn.methods.ot.gene_transport import COST
from dgrn.methods.ot.options import OtOptions
from dgrn.methods.ot.pairing import aligner_of
from dgrn.methods.ot.result import OtNetwork
from dgrn.methods.runs import run_work
from dgrn.options import takes
from dgrn.runtime.folder import Claim
from dgrn.runtime.runner import Work


@takes(OtOptions)
def double_ot(options: OtOptions) -> OtNetwork:
    """Infer a network from one table of samples, or from two conditions with the regulators that drive the change.

    Genes and samples are matched by name.

    Each keyword is the flag of ``dgrn ot`` with the same name. Unless told where to run, it uses local threads;
    without ``out`` it writes nothing.
    """
    return run_work(prepare(options), options)


def prepare(options: OtOptions) -> Work:
    """Read the input, and refuse what cannot run."""
    cost = fused if options.cost == "fused" else paper
    reg, relax = cost.regularisation(options)
    options = replace(options, reg=reg, relax=relax)
    prior = None if options.prior is None else read_prior(options.prior, options)
    data = read_conditions(options, fused=cost is fused, prior_regulators=prior.regulators if prior else None)
    known = prior.among(data.genes, data.notes) if prior else None
    if will_align(data, options):
        aligner_of(options).check(len(data.before_samples), len(data.after_samples))
    elif data.paired and options.align != "whitened":
        data.notes.append("The samples are paired by name, so --align is not used.")
    inputs = data.identity() | ({"prior": known.identity()} if known else {})
    if cost is fused:
        inputs["drivers"] = [candidates(data, known), data.samples]
    return Work(
        method="ot",
        title=OtNetwork.title,
        parameters=options.parameters() | {"paired": data.paired},
        inputs=inputs,
        notes=data.notes,
        claim=Claim(
            OtNetwork.written,
            stores=(COST,) * options.store_cost,
            reads=tuple(options.paths()),
            formerly=options.former_parameters(),
        ),
        genes=data.genes,
        demand=partial(transport_demand, data, known, options),
        compute=partial(fused.infer, data, known, options) if cost is fused else partial(paper.infer, data, options),
    )
