"""cost.zarr with its genes' names. It is a bare array, which xarray cannot open by itself."""

from pathlib import Path

import dask.array
import xarray
import zarr

from dgrn.errors import InputError
from dgrn.methods.runs import open_run
from dgrn.runtime.cost_store import missing_chunks


def open_cost(run: str | Path) -> xarray.DataArray:
    """Double OT's cost matrix, labelled with its genes. Values are read when they are used, a chunk at a time.

    Parameters
    ----------
    run
        A finished run's folder, or its ``cost.zarr``. For a pipeline, the folder of its ``ot`` stage.

    Returns
    -------
    A float32 ``xarray.DataArray`` with the dimensions ``regulator`` and ``target``, held by Dask.
    """
    path = Path(run).expanduser()
    path = path if (path / "zarr.json").exists() else path / "cost.zarr"
    if not path.exists():
        raise InputError(f"There is no {path}. Double OT writes it, unless --no-store-cost is given.")
    if missing_chunks(path):
        raise InputError(f"{path} is unfinished or damaged. The command that made it completes it.")
    stored = zarr.open_array(path, mode="r")
    regulators, targets = stored.attrs.get("regulator"), stored.attrs.get("target")
    if not targets:  # the first release kept the names only in the run
        network = open_run(path.parent)
        regulators, targets = network.regulators, network.genes
    names = {"regulator": list(regulators), "target": list(targets)}
    return xarray.DataArray(dask.array.from_zarr(stored), names, tuple(names), "cost")
