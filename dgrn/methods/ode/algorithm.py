"""The ODE subnetwork search: an independent ensemble of kinetic models for each gene, reduced to edges."""

from functools import partial

import numpy as np

from dgrn.data.courses import TimeCourses
from dgrn.errors import InputError
from dgrn.io.time_courses import read_time_courses
from dgrn.methods.known import Known, Prior, read_prior
from dgrn.methods.ode.demand import search_demand
from dgrn.methods.ode.donors import with_donors
from dgrn.methods.ode.drivers import driver_tables
from dgrn.methods.ode.options import OdeOptions
from dgrn.methods.ode.paper import paper_search
from dgrn.methods.ode.result import OdeNetwork
from dgrn.methods.runs import run_work
from dgrn.methods.tables import left_out_table, named_table
from dgrn.options import takes
from dgrn.runtime.folder import Claim
from dgrn.runtime.job import Job
from dgrn.runtime.runner import Work
from dgrn.runtime.stored import Stored


@takes(OdeOptions)
def ode_search(options: OdeOptions) -> OdeNetwork:
    """Infer signed edges from time courses.

    Each keyword is the flag of ``dgrn ode`` with the same name. Unless told where to run, it uses local threads;
    without ``out`` it writes nothing.
    """
    return run_work(prepare(read(options), options), options)


def read(options: OdeOptions) -> TimeCourses:
    """The time courses, checked against the options."""
    data = read_time_courses(options)
    longest = max(np.ptp(experiment.times) for experiment in data.experiments)
    if options.delay is not None and options.delay >= longest:
        raise InputError(
            f"A delay of {options.delay:g} leaves nothing to fit: the longest experiment lasts {longest:g}."
        )
    return data


def prepare(data: TimeCourses, options: OdeOptions) -> Work:
    """The run. The pipeline prepares it twice, without its prior and with it, and reads the data once."""
    notes, inputs, prior, known = list(data.notes), data.fingerprint(), None, None
    if options.prior is not None:
        prior = read_prior(options.prior, options)
        known = prior.among(data.genes, notes)
        inputs["prior"] = known.identity() + (
            [] if data.whole is None else prior.among(data.whole.genes, []).identity()
        )
    search = partial(_search, prior, known)
    return Work(
        method="ode",
        title=OdeNetwork.title,
        parameters=options.parameters(),
        inputs=inputs,
        notes=notes,
        claim=Claim(OdeNetwork.written, reads=tuple(options.paths()), formerly=options.former_parameters()),
        genes=data.genes,
        demand=partial(search_demand, search, data, options),
        compute=partial(search, data, options),
    )


def _search(prior: Prior | None, known: Known | None, data: TimeCourses, options: OdeOptions, job: Job) -> Stored:
    if options.search == "paper":
        found = paper_search(job, data, options)
    else:
        from dgrn.methods.ode.guided import guided_search

        found = guided_search(job, data, options, known)
    job.info |= {"settings": found.settings} | data.record()
    tables = {"targets": found.targets, "models": found.models} | ({"groups": found.groups} if found.groups else {})
    frames = {name: named_table(columns, data.genes) for name, columns in (tables | {"edges": found.edges}).items()}
    frames["edges"] = with_donors(
        frames["edges"], frames["models"], data, found.settings, found.inputs, found.is_activity
    )
    if known is not None and not known.prior.ranked:
        frames["edges"]["known"] = known.lists(frames["edges"])
    frames |= driver_tables(data, prior, frames["edges"])
    arrays = data.arrays() | {"curves": found.curves}
    if found.inputs is not None and found.is_activity is not None:
        arrays |= {"inputs": found.inputs, "is_activity": found.is_activity}
    return Stored(job.info, frames | {"left_out": left_out_table(data.left_out)}, arrays)
