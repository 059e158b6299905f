"""The pipeline's TOML file. Keys are named as the flags are, and paths are relative to the file."""

import difflib
import inspect
import tomllib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

from dgrn.data.options.conditions import ConditionOptions
from dgrn.data.options.series import SeriesOptions
from dgrn.errors import InputError
from dgrn.methods.ode.algorithm import ode_search
from dgrn.methods.ot.algorithm import double_ot

_BOTH_STAGES = ("top", "seed", "regulators")
_WHERE = ("out", "device", "workers", "memory")
_NOT_IN_A_STAGE = {*_WHERE, "client", "options", "prior", "search", "threshold", "combine"}
_FLAGS_ONLY = ("cluster", "scheduler", "overwrite", "dry_run")

_PATHS = {"out", "before", "after", "series", "regulators", "targets", "sample_sheet"}
_SWITCHES = {"paired", "unpaired", "direct", "equal_mass", "store_cost", "samples_in_rows"}
_TEXTS = {"device", "align", "layer", "worksheet", "gene_column", "decimal", "sum_by", "condition", "subject"}
_TEXTS |= {"time", "experiment", "ignore_columns", "compare", *_PATHS}
_MAY_BE_LISTS = {"series", "regulators", "targets", "ignore_columns", "compare"}


class PipelineFile(NamedTuple):
    top: Any  # edges in the merged table
    ot: dict[str, Any]  # keywords of double_ot
    ode: dict[str, Any]  # keywords of ode_search
    where: dict[str, Any]  # fields of RunOptions


def read_pipeline_file(path: str | Path) -> PipelineFile:
    """Read the file, and refuse any key that it should not have."""
    path = Path(path).expanduser()
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}.") from error
    stages = {name: document.pop(name, None) for name in ("ot", "ode")}
    for (name, table), needed in zip(stages.items(), ("before", "series"), strict=True):
        if not isinstance(table, dict) or needed not in table:
            raise InputError(f'{path} needs a section [{name}] with a line such as {needed} = "{needed}.tsv".')

    general = _section(document, (*_BOTH_STAGES, *_WHERE), path, "at the top")
    both = {name: general.pop(name) for name in _BOTH_STAGES if name in general}
    ot = _section(stages["ot"], _keys(double_ot, ConditionOptions.names()) | {"unpaired"}, path, "in [ot]")
    ode = _section(stages["ode"], _keys(ode_search, SeriesOptions.names()), path, "in [ode]")
    if "unpaired" in ot:
        paired = not ot.pop("unpaired")
        if ot.setdefault("paired", paired) != paired:
            raise InputError(f"{path}: paired and unpaired contradict each other. Give one of them.")
    return PipelineFile(both.get("top", 100_000), both | ot, both | ode, general)


def _keys(function: Callable[..., Any], reading: list[str]) -> set[str]:
    return {*inspect.signature(function).parameters, *reading} - _NOT_IN_A_STAGE


def _section(table: Any, known: Collection[str], path: Path, place: str) -> dict[str, Any]:
    keywords: dict[str, Any] = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name not in known:
            raise InputError(f"{path}: there is no key {key!r} {place}. {_advice(name, known)}")
        if name in keywords:
            raise InputError(f"{path}: {key} is given twice {place}.")
        if expected := _mistyped(name, value):
            raise InputError(f"{path}: {key} must be {expected}, not {value!r}.")
        if name == "series" and isinstance(value, list):
            value = [path.parent / Path(each).expanduser() for each in value]
        elif name in _PATHS and isinstance(value, str):
            value = path.parent / Path(value).expanduser()
        keywords[name] = value
    return keywords


def _mistyped(name: str, value: Any) -> str | None:
    """What the value should have been. The methods check their numbers themselves."""
    if name in _SWITCHES and not isinstance(value, bool):
        return "true or false"
    if name == "workers" and type(value) is not int:
        return "a whole number"
    parts = value if name in _MAY_BE_LISTS and isinstance(value, list) else [value]
    if name in (*_TEXTS, "memory") and not all(isinstance(part, str) for part in parts):
        return "text in quotes" + ", or a list of such" * (name in _MAY_BE_LISTS)
    return None


def _advice(name: str, known: Collection[str]) -> str:
    if name in _FLAGS_ONLY:
        return f"Give it on the command line, as --{name.replace('_', '-')}."
    if name in _WHERE:
        return "It belongs at the top, above [ot] and [ode]."
    if name in ("prior", "search"):
        return "The pipeline always runs the guided search, with Double OT as its prior."
    spelt = sorted(key.replace("_", "-") for key in known)
    close = difflib.get_close_matches(name, spelt, 1, cutoff=0.7)
    return f"Did you mean {close[0]!r}?" if close else f"Those there: {', '.join(spelt)}."
