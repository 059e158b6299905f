"""The run folder: its lock, its checkpoints and its results. docs/run-folder.md gives the format."""

import fcntl
import json
import shutil
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from dgrn.errors import InputError
from dgrn.io.write import read_table, replacing, sync, write_table
from dgrn.network import Network

FORMAT_VERSION = 1
Arrays = dict[str, np.ndarray]


def _read_info(folder: Path) -> dict[str, Any]:
    try:
        info = json.loads((folder / "run.json").read_text(encoding="utf-8"))
        version = info["format_version"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} is not a dgrn run folder: it has no readable run.json.") from error
    if version != FORMAT_VERSION:
        raise InputError(f"{folder} has format version {version}, from a newer dgrn. Upgrade dgrn to open it.")
    return info


def _load(path: Path) -> Arrays:
    with path.open("rb") as file, np.load(file) as arrays:
        return dict(arrays)


def _save(path: Path, arrays: Arrays) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def open_run(folder: str | Path) -> Network:
    """The network that a finished run wrote to this folder."""
    folder = Path(folder).expanduser()
    info = _read_info(folder)
    if info["status"] != "complete":
        raise InputError(f"The run in {folder} has not finished. If it was stopped, the same command resumes it.")
    try:
        tables = {name: read_table(folder / f"{name}.tsv", table["columns"]) for name, table in info["tables"].items()}
        arrays = _load(folder / "arrays.npz")
        for name, table in tables.items():
            if len(table) != info["tables"][name]["rows"]:
                raise ValueError(f"{name}.tsv has {len(table):,} of its {info['tables'][name]['rows']:,} rows")
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"The run in {folder} is damaged ({error}). Run it again with --overwrite.") from error
    return Network(tables.pop("edges"), info, tables, arrays)


class RunFolder:
    """A folder held by one run. The lock is the kernel's, so it ends with the process, however that ends."""

    def __init__(self, path: Path, info: dict[str, Any], *, overwrite: bool) -> None:
        self.path, self.checkpoints = path, path / "checkpoints"
        self._refuse_foreign()
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._lock = (path / ".lock").open("w")
        except OSError as error:
            raise InputError(f"Cannot write to {path}: {error.strerror}.") from error
        try:
            self._take_lock()
            self.earlier = self._adopt(info, overwrite)
        except BaseException:
            self.close()
            raise

    @property
    def complete(self) -> bool:
        """Whether this very run has finished here before."""
        return self.earlier is not None and self.earlier["status"] == "complete"

    def _refuse_foreign(self) -> None:
        if self.path.is_dir() and not (self.path / "run.json").exists():
            others = sorted(entry.name for entry in self.path.iterdir() if not entry.name.startswith("."))
            if others:
                raise InputError(f"{self.path} holds other files, such as {others[0]}. Choose a new or empty folder.")

    def _take_lock(self) -> None:
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another run is using {self.path}. Wait for it, or choose another folder.") from None
        except OSError as error:
            raise InputError(f"The file system of {self.path} has no locks ({error.strerror}). Use another.") from error

    def _adopt(self, info: dict[str, Any], overwrite: bool) -> dict[str, Any] | None:
        """The earlier run's record, if this one continues it."""
        if not (self.path / "run.json").exists():
            return None
        earlier = _read_info(self.path)
        if overwrite:
            self.write_info(earlier | {"status": "running", "inputs": {"data": "half removed"}})
            for name in ("arrays.npz", "report.html", *(f"{table}.tsv" for table in earlier.get("tables", ()))):
                (self.path / Path(name).name).unlink(missing_ok=True)
            for stored in (self.checkpoints, self.path / "cost.zarr"):
                if stored.exists():
                    shutil.rmtree(stored)
            self.write_info(info)
            return None
        old, new = ({"method": run["method"], **run["parameters"]} for run in (earlier, json.loads(json.dumps(info))))
        changes = [f"{name} was {old.get(name)}, now {new[name]}" for name in new if old.get(name) != new[name]]
        changes += ["the data differ"] * (earlier["inputs"] != info["inputs"])
        if changes:
            raise InputError(
                f"{self.path} holds a different run ({'; '.join(changes[:4])}). "
                "Choose another folder, or replace that run with --overwrite."
            )
        return earlier

    def begin(self, info: dict[str, Any]) -> None:
        """Mark the run as started. Checkpoints are cut to suit a device and a release, so others cannot use them."""
        if self.earlier is not None:
            before, now = ((run["versions"]["dgrn"], run["device"]) for run in (self.earlier, info))
            if before != now and self.checkpoints.exists():
                raise InputError(
                    f"The run in {self.path} was started by dgrn {before[0]} with --device {before[1]}. "
                    "Resume it that way, or start it again with --overwrite."
                )
        self.write_info(info)

    def write_info(self, info: dict[str, Any]) -> None:
        with replacing(self.path / "run.json") as partial:
            partial.write_text(json.dumps(info, indent=2) + "\n", encoding="utf-8")
            sync(partial)

    def save(self, name: str, arrays: Arrays) -> None:
        self.checkpoints.mkdir(exist_ok=True)
        _save(self.checkpoints / f"{name}.npz", arrays)

    def load(self, name: str) -> Arrays | None:
        """A checkpoint; None if there is none, or it fails its checksums and must be computed again."""
        try:
            return _load(self.checkpoints / f"{name}.npz")
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None

    def finish(self, network: Network) -> None:
        """Write the results. run.json comes last, and only then says that the run is complete."""
        _save(self.path / "arrays.npz", network.arrays)
        network.info["tables"] = {
            name: {"rows": len(table), "columns": write_table(table, self.path / f"{name}.tsv")}
            for name, table in (network.tables | {"edges": network.edges}).items()
        }
        self.write_info(network.info)
        shutil.rmtree(self.checkpoints, ignore_errors=True)

    def close(self) -> None:
        self._lock.close()
