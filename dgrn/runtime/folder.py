"""The run folder: its lock, its checkpoints and its results. docs/run-folder.md gives the format."""

import json
import shutil
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from dgrn.errors import InputError
from dgrn.io.output import replacing, sync
from dgrn.io.tables import read_table, write_table
from dgrn.network import Network
from dgrn.runtime.cost_store import missing_chunks
from dgrn.runtime.lock import Lock
from dgrn.runtime.progress import log

FORMAT_VERSION = 1
Arrays = dict[str, np.ndarray]
_DAMAGE = (OSError, ValueError, EOFError, KeyError, NotImplementedError, RuntimeError, zipfile.BadZipFile)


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
        for name, table in info["tables"].items():
            if (found := (folder / f"{name}.tsv").stat().st_size) != table["bytes"]:
                raise ValueError(f"{name}.tsv has {found:,} bytes, and had {table['bytes']:,}")
        tables = {name: read_table(folder / f"{name}.tsv", table["columns"]) for name, table in info["tables"].items()}
        for name, table in tables.items():
            if len(table) != info["tables"][name]["rows"]:
                raise ValueError(f"{name}.tsv has {len(table):,} of its {info['tables'][name]['rows']:,} rows")
        edges, arrays = tables.pop("edges"), _load(folder / "arrays.npz")
    except _DAMAGE as error:
        raise InputError(
            f"The run in {folder} is damaged or was edited ({error}). Run it again with --overwrite."
        ) from error
    stages = {name: open_run(folder / name) for name in ("ot", "ode") if name in info.get("stages", ())}
    return Network(edges, info, tables, arrays, stages)


class RunFolder:
    """A folder held by one run. The lock is the kernel's, so it ends with the process, however that ends.

    Nothing in the folder changes before ``begin``, so a run that is refused costs the earlier one nothing.
    """

    def __init__(self, path: Path, info: dict[str, Any], *, overwrite: bool) -> None:
        self.path, self.checkpoints, self._overwrite = path, path / "checkpoints", overwrite
        self._refuse_foreign()
        self._made, self._used = not path.exists(), (path / ".lock").exists()
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._lock = Lock(path)
        except OSError as error:
            raise InputError(f"Cannot write to {path}: {error.strerror}.") from error
        try:
            self._lock.take()
            self.earlier = self._adopt(info)
        except BaseException:
            self._lock.close()
            raise
        for key in path.glob(".dgrn-key-*"):  # of a killed run's cluster
            shutil.rmtree(key, ignore_errors=True)

    @property
    def complete(self) -> bool:
        """Whether this very run has finished here before."""
        return self.earlier is not None and self.earlier["status"] == "complete"

    def finished(self) -> Network | None:
        """This run's result, if it is here and whole. A cost.zarr that was deleted is not missed."""
        if not self.complete:
            return None
        network, cost = open_run(self.path), self.path / "cost.zarr"
        if cost.exists() and missing_chunks(cost):
            log.warning("%s has missing or short chunks. Running again to mend it.", cost)
            return None
        return network

    def _refuse_foreign(self) -> None:
        if not self.path.is_dir():
            return
        ours = (self.path / ".lock").exists()
        if not (self.path / "run.json").exists():
            names = (entry.name for entry in self.path.iterdir())
            if others := sorted(name for name in names if name[0] != "." and not (ours and name == "logs")):
                raise InputError(f"{self.path} holds other files, such as {others[0]}. Choose a new or empty folder.")
        elif not ours:
            _read_info(self.path)

    def _adopt(self, info: dict[str, Any]) -> dict[str, Any] | None:
        """The earlier run's record, if this one continues it."""
        if self._overwrite or not (self.path / "run.json").exists():
            return None
        try:
            earlier = _read_info(self.path)
        except InputError as error:
            raise InputError(f"{error} --overwrite replaces the run there.") from error
        if earlier["status"] == "removing":
            self._overwrite = True  # was asked for, and interrupted
            return None
        old, new = ({"method": run["method"], **run["parameters"]} for run in (earlier, json.loads(json.dumps(info))))
        changes = [f"{name} was {old.get(name)}, now {new[name]}" for name in new if old.get(name) != new[name]]
        changes = changes[: 1 if old["method"] != new["method"] else 4]
        if changes := changes + ["the data differ"] * (earlier["inputs"] != info["inputs"]):
            raise InputError(
                f"{self.path} holds a different run ({'; '.join(changes)}). "
                "Choose another folder, or replace that run with --overwrite."
            )
        return earlier

    def check_resumable(self, info: dict[str, Any]) -> None:
        """Checkpoints are cut to suit a device and a release, so others cannot use them."""
        if self.earlier is not None and self.checkpoints.exists():
            before, now = ((run["versions"]["dgrn"], run["device"]) for run in (self.earlier, info))
            if before != now:
                raise InputError(
                    f"The run in {self.path} was started by dgrn {before[0]} with --device {before[1]}. "
                    "Resume it that way, or start it again with --overwrite."
                )

    def _remove_earlier(self) -> None:
        """Remove what dgrn wrote, and none of the user's files."""
        tables = []
        with suppress(InputError):
            tables = list(_read_info(self.path).get("tables", ()))
        self.write_info({"format_version": FORMAT_VERSION, "status": "removing", "tables": tables})
        for name in ("arrays.npz", "report.html", *(f"{table}.tsv" for table in ("edges", *tables))):
            (self.path / Path(name).name).unlink(missing_ok=True)
        for stored in (self.checkpoints, self.path / "cost.zarr"):
            if stored.is_symlink():
                stored.unlink()
            elif stored.exists():
                shutil.rmtree(stored)

    def begin(self, info: dict[str, Any]) -> None:
        """Mark the run as started, in place of the earlier one if that was asked for."""
        if self._overwrite and (self.path / "run.json").exists():
            self._remove_earlier()
        self.write_info(info | {"tables": list((self.earlier or {}).get("tables", ()))})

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
        except _DAMAGE:
            return None

    def finish(self, network: Network) -> None:
        """Write the results, and add the time taken. run.json comes last, and only then says that all is complete."""
        start, info, tables = time.perf_counter(), network.info, network.tables | {"edges": network.edges}
        self.write_info(info | {"status": "running", "tables": list(tables)})  # for --overwrite, should this be cut off
        _save(self.path / "arrays.npz", network.arrays)
        sync(self.path / "arrays.npz")
        info["tables"] = {}
        for name, table in tables.items():
            columns = write_table(table, path := self.path / f"{name}.tsv")
            sync(path)
            info["tables"][name] = {"rows": len(table), "bytes": path.stat().st_size, "columns": columns}
        seconds, spent = info["seconds"], round(time.perf_counter() - start, 4)
        seconds |= {"write": spent, "total": round(seconds.pop("total") + spent, 4)}
        self.write_info(info)
        shutil.rmtree(self.checkpoints, ignore_errors=True)

    def close(self) -> None:
        """A run that never began leaves no trace."""
        with suppress(OSError):
            if not self._used and [entry.name for entry in self.path.iterdir()] == [".lock"]:
                (self.path / ".lock").unlink()
                if self._made:
                    self.path.rmdir()
        self._lock.close()
