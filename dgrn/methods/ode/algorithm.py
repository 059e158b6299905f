"""The ODE subnetwork search: an independent ensemble of kinetic models for each gene, reduced to edges."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dgrn.data.courses import TimeCourses
from dgrn.errors import InputError
from dgrn.io import load_time_courses
from dgrn.kinetics.paper.frequencies import COMBINATIONS
from dgrn.methods import checks
from dgrn.methods.demand import search_demand
from dgrn.methods.ode.paper import paper_search
from dgrn.methods.ode.prior import load_prior
from dgrn.methods.tables import left_out_table, named_table
from dgrn.network import Network
from dgrn.runtime.job import Job, run_job
from dgrn.runtime.options import RunOptions

SEARCHES = ("guided", "paper")
MOST_KEPT = 10_000


def ode_search(
    series: Any,
    *,
    search: str = "guided",
    targets: Any = None,
    regulators: Any = None,
    top: int | str = 100_000,
    trials: int | None = None,
    hill: float | None = None,
    delay: float | None = None,
    stimulus_end: float | None = None,
    prior: Any = None,
    threshold: float | None = None,
    combine: str | None = None,
    keep: int = 10,
    seed: int = 0,
    out: str | Path | None = None,
    client: Any = None,
    device: str = "auto",
    **options: Any,
) -> Network:
    """Infer signed edges from time courses.

    ``series`` is a genes x times DataFrame, an AnnData object or a path, or a list of them: one for each experiment.
    Each keyword is the flag of ``dgrn ode`` with the same name, and ``options`` takes the rest: those for reading
    files, and ``workers``, ``memory``, ``scheduler``, ``cluster``, ``overwrite`` and ``dry_run``. With neither
    ``client`` nor ``out`` the run uses local threads and writes nothing.
    """
    options |= {"out": out, "client": client, "device": device}
    where = RunOptions.take(options)
    checks.one_of("search", search, SEARCHES)
    own = {
        "guided": {"stimulus_end": stimulus_end, "prior": prior},
        "paper": {"threshold": threshold, "combine": combine},
    }
    for other, keywords in own.items():
        if other != search and (given := [name for name, value in keywords.items() if value is not None]):
            raise InputError(f"--{given[0].replace('_', '-')} belongs to --search {other}, not --search {search}.")
    parameters: dict[str, Any] = {
        "top": checks.edge_limit(top),
        "trials": None if trials is None else checks.whole("trials", trials, 1),
        "hill": None if hill is None else checks.number("hill", hill, 1, 8),
        "delay": None if delay is None else checks.number("delay", delay, 0),
        "keep": checks.whole("keep", keep, 0, MOST_KEPT),
        "seed": checks.whole("seed", seed, 0, 2**63 - 1),
    }
    if search == "paper":
        parameters["threshold"] = None if threshold is None else checks.number("threshold", threshold, 1e-12)
        parameters["combine"] = None if combine is None else checks.one_of("combine", combine, COMBINATIONS)
    else:
        parameters["stimulus_end"] = None if stimulus_end is None else checks.number("stimulus_end", stimulus_end, 0)

    data = load_time_courses(series, regulators=regulators, targets=targets, **options)
    longest = max(np.ptp(experiment.times) for experiment in data.experiments)
    if delay is not None and delay >= longest:
        raise InputError(f"A delay of {delay:g} leaves nothing to fit: the longest experiment lasts {longest:g}.")
    notes, keywords = list(data.notes), dict(parameters)
    inputs = {f"experiment {k}": [data.genes, *experiment] for k, experiment in enumerate(data.experiments, 1)}
    inputs |= {"regulators": [data.regulators], "targets": [data.targets]}
    if search == "guided":
        keywords["prior"] = None
    if prior is not None:
        weights, note = load_prior(prior, data.genes)
        keywords["prior"], inputs["prior"] = weights, [weights.data, weights.indices, weights.indptr]
        notes.append(note)
    run, demand = partial(_run, data, search, keywords), partial(search_demand, _run, data, search, keywords)
    return run_job("ode", {"search": search} | parameters, inputs, notes, where, run, demand)


def _run(data: TimeCourses, search: str, keywords: dict[str, Any], job: Job) -> Network:
    if search == "paper":
        found = paper_search(job, data, **keywords)
    else:
        from dgrn.methods.ode.guided import guided_search

        found = guided_search(job, data, **keywords)
    job.info |= {"settings": found.settings, "experiments": data.names}
    tables = {"targets": found.targets, "models": found.models} | ({"groups": found.groups} if found.groups else {})
    frames = {name: named_table(columns, data.genes) for name, columns in tables.items()}
    arrays = {
        "genes": data.genes.astype(str),
        "regulators": data.regulators,
        "targets": data.targets,
        "times": np.concatenate([experiment.times for experiment in data.experiments]),
        "experiment": np.repeat(np.arange(len(data.names)), [len(each.times) for each in data.experiments]),
        "values": np.hstack([experiment.values for experiment in data.experiments]),
        "curves": found.curves,
    }
    frames["left_out"] = left_out_table(data.left_out)
    return Network(named_table(found.edges, data.genes), job.info, frames, arrays)
