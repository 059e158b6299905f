"""Putting the regulators' activities into an AnnData, beside the cells or samples that they describe."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn.data.names import as_names, few, positions
from dgrn.errors import InputError
from dgrn.io.sources import existing
from dgrn.methods.runs import open_run
from dgrn.network import Network

log = logging.getLogger("dgrn")


def add_activity(
    run: Network | str | Path, adata: Any, key: str = "dgrn_activity", condition: str | None = None
) -> None:
    """Store each regulator's activity in ``adata.obsm[key]``, as a DataFrame of observations x regulators.

    Observations are matched by name. Those that the run did not use get NaN.

    Parameters
    ----------
    run
        a run folder or a Network
    adata
        the AnnData to change; the run need not have read this very object
    key
        the name in ``obsm``, where an earlier entry is replaced
    condition
        which condition the observations are in, if both conditions used the same names and the activity's columns
        are therefore ``CONDITION:NAME``
    """
    network = run if isinstance(run, Network) else open_run(existing(run))
    if "activity" not in network.tables:
        raise InputError("This run has no activities. Double OT gives them, except with --cost paper.")
    table = network.activity
    samples, names = table.columns[1:], as_names(adata.obs_names)
    if pd.Index(names).has_duplicates:
        raise InputError("The AnnData's obs_names repeat, so they cannot be matched. Make them unique, and run again.")
    at = positions(names if condition is None else [f"{condition}:{name}" for name in names], samples)
    if (at < 0).all():
        known = set(names)
        prefixes = sorted({name.partition(":")[0] for name in samples if name.partition(":")[2] in known})
        advice = f" Say which condition it holds: {' or '.join(f'condition={name!r}' for name in prefixes)}."
        raise InputError(
            f"No observation of the AnnData ({few(names)}) is a sample of the run ({few(samples)})."
            + advice * bool(prefixes)
        )
    values = table.iloc[:, 1:].to_numpy(np.float32).T[at]
    values[at < 0] = np.nan
    adata.obsm[key] = pd.DataFrame(values, adata.obs_names, table.iloc[:, 0].tolist(), copy=False)
    if (at < 0).any():
        log.warning(f"The run did not use {(at < 0).sum():,} of the {len(at):,} observations; their activity is NaN.")
