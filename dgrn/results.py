"""What can be done with a finished run, given as a Network or as its folder."""

import logging
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn import accuracy
from dgrn.data.names import plural
from dgrn.errors import InputError
from dgrn.io import export as formats
from dgrn.io.edges import read_edges
from dgrn.io.lists import read_names
from dgrn.io.output import writable
from dgrn.io.sources import existing, is_path
from dgrn.network import Network
from dgrn.runtime.folder import open_run

Run = Network | str | Path

log = logging.getLogger("dgrn")


def _network(run: Run) -> Network:
    network = run if isinstance(run, Network) else open_run(existing(run))
    if network.info["status"] == "dry run":
        raise InputError("A dry run has no edges.")
    return network


def _network_or_edges(source: Run | pd.DataFrame) -> Network | pd.DataFrame:
    if isinstance(source, Network) or (is_path(source) and existing(source).is_dir()):
        return _network(source)
    return read_edges(source)


def evaluate(
    run: Run | pd.DataFrame,
    reference: Run | pd.DataFrame,
    *,
    restrict: str = "none",
    regulators: Any = None,
    targets: Any = None,
) -> accuracy.Evaluation:
    """AUROC, AUPR and early precision against a reference network, beside their chance levels.

    ``run`` may also be any method's edge table. Candidates are the run's regulators x its searched targets, without
    self-loops; for a table, all pairs of the genes in it or in the reference. ``restrict="genes"`` keeps the
    reference's genes, and ``"regulators"`` also only its regulators as regulators. ``regulators`` and ``targets``,
    as files or lists of names, narrow them further.
    """
    known = _network_or_edges(reference)
    return accuracy.evaluate(
        _network_or_edges(run),
        known.edges if isinstance(known, Network) else known,
        restrict=restrict,
        regulators=None if regulators is None else read_names(regulators),
        targets=None if targets is None else read_names(targets),
    )


def export(
    run: Run,
    out: str | Path,
    format: str,
    *,
    top: int | str | None = None,
    regulators: Any = None,
    overwrite: bool = False,
) -> Path:
    """Write the edges as "pyscenic", "beeline", "graphml" or "sif".

    ``top`` keeps the best edges: by default all of the run's, and for pySCENIC 200 for each regulator.
    ``regulators``, a file or a list of names, keeps only their edges.
    """
    top = sys.maxsize if top == "all" else top
    if top is not None and not (isinstance(top, int | np.integer) and top >= 1):
        raise InputError(f'top must be a whole number of at least 1, or "all", not {top!r}.')
    network, names = _network(run), None if regulators is None else read_names(regulators)
    count = formats.export(network, writable(out, overwrite), format, None if top is None else int(top), names)
    log.info("Wrote %s to %s", plural(count, "edge"), out)
    return Path(out).expanduser()


def write_report(run: Run, out: str | Path | None = None, *, overwrite: bool = False) -> Path:
    """Write one HTML page that works offline, by default as report.html in the run's folder.

    An earlier report is replaced; any other file only with ``overwrite``.
    """
    from dgrn.report import page

    network, folder = _network(run), None if isinstance(run, Network) else Path(run).expanduser()
    if out is None:
        if folder is None:
            raise InputError("Name the file for the report, such as write_report(network, 'report.html').")
        out = folder / "report.html"
    path = writable(out, overwrite or page.is_report(Path(out).expanduser()))
    page.write(network, path, folder.resolve().name if folder else "")
    log.info("Wrote %s", out)
    return Path(out).expanduser()
