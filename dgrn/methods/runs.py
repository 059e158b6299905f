"""From what a run stored to its method's typed result."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn.errors import InputError
from dgrn.methods.registry import METHODS
from dgrn.network import Network
from dgrn.runtime.options import RunOptions
from dgrn.runtime.runner import Work, running
from dgrn.runtime.stored import Stored, read_run


def network_of(stored: Stored) -> Network:
    """A dry run gives one without edges."""
    if (method := METHODS.get(stored.info["method"])) is None:
        raise InputError(f"This run's method, {stored.info['method']}, is from a newer dgrn. Upgrade dgrn to open it.")
    tables, stages = dict(stored.tables), {name: network_of(stage) for name, stage in stored.stages.items()}
    edges = tables.pop("edges") if "edges" in tables else _no_edges()
    return method.network_type()(edges, stored.info, tables, stored.arrays, stages)


def _no_edges() -> pd.DataFrame:
    kinds = {"regulator": str, "target": str, "score": np.float64, "sign": np.int64}
    return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in kinds.items()})


def open_run(folder: str | Path) -> Network:
    """The network that a finished run wrote to this folder.

    Parameters
    ----------
    folder
        the run's ``out``, from this release or any earlier one
    """
    return network_of(read_run(Path(folder).expanduser()))


def run_work(work: Work, options: RunOptions) -> Any:
    """Run one method where the options say. Returns its Network."""
    with running(options, work.title) as runner:
        runner.board.words = METHODS[work.method].network_type().stage_words
        network = network_of(runner.run(work, options.folder, runner.replace))
        if options.uses_dask:  # else there is no page to show them on
            runner.board.end(network.closing_lines())
        return network
