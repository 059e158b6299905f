"""Which files of a run folder dgrn wrote. It removes and replaces no others."""

import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from dgrn.errors import InputError
from dgrn.io.output import is_report
from dgrn.runtime.stored import DAMAGE, FORMAT_VERSION, read_info, stage_names, write_info

ARRAYS, CHECKPOINTS, REPORT = "arrays.npz", "checkpoints", "report.html"


def claims(info: dict[str, Any]) -> dict[str, list[str]]:
    """The part of a run's record that says which files are the run's."""
    # The first release kept no list of stores: it had only this one, and a parameter for it.
    stores = info.get("stores", ["cost.zarr"] * bool(info.get("parameters", {}).get("store_cost")))
    return {"tables": list(info.get("tables", ())), "stores": list(stores), "stages": stage_names(info)}


def copy_claims(folder: Path, info: dict[str, Any]) -> None:
    """Keep them as a comment in the arrays' zip file too, so that a run whose record is damaged can be replaced."""
    with ZipFile(folder / ARRAYS, "a") as arrays:
        arrays.infolist()[0].comment = json.dumps(claims(info)).encode()
        arrays.comment = b""  # which has the directory written again


def claimed_in(folder: Path) -> dict[str, list[str]]:
    """Without a record or its copy, no file is known to be dgrn's."""
    with suppress(InputError):
        return claims(read_info(folder))
    with suppress(*DAMAGE, IndexError), ZipFile(folder / ARRAYS) as arrays:
        return claims(json.loads(arrays.infolist()[0].comment))
    return claims({})


def files_of(tables: Iterable[str], stores: Iterable[str]) -> set[str]:
    names = {f"{table}.tsv" for table in tables}
    return {Path(name).name for name in (*names, *stores, *[ARRAYS] * bool(names))} - {"", ".."}


def owned_paths(folder: Path) -> list[Path]:
    """All that ``remove_run`` would remove, but for working files."""
    claimed = claimed_in(folder)
    paths = [folder / name for name in files_of(claimed["tables"], claimed["stores"])]
    return paths + [path for stage in claimed["stages"] for path in owned_paths(folder / stage)]


def strangers(folder: Path, wanted: set[str]) -> list[str]:
    """Those of the wanted names that another's files have."""
    claimed = claimed_in(folder)
    others = wanted - files_of(claimed["tables"], claimed["stores"])
    return sorted(name for name in others if (folder / name).exists() or (folder / name).is_symlink())


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_checkpoints(folder: Path) -> None:
    for pattern in ("*.npz", ".*.npz.partial"):
        for path in (folder / CHECKPOINTS).glob(pattern):
            path.unlink(missing_ok=True)
    with suppress(OSError):
        (folder / CHECKPOINTS).rmdir()


def remove_run(folder: Path) -> None:
    """Leave a record that says so and claims nothing. If this is cut short, the record still claims what is left."""
    claimed, removing = claimed_in(folder), {"format_version": FORMAT_VERSION, "status": "removing"}
    write_info(folder, removing | claimed)
    for stage in (folder / name for name in claimed["stages"]):
        if (stage / "run.json").exists():
            remove_run(stage)
            if {entry.name for entry in stage.iterdir()} <= {"run.json", ".lock"}:
                remove(stage)
    for name in files_of(claimed["tables"], claimed["stores"]) | ({REPORT} if is_report(folder / REPORT) else set()):
        remove(folder / name)
    remove_checkpoints(folder)
    write_info(folder, removing)
