"""Evaluating, exporting and reporting a finished run."""

import logging
from dataclasses import replace
from pathlib import Path

import pandas as pd

from dgrn import accuracy
from dgrn.data.names import plural
from dgrn.errors import InputError
from dgrn.io import export as formats
from dgrn.io.edges import read_edges
from dgrn.io.files import existing, is_path
from dgrn.io.lists import read_names
from dgrn.io.output import is_report, writable
from dgrn.methods.runs import open_run
from dgrn.network import Network
from dgrn.options import takes
from dgrn.outputs.options import EvaluateOptions, ExportOptions, ReportOptions
from dgrn.runtime.owned import REPORT

Run = Network | str | Path

log = logging.getLogger("dgrn")


def _network(run: Run) -> Network:
    network = run if isinstance(run, Network) else open_run(existing(run))
    if network.info["status"] == "dry run":
        raise InputError("A dry run has no edges.")
    return network


def _network_or_edges(source: Run | pd.DataFrame, options: EvaluateOptions, option: str) -> Network | pd.DataFrame:
    if isinstance(source, Network) or (is_path(source) and existing(source).is_dir()):
        return _network(source)
    edges = read_edges(source, options, option)
    for note in edges.attrs["notes"]:
        log.info(note)
    return edges


@takes(EvaluateOptions)
def evaluate(options: EvaluateOptions) -> accuracy.Evaluation:
    """AUROC, AUPR and early precision against a reference network, beside their chance levels.

    Candidates are the run's regulators x its searched targets, without self-loops; for an edge table, all pairs of
    the genes in it or in the reference.
    """
    ranking = _network_or_edges(
        options.run, replace(options, edge_columns=options.ranking_columns), "--ranking-columns"
    )
    known = _network_or_edges(options.reference, options, "--edge-columns")
    reference = known.edges if isinstance(known, Network) else known
    return accuracy.evaluate(
        ranking,
        accuracy.spelled_as(reference, ranking) if options.ignore_case else reference,
        restrict=options.restrict,
        regulators=None if options.regulators is None else read_names(options.regulators, options),
        targets=None if options.targets is None else read_names(options.targets, options),
    )


@takes(ExportOptions)
def export(options: ExportOptions) -> Path:
    """Write a run's edges for another tool, and return the file's path."""
    network, names = (
        _network(options.run),
        None if options.regulators is None else read_names(options.regulators, options),
    )
    count = formats.export(network, writable(options.out, options.overwrite), options.format, options.top, names)
    log.info("Wrote %s to %s", plural(count, "edge"), options.out)
    return Path(options.out).expanduser()


@takes(ReportOptions)
def write_report(options: ReportOptions) -> Path:
    """Write one HTML page that works offline, and return its path. An earlier report is replaced."""
    from dgrn.report import page

    network, out = _network(options.run), options.out
    folder = None if isinstance(options.run, Network) else Path(options.run).expanduser()
    if out is None:
        if folder is None:
            raise InputError("Name the file for the report, such as write_report(network, 'report.html').")
        out = folder / REPORT
    path = writable(out, options.overwrite or is_report(Path(out).expanduser()))
    page.write(network, path, folder.resolve().name if folder else "")
    log.info("Wrote %s", out)
    return Path(out).expanduser()
