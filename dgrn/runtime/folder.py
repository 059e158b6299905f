"""A run folder while a run holds it: whether the run resumes, replaces or is refused; its checkpoints; its results."""

import json
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any

from dgrn.errors import InputError, RunError
from dgrn.io.output import sync
from dgrn.io.tables import write_table
from dgrn.runtime import owned
from dgrn.runtime.cost_store import missing_chunks
from dgrn.runtime.lock import Lock
from dgrn.runtime.progress import log
from dgrn.runtime.stored import DAMAGE, Arrays, Stored, load_arrays, read_info, read_run, save_arrays, write_info


class Replace(Enum):
    """Which earlier run gives way. An unfinished attempt at the same run never does: it is resumed."""

    NONE = "a different run is refused"
    DIFFERENT = "the same run, finished, is kept"
    ANY = "the same run, finished, is repeated"


@dataclass(frozen=True)
class Claim:
    """What a run asks of its folder."""

    tables: tuple[str, ...]  # all that it may write
    stores: tuple[str, ...] = ()  # Zarr arrays that its workers write
    stages: tuple[str, ...] = ()  # folders that hold runs of their own
    reads: tuple[Path, ...] = ()  # its input files
    formerly: dict[str, Any] = field(default_factory=dict)  # each parameter's value where a record lacks it


def refuse_foreign(path: Path, claim: Claim) -> None:
    """Refuse a folder that is not a run's, or where the run would replace a file that dgrn did not write."""
    if not path.is_dir():
        return
    ours = (path / ".lock").exists()
    if not (path / "run.json").exists():
        names = (entry.name for entry in path.iterdir())
        if others := sorted(name for name in names if name[0] != "." and not (ours and name == "logs")):
            raise InputError(f"{path} holds other files, such as {others[0]}. Choose a new or empty folder.")
    elif not ours:
        read_info(path)
    if others := owned.strangers(path, owned.files_of(claim.tables, claim.stores)):
        raise InputError(
            f"This run writes {path / others[0]}, and run.json does not show that dgrn wrote the one that is there. "
            "Move it, or choose another folder."
        )


