"""What can be done with a finished run, given as a Network or as its folder."""

from pathlib import Path
from typing import Any

import pandas as pd

from dgrn import accuracy
from dgrn.errors import InputError
from dgrn.io.edges import read_edges
from dgrn.io.lists import read_names
from dgrn.io.sources import existing, is_path
from dgrn.network import Network
from dgrn.runtime.folder import open_run

Run = Network | str | Path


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
