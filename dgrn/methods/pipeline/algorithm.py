"""Double OT, then the ODE search with its result as the prior, merged into one table of edges."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dgrn.errors import InputError
from dgrn.methods.ode import algorithm as ode
from dgrn.methods.ot import algorithm as ot
from dgrn.methods.pipeline.file import read_pipeline_file
from dgrn.methods.pipeline.options import PipelineOptions
from dgrn.methods.pipeline.result import PipelineNetwork
from dgrn.methods.runs import network_of
from dgrn.options import shows
from dgrn.runtime.folder import Claim, Replace, RunFolder, refuse_foreign
from dgrn.runtime.runner import Runner, Work, new_record, running
from dgrn.runtime.stored import Stored

ENDS = ["regulator", "target"]
# Of Double OT and of the search, which has seen both kinds of data. With equal shares, two conditions that have
# nothing to do with the time courses crowd out what the search found.
SHARES = [1 / 3, 2 / 3]


@shows(PipelineOptions)
def run_pipeline(config: Any, **given: Any) -> PipelineNetwork:
    """Run Double OT and then the ODE search, as a TOML file says. Keywords override the file's.

    Each stage is a whole run of its own, in the folders ``ot`` and ``ode`` inside ``out``, and resumes as one.
    """
    file = read_pipeline_file(config)
    options = PipelineOptions.of(file.where | given, config)
    if options.folder is None and options.cluster is not None and not options.dry_run:
        raise InputError(f'Name the run folder: put out = "run" at the top of {config}, or give --out.')
    transport, courses = ot.prepare(file.ot), ode.read(file.ode)
    works = transport, ode.prepare(courses, file.ode)

    with running(options, PipelineNetwork.title) as runner:
        runner.board.words, runner.board.planned = PipelineNetwork.stage_words, [work.title for work in works]
        if options.dry_run:
            return _forecast(*(runner.run(work, None, Replace.NONE) for work in works))
        # The stages refuse changed parameters and data themselves, so this record holds none to compare.
        info = new_record("pipeline", {}) | {"device": None}
        folder = _begin(runner, works, info)

        def run(work: Work) -> Stored:
            # What an earlier attempt at this --overwrite finished is kept.
            replace = Replace.DIFFERENT if options.overwrite else Replace.NONE
            return runner.run(work, folder.path / work.method if folder else None, replace)

        first = run(transport)
        second = run(ode.prepare(courses, replace(file.ode, prior=network_of(first))))
        merged = _merged(first, second, file.top, info)
        if folder:
            folder.finish(merged)
        network: Any = network_of(merged)
        runner.board.end(network.closing_lines())
        return network


def _begin(runner: Runner, works: tuple[Work, ...], info: dict[str, Any]) -> RunFolder | None:
    """Nothing is removed until both stages have their folders, fit the machine, and have a worker."""
    path, folder = runner.options.folder, None
    if path:
        tables = tuple({table for work in works for table in work.claim.tables})
        reads = (*runner.options.paths(), *(read for work in works for read in work.claim.reads))
        folder = runner.hold(path, info, Claim(tables, (), tuple(w.method for w in works), reads), runner.replace)
        for work in works:
            refuse_foreign(path / work.method, work.claim)
    if not (folder and folder.complete):
        for work in works:
            runner.admit(work)
        if folder and folder.earlier is None:
            runner.start()
            folder.begin(info)
    return folder


def _forecast(first: Stored, second: Stored) -> Any:
    text = " Then the ODE search: ".join(stage.info["forecast"]["text"] for stage in (first, second))
    info = new_record("pipeline", {}) | {"status": "dry run", "forecast": {"text": text}, "notes": []}
    return network_of(Stored(info, {}, {"genes": np.union1d(first.arrays["genes"], second.arrays["genes"])}))


def merge_edges(ot: pd.DataFrame, ode: pd.DataFrame, genes: int) -> pd.DataFrame:
    """Each edge of either table, best first, with both methods' columns; those of a method that lacks it are empty.

    The score is reciprocal rank fusion: each method adds its share, and about half of that at rank ``genes``.
    The sign is the kinetic model's where it has one.
    """
    sides = []
    for name, edges in (("ot", ot), ("ode", ode)):
        side = edges.rename(columns=lambda column, name=name: column if column in ENDS else f"{name}_{column}")
        side = side.astype(dict.fromkeys(side.select_dtypes(bool), float))  # which can be empty
        sides.append(side.assign(**{f"{name}_rank": edges["score"].rank(method="max", ascending=False)}))
    both = pd.merge(*sides, on=ENDS, how="outer")
    shares = (genes / (genes + both[["ot_rank", "ode_rank"]] - 1)).fillna(0) * SHARES
    signs = both[["ot_sign", "ode_sign"]] = both[["ot_sign", "ode_sign"]].fillna(0).astype(int)
    both.insert(2, "score", shares.sum(axis=1))
    both.insert(3, "sign", signs["ode_sign"].where(signs["ode_sign"] != 0, signs["ot_sign"]))
    return both.sort_values(["score", *ENDS], ascending=[False, True, True], ignore_index=True)


def _merged(first: Stored, second: Stored, top: int | None, info: dict[str, Any]) -> Stored:
    stages = {stage.info["method"]: stage for stage in (first, second)}
    ot, ode = network_of(first), network_of(second)
    genes = np.union1d(ot.genes, ode.genes)
    roles = {"regulators": (ot.regulators, ode.regulators), "targets": (ot.searched, ode.searched)}
    arrays = {"genes": genes} | {role: np.searchsorted(genes, np.union1d(*names)) for role, names in roles.items()}
    tables = ode.tables | ot.tables  # where both name drivers, those of the two conditions stand here
    tables["left_out"] = pd.concat([ot.tables["left_out"], ode.tables["left_out"]], ignore_index=True)
    tables["edges"] = merge_edges(ot.edges, ode.edges, len(genes)).iloc[:top]

    records = {name: stage.info for name, stage in stages.items()}
    info = info | {"status": "complete", "stages": records, "notes": ot.info["notes"] + ode.info["notes"]}
    info |= {name: ode.info[name] for name in ("seed", "versions", "device", "workers")}
    info["parameters"] = {"top": top} | {name: record["parameters"] for name, record in records.items()}
    info["seconds"] = {name: record["seconds"]["total"] for name, record in records.items()}
    info["seconds"]["total"] = round(sum(info["seconds"].values()), 4)
    return Stored(info, tables, arrays, stages)