class RunFolder:
    """Nothing in the folder changes before ``begin``, so a run that is refused costs the earlier one nothing."""

    def __init__(self, path: Path, info: dict[str, Any], claim: Claim, replace: Replace) -> None:
        self.path, self.checkpoints, self._claim, self._replace = path, path / owned.CHECKPOINTS, claim, replace
        refuse_foreign(path, claim)
        self._made, self._used = not path.exists(), (path / ".lock").exists()
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._lock = Lock(path)
        except OSError as error:
            raise InputError(f"Cannot write to {path}: {error.strerror}.") from error
        try:
            self._lock.take()
            self.earlier = self._adopt(info)  # the record of the run that this one continues
            self._spare_inputs()
        except BaseException:
            self._lock.close()
            raise
        for key in path.glob(".dgrn-key-*"):  # of a killed run's cluster
            shutil.rmtree(key, ignore_errors=True)

    @property
    def complete(self) -> bool:
        """Whether this very run has finished here before."""
        return self.earlier is not None and self.earlier["status"] == "complete"

    def finished(self) -> Stored | None:
        """This run's result, if it is here and whole. A store that was deleted is not missed."""
        if not self.complete:
            return None
        stored = read_run(self.path)
        for store in (self.path / name for name in owned.claims(stored.info)["stores"]):
            if store.exists() and missing_chunks(store):
                log.warning("%s has missing or short chunks. Running again to mend it.", store)
                return None
        owned.remove_checkpoints(self.path)  # of a run that was killed as it ended
        return stored

    def _adopt(self, info: dict[str, Any]) -> dict[str, Any] | None:
        if not (self.path / "run.json").exists():
            return None
        try:
            earlier = read_info(self.path)
        except InputError as error:
            if self._replace is Replace.NONE:
                raise InputError(f"{error} --overwrite replaces the run there.") from error
            return None
        if earlier["status"] == "removing" or (earlier["status"] == "complete" and self._replace is Replace.ANY):
            return None
        if not (changes := self._changes(earlier, info)):
            return earlier
        if self._replace is Replace.NONE:
            raise InputError(
                f"{self.path} holds a different run ({'; '.join(changes)}). "
                "Choose another folder, or replace that run with --overwrite."
            )
        return None

    def _changes(self, earlier: dict[str, Any], info: dict[str, Any]) -> list[str]:
        if earlier["method"] != info["method"]:
            return [f"method was {earlier['method']}, now {info['method']}"]
        old, new = json.loads(json.dumps([self._claim.formerly | earlier["parameters"], info["parameters"]]))
        changes = [f"{name} was {old.get(name)}, now {new[name]}" for name in new if old.get(name) != new[name]]
        return changes[:4] + ["the data differ"] * (earlier["inputs"] != info["inputs"])

    def _spare_inputs(self) -> None:
        """A run that removed its own input could be neither resumed nor repeated."""
        if self.earlier is None and (doomed := owned.owned_paths(self.path)):
            for read in (path.resolve() for path in self._claim.reads):
                if any(path.is_relative_to(read) or read.is_relative_to(path) for path in doomed):
                    raise InputError(f"--overwrite would remove {read}, which this run reads. Choose another folder.")

    def check_resumable(self, info: dict[str, Any]) -> None:
        """Checkpoints are cut to suit a device and a release, so others cannot use them."""
        if self.earlier is not None and not self.complete and self.checkpoints.exists():
            before, now = ((run["versions"]["dgrn"], run["device"]) for run in (self.earlier, info))
            if before != now and self._replace is Replace.NONE:
                raise InputError(
                    f"The run in {self.path} was started by dgrn {before[0]} with --device {before[1]}. "
                    "Resume it that way, or start it again with --overwrite."
                )
            if before != now:
                self.earlier = None

    def begin(self, info: dict[str, Any]) -> None:
        """Mark the run as started, in place of the earlier one unless it continues that."""
        self._lock.check()
        if self.earlier is None and (self.path / "run.json").exists():
            owned.remove_run(self.path)
        claimed = owned.claims(self.earlier or {})
        for store in set(claimed["stores"]) - set(self._claim.stores):  # it would stay unfinished
            owned.remove(self.path / Path(store).name)
        info["stores"] = list(self._claim.stores)
        stages = {"stages": list(self._claim.stages)} if self._claim.stages else {}
        write_info(self.path, info | {"tables": claimed["tables"]} | stages)

    def save(self, name: str, arrays: Arrays) -> None:
        self._lock.check()
        self.checkpoints.mkdir(exist_ok=True)
        save_arrays(self.checkpoints / f"{name}.npz", arrays)

    def load(self, name: str) -> Arrays | None:
        """An earlier attempt's checkpoint; None if there is none, or it fails its checksums."""
        try:
            return load_arrays(self.checkpoints / f"{name}.npz") if self.earlier else None
        except DAMAGE:
            return None

    def finish(self, stored: Stored) -> None:
        """Write the results, and add the time taken. run.json comes last, and only then says that all is complete."""
        start, info = time.perf_counter(), stored.info
        self._lock.check()
        if others := owned.strangers(self.path, owned.files_of(stored.tables, ())):
            raise RunError(f"dgrn did not write {self.path / others[0]}. Move it; the same command resumes the run.")
        write_info(self.path, info | {"status": "running", "tables": list(stored.tables)})  # should this be cut off
        save_arrays(self.path / owned.ARRAYS, stored.arrays)
        owned.copy_claims(self.path, info | {"tables": list(stored.tables)})
        sync(self.path / owned.ARRAYS)
        info["tables"] = {}
        for name, table in stored.tables.items():
            columns = write_table(table, path := self.path / f"{name}.tsv")
            sync(path)
            info["tables"][name] = {"rows": len(table), "bytes": path.stat().st_size, "columns": columns}
        seconds, spent = info["seconds"], round(time.perf_counter() - start, 4)
        seconds |= {"write": spent, "total": round(seconds.pop("total") + spent, 4)}
        write_info(self.path, info)
        owned.remove_checkpoints(self.path)

    def close(self) -> None:
        """A run that never began leaves no trace."""
        self._lock.release()
        with suppress(OSError):
            if not self._used and [entry.name for entry in self.path.iterdir()] == [".lock"]:
                (self.path / ".lock").unlink()
                if self._made:
                    self.path.rmdir()
        self._lock.close()
