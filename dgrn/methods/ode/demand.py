"""What the ODE search needs of memory and disk."""

from collections.abc import Callable
from functools import partial

from dgrn.data.courses import TimeCourses
from dgrn.kinetics.findings import edges_per_target
from dgrn.methods.estimates import EDGE_BYTES, EDGE_TEXT, SCIPY
from dgrn.methods.ode import rehearsal
from dgrn.methods.ode.options import OdeOptions
from dgrn.runtime.budget import Demand, Need
from dgrn.runtime.stored import Stored


def search_demand(run: Callable[..., Stored], data: TimeCourses, options: OdeOptions, device: str) -> Demand:
    """``run(data, options, job)`` is the search."""
    targets, regulators, top = len(data.targets), len(data.regulators), options.top
    inputs = sum(experiment.values.nbytes for experiment in data.experiments)
    found = targets * min(regulators, edges_per_target(top, targets) or regulators)
    edges = min(found, top or found)
    terms = 3 * targets * options.keep * len(data.experiments)  # rows of models.tsv, at most about
    what = f"The search, with a table of {edges:,} edges,"
    client = SCIPY / 2 + 6 * inputs + EDGE_BYTES * min(found, 2 * edges) + 200 * terms
    client += (4 if options.control else 2) * data.samples.values.nbytes
    needs = [Need(what, "Or lower --top or --keep.", client, 6 * inputs, 25e6, targets, matrices=0)]
    disk = inputs + 40 * found + EDGE_TEXT * edges + 150 * terms
    return Demand(
        inputs, needs, disk, partial(rehearsal.search_seconds, run, data, options, edges), disk_remedy="Lower --top"
    )
