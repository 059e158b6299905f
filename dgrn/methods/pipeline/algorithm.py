"""Double OT, then the ODE search with its result as the prior, merged into one table of edges."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn._version import __version__
from dgrn.data.options.series import SeriesOptions
from dgrn.errors import InputError
from dgrn.io import load_time_courses
from dgrn.methods import checks
from dgrn.methods.ode.algorithm import ode_search
from dgrn.methods.ot.algorithm import double_ot
from dgrn.methods.pipeline.file import read_pipeline_file
from dgrn.network import Network
from dgrn.runtime.folder import FORMAT_VERSION, RunFolder
from dgrn.runtime.options import RunOptions

ENDS = ["regulator", "target"]
# Of Double OT and of the search, which has seen both kinds of data. With equal shares, two conditions that have
# nothing to do with the time courses crowd out what the search found.
SHARES = [1 / 3, 2 / 3]


def run_pipeline(config: str | Path, **options: Any) -> Network:
    """Run the TOML file. ``options`` are the fields of ``RunOptions``, and override the file's.

    Each stage is a whole run of its own, in the folders ``ot`` and ``ode`` inside ``out``, and resumes as one.
    """
    file = read_pipeline_file(config)
    options = file.where | options
    where, top = RunOptions(**options), checks.edge_limit(file.top)
    if where.folder is None and where.cluster is not None and not where.dry_run:
        raise InputError(f'Name the run folder: put out = "run" at the top of {config}, or give --out.')
    # Find a fault in the time courses now, not after Double OT.
    reading = (*SeriesOptions.names(), "series", "regulators", "targets")
    load_time_courses(**{name: value for name, value in file.ode.items() if name in reading})

    def stage(name: str) -> dict[str, Any]:
        report = where.report_path and where.report_path.with_stem(f"{where.report_path.stem}-{name}")
        return options | {"out": where.folder and where.folder / name, "performance_report": report}

    # The stages refuse changed parameters and data themselves, so this record holds none to compare.
    info: dict[str, Any] = {"format_version": FORMAT_VERSION, "status": "running", "method": "pipeline"}
    info |= {"parameters": {}, "inputs": {}, "versions": {"dgrn": __version__}, "device": None}
    if where.dry_run:
        stages = double_ot(**file.ot, **stage("ot")), ode_search(**file.ode, **stage("ode"))
        text = " Then the ODE search: ".join(each.info["forecast"]["text"] for each in stages)
        return Network(stages[0].edges, info | {"status": "dry run", "forecast": {"text": text}, "notes": []})

    with ExitStack() as stack:
        folder = None
        if where.folder:
            folder = stack.enter_context(closing(RunFolder(where.folder, info, overwrite=where.overwrite)))
            if not folder.complete:
                folder.begin(info)
        ot = double_ot(**file.ot, **stage("ot"))
        ode = ode_search(**file.ode, prior=ot, **stage("ode"))
        network = _merged(ot, ode, top, info)
        if folder:
            folder.finish(network)
        return network


def merge_edges(ot: pd.DataFrame, ode: pd.DataFrame, genes: int) -> pd.DataFrame:
    """Each edge of either table, best first, with both methods' columns; those of a method that lacks it are empty.

    The score is reciprocal rank fusion: each method adds its share, and about half of that at rank ``genes``.
    The sign is the kinetic model's where it has one.
    """
    sides = []
    for name, edges in (("ot", ot), ("ode", ode)):
        side = edges.rename(columns=lambda column, name=name: column if column in ENDS else f"{name}_{column}")
        sides.append(side.assign(**{f"{name}_rank": edges["score"].rank(method="max", ascending=False)}))
    both = pd.merge(*sides, on=ENDS, how="outer")
    shares = (genes / (genes + both[["ot_rank", "ode_rank"]] - 1)).fillna(0) * SHARES
    signs = both[["ot_sign", "ode_sign"]] = both[["ot_sign", "ode_sign"]].fillna(0).astype(int)
    both.insert(2, "score", shares.sum(axis=1))
    both.insert(3, "sign", signs["ode_sign"].where(signs["ode_sign"] != 0, signs["ot_sign"]))
    return both.sort_values(["score", *ENDS], ascending=[False, True, True], ignore_index=True)


def _merged(ot: Network, ode: Network, top: int | None, info: dict[str, Any]) -> Network:
    genes = np.union1d(ot.genes, ode.genes)
    roles = {"regulators": (ot.regulators, ode.regulators), "targets": (ot.searched, ode.searched)}
    arrays = {"genes": genes} | {role: np.searchsorted(genes, np.union1d(*names)) for role, names in roles.items()}
    tables = ot.tables | ode.tables
    tables["left_out"] = pd.concat([ot.tables["left_out"], ode.tables["left_out"]], ignore_index=True)

    stages = {"ot": ot.info, "ode": ode.info}
    info = info | {"status": "complete", "stages": stages, "notes": ot.info["notes"] + ode.info["notes"]}
    info |= {name: ode.info[name] for name in ("seed", "versions", "device", "workers")}
    info["parameters"] = {"top": top} | {name: stage["parameters"] for name, stage in stages.items()}
    info["seconds"] = {name: stage["seconds"]["total"] for name, stage in stages.items()}
    info["seconds"]["total"] = round(sum(info["seconds"].values()), 4)
    return Network(
        merge_edges(ot.edges, ode.edges, len(genes)).iloc[:top], info, tables, arrays, {"ot": ot, "ode": ode}
    )
