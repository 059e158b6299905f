"""What a run folder stores, and reading it back. docs/run-folder.md gives the format."""

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgrn.errors import InputError
from dgrn.io.output import replacing, sync
from dgrn.io.tables import read_table

FORMAT_VERSION = 2  # version 1 is a part of it, and opens as it is
Arrays = dict[str, np.ndarray]
DAMAGE = (OSError, ValueError, EOFError, KeyError, NotImplementedError, RuntimeError, zipfile.BadZipFile)


@dataclass(frozen=True)
class Stored:
    """A run's results. Only its method knows what the tables and arrays mean."""

    info: dict[str, Any]  # run.json
    tables: dict[str, pd.DataFrame]
    arrays: Arrays
    stages: dict[str, "Stored"] = field(default_factory=dict)  # whole runs, in folders of these names


def read_info(folder: Path) -> dict[str, Any]:
    try:
        info = json.loads((folder / "run.json").read_text(encoding="utf-8"))
        version = info["format_version"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} is not a dgrn run folder: it has no readable run.json.") from error
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{folder} has format version {version}, from a newer dgrn. Upgrade dgrn to open it.")
    return info


def write_info(folder: Path, info: dict[str, Any]) -> None:
    with replacing(folder / "run.json") as partial:
        partial.write_text(json.dumps(info, indent=2) + "\n", encoding="utf-8")
        sync(partial)


def load_arrays(path: Path) -> Arrays:
    with path.open("rb") as file, np.load(file) as arrays:
        return dict(arrays)


def save_arrays(path: Path, arrays: Arrays) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def stage_names(info: dict[str, Any]) -> list[str]:
    """The folders inside a run's that hold its stages. An edited record cannot point outside it."""
    return [name for name in info.get("stages", ()) if name.isidentifier()]


def read_run(folder: Path) -> Stored:
    """A finished run, whole."""
    info = read_info(folder)
    if info["status"] != "complete":
        raise InputError(f"The run in {folder} has not finished. If it was stopped, the same command resumes it.")
    try:
        for name, table in info["tables"].items():
            if (found := (folder / f"{name}.tsv").stat().st_size) != table["bytes"]:
                raise ValueError(f"{name}.tsv has {found:,} bytes, and had {table['bytes']:,}")
        tables = {name: read_table(folder / f"{name}.tsv", table["columns"]) for name, table in info["tables"].items()}
        for name, table in tables.items():
            if len(table) != info["tables"][name]["rows"]:
                raise ValueError(f"{name}.tsv has {len(table):,} of its {info['tables'][name]['rows']:,} rows")
        arrays = load_arrays(folder / "arrays.npz")
    except DAMAGE as error:
        raise InputError(
            f"The run in {folder} is damaged or was edited ({error}). Run it again with --overwrite."
        ) from error
    return Stored(info, tables, arrays, {name: read_run(folder / name) for name in stage_names(info)})
